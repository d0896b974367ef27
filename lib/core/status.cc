#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "core/refuse.h"

namespace posenc {

Status::Status(StatusCode code, const char* message) noexcept : code_(code) {
  size_t end = std::string_view(message).substr(0, sizeof message_ - 1).size();
  while (end > 0 && (message[end] & 0xC0) == 0x80) --end;  // a cut falls between UTF-8 characters
  std::memcpy(message_, message, end);
  message_[end] = '\0';
}

void Status::or_abort() const noexcept {
  if (ok()) return;
  std::fprintf(stderr, "posenc: %s\n", message_);
  std::abort();
}

namespace detail {

Refused refuse(Status& status, StatusCode code, const char* format, ...) noexcept {
  char message[Status::kMessageBytes + 1];  // a byte more, so that Status sees what it cuts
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
