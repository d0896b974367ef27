#include <CLI/CLI.hpp>

#include <cstdio>
#include <fstream>
#include <regex>

#include "cli/json.h"
#include "cli/system.h"
#include "peers.h"
#include "verdicts.h"

namespace posenc::bench {
namespace {

using Facts = std::vector<std::pair<std::string, std::string>>;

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
        json.field("work", verdict.work);
        json.field("comparison", verdict.comparison);
        json.field("isa", verdict.isa);
        json.field("goal", verdict.goal);
        json.field("mean_goal", verdict.mean_goal);
        json.field("ratio", verdict.ratio);
        json.field("margin", verdict.margin);
      });
    });
  });
  return json.text();
}

Outcome run_case(const Entry& entry, const Method& method) try {
  const Contest contest = entry.make();
  return judge(entry, contest.targets, measure(contest, method));
} catch (const std::exception& failure) {
  throw std::runtime_error(entry.title() + ": " + failure.what());
}

int run(int argc, char** argv) {
  CLI::App app(
      "Times posenc beside its peers, the plain loop and the floor. In every ratio, higher is better for posenc.");
  std::optional<uint64_t> seed;
  int count = 120;
  std::string filter;
  bool list = false;
  std::string path;
  Method method;
  app.add_option("--sweep", seed, "Draw untuned shapes from this seed")->expected(0, 1)->default_str("1");
  app.add_option("--count", count, "How many shapes to draw")->capture_default_str()->check(CLI::PositiveNumber);
  app.add_option("--filter", filter, "Run the cases whose name holds a match of this regular expression");
  app.add_flag("--list", list, "Name the cases, and run none");
  app.add_option("--json", path, "Write the results here");
  app.add_option("--repetitions", method.repetitions, "For each median")
      ->capture_default_str()
      ->check(CLI::Range(2, 1000));
  app.add_flag("!--best-isa", method.every_isa, "Leave out the other ISAs");
  CLI11_PARSE(app, argc, argv);

  std::vector<Entry> entries = seed ? sweep_entries(*seed, count) : standard_entries();
  const std::regex wanted(filter);
  std::erase_if(entries, [&](const Entry& entry) { return !std::regex_search(entry.title(), wanted); });
  if (entries.empty()) throw std::runtime_error("no case matches '" + filter + "'; --list names them");
  if (list) {
    for (const Entry& entry : entries) std::printf("%s\n", entry.title().c_str());
    return 0;
  }

  start_benchmarks();
  const Facts facts = {{"cpu", cli::cpu_name()},
                       {"isa", active_isa().value()},
                       {"compiler", POSENC_COMPILER},
                       {"ggml", describe_ggml()},
                       {"ONNX Runtime", describe_onnxruntime()},
                       {"XNNPACK", describe_xnnpack()}};
  for (const auto& [name, fact] : facts) std::printf("%s: %s\n", name.c_str(), fact.c_str());
  std::printf("Every ratio is posenc's speed over the other's: higher is better for posenc.\n\n");
  std::vector<Outcome> outcomes;
  for (const Entry& entry : entries) print_case(outcomes.emplace_back(run_case(entry, method)));
  print_summary(outcomes);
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
