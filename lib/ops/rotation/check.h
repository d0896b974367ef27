#pragma once

// The checks of rotate(), rotate_qk(), shift() and store(), and the plain data that they give.

#include "core/split.h"
#include "ops/common/learned.h"
#include "ops/common/phases.h"
#include "posenc/rotate.h"

namespace posenc::detail {

struct CheckedNorm {
  Tensor gain;  // [1, 1, heads or 1, channels]; may be absent
  float epsilon;
  float gain_offset;
  bool after_rotation;
};

// A checked tensor to rotate, and where it goes.
struct Operand {
  Tensor in;   // [batch, tokens, heads, channels]
  Tensor out;  // the same, or [1, capacity, heads, channels] with slots
  CheckedNorm norm;
  Series slots;
  float scale = 1;
  bool normed = false;
  bool slotted = false;
  bool in_place = false;
  // Complex planes are half pairs whose second halves lie this many elements on.
  bool planes = false;
  int64_t in_plane_distance;
  int64_t out_plane_distance;

  bool is_quantized() const { return ((bit(in.type) | bit(out.type)) & kQuantized) != 0; }
  bool has_gain() const { return normed && !norm.gain.empty(); }
};

// A checked call.
struct Rotation {
  Target target;
  int operand_count = 1;
  bool inverse = false;
  bool keeps_still_rows = false;  // a token at position 0 keeps its bits
  bool slots_may_repeat = false;
  bool has_learned = false;
  bool has_ids = false;
  HeadLayout head;
  Phases phases;
  Operand operands[2];
  Learned learned;
  Series ids;  // pick the learned rows
};

// What refusals call an operand's arguments.
struct OperandNames {
  const char* in;
  const char* out;
  const char* gain;
  const char* slots;
};
inline constexpr OperandNames kLoneNames{.in = "in", .out = "out", .gain = "norm.gain", .slots = "slots"};

bool read_norm(Status& status, const char* gain_name, const RmsNorm& norm, Operand& operand);

// Reads an `out` that is a cache, and the slots in it.
bool read_cache(Status& status, const OperandNames& names, const View& out, const View& slots, Rotation& call,
                Operand& operand);

// Reads an `out` with the shape of the operand's input.
inline bool read_out(Status& status, const char* name, const View& in, const View& out, const Form& form,
                     Operand& operand) {
  if (same_view(in, out)) {
    operand.in_place = true;
    operand.out.alias(name, operand.in);
    return writable(status, operand.out);
  }
  if (!read(status, name, out, form, operand.out)) return false;
  operand.in_place = same_place(operand.in, operand.out);
  return has_shape(status, operand.out, operand.in) && writable(status, operand.out);
}

// A quantized head that turns, or has a norm, waits on the stack as f32. There is room for DeepSeek's latent one.
inline constexpr int64_t kStagedFloats = 576;

inline bool fits_stage(Status& status, const Operand& operand) {
  return !operand.is_quantized() || operand.in.width() <= kStagedFloats ||
         refuse(status, StatusCode::unsupported,
                "%s has %" PRId64 " channels; with a quantized type, a rotation or a norm takes at most %" PRId64,
                operand.in.name, operand.in.width(), kStagedFloats);
}

// `stages` has the scale, norm and slots: it is a RotateOptions, a RotateOperand or a StoreOptions.
template <class Stages>
bool read_operand(Status& status, const OperandNames& names, const View& in, const View& out, const Stages& stages,
                  Rotation& call, Operand& operand) {
  operand.scale = stages.scale;
  return read(status, names.in, in, kCachedHeads, operand.in) &&
         (stages.slots.given() ? read_cache(status, names, out, stages.slots, call, operand)
                               : read_out(status, names.out, in, out, kCachedHeads, operand)) &&
         require_finite(status, "scale", stages.scale) &&
         (!stages.norm || read_norm(status, names.gain, *stages.norm, operand));
}

// No output shares a byte with the other, or with any operand's inputs, unless it is its own input exactly.
inline bool operands_apart(Status& status, const Operand* operands, int count) {
  if (count == 2 && !apart(status, operands[0].out, operands[1].out)) return false;
  for (const Operand* writer = operands; writer != operands + count; ++writer) {
    for (const Operand* reader = operands; reader != operands + count; ++reader) {
      const bool clear = (reader->in_place || apart(status, writer->out, reader->in)) &&
                         (!reader->normed || apart(status, writer->out, reader->norm.gain)) &&
                         (!reader->slotted || apart(status, writer->out, reader->slots.values));
      if (!clear) return false;
    }
  }
  return true;
}

inline bool check_rotate(Status& status, RotaryArgument encoding, const Positions& positions, const View& in,
                         const View& out, const RotateOptions& options, Rotation& call) {
  Operand& x = call.operands[0];
  call.inverse = options.inverse;
  return read_operand(status, kLoneNames, in, out, options, call, x) && fits_stage(status, x) &&
         operands_apart(status, &x, 1) && read_target(status, call.target) && check_threads(status, options.threads) &&
         read_encoding(status, encoding, "positions", positions, x.in, call.head, call.phases) &&
         call.phases.apart_from(status, x.out);
}

inline bool check_rotate_qk(Status& status, RotaryArgument encoding, const Positions& positions, const RotateOperand& q,
                            const RotateOperand& k, const RotateQkOptions& options, Rotation& call) {
  static constexpr OperandNames kQ{.in = "q.in", .out = "q.out", .gain = "q.norm.gain", .slots = "q.slots"};
  static constexpr OperandNames kK{.in = "k.in", .out = "k.out", .gain = "k.norm.gain", .slots = "k.slots"};
  auto& [queries, keys] = call.operands;
  call.inverse = options.inverse;
  call.operand_count = 2;
  return read_operand(status, kQ, q.in, q.out, q, call, queries) &&
         read_operand(status, kK, k.in, k.out, k, call, keys) && fits_stage(status, queries) &&
         fits_stage(status, keys) && has_size(status, keys.in, 0, "sequences", queries.in.shape[0]) &&
         has_size(status, keys.in, 1, "tokens", queries.in.shape[1]) &&
         has_width(status, keys.in, queries.in.width()) && operands_apart(status, call.operands, 2) &&
         read_target(status, call.target) && check_threads(status, options.threads) &&
         read_encoding(status, encoding, "positions", positions, queries.in, call.head, call.phases) &&
         call.phases.apart_from(status, queries.out) && call.phases.apart_from(status, keys.out);
}

}  // namespace posenc::detail
