#include <CLI/CLI.hpp>

#include <cstdio>
#include <fstream>

#include "cli/cpu.h"
#include "cli/json.h"
#include "measure.h"
#include "peers.h"

namespace posenc::bench {
namespace {

using Facts = std::vector<std::pair<std::string, std::string>>;

std::string describe(const Verdict& verdict) {
  std::string rivals;
  for (const std::string& rival : verdict.target.rivals) rivals += (rivals.empty() ? "" : " + ") + rival;
  return verdict.target.subject + " against " + (rivals.empty() ? "its time limit" : rivals);
}

void print(const Outcome& outcome) {
  const double own = outcome.nanoseconds.at("posenc");
  std::printf("%s, %s: %.3f us\n ", outcome.group.c_str(), outcome.name.c_str(), own / 1000);
  for (const auto& [name, nanoseconds] : outcome.nanoseconds) {
    if (name != "posenc") std::printf(" | %s %.2f", name.c_str(), nanoseconds / own);
  }
  std::printf("\n");
  std::fflush(stdout);
}

void print_misses(const std::vector<Outcome>& outcomes) {
  std::multimap<double, std::string, std::greater<>> misses;
  size_t count = 0;
  for (const Outcome& outcome : outcomes) {
    for (const Verdict& verdict : outcome.verdicts) {
      ++count;
      if (verdict.distance > 1)
        misses.emplace(verdict.distance, outcome.group + ", " + outcome.name + ": " + describe(verdict));
    }
  }
  std::printf("\n%zu of %zu targets met. The misses, worst first, by time over the time allowed:\n",
              count - misses.size(), count);
  for (const auto& [distance, what] : misses) std::printf("%6.2f  %s\n", distance, what.c_str());
}

std::string to_json(const Facts& facts, const std::vector<Outcome>& outcomes) {
  cli::Json json;
  json.object([&] {
    for (const auto& [name, fact] : facts) json.field(name, fact);
    json.list("cases", outcomes, [&](const Outcome& outcome) {
      json.field("group", outcome.group);
      json.field("name", outcome.name);
      json.object("nanoseconds", [&] {
        for (const auto& [name, nanoseconds] : outcome.nanoseconds) json.field(name, std::round(nanoseconds * 10) / 10);
      });
      json.list("targets", outcome.verdicts, [&](const Verdict& verdict) {
        json.field("what", describe(verdict));
        json.field("ratio", verdict.ratio);
        json.field("distance", verdict.distance);
      });
    });
  });
  return json.text();
}

int run(int argc, char** argv) {
  CLI::App app("Times posenc beside its peers, the plain loop and the floor. Other times are multiples of posenc's.");
  std::optional<uint64_t> seed;
  int count = 120;
  std::string filter;
  std::string path;
  Method method;
  app.add_option("--sweep", seed, "Draw untuned shapes from this seed")->expected(0, 1)->default_str("1");
  app.add_option("--count", count, "How many shapes to draw")->capture_default_str()->check(CLI::PositiveNumber);
  app.add_option("--filter", filter, "Run the cases whose name holds this text");
  app.add_option("--json", path, "Write the results here");
  app.add_option("--repetitions", method.repetitions, "For each median")
      ->capture_default_str()
      ->check(CLI::Range(2, 1000));
  app.add_flag("!--best-isa", method.every_isa, "Leave out the other ISAs");
  CLI11_PARSE(app, argc, argv);

  start_benchmarks();
  const Facts facts = {{"cpu", cli::cpu_name()},
                       {"isa", active_isa().value()},
                       {"compiler", POSENC_COMPILER},
                       {"ggml", describe_ggml()},
                       {"ONNX Runtime", describe_onnxruntime()},
                       {"XNNPACK", describe_xnnpack()}};
  for (const auto& [name, fact] : facts) std::printf("%s: %s\n", name.c_str(), fact.c_str());
  std::vector<Outcome> outcomes;
  for (const Entry& entry : seed ? sweep_entries(*seed, count) : standard_entries()) {
    const Contest contest = entry();
    if ((contest.group + ", " + contest.name).find(filter) != std::string::npos)
      print(outcomes.emplace_back(measure(contest, method)));
  }
  print_misses(outcomes);
  if (!path.empty() && !(std::ofstream(path) << to_json(facts, outcomes) << std::flush))
    throw std::runtime_error("cannot write " + path);
  return 0;
}

}  // namespace
}  // namespace posenc::bench

int main(int argc, char** argv) try { return posenc::bench::run(argc, argv); } catch (const std::exception& failure) {
  std::fprintf(stderr, "posenc_bench: %s\n", failure.what());
  return 1;
}
