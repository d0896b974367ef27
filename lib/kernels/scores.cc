// Dots a few queries with keys that it rotates in registers.

#include "core/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/scores.cc"
#include <hwy/foreach_target.h>

#include "kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace posenc::detail::HWY_NAMESPACE {
namespace {

// The queries as f32, first and second members apart.
struct StagedQueries {
  HWY_ALIGN float a[kQueriesAtOnce][kScoredPairsAtOnce];
  HWY_ALIGN float b[kQueriesAtOnce][kScoredPairsAtOnce];
};

// One vector of partial sums for each query and key.
using Partials = float[kQueriesAtOnce][kLanes][kLanes];

template <Channels kChannels, class T, class Where>
HWY_INLINE Pair load_piece(const T* row, int64_t partner, Where where) {
  if constexpr (kChannels == Channels::unpaired) {
    return {load(row, where), hn::Zero(Floats())};
  } else {
    return load_pairs<kChannels>(row, partner, where);
  }
}

template <class Visit>
HWY_INLINE void with_piece_type(DType type, Channels channels, const Visit& visit) {
  with_value_type(type, [&]<class T>(T) POSENC_INLINE {
    if (channels == Channels::half) return visit.template operator()<T, Channels::half>();
    if (channels == Channels::adjacent) return visit.template operator()<T, Channels::adjacent>();
    visit.template operator()<T, Channels::unpaired>();
  });
}

template <class T, Channels kChannels>
HWY_NOINLINE void stage(const ScoresJob& job, StagedQueries& staged) {
  sweep(job.query_count, job.size, [&](int64_t q) POSENC_INLINE {
    return Steps{[row = job.queries.row<const T>(q), partner = job.partner](auto where)
                     POSENC_INLINE { return load_piece<kChannels>(row, partner, where); },
                 [&, q](auto where, Pair x) POSENC_INLINE {
                   store(x.a, staged.a[q], where);
                   store(x.b, staged.b[q], where);
                 }};
  });
}

template <class T, Channels kChannels, int64_t kQueries>
HWY_NOINLINE void multiply(const ScoresJob& shared, const StagedQueries& queries, int64_t first, int64_t count,
                           Partials& partials) {
  const ScoresJob job = shared;  // a copy that stores cannot alias
  for (int64_t t = 0; t < count; ++t) {
    const T* key = reinterpret_cast<const T*>(job.keys.data + (first + t) * job.keys.stride);
    const T* ahead = reinterpret_cast<const T*>(reinterpret_cast<const char*>(key) + job.lookahead);
    const int64_t row = (first + t) * job.phasor_stride;
    VF sums[kQueries];
    for (VF& sum : sums) sum = hn::Zero(Floats());
    accumulate(0, job.size, [&](auto where) POSENC_INLINE {
      constexpr bool kPaired = kChannels != Channels::unpaired;
      hwy::Prefetch(ahead + (kChannels == Channels::adjacent ? 2 : 1) * where.at);
      if (kPaired) hwy::Prefetch(ahead + (kChannels == Channels::half ? job.partner + where.at : 2 * where.at + kLanes));
      Pair k = load_piece<kChannels>(key, job.partner, where);
      if (kPaired) k = turned(k, load(job.cos + row, where), load(job.sin + row, where));
      k = {fresh(k.a, where), fresh(k.b, where)};
      for (int64_t q = 0; q < kQueries; ++q) {
        sums[q] = hn::MulAdd(k.a, load(queries.a[q], where), sums[q]);
        if (kPaired) sums[q] = hn::MulAdd(k.b, load(queries.b[q], where), sums[q]);
      }
    });
    for (int64_t q = 0; q < kQueries; ++q) hn::Store(sums[q], Floats(), partials[q][t]);
  }
}

// Folds kCount vectors into one, by adding neighbours. With kLanes of them, lane t is the sum of vector t, and every
// lane's sum has the same order.
template <int64_t kCount>
HWY_INLINE VF fold(const float (*vectors)[kLanes]) {
  const Floats d;
  if constexpr (kCount == 1) {
    return hn::Load(d, *vectors);
  } else {
    const VF lower = fold<kCount / 2>(vectors);
    const VF upper = fold<kCount / 2>(vectors + kCount / 2);
    return hn::Add(hn::ConcatEven(d, upper, lower), hn::ConcatOdd(d, upper, lower));
  }
}

template <class Where>
HWY_INLINE void write_scores(const ScoresJob& job, const Partials& partials, Where keys) {
  for (int64_t q = 0; q < job.query_count; ++q) {
    VF sums = fold<kLanes>(partials[q]);
    if (job.carry.data != nullptr) sums = hn::Add(sums, load(job.carry.row<const float>(q), keys));
    sums = hn::Mul(sums, hn::Set(Floats(), job.scale));
    with_value_type(job.out.type, [&]<class Out>(Out) POSENC_INLINE { store(sums, job.out.row<Out>(q), keys); });
  }
}

void score(const ScoresJob& job) {
  StagedQueries queries;
  HWY_ALIGN Partials partials;
  with_piece_type(job.queries.type, job.query_channels, [&]<class T, Channels kChannels>() POSENC_INLINE { stage<T, kChannels>(job, queries); });
  for (int64_t first = 0; first < job.key_count; first += kLanes) {
    const int64_t count = HWY_MIN(kLanes, job.key_count - first);
    with_piece_type(job.keys.type, job.key_channels, [&]<class T, Channels kChannels>() POSENC_INLINE {
      if (job.query_count == 1) return multiply<T, kChannels, 1>(job, queries, first, count, partials);
      if (job.query_count == 2) return multiply<T, kChannels, 2>(job, queries, first, count, partials);
      if (job.query_count == 3) return multiply<T, kChannels, 3>(job, queries, first, count, partials);
      multiply<T, kChannels, kQueriesAtOnce>(job, queries, first, count, partials);
    });
    if (count == kLanes) {
      write_scores(job, partials, Whole{first});
      continue;
    }
    for (int64_t q = 0; q < job.query_count; ++q) {
      for (int64_t t = count; t < kLanes; ++t) hn::Store(hn::Zero(Floats()), Floats(), partials[q][t]);
    }
    write_scores(job, partials, Partial{first, count});
  }
}

}  // namespace
}  // namespace posenc::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace posenc::detail {
const Kernel<ScoresJob> score_keys = POSENC_BY_TARGET(score);
}
#endif
