// The loop over a box's tokens and heads, and the choice among its versions.

#include "kernels/rotate.h"

#include "core/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/rotate.cc"
#include <hwy/foreach_target.h>

#include "kernels/token-inl.h"

HWY_BEFORE_NAMESPACE();
namespace posenc::detail::HWY_NAMESPACE {
namespace {

template <bool kNormed, class InRow, class OutRow>
HWY_NOINLINE void pass_through_out_of_line(InRow in, OutRow out, int64_t count, GainRow gain, float factor,
                                           bool streaming) {
  pass_through<kNormed>(in, out, count, gain, factor, streaming);
}

// Only kAnyHead and kNoPairs stream. A loop has unrotated channels to write only if kPassesThrough, and an unrolled one
// only copies them.
template <class In, class Out, Turn kTurn, bool kNormed, int64_t kUnits, bool kPassesThrough = kUnits <= 0>
HWY_NOINLINE void rotate_heads(const RotateShape& shape, const RotateBox& box) {
  constexpr bool kUnrolled = kUnits > 0;
  constexpr bool kGeneral = kUnits == kAnyHead || kUnits == kNoPairs;
  // Copies, which the stores cannot alias.
  const int64_t pairs = kUnrolled ? kUnits * kLanes : shape.pairs;
  const int64_t in_partner = kUnrolled ? pairs : shape.in.partner;
  const int64_t out_partner = kUnrolled ? pairs : shape.out.partner;
  const int64_t in_head_stride = shape.in.head_stride_bytes;
  const int64_t out_head_stride = shape.out.head_stride_bytes;
  const int64_t lookahead = shape.in.lookahead_bytes;
  const bool streaming = kGeneral && shape.streaming && reinterpret_cast<uintptr_t>(box.out) % kStreamedBytes == 0;
  const int64_t unrotated = kPassesThrough ? shape.unrotated.size() : 0;
  const bool keeps_bits = kUnrolled || shape.keeps_unrotated_bits();
  const int64_t in_to_unrotated = bytes_of<In>(shape.unrotated.begin - shape.in.channel, shape.in.type);
  const int64_t out_to_unrotated = bytes_of<Out>(shape.unrotated.begin - shape.out.channel, shape.out.type);
  const char* const first_gain = kNormed ? box.gain : nullptr;
  const auto gain_from = [&](const char* head, int64_t channel) POSENC_INLINE {
    if (!kNormed || !shape.has_gain) return GainRow{};
    return GainRow{as_row<Any>(head + channel * size_of(shape.gain.type), shape.gain.type), shape.gain.offset};
  };
  const auto write_unrotated = [&](const char* in, char* out, const char* gain, float factor) POSENC_INLINE {
    if (std::is_same_v<In, Out> && keeps_bits)
      return copy_bytes(in, out, bytes_of<In>(unrotated, shape.in.type), streaming);
    const auto from = as_row<In>(in, shape.in.type);
    const auto to = as_row<Out>(out, shape.out.type);
    if constexpr (kUnits == kNoPairs) {
      pass_through<kNormed>(from, to, unrotated, gain_from(gain, shape.unrotated.begin), factor, streaming);
    } else if constexpr (!kUnrolled) {
      pass_through_out_of_line<kNormed>(from, to, unrotated, gain_from(gain, shape.unrotated.begin), factor, streaming);
    }
  };

  TokenPhasors<In, Out, kTurn, kNormed, kUnits> token(pairs, in_partner, gain_from(first_gain, shape.in.channel));
  PhasorRows phasors = box.phasors;
  const float* factors = kNormed ? box.factors : nullptr;
  const char* token_in = box.in + bytes_of<In>(shape.in.channel, shape.in.type);
  char* token_out = box.out + bytes_of<Out>(shape.out.channel, shape.out.type);
  for (int64_t tokens_left = box.tokens;;) {
    if (HWY_UNLIKELY(shape.phasor_lookahead_tokens != 0)) {
      const PhasorRows later = phasors.from(shape.phasor_lookahead_tokens, 0);
      prefetch_rows(reinterpret_cast<const char*>(later.cos), reinterpret_cast<const char*>(later.sin),
                    size_of(DType::f32, later.stride_floats / 2));
    }
    token.set(phasors);
    const char* in = token_in;
    char* out = token_out;
    const char* gain = first_gain;
    int64_t heads_left = box.heads;
    do {
      if (HWY_UNLIKELY(lookahead != 0)) {
        const int64_t out_lookahead = shape.out.lookahead_bytes;
        const int64_t channels = 2 * pairs + unrotated;
        prefetch_rows(in + lookahead, out_lookahead != 0 ? out + out_lookahead : in + lookahead,
                      HWY_MAX(bytes_of<In>(channels, shape.in.type), bytes_of<Out>(channels, shape.out.type)));
      }
      const float factor = kNormed ? *factors++ : shape.unrotated_scale;
      token.turn({.in = as_row<In>(in, shape.in.type),
                  .out = as_row<Out>(out, shape.out.type),
                  .in_partner = in_partner,
                  .out_partner = out_partner,
                  .gain = gain_from(gain, shape.in.channel),
                  .factor = factor},
                 streaming);
      if (kUnrolled ? kPassesThrough : unrotated > 0)
        write_unrotated(in + in_to_unrotated, out + out_to_unrotated, gain, factor);
      in += in_head_stride;
      out += out_head_stride;
      if constexpr (kNormed && kGeneral) gain += shape.gain.head_stride_bytes;
    } while (--heads_left > 0);
    if (--tokens_left == 0) break;
    token_in += shape.in.token_stride_bytes;
    token_out += shape.out.token_stride_bytes;
    phasors = phasors.from(1, 0);
  }
}

// Loops are tuned for heads in one type, or on their way from f32 into a cache. The x86 baseline spends its time on
// conversions, and gains nothing by it.
template <class In, class Out, bool kNormed>
constexpr bool has_tuned_loops() {
  constexpr bool kFromF32 = std::is_same_v<In, float>;
  constexpr bool kOneType = std::is_same_v<In, Out> && !std::is_same_v<In, Any>;
  return HWY_TARGET == HWY_SSE2 ? kFromF32 && kOneType && !kNormed : kFromF32 || kOneType;
}

template <class In, class Out, Turn kTurn, bool kNormed, bool kPassesThrough>
constexpr bool has_unrolled_loop(int64_t pairs) {
  constexpr int64_t kMostUnits = 16;  // longer loops crowd the cache of decoded instructions
  constexpr bool kPlain = std::is_same_v<In, Out> && !kNormed;
  if (!has_tuned_loops<In, Out, kNormed>() || pairs < kLanes || pairs / kLanes > kMostUnits) return false;
  if (kPassesThrough) return kPlain && pairs <= 32;  // a quarter or a half of the head
  if (kTurn == Turn::deinterleave) return kPlain && (pairs == 32 || pairs == 64);
  return kPlain || pairs == 32 || pairs == 64;
}

// The unrolled loop for this many pairs, or null.
template <class In, class Out, Turn kTurn, bool kNormed, bool kPassesThrough, int64_t kPairs, int64_t... kOthers>
HWY_INLINE RotateLoop loop_for_pairs(int64_t pairs) {
  if constexpr (has_unrolled_loop<In, Out, kTurn, kNormed, kPassesThrough>(kPairs)) {
    if (pairs == kPairs) return rotate_heads<In, Out, kTurn, kNormed, kPairs / kLanes, kPassesThrough>;
  }
  if constexpr (sizeof...(kOthers) > 0)
    return loop_for_pairs<In, Out, kTurn, kNormed, kPassesThrough, kOthers...>(pairs);
  return nullptr;
}

template <class In, class Out, Turn kTurn, bool kNormed>
HWY_INLINE RotateLoop loop_for_width(const RotateShape& shape) {
  if (shape.pairs == 0) return rotate_heads<In, Out, Turn::half, kNormed, kNoPairs>;
  const RotateLoop general = rotate_heads<In, Out, kTurn, kNormed, kAnyHead>;
  if (shape.streaming || (kNormed && shape.gain.head_stride_bytes != 0)) return general;
  if (shape.in.partner == shape.pairs && shape.out.partner == shape.pairs) {
    // The pairs of heads of 128, 64, 256, 96, 32 and 16 channels, the commonest first.
    const RotateLoop exact =
        shape.unrotated.size() == 0
            ? loop_for_pairs<In, Out, kTurn, kNormed, /*kPassesThrough=*/false, 64, 32, 128, 48, 16, 8>(shape.pairs)
        : shape.keeps_unrotated_bits()
            ? loop_for_pairs<In, Out, kTurn, kNormed, /*kPassesThrough=*/true, 32, 16, 8>(shape.pairs)
            : nullptr;
    if (exact != nullptr) return exact;
  }
  if constexpr (has_tuned_loops<In, Out, kNormed>() && (kTurn == Turn::half || kTurn == Turn::adjacent)) {
    const bool bare = shape.unrotated.size() == 0;
    if constexpr (kNormed) {
      if (bare && shape.pairs > kLanes && shape.pairs <= kMostNormedPairs)
        return rotate_heads<In, Out, kTurn, kNormed, kSeveralUnits, /*kPassesThrough=*/false>;
    } else if (shape.pairs <= kLanes) {
      return rotate_heads<In, Out, kTurn, kNormed, kShortUnit>;
    } else {
      return bare ? rotate_heads<In, Out, kTurn, kNormed, kSeveralUnits, /*kPassesThrough=*/false>
                  : rotate_heads<In, Out, kTurn, kNormed, kSeveralUnits>;
    }
  }
  return general;
}

template <class In, class Out, Turn kTurn>
HWY_INLINE RotateLoop loop_for_norm(const RotateShape& shape) {
  if (!shape.normed) return loop_for_width<In, Out, kTurn, false>(shape);
  if constexpr (kTurn == Turn::deinterleave) {  // no model has both
    return loop_for_width<Any, Any, kTurn, true>(shape);
  } else {
    return loop_for_width<In, Out, kTurn, true>(shape);
  }
}

template <Turn kTurn>
HWY_INLINE RotateLoop loop_for_types(const RotateShape& shape) {
  return with_output_type(shape.out.type, [&]<class Out>(Out) POSENC_INLINE {
    return with_value_type(shape.in.type, [&]<class In>(In) POSENC_INLINE {
      if constexpr (kCommonMix<In, Out> && kTurn != Turn::interleave) {
        return loop_for_norm<In, Out, kTurn>(shape);
      } else {
        return loop_for_norm<Any, Any, kTurn>(shape);
      }
    });
  });
}

RotateLoop choose_loop(const RotateShape& shape) {
  if (shape.turn == Turn::half) return loop_for_types<Turn::half>(shape);
  if (shape.turn == Turn::adjacent) return loop_for_types<Turn::adjacent>(shape);
  return shape.turn == Turn::deinterleave ? loop_for_types<Turn::deinterleave>(shape)
                                          : loop_for_types<Turn::interleave>(shape);
}

}  // namespace
}  // namespace posenc::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace posenc::detail {
const Kernel<RotateShape, RotateLoop> choose_rotate_loop = POSENC_BY_TARGET_WITH_BF16(choose_loop);
}  // namespace posenc::detail
#endif
