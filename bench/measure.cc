#include "measure.h"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace posenc::bench {
namespace {

// Compares a corner of the output, which is enough to catch a peer that does other work.
void check_answers(const Contest& contest) {
  MutableView corner = contest.call->first.out;
  for (int d = 0; d < corner.rank; ++d)
    corner.shape[d] = std::min<int64_t>(corner.shape[d], d + 1 < corner.rank ? 6 : 600);
  const std::vector<double> before = reference::read(corner);
  std::vector<double> wanted;
  for (const Contender& contender : contest.contenders) {
    if (!contender.gives_the_answer) continue;
    reference::write(before, corner);
    contender.prepare(1).run();
    const std::vector<double> got = reference::read(corner);
    if (wanted.empty()) wanted = got;
    for (size_t i = 0; i < got.size(); ++i) {
      if (!(std::abs(got[i] - wanted[i]) <= 0.02 * (1 + std::abs(wanted[i])))) {
        throw std::runtime_error(contender.name + " disagrees with posenc on " + contest.group + ", " + contest.name);
      }
    }
  }
}

class Medians : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      if (run.aggregate_name == "median") nanoseconds[run.run_name.function_name] = run.GetAdjustedRealTime();
    }
  }

  std::map<std::string, double> nanoseconds;
};

std::vector<Verdict> judge(const std::vector<Target>& targets, const std::map<std::string, double>& time) {
  std::vector<Verdict> verdicts;
  for (const Target& target : targets) {
    double rivals = 0;
    for (const std::string& rival : target.rivals) rivals += time.at(rival);
    double allowed = std::max(rivals / target.ratio, target.slack_ns > 0 ? rivals + target.slack_ns : 0);
    if (target.met_at_floor && time.contains("floor")) allowed = std::max(allowed, 1.15 * time.at("floor"));
    verdicts.push_back({target, rivals / time.at(target.subject), time.at(target.subject) / allowed});
  }
  return verdicts;
}

}  // namespace

Outcome measure(const Contest& contest, const Method& method) {
  check_answers(contest);
  const char* best = active_isa().value();
  std::map<std::string, int> calls;
  const auto enter = [&](const std::string& name, const Runner& runner, const char* isa) {
    calls[name] = runner.calls;
    const auto loop = [&contest, runner, isa](benchmark::State& state) {
      set_isa(isa).or_abort();
      runner.run();  // each contender starts with its own data in the cache, and its threads awake
      for ([[maybe_unused]] auto iteration : state) {
        if (contest.before_each_run) contest.before_each_run();
        runner.run();
      }
    };
    benchmark::RegisterBenchmark(name, loop)->Repetitions(method.repetitions)->MinTime(method.seconds)->UseRealTime();
  };
  for (const Contender& contender : contest.contenders)
    enter(contender.name, contender.prepare(contest.calls_per_run), best);
  for (const Isa& isa : isas()) {
    if (method.every_isa && isa.supported && isa.name != best)
      enter(std::string("posenc/") + isa.name, contest.contenders[0].prepare(1), isa.name);
  }
  Medians medians;
  benchmark::RunSpecifiedBenchmarks(&medians);
  benchmark::ClearRegisteredBenchmarks();
  set_isa(best).or_abort();

  std::map<std::string, double>& time = medians.nanoseconds;
  for (auto& [name, nanoseconds] : time) nanoseconds /= calls[name];
  if (const auto streaming = time.extract("streaming floor"))
    time["floor"] = std::min(time["floor"], streaming.mapped());
  return {contest.group, contest.name, time, judge(contest.targets, time)};
}

void start_benchmarks() {
  static std::string words[] = {"posenc", "--benchmark_enable_random_interleaving=true"};
  char* arguments[] = {words[0].data(), words[1].data()};
  int count = 2;
  benchmark::Initialize(&count, arguments);
}

}  // namespace posenc::bench
