// Any metadata is refused with a printable message, or gives specs that create() takes and layers that come once each.

#include "posenc/gguf.h"

#include <fuzzer/FuzzedDataProvider.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numeric>

namespace {

// One of each kind of row.
constexpr const char* kNames[] = {"llama",   "llama4", "mistral3", "qwen2vl",     "qwen35",
                                  "gemma3",  "gemma4", "cohere2",  "deepseek2",   "glm4",
                                  "granite", "olmo2",  "phi3",     "modern-bert", "bloom"};
constexpr const char* kKeys[] = {"block_count",
                                 "context_length",
                                 "embedding_length",
                                 "nextn_predict_layers",
                                 "full_attention_interval",
                                 "attention.head_count",
                                 "attention.head_count_kv",
                                 "attention.key_length",
                                 "attention.key_length_mla",
                                 "attention.key_length_swa",
                                 "attention.recurrent_layers",
                                 "attention.sliding_window",
                                 "attention.sliding_window_pattern",
                                 "attention.temperature_length",
                                 "attention.temperature_scale",
                                 "rope.dimension_count",
                                 "rope.dimension_count_swa",
                                 "rope.dimension_sections",
                                 "rope.freq_base",
                                 "rope.freq_base_swa",
                                 "rope.scale_linear",
                                 "rope.scaling.attn_factor",
                                 "rope.scaling.factor",
                                 "rope.scaling.finetuned",
                                 "rope.scaling.original_context_length",
                                 "rope.scaling.type",
                                 "rope.scaling.yarn_attn_factor",
                                 "rope.scaling.yarn_beta_fast",
                                 "rope.scaling.yarn_log_multiplier"};
constexpr double kNumbers[] = {0, 1, 2, 3, 4, 8, 0.1, -1, 4096, 65536, 0x1p31, 1e19, 1e-320, 1e308, NAN, INFINITY};

posenc::GgufMetadata draw(FuzzedDataProvider& bytes) {
  const std::string name = bytes.PickValueInArray(kNames);
  const std::string prefix = name + ".";
  posenc::GgufMetadata metadata{.numbers = {{prefix + "block_count", 4},
                                            {prefix + "context_length", 4096},
                                            {prefix + "embedding_length", 8},
                                            {prefix + "attention.head_count", 1}},
                                .strings = {{"general.architecture", name}}};
  while (bytes.remaining_bytes() > 0) {
    const std::string key = prefix + bytes.PickValueInArray(kKeys);
    const double number = bytes.PickValueInArray(kNumbers);
    metadata.numbers.erase(key);
    switch (bytes.ConsumeIntegralInRange(0, 6)) {
      case 0: metadata.numbers[key] = number; break;
      case 1: metadata.arrays[key].push_back(number); break;
      case 2: metadata.strings[key] = bytes.PickValueInArray({"none", "yarn", "longrope", "\x1b"}); break;
      case 3: metadata.rope_freqs.assign(4, static_cast<float>(number)); break;
      case 4: metadata.rope_factors_long.assign(4, static_cast<float>(number)); break;
      case 5: metadata.rope_factors_short.push_back(static_cast<float>(number)); break;
      default: break;
    }
  }
  return metadata;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace posenc;
  FuzzedDataProvider bytes(data, size);
  const Result<std::vector<LayerGroup>> groups = read_gguf_layers(draw(bytes), {.length = 9000});
  if (!groups.ok()) {
    const std::string_view message = groups.status().message();
    if (message.empty() || std::ranges::any_of(message, [](char byte) { return byte < ' ' || byte > '~'; }))
      std::abort();
    return 0;
  }
  std::vector<int64_t> layers;
  for (const LayerGroup& group : groups.value()) {
    layers.insert(layers.end(), group.layers.begin(), group.layers.end());
    if (group.spec) Rotary::create(*group.spec).status().or_abort();
  }
  std::vector<int64_t> all(layers.size());
  std::iota(all.begin(), all.end(), 0);
  std::ranges::sort(layers);
  if (layers.empty() || layers != all) std::abort();
  return 0;
}
