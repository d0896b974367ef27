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

// Keys go two at a time, to share the queries' loads, and leave one vector of partial sums for each query.
constexpr int64_t kKeysAtOnce = 2;
using Partials = float[kQueriesAtOnce][kLanes / kKeysAtOnce][kLanes];

// The sums of neighbouring lanes of `lower`, then those of `upper`.
HWY_INLINE VF add_neighbours(VF lower, VF upper) {
  return hn::Add(hn::ConcatEven(Floats(), upper, lower), hn::ConcatOdd(Floats(), upper, lower));
}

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
HWY_NOINLINE void multiply(const ScoresJob& job, const StagedQueries& queries, int64_t first, int64_t count,
                           Partials& partials) {
  constexpr bool kPaired = kChannels != Channels::unpaired;
  const int64_t size = job.size;
  const int64_t partner = job.partner;
  for (int64_t t = first; t < first + count; t += kKeysAtOnce) {
    const T* keys[kKeysAtOnce];
    const float* cos[kKeysAtOnce];
    const float* sin[kKeysAtOnce];
    VF sums[kKeysAtOnce][kQueries];
    for (int64_t k = 0; k < kKeysAtOnce; ++k) {
      const int64_t key = HWY_MIN(t + k, first + count - 1);
      const char* row = job.keys.data + key * job.keys.stride;
      keys[k] = reinterpret_cast<const T*>(row);
      cos[k] = job.cos + key * job.phasor_stride;
      sin[k] = job.sin + key * job.phasor_stride;
      for (VF& sum : sums[k]) sum = hn::Zero(Floats());
      prefetch_pairs<kChannels == Channels::adjacent ? 2 : 1>(reinterpret_cast<const T*>(row + job.lookahead), partner, size);
    }
    accumulate(0, size, [&](auto where) POSENC_INLINE {
      Pair x[kKeysAtOnce];
      for (int64_t k = 0; k < kKeysAtOnce; ++k) {
        x[k] = load_piece<kChannels>(keys[k], partner, where);
        if (kPaired) x[k] = turned(x[k], in_register(load(cos[k], where)), in_register(load(sin[k], where)));
        x[k] = {fresh(x[k].a, where), fresh(x[k].b, where)};
      }
      for (int64_t q = 0; q < kQueries; ++q) {
        const VF a = in_register(load(queries.a[q], where));
        for (int64_t k = 0; k < kKeysAtOnce; ++k) sums[k][q] = hn::MulAdd(x[k].a, a, sums[k][q]);
        if (!kPaired) continue;
        const VF b = in_register(load(queries.b[q], where));
        for (int64_t k = 0; k < kKeysAtOnce; ++k) sums[k][q] = hn::MulAdd(x[k].b, b, sums[k][q]);
      }
    });
    for (int64_t q = 0; q < kQueries; ++q) hn::Store(add_neighbours(sums[0][q], sums[1][q]), Floats(), partials[q][(t - first) / kKeysAtOnce]);
  }
}

// Folds the partial sums until lane t holds key t's total. Every lane's sum has the same order.
template <int64_t kCount>
HWY_INLINE VF fold(const float (*vectors)[kLanes]) {
  const Floats d;
  if constexpr (kCount == 1) {
    return hn::Load(d, *vectors);
  } else {
    return add_neighbours(fold<kCount / 2>(vectors), fold<kCount / 2>(vectors + kCount / 2));
  }
}

template <class Where>
HWY_INLINE void write_scores(const ScoresJob& job, const Partials& partials, Where keys) {
  for (int64_t q = 0; q < job.query_count; ++q) {
    VF sums = fold<kLanes / kKeysAtOnce>(partials[q]);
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
      for (int64_t t = (count + 1) / kKeysAtOnce; t < kLanes / kKeysAtOnce; ++t) hn::Store(hn::Zero(Floats()), Floats(), partials[q][t]);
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
