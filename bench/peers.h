#pragma once

// Each peer is optional. One that was not found at build time adds nothing, and its description says so.

#include <string>

#include "buffers.h"
#include "contest.h"

namespace posenc::bench {

// A contest of posenc, its C interface, and every peer that can do the call.
Contest contest_with_peers(cases::Call call);

// Each adds its contenders and their targets, if it can do the contest's call.
void add_ggml(Contest& contest);
void add_onnxruntime(Contest& contest);
void add_xnnpack(Contest& contest);

// One decoding step, over so many layers that their caches do not stay in the CPU's. The contest's call is the first
// layer's. Peers get the queries and the keys already rotated.
struct DecodeStep {
  View queries;
  View keys;  // [layers, keys, key heads, head_dim], as are the values
  View values;
  double ggml_speedup;
  double other_speedup;  // 0: ONNX Runtime has no target here
};
void add_ggml(Contest& contest, const DecodeStep& step);
void add_onnxruntime(Contest& contest, const DecodeStep& step);

std::string describe_ggml();
std::string describe_onnxruntime();
std::string describe_xnnpack();

// A target against a peer, which is also met near the floor.
Target against(const char* peer, double speedup, const char* subject = "posenc");
// For posenc as an op inside an engine, against the engine's own. Under 32 tokens, most of the time is the engine's.
Target inside(const char* engine, int64_t tokens);

bool is_in_place(const cases::Call& call);
// One axis, and half or adjacent pairing.
bool is_plain(const RotarySpec& spec);
// The call's positions, for each axis and token.
std::vector<double> positions_of(const cases::Call& call, int64_t tokens);

}  // namespace posenc::bench
