#include "config/field.h"

#include <cmath>

namespace posenc::config {

using Kind = Value::Kind;

Status blame_file(const Status& refusal) {
  return refusal.code() == StatusCode::out_of_memory ? refusal : Status(StatusCode::bad_config, refusal.message());
}

bool Field::use(Kind kind) const {
  if (value_ != nullptr) value_->used = true;
  return is(kind);
}

void Field::fail(const std::string& complaint, StatusCode code) const {
  if (failed()) return;
  constexpr size_t kLongestName = 90;  // leaves the complaint most of a Status's message
  const std::string name = name_.size() > kLongestName ? "..." + name_.substr(name_.size() - kLongestName) : name_;
  *status_ = Status(code, (name + " " + complaint).c_str());
}

void Field::fail(const Status& refusal) const {
  if (!failed()) *status_ = blame_file(refusal);
}

void Field::expected(const std::string& what) const { fail("is " + describe(value_) + "; it must be " + what); }

Field Field::member(std::string_view key) const {
  return {value_ == nullptr ? nullptr : value_->find(key), name_ + (name_.empty() ? "" : ".") + printable(key),
          *status_};
}

double Field::not_negative_or(double absent) const {
  if (use(Kind::number) && std::isfinite(value_->number) && value_->number >= 0) return value_->number;
  if (*this) expected("a finite number, not negative");
  return absent;
}

double Field::positive() const {
  if (use(Kind::number) && std::isfinite(value_->number) && value_->number > 0) return value_->number;
  expected("a positive, finite number");
  return 1;
}

int64_t Field::integer(int64_t least, int64_t most) const {
  const double value = use(Kind::number) ? value_->number : NAN;
  if (value >= static_cast<double>(least) && value <= static_cast<double>(most) && value == std::floor(value))
    return static_cast<int64_t>(value);
  expected("a whole number from " + std::to_string(least) + " to " + std::to_string(most));
  return least;
}

bool Field::flag_or(bool absent) const {
  if (*this && !use(Kind::flag)) expected("true or false");
  return *this ? value_->is_flag(true) : absent;
}

std::string_view Field::text() const {
  if (use(Kind::text)) return value_->text;
  expected("text");
  return {};
}

int64_t Field::size() const {
  if (use(Kind::list)) return std::ssize(value_->items);
  expected("a list");
  return 0;
}

Field Field::operator[](int64_t index) const {
  return {index < size() ? &value_->items[static_cast<size_t>(index)] : nullptr,
          name_ + "[" + std::to_string(index) + "]", *status_};
}

Object::Object(const Field& field) : self_(field) {
  if (field && !field.is_object()) field.expected("an object");
}

Field Object::operator[](std::string_view key) const {
  return overlay_ && overlay_->member(key).peek() != nullptr ? overlay_->member(key) : self_.member(key);
}

}  // namespace posenc::config
