#pragma once

// Each peer is optional. One that was not found at build time adds nothing, and its description says so.

#include <string>

#include "contest.h"

namespace posenc::bench {

// Each adds its contenders and their targets, if it can do the contest's call.
void add_ggml(Contest& contest);
void add_onnxruntime(Contest& contest);
void add_xnnpack(Contest& contest);

std::string describe_ggml();
std::string describe_onnxruntime();
std::string describe_xnnpack();

// A Llama decoder layer in ggml, with its own rotation and with posenc's. Empty without ggml.
std::vector<Entry> decoder_layer_entries();

bool is_packed(const View& view);
bool is_in_place(const cases::Call& call);
// One axis, and half or adjacent pairing.
bool is_plain(const RotarySpec& spec);
// The call's positions, for each axis and token.
std::vector<double> positions_of(const cases::Call& call, int64_t tokens);

}  // namespace posenc::bench
