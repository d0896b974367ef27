#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "config/json.h"

namespace posenc::config {

// What a reader answers when create() refuses a spec that it has read: the fault is the file's.
Status blame_file(const Status& refusal);

// A value and its path. A read that fails records the first failure and returns something harmless, so that the
// reader need not check every step. Every read marks the value as used; audit.cc deals with those that are not.
// Keep two reads out of one sum, comparison or list of arguments: the compiler would choose which failure is first.
class Field {
 public:
  Field(const Value* value, std::string name, Status& status)
      : value_(value), name_(std::move(name)), status_(&status) {}

  explicit operator bool() const { return value_ != nullptr && !is_null(); }  // null is absent
  bool is_null() const { return is(Value::Kind::null); }
  bool is_text() const { return is(Value::Kind::text); }
  bool is_number() const { return is(Value::Kind::number); }
  bool is_object() const { return is(Value::Kind::object); }
  bool is_list() const { return is(Value::Kind::list); }
  const std::string& name() const { return name_; }
  const Value* peek() const { return value_; }  // without using it
  bool failed() const { return !status_->ok(); }

  Field absent() const { return {nullptr, name_, *status_}; }
  Field with_value(const Value* other) const { return {other, name_, *status_}; }
  // This field if it is present, and otherwise that one.
  Field or_else(const Field& other) const { return *this || !other ? *this : other; }
  Field member(std::string_view key) const;
  // Without its index, since the tree may lack the items before it.
  Field item_of_list(const Value& item) const { return {&item, name_ + "[]", *status_}; }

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

  // Accepts a key that has no effect in any engine, because another key overrides it.
  void pass_over() const { use(Value::Kind::null); }
  void pass_over_if(double repeated) const {
    if (value_ != nullptr && value_->is(repeated)) pass_over();
  }
  void fail(const std::string& complaint, StatusCode code = StatusCode::bad_config) const;
  void fail(const Status& refusal) const;  // of a spec that was read

 private:
  friend class Object;
  bool is(Value::Kind kind) const { return value_ != nullptr && value_->kind == kind; }
  bool use(Value::Kind kind) const;  // is(), and marks the value
  void expected(const std::string& what) const;

  const Value* value_;
  std::string name_;
  Status* status_;
};

// An object's fields. An absent object has none.
class Object {
 public:
  explicit Object(const Field& field);

  Field operator[](std::string_view key) const;
  bool empty() const { return !self_.is_object() || self_.peek()->items.empty(); }
  const Field& self() const { return self_; }

  // From now on, the other's fields take the place of any with the same key.
  void overlay(const Object& other) { overlay_ = other.self_; }

 private:
  Field self_;
  std::optional<Field> overlay_;
};

}  // namespace posenc::config
