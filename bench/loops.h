#pragma once

// The two yardsticks, compiled for each of posenc's ISAs.
// A plain loop is what an engine's author would write: a cached table, full vectors and no checks.
// The floor moves the same bytes and computes nothing.

#include <cstdint>
#include <span>
#include <string_view>

#include "posenc/encode.h"
#include "posenc/rotary.h"

namespace posenc::bench {

// A plain loop's rows are packed and a multiple of this long: two vectors of the widest ISA.
inline constexpr int64_t kPlainMultiple = 32;

inline constexpr int64_t kCacheLineBytes = 64;

struct RotationJob {
  const void* in;
  void* out;
  // For each token, its cosines and then its sines: one of each for a pair. For adjacent pairs there is one of each
  // for a channel, and every second sine is negated.
  const float* table;
  int64_t tokens;
  int64_t heads;
  int64_t head_dim;
};

// encode, or embed if there are ids. The rows, the table and the output have one type.
struct InputLayerJob {
  const void* rows;
  const int32_t* ids;
  const void* table;
  void* out;
  float scale;
  int64_t batch;
  int64_t tokens;
  int64_t width;
  int64_t table_width;
};

// A sinusoid table from position 0 on, by angles in f32.
struct TableJob {
  const float* frequencies;
  float* out;
  int64_t tokens;
  int64_t width;
};

// One query over an f16 cache that has each token's heads together. The query and the keys are already rotated.
struct AttentionJob {
  const float* query;
  const void* keys;
  const void* values;
  float* out;
  float* scores;  // room for [heads, keys]
  int64_t key_count;
  int64_t heads;
  int64_t key_heads;
  int64_t head_dim;
};

// Bytes to read and bytes to write, once each. Either count may be 0.
struct Transfer {
  const char* from;
  int64_t read;
  char* to;
  int64_t written;
};

// Copies row ids[i] of `rows` to row i of `out`.
struct GatherJob {
  const char* rows;
  std::span<const int32_t> ids;
  char* out;
  int64_t row_bytes;
  int64_t out_stride_bytes;
  bool prefetching = false;  // the next row, whose address the CPU cannot guess
};

enum class Stores { cached, streaming };

template <class Job>
using Loop = void (*)(const Job&);

struct Loops {
  int64_t vector_bytes;

  Loop<RotationJob> (*rotation)(DType, Pairing);
  Loop<InputLayerJob> (*input_layer)(DType, Combine);  // add, multiply or concat
  Loop<TableJob> table;
  Loop<AttentionJob> attention;

  Loop<std::span<const Transfer>> (*transfer)(Stores);
  Loop<GatherJob> (*gather)(Stores);
};

// By the name that posenc gives the ISA, which the CPU must support.
const Loops& loops_of(std::string_view isa);
const Loops& active_loops();

}  // namespace posenc::bench
