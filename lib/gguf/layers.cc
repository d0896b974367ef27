#include "config/model.h"
#include "gguf/model.h"

namespace posenc::gguf {
namespace {

using config::Field;
using config::kMaxLayers;
using config::kMaxLength;

// A key that is one number for all the layers, or an array of one for each.
std::vector<int64_t> per_layer(const Field& key, int64_t layers, int64_t most) {
  if (key.is_list() && key.size() != layers)
    key.fail("must have a value for each of " + std::to_string(layers) + " layers");
  std::vector<int64_t> values(layers);
  for (int64_t i = 0; i < layers; ++i) values[i] = (key.is_list() ? key[i] : key).integer(0, most);
  return values;
}

// 1 for every layer but the first or the last of each period.
std::vector<int64_t> all_but_one_in(int64_t period, int64_t layers, bool first = false) {
  std::vector<int64_t> marks(layers);
  for (int64_t i = 0; i < layers; ++i) marks[i] = i % period != (first ? 0 : period - 1);
  return marks;
}

bool has_window(const Model& model) {
  const Window window = model.architecture.sliding.window;
  if (window == Window::never) return false;
  if (window == Window::always) return true;
  const int64_t if_absent = window == Window::unless_zero ? 1 : 0;
  return model.keys["attention.sliding_window"].integer_or(if_absent, 0, UINT32_MAX) > 0;
}

std::vector<int64_t> sliding_layers(const Model& model, int64_t layers) {
  if (!has_window(model)) return std::vector<int64_t>(layers);
  const Sliding& sliding = model.architecture.sliding;
  const Field pattern = model.keys["attention.sliding_window_pattern"];
  if (pattern.is_list()) return per_layer(pattern, layers, 1);
  if (sliding.period != 0)
    return all_but_one_in(pattern.integer_or(sliding.period, 1, kMaxLength), layers, sliding.global_first);
  pattern.fail("must be an array that marks the sliding layers");
  return std::vector<int64_t>(layers);
}

std::vector<int64_t> recurrent_layers(const Model& model, int64_t layers) {
  if (model.architecture.rotating != Rotating::full_attention) return std::vector<int64_t>(layers);
  if (const Field listed = model.keys["attention.recurrent_layers"]) return per_layer(listed, layers, 1);
  return all_but_one_in(model.keys["full_attention_interval"].integer_or(4, 1, kMaxLength), layers);
}

}  // namespace

std::vector<LayerKind> read_layers(const Model& model) {
  const config::Object& keys = model.keys;
  const Architecture& architecture = model.architecture;
  const Rotating rotating = architecture.rotating;
  const int64_t blocks = keys["block_count"].integer(1, kMaxLayers);
  const int64_t layers = blocks - keys["nextn_predict_layers"].integer_or(0, 0, blocks - 1);

  // Elsewhere this flag says only how the model was trained.
  const Field finetuned = keys["rope.scaling.finetuned"];
  if (finetuned.integer_or(1, 0, 1) == 0 && rotating == Rotating::if_finetuned)
    finetuned.fail("is false, so this model has no rotary encoding", StatusCode::no_rotary);

  const std::vector<int64_t> heads = per_layer(keys["attention.head_count"], blocks, kMaxLength);
  const Field kv = keys["attention.head_count_kv"];
  const std::vector<int64_t> key_heads = kv ? per_layer(kv, blocks, kMaxLength) : heads;
  const std::vector<int64_t> sliding = sliding_layers(model, blocks);
  const std::vector<int64_t> recurrent = recurrent_layers(model, blocks);
  const bool skips_fourth =
      rotating == Rotating::three_of_four && (architecture.sliding.window != Window::unless_zero || has_window(model));

  std::vector<LayerKind> kinds;
  for (int64_t i = 0; i < layers; ++i) {
    const bool attends = heads[i] > 0 && key_heads[i] > 0 && !recurrent[i];
    const bool skips = (skips_fourth && i % 4 == 3) || (rotating == Rotating::sliding && !sliding[i]);
    kinds.push_back(!attends || skips ? LayerKind::unrotated : sliding[i] ? LayerKind::sliding : LayerKind::global);
  }
  return kinds;
}

}  // namespace posenc::gguf
