// The cases of rotate, rotate_qk, store, shift and scores, and of making a Rotary.

#include <array>
#include <numeric>

#include "cases/dice.h"
#include "peers.h"
#include "work.h"

namespace posenc::bench {
namespace {

using cases::Call;
using cases::Dice;
using cases::Verb;

constexpr int64_t kFirstPosition = 100;  // near enough for the peers' f32 angles to pass the check
constexpr double kBase = 5e5;            // Llama 3's
constexpr double kChecksNs = 20;         // what an unplanned call may spend on checks and dispatch

std::string sizes_of(const Heads& s) {
  return std::to_string(s.tokens) + " x " + std::to_string(s.heads) + " x " + std::to_string(s.head_dim);
}

std::string types_of(const Heads& s) {
  return name_of(s.type) + (s.out_type ? std::string(" to ") + name_of(*s.out_type) : "");
}

std::string describe(const Heads& s) {
  std::string name = sizes_of(s) + ", " + types_of(s) + ", " +
                     std::array{"half", "adjacent", "deinterleave"}[static_cast<int>(s.pairing)];
  if (s.rotary_dim != 0) name += ", span " + std::to_string(s.rotary_dim);
  return name + (s.in_place ? ", in place" : "") + name_of(s.placement) + (s.scattered ? ", scattered" : "");
}

Call rotary_call(Verb verb, const Heads& s) {
  Call call{.verb = verb, .positions = Positions::starting_at(kFirstPosition)};
  call.rotary =
      Rotary::create({.head_dim = s.head_dim, .rotary_dim = s.rotary_dim, .base = kBase, .pairing = s.pairing}).value();
  const Dims shape{1, s.tokens, s.heads, s.head_dim};
  const MutableView in = buffer(call.memory, s.type, shape, s.placement);
  call.first.in = in;
  call.first.out = s.in_place ? in : buffer(call.memory, s.out_type.value_or(s.type), shape, s.placement);
  if (s.scattered)
    call.positions = Positions::of(call.memory.holding(DType::i32, {s.tokens}, Dice(1).integers(s.tokens, 1, 2000)));
  return call;
}

// Sends the call's tokens to the first rows of a cache.
void write_to_cache(Call& call, DType type) {
  const auto [batch, tokens, heads, head_dim] = call.first.in.shape;
  std::vector<double> slots(static_cast<size_t>(tokens));
  std::iota(slots.begin(), slots.end(), 0);
  call.first.out = buffer(call.memory, type, {tokens, heads, head_dim});
  call.first.slots = call.memory.holding(DType::i64, {tokens}, slots);
}

void add_cache_floor(Contest& contest) {
  const RotateOperand& x = contest.call->first;
  add_floor(contest, transfers_between(x.in, View(x.out.data, x.out.type, {x.in.shape, x.in.rank})));
}

// In place, only the span need be touched.
std::vector<Transfer> transfers_of(const RotateOperand& x, const Rotary& rotary) {
  View in = x.in;
  View out = x.out;
  if (in.data == out.data) in.shape[3] = out.shape[3] = rotary.spec().rotary_dim;
  return transfers_between(in, out);
}

Contest turning(Call call) {
  Contest contest = contest_with_peers(std::move(call));
  add_floor(contest, transfers_of(contest.call->first, *contest.call->rotary));
  return contest;
}

void add_plan_in_cpp_and_c(Contest& contest) {
  add_plan(contest);
  add_planned_c_interface(contest);
}

// posenc, planned and not, and the plain loop. The baseline has no target here, and is slow to time.
Contest three_rotations(const Heads& s) {
  Contest contest = contest_of(rotary_call(Verb::rotate, s));
  contest.with_baseline = false;
  add_plan(contest);
  add_plain_loop(contest);
  return contest;
}

Target planned_against_plain_loop() {
  return {.subject = "posenc planned", .rivals = {"plain loop"}, .speedup = 0.95, .slack_ns = 5};
}

// From here on, enough tokens share the checks and enough heads share the phases.
bool needs_no_plan(const Heads& s) { return s.tokens >= 32 && s.heads >= 8; }

Target unplanned_against_plain_loop() { return {.rivals = {"plain loop"}, .speedup = 0.9}; }

void add_plain_loop_and_targets(Contest& contest, const Heads& s) {
  add_plain_loop(contest);
  require_on_each_isa(contest, planned_against_plain_loop());
  if (needs_no_plan(s)) return require_on_each_isa(contest, unplanned_against_plain_loop());
  contest.targets.push_back({.rivals = {"plain loop"},
                             .speedup = 1 / 1.1,
                             .slack_ns = 30,
                             .met_at_floor = true,
                             .work = "rotate, few tokens or heads"});
}

// AVX2 has no instruction that rounds to bf16, and has one for f16.
void add_f16_rival(Contest& contest, Heads s) {
  s.type = DType::f16;
  add_other_call(contest, "f16", rotary_call(Verb::rotate, s));
  contest.targets.push_back({.rivals = {"f16"}, .speedup = 1 / 1.6, .isa = "avx2", .work = "rotate bf16"});
  if (active_isa().value() != std::string("avx2"))
    contest.targets.push_back({.rivals = {"f16"}, .speedup = 1 / 1.25, .met_at_floor = true, .work = "rotate bf16"});
}

void add_whole_vector_rival(Contest& contest, Heads s) {
  s.head_dim = (s.head_dim / kPlainMultiple + 1) * kPlainMultiple;
  add_other_call(contest, "whole vectors", rotary_call(Verb::rotate, s));
  contest.targets.push_back({.rivals = {"whole vectors"}, .speedup = 1 / 1.3, .met_at_floor = true});
}

}  // namespace

Entry rotation(const Heads& s) {
  const auto make = [s] {
    Contest contest = turning(rotary_call(Verb::rotate, s));
    add_plan_in_cpp_and_c(contest);
    if (has_plain_loop(*contest.call)) add_plain_loop_and_targets(contest, s);
    if (s.type == DType::bf16 && !s.out_type) add_f16_rival(contest, s);
    if (s.head_dim % kPlainMultiple != 0 && s.rotary_dim == 0) add_whole_vector_rival(contest, s);
    return contest;
  };
  return {.group = "rotate", .name = describe(s), .make = make};
}

Entry rotation_beside_plain_loop(const Heads& s) {
  const auto make = [s] {
    Contest contest = three_rotations(s);
    Target of_plan = planned_against_plain_loop();
    of_plan.mean_speedup = 1.15;
    require_on_each_isa(contest, of_plan);
    if (needs_no_plan(s)) require_on_each_isa(contest, unplanned_against_plain_loop());
    return contest;
  };
  return {.group = "rotate grid", .name = describe(s), .make = make};
}

Entry cold_rotation(const Heads& s, ColdInput input) {
  const auto make = [s, input] {
    constexpr int64_t kWeightBytes = int64_t{64} << 20;  // about what a layer reads between two rotations
    Contest contest = three_rotations(s);
    const View weights = contest.call->memory.allocate(DType::i8, {kWeightBytes});
    std::vector<Transfer> traffic = {{.from = data_of(weights), .read = kWeightBytes, .to = nullptr, .written = 0}};
    if (input == ColdInput::just_written) {
      const View& in = contest.call->first.in;
      traffic.push_back({.from = data_of(in), .read = bytes_of(in), .to = data_of(in), .written = bytes_of(in)});
    }
    contest.before_each_run = [traffic, loop = active_loops().transfer(Stores::cached)] { loop(traffic); };
    contest.cold = true;
    require_on_each_isa(contest, {.subject = "posenc planned", .rivals = {"plain loop"}, .speedup = 1 / 1.5});
    return contest;
  };
  return {.group = "rotate cold",
          .name = describe(s) + (input == ColdInput::just_written ? ", input just written" : ""),
          .make = make};
}

// All that an unplanned call takes beyond the plain loop counts, so the shape should have very few phases.
Entry checks_and_dispatch(const Heads& s) {
  const auto make = [s] {
    Contest contest = three_rotations(s);
    require_on_each_isa(contest, {.rivals = {"plain loop"}, .slack_ns = kChecksNs});
    return contest;
  };
  return {.group = "checks and dispatch", .name = describe(s), .make = make};
}

Entry misaligned_rotation(Heads s) {
  const std::string name = "rotate, " + describe(s);
  s.placement = Placement::misaligned;
  const auto make = [s] {
    Contest contest = contest_of(rotary_call(Verb::rotate, s));
    contest.with_baseline = false;
    add_aligned_call(contest);
    return contest;
  };
  return {.group = "at 16 mod 64", .name = name, .make = make};
}

Entry rotation_of_q_and_k(const Heads& q, int64_t key_heads) {
  const auto make = [q, key_heads] {
    Call call = rotary_call(Verb::rotate_qk, q);
    const MutableView k = buffer(call.memory, q.type, {1, q.tokens, key_heads, q.head_dim}, q.placement);
    call.second = {.in = k, .out = k};
    std::vector<Transfer> both = transfers_of(call.first, *call.rotary);
    for (const Transfer& each : transfers_of(call.second, *call.rotary)) both.push_back(each);
    Contest contest = contest_with_peers(std::move(call));
    add_plan_in_cpp_and_c(contest);
    if (has_plain_loop(*contest.call)) add_plain_loop(contest);
    add_floor(contest, both);
    return contest;
  };
  return {.group = "rotate_qk", .name = describe(q) + ", " + std::to_string(key_heads) + " key heads", .make = make};
}

Entry multi_axis_rotation(const Heads& s) {
  const auto make = [s] {
    constexpr int64_t kHeadsToShareThePhases = 16;
    const Call one_axis = rotary_call(Verb::rotate, s);
    Call call = one_axis;
    const int64_t pairs = s.head_dim / 2;
    const int64_t of_each_side = pairs * 3 / 8;  // as in Qwen2-VL: 16 pairs of time, 24 of height and 24 of width
    const Axes axes{.layout = AxisLayout::sectioned,
                    .sections = {pairs - 2 * of_each_side, of_each_side, of_each_side}};
    call.rotary = Rotary::create({.head_dim = s.head_dim, .base = kBase, .axes = axes}).value();
    call.positions =
        Positions::axes(call.memory.holding(DType::i32, {3, 1, s.tokens}, Dice(2).integers(3 * s.tokens, 0, 500)));
    Contest contest = turning(std::move(call));
    add_plan(contest);
    add_other_call(contest, "one axis", one_axis);
    if (s.heads >= kHeadsToShareThePhases)
      contest.targets.push_back({.rivals = {"one axis"}, .speedup = 1 / 1.15, .met_at_floor = true});
    return contest;
  };
  return {.group = "rotate, three axes", .name = describe(s), .make = make};
}

Entry cache_write(const Heads& s) {
  const auto make = [s] {
    Call call = rotary_call(Verb::rotate, s);
    write_to_cache(call, DType::f16);
    call.first.norm = RmsNorm{.gain = buffer(call.memory, DType::f32, {s.head_dim})};
    Contest contest = contest_with_peers(std::move(call));
    add_plan_in_cpp_and_c(contest);
    add_cache_floor(contest);
    return contest;
  };
  return {.group = "norm, rotate and cache write", .name = sizes_of(s), .make = make};
}

Entry cache_store(const Heads& s) {
  const auto make = [s] {
    Call call = rotary_call(Verb::store, s);
    write_to_cache(call, s.out_type.value_or(s.type));
    Contest contest = contest_of(std::move(call));
    add_ggml(contest);
    add_cache_floor(contest);
    if (block_size(contest.call->first.out.type) == 1)
      contest.targets.push_back({.rivals = {"floor"}, .speedup = 1 / kNearFloor, .slack_ns = kChecksNs});
    return contest;
  };
  return {.group = "store", .name = sizes_of(s) + ", " + types_of(s), .make = make};
}

Entry cache_shift(const Heads& s) {
  const auto make = [s] {
    Call call = rotary_call(Verb::shift_rotary, s);
    call.positions = Positions::of(call.memory.holding(DType::i32, {s.tokens}, Dice(3).integers(s.tokens, -500, -1)));
    return turning(std::move(call));
  };
  return {.group = "shift a cache", .name = describe(s), .make = make};
}

Entry key_scores(const Heads& keys, int64_t query_heads) {
  const auto make = [keys, query_heads] {
    Call call = rotary_call(Verb::scores, keys);
    call.second.in = call.first.in;
    call.first = {.in = buffer(call.memory, DType::f32, {1, 1, query_heads, keys.head_dim}),
                  .out = buffer(call.memory, DType::f32, {1, 1, query_heads, keys.tokens})};
    Contest contest = contest_with_peers(std::move(call));
    add_floor(contest, transfers_between(contest.call->second.in, {}));
    return contest;
  };
  Heads named = keys;
  named.in_place = false;
  return {
      .group = "scores", .name = describe(named) + ", " + std::to_string(query_heads) + " query heads", .make = make};
}

Entry creation(Schedule schedule) {
  constexpr int64_t kPairs = 64;
  RotarySpec spec{.head_dim = 2 * kPairs, .scaling = {.schedule = schedule, .factor = 4, .original_length = 4096}};
  if (schedule == Schedule::dynamic_ntk || schedule == Schedule::longrope) spec.scaling.length = 9000;
  if (schedule == Schedule::longrope)
    spec.scaling.short_factors = spec.scaling.long_factors = std::vector<double>(kPairs, 1.5);
  const auto make = [spec] {
    Contest contest{.call = std::make_shared<Call>()};
    contest.contenders.push_back({.name = "posenc",
                                  .prepare = ready([spec] { must(Rotary::create(spec).status()); }),
                                  .gives_the_answer = false});
    contest.targets.push_back({.slack_ns = 20000});
    return contest;
  };
  const std::string name = schedule == Schedule::yarn       ? "yarn"
                           : schedule == Schedule::llama3   ? "llama3"
                           : schedule == Schedule::longrope ? "longrope"
                                                            : "dynamic_ntk";
  return {.group = "create", .name = name + ", " + std::to_string(kPairs) + " pairs", .make = make};
}

}  // namespace posenc::bench
