#include "adapters/ggml/rope.h"

#include <bit>
#include <cmath>
#include <functional>
#include <list>
#include <numbers>
#include <numeric>
#include <span>

#include "core/overlap.h"
#include "posenc/isa.h"
#include "posenc/rotate.h"

namespace posenc::ggml {
namespace {

// A rope node's parameters, as every ggml backend reads them.
struct Parameters {
  int32_t unused;
  int32_t n_dims;
  int32_t mode;
  int32_t untruncated;
  int32_t n_ctx_orig;
  float freq_base;
  float freq_scale;
  float ext_factor;
  float attn_factor;
  float beta_fast;
  float beta_slow;
  int32_t sections[4];
  int32_t offset;
};

enum RopeSource { kRopeInput, kRopePositions, kRopeFactors, kRopeSources };  // in ggml's order

bool has_several_axes(const Rope& rope) { return rope.mode != RopeMode::normal && rope.mode != RopeMode::neox; }
int64_t span_of(const Rope& rope) { return int64_t{rope.n_dims} * (rope.mode == RopeMode::vision ? 2 : 1); }

// The section that a pair falls in, and its step on the ladder, which the vision mode restarts in each section.
struct Place {
  int64_t axis;
  int64_t step;
};

Place place_of(const Rope& rope, int64_t pair) {
  int64_t step = pair % std::accumulate(rope.sections.begin(), rope.sections.end(), int64_t{0});
  if (rope.mode == RopeMode::imrope) return {step / 3 < rope.sections[step % 3] ? step % 3 : 3, pair};
  int64_t axis = 0;
  while (step >= rope.sections[axis]) step -= rope.sections[axis++];
  return {axis, rope.mode == RopeMode::vision ? step : pair};
}

bool has_usable_sections(const Rope& rope) {
  const auto all_empty = [&](auto first) { return std::all_of(first, rope.sections.end(), std::logical_not()); };
  // ggml does not restart the vision ladder after an empty section.
  return !all_empty(rope.sections.begin()) &&
         (rope.mode != RopeMode::vision || all_empty(std::find(rope.sections.begin(), rope.sections.end(), 0)));
}

// The pairs at which YaRN's ramp begins and ends. They are found in f32, as in ggml: its rounding decides them.
std::pair<float, float> yarn_ramp(const Rope& rope) {
  const auto n_dims = static_cast<float>(rope.n_dims);
  const auto pair_with = [&](float turns) {
    const float radians = turns * 2 * std::numbers::pi_v<float>;
    return n_dims * std::log(static_cast<float>(rope.n_ctx_orig) / radians) / (2 * std::log(rope.freq_base));
  };
  const float begin = pair_with(rope.beta_fast);
  const float end = pair_with(rope.beta_slow);
  return {std::max(0.0F, rope.truncate ? std::floor(begin) : begin),
          std::min(n_dims - 1, rope.truncate ? std::ceil(end) : end)};
}

// `factors` has one for each pair, or none.
Result<Rotary> rotary_of(const Rope& rope, int64_t head_dim, std::span<const float> factors) {
  const bool vision = rope.mode == RopeMode::vision;
  const int64_t span = span_of(rope);
  // Under YaRN, ggml multiplies attn_factor by 1 + 0.1 ln(1 / freq_scale).
  const double magnitude = rope.attn_factor * (rope.ext_factor == 0 ? 1 : 1 - 0.1 * std::log(double{rope.freq_scale}));
  if (span <= 0 || span > head_dim || head_dim > kMaxChannels || (vision && span != head_dim) || !(magnitude > 0) ||
      (rope.offset != 0 && rope.offset + span != head_dim) || (has_several_axes(rope) && !has_usable_sections(rope))) {
    return Status(StatusCode::unsupported, "no Rotary describes this rope node");
  }
  RotarySpec spec{.head_dim = head_dim,
                  .rotary_dim = span,
                  .base = rope.freq_base,
                  .pairing = rope.mode == RopeMode::normal ? Pairing::adjacent : Pairing::half,
                  .span = rope.offset == 0 ? Span::leading : Span::trailing,
                  .scaling = {.attention_factor = magnitude},
                  .axes = {.layout = has_several_axes(rope) ? AxisLayout::listed : AxisLayout::none},
                  .reversed = rope.backward};  // the gradient keeps the magnitude, so it is not the inverse
  const auto [begin, end] = rope.ext_factor != 0 ? yarn_ramp(rope) : std::pair(0.0F, 1.0F);
  for (int64_t pair = 0; pair < span / 2; ++pair) {
    // `kept` is the share of the frequency that freq_scale leaves alone. The ramp's least width is ggml's.
    const double along = (static_cast<double>(pair) - begin) / std::max(0.001F, end - begin);
    const double kept = (1 - std::clamp(along, 0.0, 1.0)) * rope.ext_factor;
    const double divisor = (factors.empty() ? 1 : factors[pair]) / (rope.freq_scale * (1 - kept) + kept);
    spec.divisors.push_back(std::min(divisor, 1e300));  // an infinite factor stills its pair
    if (!has_several_axes(rope)) continue;
    const Place place = place_of(rope, pair);
    spec.axes.pair_axes.push_back(place.axis);
    if (vision) spec.frequencies.push_back(std::pow(spec.base, -2.0 * static_cast<double>(place.step) / rope.n_dims));
  }
  return Rotary::create(spec);
}

struct Encoding {
  Rope rope;
  int64_t head_dim;
  std::vector<float> factors;
  Result<Rotary> rotary;
  int64_t axes = 1;
};

// Each thread keeps its own latest encodings, so none waits for a lock. A graph may still run after the main thread's
// destructors, while the process exits, and then gets a new list.
std::list<Encoding>& latest_encodings() {
  thread_local std::list<Encoding>* latest = nullptr;
  thread_local const struct Owner {
    ~Owner() { delete std::exchange(latest, nullptr); }
  } kOwner;
  if (latest == nullptr) latest = new std::list<Encoding>;
  return *latest;
}

// The result lasts until the thread's next call.
const Encoding& encoding_of(const Rope& rope, int64_t head_dim, std::span<const float> factors) {
  constexpr size_t kKept = 16;  // a model has up to four, and a process may run a few models by turns
  std::list<Encoding>& latest = latest_encodings();
  const auto known = std::find_if(latest.begin(), latest.end(), [&](const Encoding& each) {
    return each.rope == rope && each.head_dim == head_dim &&
           std::ranges::equal(std::as_bytes(std::span(each.factors)), std::as_bytes(factors));
  });
  if (known != latest.end()) {
    latest.splice(latest.begin(), latest, known);
    return *known;
  }
  if (latest.size() == kKept) latest.pop_back();
  Encoding& made = latest.emplace_front(Encoding{.rope = rope,
                                                 .head_dim = head_dim,
                                                 .factors = {factors.begin(), factors.end()},
                                                 .rotary = rotary_of(rope, head_dim, factors)});
  // The other threads may have had the memory, so this one cannot hand the node back. ggml aborts then too.
  if (made.rotary.status().code() == StatusCode::out_of_memory) made.rotary.status().or_abort();
  if (made.rotary.ok()) {
    for (const int64_t axis : made.rotary.value().spec().axes.pair_axes) made.axes = std::max(made.axes, axis + 1);
  }
  return made;
}

// rotate()'s own check of its output, which a node fails if it works in place on a view whose rows overlap.
bool is_writable(const Node& node) {
  detail::Tensor out{};
  out.name = "out";
  detail::pad_view<kMaxRank>(view_of(node), out);  // only the layout counts, since there may be no data yet
  Status status;
  return detail::writable(status, out);
}

}  // namespace

std::optional<Rope> rope_of(const Node& node, Op op) {
  const auto p = std::bit_cast<Parameters>(node.parameters);
  Rope rope{.sections = {},
            .n_dims = p.n_dims,
            .offset = p.offset,
            .n_ctx_orig = p.n_ctx_orig,
            .freq_base = p.freq_base,
            .freq_scale = p.freq_scale,
            .ext_factor = p.ext_factor,
            .attn_factor = p.attn_factor,
            .beta_fast = p.beta_fast,
            .beta_slow = p.beta_slow,
            .mode = static_cast<RopeMode>(p.mode),
            .truncate = p.untruncated == 0,
            .backward = op == Op::rope_back};
  std::copy_n(p.sections, 4, rope.sections.begin());
  const auto is_mode = [&](RopeMode mode) { return p.mode == static_cast<int32_t>(mode); };
  using enum RopeMode;
  const Node* factors = node.sources[kRopeFactors];
  const bool known = p.unused == 0 && (p.untruncated == 0 || p.untruncated == 1) &&
                     node.has_no_source_from(kRopeSources) &&
                     std::ranges::any_of(std::array{normal, neox, mrope, vision, imrope}, is_mode) &&
                     std::ranges::equal(p.sections, rope.sections) && node.sources[kRopePositions]->type == Type::i32 &&
                     (factors == nullptr || (factors->type == Type::f32 && factors->sizes[0] >= span_of(rope) / 2));
  return known && p.n_dims > 0 ? std::optional(rope) : std::nullopt;
}

bool can_compute(const Rope& rope, const Node& node) {
  const View in = view_of(*node.sources[kRopeInput]);
  return in.rank == 4 && block_size(in.type) == 1 && in.type != DType::i32 &&
         node.sources[kRopeInput]->view_offset % size_of(in.type) == 0 && is_writable(node) && active_isa().ok() &&
         encoding_of(rope, node.sizes[0], {}).rotary.ok();
}

Status compute_rope(const Rope& rope, const Node& node, Threads threads) {
  // Frequency factors are tensor data, which may change from one run to the next.
  std::span<const float> factors;
  if (const Node* given = node.sources[kRopeFactors])
    factors = {static_cast<const float*>(given->data), static_cast<size_t>(span_of(rope) / 2)};
  const Encoding& encoding = encoding_of(rope, node.sizes[0], factors);
  if (!encoding.rotary.ok()) return encoding.rotary.status();
  const auto* positions = static_cast<const int32_t*>(node.sources[kRopePositions]->data);
  return rotate(encoding.rotary.value(), Positions::axes(view(positions, {encoding.axes, 1, node.sizes[2]})),
                view_of(*node.sources[kRopeInput]), view_of(node), {.threads = threads});
}

}  // namespace posenc::ggml
