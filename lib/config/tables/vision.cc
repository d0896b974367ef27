// Vision towers and diffusion transformers. Each attends within one image, or one frame.

#include <numbers>

#include "config/tables/rows.h"

namespace posenc::config {
namespace {

constexpr Json kQwenKeys =
    R"({"num_attention_heads": ["num_attention_heads", "num_heads"], "num_hidden_layers": ["depth"]})";
constexpr MultiAxis kAxial{.layout = AxisLayout::axial};
constexpr PatchSpec kMerged{.merge = 2};
constexpr PatchSpec kAfterClassToken{.leading_tokens = 1};

constexpr Family kVision[] = {
    // With rotation
    {.model_types = "pixtral",
     .sizes = {.hidden = 1024, .heads = 16, .layers = 24},
     .head = Head::divided,
     .schedules = "default",
     .renamed = R"({"axial": "default"})",
     .axes = {.layout = AxisLayout::pixtral},
     .attention = Attention::bidirectional,
     .vision = Vision()},
    {.model_types = "dinov3_vit",
     .like = "pixtral",
     .sizes = {.hidden = 384, .heads = 6, .layers = 12},
     .base = 100,
     .parameters = Parameters::base_only,
     .axes = kAxial,
     .vision = Vision{.patches = {.extent = 2 * std::numbers::pi, .leading_tokens = 1}},
     .defaults = R"({"num_register_tokens": 0})",
     .leftovers = "pos_embed_jitter pos_embed_rescale pos_embed_shift"},
    {.model_types = "FluxTransformer2DModel",
     .like = "WanTransformer3DModel",
     .quirks = {.layer_count = flux_layer_count, .after_rotary = flux_axes},
     .defaults = R"({"num_layers": 19, "num_single_layers": 38, "axes_dims_rope": [16, 56, 56]})",
     .note = "text tokens come first, at 0 on every axis; its time step has the sinusoid of the preset ggml-timestep"},
    {.model_types = "gemma4_vision",
     .like = "pixtral",
     .sizes = {.hidden = 768, .heads = 12, .layers = 16, .head = 64},
     .base = 100,
     .head = Head::given,
     .axes = kAxial,
     .vision = Vision{.patches = {.axes = PatchAxes::column_row}},
     .quirks = {.after_rotary = pair_within_each_axis},
     .leftovers = "position_embedding_size",
     .left_out = "its input layer adds a learned row for a patch's column, and another for its row"},
    {.model_types = "glm4v_vision glm4v_moe_vision",
     .like = "qwen3_vl_vision",
     .sizes = {.hidden = 1536, .heads = 12, .layers = 24},
     .input = Input{.kind = Input::grid_of_image},
     .vision = Vision{.patches = kMerged, .resize = {.filter = Filter::bicubic}},
     .defaults = R"({"image_size": 336, "patch_size": 14})"},
    {.model_types = "llama4_vision_model",
     .like = "pixtral",
     .sizes = {.hidden = 768, .layers = 34},
     .pairing = Pairing::adjacent,
     .axes = kAxial,
     .input = Input{.kind = Input::grid_of_image},
     .vision = Vision{.patches = {.axes = PatchAxes::column_row, .first = 1, .trailing_tokens = 1}},
     .defaults = R"({"image_size": 448, "patch_size": 14})"},
    {.model_types = "qwen2_5_vl_vision qwen2_5_omni_vision_encoder",
     .like = "qwen3_vl_vision",
     .sizes = {.hidden = 3584, .layers = 32},
     .input = Input(),
     .left_out = "outside fullatt_block_indexes, a query sees only its own square of window_size pixels"},
    {.model_types = "qwen2_vl_vision",
     .like = "qwen3_vl_vision",
     .sizes = {.hidden = 1280, .layers = 32},
     .input = Input(),
     .keys = R"({"hidden_size": ["embed_dim"]})"},
    {.model_types =
         "qwen3_vl_vision qwen3_vl_moe_vision qwen3_5_vision qwen3_5_moe_vision qwen3_omni_moe_vision_encoder",
     .like = "pixtral",
     .sizes = {.hidden = 1152, .layers = 27},
     .axes = kAxial,
     .input = Input{.kind = Input::grid_of_count},
     .vision = Vision{.patches = kMerged, .resize = {.align_corners = true}},
     .defaults = R"({"num_position_embeddings": 2304})",
     .keys = kQwenKeys,
     .leftovers = "apply_vit_abs_pos_embed=true"},
    {.model_types = "WanTransformer3DModel",
     .like = "pixtral",
     .sizes = {.layers = 40, .head = 128},
     .pairing = Pairing::adjacent,
     .head = Head::given,
     .parameters = Parameters::none,
     .axes = kAxial,
     .vision = Vision{.patches = {.axes = PatchAxes::frame_row_column}},
     .quirks = {.after_rotary = wan_axes},
     .keys = R"({"head_dim": ["attention_head_dim"], "num_hidden_layers": ["num_layers"]})",
     .leftovers = "rope_max_seq_len",
     .note = "its time step has the sinusoid of the preset ggml-timestep"},

    // With only a learned grid
    {.model_types = "clip_vision_model", .like = "vit", .defaults = R"({"patch_size": 32})"},
    {.model_types = "dinov2", .like = "vit", .defaults = R"({"patch_size": 14})"},
    {.model_types = "dinov2_with_registers",
     .like = "vit",
     .vision = Vision{.patches = kAfterClassToken,
                      .resize = {.filter = Filter::bicubic, .antialias = true, .leading_tokens = 1}},
     .defaults = R"({"num_register_tokens": 4})",
     .note = "the register tokens go in after the class token, and have no row in the grid"},
    {.model_types = "siglip2_vision_model",
     .like = "vit",
     .input = Input{.kind = Input::grid_of_count},
     .vision = Vision{.resize = {.antialias = true}},
     .defaults = R"({"num_position_embeddings": 256})",
     .keys = R"({"num_position_embeddings": ["num_patches"]})"},
    {.model_types = "siglip_vision_model", .like = "vit", .vision = Vision{.resize = {.filter = Filter::bicubic}}},
    {.model_types = "vit",
     .like = "albert",
     .input = Input{.kind = Input::grid_of_image},
     .vision = Vision{.patches = kAfterClassToken, .resize = {.filter = Filter::bicubic, .leading_tokens = 1}},
     .defaults = R"({"image_size": 224, "patch_size": 16})"},
};

}  // namespace

std::span<const Family> vision_families() { return kVision; }

}  // namespace posenc::config
