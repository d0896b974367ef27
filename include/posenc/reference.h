#pragma once

// The scalar reference (CMake: posenc::reference): the textbook formulas in double, with angles in double-double.
// Each function takes the arguments of a valid library call, writes nothing, and returns what that call should leave
// in its output. Call it first when the library works in place.

#include <array>
#include <cstdint>
#include <vector>

#include "posenc/posenc.h"

namespace posenc::reference {

// One entry for each element of an output, in row-major order.
struct Expected {
  std::vector<double> values;
  std::vector<double> bounds;  // the promised error, before rounding to a narrower type
};

struct Deviation {
  double error = 0;   // the largest absolute error
  double ratio = 0;   // the largest error, less the rounding to a narrower type, as a share of its bound
  int64_t index = 0;  // the element with that ratio

  bool ok() const { return ratio <= 1; }
};

POSENC_API Deviation compare(const Expected& expected, const View& got);

POSENC_API Expected fill_table(const Sinusoid& sinusoid, const Positions& positions, const View& out);
POSENC_API std::array<Expected, 2> fill_table(const Rotary& rotary, const Positions& positions, const View& cos);
POSENC_API Expected encode(detail::RowArgument encoding, const Positions& positions, const View& in,
                           const EncodeOptions& options = {});
POSENC_API Expected embed(detail::RowArgument encoding, const Positions& positions, const View& weights,
                          const View& ids, const EmbedOptions& options = {});
// `out` is read for the rows of a cache that no slot names.
POSENC_API Expected rotate(detail::RotaryArgument encoding, const Positions& positions, const View& in, const View& out,
                           const RotateOptions& options = {});
POSENC_API Expected store(const View& in, const View& out, const StoreOptions& options = {});
POSENC_API Expected shift(const Sinusoid& sinusoid, const Positions& distances, const View& in,
                          const ShiftOptions& options = {});
POSENC_API Expected shift(const Rotary& rotary, const Positions& distances, const View& in);
POSENC_API Expected scores(detail::RotaryArgument encoding, const Positions& key_positions, const View& queries,
                           const View& keys, const ScoresOptions& options = {});
POSENC_API Expected add_bias(const RelativeBias& bias, const Positions& query_positions, const Positions& key_positions,
                             const View& in);
POSENC_API Expected attend(detail::AttendArgument encoding, const Positions& query_positions,
                           const Positions& key_positions, const View& queries, const View& keys, const View& values,
                           const AttendOptions& options = {});
POSENC_API Expected resize_grid(const ResizeSpec& spec, const PatchGrid& from, const PatchGrid& to, const View& in);
// The positions of highest cosine similarity, found by trying all in [0, limit), and those similarities.
POSENC_API std::array<Expected, 2> locate(const Sinusoid& sinusoid, const View& rows, int64_t limit);

// The elements of a view of any type, in row-major order. Writing rounds once, to nearest even, or
// quantizes as ggml's reference does.
POSENC_API std::vector<double> read(const View& view);
POSENC_API void write(const std::vector<double>& values, const MutableView& view);

}  // namespace posenc::reference
