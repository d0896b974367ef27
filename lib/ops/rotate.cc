#include "posenc/rotate.h"

#include "ops/rotation/run.h"

namespace posenc {

POSENC_FLATTEN Status rotate(detail::RotaryArgument encoding, const Positions& positions, const View& in,
                             const MutableView& out, const RotateOptions& options) noexcept {
  Status status;
  detail::Rotation call;
  if (check_rotate(status, encoding, positions, in, out, options, call)) plan_and_run<1>(call, options.threads);
  return status;
}

POSENC_FLATTEN Status rotate_qk(detail::RotaryArgument encoding, const Positions& positions, const RotateOperand& q,
                                const RotateOperand& k, const RotateQkOptions& options) noexcept {
  Status status;
  detail::Rotation call;
  if (check_rotate_qk(status, encoding, positions, q, k, options, call)) plan_and_run<2>(call, options.threads);
  return status;
}

}  // namespace posenc
