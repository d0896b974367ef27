#include "ops/rotation/check.h"

namespace posenc::detail {
namespace {

// Slots that only ever rise cannot repeat.
bool slots_rise(const Operand& operand) {
  int64_t last = -1;
  for (int64_t b = 0; !operand.in.empty() && b < operand.in.shape[0]; ++b) {
    for (int64_t t = 0; t < operand.in.shape[1]; ++t) {
      const int64_t slot = operand.slots.integer(b, t);
      if (slot >= 0 && slot <= last) return false;
      last = std::max(last, slot);
    }
  }
  return true;
}

}  // namespace

bool read_norm(Status& status, const char* gain_name, const RmsNorm& norm, Operand& operand) {
  operand.normed = true;
  operand.norm.epsilon = norm.epsilon;
  operand.norm.gain_offset = norm.gain_offset;
  operand.norm.after_rotation = norm.order == NormOrder::after_rotation;
  Tensor& gain = operand.norm.gain;
  const bool has_gain = norm.gain.given();
  return require_epsilon(status, norm.epsilon) &&
         require_enum(status, "norm.order", norm.order, NormOrder::after_rotation) &&
         require(status, has_gain ? std::isfinite(norm.gain_offset) : norm.gain_offset == 0, "norm.gain_offset",
                 norm.gain_offset, "finite, and 0 without a gain") &&
         (!has_gain || !operand.norm.after_rotation ||
          refuse(status, StatusCode::unsupported, "%s is given, but a norm after the rotation takes no gain",
                 gain_name)) &&
         read_optional(status, gain_name, norm.gain, {kValues, 1, 2, "[head_dim] or [heads, head_dim]"}, gain) &&
         (!has_gain || (has_width(status, gain, operand.in.width()) &&
                        (gain.shape[2] == 1 || has_size(status, gain, 2, "heads", operand.in.shape[2]))));
}

bool read_cache(Status& status, const OperandNames& names, const View& out, const View& slots, Rotation& call,
                Operand& operand) {
  operand.slotted = true;
  const Tensor& in = operand.in;
  if (!(read(status, names.out, out, {kCached, 3, 3, "[capacity, heads, channels] with slots"}, operand.out) &&
        has_size(status, operand.out, 2, "heads", in.shape[2]) && has_width(status, operand.out, in.width()) &&
        writable(status, operand.out) &&
        read_indices(status, names.slots, slots, in.shape[0], in.shape[1], {INT64_MIN, operand.out.shape[1] - 1},
                     operand.slots))) {
    return false;
  }
  call.slots_may_repeat |= !slots_rise(operand);
  return true;
}

}  // namespace posenc::detail
