// DeepSeek and its kin, which rotate the end of each head.

#include "config/tables/rows.h"

namespace posenc::config {
namespace {

constexpr std::string_view kIndexer =
    "an indexer, with rotated queries and keys of its own, picks the keys that a query sees";

constexpr Family kLatent[] = {
    {.model_types = "axk1", .like = "deepseek_v3", .sizes = {.heads = 64, .length = 32768}},
    {.model_types = "axk2",
     .like = "deepseek_v32",
     .sizes = {.hidden = 2048, .heads = 32, .layers = 48, .length = 131072, .head = 64},
     .defaults = R"({"qk_rope_head_dim": 32})"},
    {.model_types = "deepseek_v2", .sizes = {.head = 128}, .pairing = Pairing::adjacent, .head = Head::latent},
    {.model_types = "deepseek_v3",
     .like = "deepseek_v2",
     .sizes = {.hidden = 7168, .heads = 128, .layers = 61, .length = 4096},
     .pairing = Pairing::deinterleave,
     .quirks = {.after_rotary = deepseek_pairing}},
    {.model_types = "deepseek_v32",
     .like = "deepseek_v2",
     .sizes = {.hidden = 7168, .heads = 128, .layers = 61, .length = 163840},
     .pairing = Pairing::deinterleave,
     .left_out = kIndexer},
    {.model_types = "deepseek_v4",
     .sizes = {.heads = 64, .layers = 43, .length = 1048576, .head = 512},
     .pairing = Pairing::adjacent,
     .fraction = 0.125,
     .parameters = Parameters::split,
     .types = {.full = deepseek_v4_types,
               .full_names = "heavily_compressed_attention compressed_sparse_attention",
               .parameter_names = "main compress"},
     .window = every_layer(128),
     .quirks = {.after_layers = deepseek_v4_layers,
                .parameters = deepseek_v4_parameters,
                .base = deepseek_v4_base,
                .span = deepseek_v4_span,
                .scaling = deepseek_v4_scaling},
     .defaults = R"({"rope_theta": 1e4, "compress_rope_theta": 1.6e5})",
     .left_out = "its values are its rotated keys, and its output is rotated back at the query's position; beside the "
                 "window, a query sees compressed keys, which an indexer may pick"},
    {.model_types = "glm4_moe_lite",
     .like = "deepseek_v3",
     .sizes = {.hidden = 2048, .heads = 20, .layers = 47, .length = 202752, .head = 192},
     .keys = R"({"qk_rope_head_dim": ["head_dim", "qk_rope_head_dim"]})"},
    {.model_types = "glm_moe_dsa",
     .like = "deepseek_v32",
     .sizes = {.hidden = 6144, .heads = 64, .layers = 78, .length = 202752, .head = 192}},
    {.model_types = "hy_v4",
     .like = "deepseek_v32",
     .sizes = {.hidden = 2816, .heads = 32, .layers = 34, .length = 262144, .head = 192},
     .pairing = Pairing::half},
    {.model_types = "longcat_flash",
     .like = "deepseek_v2",
     .sizes = {.hidden = 6144, .heads = 64, .layers = 28, .length = 131072},
     .base = 1e7,
     .pairing = Pairing::deinterleave,
     .keys = R"({"num_hidden_layers": ["num_layers", "num_hidden_layers"]})"},
    {.model_types = "minicpm3",
     .like = "deepseek_v2",
     .sizes = {.hidden = 2560, .heads = 40, .layers = 62, .length = 32768, .head = 64},
     .pairing = Pairing::half,
     .defaults = R"({"qk_rope_head_dim": 32})"},
    {.model_types = "mistral4",
     .like = "deepseek_v3",
     .sizes = {.hidden = 4096, .heads = 32, .layers = 36, .length = 1048576, .head = 64},
     .quirks = {.after_rotary = mistral4_pairing_and_scale},
     .defaults = R"({"rope_parameters": {"rope_type": "yarn", "rope_theta": 1e4, "factor": 128, "mscale": 1,
         "mscale_all_dim": 1, "original_max_position_embeddings": 8192, "llama_4_scaling_beta": 0.1}})"},
    {.model_types = "youtu",
     .like = "deepseek_v3",
     .sizes = {.hidden = 2048, .heads = 16, .layers = 32, .length = 131072}},
};

}  // namespace

std::span<const Family> latent_families() { return kLatent; }

}  // namespace posenc::config
