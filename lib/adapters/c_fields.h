#pragma once

// Each of these pairs the fields of a C spec with their C++ twins once, for both directions.

namespace posenc::c {

inline constexpr auto kToC = []<class C, class Cpp>(C& c, const Cpp& cpp) { c = static_cast<C>(cpp); };
inline constexpr auto kFromC = []<class C, class Cpp>(const C& c, Cpp& cpp) { cpp = static_cast<Cpp>(c); };

template <class C, class Cpp, class Pair>
void pair_sinusoid_fields(C& c, Cpp& cpp, const Pair& pair) {
  pair(c.dim, cpp.dim);
  pair(c.base, cpp.base);
  pair(c.layout, cpp.layout);
  pair(c.denominator, cpp.denominator);
  pair(c.first_index, cpp.first_index);
  pair(c.scale, cpp.scale);
  pair(c.pad_odd, cpp.pad_odd);
  pair(c.offset, cpp.offset);
}

template <class C, class Cpp, class Pair, class PairList>
void pair_rotary_fields(C& c, Cpp& cpp, const Pair& pair, const PairList& pair_list) {
  auto& scaling = cpp.scaling;
  pair(c.head_dim, cpp.head_dim);
  pair(c.rotary_dim, cpp.rotary_dim);
  pair(c.base, cpp.base);
  pair(c.pairing, cpp.pairing);
  pair(c.span, cpp.span);
  pair(c.block_dim, cpp.block_dim);
  pair(c.schedule, scaling.schedule);
  pair(c.factor, scaling.factor);
  pair(c.original_length, scaling.original_length);
  pair(c.length, scaling.length);
  pair(c.attention_factor, scaling.attention_factor);
  pair(c.beta_fast, scaling.beta_fast);
  pair(c.beta_slow, scaling.beta_slow);
  pair(c.truncate, scaling.truncate);
  pair(c.mscale, scaling.mscale);
  pair(c.mscale_all_dim, scaling.mscale_all_dim);
  pair(c.low_freq_factor, scaling.low_freq_factor);
  pair(c.high_freq_factor, scaling.high_freq_factor);
  pair(c.fraction, scaling.fraction);
  pair(c.axis_layout, cpp.axes.layout);
  pair(c.reversed, cpp.reversed);
  pair(c.softmax_factor, cpp.softmax_factor);
  const auto pair_scales = [&](auto& c_scale, auto& scale) {
    pair(c_scale.beta, scale.beta);
    pair(c_scale.period, scale.period);
    pair(c_scale.offset, scale.offset);
  };
  pair_scales(c.query_scale, cpp.query_scale);
  pair_scales(c.unrotated_query_scale, cpp.unrotated_query_scale);
  pair_list(c.short_factors, scaling.short_factors);
  pair_list(c.long_factors, scaling.long_factors);
  pair_list(c.frequencies, cpp.frequencies);
  pair_list(c.divisors, cpp.divisors);
  pair_list(c.pair_axes, cpp.axes.pair_axes);
}

template <class C, class Cpp, class Pair>
void pair_prompt_fields(C& c, Cpp& cpp, const Pair& pair) {
  pair(c.merge, cpp.merge);
  pair(c.video_time, cpp.video_time);
  pair(c.tokens_per_second, cpp.tokens_per_second);
}

template <class C, class Cpp, class Pair>
void pair_patch_fields(C& c, Cpp& cpp, const Pair& pair) {
  pair(c.axes, cpp.axes);
  pair(c.merge, cpp.merge);
  pair(c.first, cpp.first);
  pair(c.extent, cpp.extent);
  pair(c.leading_tokens, cpp.leading_tokens);
  pair(c.trailing_tokens, cpp.trailing_tokens);
}

template <class C, class Cpp, class Pair>
void pair_resize_fields(C& c, Cpp& cpp, const Pair& pair) {
  pair(c.filter, cpp.filter);
  pair(c.align_corners, cpp.align_corners);
  pair(c.antialias, cpp.antialias);
  pair(c.merge, cpp.merge);
  pair(c.leading_tokens, cpp.leading_tokens);
}

}  // namespace posenc::c
