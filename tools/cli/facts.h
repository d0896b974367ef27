#pragma once

// All that `posenc inspect` says of each part of a scheme. Each function calls fact(name, value), but not for a field
// that has its default.

#include <algorithm>
#include <numbers>

#include "cli/commands.h"
#include "posenc/scheme.h"

namespace posenc::cli {

template <class Enum>
const char* name_of(Enum value, std::initializer_list<const char*> names) {
  return names.begin()[static_cast<int>(value)];
}

inline const char* name_of(Pairing pairing) { return name_of(pairing, {"half", "adjacent", "deinterleave"}); }

template <class Fact>
void describe(const std::string& name, const QueryScale& scale, const Fact& fact) {
  if (scale.beta == 0) return;
  fact(name + "_beta", scale.beta);
  fact(name + "_period", scale.period);
  if (scale.offset != 0) fact(name + "_offset", scale.offset);
}

template <class Fact>
void describe(const RotarySpec& spec, const Fact& fact) {
  const Rotary rotary = checked(Rotary::create(spec));
  std::vector<double> wavelengths;
  for (const double frequency : rotary.frequencies()) {
    if (frequency != 0) wavelengths.push_back(2 * std::numbers::pi / std::abs(frequency));
  }
  fact("head_dim", spec.head_dim);
  fact("rotary_dim", spec.rotary_dim);
  fact("span", name_of(spec.span, {"leading", "trailing"}));
  fact("pairing", name_of(spec.pairing));
  if (spec.block_dim != 0) fact("block_dim", spec.block_dim);
  if (spec.reversed) fact("direction", "reversed");
  fact("base", spec.base);
  fact("schedule", name_of(spec.scaling.schedule, {"none", "linear", "dynamic_ntk", "ntk_alpha", "yarn", "llama3",
                                                   "longrope", "proportional"}));
  if (spec.scaling.schedule != Schedule::none) fact("factor", spec.scaling.factor);
  if (spec.scaling.original_length != 0) fact("original_length", spec.scaling.original_length);
  if (!spec.divisors.empty()) fact("largest_divisor", std::ranges::max(spec.divisors));
  if (std::ssize(wavelengths) != spec.rotary_dim / 2) fact("turning_pairs", static_cast<int64_t>(wavelengths.size()));
  fact("magnitude", rotary.magnitude());
  if (!wavelengths.empty()) {
    fact("shortest_wavelength", std::ranges::min(wavelengths));
    fact("longest_wavelength", std::ranges::max(wavelengths));
  }
  if (spec.axes.layout != AxisLayout::none) {
    fact("axes",
         name_of(spec.axes.layout, {"none", "sectioned", "interleaved", "ernie", "axial", "pixtral", "listed"}));
    const bool listed = spec.axes.layout == AxisLayout::listed;
    fact(listed ? "pair_axes" : "sections", listed ? spec.axes.pair_axes : spec.axes.sections);
  }
  if (spec.softmax_factor != 1) fact("softmax_factor", spec.softmax_factor);
  describe("query_scale", spec.query_scale, fact);
  describe("unrotated_query_scale", spec.unrotated_query_scale, fact);
}

template <class Fact>
void describe(const LayerScheme& group, const Fact& fact) {
  if (!group.attends) return fact("attention", "none");
  fact("encoding", group.rotary ? "rotary" : group.alibi ? "alibi" : group.t5 ? "t5" : "none");
  if (group.rotary) describe(*group.rotary, fact);
  if (group.alibi) {
    fact("heads", group.alibi->heads);
    fact("max_bias", group.alibi->max_bias);
    if (group.alibi->scale != 1) fact("scale", group.alibi->scale);
  }
  if (group.t5) {
    fact("buckets", group.t5->buckets);
    fact("heads", group.t5->heads);
    fact("max_distance", group.t5->max_distance);
    fact("table", group.t5->shared ? "shared" : "by_layer");
  }
  if (!group.causal) fact("attention", "bidirectional");
  if (group.window != 0) fact("window", group.window);
  if (group.chunk != 0) fact("chunk", group.chunk);
  describe("query_scale", group.query_scale, fact);
}

template <class Fact>
void describe(const SinusoidSpec& spec, const Fact& fact) {
  fact("dim", spec.dim);
  fact("base", spec.base);
  fact("layout", name_of(spec.layout, {"sin_cos", "cos_sin", "sines_then_cosines", "cosines_then_sines"}));
  if (spec.denominator != 0) fact("denominator", spec.denominator);
  if (spec.pad_odd && spec.dim % 2 != 0) fact("pad_odd", true);
  if (spec.offset != 0) fact("offset", spec.offset);
  if (spec.zero_position) fact("zero_position", *spec.zero_position);
}

// Its input layer, and how it counts its positions.
template <class Fact>
void describe(const Stack& stack, const Fact& fact) {
  const InputLayer& input = stack.input;
  fact("encoding", input.sinusoid ? "sinusoid" : input.table ? "table" : input.grid ? "grid" : "none");
  if (input.sinusoid) describe(*input.sinusoid, fact);
  if (input.table) {
    fact("rows", input.table->rows);
    fact("offset", input.table->offset);
  }
  if (input.grid) {
    fact("rows", input.grid->grid.rows);
    fact("columns", input.grid->grid.columns);
    if (input.grid->resize.leading_tokens != 0) fact("leading_rows", input.grid->resize.leading_tokens);
    fact("filter", name_of(input.grid->resize.filter, {"bilinear", "bicubic"}));
    fact("align_corners", input.grid->resize.align_corners);
    fact("antialias", input.grid->resize.antialias);
  }
  if (input.padding_id) fact("padding_id", *input.padding_id);
  if (stack.skips_masked) fact("skips_masked", true);
  if (stack.first_position != 0) fact("first_position", stack.first_position);
}

template <class Fact>
void describe(const PatchSpec& spec, const Fact& fact) {
  fact("axes", name_of(spec.axes, {"row_column", "column_row", "frame_row_column"}));
  fact("merge", spec.merge);
  if (spec.first != 0) fact("first", spec.first);
  if (spec.extent != 0) fact("extent", spec.extent);
  if (spec.leading_tokens != 0) fact("leading_tokens", spec.leading_tokens);
  if (spec.trailing_tokens != 0) fact("trailing_tokens", spec.trailing_tokens);
}

template <class Fact>
void describe(const PromptSpec& spec, const Fact& fact) {
  fact("merge", spec.merge);
  fact("video_time", name_of(spec.video_time, {"frames", "seconds", "stamped"}));
  if (spec.tokens_per_second != 0) fact("tokens_per_second", spec.tokens_per_second);
}

}  // namespace posenc::cli
