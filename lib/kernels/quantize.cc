#include "kernels/quantize.h"

#include <utility>

#include "core/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/quantize.cc"
#include <hwy/foreach_target.h>

#include "kernels/formats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace posenc::detail::HWY_NAMESPACE {
namespace {

// A vector's worth of blocks goes together, so that they share the steps across lanes and the divisions.
struct Batch {
  HWY_INLINE Batch() {}  // NOLINT(modernize-use-equals-default): see Pair

  BlockVectors values[kLanes];
  char* blocks[kLanes];
  int64_t count = 0;
};

// Compared as integers, of which NaN is the largest.
template <class D>
HWY_INLINE VF larger_as(VF a, VF b) {
  return hn::BitCast(Floats(), hn::Max(hn::BitCast(D(), a), hn::BitCast(D(), b)));
}

// Lane b is the largest of block b's values, or of their sizes.
template <class D, bool kSizes = false>
HWY_INLINE VI largest_as(const Batch& batch) {
  const auto of_block = [&](int64_t b) POSENC_INLINE {
    const auto value = [&](int64_t i)
                           POSENC_INLINE { return kSizes ? hn::Abs(batch.values[b][i]) : batch.values[b][i]; };
    VF largest = value(0);
    POSENC_UNROLL
    for (int64_t i = 1; i < kBlockVectors; ++i) largest = larger_as<D>(largest, value(i));
    return largest;
  };
  return hn::BitCast(Ints(), fold<kLanes>(of_block, [](VF a, VF b) POSENC_INLINE { return larger_as<D>(a, b); }));
}

HWY_NOINLINE VF first_of_each_size(const Batch& batch, VF sizes) {
  HWY_ALIGN float extremes[kLanes];
  hn::Store(sizes, Floats(), extremes);
  for (int64_t b = 0; b < batch.count; ++b) {
    for (const VF v : batch.values[b]) {
      const intptr_t lane = hn::FindFirstTrue(Floats(), hn::Eq(hn::Abs(v), hn::Set(Floats(), extremes[b])));
      if (lane < 0) continue;
      if (extremes[b] != 0) extremes[b] = hn::ExtractLane(v, static_cast<size_t>(lane));
      break;
    }
  }
  return hn::Load(Floats(), extremes);
}

// Each block's first value of the largest size, or +0. As integers, the signed maximum is the largest positive value,
// and the unsigned one is the most negative.
HWY_INLINE VF extremes_of(const Batch& batch) {
  const Ints d;
  const VI positive = largest_as<Ints>(batch);
  const VI negative = largest_as<Words>(batch);
  const VI negative_size = hn::Xor(negative, hn::BitCast(d, hn::SignBit(Floats())));  // below 0 if there is none
  if (HWY_UNLIKELY(!hn::AllFalse(d, hn::Or(hn::Eq(positive, negative_size), hn::Eq(negative_size, hn::Zero(d))))))
    return first_of_each_size(batch, hn::BitCast(Floats(), hn::Max(positive, negative_size)));
  return hn::BitCast(Floats(), hn::IfThenElse(hn::Gt(negative_size, positive), negative, positive));
}

template <class Block>
HWY_NOINLINE void write_batch(Batch& batch) {
  const Floats d;
  for (int64_t b = batch.count; b < kLanes; ++b) {
    for (VF& v : batch.values[b]) v = hn::Zero(d);
  }
  // The values are divided by the scale as it was before its rounding to f16.
  const VF scales = Codec<Block>::scales_for(
      Codec<Block>::kScaleHasSign ? extremes_of(batch) : hn::BitCast(d, largest_as<Ints, true>(batch)));
  HWY_ALIGN float inverses[kLanes];
  f16 rounded[kLanes];
  hn::Store(hn::IfThenZeroElse(hn::Eq(scales, hn::Zero(d)), hn::Div(hn::Set(d, 1.0F), scales)), d, inverses);
  store(scales, rounded, Whole{0});
  for (int64_t b = 0, count = std::exchange(batch.count, 0); b < count; ++b) {
    BlockVectors x;
    unrolled<kBlockVectors>([&](auto i) POSENC_INLINE { x[i] = hn::Mul(batch.values[b][i], hn::Set(d, inverses[b])); });
    auto& block = *reinterpret_cast<Block*>(batch.blocks[b]);
    block.scale = rounded[b];
    Codec<Block>::encode_block(x, block);
  }
}

template <class In>
HWY_NOINLINE void quantize_typed(const QuantizeJob& job) {
  const auto write = with_block_type(job.out.type, []<class Block>(Block) { return &write_batch<Block>; });
  const int64_t block_bytes = size_of(job.out.type);
  const VF scale = hn::Set(Floats(), job.scale);
  Batch batch;
  for (int64_t r = 0; r < job.count; ++r) {
    const In* x = job.x.row<const In>(r);
    char* out = job.out.row(r);
    for (int64_t left = block_of(job.width); left > 0; --left, x = advanced(x, kBlockValues), out += block_bytes) {
      const int64_t b = batch.count++;
      batch.blocks[b] = out;
      unrolled<kBlockVectors>([&](auto i)
                                  POSENC_INLINE { batch.values[b][i] = hn::Mul(load(x, Whole{i * kLanes}), scale); });
      if (b + 1 == kLanes) write(batch);
    }
  }
  if (batch.count > 0) write(batch);
}

[[maybe_unused]] void quantize(const QuantizeJob& job) {
  with_cached_type(job.x.type, [&]<class In>(In) POSENC_INLINE { quantize_typed<In>(job); });
}

}  // namespace
}  // namespace posenc::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace posenc::detail {
const Kernel<QuantizeJob> quantize_rows = POSENC_BY_TARGET(quantize);
}  // namespace posenc::detail
#endif
