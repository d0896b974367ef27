#include <algorithm>
#include <cstdio>

#include "cases/call.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "cli/phases.h"

namespace posenc::cli {
namespace {

// The worst that one target did on one kind of work.
struct Finding {
  const char* isa;
  const char* work;
  double ratio = 0;  // of the error to its bound
  uint64_t seed = 0;
  std::optional<WorstPhase> phase = {};

  bool ok() const { return ratio <= 1; }
};

void try_verb(const VerifyRequest& request, const std::vector<const char*>& targets, int verb,
              std::vector<Finding>& findings) {
  const size_t first = findings.size();
  for (const char* isa : targets) findings.push_back({isa, cases::kVerbNames[verb]});
  for (int i = 0; i < request.cases; ++i) {
    const uint64_t seed = request.seed + static_cast<uint64_t>(i);
    const cases::Call call = cases::draw(static_cast<cases::Verb>(verb), seed);
    const cases::Memory::Snapshot before = call.memory.snapshot();
    const std::vector<reference::Expected> expected = call.expected();
    for (Finding& finding : std::span(findings).subspan(first)) {
      check(set_isa(finding.isa));
      call.memory.restore(before);
      check(call.run());
      const double ratio = call.compare(expected).ratio;
      if (ratio > finding.ratio) finding = {finding.isa, finding.work, ratio, seed};
    }
  }
}

void print_json(const std::vector<Finding>& findings, bool ok) {
  Json json;
  json.object([&] {
    json.field("version", version());
    json.field("ok", ok);
    json.list("checks", findings, [&](const Finding& finding) {
      json.field("isa", finding.isa);
      json.field("work", finding.work);
      json.field("ok", finding.ok());
      json.field("share_of_bound", finding.ratio);
      if (!finding.phase) return json.field("seed", finding.seed);
      json.field("error", finding.phase->error);
      json.field("phase", finding.phase->phase);
    });
  });
  std::fputs(json.text().c_str(), stdout);
}

void print_text(const std::vector<Finding>& findings, const std::vector<const char*>& targets) {
  std::printf("The worst error, as a share of its bound:\n%-16s", "");
  for (const char* isa : targets) std::printf("%12s", isa);
  for (size_t i = 0; i < findings.size(); ++i) {
    if (i % targets.size() == 0) std::printf("\n%-16s", findings[i].work);
    std::printf("%12.3f", findings[i].ratio);
  }
  std::printf("\n");
  size_t misses = 0;
  for (const Finding& f : findings) {
    if (f.phase)
      std::printf("%s: the kernel's worst error is %.4e, at phase 0x%08x\n", f.isa, f.phase->error, f.phase->phase);
    if (!f.ok()) std::printf("MISS: %s on %s, seed %ju\n", f.work, f.isa, static_cast<uintmax_t>(f.seed));
    misses += f.ok() ? 0 : 1;
  }
  std::printf("%zu passed, %zu failed\n", findings.size() - misses, misses);
}

}  // namespace

int verify(const VerifyRequest& request) {
  check(active_isa().status());
  std::vector<const char*> targets;
  for (const Isa& isa : isas()) {
    if (isa.supported) targets.push_back(isa.name);
  }
  std::vector<Finding> findings;
  for (int verb = 0; verb < cases::kVerbCount; ++verb) try_verb(request, targets, verb, findings);
  for (const char* isa : request.exhaustive ? targets : std::vector<const char*>()) {
    check(set_isa(isa));
    const WorstPhase worst = try_every_phase(isa);
    findings.push_back({isa, "every phase", (worst.error + kPhaseRounding) / 0x1p-23, 0, worst});
  }
  const bool ok = std::all_of(findings.begin(), findings.end(), [](const Finding& finding) { return finding.ok(); });
  request.json ? print_json(findings, ok) : print_text(findings, targets);
  return ok ? 0 : 1;
}

}  // namespace posenc::cli
