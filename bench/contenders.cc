#include "contenders.h"

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "buffers.h"
#include "cases/through_c.h"

namespace posenc::bench {
namespace {

using cases::Call;
using cases::Verb;

constexpr Threads kSerial = Threads::serial();

int64_t size_in_bytes(const Call& call) { return std::max(bytes_of(call.first.out), bytes_of(call.second.in)); }

RotateBuffers buffers_of(const RotateOperand& x) {
  return {.in = x.in.data, .out = data_of(x.out), .gain = x.norm ? x.norm->gain.data : nullptr};
}

// `run` is a std::function, so C pays a little more to the harness than C++ does.
void add_c_contender(Contest& contest, const std::string& in_cpp, const std::function<posenc_status()>& run) {
  const std::string name = in_cpp + " from C";
  contest.contenders.push_back({.name = name, .prepare = ready([run] {
                                                const posenc_status status = run();
                                                if (status.code != POSENC_OK) throw std::runtime_error(status.message);
                                              })});
  contest.targets.push_back(no_slower_from_c(in_cpp));
}

// Streaming counts only from the size at which it pays with a reader in the loop, as it does in the library.
template <class MakeRun>
void add_floor_by_stores(Contest& contest, const MakeRun& make_run) {
  constexpr int64_t kStreamingBytes = int64_t{16} << 20;
  const RotateOperand& x = contest.call->first;
  for (const Stores stores : {Stores::cached, Stores::streaming}) {
    if (stores == Stores::streaming && (bytes_of(x.out) < kStreamingBytes || x.in.data == x.out.data)) continue;
    contest.contenders.push_back({.name = "floor", .prepare = ready(make_run(stores)), .gives_the_answer = false});
  }
}

}  // namespace

// The verbs that can be short are called directly, since Call::run()'s switch would show.
Runner unplanned(const Call& call) {
  const RotateOperand& x = call.first;
  switch (call.verb) {
    case Verb::rotate:
      return repeating([&, encoding = call.rotary_encoding(), options = call.rotate_options(x, kSerial)] {
        must(rotate(encoding, call.positions, x.in, x.out, options));
      });
    case Verb::rotate_qk:
      return repeating([&, encoding = call.rotary_encoding(), options = RotateQkOptions{.threads = kSerial}] {
        must(rotate_qk(encoding, call.positions, x, call.second, options));
      });
    case Verb::store:
      return repeating([&, options = call.store_options(kSerial)] { must(store(x.in, x.out, options)); });
    case Verb::encode:
      return repeating([&, encoding = call.row_encoding(), options = call.encode_options(kSerial)] {
        must(encode(encoding, call.positions, x.in, x.out, options));
      });
    case Verb::embed: {
      EmbedOptions options = call.options;
      options.threads = kSerial;
      return repeating([&, encoding = call.row_encoding(), options] {
        must(embed(encoding, call.positions, x.in, call.second.in, x.out, options));
      });
    }
    default: return repeating([&] { must(call.run(kSerial)); });
  }
}

Runner planned(const Call& call) {
  const RotateOperand& q = call.first;
  const RotateOperand& k = call.second;
  if (call.verb == Verb::rotate_qk) {
    const RotatePlan plan = RotatePlan::create(call.rotary_encoding(), call.positions, q, k).value();
    return repeating([plan, of_q = buffers_of(q), of_k = buffers_of(k)] { must(plan.run(of_q, of_k, kSerial)); });
  }
  const RotatePlan plan =
      RotatePlan::create(call.rotary_encoding(), call.positions, q.in, q.out, call.rotate_options(q)).value();
  return repeating([plan, buffers = buffers_of(q)] { must(plan.run(buffers, kSerial)); });
}

Contest contest_of(Call call) {
  constexpr int64_t kBytesPerRun = int64_t{4} << 20;  // enough that a graph's start-up no longer shows
  constexpr int64_t kMostCallsPerRun = 64;
  const int64_t calls = std::clamp<int64_t>(kBytesPerRun / size_in_bytes(call), 1, kMostCallsPerRun);
  Contest contest{.call = std::make_shared<Call>(std::move(call)), .calls_per_run = static_cast<int>(calls)};
  contest.contenders.push_back(
      {.name = "posenc", .prepare = [call = contest.call](int) { return unplanned(*call); }, .on_each_isa = true});
  return contest;
}

void add_plan(Contest& contest) {
  contest.contenders.push_back({.name = "posenc planned",
                                .prepare = [call = contest.call](int) { return planned(*call); },
                                .on_each_isa = true});
}

void add_plain_loop(Contest& contest) {
  contest.contenders.push_back(
      {.name = "plain loop", .prepare = [call = contest.call](int) { return plain_loop(*call); }, .on_each_isa = true});
}

void add_other_call(Contest& contest, const char* name, Call other) {
  contest.contenders.push_back(
      {.name = name,
       .prepare = [call = std::make_shared<Call>(std::move(other))](int) { return unplanned(*call); },
       .gives_the_answer = false,
       .on_each_isa = true});
}

Target no_slower_from_c(const std::string& in_cpp) {
  return {.subject = in_cpp + " from C",
          .rivals = {in_cpp},
          .speedup = 1 / 1.05,
          .slack_ns = 10,
          .work = "the C interface"};
}

void add_c_interface(Contest& contest) { add_c_contender(contest, "posenc", cases::through_c(*contest.call, kSerial)); }

void add_planned_c_interface(Contest& contest) {
  add_c_contender(contest, "posenc planned", cases::planned_through_c(*contest.call, kSerial));
}

void add_aligned_call(Contest& contest) {
  Call aligned = *contest.call;
  for (View* view : {&aligned.first.in, static_cast<View*>(&aligned.first.out)}) {
    if (reinterpret_cast<uintptr_t>(view->data) % kCacheLineBytes == kMisalignment)
      view->data = data_of(*view) - kMisalignment;
  }
  add_other_call(contest, "aligned", std::move(aligned));
  require_on_each_isa(contest, {.rivals = {"aligned"}, .speedup = 1 / 1.05});
}

void add_threads(Contest& contest, const char* work) {
  constexpr int64_t kBytesWorthTwoThreads = int64_t{1} << 19;  // below this, waking a thread outweighs its share
  const Call* call = contest.call.get();
  for (const auto& [name, threads] :
       {std::pair("posenc on 2 threads", Threads::openmp(2)), std::pair("posenc by default", Threads()),
        std::pair("posenc, serial", kSerial)}) {
    contest.contenders.push_back({.name = name, .prepare = ready([call, who = threads] { must(call->run(who)); })});
  }
  contest.targets.push_back(
      {.subject = "posenc by default", .rivals = {"posenc, serial"}, .speedup = 1 / 1.05, .work = "threads"});
  if (size_in_bytes(*call) >= kBytesWorthTwoThreads) {
    contest.targets.push_back(
        {.subject = "posenc on 2 threads", .rivals = {"posenc, serial"}, .speedup = 1.7, .work = work});
  }
}

std::vector<Transfer> transfers_between(const View& in, const View& out) {
  std::vector<Transfer> transfers;
  const View& model = out.given() ? out : in;
  const int last = model.rank - 1;
  std::vector<int> order(static_cast<size_t>(last));
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](int a, int b) { return model.strides[a] < model.strides[b]; });
  for (int64_t row = 0; row < cases::element_count(model) / model.shape[last]; ++row) {
    Transfer next{.from = data_of(in),
                  .read = size_of(in.type, in.shape[last]),
                  .to = data_of(out),
                  .written = size_of(out.type, out.shape[last])};
    int64_t rest = row;
    for (const int d : order) {
      next.from += size_of(in.type, rest % model.shape[d] * in.strides[d]);
      next.to += size_of(out.type, rest % model.shape[d] * out.strides[d]);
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

void add_floor(Contest& contest, const std::vector<Transfer>& transfers) {
  add_floor_by_stores(
      contest, [&](Stores stores) { return [loop = active_loops().transfer(stores), transfers] { loop(transfers); }; });
}

void add_floor(Contest& contest, GatherJob gather) {
  for (const bool prefetching : {false, true}) {
    gather.prefetching = prefetching;
    add_floor_by_stores(
        contest, [&](Stores stores) { return [loop = active_loops().gather(stores), gather] { loop(gather); }; });
  }
}

void require_on_each_isa(Contest& contest, Target target) {
  for (const Isa& isa : isas()) {
    target.isa = isa.name;
    if (isa.supported && target.isa != "baseline") contest.targets.push_back(target);
  }
}

void require_no_loss_on_wider_isas(Contest& contest) {
  for (const Isa& wide : isas()) {
    for (const Isa& narrow : isas()) {
      if (wide.supported && narrow.supported && loops_of(wide.name).vector_bytes > loops_of(narrow.name).vector_bytes)
        contest.targets.push_back({.rivals = {"posenc"}, .speedup = 1, .isa = wide.name, .rival_isa = narrow.name});
    }
  }
}

}  // namespace posenc::bench
