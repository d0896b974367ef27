// Promise 6: one binary for every CPU.

#include <hwy/targets.h>

#include "support.h"

namespace posenc::test {

TEST_CASE("The targets have their documented names, best first") {
  std::vector<std::string> names;
  for (const Isa& isa : isas()) names.emplace_back(isa.name);
#if defined(__x86_64__)
  CHECK(names == std::vector<std::string>{"avx512bf16", "avx512", "avx2", "baseline"});
#else
  if (names.front() == "neonbf16") names.erase(names.begin());  // needs GCC 13.2 or Clang 17
  CHECK(names == std::vector<std::string>{"neon", "baseline"});
#endif
  CHECK(isas().back().supported);
}

TEST_CASE("A target is chosen by name, and a bad name changes nothing") {
  succeeds(set_isa("baseline"));
  refused(set_isa("avx1024"), StatusCode::invalid_argument, "'avx1024'");
  for (const Isa& isa : isas()) {
    if (!isa.supported) refused(set_isa(isa.name), StatusCode::unsupported, "this CPU lacks");
  }
  CHECK(std::string(active_isa().value()) == "baseline");
  on_every_isa([] {});
}

TEST_CASE("A host that uses Highway keeps its own dispatch") {
  hwy::ChosenTarget& hosts = hwy::GetChosenTarget();
  hosts.Update(HWY_STATIC_TARGET);
  const size_t chosen = hosts.GetIndex();
  on_every_isa([] { succeeds(cases::draw(Verb::rotate, 1).run()); });
  CHECK(hosts.GetIndex() == chosen);
  hosts.DeInit();
}

}  // namespace posenc::test
