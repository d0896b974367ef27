#pragma once

// All that a config.json says of a model's positions (CMake: posenc::config). See docs/scheme.md.

#include <algorithm>

#include "posenc/bias.h"
#include "posenc/config.h"
#include "posenc/resize.h"
#include "posenc/sinusoid.h"

namespace posenc {

// A weight for a PositionTable: position p reads row p + offset.
struct LearnedTable {
  int64_t rows = 0;
  int64_t offset = 0;
};

// A weight for resize_grid(), with a row for each patch of the grid that the tower was trained on.
struct LearnedGrid {
  PatchGrid grid = {};
  ResizeSpec resize = {};
};

// What is added to the embeddings: at most one of the first three.
struct InputLayer {
  std::optional<SinusoidSpec> sinusoid = {};
  std::optional<LearnedTable> table = {};
  std::optional<LearnedGrid> grid = {};
  std::optional<int64_t> padding_id = {};  // for EmbedOptions
};

// A T5Spec, but for its table, which is a weight of [buckets, heads].
struct T5Buckets {
  int64_t buckets = 0;
  int64_t heads = 0;
  int64_t max_distance = 0;
  bool bidirectional = false;
  bool shared = true;  // the first layer's table serves them all
};

// Layers that treat positions alike. They have at most one of the three encodings.
struct LayerScheme {
  std::vector<int64_t> layers = {};
  bool attends = true;  // false: they have no softmax self-attention, and the fields below say nothing
  std::optional<RotarySpec> rotary = {};
  std::optional<AlibiSpec> alibi = {};
  std::optional<T5Buckets> t5 = {};
  bool causal = true;
  int64_t window = 0;           // for AttendOptions: a query sees keys fewer than this many positions away; 0: all
  int64_t chunk = 0;            // a query at p sees keys at k only if p / chunk == k / chunk; 0: all
  QueryScale query_scale = {};  // for AttendOptions, in layers without rotation (Llama 4)
};

// An input layer and the layers after it: a text model, an encoder, a vision tower, a codec.
struct Stack {
  std::string path = {};  // of its keys, such as "text_config"; empty at the top level
  std::string model_type = {};
  bool is_encoder = false;  // of an encoder and a decoder that share their keys, as in T5
  int64_t first_position = 0;
  bool skips_masked = false;              // positions count only the tokens that the attention mask keeps (OPT)
  std::optional<PatchSpec> patches = {};  // for patch_positions(), in a stack of image patches
  InputLayer input = {};
  std::vector<LayerScheme> groups = {};

  // Null if there is no such layer.
  const LayerScheme* layer(int64_t index) const {
    for (const LayerScheme& group : groups) {
      if (std::binary_search(group.layers.begin(), group.layers.end(), index)) return &group;
    }
    return nullptr;
  }
};

struct PositionalScheme {
  std::vector<Stack> stacks = {};          // the first is the one that parse_rotary_layers() reads
  std::optional<PromptSpec> prompt = {};   // for prompt_positions(), in a model with M-RoPE
  std::vector<std::string> left_out = {};  // names each use of positions that the fields do not describe
  std::vector<std::string> notes = {};     // a sentence for each thing that may surprise

  // The first stack of patches, or null.
  const Stack* vision() const {
    for (const Stack& stack : stacks) {
      if (stack.patches) return &stack;
    }
    return nullptr;
  }
};

// `options.layer` and `options.family` are about the first stack.
POSENC_API Result<PositionalScheme> parse_positional_scheme(std::string_view json, const ConfigOptions& options = {});

}  // namespace posenc
