#include "config/layers.h"
#include "config/quirks/quirks.h"

namespace posenc::config {
namespace {

// For a window that is given as its whole width.
void look_both_ways(Layers layers, int64_t width, int64_t extra_distance = 0) {
  for (Layer& layer : layers) {
    layer.causal = false;
    if (!layer.full && width != 0) layer.window = width / 2 + extra_distance + 1;
  }
}

}  // namespace

void gemma3_windows(const Model& model, Layers layers) {
  if (model["use_bidirectional_attention"].flag_or(false)) look_both_ways(layers, sliding_window(model));
}

void gemma4_windows(const Model& model, Layers layers) {
  const Field which = model["use_bidirectional_attention"];
  if (which && which.text() == "all") look_both_ways(layers, sliding_window(model), 1);
}

void t5gemma2_encoder_windows(const Model& model, Layers layers) { look_both_ways(layers, sliding_window(model)); }

void llama4_chunks(const Model& model, Layers layers) {
  constexpr const char* kKey = "attention_chunk_size";
  const int64_t size = model.in_file(kKey).is_null() ? 0 : model[kKey].integer_or(0, 1, kMaxLength);
  for (Layer& layer : layers) layer.chunk = layer.full ? 0 : size;
}

void longformer_windows(const Model& model, Layers layers) {
  const Field width = model["attention_window"];
  for (int64_t i = 0; i < std::ssize(layers); ++i)
    layers[i].window = (width.is_list() ? width[i] : width).integer(2, kMaxLength) / 2 + 1;
}

void longt5_windows(const Model& model, Layers layers) {
  for (Layer& layer : layers) layer.window = model.is_encoder ? model["local_radius"].integer(0, kMaxLength) + 1 : 0;
}

// local_attention is twice the distance.
void modernbert_windows(const Model& model, Layers layers) {
  if (sliding_window(model) != 0) return;
  const int64_t half = model["local_attention"].integer(2, kMaxLength) / 2;
  for (Layer& layer : layers) layer.window = layer.full ? 0 : layer.causal ? half : half + 1;
}

// It counts the keys before the query, and -1 means all.
void mpt_windows(const Model& model, Layers layers) {
  if (const Field prefix = model["attn_config.prefix_lm"]; prefix.flag_or(false))
    prefix.fail("lets a prefix be seen both ways, which is not read", StatusCode::unsupported);
  if (const Field table = model["learned_pos_emb"]; model.family.encoding != Encoding::alibi && !table.flag_or(true))
    table.fail("is false, and so is attn_config.alibi; a model with neither is not read", StatusCode::unsupported);
  for (Layer& layer : layers)
    layer.window = model["attn_config.sliding_window_size"].integer_or(-1, -1, kMaxLength) + 1;
}

}  // namespace posenc::config
