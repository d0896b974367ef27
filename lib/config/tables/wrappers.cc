// Models that nest their text model.

#include "config/wrapper.h"

namespace posenc::config {
namespace {

// One whose text model is of this type, whatever the nested object says.
constexpr Wrapper around(Names model_types, std::string_view text_type) {
  return {.model_types = model_types, .text_type = text_type, .is_forced = true};
}

// One that places images and video as Qwen2-VL does. Its tower may not name its type.
constexpr Wrapper with_mrope(Wrapper wrapper, VideoTime video_time, Json tower) {
  wrapper.video_time = video_time;
  wrapper.parts = tower;
  return wrapper;
}

constexpr Wrapper maybe_flat(Wrapper wrapper) {
  wrapper.flat = Flat::allowed;
  return wrapper;
}

constexpr std::string_view kImageSeesItself = "the tokens of an image may see each other";

constexpr Wrapper kWrappers[] = {
    // Around any text model, which need not say its type if it is this one
    {.model_types = "aya_vision cohere2_vision", .text_type = "cohere2"},
    {.model_types = "blip-2 instructblip instructblipvideo", .text_type = "opt"},
    {.model_types = "cosmos3_omni", .text_type = "qwen3_vl_text"},
    {.model_types = "deepseek_vl deepseek_vl_hybrid idefics3 janus llava llava_next llava_next_video perception_lm "
                    "smolvlm video_llava vipllava",
     .text_type = "llama"},
    {.model_types = "audioflamingo3 fast_vlm got_ocr2 internvl llava_onevision ovis2 pp_chart2table qwen2_audio "
                    "vibevoice vibevoice_asr video_llama_3",
     .text_type = "qwen2"},
    {.model_types = "exaone4_5", .text_type = "exaone4"},
    {.model_types = "fun_asr_nano lighton_ocr qianfan_ocr qwen3_asr", .text_type = "qwen3"},
    {.model_types = "fuyu", .text_type = "persimmon"},
    {.model_types = "gemma4_assistant",
     .text_type = "gemma4_text",
     .left_out = "its keys are another model's, already rotated"},
    {.model_types = "gemma4_unified_assistant",
     .text_type = "gemma4_unified_text",
     .left_out = "its keys are another model's, already rotated"},
    {.model_types = "glmasr",
     .text_type = "llama",
     .defaults = R"({"hidden_size": 2048, "num_attention_heads": 16, "num_hidden_layers": 28,
         "max_position_embeddings": 8192, "rope_parameters": {"rope_theta": 1e4}})"},
    {.model_types = "glmga", .text_type = "glm4v_text"},
    {.model_types = "granite_speech granite_speech_plus granite4_vision", .text_type = "granite"},
    {.model_types = "idefics2 mistral3", .text_type = "mistral"},
    {.model_types = "kimi_k25 kimi_vl", .text_type = "deepseek_v3"},
    {.model_types = "lfm2_vl", .text_type = "lfm2"},
    {.model_types = "minicpmv4_6", .text_type = "qwen3_5_text"},
    {.model_types = "musicflamingo",
     .text_type = "qwen2",
     .leftovers = "rope_parameters",
     .left_out = "it rotates its audio features by their time"},
    {.model_types = "paligemma", .text_type = "gemma", .first_position = 1, .left_out = "its prefix is seen both ways"},
    {.model_types = "pe_audio pe_audio_video pe_video",
     .text_type = "modernbert",
     .defaults = R"({"hidden_size": 1024, "num_attention_heads": 16, "num_hidden_layers": 22})"},
    {.model_types = "shieldgemma2", .text_type = "gemma3_text", .left_out = kImageSeesItself},
    {.model_types = "voxtral",
     .text_type = "llama",
     .defaults = R"({"hidden_size": 3072, "num_hidden_layers": 30, "max_position_embeddings": 131072,
         "head_dim": 128, "rope_theta": 1e8})"},
    {.model_types = "voxtral_realtime",
     .text_type = "voxtral_realtime_text",
     .defaults = R"({"hidden_size": 3072, "num_hidden_layers": 26, "head_dim": 128, "rope_theta": 1e6,
         "sliding_window": 8192})"},

    // Around a text model of their own
    around("aria", "aria_text"),
    {.model_types = "clip",
     .text_type = "clip_text_model",
     .is_forced = true,
     .parts = R"({"vision_config": "clip_vision_model"})"},
    around("clvp", "clvp_encoder"),
    around("cohere_compass", "cohere_compass_text"),
    around("cosmos3_edge", "cosmos3_edge_text"),
    around("deepseek_ocr2", "deepseek_ocr2_text"),
    around("diffusion_gemma", "diffusion_gemma_text"),
    around("emu3", "emu3_text_model"),
    maybe_flat(around("ernie4_5_vl_moe", "ernie4_5_vl_moe_text")),
    {.model_types = "gemma3", .text_type = "gemma3_text", .is_forced = true, .left_out = kImageSeesItself},
    around("gemma3n", "gemma3n_text"),
    {.model_types = "gemma4", .text_type = "gemma4_text", .is_forced = true, .left_out = kImageSeesItself},
    {.model_types = "gemma4_unified",
     .text_type = "gemma4_unified_text",
     .is_forced = true,
     .left_out = kImageSeesItself},
    maybe_flat(around("glm_image", "glm_image_text")),
    maybe_flat(around("glm_ocr", "glm_ocr_text")),
    {.model_types = "hunyuan_vl", .text_type = "hunyuan_vl_text", .is_forced = true, .flat = Flat::overriding},
    {.model_types = "llama4",
     .text_type = "llama4_text",
     .is_forced = true,
     .parts = R"({"vision_config": "llama4_vision_model"})"},
    around("minimax_m3_vl", "minimax_m3_vl_text"),
    around("mllama", "mllama_text_model"),
    around("modernvbert", "modernbert"),
    around("muse_glimmer", "muse_glimmer_text"),
    maybe_flat(around("paddleocr_vl", "paddleocr_vl_text")),
    around("qwen2_5_omni_thinker", "qwen2_5_omni_text"),
    around("qwen3_omni_moe_talker", "qwen3_omni_moe_talker_text"),
    around("qwen3_omni_moe_thinker", "qwen3_omni_moe_text"),
    around("qwen4_exp", "qwen4_exp_text"),
    {.model_types = "siglip",
     .text_type = "siglip_text_model",
     .is_forced = true,
     .parts = R"({"vision_config": "siglip_vision_model"})"},
    {.model_types = "siglip2",
     .text_type = "siglip2_text_model",
     .is_forced = true,
     .parts = R"({"vision_config": "siglip2_vision_model"})"},
    maybe_flat(around("step3p7", "step3p5")),
    around("t5gemma2_encoder", "t5gemma2_text"),

    // With the prompts of prompt_positions()
    with_mrope(around("glm46v", "glm4v_text"), VideoTime::stamped, R"({"vision_config": "glm4v_vision"})"),
    with_mrope(maybe_flat(around("glm4v", "glm4v_text")), VideoTime::stamped, R"({"vision_config": "glm4v_vision"})"),
    with_mrope(maybe_flat(around("glm4v_moe", "glm4v_moe_text")), VideoTime::stamped,
               R"({"vision_config": "glm4v_moe_vision"})"),
    with_mrope(maybe_flat(around("qwen2_5_vl", "qwen2_5_vl_text")), VideoTime::seconds,
               R"({"vision_config": "qwen2_5_vl_vision"})"),
    with_mrope(maybe_flat(around("qwen2_vl", "qwen2_vl_text")), VideoTime::frames,
               R"({"vision_config": "qwen2_vl_vision"})"),
    with_mrope(around("qwen3_5", "qwen3_5_text"), VideoTime::stamped, R"({"vision_config": "qwen3_5_vision"})"),
    with_mrope(around("qwen3_5_moe", "qwen3_5_moe_text"), VideoTime::stamped,
               R"({"vision_config": "qwen3_5_moe_vision"})"),
    with_mrope(around("qwen3_vl", "qwen3_vl_text"), VideoTime::stamped, R"({"vision_config": "qwen3_vl_vision"})"),
    with_mrope(around("qwen3_vl_moe", "qwen3_vl_moe_text"), VideoTime::stamped,
               R"({"vision_config": "qwen3_vl_moe_vision"})"),

    // Under another key
    {.model_types = "blt",
     .key = "global_config",
     .text_type = "blt_global_transformer",
     .is_forced = true,
     .parts = R"({"decoder_config": "blt_local_decoder", "encoder_config": "blt_local_encoder",
         "patcher_config": "blt_patcher"})",
     .leftovers = "rope_parameters rope_theta"},
    {.model_types = "colmodernvbert", .key = "vlm_config", .text_type = "modernvbert"},
    {.model_types = "colpali", .key = "vlm_config", .text_type = "paligemma", .parts = R"({"text_config": null})"},
    {.model_types = "colqwen2", .key = "vlm_config", .text_type = "qwen2_vl"},
    {.model_types = "dia",
     .key = "decoder_config",
     .text_type = "dia_decoder",
     .is_forced = true,
     .parts = R"({"encoder_config": "dia_encoder"})"},
    {.model_types = "encoder-decoder nougat speech-encoder-decoder vision-encoder-decoder", .key = "decoder"},
    {.model_types = "esmfold2", .key = "esmc_config", .text_type = "esmc", .is_forced = true},
    {.model_types = "internvl_chat", .key = "llm_config"},
    {.model_types = "lasr_ctc", .key = "encoder_config", .text_type = "lasr_encoder", .is_forced = true},
    {.model_types = "musicgen musicgen_melody", .key = "decoder", .text_type = "musicgen_decoder", .is_forced = true},
    {.model_types = "pi0",
     .key = "vlm_config",
     .text_type = "paligemma",
     .first_position = 0},  // it passes its own ids
    {.model_types = "qwen2_5_omni",
     .key = "thinker_config",
     .text_type = "qwen2_5_omni_thinker",
     .is_forced = true,
     .parts = R"({"talker_config": "qwen2_5_omni_talker", "token2wav_config": "qwen2_5_omni_token2wav"})"},
    {.model_types = "qwen2_5_omni_token2wav", .key = "dit_config", .text_type = "qwen2_5_omni_dit", .is_forced = true},
    {.model_types = "qwen3_omni_moe",
     .key = "thinker_config",
     .text_type = "qwen3_omni_moe_thinker",
     .is_forced = true,
     .parts = R"({"talker_config": "qwen3_omni_moe_talker", "code2wav_config": "qwen3_omni_moe.code2wav"})"},
    {.model_types = "rag", .key = "generator"},
    {.model_types = "t5gemma",
     .key = "decoder",
     .text_type = "t5_gemma_module",
     .is_forced = true,
     .defaults = R"({"is_decoder": true})",
     .parts = R"({"encoder": "t5_gemma_module"})"},
    {.model_types = "t5gemma2",
     .key = "decoder",
     .text_type = "t5gemma2_decoder",
     .is_forced = true,
     .parts = R"({"encoder": "t5gemma2_encoder"})"},
};

}  // namespace

std::span<const Wrapper> wrappers() { return kWrappers; }

}  // namespace posenc::config
