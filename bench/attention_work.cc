// The cases of attend and add_bias.

#include <algorithm>
#include <cmath>

#include "cases/dice.h"
#include "cases/through_c.h"
#include "peers.h"
#include "work.h"

namespace posenc::bench {
namespace {

using cases::Call;
using cases::slice;
using cases::Verb;

constexpr int64_t kLongContext = 1024;  // keys

std::string describe(const Cache& s) {
  return std::to_string(s.keys) + " keys, " + std::to_string(s.heads) + " / " + std::to_string(s.key_heads) + " x " +
         std::to_string(s.head_dim) + ", " + name_of(s.type) + (s.pairing == Pairing::half ? "" : ", adjacent") +
         (s.queries == 1 ? "" : ", " + std::to_string(s.queries) + " queries") + name_of(s.placement) +
         (s.scattered ? ", scattered" : "");
}

// A long cache comes from memory. A short one has a small model's layers.
int64_t layers_for(const Cache& s) {
  constexpr int64_t kBytes = int64_t{128} << 20;
  constexpr int64_t kMostLayers = 400;  // that a ggml graph of the default size has room for
  const int64_t layers = (kBytes - 1) / size_of(s.type, 2 * s.keys * s.key_heads * s.head_dim) + 1;
  return std::min<int64_t>(layers, s.keys >= kLongContext ? kMostLayers : 32);
}

// Its keys and values have a layer in place of each sequence.
Call layered_call(const Cache& s, int64_t layers) {
  Call call{.verb = Verb::attend, .query_positions = Positions::starting_at(s.keys - s.queries)};
  call.rotary = Rotary::create({.head_dim = s.head_dim, .base = 5e5, .pairing = s.pairing}).value();
  const Dims queries{1, s.queries, s.heads, s.head_dim};
  const Dims cache{layers, s.keys, s.key_heads, s.head_dim};
  call.first = {.in = buffer(call.memory, DType::f32, queries), .out = buffer(call.memory, DType::f32, queries)};
  call.second.in = buffer(call.memory, s.type, cache, s.placement);
  call.values = buffer(call.memory, s.type, cache, s.placement);
  if (s.scattered)
    call.positions = Positions::of(
        call.memory.holding(DType::i32, {s.keys}, cases::Dice(1).integers(s.keys, 0, s.keys - s.queries)));
  return call;
}

Call layer_of(Call call, int64_t layer) {
  call.second.in = slice(call.second.in, 0, layer, 1);
  call.values = slice(call.values, 0, layer, 1);
  return call;
}

// A run attends in each layer. prepare(call) gives what to run for one.
template <class Prepare>
Contender through_layers(const char* name, const Call& layered, const Prepare& prepare) {
  const auto all = [layered, prepare](int calls) {
    std::vector<decltype(prepare(layered))> layers;
    const int64_t count = calls == 1 ? 1 : layered.values.shape[0];
    layers.reserve(static_cast<size_t>(count));
    for (int64_t layer = 0; layer < count; ++layer) layers.push_back(prepare(layer_of(layered, layer)));
    return repeating(
        [layers] {
          for (const auto& layer : layers) layer();
        },
        static_cast<int>(layers.size()));
  };
  return {.name = name, .prepare = all};
}

Contender in_cpp(const char* name, const Call& layered, bool gives_the_answer = true) {
  Contender contender =
      through_layers(name, layered, [](const Call& call) { return [call] { must(call.run(Threads::serial())); }; });
  contender.gives_the_answer = gives_the_answer;
  return contender;
}

Contest layered_contest(const Call& layered) {
  Contest contest{.call = std::make_shared<Call>(layer_of(layered, 0)),
                  .calls_per_run = static_cast<int>(layered.values.shape[0]),
                  .with_baseline = false};
  contest.contenders.push_back(in_cpp("posenc", layered));
  contest.contenders.back().on_each_isa = true;
  return contest;
}

void add_reading_floor(Contest& contest, const Call& layered) {
  contest.contenders.push_back(through_layers("floor", layered, [](const Call& call) {
    std::vector<Transfer> both = transfers_between(call.second.in, {});
    for (const Transfer& each : transfers_between(call.values, {})) both.push_back(each);
    return [both, loop = active_loops().transfer(Stores::cached)] { loop(both); };
  }));
  contest.contenders.back().gives_the_answer = false;
}

void add_plain_attention(Contest& contest, Call rotated) {
  const AttentionJob first = plain_attention_job(rotated);
  contest.contenders.push_back(through_layers("plain loop", rotated, [first](const Call& layer) {
    AttentionJob job = first;
    job.keys = layer.second.in.data;
    job.values = layer.values.data;
    return [job, loop = active_loops().attention] { loop(job); };
  }));
  contest.targets.push_back({.rivals = {"plain loop"}, .speedup = 1, .work = "attend"});
}

}  // namespace

Entry attention(const Cache& s) {
  const bool quantized = block_size(s.type) > 1;
  const bool is_long = s.keys >= kLongContext;
  const bool grouped = s.heads / s.key_heads >= 4;
  const auto make = [=] {
    const Call layered = layered_call(s, layers_for(s));
    Contest contest = layered_contest(layered);
    add_reading_floor(contest, layered);
    const Call rotated = already_rotated(layered, s.placement);
    contest.call->memory = rotated.memory;  // the peers keep only views
    if (has_plain_loop(layered)) add_plain_attention(contest, rotated);
    const DecodeStep step{.queries = rotated.first.in,
                          .keys = rotated.second.in,
                          .values = rotated.values,
                          .ggml_speedup = !is_long    ? 2
                                          : quantized ? 3
                                          : grouped   ? 5
                                                      : 2.5,
                          .other_speedup = !is_long  ? 0
                                           : grouped ? 3.0
                                                     : 2.0};
    add_ggml(contest, step);
    add_onnxruntime(contest, step);
    if (!is_long) {
      contest.contenders.push_back(through_layers(
          "posenc from C", layered, [](const Call& call) { return cases::through_c(call, Threads::serial()); }));
      contest.targets.push_back(no_slower_from_c("posenc"));
    } else if (quantized) {
      Cache in_f16 = s;
      in_f16.type = DType::f16;
      contest.contenders.push_back(in_cpp("f16", layered_call(in_f16, layers_for(in_f16)), /*gives_the_answer=*/false));
      contest.targets.push_back({.rivals = {"f16"}, .speedup = 1});
    } else {
      contest.contenders.push_back(in_cpp("posenc with no encoding", rotated));
      if (s.heads / s.key_heads * s.queries <= 4)
        contest.targets.push_back(
            {.subject = "posenc with no encoding", .rivals = {"floor"}, .speedup = 1 / 1.4, .work = "attend"});
    }
    return contest;
  };
  const char* group = !is_long    ? "attend, few keys"
                      : quantized ? "attend, quantized"
                      : grouped   ? "attend, groups of 4 or more"
                                  : "attend, groups of 1 to 3";
  return {.group = group, .name = describe(s), .make = make};
}

Entry attention_on_two_threads(const Cache& s) {
  const auto make = [s] {
    Call call = layered_call(s, 1);
    call.attention.workspace = call.memory.scratch(attend_workspace_bytes(call.first.out, s.keys));
    Contest contest = contest_of(std::move(call));
    contest.with_baseline = false;
    add_threads(contest, "attend, with a workspace");
    return contest;
  };
  return {.group = "attend, with a workspace", .name = describe(s), .make = make};
}

Entry attention_through_a_mask(const Cache& s, int64_t run) {
  const auto make = [s, run] {
    constexpr int64_t kEvery = 8;
    Call layered = layered_call(s, layers_for(s) * 2);
    std::vector<double> mask(static_cast<size_t>(s.keys));
    for (int64_t key = 0; key < s.keys; ++key) mask[key] = key / run % kEvery == 0 ? 0 : -HUGE_VAL;
    layered.attention.mask = layered.memory.holding(DType::f16, {s.keys}, mask);
    Contest contest = layered_contest(layered);
    Cache visible = s;
    visible.keys /= kEvery;
    contest.contenders.push_back(
        in_cpp("the visible keys alone", layered_call(visible, layers_for(visible)), /*gives_the_answer=*/false));
    contest.targets.push_back({.rivals = {"the visible keys alone"}, .speedup = 0.5});
    return contest;
  };
  return {
      .group = "attend, 7 of 8 keys masked", .name = describe(s) + ", in runs of " + std::to_string(run), .make = make};
}

Entry biased_scores(bool t5, int64_t heads, int64_t tokens) {
  const auto make = [=] {
    Call call{.verb = Verb::add_bias};
    if (t5) {
      call.bias =
          T5Bias::create({.table = buffer(call.memory, DType::f32, {32, heads}), .bidirectional = true}).value();
    } else {
      call.bias = Alibi::create({.heads = heads}).value();
    }
    const MutableView scores = buffer(call.memory, DType::f32, {1, tokens, heads, tokens}, Placement::heads_first);
    call.first = {.in = scores, .out = scores};
    Contest contest = contest_of(std::move(call));
    add_c_interface(contest);
    add_floor(contest, transfers_between(scores, scores));
    contest.targets.push_back({.rivals = {"floor"}, .speedup = 1 / kNearFloor});
    return contest;
  };
  return {.group = "add_bias",
          .name = std::to_string(heads) + " x " + std::to_string(tokens) + " x " + std::to_string(tokens) + ", f32, " +
                  (t5 ? "T5" : "ALiBi"),
          .make = make};
}

}  // namespace posenc::bench
