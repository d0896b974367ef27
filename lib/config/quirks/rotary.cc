#include "config/rotary.h"

#include <algorithm>
#include <cmath>

#include "config/quirks/quirks.h"

namespace posenc::config {
namespace {

constexpr const char* kFraction = "partial_rotary_factor";

// DeepSeek-V4's files have an object for each of "main" and "compress" once transformers has saved them.
bool is_resaved_v4(const Draft& draft) { return Object(draft.model["rope_parameters"])["main"].is_object(); }

}  // namespace

void reverse(Draft& draft) { draft.spec.reversed = true; }

void span_in_channels(Draft& draft) {
  draft.spec.rotary_dim = draft.model.size("rotary_dim", 64, 2, draft.spec.head_dim);
  if (draft.spec.rotary_dim % 2 != 0) draft.model["rotary_dim"].fail("must be even");
}

void pair_within_each_axis(Draft& draft) { draft.spec.block_dim = draft.spec.rotary_dim / 2; }

void clvp_span(Draft& draft) {
  const Field width = draft.model["projection_dim"];
  draft.spec.rotary_dim = std::max<int64_t>(width.integer(1, kMaxLength) / (2 * draft.model.heads()), 32);
}

// The sections are rows, columns and time. Unscaled, the rows take the ladder's even steps and the columns its odd.
void cohere_compass_axes(Draft& draft) {
  RotarySpec& spec = draft.spec;
  const Field list = draft.own["mrope_section"].or_else(draft.model.default_of("mrope_section"));
  const std::vector<int64_t> sections = read_sections(list);
  const int64_t spatial = sections[0] + sections[1];
  if (spatial + sections[2] != spec.rotary_dim / 2) return list.fail("must sum to the pairs that rotate");
  spec.axes.layout = AxisLayout::listed;
  for (int64_t pair = 0; pair < spec.rotary_dim / 2; ++pair) {
    spec.axes.pair_axes.push_back(pair < sections[0] ? 1 : pair < spatial ? 2 : 0);
    if (spec.scaling.schedule != Schedule::none) continue;
    const int64_t evens = (spatial + 1) / 2;
    const int64_t step = pair >= spatial ? pair : pair < evens ? 2 * pair : 2 * (pair - evens) + 1;
    spec.divisors.push_back(
        std::pow(spec.base, static_cast<double>(2 * (step - pair)) / static_cast<double>(spec.rotary_dim)));
  }
}

void conformer_rotates_states(Draft& draft) {
  draft.lacks.push_back(draft.model["position_embeddings_type"].name() +
                        " rotates the hidden states, as heads, before they are projected to queries and keys");
}

// A file that transformers has saved again has its default base beside the real one.
void dbrx_base(Draft& draft) {
  const Field real = draft.model["attn_config.rope_theta"];
  if (!real) return read_base(draft);
  draft.spec.base = real.positive();
  const Field used = draft.own["rope_theta"].or_else(draft.model["rope_theta"]);
  used.pass_over_if(draft.model.family.base);
  if (used ? !used.peek()->is(draft.spec.base) : draft.spec.base != draft.model.family.base)
    draft.note(real, "ignores it");
}

void deepseek_pairing(Draft& draft) {
  const Field flag = draft.model["rope_interleave"];
  refuse_null(flag);
  if (!flag.flag_or(true)) draft.spec.pairing = Pairing::half;
}

void deepseek_v4_parameters(Draft& draft) {
  const Object scaling(draft.model["rope_scaling"]);
  const Object parameters(draft.model["rope_parameters"]);
  if (is_resaved_v4(draft)) {
    draft.own = Object(parameters[draft.layer.type]);
  } else if (draft.layer.full) {
    draft.own = scaling.empty() ? parameters : scaling;
  }
}

void deepseek_v4_base(Draft& draft) {
  const Field top = draft.model[draft.layer.full ? "compress_rope_theta" : "rope_theta"];
  draft.spec.base = (is_resaved_v4(draft) ? draft.own["rope_theta"] : top).positive();
  top.pass_over_if(draft.spec.base);
  // rope_theta is that of the "main" layers, of which there may be none.
  const Field main = draft.model["rope_theta"];
  main.pass_over_if((is_resaved_v4(draft) ? draft.model["rope_parameters.main.rope_theta"] : main).positive());
}

void deepseek_v4_span(Draft& draft) {
  draft.spec.span = Span::trailing;
  const Field fraction = draft.model[kFraction];
  if (is_resaved_v4(draft)) {
    const Field own = draft.own[kFraction].or_else(fraction);
    set_span(draft, own, own.positive());
  } else if (const Field channels = draft.model["qk_rope_head_dim"]; channels && !fraction) {
    draft.spec.rotary_dim = channels.integer(2, draft.spec.head_dim);
  } else {
    set_span(draft, fraction, fraction.positive_or(draft.model.family.fraction));
  }
}

void deepseek_v4_scaling(Draft& draft) {
  read_scaling(draft);
  Scaling& s = draft.spec.scaling;
  if (s.schedule == Schedule::yarn && s.attention_factor == 0 && !is_resaved_v4(draft)) s.attention_factor = 1;
}

void flat_fuyu_notes(Draft& draft) {
  for (const char* key : {"rope_theta", kFraction, "rope_scaling"}) {
    if (draft.model.in_file(key)) draft.note(draft.model.in_file(key), "does not pass it on to the text model");
  }
}

void flux_axes(Draft& draft) {
  const Field list = draft.model["axes_dims_rope"];
  std::vector<int64_t>& sections = draft.spec.axes.sections;
  sections = read_sections(list);
  const bool are_even = std::ranges::all_of(sections, [](int64_t channels) { return channels % 2 == 0; });
  if (!are_even || sections[0] + sections[1] + sections[2] != draft.spec.head_dim)
    list.fail("must be even numbers that sum to attention_head_dim");
  for (int64_t& section : sections) section /= 2;
}

void wan_axes(Draft& draft) {
  const int64_t side = draft.spec.head_dim / 6;
  draft.spec.axes.sections = {draft.spec.head_dim / 2 - 2 * side, side, side};
}

// "dynamic" with an alpha is NTK-alpha.
void hunyuan_scaling(Draft& draft) {
  const double alpha = draft.schedule() == "dynamic" ? draft.own["alpha"].not_negative_or(0) : 0;
  if (alpha == 0) return read_scaling(draft);
  draft.spec.scaling = {.schedule = Schedule::ntk_alpha, .factor = alpha};
  if (draft.length && draft.length > draft.max_positions())
    draft.note(draft.own["alpha"], "drops it past max_position_embeddings");
}

// They change nothing for text.
void hunyuan_vl_sections(Draft& draft) {
  draft.own["mrope_section"].pass_over();
  draft.own["xdrope_section"].pass_over();
}

void llama4_query_scale(Draft& draft) {
  const Model& model = draft.model;
  const Field tuning = model["attn_temperature_tuning"];
  // Early files have 4 for true.
  const bool is_on = tuning.is_number() ? tuning.not_negative_or(0) != 0 : tuning.flag_or(true);
  if (!is_on) return;
  draft.spec.unrotated_query_scale = {.beta = model["attn_scale"].not_negative_or(0.1),
                                      .period = model["floor_scale"].integer_or(8192, 1, kMaxLength),
                                      .offset = 1};
}

void minimax_span(Draft& draft) {
  const Field channels = draft.model["rotary_dim"];
  if (!channels || draft.own[kFraction] || draft.model[kFraction]) return read_span(draft);
  span_in_channels(draft);
  if (draft.spec.rotary_dim != draft.spec.head_dim) draft.note(channels, "rotates the whole head");
}

void ministral3_query_scale(Draft& draft) {
  draft.spec.query_scale = {.beta = draft.own["llama_4_scaling_beta"].not_negative_or(0),
                            .period = draft.original_length()};
}

void mistral4_pairing_and_scale(Draft& draft) {
  deepseek_pairing(draft);
  ministral3_query_scale(draft);
}

// Each key has its own default for each layer type, and rope_theta at the top level is that of both.
void neomme_base(Draft& draft) {
  const Field base = draft.own["rope_theta"].or_else(draft.model["rope_theta"]);
  draft.spec.base = base.positive_or(draft.layer.full ? draft.model.family.base : 1e4);
}

void neomme_span(Draft& draft) {
  set_span(draft, draft.own[kFraction],
           draft.own[kFraction].positive_or(draft.layer.full ? draft.model.family.fraction : 1));
}

// Rows and columns take turns.
void neomme_axes(Draft& draft) {
  draft.spec.axes.layout = AxisLayout::listed;
  for (int64_t pair = 0; pair < draft.spec.rotary_dim / 2; ++pair) draft.spec.axes.pair_axes.push_back(pair % 2);
}

void olmo3_note(Draft& draft) {
  if (!draft.layer.full && !draft.own["rope_theta"] && draft.spec.base != draft.model.family.base)
    draft.note(draft.model["rope_theta"], "leaves the sliding layers at the default base");
}

void omni_dit_rotates_one_head(Draft& draft) {
  draft.lacks.push_back(draft.model.file["model_type"].name() + " is one that rotates only its first head");
}

// short_mscale and long_mscale are the magnitude.
void phimoe_scaling(Draft& draft) {
  read_scaling(draft);
  Scaling& s = draft.spec.scaling;
  if (s.schedule == Schedule::none) return;
  const bool is_long = s.length > s.original_length;
  s.attention_factor = draft.own[is_long ? "long_mscale" : "short_mscale"].positive();
  draft.own[is_long ? "short_mscale" : "long_mscale"].pass_over();
  if (is_long) draft.note(draft.own["long_factor"], "keeps the short factors past the original length");
}

void roformer_values(Draft& draft) {
  const Field flag = draft.model["rotary_value"];
  if (flag.flag_or(false)) draft.lacks.push_back(flag.name() + " rotates the values too, as it does the keys");
}

void step3p5_parameters(Draft& draft) {
  const Field own = Object(draft.model["rope_parameters"])[draft.layer.type];
  if (own || draft.layer.full) draft.own = Object(own ? own : draft.model["rope_scaling"]);
}

void step3p5_base(Draft& draft) {
  const Field base =
      draft.layer.base != 0 ? draft.own["rope_theta"] : draft.own["rope_theta"].or_else(draft.model["rope_theta"]);
  draft.spec.base = base.positive_or(draft.layer.base != 0 ? draft.layer.base : draft.model.family.base);
}

void step3p5_span(Draft& draft) {
  const Field own = draft.own[kFraction];
  set_span(draft, own.or_else(draft.model["partial_rotary_factors"]),
           own.positive_or(draft.layer.fraction != 0 ? draft.layer.fraction : 1));
}

// Attention takes the hidden state beside the embedding, so a head is twice as wide.
void zamba2_head(Draft& draft) {
  const Model& model = draft.model;
  const Field given = model["head_dim"];
  draft.spec.rotary_dim = draft.spec.head_dim =
      given ? given.integer(2, kMaxChannels) : divided_head_dim(model, 2 * model.hidden_size());
  if (model["use_long_context"].flag_or(false)) draft.trained_length = 16384;
}

}  // namespace posenc::config
