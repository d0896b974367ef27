#pragma once

#include <cinttypes>
#include <cmath>
#include <new>

#include "core/compiler.h"
#include "posenc/status.h"

namespace posenc::detail {

// False, in a way that the compiler can see: nothing after a refusal is on the path of a call that passes.
struct Refused {
  constexpr operator bool() const { return false; }
};

// Sets `status`. Every check returns whether it passed, so that checks chain with &&.
POSENC_COLD POSENC_PRINTF(3) Refused refuse(Status& status, StatusCode code, const char* format, ...) noexcept;

// Refuses with "`name` is `value`; it must be `rule`".
POSENC_COLD Refused refuse_value(Status& status, const char* name, double value, const char* rule) noexcept;

template <class Number>
bool require(Status& status, bool holds, const char* name, Number value, const char* rule) {
  return holds || refuse_value(status, name, static_cast<double>(value), rule);
}

template <class Real>
bool require_finite(Status& status, const char* name, Real value) {
  return require(status, std::isfinite(value), name, value, "finite");
}

inline bool is_positive(double value) { return std::isfinite(value) && value > 0; }

inline bool require_positive(Status& status, const char* name, double value) {
  return require(status, is_positive(value), name, value, "positive and finite");
}

// For enumerations that count up from 0; C callers can pass anything.
template <class Enum>
bool require_enum(Status& status, const char* name, Enum value, Enum last) {
  return require(status, static_cast<unsigned>(value) <= static_cast<unsigned>(last), name, static_cast<int>(value),
                 "one of its type's names");
}

// Returns what make() does, a Status or a Result, or says that memory ran out.
template <class Make>
auto or_out_of_memory(const Make& make) noexcept -> decltype(make()) {
  try {
    return make();
  } catch (const std::bad_alloc&) {
    return Status(StatusCode::out_of_memory, "out of memory");
  }
}

inline bool require_epsilon(Status& status, float epsilon) {
  return require(status, std::isfinite(epsilon) && epsilon >= 0, "norm.epsilon", epsilon, "finite and not negative");
}

}  // namespace posenc::detail
