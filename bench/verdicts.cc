#include "verdicts.h"

#include <algorithm>
#include <cmath>
#include <cstdio>

namespace posenc::bench {
namespace {

std::string joined(const std::vector<std::string>& parts, const char* between) {
  std::string text;
  for (const std::string& part : parts) text += (text.empty() ? "" : between) + part;
  return text;
}

std::string short_number(double number) {
  char text[32];
  std::snprintf(text, sizeof text, "%g", std::round(number * 100) / 100);
  return text;
}

std::string comparison_of(const Target& target) {
  if (target.rivals.empty()) return target.subject + " against its time limit";
  return target.subject + " against " + (target.rival_isa.empty() ? joined(target.rivals, " + ") : "a narrower ISA");
}

std::string goal_of(const Target& target) {
  std::vector<std::string> ways;
  if (target.speedup > 0) ways.push_back(short_number(target.speedup) + "x");
  if (target.slack_ns > 0) ways.push_back("within " + short_number(target.slack_ns) + " ns");
  if (target.met_at_floor) ways.emplace_back("near the floor");
  return joined(ways, " or ");
}

Verdict verdict_on(const Target& target, const std::string& group, const Times& times) {
  const double own = times.at(key_of(target.subject, target.isa));
  double rivals = 0;
  for (const std::string& rival : target.rivals)
    rivals += times.at(key_of(rival, target.rival_isa.empty() ? target.isa : target.rival_isa));

  double allowed = 0;
  if (target.speedup > 0) allowed = rivals / target.speedup;
  if (target.slack_ns > 0) allowed = std::max(allowed, rivals + target.slack_ns);
  if (target.met_at_floor && times.contains("floor")) allowed = std::max(allowed, kNearFloor * times.at("floor"));

  const std::string isa = target.isa.empty() ? active_isa().value() : target.isa;
  const double excess_ns = std::max(own - rivals, 1.0);  // keeps the ratio finite and positive
  return {.work = target.work.empty() ? group : target.work,
          .comparison = comparison_of(target),
          .isa = target.rival_isa.empty() ? isa : isa + " over " + target.rival_isa,
          .goal = goal_of(target),
          .mean_goal = target.mean_speedup,
          .ratio = target.speedup > 0 ? rivals / own : target.slack_ns / excess_ns,
          .margin = allowed / own};
}

// One line of times. Beside each that is not posenc's own stands posenc's speed against it.
void print_times(const Times& times, const char* isa) {
  const auto own = times.find(key_of("posenc", isa));
  if (own == times.end()) return;
  std::printf("  %s, in ns", isa);
  for (const auto& [key, nanoseconds] : times) {
    const std::string name = key.substr(0, key.find('/'));
    if (key != key_of(name, isa)) continue;
    std::printf(" | %s %.*f", name.c_str(), nanoseconds < 1000 ? 1 : 0, nanoseconds);
    if (!name.starts_with("posenc") && name != "clock") std::printf(" (%.2fx)", nanoseconds / own->second);
  }
  std::printf("\n");
}

void print_misses(const std::vector<Outcome>& outcomes) {
  std::multimap<double, std::string> misses;
  for (const Outcome& outcome : outcomes) {
    for (const Verdict& verdict : outcome.verdicts) {
      if (verdict.met()) continue;
      misses.emplace(verdict.margin,
                     outcome.group + ", " + outcome.name + ": " + verdict.comparison + ", " + verdict.isa);
    }
  }
  if (!misses.empty()) std::printf("\nThe misses, worst first, as speed over the speed required:\n");
  for (const auto& [margin, what] : misses) std::printf("%6.2f  %s\n", margin, what.c_str());
}

}  // namespace

Outcome judge(const Entry& entry, const std::vector<Target>& targets, const Times& times) {
  Outcome outcome{.group = entry.group, .name = entry.name, .nanoseconds = times, .verdicts = {}};
  for (const Target& target : targets) {
    if (times.contains(key_of("posenc", target.isa)) && times.contains(key_of("posenc", target.rival_isa)))
      outcome.verdicts.push_back(verdict_on(target, entry.group, times));
  }
  return outcome;
}

void print_case(const Outcome& outcome) {
  std::printf("%s, %s\n", outcome.group.c_str(), outcome.name.c_str());
  for (const Isa& isa : isas()) print_times(outcome.nanoseconds, isa.name);
  for (const Verdict& verdict : outcome.verdicts) {
    std::printf("  %-4s %6.2fx  %s, %s; target %s\n", verdict.met() ? "met" : "MISS", verdict.ratio,
                verdict.comparison.c_str(), verdict.isa.c_str(), verdict.goal.c_str());
  }
  std::fflush(stdout);
}

void print_summary(const std::vector<Outcome>& outcomes) {
  print_misses(outcomes);
  std::map<std::string, std::vector<Verdict>> rows;
  for (const Outcome& outcome : outcomes) {
    for (const Verdict& verdict : outcome.verdicts)
      rows[verdict.work + ": " + verdict.comparison + ", " + verdict.isa].push_back(verdict);
  }
  std::printf("\n%10s %8s %8s %8s  (the mean is geometric)\n", "met", "least", "mean", "most");
  for (const auto& [name, verdicts] : rows) {
    double logarithms = 0;
    for (const Verdict& verdict : verdicts) logarithms += std::log(verdict.ratio);
    const double mean = std::exp(logarithms / static_cast<double>(verdicts.size()));
    const auto [least, most] = std::ranges::minmax_element(verdicts, {}, &Verdict::ratio);
    std::printf("%3td of %3zu %8.2f %8.2f %8.2f  %s", std::ranges::count_if(verdicts, &Verdict::met), verdicts.size(),
                least->ratio, mean, most->ratio, name.c_str());
    if (const double goal = verdicts.front().mean_goal; goal > 0)
      std::printf("; a mean of %.2fx is %s", goal, mean >= goal ? "met" : "MISSED");
    std::printf("\n");
  }
}

}  // namespace posenc::bench
