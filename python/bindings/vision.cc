// Images and video.

#include <nanobind/stl/pair.h>

#include "bindings/records.h"

namespace posenc::python {
namespace {

void bind_specs(nb::module_& module) {
  bind_record<PatchGrid>(module, "PatchGrid", "An image or a video, counted in patches before any merging.",
                         field("frames", &PatchGrid::frames), field("rows", &PatchGrid::rows),
                         field("columns", &PatchGrid::columns));
  bind_record<PromptSpec>(module, "PromptSpec", "How a model places a prompt's images and video.",
                          field("merge", &PromptSpec::merge), field("video_time", &PromptSpec::video_time),
                          field("tokens_per_second", &PromptSpec::tokens_per_second));
  bind_record<PromptRun>(module, "PromptRun", "Consecutive tokens of one kind.", field("kind", &PromptRun::kind),
                         field("tokens", &PromptRun::tokens), field("grid", &PromptRun::grid),
                         field("seconds_per_frame", &PromptRun::seconds_per_frame));
  bind_record<PatchSpec>(
      module, "PatchSpec", "The order and the coordinates of a vision tower's tokens.", field("axes", &PatchSpec::axes),
      field("merge", &PatchSpec::merge), field("first", &PatchSpec::first), field("extent", &PatchSpec::extent),
      field("leading_tokens", &PatchSpec::leading_tokens), field("trailing_tokens", &PatchSpec::trailing_tokens));
  bind_record<ResizeSpec>(module, "ResizeSpec",
                          "How a learned grid is resampled, in the terms of PyTorch's interpolate.",
                          field("filter", &ResizeSpec::filter), field("align_corners", &ResizeSpec::align_corners),
                          field("antialias", &ResizeSpec::antialias), field("merge", &ResizeSpec::merge),
                          field("leading_tokens", &ResizeSpec::leading_tokens));
}

// Sizes for a new output. They are in doubles, since the verb has not yet refused those that would overflow.
double patches_in(const PatchGrid& grid) {
  return static_cast<double>(grid.frames) * static_cast<double>(grid.rows) * static_cast<double>(grid.columns);
}
int64_t as_size(double count) { return count > 0 && count <= kMaxPosition ? static_cast<int64_t>(count) : 0; }

int64_t tokens_in(const std::vector<PromptRun>& runs, int64_t merge) {
  double tokens = 0;
  for (const PromptRun& run : runs)
    tokens += static_cast<double>(run.tokens) +
              patches_in(run.grid) / static_cast<double>(merge) / static_cast<double>(merge);
  return as_size(tokens);
}

Array no_array() { return nb::borrow<Array>(nb::none()); }

}  // namespace

void bind_vision(nb::module_& module) {
  bind_specs(module);

  module.def(
      "prompt_positions",
      [](const PromptSpec& spec, const std::vector<PromptRun>& runs, MaybeArray out, int64_t first) {
        Call call;
        const MutableView ids = call.out("out", out, no_array(), {3, 1, tokens_in(runs, spec.merge)}, DType::i64);
        int64_t offset = 0;
        call.run([&] { return prompt_positions(spec, runs.data(), std::ssize(runs), ids, &offset, {.first = first}); });
        return std::pair(*out, offset);
      },
      "spec"_a, "runs"_a, nb::kw_only(), "out"_a = nb::none(), "first"_a = 0,
      "One sequence's M-RoPE ids, as [3, 1, tokens], and the offset of the tokens that are decoded after it.");

  module.def(
      "patch_positions",
      [](const PatchSpec& spec, const PatchGrid& grid, MaybeArray out) {
        Call call;
        const int64_t tokens = as_size(static_cast<double>(spec.leading_tokens) + patches_in(grid) +
                                       static_cast<double>(spec.trailing_tokens));
        const MutableView at =
            call.out("out", out, no_array(), {spec.axes == PatchAxes::frame_row_column ? 3 : 2, 1, tokens},
                     spec.extent != 0 ? DType::f64 : DType::i64);
        call.run([&] { return patch_positions(spec, grid, at); });
        return *out;
      },
      "spec"_a, "grid"_a, nb::kw_only(), "out"_a = nb::none(),
      "The positions of a vision tower's tokens, as [axes, 1, tokens].");

  module.def(
      "resize_grid",
      [](const ResizeSpec& spec, const PatchGrid& from, const PatchGrid& to, const Array& rows, MaybeArray out,
         std::optional<int> threads) {
        Call call(threads);
        const View in = call.in("rows", rows);
        const Dims shape{as_size(static_cast<double>(spec.leading_tokens) + patches_in(to)), in.shape[in.rank - 1]};
        const MutableView result = call.out("out", out, rows, in, shape);
        call.run([&] { return resize_grid(spec, from, to, in, result, {.threads = call.threads()}); });
        return *out;
      },
      "spec"_a, "source"_a, "target"_a, "rows"_a, nb::kw_only(), "out"_a = nb::none(), "threads"_a = nb::none(),
      "Resamples a learned grid, of [leading tokens + patches, channels].");
}

}  // namespace posenc::python
