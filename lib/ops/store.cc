#include "posenc/store.h"

#include "ops/rotation/run.h"

namespace posenc {

// A rotation of no pairs.
POSENC_FLATTEN Status store(const View& in, const MutableView& out, const StoreOptions& options) noexcept {
  using namespace detail;
  Status status;
  Rotation call;
  Operand& x = call.operands[0];
  if (read_operand(status, kLoneNames, in, out, options, call, x) && (!x.normed || fits_stage(status, x)) &&
      operands_apart(status, &x, 1) && read_target(status, call.target) && check_threads(status, options.threads)) {
    set_no_rotation(x.in, call.head, call.phases);
    call.phases.positions.set_run(0, 0);
    plan_and_run<1>(call, options.threads);
  }
  return status;
}

}  // namespace posenc
