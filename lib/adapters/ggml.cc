#include "posenc/ggml.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <map>
#include <mutex>
#include <numeric>

#include "posenc/posenc.h"

namespace posenc::ggml {
namespace {

using Words = std::array<int32_t, GGML_MAX_OP_PARAMS / sizeof(int32_t)>;

// What a node computes. The ops' numbers change from one ggml to the next, so they are asked for and never compiled in.
using Code = std::pair<ggml_op, Words>;

Code code_of(const ggml_tensor* node) { return {node->op, std::bit_cast<Words>(node->op_params)}; }
bool is_named(ggml_op op, std::string_view name) { return name == ggml_op_name(op); }

ggml_tensor* with_code(ggml_tensor* node, const Code& code) {
  node->op = code.first;
  std::copy(code.second.begin(), code.second.end(), node->op_params);
  return node;
}

// A rope node's op_params, as every ggml backend reads them.
struct Parameters {
  int32_t unused;
  int32_t n_dims;
  int32_t mode;
  int32_t also_unused;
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

// The section that a pair falls in, and its step on the ladder, which the vision mode restarts in each section.
struct Place {
  int64_t axis;
  int64_t step;
};

Place place_of(const Parameters& p, int64_t pair) {
  int64_t step = pair % std::accumulate(p.sections, p.sections + 4, int64_t{0});
  if (p.mode == GGML_ROPE_TYPE_IMROPE) return {step / 3 < p.sections[step % 3] ? step % 3 : 3, pair};
  int64_t axis = 0;
  while (step >= p.sections[axis]) step -= p.sections[axis++];
  return {axis, p.mode == GGML_ROPE_TYPE_VISION ? step : pair};
}

bool has_usable_sections(const Parameters& p) {
  const int32_t* end = p.sections + 4;
  const auto empty = [](int32_t section) { return section == 0; };
  if (*std::min_element(p.sections, end) < 0 || std::all_of(p.sections, end, empty)) return false;
  // ggml does not restart the vision ladder after an empty section.
  return p.mode != GGML_ROPE_TYPE_VISION || std::all_of(std::find(p.sections, end, 0), end, empty);
}

std::optional<RotarySpec> spec_of(const Parameters& p, int64_t head_dim) {
  const bool vision = p.mode == GGML_ROPE_TYPE_VISION;
  const bool several_axes = vision || p.mode == GGML_ROPE_TYPE_MROPE || p.mode == GGML_ROPE_TYPE_IMROPE;
  const int64_t span = int64_t{p.n_dims} * (vision ? 2 : 1);
  const double magnitude = p.attn_factor * (p.ext_factor == 0 ? 1 : 1 - 0.1 * std::log(double{p.freq_scale}));
  if (p.unused != 0 || p.also_unused != 0 || span <= 0 || span > head_dim || (vision && span != head_dim) ||
      !(magnitude > 0) || (p.offset != 0 && p.offset + span != head_dim) ||
      (several_axes ? !has_usable_sections(p) : p.mode != GGML_ROPE_TYPE_NORMAL && p.mode != GGML_ROPE_TYPE_NEOX)) {
    return std::nullopt;
  }
  RotarySpec spec{.head_dim = head_dim,
                  .rotary_dim = span,
                  .base = p.freq_base,
                  .pairing = p.mode == GGML_ROPE_TYPE_NORMAL ? Pairing::adjacent : Pairing::half,
                  .span = p.offset == 0 ? Span::leading : Span::trailing,
                  .scaling = {.attention_factor = magnitude},
                  .axes = {several_axes ? AxisLayout::listed : AxisLayout::none}};
  // The ends of YaRN's ramp come from ggml, whose f32 rounding decides them.
  float ramp[2] = {0, 1};
  if (p.ext_factor != 0) ggml_rope_yarn_corr_dims(p.n_dims, p.n_ctx_orig, p.freq_base, p.beta_fast, p.beta_slow, ramp);
  for (int64_t pair = 0; pair < span / 2; ++pair) {
    const double along = (static_cast<double>(pair) - ramp[0]) / std::max(0.001F, ramp[1] - ramp[0]);
    const double kept = (1 - std::clamp(along, 0.0, 1.0)) * p.ext_factor;
    spec.divisors.push_back(1 / (p.freq_scale * (1 - kept) + kept));
    if (!several_axes) continue;
    const Place place = place_of(p, pair);
    spec.axes.pair_axes.push_back(place.axis);
    if (vision) spec.frequencies.push_back(std::pow(spec.base, -2.0 * static_cast<double>(place.step) / p.n_dims));
  }
  return spec;
}

// What a custom op's userdata points to. Nodes with equal parameters share one, and it lives as long as the process.
class Op {
 public:
  Op(Code own, const Rotary& rotary) : own(std::move(own)), plain_(rotary) {
    for (const int64_t axis : rotary.spec().axes.pair_axes) axes = std::max(axes, axis + 1);
  }

  // Frequency factors are tensor data, which can be read only at compute time.
  const Rotary& rotary(const ggml_tensor* factors) {
    if (factors == nullptr) return plain_;
    const auto* values = static_cast<const float*>(factors->data);
    if (const Variant* known = find(values)) return known->rotary;
    const std::lock_guard lock(mutex_);
    if (const Variant* known = find(values)) return known->rotary;
    RotarySpec spec = plain_.spec();
    for (size_t i = 0; i < spec.divisors.size(); ++i) {
      spec.divisors[i] = std::min(spec.divisors[i] * values[i], 1e300);  // an infinite factor stills its pair
    }
    variants_ = new Variant{{values, values + spec.divisors.size()}, Rotary::create(spec).value(), variants_};
    return variants_.load()->rotary;
  }

  const Code own;
  int64_t axes = 1;

 private:
  struct Variant {
    std::vector<float> factors;
    Rotary rotary;
    const Variant* next;
  };

  const Variant* find(const float* factors) const {
    const Variant* variant = variants_;
    while (variant != nullptr && !std::equal(variant->factors.begin(), variant->factors.end(), factors))
      variant = variant->next;
    return variant;
  }

  Rotary plain_;
  std::mutex mutex_;
  std::atomic<const Variant*> variants_ = nullptr;
};

MutableView view_of(const ggml_tensor* tensor) {
  const DType type = tensor->type == GGML_TYPE_F32 ? DType::f32 : DType::f16;
  const int shift = tensor->type == GGML_TYPE_F32 ? 2 : 1;
  const int64_t* ne = tensor->ne;
  const size_t* nb = tensor->nb;
  return view(tensor->data, type, {ne[3], ne[2], ne[1], ne[0]}, {nb[3] >> shift, nb[2] >> shift, nb[1] >> shift, 1});
}

void compute(ggml_tensor* node, int index, int count, void* userdata) {
  Op& op = *static_cast<Op*>(userdata);
  const auto* positions = static_cast<const int32_t*>(node->src[1]->data);
  // ggml gives a custom op no way to fail.
  rotate(op.rotary(node->src[2]), Positions::axes(view(positions, {op.axes, 1, node->ne[2]})), view_of(node->src[0]),
         view_of(node), {.threads = Threads::part(index, count)})
      .or_abort();
}

Code custom_code(Op* op) {
  ggml_context* scratch = ggml_init({ggml_tensor_overhead(), nullptr, true});
  const Code code =
      code_of(ggml_custom_4d(scratch, GGML_TYPE_F32, 1, 1, 1, 1, nullptr, 0, compute, GGML_N_TASKS_MAX, op));
  ggml_free(scratch);
  return code;
}

struct Registry {
  std::mutex mutex;
  std::map<std::pair<Code, int64_t>, Code> custom_by_rope;  // and by head size
  std::map<Code, const Op*> op_by_custom;
};

Registry& registry() {
  static auto* const kOne = new Registry;  // never freed: a graph may run while statics are destroyed
  return *kOne;
}

bool has_usable_tensors(const ggml_tensor* node) {
  const ggml_tensor* in = node->src[0];
  const ggml_tensor* factors = node->src[2];
  const size_t size = ggml_type_size(in->type);
  for (int d = 1; d < GGML_MAX_DIMS; ++d) {
    if (node->ne[d] > 1 && node->nb[d] < size * node->ne[0]) return false;  // in place on a view whose rows overlap
  }
  const bool vision = std::bit_cast<Parameters>(node->op_params).mode == GGML_ROPE_TYPE_VISION;
  return (in->type == GGML_TYPE_F32 || in->type == GGML_TYPE_F16) && in->nb[0] == size &&
         (in->nb[1] | in->nb[2] | in->nb[3] | in->view_offs) % size == 0 && in->ne[0] <= kMaxChannels &&
         (factors == nullptr || !vision || factors->ne[0] >= in->ne[0] / 2);
}

}  // namespace

ggml_tensor* adopt(ggml_tensor* node) {
  constexpr size_t kObjectHeader = 32;
  if (ggml_tensor_overhead() != sizeof(ggml_tensor) + kObjectHeader) return node;  // another ggml's layout
  if (!(is_named(node->op, "ROPE") || is_named(node->op, "ROPE_BACK")) || !has_usable_tensors(node) ||
      !active_isa().ok())
    return node;
  const std::pair key(code_of(node), node->ne[0]);
  Registry& known = registry();
  const std::lock_guard lock(known.mutex);
  auto entry = known.custom_by_rope.find(key);
  if (entry == known.custom_by_rope.end()) {
    std::optional<RotarySpec> spec = spec_of(std::bit_cast<Parameters>(node->op_params), node->ne[0]);
    if (!spec) return node;
    spec->reversed = is_named(node->op, "ROPE_BACK");  // the gradient keeps the magnitude, so it is not the inverse
    const Result<Rotary> rotary = Rotary::create(*spec);
    if (!rotary.ok()) return node;
    auto* op = new Op(key.first, rotary.value());
    entry = known.custom_by_rope.emplace(key, custom_code(op)).first;
    known.op_by_custom.emplace(entry->second, op);
  }
  return with_code(node, entry->second);
}

ggml_tensor* release(ggml_tensor* node) {
  Registry& known = registry();
  const std::lock_guard lock(known.mutex);
  const auto entry = known.op_by_custom.find(code_of(node));
  return entry == known.op_by_custom.end() ? node : with_code(node, entry->second->own);
}

}  // namespace posenc::ggml
