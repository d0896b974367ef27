// The cases of fill_table, encode, embed, shift and locate: all that use a Sinusoid or a position table.

#include <array>

#include "cases/dice.h"
#include "peers.h"
#include "work.h"

namespace posenc::bench {
namespace {

using cases::Call;
using cases::Dice;
using cases::Verb;

constexpr int32_t kVocabulary = 30522;         // BERT's
constexpr int64_t kBatchToShareThePhases = 8;  // from here on, computing them should cost no more than reading them

std::string describe(const TokenRows& s) {
  return (s.batch == 1 ? "" : std::to_string(s.batch) + " x ") + std::to_string(s.tokens) + " x " +
         std::to_string(s.width) + ", " + name_of(s.type) + name_of(s.placement);
}

std::string group_of(Verb verb) {
  return verb == Verb::embed ? "embed" : verb == Verb::encode ? "encode" : "fill_table";
}

Call sinusoid_call(Verb verb, int64_t dim) {
  return {.verb = verb, .sinusoid = Sinusoid::create({.dim = dim}).value()};
}

MutableView rows_of(Call& call, const TokenRows& s, int64_t width) {
  return buffer(call.memory, s.type, {s.batch, s.tokens, width}, s.placement);
}

Call table_call(const TokenRows& s) {
  Call call = sinusoid_call(Verb::sinusoid_table, s.width);
  call.first.out = rows_of(call, s, s.width);
  return call;
}

Call encode_call(const TokenRows& s, Combine combine = Combine::add) {
  constexpr int64_t kAppended = 64;
  const int64_t dim = combine == Combine::concat ? kAppended : combine == Combine::complex ? 2 * s.width : s.width;
  Call call = sinusoid_call(Verb::encode, dim);
  call.options.combine = combine;
  call.first.in = rows_of(call, s, s.width);
  call.first.out = rows_of(call, s, combine == Combine::concat ? s.width + kAppended : dim);
  return call;
}

Call embed_call(const TokenRows& s) {
  Call call = sinusoid_call(Verb::embed, s.width);
  call.first.in = buffer(call.memory, s.type, {kVocabulary, s.width});
  call.first.out = rows_of(call, s, s.width);
  call.second.in =
      call.memory.holding(DType::i32, {s.batch, s.tokens}, Dice(4).integers(s.batch * s.tokens, 0, kVocabulary - 1));
  call.options.scale = 22.6F;
  return call;
}

Call call_of(Verb verb, const TokenRows& s) {
  return verb == Verb::embed ? embed_call(s) : verb == Verb::encode ? encode_call(s) : table_call(s);
}

void borrow_table(Call& call, const TokenRows& s) {
  call.sinusoid.reset();
  call.table = {.rows = buffer(call.memory, s.type, {s.tokens, s.width})};
}

std::span<int32_t> ids_of(const Call& call) {
  return {reinterpret_cast<int32_t*>(data_of(call.second.in)),
          static_cast<size_t>(cases::element_count(call.second.in))};
}

// With the same ids in every run, embed's rows would stay in the cache. But then each run is timed alone, so a call
// too short for the clock keeps its ids.
void renew_ids_for_each_run(Contest& contest) {
  constexpr int64_t kBytesToTimeAlone = int64_t{256} << 10;
  constexpr int32_t kStep = 7919;  // a prime, so that each id visits the whole vocabulary
  if (contest.call->verb != Verb::embed || bytes_of(contest.call->first.out) < kBytesToTimeAlone) return;
  contest.before_each_run = [ids = ids_of(*contest.call)] {
    for (int32_t& id : ids) id = (id + kStep) % kVocabulary;
  };
}

void add_row_floor(Contest& contest) {
  const Call& call = *contest.call;
  const View& out = call.first.out;
  if (call.verb != Verb::embed) return add_floor(contest, transfers_between(call.first.in, out));
  add_floor(contest, GatherJob{.rows = data_of(call.first.in),
                               .ids = ids_of(call),
                               .out = data_of(out),
                               .row_bytes = out.shape[2] * size_of(out.type),
                               .out_stride_bytes = out.strides[1] * size_of(out.type)});
}

void add_plain_loop_and_targets(Contest& contest) {
  const Call& call = *contest.call;
  if (!has_plain_loop(call)) return;
  add_plain_loop(contest);
  if (call.sinusoid && call.first.out.shape[0] < kBatchToShareThePhases) return;
  require_on_each_isa(contest, {.rivals = {"plain loop"}, .speedup = 0.95});
  require_no_loss_on_wider_isas(contest);
}

Contest writing_rows(Call call) {
  Contest contest = contest_with_peers(std::move(call));
  add_row_floor(contest);
  renew_ids_for_each_run(contest);
  return contest;
}

}  // namespace

Entry table(const TokenRows& s) {
  return {.group = "fill_table", .name = describe(s), .make = [s] { return writing_rows(table_call(s)); }};
}

Entry encoding(const TokenRows& s, Combine combine, float dropout) {
  const auto make = [=] {
    Call call = encode_call(s, combine);
    call.options.dropout.p = dropout;
    Contest contest = writing_rows(std::move(call));
    add_plain_loop_and_targets(contest);
    if (s.batch >= kBatchToShareThePhases && dropout == 0 && combine != Combine::complex)
      contest.targets.push_back({.rivals = {"floor"}, .speedup = 1 / kNearFloor});
    return contest;
  };
  const char* how =
      dropout != 0 ? "dropout" : std::array{"add", "multiply", "concat", "complex"}[static_cast<int>(combine)];
  return {.group = "encode", .name = describe(s) + ", " + how, .make = make};
}

Entry embedding(const TokenRows& s) {
  const auto make = [s] {
    Contest contest = writing_rows(embed_call(s));
    add_plain_loop_and_targets(contest);
    return contest;
  };
  return {.group = "embed", .name = describe(s), .make = make};
}

Entry bert_input_layer(const TokenRows& s) {
  const auto make = [s] {
    Call call = embed_call(s);
    cases::Memory& memory = call.memory;
    borrow_table(call, s);
    call.options.scale = 1;
    call.options.types = {
        .table = buffer(memory, s.type, {2, s.width}),
        .ids = memory.holding(DType::i32, {s.batch, s.tokens}, Dice(5).integers(s.batch * s.tokens, 0, 1))};
    call.options.norm = LayerNorm{
        .gain = buffer(memory, s.type, {s.width}), .bias = buffer(memory, s.type, {s.width}), .epsilon = 1e-12F};
    return writing_rows(std::move(call));
  };
  return {.group = "BERT's input layer", .name = describe(s), .make = make};
}

Entry input_layer_beside_plain_loop(Verb verb, const TokenRows& s, Phases phases) {
  const auto make = [=] {
    Call call = call_of(verb, s);
    if (phases == Phases::borrowed) borrow_table(call, s);
    Contest contest = contest_of(std::move(call));
    add_row_floor(contest);
    renew_ids_for_each_run(contest);
    add_plain_loop_and_targets(contest);
    return contest;
  };
  return {.group = group_of(verb) + (phases == Phases::borrowed ? " with a table" : ""),
          .name = describe(s) + (verb == Verb::encode ? ", add" : ""),
          .make = make};
}

Entry misaligned_rows(Verb verb, TokenRows s) {
  const std::string name = group_of(verb) + ", " + describe(s);
  s.placement = Placement::misaligned;
  const auto make = [verb, s] {
    Contest contest = contest_of(call_of(verb, s));
    contest.with_baseline = false;
    add_aligned_call(contest);
    renew_ids_for_each_run(contest);
    return contest;
  };
  return {.group = "at 16 mod 64", .name = name, .make = make};
}

Entry table_shift(const TokenRows& s) {
  const auto make = [s] {
    Call filling = table_call(s);
    filling.positions =
        Positions::of(filling.memory.holding(DType::i32, {s.tokens}, Dice(6).integers(s.tokens, -500, 500)));
    Call call = filling;
    call.verb = Verb::shift_sinusoid;
    call.first.in = call.first.out;
    Contest contest = writing_rows(std::move(call));
    add_other_call(contest, "fill_table", std::move(filling));
    contest.targets.push_back({.rivals = {"fill_table", "floor"}, .speedup = 1, .met_at_floor = true});
    return contest;
  };
  return {.group = "shift a table", .name = describe(s), .make = make};
}

Entry location(const TokenRows& s, int64_t limit) {
  const auto make = [s, limit] {
    Call call = sinusoid_call(Verb::locate, s.width);
    const MutableView rows = rows_of(call, s, s.width);
    const View positions = call.memory.holding(DType::i32, {s.tokens}, Dice(7).integers(s.tokens, 0, limit - 1));
    must(fill_table(*call.sinusoid, Positions::of(positions), rows));
    call.first = {.in = rows, .out = call.memory.allocate(DType::i32, {s.tokens})};
    call.limit = limit;
    return contest_with_peers(std::move(call));
  };
  return {.group = "locate", .name = describe(s) + ", limit " + std::to_string(limit), .make = make};
}

}  // namespace posenc::bench
