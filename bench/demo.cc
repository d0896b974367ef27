// The main jobs on each ISA of this CPU, each beside the plain loop of the same ISA.

#include <algorithm>
#include <cstdio>

#include "buffers.h"
#include "cli/system.h"
#include "contenders.h"
#include "measure.h"

namespace posenc::bench {
namespace {

using cases::Call;
using cases::Verb;

constexpr int64_t kWidth = 512;
constexpr int64_t kTokens = 128;

// From Jane Austen's Pride and Prejudice (1813).
constexpr char kText[] =
    "It is a truth universally acknowledged, that a single man in possession of a good fortune, must be in want of a "
    "wife. However little known the feelings or views of such a man may be on his first entering a neighbourhood, this "
    "truth is so well fixed in the minds of the surrounding families, that he is considered as the rightful property "
    "of "
    "some one or other of their daughters. \"My dear Mr. Bennet,\" said his lady to him one day, \"have you heard that "
    "Netherfield Park is let at last?\" Mr. Bennet replied that he had not.";
constexpr int64_t kBatch = sizeof kText / kTokens;

// One way to do a job with posenc: a pair of columns.
struct Way {
  const char* name;
  const Call* call;
  Runner (*prepare)(const Call&) = unplanned;
};

// The worst on each ISA, against the reference.
std::map<std::string, reference::Deviation> deviations_of(const std::vector<Way>& ways) {
  const std::string active = active_isa().value();
  std::map<std::string, reference::Deviation> worst;
  for (const Way& way : ways) {
    const cases::Memory::Snapshot before = way.call->memory.snapshot();
    const std::vector<reference::Expected> expected = way.call->expected();
    for (const Isa& isa : isas()) {
      if (!isa.supported) continue;
      must(set_isa(isa.name));
      way.prepare(*way.call).repeat(1);
      const reference::Deviation found = way.call->compare(expected);
      way.call->memory.restore(before);
      reference::Deviation& so_far = worst.try_emplace(isa.name, found).first->second;
      so_far.error = std::max(so_far.error, found.error);
      if (!found.ok()) so_far.ratio = found.ratio;
    }
  }
  must(set_isa(active));
  return worst;
}

// Returns whether every ISA kept its bound.
bool show(const std::string& title, const std::vector<Way>& ways) {
  const std::map<std::string, reference::Deviation> deviations = deviations_of(ways);
  Contest contest{.call = std::make_shared<Call>(*ways.front().call)};
  for (const Way& way : ways) {
    contest.contenders.push_back(
        {.name = way.name, .prepare = [way](int) { return way.prepare(*way.call); }, .on_each_isa = true});
  }
  add_plain_loop(contest);
  const Times times = measure(contest, {});

  std::printf("\n%s\n  %-12s %12s", title.c_str(), "ISA", "plain loop");
  for (const Way& way : ways) std::printf(" %20s", way.name);
  std::printf(" %13s\n", "worst error");
  bool exact = true;
  for (const Isa& isa : isas()) {
    if (!isa.supported) continue;
    const double plain = times.at(key_of("plain loop", isa.name));
    std::printf("  %-12s %12.2f", isa.name, plain / 1000);
    for (const Way& way : ways) {
      const double own = times.at(key_of(way.name, isa.name));
      std::printf(" %12.2f (%4.2fx)", own / 1000, plain / own);
    }
    const reference::Deviation& deviation = deviations.at(isa.name);
    std::printf(" %13.1e%s\n", deviation.error, deviation.ok() ? "" : "  OVER THE BOUND");
    exact &= deviation.ok();
  }
  return exact;
}

MutableView random(Call& call, const Dims& shape) { return buffer(call.memory, DType::f32, shape); }

bool show_table(const Sinusoid& sinusoid) {
  Call call{.verb = Verb::sinusoid_table, .sinusoid = sinusoid};
  call.first.out = random(call, {1, 256, kWidth});
  return show("fill_table: 256 x 512 (the plain loop takes a vector sin and cos of f32 angles)",
              {{.name = "posenc", .call = &call}});
}

bool show_input_layer(const std::string& title, const Call& computed) {
  Call borrowed = computed;
  const MutableView rows = random(borrowed, {kTokens, kWidth});
  must(fill_table(*computed.sinusoid, computed.positions, rows));
  borrowed.sinusoid.reset();
  borrowed.table = {.rows = rows};
  return show(title, {{.name = "computed phases", .call = &computed}, {.name = "borrowed table", .call = &borrowed}});
}

bool show_rotation(int64_t tokens) {
  Call call{.verb = Verb::rotate_qk, .positions = Positions::starting_at(131072)};
  call.rotary = Rotary::create({.head_dim = 128, .base = 500000}).value();
  const MutableView q = random(call, {1, tokens, 32, 128});
  const MutableView k = random(call, {1, tokens, 8, 128});
  call.first = {.in = q, .out = q};
  call.second = {.in = k, .out = k};
  return show(
      "rotate_qk: Llama 3 8B at position 131,072, " + std::to_string(tokens) + (tokens == 1 ? " token" : " tokens"),
      {{.name = "unplanned", .call = &call}, {.name = "planned", .call = &call, .prepare = planned}});
}

bool show_attention() {
  constexpr int64_t kKeys = 1024;
  Call call{.verb = Verb::attend, .query_positions = Positions::constant(kKeys - 1)};
  call.rotary = Rotary::create({.head_dim = 64, .base = 500000}).value();
  call.first = {.in = random(call, {1, 1, 32, 64}), .out = random(call, {1, 1, 32, 64})};
  call.second.in = buffer(call.memory, DType::f16, {1, kKeys, 8, 64});
  call.values = buffer(call.memory, DType::f16, {1, kKeys, 8, 64});
  const Call rotated = already_rotated(call);
  return show("attend: Llama 3.2 1B, one token over an f16 cache of 1,024 (the plain loop's keys are already rotated)",
              {{.name = "rotating on read", .call = &call}, {.name = "already rotated", .call = &rotated}});
}

bool run() {
  start_benchmarks();
  std::printf("posenc %s on %s, one thread, f32\n", version(), cli::cpu_name().c_str());
  std::printf(
      "Times are in microseconds. In brackets is posenc's speed over that of the plain loop: a vector loop\n"
      "of the same ISA, which reads a cached table and checks nothing. Above 1x, posenc is faster.\n");
  const Sinusoid sinusoid = Sinusoid::create({.dim = kWidth}).value();
  bool exact = show_table(sinusoid);

  Call embedding{.verb = Verb::embed, .sinusoid = sinusoid, .options = {.scale = 22.627417F}};
  embedding.first = {.in = random(embedding, {256, kWidth}), .out = random(embedding, {kBatch, kTokens, kWidth})};
  embedding.second.in = embedding.memory.holding(DType::i32, {kBatch, kTokens}, {kText, kText + kBatch * kTokens});
  exact &= show_input_layer("embed: 4 x 128 bytes of text, width 512", embedding);

  Call encoding{.verb = Verb::encode, .sinusoid = sinusoid};
  const MutableView rows = random(encoding, {kBatch, kTokens, kWidth});
  must(embed(std::nullopt, embedding.positions, embedding.first.in, embedding.second.in, rows));
  encoding.first = {.in = rows, .out = random(encoding, {kBatch, kTokens, kWidth})};
  exact &= show_input_layer("encode: the same text's embeddings", encoding);

  for (const int64_t tokens : {1, 128}) exact &= show_rotation(tokens);
  exact &= show_attention();
  return exact;
}

}  // namespace
}  // namespace posenc::bench

int main() try {
  posenc::active_isa().status().or_abort();
  return posenc::bench::run() ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "posenc_demo: %s\n", failure.what());
  return 1;
}
