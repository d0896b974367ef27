#include "config/repeats.h"

#include <algorithm>
#include <cmath>

#include "config/keys.h"
#include "frequency/schedules.h"

namespace posenc::config {
namespace {

using Kind = Value::Kind;
using Spec = RotarySpec;

constexpr std::string_view kSchemeKeys =
    "pos_emb pos_emb_type pos_embed_type pos_embedding_type position_embedding position_embedding_type "
    "position_embeddings_type position_encoding_type positional_embedding_type positional_encoding";
constexpr std::string_view kOnKeys =
    "apply_rope original_rope rope rotary use_rope use_rotary use_rotary_emb use_rotary_embeddings "
    "use_rotary_pos_emb use_rotary_position_embeddings";
constexpr std::string_view kFractionKeys =
    "partial_rotary_factor rope_pct rope_percent rope_percentage rotary_emb_fraction rotary_pct rotary_percent "
    "rotary_percentage";

bool is_count(const Value& value, int64_t count) { return value.is(static_cast<double>(count)); }

template <class Number>
bool is_list(const Value& value, const std::vector<Number>& numbers) {
  return value.kind == Kind::list && std::ranges::equal(value.items, numbers, [](const Value& item, Number number) {
           return item.is(static_cast<double>(number));
         });
}

bool is_fraction(const Value& value, const Spec& spec) {
  if (spec.scaling.schedule == Schedule::proportional) return value.is(spec.scaling.fraction);
  if (spec.span == Span::trailing && value.is(1)) return true;  // all of a latent head's rotary part
  return value.kind == Kind::number &&
         std::floor(static_cast<double>(spec.head_dim) * value.number) == static_cast<double>(spec.rotary_dim);
}

bool is_scheme(const Value& value, const Spec& spec) {
  return value.is("rope") || value.is("rotary") ||
         value.is(spec.pairing == Pairing::half ? "rope_gpt_neox" : "rope_gptj");
}

bool is_schedule(const Value& value, const Spec& spec) {
  if (value.is("default")) return true;  // what a file says before someone adds a schedule to it
  if (value.is("mrope")) return spec.axes.layout != AxisLayout::none;
  switch (spec.scaling.schedule) {
    case Schedule::none: return value.is("gptj") && spec.pairing == Pairing::adjacent;  // MLC's name for the pairing
    case Schedule::linear: return value.is("linear");
    case Schedule::dynamic_ntk:
    case Schedule::ntk_alpha: return value.is("dynamic");
    case Schedule::yarn: return value.is("yarn");
    case Schedule::llama3: return value.is("llama3");
    case Schedule::longrope: return value.is("longrope") || value.is("su") || value.is("yarn");  // Phi-3's names
    case Schedule::proportional: return value.is("proportional");
  }
  return false;
}

bool is_magnitude(const Value& value, const Spec& spec) {
  constexpr double kTolerance = 1e-6;  // files hold it rounded to f32
  return value.kind == Kind::number && std::abs(value.number / detail::magnitude_of(spec.scaling) - 1) < kTolerance;
}

// Hunyuan's files list YaRN's keys, at their neutral values, beside another schedule.
bool is_mscale(const Value& value, const Spec& spec, double used) {
  return value.is(used) || (spec.scaling.schedule != Schedule::yarn && value.is(1));
}

constexpr Repeat kRepeats[] = {
    {"compress_rope_theta global_rope_theta rope_base rope_embedding_base rope_freq_base rope_theta rotary_base "
     "rotary_emb_base rotary_embedding_base rotary_theta theta",
     [](const Value& v, const Spec& s) { return v.is(s.base); }},
    {.keys = "local_rope_theta rope_local_base_freq swa_rope_theta swa_rotary_base",
     .agrees = [](const Value& v, const Spec& s) { return v.is(s.base); },
     .is_of_sliding_layers = true},

    {"global_head_dim", [](const Value& v, const Spec& s) { return is_count(v, s.head_dim); }},
    {.keys = "swa_head_dim",
     .agrees = [](const Value& v, const Spec& s) { return is_count(v, s.head_dim); },
     .is_of_sliding_layers = true},
    {kFractionKeys, is_fraction},
    {"attn_rotary_emb qk_rope_head_dim rope_dim rotary_dim rotary_emb_dim rotary_ndims",
     [](const Value& v, const Spec& s) { return is_count(v, s.rotary_dim); }},
    {"qk_nope_head_dim",
     [](const Value& v, const Spec& s) {
       return is_count(v, s.span == Span::trailing ? s.head_dim - s.rotary_dim : 0);
     }},

    {kSchemeKeys, is_scheme},
    {kOnKeys, [](const Value& v, const Spec&) { return v.is_flag(true); }},
    {"use_pos_enc", [](const Value& v, const Spec&) { return v.is_flag(true); }},
    {"rope_interleave rope_interleaved rope_traditional rotary_emb_interleaved rotary_interleaved",
     [](const Value& v, const Spec& s) { return v.is_flag(s.pairing != Pairing::half); }},
    {"is_neox_style rope_is_neox_style use_neox_rotary_style",
     [](const Value& v, const Spec& s) { return v.is_flag(s.pairing == Pairing::half); }},

    {"rope_scaling_type rope_type type", is_schedule},
    {"factor rope_factor rope_scaling_factor rotary_scaling_factor",
     [](const Value& v, const Spec& s) {
       return v.is(s.scaling.schedule == Schedule::ntk_alpha ? 1 : s.scaling.factor);
     }},
    {"alpha", [](const Value& v,
                 const Spec& s) { return v.is(s.scaling.schedule == Schedule::ntk_alpha ? s.scaling.factor : 1); }},
    {"initial_context_length max_trained_positions original_max_position_embeddings",
     [](const Value& v, const Spec& s) {
       return s.scaling.original_length == 0 || is_count(v, s.scaling.original_length);
     }},
    {"attention_factor long_mscale short_mscale", is_magnitude},
    {"beta_fast", [](const Value& v, const Spec& s) { return v.is(s.scaling.beta_fast); }},
    {"beta_slow", [](const Value& v, const Spec& s) { return v.is(s.scaling.beta_slow); }},
    {"truncate", [](const Value& v, const Spec& s) { return v.is_flag(s.scaling.truncate); }},
    {"mscale", [](const Value& v, const Spec& s) { return is_mscale(v, s, s.scaling.mscale); }},
    {"mscale_all_dim", [](const Value& v, const Spec& s) { return is_mscale(v, s, s.scaling.mscale_all_dim); }},
    {"low_freq_factor", [](const Value& v, const Spec& s) { return v.is(s.scaling.low_freq_factor); }},
    {"high_freq_factor", [](const Value& v, const Spec& s) { return v.is(s.scaling.high_freq_factor); }},
    {"short_factor", [](const Value& v, const Spec& s) { return is_list(v, s.scaling.short_factors); }},
    {"long_factor", [](const Value& v, const Spec& s) { return is_list(v, s.scaling.long_factors); }},
    // Multipliers, which change nothing at 1.
    {"attn_factor extrapolation_factor rope_position_scale rope_ratio rope_scale",
     [](const Value& v, const Spec&) { return v.is(1); }},
    // Found inside rope_scaling, where they change no schedule that is read here.
    {"finetuned max_position_embeddings", [](const Value&, const Spec&) { return true; }},

    {"mrope_section", [](const Value& v, const Spec& s) { return is_list(v, s.axes.sections); }},
    {"interleaved mrope_interleaved",
     [](const Value& v, const Spec& s) { return v.is_flag(s.axes.layout == AxisLayout::interleaved); }},
    {"rope_3d use_mrope", [](const Value& v, const Spec& s) { return v.is_flag(s.axes.layout != AxisLayout::none); }},
    {"llama_4_scaling_beta", [](const Value& v, const Spec& s) { return v.is(s.query_scale.beta); }},
};

// Whether the value is a list with, for each layer, 1 where the test passes and 0 where it does not.
template <class Test>
bool flags_layers(const Value& value, std::span<const Layer> layers, const Test& test) {
  return value.kind == Kind::list &&
         std::ranges::equal(value.items, layers,
                            [&](const Value& item, const Layer& layer) { return item.is(test(layer) ? 1 : 0); });
}

bool is_interval_without_rotation(const Value& value, std::span<const Layer> layers) {
  if (value.kind != Kind::number) return false;
  double count = 0;
  return std::ranges::all_of(
      layers, [&](const Layer& layer) { return layer.rotates == (std::fmod(++count, value.number) != 0); });
}

constexpr LayerRepeat kLayerRepeats[] = {
    {"no_rope_layer_interval nope_layer_interval", is_interval_without_rotation},
    {"no_rope_layers",
     [](const Value& v, std::span<const Layer> layers) {
       return flags_layers(v, layers, [](const Layer& layer) { return layer.rotates; });
     }},
    {"hybrid_layer_pattern",
     [](const Value& v, std::span<const Layer> layers) {
       return flags_layers(v, layers, [](const Layer& layer) { return !layer.full; });
     }},
};

template <class Row>
const Row* row_of(std::span<const Row> table, std::string_view key) {
  const auto row = std::ranges::find_if(table, [&](const Row& each) { return is_among(key, each.keys); });
  return row == table.end() ? nullptr : &*row;
}

}  // namespace

const Repeat* find_repeat(std::string_view key) { return row_of<Repeat>(kRepeats, key); }
const LayerRepeat* find_layer_repeat(std::string_view key) { return row_of<LayerRepeat>(kLayerRepeats, key); }

bool names_encoding_of(const Family& family, const Value& value) {
  if (!is_among(value.key, kSchemeKeys)) return false;
  if (family.encoding == Encoding::alibi) return value.is("alibi");
  return family.input.value_or(Input()).kind == Input::none ? value.is("nope") : value.is("absolute");
}

Switch switch_of(const Value& value) {
  if (value.kind == Kind::text && names_rotation(value.text)) return Switch::on;
  // Not "absolute": a model with code of its own inherits that from BERT, whatever it does.
  if (is_among(value.key, kSchemeKeys) && (value.is("alibi") || value.is("nope"))) return Switch::off;
  if (is_among(value.key, kFractionKeys) && value.is(0)) return Switch::off;
  if (value.kind != Kind::flag) return Switch::silent;
  if (is_among(value.key, kOnKeys)) return value.is_flag(true) ? Switch::on : Switch::off;
  if (value.key == "mla_use_nope") return value.is_flag(true) ? Switch::off : Switch::on;
  return Switch::silent;
}

}  // namespace posenc::config
