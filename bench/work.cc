#include "work.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "cases/dice.h"
#include "cases/through_c.h"
#include "peers.h"
#include "yardsticks.h"

namespace posenc::bench {
namespace {

using cases::Call;
using cases::Dice;
using cases::element_count;
using cases::Memory;
using cases::Verb;

constexpr int64_t kFirstPosition = 100;  // near enough for the peers' f32 angles to pass the check
constexpr int64_t kVocabulary = 30522;

const char* name_of(DType type) { return type == DType::f32 ? "f32" : type == DType::f16 ? "f16" : "bf16"; }
const char* name_of(Placement placement) {
  return std::array{"", ", misaligned", ", padded", ", heads first"}[static_cast<int>(placement)];
}
int64_t bytes_of(const View& view) { return view.given() ? element_count(view) * size_of(view.type) : 0; }
char* data_of(const View& view) { return static_cast<char*>(const_cast<void*>(view.data)); }

std::string name_of(const Heads& s) {
  std::string name = std::to_string(s.tokens) + " x " + std::to_string(s.heads) + " x " + std::to_string(s.head_dim) +
                     ", " + name_of(s.type);
  if (s.out_type) name += std::string(" to ") + name_of(*s.out_type);
  name += s.pairing == Pairing::half ? ", half" : ", adjacent";
  if (s.rotary_dim != 0) name += ", span " + std::to_string(s.rotary_dim);
  return name + (s.in_place ? ", in place" : "") + name_of(s.placement) + (s.scattered ? ", scattered" : "");
}

std::string name_of(const TokenRows& s) {
  return (s.batch == 1 ? "" : std::to_string(s.batch) + " x ") + std::to_string(s.tokens) + " x " +
         std::to_string(s.width) + ", " + name_of(s.type) + name_of(s.placement);
}

// Filled with values in [-1, 1]. Each buffer starts at another offset in its page, as a heap's would.
MutableView buffer(Memory& memory, DType type, const Dims& shape, Placement placement = Placement::packed) {
  MutableView made(nullptr, type, shape);
  const int last = shape.rank - 1;
  if (placement == Placement::heads_first && shape.rank == 4) {
    made.strides[1] = made.shape[3];
    made.strides[2] = made.shape[1] * made.shape[3];
  } else if (placement == Placement::padded && shape.rank >= 3) {  // as a slice of packed QKV is
    made.strides[1] += made.strides[1] / 2 / made.shape[last] * made.shape[last] + 32;
    made.strides[0] = made.strides[1] * made.shape[1];
  }
  const int64_t skipped =
      (std::ssize(memory.buffers()) * 1344 % 4096 + (placement == Placement::misaligned ? 16 : 0)) / size_of(type);
  const MutableView all = memory.allocate(type, {skipped + made.shape[0] * made.strides[0]}, Memory::Guard::before);
  const int64_t seeded = std::min<int64_t>(all.shape[0], 10007);
  reference::write(Dice(memory.buffers().size()).reals(seeded, -1, 1), cases::slice(all, 0, 0, seeded));
  for (int64_t at = seeded; at < all.shape[0]; at += seeded) {
    std::memcpy(data_of(all) + at * size_of(type), all.data,
                static_cast<size_t>(std::min(seeded, all.shape[0] - at) * size_of(type)));
  }
  made.data = data_of(all) + skipped * size_of(type);
  return made;
}

// Each row's bytes in the output's order, with neighbouring rows joined.
std::vector<Transfer> transfers_between(const View& in, const View& out) {
  std::vector<Transfer> transfers;
  const View& model = out.given() ? out : in;
  const int last = model.rank - 1;
  std::vector<int> order(static_cast<size_t>(last));
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](int a, int b) { return model.strides[a] < model.strides[b]; });
  for (int64_t row = 0; row < element_count(model) / model.shape[last]; ++row) {
    Transfer next{data_of(in), in.shape[last] * size_of(in.type), data_of(out), out.shape[last] * size_of(out.type)};
    int64_t rest = row;
    for (const int d : order) {
      next.from += rest % model.shape[d] * in.strides[d] * size_of(in.type);
      next.to += rest % model.shape[d] * out.strides[d] * size_of(out.type);
      rest /= model.shape[d];
    }
    Transfer* previous = transfers.empty() ? nullptr : &transfers.back();
    if (previous != nullptr && previous->from + previous->read == next.from &&
        previous->to + previous->written == next.to) {
      previous->read += next.read;
      previous->written += next.written;
    } else {
      transfers.push_back(next);
    }
  }
  return transfers;
}

// Streaming counts only at sizes where it pays with a consumer in the loop, as it does in the library.
void add_floor(Contest& contest, const std::function<const std::vector<Transfer>&()>& transfers) {
  contest.add("floor", [=] { transfer(transfers(), false); }, false);
  const Call& call = *contest.call;
  if (bytes_of(call.first.out) >= int64_t{16} << 20 && !is_in_place(call))
    contest.add("streaming floor", [=] { transfer(transfers(), true); }, false);
}

void add_floor(Contest& contest, const View& in, const View& out) {
  add_floor(contest, [list = transfers_between(in, out)]() -> const std::vector<Transfer>& { return list; });
}

Contest start(const char* group, const std::string& name, Call made) {
  Contest contest{group, name, std::make_shared<Call>(std::move(made))};
  const Call* call = contest.call.get();
  const int64_t bytes = std::max(bytes_of(call->first.out), bytes_of(call->second.in));
  contest.calls_per_run = static_cast<int>(std::clamp<int64_t>((int64_t{4} << 20) / bytes, 1, 64));
  if (call->verb == Verb::rotate && !call->first.norm) {  // so short that Call's own switch would show
    contest.add("posenc", [call] {
      rotate(*call->rotary, call->positions, call->first.in, call->first.out, {.threads = Threads::serial()})
          .or_abort();
    });
  } else {
    contest.add("posenc", [call] { call->run(Threads::serial()).or_abort(); });
  }
  contest.add("posenc from C", cases::through_c(*call, Threads::serial()));
  contest.targets.push_back({{"posenc"}, 1 / 1.05, false, 10, "posenc from C"});
  add_ggml(contest);
  add_onnxruntime(contest);
  add_xnnpack(contest);
  return contest;
}

Call rotary_call(Verb verb, const Heads& s) {
  Call call{.verb = verb, .positions = Positions::starting_at(kFirstPosition)};
  call.rotary =
      Rotary::create({.head_dim = s.head_dim, .rotary_dim = s.rotary_dim, .base = 5e5, .pairing = s.pairing}).value();
  const Dims shape{1, s.tokens, s.heads, s.head_dim};
  const MutableView in = buffer(call.memory, s.type, shape, s.placement);
  call.first = {in, s.in_place ? in : buffer(call.memory, s.out_type.value_or(s.type), shape, s.placement)};
  if (s.scattered)
    call.positions = Positions::of(call.memory.holding(DType::i32, {s.tokens}, Dice(1).integers(s.tokens, 1, 2000)));
  return call;
}

Call additive_call(Verb verb, int64_t dim) {
  return {.verb = verb, .sinusoid = Sinusoid::create({.dim = dim}).value()};
}

// In place, only the span need be touched.
Contest turning(const char* group, const std::string& name, Call call) {
  Contest contest = start(group, name, std::move(call));
  const RotateOperand& x = contest.call->first;
  const int64_t touched = is_in_place(*contest.call) ? contest.call->rotary->spec().rotary_dim : x.in.shape[3];
  MutableView in = x.out;
  static_cast<View&>(in) = x.in;
  add_floor(contest, cases::slice(in, 3, 0, touched), cases::slice(x.out, 3, 0, touched));
  return contest;
}

// Times another call beside the contest's own, on its own buffers.
void add_other_call(Contest& contest, const char* name, Call other) {
  contest.add(name, [other = std::move(other)] { other.run(Threads::serial()).or_abort(); }, false);
}

}  // namespace

Contest rotation(const Heads& s) {
  Contest contest = turning("rotate", name_of(s), rotary_call(Verb::rotate, s));
  if (is_packed(contest.call->first.in) && !s.out_type && s.rotary_dim == 0 && s.head_dim % 32 == 0 &&
      s.tokens <= 8192) {
    contest.add("plain loop", plain_rotation(*contest.call, contest.call->first));
    contest.targets.push_back({{"plain loop"}, 1 / 1.1, true, 30});
  }
  Heads other = s;
  if (s.type == DType::bf16 && !s.out_type) {
    other.type = DType::f16;
    add_other_call(contest, "posenc in f16", rotary_call(Verb::rotate, other));
    contest.targets.push_back({{"posenc in f16"}, 1 / 1.25});
  }
  if (s.head_dim % 32 != 0 && s.rotary_dim == 0) {
    other = s;
    other.head_dim = (s.head_dim + 31) / 32 * 32;
    add_other_call(contest, "posenc on whole vectors", rotary_call(Verb::rotate, other));
    contest.targets.push_back({{"posenc on whole vectors"}, 1 / 1.3});
  }
  return contest;
}

Contest rotation_of_q_and_k(const Heads& q, int64_t key_heads) {
  Call call = rotary_call(Verb::rotate_qk, q);
  const MutableView k = buffer(call.memory, q.type, {1, q.tokens, key_heads, q.head_dim}, q.placement);
  call.second = {k, k};
  Contest contest = start("rotate_qk", name_of(q) + ", " + std::to_string(key_heads) + " key heads", std::move(call));
  std::vector<Transfer> both = transfers_between(contest.call->first.in, contest.call->first.out);
  for (const Transfer& each : transfers_between(k, k)) both.push_back(each);
  add_floor(contest, [both]() -> const std::vector<Transfer>& { return both; });
  return contest;
}

Contest multi_axis_rotation(const Heads& s) {
  Call call = rotary_call(Verb::rotate, s);
  const Call one_axis = call;
  const int64_t pairs = s.head_dim / 2;
  call.rotary =
      Rotary::create({.head_dim = s.head_dim,
                      .base = 5e5,
                      .axes = {AxisLayout::sectioned, {pairs - pairs * 3 / 8 * 2, pairs * 3 / 8, pairs * 3 / 8}}})
          .value();
  call.positions =
      Positions::axes(call.memory.holding(DType::i32, {3, 1, s.tokens}, Dice(2).integers(3 * s.tokens, 0, 500)));
  Contest contest = turning("rotate, three axes", name_of(s), std::move(call));
  add_other_call(contest, "posenc on one axis", one_axis);
  if (s.heads >= 16) contest.targets.push_back({{"posenc on one axis"}, 1 / 1.15});
  return contest;
}

Contest cache_write(const Heads& s) {
  Call call = rotary_call(Verb::rotate, s);
  std::vector<double> slots(static_cast<size_t>(s.tokens));
  std::iota(slots.begin(), slots.end(), 0);
  call.first.out = buffer(call.memory, DType::f16, {s.tokens, s.heads, s.head_dim});
  call.first.norm = RmsNorm{buffer(call.memory, DType::f32, {s.head_dim})};
  call.first.slots = call.memory.holding(DType::i64, {s.tokens}, slots);
  Contest contest = start(
      "norm, rotate and cache write",
      std::to_string(s.tokens) + " x " + std::to_string(s.heads) + " x " + std::to_string(s.head_dim), std::move(call));
  add_floor(contest, contest.call->first.in,
            view(contest.call->first.out.data, DType::f16, {1, s.tokens, s.heads, s.head_dim}));
  return contest;
}

Contest cache_shift(const Heads& s) {
  Call call = rotary_call(Verb::shift_rotary, s);
  call.positions = Positions::of(call.memory.holding(DType::i32, {s.tokens}, Dice(3).integers(s.tokens, -500, -1)));
  return turning("shift a cache", name_of(s), std::move(call));
}

Contest key_scores(const Heads& keys, int64_t query_heads) {
  Call call = rotary_call(Verb::scores, keys);
  call.second.in = call.first.in;
  call.first = {buffer(call.memory, DType::f32, {1, 1, query_heads, keys.head_dim}),
                buffer(call.memory, DType::f32, {1, 1, query_heads, keys.tokens})};
  Heads named = keys;
  named.in_place = false;
  Contest contest =
      start("scores", name_of(named) + ", " + std::to_string(query_heads) + " query heads", std::move(call));
  add_floor(contest, contest.call->second.in, {});
  return contest;
}

Contest creation(Schedule schedule) {
  RotarySpec spec{.head_dim = 128, .scaling = {schedule, 4, 4096, 9000}};
  spec.scaling.short_factors = spec.scaling.long_factors = std::vector<double>(64, 1.5);
  const char* name = schedule == Schedule::yarn       ? "yarn"
                     : schedule == Schedule::llama3   ? "llama3"
                     : schedule == Schedule::longrope ? "longrope"
                                                      : "dynamic_ntk";
  Contest contest{"create", std::string(name) + ", 64 pairs", std::make_shared<Call>()};
  contest.add("posenc", [spec] { Rotary::create(spec).status().or_abort(); }, false);
  contest.targets.push_back({{}, 1, false, 20000});
  return contest;
}

Contest table(const TokenRows& s) {
  Call call = additive_call(Verb::sinusoid_table, s.width);
  call.first.out = buffer(call.memory, s.type, {1, s.tokens, s.width}, s.placement);
  Contest contest = start("fill_table", name_of(s), std::move(call));
  add_floor(contest, {}, contest.call->first.out);
  return contest;
}

Contest encoding(const TokenRows& s, Combine combine, float dropout) {
  constexpr int64_t kNarrow = 64;
  Call call = additive_call(Verb::encode, combine == Combine::concat    ? kNarrow
                                          : combine == Combine::complex ? 2 * s.width
                                                                        : s.width);
  call.options = {.combine = combine, .dropout = {dropout}};
  const int64_t width = combine == Combine::concat ? s.width + kNarrow : call.sinusoid->spec().dim;
  call.first = {buffer(call.memory, s.type, {s.batch, s.tokens, s.width}, s.placement),
                buffer(call.memory, s.type, {s.batch, s.tokens, width}, s.placement)};
  const std::string how =
      dropout != 0 ? "dropout" : std::array{"add", "multiply", "concat", "complex"}[static_cast<int>(combine)];
  Contest contest = start("encode", name_of(s) + ", " + how, std::move(call));
  add_floor(contest, contest.call->first.in, contest.call->first.out);
  if (s.batch >= 8 && dropout == 0 && combine != Combine::complex) contest.targets.push_back({{"floor"}, 1 / 1.15});
  return contest;
}

Contest embedding(const TokenRows& s, bool as_bert) {
  Call call = additive_call(Verb::embed, s.width);
  Memory& memory = call.memory;
  const int64_t count = s.batch * s.tokens;
  call.first = {buffer(memory, s.type, {kVocabulary, s.width}),
                buffer(memory, s.type, {s.batch, s.tokens, s.width}, s.placement)};
  call.second.in = memory.holding(DType::i32, {s.batch, s.tokens}, Dice(4).integers(count, 0, kVocabulary - 1));
  call.options.scale = as_bert ? 1 : 22.6F;
  if (as_bert) {
    call.sinusoid.reset();
    call.table = {buffer(memory, s.type, {s.tokens, s.width})};
    call.options.types = {buffer(memory, s.type, {2, s.width}),
                          memory.holding(DType::i32, {s.batch, s.tokens}, Dice(5).integers(count, 0, 1))};
    call.options.norm = LayerNorm{buffer(memory, s.type, {s.width}), buffer(memory, s.type, {s.width}), 1e-12F};
  }
  Contest contest = start(as_bert ? "BERT's input layer" : "embed", name_of(s), std::move(call));
  const Call* made = contest.call.get();
  auto* ids = reinterpret_cast<int32_t*>(data_of(made->second.in));
  const int64_t bytes = s.width * size_of(s.type);
  const auto rows = std::make_shared<std::vector<Transfer>>(count);
  add_floor(contest, [=]() -> const std::vector<Transfer>& {
    for (int64_t i = 0; i < count; ++i)
      (*rows)[i] = {data_of(made->first.in) + ids[i] * bytes, bytes,
                    data_of(made->first.out) + i * made->first.out.strides[1] * size_of(s.type), bytes};
    return *rows;
  });
  // Fresh ids for every run, or the rows would stay in the cache.
  contest.before_each_run = [=] {
    for (int64_t i = 0; i < count; ++i) ids[i] = (ids[i] + 7919) % static_cast<int32_t>(kVocabulary);
  };
  return contest;
}

Contest table_shift(const TokenRows& s) {
  Call call = additive_call(Verb::shift_sinusoid, s.width);
  const MutableView rows = buffer(call.memory, s.type, {1, s.tokens, s.width}, s.placement);
  call.first = {rows, rows};
  call.positions = Positions::of(call.memory.holding(DType::i32, {s.tokens}, Dice(6).integers(s.tokens, -500, 500)));
  Call filling = call;
  filling.verb = Verb::sinusoid_table;
  Contest contest = start("shift a table", name_of(s), std::move(call));
  add_floor(contest, rows, rows);
  add_other_call(contest, "fill_table", std::move(filling));
  contest.targets.push_back({{"fill_table", "floor"}, 1});
  return contest;
}

Contest location(const TokenRows& s, int64_t limit) {
  Call call = additive_call(Verb::locate, s.width);
  const MutableView rows = buffer(call.memory, s.type, {1, s.tokens, s.width}, s.placement);
  fill_table(*call.sinusoid,
             Positions::of(call.memory.holding(DType::i32, {s.tokens}, Dice(7).integers(s.tokens, 0, limit - 1))), rows)
      .or_abort();
  call.first = {rows, call.memory.allocate(DType::i32, {s.tokens})};
  call.limit = limit;
  return start("locate", name_of(s) + ", limit " + std::to_string(limit), std::move(call));
}

Contest with_threads(Contest contest) {
  const Call* call = contest.call.get();
  contest.add("posenc on 2 threads", [call] { call->run(Threads::openmp(2)).or_abort(); });
  contest.add("posenc by default", [call] { call->run().or_abort(); });
  contest.add("posenc, serial", [call] { call->run(Threads::serial()).or_abort(); });
  contest.targets.push_back({{"posenc, serial"}, 1 / 1.05, false, 0, "posenc by default"});
  if (std::max(bytes_of(call->first.out), bytes_of(call->second.in)) >= 1 << 19)
    contest.targets.push_back({{"posenc, serial"}, 1.7, false, 0, "posenc on 2 threads"});
  return contest;
}

}  // namespace posenc::bench
