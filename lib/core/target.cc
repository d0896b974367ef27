#include "core/target.h"

#include "core/highway_targets.h"

#include <hwy/highway.h>

#include <cstdio>
#include <cstdlib>

#include "core/cpu.h"
#include "core/refuse.h"
#include "posenc/isa.h"

static_assert(HWY_MAJOR > 1 || HWY_MINOR >= 2, "posenc needs Highway 1.2 or newer");

// Highway's assertions call this, in a debug build.
void hwy::Abort(const char* file, int line, const char* /*format*/, ...) {
  std::fprintf(stderr, "posenc: an assertion failed at %s:%d\n", file, line);
  std::abort();
}

namespace posenc {
namespace detail {
namespace {

struct TargetInfo {
  const char* name;
  int64_t highway_bit;
};

#define POSENC_TARGET_INFO(name, target, ...) {name, HWY_##target},
constexpr TargetInfo kTargets[] = {POSENC_TARGETS(POSENC_TARGET_INFO, )};
constexpr Target kBest = kTargetCount - 1;

bool is_compiled(Target target) { return (HWY_TARGETS & kTargets[target].highway_bit) != 0; }

bool is_supported(Target target) {
  static std::atomic<int64_t> known{0};  // asking takes microseconds in a virtual machine
  if (known.load(std::memory_order_relaxed) == 0) known.store(cpu_targets(), std::memory_order_relaxed);
  return is_compiled(target) && (known.load(std::memory_order_relaxed) & kTargets[target].highway_bit) != 0;
}

bool find_target(Status& status, const char* source, std::string_view name, Target& target) {
  for (target = kBest; target >= 0; --target) {
    if (name != kTargets[target].name || !is_compiled(target)) continue;
    return is_supported(target) ||
           refuse(status, StatusCode::unsupported, "%s is %s, which this CPU lacks", source, kTargets[target].name);
  }
  return refuse(status, StatusCode::invalid_argument, "%s is '%.*s', which is not a compiled target; see `posenc info`",
                source, static_cast<int>(name.size()), name.data());
}

}  // namespace

std::atomic<Target> chosen_target{-1};

bool choose_first_target(Status& status, Target& target) {
  const char* name = std::getenv("POSENC_ISA");
  if (name != nullptr && *name != '\0') {
    if (!find_target(status, "POSENC_ISA", name, target)) return false;
  } else {
    for (target = kBest; target > 0 && !is_supported(target);) --target;
  }
  Target earlier = -1;
  if (!chosen_target.compare_exchange_strong(earlier, target)) target = earlier;
  return true;
}

}  // namespace detail

const char* version() { return POSENC_VERSION; }

std::vector<Isa> isas() {
  std::vector<Isa> compiled;
  for (detail::Target target = detail::kBest; target >= 0; --target) {
    if (detail::is_compiled(target)) compiled.push_back({detail::kTargets[target].name, detail::is_supported(target)});
  }
  return compiled;
}

Result<const char*> active_isa() {
  Status status;
  detail::Target target = 0;
  if (!detail::read_target(status, target)) return status;
  return detail::kTargets[target].name;
}

Status set_isa(std::string_view name) {
  Status status;
  detail::Target target = 0;
  if (detail::find_target(status, "the ISA", name, target)) detail::chosen_target.store(target);
  return status;
}

}  // namespace posenc
