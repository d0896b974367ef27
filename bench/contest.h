#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "cases/call.h"

namespace posenc::bench {

// Something to time. One run does the work `calls` times, so that a peer's cost per run is spread thin.
struct Runner {
  std::function<void(int64_t runs)> repeat;
  int calls = 1;
};

// `run` is inlined into the timed loop, so that no contender pays for a std::function on each run.
template <class Run>
Runner repeating(Run run, int calls = 1) {
  return {.repeat =
              [run = std::move(run)](int64_t runs) {
                for (; runs > 0; --runs) run();
              },
          .calls = calls};
}

// Status::or_abort() alone would add a call to each run.
inline void must(const Status& status) {
  if (!status.ok()) status.or_abort();
}

// The name of posenc, or of a form of it, starts with "posenc". Of contenders that share a name, the fastest counts.
struct Contender {
  std::string name;
  std::function<Runner(int calls)> prepare;  // for the active ISA, with at most this many calls in a run
  bool gives_the_answer = true;              // it is checked against posenc's before it is timed
  bool on_each_isa = false;
};

// For a contender that has nothing to prepare.
template <class Run>
std::function<Runner(int)> ready(Run run) {
  return [runner = repeating(std::move(run))](int /*calls*/) { return runner; };
}

// A target against a peer is also met within this factor of the floor's time, since memory then caps the ratio.
inline constexpr double kNearFloor = 1.15;

// What a contender must reach, beside the summed time of its rivals. Any one of the three ways meets it.
struct Target {
  std::string subject = "posenc";
  std::vector<std::string> rivals = {};

  double speedup = 0;         // their time over its own is at least this; 0: not this way
  double slack_ns = 0;        // it takes at most this much longer than they do; 0: not this way
  bool met_at_floor = false;  // it is within kNearFloor of the floor

  double mean_speedup = 0;     // asked of the geometric mean of all the cases; 0: nothing
  std::string isa = {};        // empty: the active one
  std::string rival_isa = {};  // empty: the subject's
  std::string work = {};       // the summary's name for a target that many groups share; empty: the group's
};

// One piece of work, and everyone who does it on the same buffers.
struct Contest {
  std::shared_ptr<cases::Call> call;
  std::vector<Contender> contenders = {};  // the first is posenc
  std::vector<Target> targets = {};
  int calls_per_run = 1;
  bool with_baseline = true;                   // whether "each ISA" takes in the baseline
  std::function<void()> before_each_run = {};  // not timed
  bool cold = false;  // before_each_run empties the caches: few runs are timed, and the clock's cost is taken off
};

// A case by name. Its buffers are made only when it is about to run.
struct Entry {
  std::string group;
  std::string name;
  std::function<Contest()> make;

  std::string title() const { return group + ", " + name; }
};

std::vector<Entry> standard_entries();
std::vector<Entry> sweep_entries(uint64_t seed, int count);

}  // namespace posenc::bench
