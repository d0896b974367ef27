#include "measure.h"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <stdexcept>

namespace posenc::bench {
namespace {

// A cold repetition is a single call, so its median needs this many times more of them.
constexpr int kColdCallsPerRepetition = 7;

// A contender, ready to run on one ISA.
struct Entrant {
  std::string key;
  std::string isa;
  Runner runner;
};

// Compares a corner of the output with the first contender's, which is enough to catch one that does other work.
class AnswerCheck {
 public:
  explicit AnswerCheck(const MutableView& out) : corner_(out) {
    constexpr int64_t kRows = 6;
    constexpr int64_t kChannels = 600;  // more than any head has, so that a rotation in place can be undone
    for (int d = 0; d < out.rank; ++d) corner_.shape[d] = std::min(out.shape[d], d + 1 < out.rank ? kRows : kChannels);
    if (out.given()) before_ = reference::read(corner_);
  }

  bool passes(const Runner& runner) {
    constexpr double kTolerance = 0.02;  // covers bf16's rounding, and a peer's angles in f32
    reference::write(before_, corner_);
    runner.repeat(1);
    const std::vector<double> got = reference::read(corner_);
    if (wanted_.empty()) wanted_ = got;
    return std::equal(got.begin(), got.end(), wanted_.begin(), [](double value, double wanted) {
      return std::abs(value - wanted) <= kTolerance * (1 + std::abs(wanted));
    });
  }

 private:
  MutableView corner_;
  std::vector<double> before_;
  std::vector<double> wanted_;
};

std::vector<Entrant> prepare_entrants(const Contest& contest, const Method& method) {
  const std::string active = active_isa().value();
  AnswerCheck check(contest.call->first.out);
  std::vector<Entrant> entrants;
  for (const Contender& contender : contest.contenders) {
    for (const Isa& isa : isas()) {
      const bool wanted = method.every_isa && contender.on_each_isa && isa.supported &&
                          (contest.with_baseline || isa.name != std::string("baseline"));
      if (isa.name != active && !wanted) continue;
      const std::string key = key_of(contender.name, isa.name);
      must(set_isa(isa.name));
      const Runner runner = contender.prepare(contest.calls_per_run);
      if (contender.gives_the_answer && !check.passes(runner.calls == 1 ? runner : contender.prepare(1)))
        throw std::runtime_error(key + " disagrees with posenc");
      entrants.push_back({.key = key, .isa = isa.name, .runner = runner});
      must(set_isa(active));
    }
  }
  if (contest.cold) entrants.push_back({.key = "clock", .isa = active, .runner = repeating([] {})});
  return entrants;
}

double seconds_of(const Runner& runner, int64_t runs) {
  using Clock = std::chrono::steady_clock;
  // These two bring the code of the clock and of the loop into the cache, and none of the contender's.
  benchmark::DoNotOptimize(Clock::now());
  runner.repeat(0);
  const Clock::time_point start = Clock::now();
  runner.repeat(runs);
  return std::chrono::duration<double>(Clock::now() - start).count();
}

void time_repetition(const Contest& contest, const Entrant& entrant, benchmark::State& state) {
  must(set_isa(entrant.isa));
  entrant.runner.repeat(1);  // each contender starts with its own data in the cache, and its threads awake
  const int64_t runs = contest.before_each_run ? 1 : state.max_iterations;
  while (state.KeepRunningBatch(runs)) {
    if (contest.before_each_run) contest.before_each_run();
    state.SetIterationTime(seconds_of(entrant.runner, runs));
  }
}

// Each benchmark is named by its entrant's index.
class Medians : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      if (run.aggregate_name == "median")
        nanoseconds[std::stoul(run.run_name.function_name)] = run.GetAdjustedRealTime();
    }
  }

  std::map<size_t, double> nanoseconds;
};

}  // namespace

std::string key_of(const std::string& contender, const std::string& isa) {
  return isa.empty() || isa == active_isa().value() ? contender : contender + "/" + isa;
}

Times measure(const Contest& contest, const Method& method) {
  const std::vector<Entrant> entrants = prepare_entrants(contest, method);
  for (size_t i = 0; i < entrants.size(); ++i) {
    auto* entered = benchmark::RegisterBenchmark(
        std::to_string(i), [&, i](benchmark::State& state) { time_repetition(contest, entrants[i], state); });
    entered->UseManualTime();
    if (contest.cold) {
      entered->Repetitions(kColdCallsPerRepetition * method.repetitions)->Iterations(1);
    } else {
      entered->Repetitions(method.repetitions)->MinTime(method.seconds);
    }
  }
  const std::string active = active_isa().value();
  Medians medians;
  benchmark::RunSpecifiedBenchmarks(&medians);
  benchmark::ClearRegisteredBenchmarks();
  must(set_isa(active));

  Times times;
  for (const auto& [index, nanoseconds] : medians.nanoseconds) {
    const double of_one_call = nanoseconds / entrants[index].runner.calls;
    double& fastest = times.try_emplace(entrants[index].key, of_one_call).first->second;
    fastest = std::min(fastest, of_one_call);
  }
  for (auto& [key, nanoseconds] : times) {
    if (contest.cold && key != "clock") nanoseconds = std::max(nanoseconds - times.at("clock"), 1.0);
  }
  return times;
}

void start_benchmarks() {
  static std::string words[] = {"posenc", "--benchmark_enable_random_interleaving=true"};
  char* arguments[] = {words[0].data(), words[1].data()};
  int count = 2;
  benchmark::Initialize(&count, arguments);
}

}  // namespace posenc::bench
