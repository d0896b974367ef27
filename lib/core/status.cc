#include <cstdarg>
#include <cstdio>
#include <cstdlib>

#include "core/refuse.h"

namespace posenc {

Status::Status(StatusCode code, const char* message) noexcept : code_(code) {
  std::snprintf(message_, sizeof message_, "%s", message);
}

void Status::or_abort() const noexcept {
  if (ok()) return;
  std::fprintf(stderr, "posenc: %s\n", message_);
  std::abort();
}

namespace detail {

Refused refuse(Status& status, StatusCode code, const char* format, ...) noexcept {
  char message[Status::kMessageBytes];
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  status = Status(code, message);
  return {};
}

Refused refuse_value(Status& status, const char* name, double value, const char* rule) noexcept {
  return refuse(status, StatusCode::invalid_argument, "%s is %.12g; it must be %s", name, value, rule);
}

}  // namespace detail
}  // namespace posenc
