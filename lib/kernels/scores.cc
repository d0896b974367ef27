#include "kernels/scores.h"

#include "core/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/scores.cc"
#include <hwy/foreach_target.h>

#include "kernels/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace posenc::detail::HWY_NAMESPACE {
namespace {

// The queries as f32, in the order in which the keys' vectors meet them. Lanes that repeat others are 0.
using StagedQueries = Pair[kScoredPairsAtOnce / kLanes][kQueriesAtOnce];

// Keys go a few at a time, which shares the queries' loads and hides the latency. They leave one vector of partial sums
// for each query.
constexpr int64_t kKeysAtOnce = kLanes == 16 ? 4 : 2;  // more would spill registers
using Partials = float[kQueriesAtOnce][kLanes / kKeysAtOnce][kLanes];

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
  for (int64_t q = 0; q < job.query_count; ++q) {
    int64_t vector = 0;
    accumulate(0, job.size, [&, row = job.queries.row<const T>(q)](auto where) POSENC_INLINE {
      const Pair x = load_piece<kChannels>(row, job.partner, where);
      staged[vector++][q] = {counted_once(x.a, where), counted_once(x.b, where)};
    });
  }
}

// Takes a multiple of kKeysAtOnce keys, or fewer with the last repeated. `last` is the row's last vector, which may
// overlap the one before it.
template <class T, Channels kChannels, int64_t kQueries, class Last>
HWY_NOINLINE void multiply(const ScoresJob& job, const StagedQueries& queries, int64_t first, int64_t count, Last last,
                           Partials& partials) {
  constexpr bool kPaired = kChannels != Channels::unpaired;
  constexpr int64_t kVectors = kPaired ? 2 : 1;
  const int64_t partner = job.partner;
  const int64_t lookahead = job.lookahead_bytes;
  const int64_t key_step = job.keys.stride_bytes;
  const int64_t phasor_step = job.phasors.stride_floats;
  const char* row = job.keys.data + first * job.keys.stride_bytes;
  const float* cos = job.phasors.from(first, 0).cos;
  const float* sin = job.phasors.from(first, 0).sin;
  float* partial = partials[0][first % kLanes / kKeysAtOnce];
  for (const float* end = partial + (count + kKeysAtOnce - 1) / kKeysAtOnce * kLanes; partial != end; partial += kLanes,
                    row += kKeysAtOnce * key_step, cos += kKeysAtOnce * phasor_step, sin += kKeysAtOnce * phasor_step) {
    VF sums[kKeysAtOnce][kQueries];
    unrolled<kKeysAtOnce * kQueries>([&](auto i)
                                         POSENC_INLINE { sums[i / kQueries][i % kQueries] = hn::Zero(Floats()); });
    const Pair(*query)[kQueriesAtOnce] = queries;
    const auto add = [&](auto where) POSENC_INLINE {
      Pair x[kKeysAtOnce];
      unrolled<kKeysAtOnce>([&](auto k) POSENC_INLINE {
        const int64_t own = HWY_MIN(k(), count - 1);
        const auto* key = reinterpret_cast<const T*>(row + own * key_step);
        prefetch<kVectors>(reinterpret_cast<const T*>(row + own * key_step + lookahead), kVectors * where.at);
        x[k] = load_piece<kChannels>(key, partner, where);
        if (kPaired)
          x[k] = turned(x[k], in_register(load(cos + own * phasor_step, where)),
                        in_register(load(sin + own * phasor_step, where)));
      });
      unrolled<kQueries>([&](auto q) POSENC_INLINE {
        const VF a = in_register((*query)[q].a);
        const VF b = kPaired ? in_register((*query)[q].b) : a;
        unrolled<kKeysAtOnce>([&](auto k) POSENC_INLINE {
          sums[k][q] = hn::MulAdd(x[k].a, a, sums[k][q]);
          if (kPaired) sums[k][q] = hn::MulAdd(x[k].b, b, sums[k][q]);
        });
      });
    };
    for (int64_t at = 0; at < last.at; at += kLanes, ++query) add(Whole{at});
    add(last);
    unrolled<kQueries>([&](auto q) POSENC_INLINE {
      hn::Store(fold<kKeysAtOnce>([&](int64_t k) POSENC_INLINE { return sums[k][q]; }), Floats(),
                partial + q * (kLanes / kKeysAtOnce) * kLanes);
    });
  }
}

void multiply_keys(const ScoresJob& job, const StagedQueries& queries, int64_t first, int64_t count,
                   Partials& partials) {
  with_piece_type(job.keys.type, job.key_channels, [&]<class T, Channels kChannels>() POSENC_INLINE {
    unrolled<kQueriesAtOnce>([&](auto q) POSENC_INLINE {
      if (job.query_count != q + 1) return;
      if (job.size < kLanes)
        return multiply<T, kChannels, q + 1>(job, queries, first, count, Partial{0, job.size}, partials);
      multiply<T, kChannels, q + 1>(job, queries, first, count, Whole{job.size - kLanes}, partials);
    });
  });
}

template <class Where>
HWY_INLINE void write_scores(const ScoresJob& job, const Partials& partials, Where keys) {
  for (int64_t q = 0; q < job.query_count; ++q) {
    VF sums = fold<kLanes / kKeysAtOnce>([&](int64_t i) POSENC_INLINE { return hn::Load(Floats(), partials[q][i]); });
    if (job.carry.data != nullptr) sums = hn::Add(sums, load(job.carry.row<const float>(q), keys));
    sums = hn::Mul(sums, hn::Set(Floats(), job.scale));
    with_value_type(job.scores.type, [&]<class Out>(Out) POSENC_INLINE { store(sums, job.scores.row<Out>(q), keys); });
  }
}

[[maybe_unused]] void score(const ScoresJob& job) {
  StagedQueries queries;
  HWY_ALIGN Partials partials;
  with_piece_type(job.queries.type, job.query_channels,
                  [&]<class T, Channels kChannels>() POSENC_INLINE { stage<T, kChannels>(job, queries); });
  for (int64_t first = 0; first < job.key_count; first += kLanes) {
    const int64_t count = HWY_MIN(kLanes, job.key_count - first);
    const int64_t grouped = count / kKeysAtOnce * kKeysAtOnce;
    if (grouped > 0) multiply_keys(job, queries, first, grouped, partials);
    if (grouped < count) multiply_keys(job, queries, first + grouped, count - grouped, partials);
    for (int64_t group = (count + kKeysAtOnce - 1) / kKeysAtOnce; group < kLanes / kKeysAtOnce; ++group) {
      for (int64_t q = 0; q < job.query_count; ++q) hn::Store(hn::Zero(Floats()), Floats(), partials[q][group]);
    }
    count == kLanes ? write_scores(job, partials, Whole{first}) : write_scores(job, partials, Partial{first, count});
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
