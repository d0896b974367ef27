#pragma once

#include <cstdint>

#include "core/tensor.h"
#include "posenc/positions.h"

namespace posenc::detail {

// One number for each token, or for each axis of each token: positions, ids or slots.
struct Series {
  Tensor values;  // [1, axes, batch, tokens]; when empty, the series is start + step * token
  int64_t start;  // also added to the values
  int64_t step;
  bool start_is_real;  // with no values; it then has this fraction
  double fraction;

  // `count` numbers for each of `sequences` sequences, one sequence after another.
  template <class T>
  static Series over(T* numbers, int64_t count, int64_t offset = 0, int64_t sequences = 1) {
    constexpr int64_t kSize = sizeof(T);
    const Tensor values{.name = "",
                        .data = reinterpret_cast<char*>(numbers),
                        .type = dtype_of<T>(),
                        .row_major = true,
                        .streaming = false,
                        .shape = {1, 1, sequences, count},
                        .stride_bytes = {0, 0, sequences == 1 ? 0 : kSize * count, kSize},
                        .bytes = kSize * count * sequences};
    return {.values = values, .start = offset, .step = 0, .start_is_real = false, .fraction = 0};
  }

  // Becomes first + each_step * token.
  void set_run(int64_t first, int64_t each_step) {
    values.bytes = 0;
    values.data = nullptr;
    start = first;
    step = each_step;
    start_is_real = false;
    fraction = 0;
  }

  int64_t axes() const { return values.empty() ? 1 : values.shape[1]; }
  bool is_real() const { return values.empty() ? start_is_real : !is_among(values.type, kIntegers); }
  bool shared_by_batch() const { return values.empty() || values.stride_bytes[2] == 0; }
  bool counts_up() const { return values.empty() && step == 1; }
  bool is_constant() const { return values.empty() && step == 0; }

  // The integers of one sequence from some token on, in few enough fields to live in registers.
  struct Reader {
    const char* data;
    int64_t axis_stride_bytes;
    bool wide;  // i64, else i32
    int64_t start;
    int64_t step;

    int64_t integer(int64_t token, int64_t axis = 0) const {
      if (data == nullptr) return start + step * token;
      const char* row = data + axis * axis_stride_bytes;
      return start +
             (wide ? reinterpret_cast<const int64_t*>(row)[token] : reinterpret_cast<const int32_t*>(row)[token]);
    }
  };

  Reader reader(int64_t sequence, int64_t token) const {
    if (values.empty())
      return {.data = nullptr, .axis_stride_bytes = 0, .wide = false, .start = start + step * token, .step = step};
    return {.data = values.data + sequence * values.stride_bytes[2] + token * values.stride_bytes[3],
            .axis_stride_bytes = values.stride_bytes[1],
            .wide = values.type == DType::i64,
            .start = start,
            .step = 0};
  }

  int64_t integer(int64_t sequence, int64_t token, int64_t axis = 0) const {
    return reader(sequence, token).integer(0, axis);
  }

  double real(int64_t sequence, int64_t token, int64_t axis = 0) const {
    if (values.empty() || !is_real()) return static_cast<double>(integer(sequence, token, axis)) + fraction;
    return static_cast<double>(start) +
           (values.type == DType::f32 ? get<float>(sequence, token, axis) : get<double>(sequence, token, axis));
  }

  void copy(int64_t sequence, int64_t token, int64_t count, int64_t* out) const {
    const Reader from = reader(sequence, token);
    for (int64_t t = 0; t < count; ++t) out[t] = from.integer(t);
  }

  template <class T>
  T get(int64_t sequence, int64_t token, int64_t axis) const {
    return values.rows(0, axis, sequence).row<const T>(0)[token];
  }
};

// The closed interval that integers must lie in.
struct Interval {
  int64_t low;
  int64_t high;
  const char* advice = nullptr;  // for a number above `high`; with it, `high` binds real numbers too
};
inline constexpr Interval kAnyPosition{-kMaxPosition, kMaxPosition};

// What an encoding asks of its positions.
struct PositionRule {
  Interval allowed = kAnyPosition;  // before the offset is added
  int64_t offset = 0;
  int64_t axes = 1;
  bool one_axis_serves = false;  // for all of several
  bool integers_only = false;
  const Series* lengths = nullptr;  // if given, only so many of each sequence's are used

  static PositionRule computed(int64_t axes, int64_t offset = 0) {
    return {.allowed = {-kMaxPosition - offset, kMaxPosition - offset}, .offset = offset, .axes = axes};
  }
  static PositionRule borrowed(int64_t table_rows, int64_t offset = 0) {
    return {.allowed = {-offset, table_rows - 1 - offset}, .offset = offset, .integers_only = true};
  }
};

int64_t longest(const Series& lengths);

bool read_position_array(Status& status, const char* name, const Positions& positions, int64_t batch, int64_t tokens,
                         const PositionRule& rule, Series& out);

// For starting_at() and constant(), beyond the usual case that read_positions() passes at sight.
POSENC_COLD bool check_position_run(Status& status, const char* name, const Positions& positions, int64_t tokens,
                                    const PositionRule& rule);

inline bool read_positions(Status& status, const char* name, const Positions& positions, int64_t batch, int64_t tokens,
                           const PositionRule& rule, Series& out) {
  using Kind = Positions::Kind;
  if (positions.kind() == Kind::of || positions.kind() == Kind::axes) {
    return read_position_array(status, name, positions, batch, tokens, rule, out);
  }
  if (rule.lengths != nullptr) tokens = longest(*rule.lengths);
  const int64_t first = positions.first();
  const bool usual = first >= rule.allowed.low && first <= rule.allowed.high &&
                     tokens - 1 <= rule.allowed.high - first && !positions.first_is_real() && rule.axes == 1;
  const bool unused = batch == 0 || tokens == 0;
  if (!usual && !unused && !check_position_run(status, name, positions, tokens, rule)) return false;
  out.set_run(unused ? 0 : first + rule.offset, positions.kind() == Kind::starting_at ? 1 : 0);
  out.start_is_real = positions.first_is_real();
  out.fraction = positions.fraction();
  return true;
}

inline constexpr Form kPerToken{kIntegers, 1, 2, "[tokens] or [batch, tokens]"};

// Integers of shape [batch, tokens], each within `allowed`.
bool read_indices(Status& status, const char* name, const View& view, int64_t batch, int64_t tokens, Interval allowed,
                  Series& out, const Form& form = kPerToken, const char* unit = "tokens");

}  // namespace posenc::detail
