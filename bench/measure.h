#pragma once

#include <map>
#include <string>

#include "contest.h"

namespace posenc::bench {

// Each contender's median for one call, in nanoseconds, by key_of().
using Times = std::map<std::string, double>;

// "posenc" on the active ISA, and "posenc/avx2" on another. An empty ISA stands for the active one.
std::string key_of(const std::string& contender, const std::string& isa);

struct Method {
  int repetitions = 9;
  double seconds = 0.008;  // of one repetition, at least
  bool every_isa = true;
};

void start_benchmarks();

// Checks that the contenders agree, then times them in random order. Throws if one gives another answer.
Times measure(const Contest& contest, const Method& method);

}  // namespace posenc::bench
