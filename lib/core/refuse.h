#pragma once

#include <cinttypes>
#include <cmath>

#include "posenc/status.h"

namespace posenc::detail {

// False, in a way that the compiler can see: nothing after a refusal is on the path of a call that passes.
struct Refused {
  constexpr operator bool() const { return false; }
};

// Sets `status`. Every check returns whether it passed, so that checks chain with &&.
[[gnu::cold, gnu::format(printf, 3, 4)]] Refused refuse(Status& status, StatusCode code, const char* format,
                                                        ...) noexcept;

// Refuses with "`name` is `value`; it must be `rule`".
[[gnu::cold]] Refused refuse_value(Status& status, const char* name, double value, const char* rule) noexcept;

template <class Number>
bool require(Status& status, bool holds, const char* name, Number value, const char* rule) {
  return holds || refuse_value(status, name, static_cast<double>(value), rule);
}

// For enumerations that count up from 0; C callers can pass anything.
template <class Enum>
bool require_enum(Status& status, const char* name, Enum value, Enum last) {
  return require(status, static_cast<unsigned>(value) <= static_cast<unsigned>(last), name, static_cast<int>(value),
                 "one of its type's names");
}

inline bool require_epsilon(Status& status, float epsilon) {
  return require(status, std::isfinite(epsilon) && epsilon >= 0, "norm.epsilon", epsilon, "finite and not negative");
}

}  // namespace posenc::detail
