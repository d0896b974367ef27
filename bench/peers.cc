#include "peers.h"

#include <algorithm>
#include <numeric>

namespace posenc::bench {

bool is_packed(const View& view) {
  const View packed(nullptr, view.type, {view.shape, view.rank});
  for (int d = 0; d < view.rank; ++d) {
    if (view.shape[d] > 1 && view.strides[d] != packed.strides[d]) return false;
  }
  return true;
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
std::vector<Entry> decoder_layer_entries() { return {}; }
std::string describe_ggml() { return "skipped: put a ggml built for this CPU on CMAKE_PREFIX_PATH"; }
#endif

#ifndef POSENC_BENCH_ONNXRUNTIME
void add_onnxruntime(Contest& /*contest*/) {}
std::string describe_onnxruntime() { return "skipped: not on CMAKE_PREFIX_PATH"; }
#endif

#ifndef POSENC_BENCH_XNNPACK
void add_xnnpack(Contest& /*contest*/) {}
std::string describe_xnnpack() { return "skipped: not on CMAKE_PREFIX_PATH"; }
#endif

}  // namespace posenc::bench
