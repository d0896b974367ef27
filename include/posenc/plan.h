#pragma once

#include <memory>
#include <utility>

#include "posenc/rotate.h"

namespace posenc {

// One operand's memory for a run. Each buffer has the type, shape and strides of the view that the plan was made with.
struct RotateBuffers {
  const void* in = nullptr;
  void* out = nullptr;
  const void* gain = nullptr;  // if the plan's norm has one
};

namespace detail {
struct RotatePlanData;
}

// A call of rotate() or rotate_qk(), checked once and with its phases computed, to be run in every layer. It keeps no
// pointer of the caller's. Immutable, cheap to copy, and safe to run from many threads.
class POSENC_API RotatePlan {
 public:
  // Each takes the arguments of the verb, and writes nothing. Threads are chosen in run().
  static Result<RotatePlan> create(detail::RotaryArgument encoding, const Positions& positions, const View& in,
                                   const MutableView& out, const RotateOptions& options = {}) noexcept;
  static Result<RotatePlan> create(detail::RotaryArgument encoding, const Positions& positions, const RotateOperand& q,
                                   const RotateOperand& k, const RotateQkOptions& options = {}) noexcept;

  RotatePlan(const RotatePlan&) = default;  // a move copies, so that no RotatePlan is ever empty
  RotatePlan& operator=(const RotatePlan&) = default;
  ~RotatePlan() = default;

  // Each gives the bits of the verb, on the target that was chosen when the plan was made.
  Status run(const RotateBuffers& buffers, const Threads& threads = {}) const noexcept;
  Status run(const RotateBuffers& q, const RotateBuffers& k, const Threads& threads = {}) const noexcept;

 private:
  explicit RotatePlan(std::shared_ptr<const detail::RotatePlanData> data) : data_(std::move(data)) {}

  std::shared_ptr<const detail::RotatePlanData> data_;
};

}  // namespace posenc
