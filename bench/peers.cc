#include "peers.h"

#include <algorithm>
#include <numeric>

#include "contenders.h"

namespace posenc::bench {

Contest contest_with_peers(cases::Call call) {
  Contest contest = contest_of(std::move(call));
  add_c_interface(contest);
  add_ggml(contest);
  add_onnxruntime(contest);
  add_xnnpack(contest);
  return contest;
}

Target against(const char* peer, double speedup, const char* subject) {
  return {.subject = subject, .rivals = {peer}, .speedup = speedup, .met_at_floor = true};
}

Target inside(const char* engine, int64_t tokens) {
  Target target = against(engine, tokens >= 32 ? 3 : 1);
  target.subject = std::string("posenc in ") + engine;
  target.work = "rotate inside an engine";
  return target;
}

bool is_in_place(const cases::Call& call) { return call.first.in.data == call.first.out.data; }

bool is_plain(const RotarySpec& spec) {
  return spec.axes.layout == AxisLayout::none && spec.pairing != Pairing::deinterleave;
}

std::vector<double> positions_of(const cases::Call& call, int64_t tokens) {
  if (call.positions.values().given()) return reference::read(call.positions.values());
  std::vector<double> positions(static_cast<size_t>(tokens), static_cast<double>(call.positions.first()));
  if (call.positions.kind() == Positions::Kind::starting_at)
    std::iota(positions.begin(), positions.end(), positions.front());
  return positions;
}

#ifndef POSENC_BENCH_GGML
void add_ggml(Contest& /*contest*/) {}
void add_ggml(Contest& /*contest*/, const DecodeStep& /*step*/) {}
std::string describe_ggml() { return "skipped: put a ggml built for this CPU on CMAKE_PREFIX_PATH"; }
#endif

#ifndef POSENC_BENCH_ONNXRUNTIME
void add_onnxruntime(Contest& /*contest*/) {}
void add_onnxruntime(Contest& /*contest*/, const DecodeStep& /*step*/) {}
std::string describe_onnxruntime() { return "skipped: not on CMAKE_PREFIX_PATH"; }
#endif

#ifndef POSENC_BENCH_XNNPACK
void add_xnnpack(Contest& /*contest*/) {}
std::string describe_xnnpack() { return "skipped: not on CMAKE_PREFIX_PATH"; }
#endif

}  // namespace posenc::bench
