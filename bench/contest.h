#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "cases/call.h"

namespace posenc::bench {

// Something to time. One run does the work `calls` times, so that a peer's cost per run is spread thin.
struct Runner {
  std::function<void()> run;
  int calls = 1;
};

struct Contender {
  std::string name;
  std::function<Runner(int calls)> prepare;  // with at most this many calls in a run
  bool gives_the_answer = true;              // it is checked against posenc's before it is timed
};

// posenc should take at most the rivals' summed time / ratio, or slack_ns more than their time.
struct Target {
  std::vector<std::string> rivals;
  double ratio;
  bool met_at_floor = true;  // also met within 1.15 times the floor
  double slack_ns = 0;
  std::string subject = "posenc";
};

// One piece of work, and everyone who does it on the same buffers.
struct Contest {
  std::string group;
  std::string name;
  std::shared_ptr<cases::Call> call;
  std::vector<Contender> contenders = {};  // the first is posenc
  std::vector<Target> targets = {};
  int calls_per_run = 1;
  std::function<void()> before_each_run = {};

  void add(std::string contender, std::function<void()> run, bool gives_the_answer = true) {
    contenders.push_back({std::move(contender), [run = std::move(run)](int) { return Runner{run}; }, gives_the_answer});
  }
};

// Buffers are made only when a contest is about to run.
using Entry = std::function<Contest()>;

std::vector<Entry> standard_entries();
std::vector<Entry> sweep_entries(uint64_t seed, int count);

}  // namespace posenc::bench
