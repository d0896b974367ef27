#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "posenc/export.h"

namespace posenc {

enum class StatusCode : int32_t {
  ok,
  invalid_argument,  // a shape, type, pointer or option that makes no sense
  out_of_range,      // a position, id or slot
  overlap,           // an output shares bytes with an input, or with itself
  unsupported,       // meaningful, but beyond this library or this CPU
  bad_config,        // a config file that is malformed or incomplete
  no_rotary,         // the model, or that layer of it, has no rotary encoding
  out_of_memory,     // while making an encoding or a plan, or reading a config
};

// The outcome of a call. The message is held inline, so a failure allocates nothing.
class [[nodiscard]] Status {
 public:
  static constexpr int kMessageBytes = 252;

  Status() noexcept { message_[0] = '\0'; }
  POSENC_API Status(StatusCode code, const char* message) noexcept;

  bool ok() const noexcept { return code_ == StatusCode::ok; }
  StatusCode code() const noexcept { return code_; }
  const char* message() const noexcept { return message_; }

  // Prints the message and aborts unless ok(). For programs that have no better answer.
  POSENC_API void or_abort() const noexcept;

 private:
  StatusCode code_ = StatusCode::ok;
  char message_[kMessageBytes];
};

// A value, or the reason why there is none.
template <class T>
class [[nodiscard]] Result {
 public:
  Result(T value) : value_(std::move(value)) {}
  Result(const Status& failure) : status_(failure.ok() ? Status(StatusCode::invalid_argument, "no value") : failure) {}

  bool ok() const noexcept { return status_.ok(); }
  const Status& status() const& noexcept { return status_; }
  Status status() const&& noexcept { return status_; }

  // Both print the message and abort unless ok().
  const T& value() const& {
    status_.or_abort();
    return *value_;
  }
  T value() && {
    status_.or_abort();
    return std::move(*value_);
  }
  T value() const&& { return value(); }

 private:
  Status status_;
  std::optional<T> value_;
};

}  // namespace posenc
