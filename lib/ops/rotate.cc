#include "posenc/rotate.h"

#include <cmath>

#include "ops/rotation.h"

namespace posenc {
namespace detail {
namespace {

struct Names {
  const char* in;
  const char* out;
  const char* gain;
  const char* slots;
};

// The fields that RotateOptions and RotateOperand have in common.
struct Stages {
  float scale;
  const std::optional<RmsNorm>& norm;
  const View& slots;
};

bool read_norm(Status& status, const char* name, const RmsNorm& norm, Operand& operand) {
  operand.norm = &norm;
  const bool has_gain = norm.gain.given();
  return require_epsilon(status, norm.epsilon) &&
         require_enum(status, "norm.order", norm.order, NormOrder::after_rotation) &&
         require(status, has_gain ? std::isfinite(norm.gain_offset) : norm.gain_offset == 0, "norm.gain_offset",
                 norm.gain_offset, "finite, and 0 without a gain") &&
         (!has_gain || norm.order == NormOrder::before_rotation ||
          refuse(status, StatusCode::unsupported, "%s is given, but a norm after the rotation takes no gain", name)) &&
         read_optional(status, name, norm.gain, {kValues, 1, 1, "[head_dim]"}, operand.gain) &&
         (!has_gain || has_width(status, operand.gain, operand.in.width()));
}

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

bool read_cache(Status& status, const Names& names, const View& in, const View& out, const View& slots,
                Operand& operand) {
  operand.slotted = true;
  return read(status, names.in, in, kHeads, operand.in) &&
         read(status, names.out, out, {kValues, 3, 3, "[capacity, heads, channels] with slots"}, operand.out) &&
         has_size(status, operand.out, 2, "heads", operand.in.shape[2]) &&
         has_width(status, operand.out, operand.in.width()) && writable(status, operand.out) &&
         apart(status, operand.out, operand.in) &&
         read_indices(status, names.slots, slots, operand.in.shape[0], operand.in.shape[1],
                      {INT64_MIN, operand.out.shape[1] - 1}, operand.slots);
}

bool apart_from_stages(Status& status, const Tensor& out, const Operand& operand) {
  return (!operand.norm || apart(status, out, operand.gain)) &&
         (!operand.slotted || apart(status, out, operand.slots.values));
}

bool read_operand(Status& status, const Names& names, const View& in, const View& out, const Stages& stages,
                  Rotation& call, Operand& operand) {
  operand.scale = stages.scale;
  if (stages.slots.given()) {
    if (!read_cache(status, names, in, out, stages.slots, operand)) return false;
    call.slots_may_repeat |= !slots_rise(operand);
  } else if (!read_in_and_out(status, names.in, in, names.out, out, kHeads, operand)) {
    return false;
  }
  return require(status, std::isfinite(stages.scale), "scale", stages.scale, "finite") &&
         (!stages.norm || read_norm(status, names.gain, *stages.norm, operand)) &&
         apart_from_stages(status, operand.out, operand);
}

bool read_rest(Status& status, detail::RotaryArgument encoding, const Positions& positions, const Threads& threads,
               Rotation& call) {
  return read_target(status, call.target) && check_threads(status, threads) &&
         read_pairs(status, encoding, false, "positions", positions, call.operands[0].in, call.pairs) &&
         call.pairs.apart_from(status, call.operands[0].out);
}

}  // namespace
}  // namespace detail

[[gnu::flatten]] Status rotate(detail::RotaryArgument encoding, const Positions& positions, const View& in,
                               const MutableView& out, const RotateOptions& options) noexcept {
  using namespace detail;
  Status status;
  Rotation call;
  call.inverse = options.inverse;
  if (read_operand(status, {"in", "out", "norm.gain", "slots"}, in, out, {options.scale, options.norm, options.slots},
                   call, call.operands[0]) &&
      read_rest(status, encoding, positions, options.threads, call)) {
    run(call, options.threads);
  }
  return status;
}

[[gnu::flatten]] Status rotate_qk(detail::RotaryArgument encoding, const Positions& positions, const RotateOperand& q,
                                  const RotateOperand& k, const RotateQkOptions& options) noexcept {
  using namespace detail;
  Status status;
  Rotation call;
  call.inverse = options.inverse;
  call.operand_count = 2;
  auto& [queries, keys] = call.operands;
  if (read_operand(status, {"q.in", "q.out", "q.norm.gain", "q.slots"}, q.in, q.out, {q.scale, q.norm, q.slots}, call,
                   queries) &&
      read_operand(status, {"k.in", "k.out", "k.norm.gain", "k.slots"}, k.in, k.out, {k.scale, k.norm, k.slots}, call,
                   keys) &&
      has_size(status, keys.in, 0, "sequences", queries.in.shape[0]) &&
      has_size(status, keys.in, 1, "tokens", queries.in.shape[1]) && has_width(status, keys.in, queries.in.width()) &&
      read_rest(status, encoding, positions, options.threads, call) && call.pairs.apart_from(status, keys.out) &&
      apart(status, queries.out, keys.out) && (keys.in_place || apart(status, queries.out, keys.in)) &&
      (queries.in_place || apart(status, keys.out, queries.in)) && apart_from_stages(status, queries.out, keys) &&
      apart_from_stages(status, keys.out, queries)) {
    run(call, options.threads);
  }
  return status;
}

}  // namespace posenc
