#include "core/target.h"

#include "core/highway_targets.h"

#include <hwy/targets.h>

#include <cstdlib>

#include "core/refuse.h"
#include "posenc/isa.h"

namespace posenc {
namespace detail {
namespace {

struct TargetInfo {
  const char* name;
  int64_t compiled_as;
  int64_t also_runs_on;
};

#define POSENC_TARGET_INFO(name, target, without_bf16, also, unused) {name, HWY_##target, also},
constexpr TargetInfo kTargets[] = {POSENC_TARGETS(POSENC_TARGET_INFO, )};
constexpr Target kBest = kTargetCount - 1;

int64_t cpu_targets() {
  static std::atomic<int64_t> known{0};
  if (known.load(std::memory_order_relaxed) == 0) {
    const int64_t found = hwy::SupportedTargets();
    hwy::GetChosenTarget().Update(found);  // the query alone would leave a host's own dispatch ignoring its overrides
    known.store(found, std::memory_order_relaxed);
  }
  return known.load(std::memory_order_relaxed);
}

// Asks at load, before the host can have steered Highway's dispatch or started threads.
[[maybe_unused]] const int64_t kAskedAtLoad = cpu_targets();

bool is_compiled(Target target) { return (HWY_TARGETS & kTargets[target].compiled_as) != 0; }

bool is_supported(Target target) {
  const TargetInfo& info = kTargets[target];
  return is_compiled(target) && (target == 0 || (cpu_targets() & (info.compiled_as | info.also_runs_on)) != 0);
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
