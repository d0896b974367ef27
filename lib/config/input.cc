#include "config/input.h"

#include <cmath>

#include "config/rotary.h"

namespace posenc::config {
namespace {

constexpr int64_t kMaxSide = 65536;      // in patches or pixels
constexpr int64_t kMaxDistance = 65536;  // of a T5Bias
constexpr int64_t kMaxHeads = 4096;      // of any bias

int64_t heads_of_bias(const Model& model) {
  return model.size("num_attention_heads", model.family.sizes.heads, 1, kMaxHeads);
}

// One model's grid says nothing of another's.
Field size_of_grid(const Model& model, std::string_view key) {
  return model.identity.is_borrowed ? model.in_file(key) : model[key];
}

// A size that is one number, or a list of a height and a width.
PatchGrid height_and_width(const Field& field) {
  if (!field.is_list()) return {.rows = field.integer(1, kMaxSide), .columns = field.integer(1, kMaxSide)};
  if (field.size() != 2) field.fail("must be a number, or a height and a width");
  return {.rows = field[0].integer(1, kMaxSide), .columns = field[1].integer(1, kMaxSide)};
}

PatchGrid trained_grid(const Model& model) {
  if (model.family.input->kind == Input::grid_of_count) {
    const auto side =
        static_cast<int64_t>(std::sqrt(size_of_grid(model, "num_position_embeddings").integer(1, kMaxLength)));
    return {.rows = side, .columns = side};
  }
  const PatchGrid image = height_and_width(size_of_grid(model, "image_size"));
  const PatchGrid patch = height_and_width(size_of_grid(model, "patch_size"));
  if (patch.rows > image.rows || patch.columns > image.columns) model["patch_size"].fail("must be at most image_size");
  return {.rows = image.rows / patch.rows, .columns = image.columns / patch.columns};
}

SinusoidSpec sinusoid_of(const Model& model, const Input& input, std::optional<int64_t> padding_id) {
  const Result<SinusoidSpec> preset = sinusoid_preset(input.preset, model.hidden_size());
  if (!preset.ok()) {
    model["hidden_size"].fail(std::string("does not suit the model's sinusoid: ") + preset.status().message());
    return {};
  }
  SinusoidSpec spec = preset.value();
  spec.offset = input.offset;
  spec.zero_position = padding_id;
  return spec;
}

}  // namespace

std::optional<PatchSpec> read_patches(const Model& model) {
  if (!model.family.vision) return std::nullopt;
  PatchSpec spec = model.family.vision->patches;
  if (spec.merge > 1) spec.merge = model["spatial_merge_size"].integer_or(spec.merge, 1, kMaxSide);
  if (model.default_of("num_register_tokens")) spec.leading_tokens += model["num_register_tokens"].integer(0, kMaxSide);
  return spec;
}

InputLayer read_input(const Model& model) {
  const Input input = model.family.input.value_or(Input());
  InputLayer layer;
  if (input.padding == Padding::by_id)  // it is a position too
    layer.padding_id =
        model["pad_token_id"].integer_or(1, 0, input.kind == Input::table ? model.max_positions() - 1 : kMaxPosition);
  if (input.kind == Input::table) {
    layer.table = LearnedTable{.rows = model.max_positions() + input.offset, .offset = input.offset};
  } else if (input.kind == Input::sinusoid) {
    layer.sinusoid = sinusoid_of(model, input, layer.padding_id);
  } else if (const std::optional<PatchSpec> patches = read_patches(model); patches && input.kind != Input::none) {
    const PatchGrid grid = trained_grid(model);
    if (patches->trailing_tokens != 0) {  // such a table is never resized
      layer.table = LearnedTable{.rows = grid.rows * grid.columns + patches->trailing_tokens};
    } else {
      layer.grid = LearnedGrid{.grid = grid, .resize = model.family.vision->resize};
      layer.grid->resize.merge = patches->merge;
    }
  }
  return layer;
}

LayerScheme read_bias(const Model& model, bool causal) {
  LayerScheme group;
  if (model.family.encoding == Encoding::alibi) {
    group.alibi =
        AlibiSpec{.heads = heads_of_bias(model), .max_bias = model["alibi_bias_max"].positive_or(AlibiSpec().max_bias)};
    if (model.family.bias.is_scaled) group.alibi->scale = 1 / std::sqrt(divided_head_dim(model, model.hidden_size()));
  } else if (model.family.encoding == Encoding::t5) {
    const int64_t buckets = model["relative_attention_num_buckets"].integer_or(32, 4, kMaxDistance);
    const int64_t exact = buckets / (causal ? 2 : 4);  // the distances that have a bucket each
    const Field distance = model["relative_attention_max_distance"];
    if (!distance && exact >= 128) distance.fail("is missing, and its default of 128 is too small for the buckets");
    group.t5 = T5Buckets{.buckets = buckets,
                         .heads = heads_of_bias(model),
                         .max_distance = distance.integer_or(128, exact + 1, kMaxDistance),
                         .bidirectional = !causal,
                         .shared = !model.family.bias.is_by_layer};
  }
  return group;
}

}  // namespace posenc::config
