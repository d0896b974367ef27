#pragma once

// Judges a case's times by its targets, and prints the outcome. In every ratio, higher is better for posenc.

#include "measure.h"

namespace posenc::bench {

struct Verdict {
  std::string work;        // with `comparison`, it names the verdict's row in a summary
  std::string comparison;  // "posenc planned against plain loop"
  std::string isa;         // "avx2", or "avx512 over avx2"
  std::string goal;        // "0.95x or within 5 ns"
  double mean_goal;        // for the geometric mean of the row's ratios; 0: none
  // The rivals' time over the subject's. For a goal in nanoseconds alone, those allowed over those taken.
  double ratio;
  double margin;  // the most time that the subject may take, over what it took

  bool met() const { return margin >= 1; }
};

struct Outcome {
  std::string group;
  std::string name;
  Times nanoseconds;
  std::vector<Verdict> verdicts;
};

// Leaves out the targets of an ISA that was not timed.
Outcome judge(const Entry& entry, const std::vector<Target>& targets, const Times& times);

void print_case(const Outcome& outcome);
void print_summary(const std::vector<Outcome>& outcomes);

}  // namespace posenc::bench
