#include "loops.h"

#include <stdexcept>
#include <string>
#include <utility>

#include "core/highway_targets.h"
#include "posenc/isa.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loops.cc"
#include <hwy/foreach_target.h>

#include "floor-inl.h"
#include "plain-inl.h"

namespace posenc::bench::HWY_NAMESPACE {
constexpr Loops kLoops = {.vector_bytes = kVectorBytes,
                          .rotation = choose_rotation,
                          .input_layer = choose_input_layer,
                          .table = fill_rows,
                          .attention = attend_heads,
                          .transfer = choose_transfer,
                          .gather = choose_gather};
}  // namespace posenc::bench::HWY_NAMESPACE

#if HWY_ONCE
namespace posenc::bench {

const Loops& loops_of(std::string_view isa) {
  // Null where the target is not compiled.
#define POSENC_NAMED_LOOPS(name, target, ...) {name, HWY_CHOOSE_##target(kLoops)},
  const std::pair<std::string_view, const Loops*> compiled[] = {POSENC_TARGETS(POSENC_NAMED_LOOPS, )};
  for (const auto& [name, loops] : compiled) {
    if (name == isa && loops != nullptr) return *loops;
  }
  throw std::runtime_error("no plain loop is compiled for " + std::string(isa));
}

const Loops& active_loops() { return loops_of(active_isa().value()); }

}  // namespace posenc::bench
#endif
