#include "kernels/scores.h"

#include <bit>

#include "core/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/scores.cc"
#include <hwy/foreach_target.h>

#include "kernels/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace posenc::detail::HWY_NAMESPACE {
namespace {

// Staged queries lie as [key head][unit][row of the group][vector of the unit]. A unit is a vector's worth of pairs, or
// of unpaired channels. A ragged piece's last unit overlaps the one before it, and holds 0 where it does.
template <Channels kChannels>
inline constexpr int64_t kUnitFloats = kChannels == Channels::unpaired ? kLanes : 2 * kLanes;

using HWY_NAMESPACE::advanced;
using HWY_NAMESPACE::load;

// A row of any format, from any channel on.
struct AnyPiece {
  AnyRow row;
  int64_t first;
};
HWY_INLINE AnyPiece advanced(AnyPiece piece, int64_t values) { return {piece.row, piece.first + values}; }
template <class Where>
HWY_INLINE VF load(AnyPiece piece, Where where) {
  return load(piece.row, shifted(where, piece.first));
}

// The unit at `where`, counted from pair or channel `first`.
template <Channels kChannels, class Row, class Where>
HWY_INLINE Pair load_unit(Row row, int64_t first, int64_t partner, Where where) {
  if constexpr (kChannels == Channels::unpaired) {
    return {load(advanced(row, first), where), hn::Zero(Floats())};
  } else {
    return load_pairs<kChannels>(advanced(row, kChannels == Channels::adjacent ? 2 * first : first), partner, where);
  }
}

template <class Visit>
HWY_INLINE void with_channels(Channels channels, const Visit& visit) {
  if (channels == Channels::half) return visit.template operator()<Channels::half>();
  if (channels == Channels::adjacent) return visit.template operator()<Channels::adjacent>();
  visit.template operator()<Channels::unpaired>();
}

template <Channels kChannels>
HWY_NOINLINE void stage_piece(const StageJob& job) {
  const int64_t group = job.staged.group;
  float* const first = job.staged.floats + job.first_row / group * group * StagedQueries::floats_for(job.piece) +
                       job.first_row % group * kUnitFloats<kChannels>;
  const VF scale = hn::Set(Floats(), job.scale);
  for (int64_t r = 0; r < job.count; ++r) {
    const AnyPiece row{as_row<Any>(job.queries, r), job.piece.first_channel};
    float* unit = first + r * kUnitFloats<kChannels>;
    accumulate(0, job.piece.size, [&](auto where) POSENC_INLINE {
      Pair x = load_unit<kChannels>(row, 0, job.piece.partner, where);
      if (kChannels != Channels::unpaired && job.phasors.cos != nullptr)
        x = turned(x, load(job.phasors.cos, where), load(job.phasors.sin, where));
      store(counted_once(hn::Mul(x.a, scale), where), unit, Whole{0});
      if (kChannels != Channels::unpaired) store(counted_once(hn::Mul(x.b, scale), where), unit, Whole{kLanes});
      unit += group * kUnitFloats<kChannels>;
    });
  }
}

[[maybe_unused]] void stage(const StageJob& job) {
  with_channels(job.piece.channels, [&]<Channels kChannels>() POSENC_INLINE { stage_piece<kChannels>(job); });
}

// The sums of kQueries rows with kKeys keys stay in registers. Each key is decoded and turned once for those rows.
constexpr int64_t kMostQueries = 4;
template <class T, Channels kChannels, int64_t kQueries, bool kWholeBlocks>
class Products {
 public:
  static constexpr int64_t kKeys = kLanes == 16 || kQueries == 1 ? kMostKeysAtOnce : 2;  // more would spill registers
  using Keys = int64_t[kKeys];

  // `head` is key 0's, and `queries` the first row's first unit.
  HWY_INLINE Products(const ScoresJob& job, const Keys& keys, const char* head, const float* queries) {
    unrolled<kQueries * kKeys>([&](auto i) POSENC_INLINE { sums_[i] = hn::Zero(Floats()); });
    const int64_t size = job.piece.size;
    const int64_t unit_stride = job.queries.group * kUnitFloats<kChannels>;
    const auto add = [&](int64_t first, auto where) POSENC_INLINE {
      Pair x[kKeys];
      unrolled<kKeys>([&](auto k) POSENC_INLINE {
        x[k] = load_key(job, head + keys[k] * job.keys.stride_bytes, first, where);
        if constexpr (kChannels != Channels::unpaired) {
          const PhasorRows phasors = job.phasors.from(keys[k], 0);
          x[k] = turned(x[k], in_register(load(phasors.cos + first, where)),
                        in_register(load(phasors.sin + first, where)));
        }
      });
      multiply(x, queries);
      queries += unit_stride;
    };
    if constexpr (kWholeBlocks) {
      for (int64_t at = 0; at < size; at += kBlockValues)
        unrolled<kBlockVectors>([&](auto u) POSENC_INLINE { add(at, Whole{u * kLanes}); });
    } else if constexpr (std::is_same_v<T, Any>) {
      const int64_t count = HWY_MIN(size, kLanes);
      for (int64_t at = 0; at < size; at += kLanes) add(HWY_MIN(at, size - count), Partial{0, count});
    } else {
      for (int64_t at = 0; at < size; at += kLanes) add(HWY_MIN(at, size - kLanes), Whole{0});
    }
  }

  HWY_INLINE void write(const Keys& keys, TileRow* scores, int64_t first_key, bool adds) const {
    constexpr int64_t kSums = kQueries * kKeys;
    HWY_ALIGN float totals[HWY_MAX(kSums + kSums % kLanes, kLanes)];
    unrolled<(kSums + kLanes - 1) / kLanes>([&](auto v) POSENC_INLINE {
      const auto sum = [&](int64_t i) POSENC_INLINE { return sums_[i]; };
      hn::Store(sum_each<HWY_MIN(kLanes, kSums - v * kLanes)>(sum, v * kLanes), Floats(), totals + v * kLanes);
    });
    const auto score = [&](int64_t i) POSENC_INLINE { return &scores[i / kKeys][first_key + keys[i % kKeys]]; };
    if (HWY_UNLIKELY(adds)) unrolled<kSums>([&](auto i) POSENC_INLINE { totals[i] += *score(i); });
    unrolled<kSums>([&](auto i) POSENC_INLINE { *score(i) = totals[i]; });
  }

 private:
  template <class Where>
  static HWY_INLINE Pair load_key(const ScoresJob& job, const char* key, int64_t first, Where where) {
    const HeadPiece& piece = job.piece;
    const auto row = as_row<T>(key, job.keys.type);
    if constexpr (std::is_same_v<T, Any>) {
      return load_unit<kChannels>(AnyPiece{row, piece.first_channel}, first, piece.partner, where);
    } else if constexpr (kIsBlock<T> && !kWholeBlocks) {
      static_assert(kChannels == Channels::half);
      return {load(row, Whole{piece.first_channel + first}),
              load(row, Whole{piece.first_channel + first + piece.partner})};
    } else {
      return load_unit<kChannels>(advanced(row, piece.first_channel), first, piece.partner, where);
    }
  }

  HWY_INLINE void multiply(const Pair (&x)[kKeys], const float* queries) {
    unrolled<kQueries>([&](auto q) POSENC_INLINE {
      unrolled<kUnitFloats<kChannels> / kLanes>([&](auto member) POSENC_INLINE {
        const VF query = in_register(load(queries, Whole{q * kUnitFloats<kChannels> + member * kLanes}));
        unrolled<kKeys>([&](auto k) POSENC_INLINE {
          sums_[q * kKeys + k] = hn::MulAdd(member == 0 ? x[k].a : x[k].b, query, sums_[q * kKeys + k]);
        });
      });
    });
  }

  VF sums_[kQueries * kKeys];
};

// Takes `rows` of each group, a multiple of kQueries. A few keys go through all the heads, which is memory's order.
template <class T, Channels kChannels, int64_t kQueries, bool kWholeBlocks>
HWY_NOINLINE void score_rows(const ScoresJob& given, Range rows) {
  using Sums = Products<T, kChannels, kQueries, kWholeBlocks>;
  const ScoresJob job = given;  // a copy, which the stores cannot alias
  const int64_t group = job.queries.group;
  const int64_t head_floats = group * StagedQueries::floats_for(job.piece);
  const int64_t first_byte = job.lookahead_bytes + bytes_of<T>(job.piece.first_channel, job.keys.type);
  const int64_t fetched_bytes = job.lookahead_bytes == 0 || rows.begin > 0
                                    ? 0
                                    : bytes_of<T>(job.piece.size * kUnitFloats<kChannels> / kLanes, job.keys.type);
  for (KeySet left = job.visible; left != 0;) {
    typename Sums::Keys keys;  // if they run out, the last one repeats
    unrolled<Sums::kKeys>([&](auto k) POSENC_INLINE {
      keys[k] = k == 0 || left != 0 ? std::countr_zero(left) : keys[HWY_MAX(k - 1, 0)];
      left &= left - 1;
    });
    for (int64_t h = 0; h < job.queries.key_heads; ++h) {
      const char* head = job.keys.data + h * job.head_stride_bytes;
      for (int64_t at = 0; at < fetched_bytes; at += kLineBytes) {
        unrolled<Sums::kKeys>(
            [&](auto k) POSENC_INLINE { hwy::Prefetch(head + keys[k] * job.keys.stride_bytes + first_byte + at); });
      }
      for (int64_t r = rows.begin; r < rows.end; r += kQueries) {
        const Sums sums(job, keys, head, job.queries.floats + h * head_floats + r * kUnitFloats<kChannels>);
        sums.write(keys, job.scores + h * group + r, job.first_key, job.adds);
      }
    }
  }
}

template <class T, Channels kChannels, bool kWholeBlocks = false>
HWY_INLINE void score_group(const ScoresJob& job) {
  const int64_t group = job.queries.group;
  const int64_t rest = group % kMostQueries;
  if (group > rest) score_rows<T, kChannels, kMostQueries, kWholeBlocks>(job, {0, group - rest});
  unrolled<kMostQueries - 1>([&](auto i) POSENC_INLINE {
    if (rest == i + 1) score_rows<T, kChannels, i + 1, kWholeBlocks>(job, {group - rest, group});
  });
}

[[maybe_unused]] void score(const ScoresJob& job) {
  const HeadPiece& piece = job.piece;
  const auto is_cut_at = [&](int64_t values) POSENC_INLINE {
    return ((piece.first_channel | piece.size | (piece.channels == Channels::half ? piece.partner : 0)) &
            (values - 1)) == 0;
  };
  with_channels(piece.channels, [&]<Channels kChannels>() POSENC_INLINE {
    with_cached_type(job.keys.type, [&]<class T>(T) POSENC_INLINE {
      if constexpr (kIsBlock<T>) {
        if (is_cut_at(kBlockValues)) return score_group<T, kChannels, true>(job);
        if constexpr (kChannels == Channels::half) {  // such as a head of 96
          if (is_cut_at(kLanes)) return score_group<T, kChannels>(job);
        }
      } else {
        if (piece.size >= kLanes) return score_group<T, kChannels>(job);
      }
      score_group<Any, kChannels>(job);
    });
  });
}

}  // namespace
}  // namespace posenc::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace posenc::detail {
const Kernel<StageJob> stage_queries = POSENC_BY_TARGET(stage);
const Kernel<ScoresJob> score_keys = POSENC_BY_TARGET(score);
}  // namespace posenc::detail
#endif
