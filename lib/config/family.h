#pragma once

// What differs by model family, as data. The rows are in tables/, and what only code can say is in quirks/. The rest of
// the reader has no model's name in it.

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "posenc/resize.h"
#include "posenc/rotary.h"

namespace posenc::config {

class Model;
struct Layer;
struct Draft;

using Names = std::string_view;  // with spaces between them
using Json = std::string_view;   // an object

// A row that holds only for some files of its model type. It comes before the row for the others.
struct Condition {
  std::string_view key = {};    // dots lead into objects
  std::string_view value = {};  // as JSON; empty: any
};

// For a file that leaves them out.
struct Sizes {
  int64_t hidden = 0;
  int64_t heads = 0;
  int64_t layers = 0;
  int64_t length = 0;  // max_position_embeddings
  int64_t head = 0;    // 0: hidden / heads. Of a latent head, the channels that do not rotate.
};

enum class Encoding { none, rotary, alibi, t5, other };  // of the layers; `left_out` says what `other` is
enum class Attention { causal, bidirectional, causal_if_decoder };

enum class Head {
  given,    // by head_dim, if the file has it
  divided,  // always hidden_size / num_attention_heads
  latent,   // qk_nope_head_dim channels, then qk_rope_head_dim that rotate
};

// Where the rotary keys are.
enum class Parameters {
  flat,          // in rope_parameters or rope_scaling, for all layers
  split,         // a base for each layer type, and rope_scaling for the full layers; or as `nested`
  split_scaled,  // rope_scaling reaches the sliding layers too
  nested,        // rope_parameters has an object for each layer type
  base_only,     // rope_theta
  none,
};

struct MultiAxis {
  AxisLayout layout = AxisLayout::none;
  int64_t sections[3] = {};  // the default mrope_section
};

inline constexpr Names kTypesWithoutAttention = "linear_attention mamba conv recurrent moe mlp";

struct LayerTypes {
  std::vector<bool> (*full)(const Model&) = nullptr;  // in a file without layer_types; null: all, and that is not read
  int64_t period = 1;
  std::string_view key = {};  // of the period or the list
  Names full_names = "full_attention attention hybrid qwen_sparse_attention";
  Names other_names = "sliding_attention";
  Names parameter_names = {};  // in rope_parameters, if they are not those above
};

// The usual rules for the full layers. They take the period or the list from the key.
std::vector<bool> all_layers(const Model& model);
std::vector<bool> no_layers(const Model& model);
std::vector<bool> last_of_period(const Model& model);
std::vector<bool> first_of_period(const Model& model);
std::vector<bool> listed(const Model& model);  // all, if there is no list
std::vector<bool> unlisted(const Model& model);
std::vector<bool> types_required(const Model& model);

enum class Windowed { no_layer, sliding_layers, every_layer };
struct Window {
  Windowed in = Windowed::no_layer;
  int64_t size = 0;           // the default sliding_window; 0: none
  bool needs_switch = false;  // use_sliding_window
};

enum class Padding { counted, by_id, by_mask };
struct Input {
  enum Kind { none, table, sinusoid, grid_of_image, grid_of_count };  // a grid's side is from image_size, or its rows

  Kind kind = none;
  const char* preset = nullptr;
  int64_t offset = 0;
  Padding padding = Padding::counted;
};

struct Bias {
  bool is_scaled = false;    // with the scores, by 1 / sqrt(head size)
  bool is_by_layer = false;  // each has a table of its own
};

struct Vision {
  PatchSpec patches = {};  // a `merge` above 1 is the default of spatial_merge_size
  ResizeSpec resize = {};
};

// An encoder whose keys are beside its decoder's.
struct Encoder {
  Json keys = {};
  int64_t layers = 0;               // 0: the decoder's default
  std::optional<Input> input = {};  // not given: the decoder's
};

// Code that takes the place of a step of the reader, which it may call, or that follows one.
struct Quirks {
  int64_t (*layer_count)(const Model&) = nullptr;
  void (*after_layers)(const Model&, std::span<Layer>) = nullptr;
  void (*after_windows)(const Model&, std::span<Layer>) = nullptr;
  void (*parameters)(Draft&) = nullptr;
  void (*head)(Draft&) = nullptr;
  void (*base)(Draft&) = nullptr;
  void (*span)(Draft&) = nullptr;
  void (*scaling)(Draft&) = nullptr;
  void (*after_rotary)(Draft&) = nullptr;
};

// What a row was made from. Only transformers' code is tested against, and only such a row inherits default sizes.
enum class Source { transformers, publisher, port };

// A field, a size, a quirk or a key of the JSON that a row leaves out is that of the row which it is like.
struct Family {
  Names model_types;
  Condition when = {};
  std::string_view like = "llama";
  Source source = Source::transformers;
  Sizes sizes = {};

  std::optional<Encoding> encoding = {};
  double base = 0;
  std::optional<Pairing> pairing = {};
  double fraction = 0;  // the default partial_rotary_factor; 0: the model has none
  std::optional<Head> head = {};
  Parameters parameters = Parameters::flat;
  Names schedules = {};  // those that the model has besides "default"; empty: all
  Json renamed = {};     // the model's own names for schedules
  MultiAxis axes = {};

  std::optional<Input> input = {};
  Bias bias = {};
  Attention attention = Attention::causal;
  LayerTypes types = {};
  Window window = {};
  std::optional<Vision> vision = {};
  Encoder encoder = {};
  Quirks quirks = {};

  Json defaults = {};  // of other keys that a file leaves out
  Json keys = {};      // a usual key's names here, first to last. If the usual name is not among them, it goes unused.
  Json parts = {};     // the model type of each object that holds another stack, if it may not say so itself
  Names leftovers = {};  // keys, or key=value, that the publisher's files hold and the publisher's code never reads
  std::string_view left_out = {};  // what the model does with positions that no spec says
  std::string_view note = {};

  bool has_parameters_by_type() const {
    return parameters == Parameters::split || parameters == Parameters::split_scaled ||
           parameters == Parameters::nested;
  }
};

// The tables.
std::span<const Family> decoder_families();
std::span<const Family> layered_families();
std::span<const Family> latent_families();
std::span<const Family> multimodal_families();
std::span<const Family> encoder_families();
std::span<const Family> audio_families();
std::span<const Family> own_code_families();
std::span<const Family> additive_families();
std::span<const Family> vision_families();

// All rows, or those of one model type with the conditional ones first.
std::vector<const Family*> all_rows();
std::vector<const Family*> rows_of(std::string_view model_type);

// The row, then the one that it is like, and so on.
std::vector<const Family*> lineage(const Family& row);

// With all that it inherits, but for the JSON.
Family completed(const Family& row);

}  // namespace posenc::config
