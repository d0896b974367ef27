#pragma once

#include <optional>
#include <vector>

#include "cases/memory.h"
#include "posenc/reference.h"

namespace posenc::cases {

enum class Verb {
  sinusoid_table,
  rotary_table,
  encode,
  embed,
  shift_sinusoid,
  rotate,
  rotate_qk,
  store,
  shift_rotary,
  scores,
  locate,
  add_bias,
  attend,
  resize_grid
};
inline constexpr const char* kVerbNames[] = {
    "sinusoid table", "rotary table", "encode", "embed",  "shift sinusoid", "rotate", "rotate_qk",
    "store",          "shift rotary", "scores", "locate", "add_bias",       "attend", "resize_grid"};
inline constexpr int kVerbCount = std::size(kVerbNames);

inline RotateBuffers buffers_of(const RotateOperand& operand) {
  return {.in = operand.in.data,
          .out = const_cast<void*>(operand.out.data),
          .gain = operand.norm ? operand.norm->gain.data : nullptr};
}

// A call of any verb, as data: it can be run, put to the reference, or changed first.
struct Call {
  Verb verb = Verb::rotate;
  Memory memory = {};

  std::optional<Sinusoid> sinusoid = {};
  std::optional<PositionTable> table = {};
  std::optional<Rotary> rotary = {};
  CosSinTable cos_sin = {};
  Positions positions = Positions::starting_at(0);

  RotateOperand first = {};   // every verb's main input and output
  RotateOperand second = {};  // k, the keys of scores and attend, the ids of embed, the sines or the confidence
  EmbedOptions options = {};  // encode and shift take the fields that they have
  bool inverse = false;
  int64_t limit = 0;

  // For add_bias and attend, whose `positions` are the keys'.
  std::optional<RelativeBias> bias = {};
  Positions query_positions = Positions::starting_at(0);
  View values = {};
  AttendOptions attention = {};

  // For resize_grid.
  ResizeSpec resize = {};
  PatchGrid from = {};
  PatchGrid to = {};

  detail::RowArgument row_encoding() const {
    return sinusoid ? *sinusoid : table ? *table : detail::RowArgument(std::nullopt);
  }
  detail::RotaryArgument rotary_encoding() const { return rotary ? *rotary : detail::RotaryArgument(cos_sin); }
  detail::AttendArgument attend_encoding() const {
    return rotary ? *rotary : cos_sin.cos.given() ? cos_sin : bias ? *bias : detail::AttendArgument(std::nullopt);
  }
  AttendOptions attend_options(Threads threads) const {
    AttendOptions with_threads = attention;
    with_threads.threads = threads;
    return with_threads;
  }
  EncodeOptions encode_options(Threads threads = {}) const {
    return {options.combine, options.scale, options.dropout, threads};
  }
  ShiftOptions shift_options(Threads threads = {}) const {
    return {options.combine, options.learned.frequencies, second.in, threads};
  }
  RotateOptions rotate_options(const RotateOperand& operand, Threads threads = {}) const {
    return {inverse, operand.scale, operand.norm, operand.slots, threads};
  }

  StoreOptions store_options(Threads threads = {}) const {
    return {.scale = first.scale, .norm = first.norm, .slots = first.slots, .threads = threads};
  }

  Status run(Threads threads = {}) const;

  // For rotate and rotate_qk.
  bool can_be_planned() const { return verb == Verb::rotate || verb == Verb::rotate_qk; }
  Result<RotatePlan> plan() const;
  Status run(const RotatePlan& plan, Threads threads = {}) const;

  // For first.out and, if the verb has one, second.out. Ask before running.
  std::vector<reference::Expected> expected() const;
  reference::Deviation compare(const std::vector<reference::Expected>& expected) const;
};

// A valid call with seeded shapes, types, strides, positions and options.
Call draw(Verb verb, uint64_t seed);

}  // namespace posenc::cases
