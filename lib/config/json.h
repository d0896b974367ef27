#pragma once

#define RAPIDJSON_NAMESPACE posenc_rapidjson  // a host may have another version
#include <rapidjson/document.h>

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "posenc/status.h"

namespace posenc::config {

using Document = posenc_rapidjson::Document;
using JsonValue = posenc_rapidjson::Value;

// The root must be an object.
Status parse(std::string_view text, Document& document);

// A value and its key. A read that fails records the first failure and returns something harmless, so that the
// reader need not check every step.
class Field {
 public:
  Field(const JsonValue* value, std::string name, Status& status)
      : value_(value), name_(std::move(name)), status_(&status) {}

  explicit operator bool() const { return value_ != nullptr && !value_->IsNull(); }  // null is absent
  bool is_null() const { return value_ != nullptr && value_->IsNull(); }
  bool is_text() const { return value_ != nullptr && value_->IsString(); }
  bool is_number() const { return value_ != nullptr && value_->IsNumber(); }
  bool is_object() const { return value_ != nullptr && value_->IsObject(); }
  const std::string& name() const { return name_; }

  Field absent() const { return {nullptr, name_, *status_}; }
  // This field if it is present, and otherwise that one.
  Field or_else(const Field& other) const { return *this || !other ? *this : other; }

  double not_negative_or(double absent) const;
  double positive() const;
  double positive_or(double absent) const { return *this ? positive() : absent; }
  int64_t integer(int64_t least, int64_t most) const;
  int64_t integer_or(int64_t absent, int64_t least, int64_t most) const {
    return *this ? integer(least, most) : absent;
  }
  bool flag_or(bool absent) const;
  std::string_view text() const;
  int64_t size() const;  // of a list
  Field operator[](int64_t index) const;

  void fail(const std::string& complaint, StatusCode code = StatusCode::bad_config) const;

 private:
  friend class Object;
  void expected(const std::string& what) const;

  const JsonValue* value_;
  std::string name_;
  Status* status_;
};

// An object's fields. Of two equal keys the last wins, as in Python. An absent object has no fields.
class Object {
 public:
  explicit Object(const Field& field);

  Field operator[](std::string_view key) const;
  bool empty() const { return members_.empty(); }
  std::vector<std::string_view> keys() const;
  const Field& self() const { return self_; }

  // Adds the other's fields, in place of any with the same key.
  void merge(const Object& other);

 private:
  Field self_;
  std::unordered_map<std::string_view, std::pair<const JsonValue*, std::string>> members_;  // with their parent's name
};

}  // namespace posenc::config
