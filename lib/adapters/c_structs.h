#pragma once

// The structs that C callers fill: their defaults, their growth, and the fields that a call would ignore.
//
// A struct grows at its end. A new field begins at the old sizeof, past any padding, and its default changes nothing.

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "posenc/c_api.h"
#include "posenc/posenc.h"

namespace posenc::c {

// The sizeof of a struct whose last field is this one.
#define POSENC_SIZE_THROUGH(Struct, field) \
  ((offsetof(Struct, field) + sizeof(Struct::field) + alignof(Struct) - 1) / alignof(Struct) * alignof(Struct))

// The size that is assumed of a caller who goes around the header's macros.
inline constexpr size_t kFirstRotarySpecSize = POSENC_SIZE_THROUGH(posenc_rotary_spec, unrotated_query_scale);

// A struct is known by its fields: norm_bias marks a LayerNorm, norm_gain_offset an RmsNorm, and cos borrowed tables.
template <class T>
constexpr T defaults_of() {
  T fields{};
  fields.size = sizeof fields;
  if constexpr (requires { fields.threads; }) fields.threads.count = 1;
  if constexpr (requires { fields.scale; } && !requires { fields.has_scale; }) fields.scale = 1;
  if constexpr (requires { fields.norm_bias; }) fields.norm_epsilon = LayerNorm().epsilon;
  if constexpr (requires { fields.norm_gain_offset; }) fields.norm_epsilon = RmsNorm().epsilon;
  if constexpr (requires { fields.cos; }) fields.pairing = fields.span = POSENC_UNSET;
  if constexpr (requires { fields.causal; }) fields.causal = POSENC_UNSET;
  if constexpr (requires { fields.merge; }) fields.merge = 1;
  return fields;
}

template <class T>
inline constexpr T kDefaults = defaults_of<T>();

// Writes the first `size` bytes of `fields` to a caller's struct of that size.
template <class T>
void write_sized(T* callers, size_t size, T fields) {
  fields.size = size;
  if (callers != nullptr) std::memcpy(callers, &fields, std::min(size, sizeof fields));
}

// While it lives, a pointer to an older, shorter struct points to a copy that the defaults complete. Null options
// point to the defaults.
template <class T>
class Completed {
 public:
  explicit Completed(const T*& given, const T& defaults = kDefaults<T>) {
    if (given == nullptr) {
      if constexpr (requires { given->threads; }) given = &defaults;
    } else if (given->size < sizeof(T) && given->size > 0 && given->size % alignof(T) == 0) [[unlikely]] {
      copy_ = defaults;
      std::memcpy(&copy_, given, given->size);
      copy_.size = sizeof(T);
      given = &copy_;
    }
  }

 private:
  T copy_;
};

inline bool is_given(const posenc_view& view) { return view.rank != 0 || view.data != nullptr; }

// Each returns what is wrong with the fields, to follow the argument's name, or null.

inline const char* fault_in(const posenc_threads& threads) {
  if (static_cast<uint32_t>(threads.kind) > POSENC_THREADS_PART) return "has an unknown threads.kind";
  if (threads.kind != POSENC_THREADS_PART && threads.index != 0)
    return "has a threads.index, but threads.kind is not POSENC_THREADS_PART";
  if (threads.kind == POSENC_THREADS_AUTOMATIC && threads.count != 0 && threads.count != 1)
    return "has a threads.count, but threads.kind is POSENC_THREADS_AUTOMATIC";
  return nullptr;
}

inline const char* fault_in(const posenc_positions& positions) {
  if (static_cast<uint32_t>(positions.kind) > POSENC_POSITIONS_CONSTANT_REAL) return "has an unknown kind";
  if (positions.kind == POSENC_POSITIONS_OF || positions.kind == POSENC_POSITIONS_AXES)
    return positions.first != 0 ? "has a `first`, but its kind reads `values`" : nullptr;
  return is_given(positions.values) ? "has `values`, but its kind reads `first`" : nullptr;
}

template <class Options>
  requires requires(Options options) { options.norm_gain_offset; }
const char* fault_in(const Options& options) {
  if (options.norm != POSENC_NORM_NONE) return nullptr;
  if (is_given(options.norm_gain)) return "has a norm_gain, but norm is POSENC_NORM_NONE";
  if (options.norm_gain_offset != 0) return "has a norm_gain_offset, but norm is POSENC_NORM_NONE";
  return options.norm_epsilon != kDefaults<Options>.norm_epsilon && options.norm_epsilon != 0
             ? "has a norm_epsilon, but norm is POSENC_NORM_NONE"
             : nullptr;
}

inline const char* fault_in(const posenc_embed_options& options) {
  if (options.has_padding_id == 0 && options.padding_id != 0) return "has a padding_id, but has_padding_id is 0";
  if (options.has_norm != 0) return nullptr;
  if (is_given(options.norm_gain)) return "has a norm_gain, but has_norm is 0";
  if (is_given(options.norm_bias)) return "has a norm_bias, but has_norm is 0";
  return options.norm_epsilon != kDefaults<posenc_embed_options>.norm_epsilon && options.norm_epsilon != 0
             ? "has a norm_epsilon, but has_norm is 0"
             : nullptr;
}

inline const char* fault_in(const posenc_attend_options& options) {
  if (options.causal < POSENC_UNSET || options.causal > 1) return "has a causal that is not 0, 1 or POSENC_UNSET";
  if (options.has_query_scale == 0 && options.query_scale.beta != 0)
    return "has a query_scale, but has_query_scale is 0";
  return options.has_scale == 0 && options.scale != 0 ? "has a scale, but has_scale is 0" : nullptr;
}

inline const char* fault_in(const posenc_attend_encoding& encoding) {
  const int given = (encoding.rotary ? 1 : 0) + (encoding.bias ? 1 : 0) + (encoding.none ? 1 : 0);
  return given == 1 ? nullptr : "must have exactly one of rotary, bias and none";
}

const char* fault_in(const posenc_row_encoding& encoding);
const char* fault_in(const posenc_rotary_encoding& encoding);
const char* fault_in(const posenc_sinusoid_spec& spec);
const char* fault_in(const posenc_rotary_spec& spec);

}  // namespace posenc::c
