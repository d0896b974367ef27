#include "kernels/scores.h"

#include <bit>
#include <utility>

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

// The channels at which a unit's two vectors begin.
template <Channels kChannels>
struct UnitPlace {
  explicit UnitPlace(const HeadPiece& piece) : a(piece.first_channel), b(piece.first_channel + piece.partner) {}

  void advance(int64_t pairs) { a += kChannels == Channels::adjacent ? 2 * pairs : pairs, b += pairs; }

  int64_t a;
  int64_t b;  // of half pairs
};

// The unit at `where`, counted from `place`. A format of blocks needs less arithmetic if that starts a block.
template <bool kStartsBlock, Channels kChannels, class Row, class Where>
HWY_INLINE Pair load_unit(Row row, UnitPlace<kChannels> place, Where where) {
  const auto from = [&](int64_t channel, auto within) POSENC_INLINE {
    if constexpr (kStartsBlock) {
      return in_register(load(advanced(row, channel), within));
    } else {
      return in_register(load(row, shifted(within, channel)));
    }
  };
  if constexpr (kChannels == Channels::adjacent) {
    return unzip(from(place.a, zipped(where, 0)), from(place.a, zipped(where, 1)));
  } else {
    return {from(place.a, where), kChannels == Channels::half ? from(place.b, where) : hn::Zero(Floats())};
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
  const int64_t group = job.staged.rows_per_head;
  const int64_t head_floats = group * StagedQueries::floats_for(job.piece);
  float* key_head = job.staged.floats + job.first_row / group * head_floats;
  int64_t member = job.first_row % group;
  const VF scale = hn::Set(Floats(), job.scale);
  for (int64_t r = 0; r < job.count; ++r) {
    const AnyRow row = as_row<Any>(job.queries, r);
    float* unit = key_head + member * kUnitFloats<kChannels>;
    if (++member == group) member = 0, key_head += head_floats;
    accumulate(0, job.piece.size, [&](auto where) POSENC_INLINE {
      Pair x = load_unit<false>(row, UnitPlace<kChannels>(job.piece), where);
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

// The sums of this many rows with a few keys stay in registers. Each key is decoded and turned once for those rows.
constexpr int64_t kMostQueries = 4;
template <class T>
constexpr int64_t keys_at_once(int64_t queries) {
  const bool has_registers = kLanes == 16 || queries == 1;
  constexpr bool kCallsCodec = std::is_same_v<T, AnyStored>;  // which puts the sums on the stack
  return has_registers && !kCallsCodec ? kMostKeysAtOnce : 2;
}

// A few keys of one head.
template <int64_t kKeys>
struct KeyGroup {
  int64_t index[kKeys];  // if the job's keys run out, the last one repeats
  const char* rows[kKeys];
  const float* cos[kKeys];
  bool consecutive;
};

// The channels of a key that one turn of multiply()'s loop takes.
template <Channels kChannels, bool kWholeBlocks>
inline constexpr int64_t kStepChannels = (kWholeBlocks ? kBlockVectors : 1) * kUnitFloats<kChannels>;

template <Channels kChannels, int64_t kQueries, int64_t kKeys>
HWY_INLINE void add_products(const Pair (&x)[kKeys], const float* queries, VF* sums) {
  constexpr int64_t kVectors = kUnitFloats<kChannels> / kLanes;
  POSENC_UNROLL
  for (int64_t i = 0; i < kVectors * kQueries; ++i) {
    const int64_t member = i / kQueries;
    const int64_t q = i % kQueries;
    const VF query = in_register(hn::Load(Floats(), queries + (q * kVectors + member) * kLanes));
    POSENC_UNROLL
    for (int64_t k = 0; k < kKeys; ++k)
      sums[q * kKeys + k] = hn::MulAdd(member == 0 ? x[k].a : x[k].b, query, sums[q * kKeys + k]);
  }
}

// sums[q * kKeys + k] gets lanes that add up to query q's score with key k.
template <class T, Channels kChannels, int64_t kQueries, bool kWholeBlocks, int64_t kKeys>
HWY_INLINE void multiply(const ScoresJob& job, const KeyGroup<kKeys>& keys, const float* queries, VF* sums,
                         Cursor& later) {
  constexpr int64_t kStep = kWholeBlocks ? kBlockValues : kLanes;
  const int64_t count = std::is_same_v<T, AnyStored> ? HWY_MIN(job.piece.size, kLanes) : kStep;
  const int64_t last = job.piece.size - count;
  const int64_t unit_stride = job.queries.rows_per_head * kUnitFloats<kChannels>;
  UnitPlace<kChannels> place(job.piece);
  int64_t sine = job.phasors.sin - job.phasors.cos;  // counted from the cosines, which saves a register for each key
  POSENC_UNROLL
  for (int64_t i = 0; i < kQueries * kKeys; ++i) sums[i] = hn::Zero(Floats());
  for (int64_t at = 0;;) {
    later.fetch<T, kKeys * kStepChannels<kChannels, kWholeBlocks> / kLanes>();
    POSENC_UNROLL
    for (int64_t u = 0; u < kStep; u += kLanes, queries += unit_stride) {
      const auto where = std::get<std::is_same_v<T, AnyStored> ? 0 : 1>(std::pair(Partial{u, count}, Whole{u}));
      Pair x[kKeys];
      POSENC_UNROLL
      for (int64_t k = 0; k < kKeys; ++k) {
        x[k] = load_unit<kWholeBlocks>(as_row<T>(keys.rows[k], job.keys.type), place, where);
        if constexpr (kChannels != Channels::unpaired) {
          x[k] = turned(x[k], in_register(load(keys.cos[k], shifted(where, at))),
                        in_register(load(keys.cos[k], shifted(where, sine))));
        }
      }
      add_products<kChannels, kQueries>(x, queries, sums);
    }
    if (at == last) break;
    const int64_t step = kWholeBlocks ? kStep : HWY_MIN(kStep, last - at);
    at += step, sine += step, place.advance(step);
  }
}

template <int64_t kQueries, int64_t kKeys>
HWY_INLINE void write_scores(const VF* sums, const KeyGroup<kKeys>& keys, TileRow* scores, bool adds) {
  constexpr int64_t kSums = kQueries * kKeys;
  HWY_ALIGN float totals[round_up(kSums, kLanes)];
  unrolled<ceil_div(kSums, kLanes)>([&](auto v) POSENC_INLINE {
    hn::Store(sum_each<HWY_MIN(kLanes, kSums - v * kLanes)>(sums + v * kLanes), Floats(), totals + v * kLanes);
  });
  POSENC_KEEP_IN_MEMORY(totals);
  if (HWY_LIKELY(keys.consecutive && !adds)) {
    POSENC_UNROLL
    for (int64_t q = 0; q < kQueries; ++q)
      hwy::CopyBytes<kKeys * sizeof(float)>(totals + q * kKeys, &scores[q][keys.index[0]]);
    return;
  }
  if (HWY_UNLIKELY(adds)) {
    POSENC_UNROLL
    for (int64_t i = 0; i < kSums; ++i) totals[i] += scores[i / kKeys][keys.index[i % kKeys]];
  }
  POSENC_UNROLL
  for (int64_t i = 0; i < kSums; ++i)
    hwy::CopyBytes<sizeof(float)>(totals + i, &scores[i / kKeys][keys.index[i % kKeys]]);
}

// Prefetches the later keys: in order and at the pace of the products where the job allows, or else a head at a time.
template <class T, int64_t kKeys>
class KeyPrefetcher {
 public:
  // Each head has so many loops, and each turn of one takes so many channels.
  HWY_INLINE KeyPrefetcher(const ScoresJob& job, bool active, int64_t step_channels, int64_t loops) {
    const DType type = job.keys.type;
    const int64_t first_byte = bytes_of<T>(job.piece.first_channel, type);
    const bool in_order = job.later_in_order;
    const bool heads_together = job.head_stride_bytes < job.keys.stride_bytes;
    offset_ = job.lookahead_bytes + (in_order ? kKeys : 1) * first_byte;
    head_skip_ = in_order && heads_together ? (kKeys - 1) * job.head_stride_bytes : 0;
    step_bytes_ = active && in_order ? ceil_div(bytes_of<T>(kKeys * step_channels, type), loops) : 0;
    row_bytes_ = active && !in_order ? bytes_of<T>(job.piece.channel_count(), type) : 0;
  }

  HWY_INLINE Cursor begin_head(const KeyGroup<kKeys>& keys, int64_t head) const {
    for (int64_t at = 0; at < row_bytes_; at += kLineBytes) {
      POSENC_UNROLL
      for (const char* row : keys.rows) hwy::Prefetch(row + offset_ + at);
    }
    return {.at = keys.rows[0] + offset_ + head * head_skip_, .step_bytes = step_bytes_};
  }

 private:
  int64_t offset_;
  int64_t head_skip_;
  int64_t step_bytes_;
  int64_t row_bytes_;
};

// Takes `rows` of each group, a multiple of kQueries. A few keys go through all the heads, which is memory's order.
template <class T, Channels kChannels, int64_t kQueries, bool kWholeBlocks>
HWY_NOINLINE void score_rows(const ScoresJob& given, Range rows) {
  constexpr int64_t kKeys = keys_at_once<T>(kQueries);
  const ScoresJob job = given;  // a copy, which the stores cannot alias
  const int64_t group = job.queries.rows_per_head;
  const int64_t head_floats = group * StagedQueries::floats_for(job.piece);
  const KeyPrefetcher<T, kKeys> prefetcher(job, job.lookahead_bytes != 0 && rows.begin == 0,
                                           kStepChannels<kChannels, kWholeBlocks>, rows.size() / kQueries);
  int64_t taken = 0;
  for (KeySet left = job.visible; left != 0;) {
    KeyGroup<kKeys> keys;
    int64_t key = 0;
    keys.consecutive = first_run(left).size() >= kKeys;
    POSENC_UNROLL
    for (int64_t k = 0; k < kKeys; ++k, left &= left - 1) {
      if (left != 0) key = std::countr_zero(left), ++taken;
      keys.index[k] = key;
      keys.rows[k] = job.keys.data + key * job.keys.stride_bytes;
      keys.cos[k] = job.phasors.from(taken - 1, 0).cos;
    }
    const float* queries = job.queries.floats;
    TileRow* scores = job.scores;
    for (int64_t h = 0; h < job.queries.key_heads; ++h, queries += head_floats, scores += group) {
      Cursor later = prefetcher.begin_head(keys, h);
      for (int64_t r = rows.begin; r < rows.end; r += kQueries) {
        VF sums[kQueries * kKeys];
        multiply<T, kChannels, kQueries, kWholeBlocks>(job, keys, queries + r * kUnitFloats<kChannels>, sums, later);
        write_scores<kQueries>(sums, keys, scores + r, job.adds);
      }
      POSENC_UNROLL
      for (const char*& row : keys.rows) row += job.head_stride_bytes;
    }
  }
}

template <class T, Channels kChannels, bool kWholeBlocks = false>
HWY_INLINE void score_group(const ScoresJob& job) {
  const int64_t group = job.queries.rows_per_head;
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
      if constexpr (!kIsBlock<T>) {
        if (piece.size >= kLanes) return score_group<T, kChannels>(job);
      } else if constexpr (HWY_TARGET != HWY_SSE2) {  // which spends its time on conversions in any loop
        if (is_cut_at(kBlockValues)) return score_group<T, kChannels, true>(job);
        if (is_cut_at(kLanes)) return score_group<T, kChannels>(job);  // such as a head of 96
      }
      score_group<AnyStored, kChannels>(job);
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
