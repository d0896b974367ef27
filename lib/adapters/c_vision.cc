// The C interface: the positions of images and video.

#include "adapters/c_arguments.h"
#include "adapters/c_fields.h"

using namespace posenc;
using namespace posenc::c;

// An array of runs is read where it lies, since a copy would take an allocation.
static_assert(sizeof(posenc_prompt_run) == sizeof(PromptRun) &&
              offsetof(posenc_prompt_run, tokens) == offsetof(PromptRun, tokens) &&
              offsetof(posenc_prompt_run, grid) == offsetof(PromptRun, grid) &&
              offsetof(posenc_prompt_run, seconds_per_frame) == offsetof(PromptRun, seconds_per_frame));

posenc_status posenc_prompt_positions(const posenc_prompt_spec* spec, const posenc_prompt_run* runs, int64_t run_count,
                                      const posenc_view* out, int64_t* decode_offset,
                                      const posenc_prompt_options* options) {
  if (options == nullptr) options = &kDefaults<posenc_prompt_options>;
  const Completed whole_spec(spec);
  const Completed whole_options(options);
  POSENC_NEED(spec, out, options);
  PromptSpec cpp;
  pair_prompt_fields(*spec, cpp, kFromC);
  return to_c(prompt_positions(cpp, reinterpret_cast<const PromptRun*>(runs), run_count, from_c(*out), decode_offset,
                               {.first = options->first}));
}

posenc_status posenc_patch_positions(const posenc_patch_spec* spec, const posenc_patch_grid* grid,
                                     const posenc_view* out) {
  const Completed whole_spec(spec);
  POSENC_NEED(spec, grid, out);
  PatchSpec cpp;
  pair_patch_fields(*spec, cpp, kFromC);
  return to_c(patch_positions(cpp, std::bit_cast<PatchGrid>(*grid), from_c(*out)));
}

posenc_status posenc_resize_grid(const posenc_resize_spec* spec, const posenc_patch_grid* from,
                                 const posenc_patch_grid* to, const posenc_view* in, const posenc_view* out,
                                 const posenc_resize_options* options) {
  const Completed whole_spec(spec);
  const Completed whole_options(options);
  POSENC_NEED(spec, from, to, in, out, options);
  ResizeSpec cpp;
  pair_resize_fields(*spec, cpp, kFromC);
  return to_c(resize_grid(cpp, std::bit_cast<PatchGrid>(*from), std::bit_cast<PatchGrid>(*to), from_c(*in),
                          from_c(*out), {.threads = from_c(options->threads)}));
}
