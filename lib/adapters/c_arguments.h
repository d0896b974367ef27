#pragma once

// The arguments that the C interface's verbs share, as C++ takes them.

#include <bit>
#include <cstddef>

#include "adapters/c_types.h"

namespace posenc::c {

static_assert(offsetof(posenc_view, rank) == offsetof(View, rank) &&
              offsetof(posenc_view, strides) == offsetof(View, strides));

inline MutableView from_c(const posenc_view& view) { return std::bit_cast<MutableView>(view); }

inline Threads from_c(const posenc_threads& threads) {
  if (threads.kind == POSENC_THREADS_AUTOMATIC) return {};
  return threads.kind == POSENC_THREADS_OPENMP ? Threads::openmp(threads.count)
                                               : Threads::part(threads.index, threads.count);
}

inline QueryScale from_c(const posenc_query_scale& scale) {
  return {.beta = scale.beta, .period = scale.period, .offset = scale.offset};
}

// A real first position keeps its whole part in `first`, and the bits of its fraction in the unused view.
inline posenc_positions real_positions(int32_t kind, double first) {
  const Positions parts = Positions::constant(first);
  posenc_positions positions{.kind = kind, .first = parts.first(), .values = {}};
  positions.values.shape[0] = std::bit_cast<int64_t>(parts.fraction());
  return positions;
}
inline double real_first(const posenc_positions& positions) {
  return static_cast<double>(positions.first) + std::bit_cast<double>(positions.values.shape[0]);
}

inline Positions from_c(const posenc_positions& positions) {
  switch (positions.kind) {
    case POSENC_POSITIONS_STARTING_AT: return Positions::starting_at(positions.first);
    case POSENC_POSITIONS_CONSTANT: return Positions::constant(positions.first);
    case POSENC_POSITIONS_OF: return Positions::of(from_c(positions.values));
    case POSENC_POSITIONS_AXES: return Positions::axes(from_c(positions.values));
    case POSENC_POSITIONS_STARTING_AT_REAL: return Positions::starting_at(real_first(positions));
    default: return Positions::constant(real_first(positions));
  }
}

inline CosSinTable table_of(const posenc_rotary_encoding& e) {
  return {.cos = from_c(e.cos),
          .sin = from_c(e.sin),
          .pairing = e.pairing == POSENC_UNSET ? Pairing::half : static_cast<Pairing>(e.pairing),
          .span = e.span == POSENC_UNSET ? Span::leading : static_cast<Span>(e.span)};
}

// Calls verb(encoding) with the encoding that the struct describes.
template <class Verb>
posenc_status with_encoding(const posenc_rotary_encoding& e, const Verb& verb) {
  if (e.rotary != nullptr) return to_c(verb(e.rotary->value));
  return to_c(verb(table_of(e)));
}

}  // namespace posenc::c
