// The three main jobs on each ISA of this CPU, beside the scalar reference and the plain loop.

#include <cstdio>
#include <cstring>

#include "cases/dice.h"
#include "cli/cpu.h"
#include "measure.h"
#include "yardsticks.h"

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

MutableView random(Call& call, const Dims& shape) {
  return call.memory.holding(DType::f32, shape,
                             cases::Dice(1).reals(cases::element_count(View(nullptr, DType::f32, shape)), -1, 1));
}

// Returns whether every ISA kept its bound.
bool show(const char* title, const Call& call, const std::function<void()>& plain) {
  const cases::Memory::Snapshot before = call.memory.snapshot();
  const std::vector<reference::Expected> expected = call.expected();
  Contest contest{"", "", std::make_shared<Call>(call)};
  contest.add("posenc", [&] { call.run(Threads::serial()).or_abort(); }, false);
  contest.add("reference", [&] { call.expected(); }, false);
  contest.add("plain", plain, false);
  const std::map<std::string, double> time = measure(contest, {}).nanoseconds;

  std::printf("\n%s\n  %-12s %10s %14s %15s %13s\n", title, "ISA", "time (us)", "vs reference", "vs plain loop",
              "worst error");
  const std::string best = active_isa().value();
  bool exact = true;
  for (const Isa& isa : isas()) {
    if (!isa.supported) continue;
    set_isa(isa.name).or_abort();
    call.memory.restore(before);
    call.run().or_abort();
    const reference::Deviation deviation = call.compare(expected);
    exact &= deviation.ok();
    const double own = time.at(isa.name == best ? "posenc" : std::string("posenc/") + isa.name);
    std::printf("  %-12s %10.2f %13.0fx %14.2fx %13.1e%s\n", isa.name, own / 1000, time.at("reference") / own,
                time.at("plain") / own, deviation.error, deviation.ok() ? "" : "  OVER THE BOUND");
  }
  set_isa(best).or_abort();
  return exact;
}

bool run() {
  start_benchmarks();
  std::printf("posenc %s on %s, one thread, f32\n", version(), cli::cpu_name().c_str());
  const Sinusoid sinusoid = Sinusoid::create({.dim = kWidth}).value();

  Call table{.verb = Verb::sinusoid_table, .sinusoid = sinusoid};
  table.first.out = random(table, {256, kWidth});
  bool exact = show("fill_table: 256 x 512 (the plain loop calls sinf and cosf)", table, plain_table(table));

  Call embedding{.verb = Verb::embed, .sinusoid = sinusoid, .options = {.scale = 22.627417F}};
  embedding.first = {random(embedding, {256, kWidth}), random(embedding, {kBatch, kTokens, kWidth})};
  embedding.second.in = embedding.memory.holding(DType::i32, {kBatch, kTokens}, {kText, kText + kBatch * kTokens});
  exact &= show("embed: 4 x 128 bytes of text, width 512 (the plain loop reads a cached table)", embedding,
                plain_input_layer(embedding));

  Call encoding{.verb = Verb::encode, .sinusoid = sinusoid};
  const MutableView rows = random(encoding, {kBatch, kTokens, kWidth});
  embed(std::nullopt, embedding.positions, embedding.first.in, embedding.second.in, rows).or_abort();
  encoding.first = {rows, random(encoding, {kBatch, kTokens, kWidth})};
  exact &= show("encode: the same text's embeddings", encoding, plain_input_layer(encoding));

  for (const int64_t tokens : {1, 128}) {
    Call rotation{.verb = Verb::rotate_qk, .positions = Positions::starting_at(131072)};
    rotation.rotary = Rotary::create({.head_dim = 128, .base = 500000}).value();
    const MutableView q = random(rotation, {1, tokens, 32, 128});
    const MutableView k = random(rotation, {1, tokens, 8, 128});
    rotation.first = {q, q};
    rotation.second = {k, k};
    const std::string title =
        "rotate_qk: Llama 3 8B at position 131,072, " + std::to_string(tokens) + (tokens == 1 ? " token" : " tokens");
    exact &= show(title.c_str(), rotation,
                  [of_q = plain_rotation(rotation, rotation.first), of_k = plain_rotation(rotation, rotation.second)] {
                    of_q();
                    of_k();
                  });
  }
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
