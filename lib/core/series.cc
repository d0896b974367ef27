#include "core/series.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <limits>
#include <type_traits>

namespace posenc::detail {
namespace {

// The first index whose value is not allowed, or `count`.
template <class T>
int64_t first_outside(const T* values, int64_t count, Interval allowed) {
  if constexpr (std::is_floating_point_v<T>) {
    const double high = allowed.advice ? static_cast<double>(allowed.high) : INFINITY;
    return std::find_if(values, values + count, [=](T v) { return !std::isfinite(v) || v > high; }) - values;
  } else {
    // With no early exit and no 64-bit comparison, the first loop vectorizes on every target.
    using Unsigned = std::make_unsigned_t<T>;
    const auto low = static_cast<T>(std::max<int64_t>(allowed.low, std::numeric_limits<T>::min()));
    const auto high = static_cast<T>(std::min<int64_t>(allowed.high, std::numeric_limits<T>::max()));
    if (low > high || low < allowed.low || high > allowed.high) return 0;
    const auto span = static_cast<Unsigned>(static_cast<Unsigned>(high) - static_cast<Unsigned>(low));
    Unsigned above = 0;
    for (int64_t i = 0; i < count; ++i) {
      const auto distance = static_cast<Unsigned>(static_cast<Unsigned>(values[i]) - static_cast<Unsigned>(low));
      above |= (~span & distance) | (~(span ^ distance) & (span - distance));  // the borrow of span - distance
    }
    if (static_cast<T>(above) >= 0) return count;
    return std::find_if(values, values + count, [=](T v) { return v < low || v > high; }) - values;
  }
}

template <class T>
POSENC_COLD Refused refuse_element(Status& status, const Tensor& tensor, int rank, const int64_t (&at)[3], T value,
                                   Interval allowed) {
  constexpr size_t kSubscriptBytes = 24;  // any int64, its brackets and a terminator
  char index[3 * kSubscriptBytes] = "";
  int length = 0;
  for (int d = 3 - rank; d < 3; ++d) length += std::snprintf(index + length, kSubscriptBytes, "[%" PRId64 "]", at[d]);
  if (const auto number = static_cast<double>(value);
      allowed.advice && std::isfinite(number) && number > static_cast<double>(allowed.high)) {
    return refuse(status, StatusCode::out_of_range, "%s%s is %.12g; it must be at most %" PRId64 ", %s", tensor.name,
                  index, number, allowed.high, allowed.advice);
  }
  if constexpr (std::is_floating_point_v<T>) {
    return refuse(status, StatusCode::out_of_range, "%s%s is %g; it must be finite", tensor.name, index, double{value});
  } else if (allowed.low == std::numeric_limits<int64_t>::min()) {
    return refuse(status, StatusCode::out_of_range, "%s%s is %" PRId64 "; it must be at most %" PRId64, tensor.name,
                  index, int64_t{value}, allowed.high);
  } else {
    return refuse(status, StatusCode::out_of_range, "%s%s is %" PRId64 "; it must be in [%" PRId64 ", %" PRId64 "]",
                  tensor.name, index, int64_t{value}, allowed.low, allowed.high);
  }
}

template <class T>
bool all_inside(Status& status, const Tensor& tensor, int rank, Interval allowed, const Series* lengths) {
  const int64_t sequences = tensor.stride_bytes[2] == 0 ? 1 : tensor.shape[2];
  for (int64_t axis = 0; axis < tensor.shape[1]; ++axis) {
    for (int64_t sequence = 0; sequence < sequences; ++sequence) {
      const T* values = tensor.rows(0, axis, sequence).row<const T>(0);
      const int64_t used = lengths == nullptr ? tensor.width()
                           : sequences == 1   ? longest(*lengths)
                                              : lengths->integer(0, sequence);
      const int64_t token = first_outside(values, used, allowed);
      if (token < used) return refuse_element(status, tensor, rank, {axis, sequence, token}, values[token], allowed);
    }
  }
  return true;
}

bool check_values(Status& status, const Tensor& tensor, int rank, Interval allowed, const Series* lengths) {
  if (tensor.empty()) return true;
  switch (tensor.type) {
    case DType::i32: return all_inside<int32_t>(status, tensor, rank, allowed, lengths);
    case DType::i64: return all_inside<int64_t>(status, tensor, rank, allowed, lengths);
    case DType::f32: return all_inside<float>(status, tensor, rank, allowed, lengths);
    default: return all_inside<double>(status, tensor, rank, allowed, lengths);
  }
}

template <class T>
Refused refuse_position(Status& status, const char* name, int64_t token, T value, Interval allowed) {
  Tensor named{};
  named.name = name;
  return refuse_element(status, named, 1, {0, 0, token}, value, allowed);
}

bool check_one_axis(Status& status, const char* name, const PositionRule& rule) {
  return rule.axes == 1 || rule.one_axis_serves ||
         refuse(status, StatusCode::invalid_argument,
                "%s has one axis, but the encoding is a grid of %" PRId64 "; pass Positions::axes", name, rule.axes);
}

}  // namespace

int64_t longest(const Series& lengths) {
  int64_t most = 0;
  for (int64_t b = 0; b < lengths.values.width(); ++b) most = std::max(most, lengths.integer(0, b));
  return most;
}

bool check_position_run(Status& status, const char* name, const Positions& positions, int64_t tokens,
                        const PositionRule& rule) {
  const Interval allowed = rule.allowed;
  const int64_t first = positions.first();
  const double fraction = positions.fraction();
  if (!(std::abs(fraction) < 1)) {
    return refuse(status, StatusCode::out_of_range, "%s[0] is %g; it must be below 2^31 in size", name, fraction);
  }
  if (first < allowed.low || first > allowed.high) return refuse_position(status, name, 0, first, allowed);
  if (fraction != 0 && rule.integers_only) {
    return refuse_value(status, name, static_cast<double>(first) + fraction,
                        "an integer, to pick a table's row or a bias");
  }
  const int64_t steps = positions.kind() == Positions::Kind::starting_at ? tokens - 1 : 0;
  const int64_t room = allowed.high - first;
  if (steps >= room && fraction > 0 && allowed.advice)
    return refuse_position(status, name, room, static_cast<double>(allowed.high) + fraction, allowed);
  if (steps > room) return refuse_position(status, name, room + 1, allowed.high + 1, allowed);
  return check_one_axis(status, name, rule);
}

bool read_position_array(Status& status, const char* name, const Positions& positions, int64_t batch, int64_t tokens,
                         const PositionRule& rule, Series& out) {
  const Types types = rule.integers_only ? kIntegers : kNumbers;
  const Form form = positions.kind() == Positions::Kind::axes ? Form{types, 3, 3, "[axes, batch, tokens]"}
                                                              : Form{types, 1, 2, kPerToken.text};
  out.set_run(rule.offset, 0);
  const Tensor& values = out.values;
  return read(status, name, positions.values(), form, out.values) && has_size(status, values, 3, "tokens", tokens) &&
         (values.shape[2] == 1 || has_size(status, values, 2, "sequences", batch)) &&
         (values.shape[1] == 1 ? check_one_axis(status, name, rule) : has_size(status, values, 1, "axes", rule.axes)) &&
         check_values(status, values, positions.values().rank, rule.allowed, rule.lengths);
}

bool read_indices(Status& status, const char* name, const View& view, int64_t batch, int64_t tokens, Interval allowed,
                  Series& out, const Form& form, const char* unit) {
  out.set_run(0, 0);
  return read(status, name, view, form, out.values) && has_size(status, out.values, 3, unit, tokens) &&
         has_size(status, out.values, 2, "sequences", batch) &&
         check_values(status, out.values, view.rank, allowed, nullptr);
}

}  // namespace posenc::detail
