#pragma once

// JSON text to a tree that holds only the keys asked for, so that memory does not grow with the rest of a file.

#include <string>
#include <string_view>
#include <vector>

#include "posenc/status.h"

namespace posenc::config {

struct Value {
  enum class Kind { null, flag, number, text, list, object };

  Kind kind = Kind::null;
  double number = 0;  // 1 or 0 for a flag
  std::string text = {};
  std::string key = {};           // in its object
  std::vector<Value> items = {};  // an object's are sorted by key; of two equal keys the last wins, as in Python
  mutable bool used = false;      // the reader has acted on it

  bool is(double other) const { return kind == Kind::number && number == other; }
  bool is(std::string_view other) const { return kind == Kind::text && text == other; }
  bool is_flag(bool other) const { return kind == Kind::flag && (number != 0) == other; }
  const Value* find(std::string_view member) const;  // null if there is none
  void add_missing(const Value& other);              // members of another object
};

// How much of a key's value the tree holds.
enum class Keep {
  nothing,     // except on the way to a key inside it that is kept
  value,       // with the items of a list; the keys of an object are judged one by one
  everything,  // at any depth
};

// The root must be an object. Throws std::bad_alloc.
Status parse(std::string_view text, Keep (*keep)(std::string_view key), Value& root);

// Text from a file, fit for a message: cut short, and with each byte outside printable ASCII written as \xNN.
std::string printable(std::string_view text);
std::string in_quotes(std::string_view text);
std::string describe(const Value* value);

}  // namespace posenc::config
