#pragma once

#include <map>
#include <string>
#include <vector>

#include "contest.h"

namespace posenc::bench {

struct Verdict {
  Target target;
  double ratio;     // the rivals' time over the subject's
  double distance;  // the subject's time over the most that it may take: at most 1 when the target is met
};

struct Outcome {
  std::string group;
  std::string name;
  std::map<std::string, double> nanoseconds;  // each contender's median for one call; "posenc/ISA" for the other ISAs
  std::vector<Verdict> verdicts;
};

struct Method {
  int repetitions = 9;
  double seconds = 0.008;  // of one repetition, at least
  bool every_isa = true;
};

void start_benchmarks();

// Checks that the contenders agree, then times them in random order. Throws if one gives another answer.
Outcome measure(const Contest& contest, const Method& method);

}  // namespace posenc::bench
