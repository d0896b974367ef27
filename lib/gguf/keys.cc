#include "gguf/keys.h"

#include <algorithm>
#include <cmath>

#include "config/model.h"

namespace posenc::gguf {
namespace {

using config::Value;

Value value_of(double number) { return {.kind = Value::Kind::number, .number = number}; }
Value value_of(const std::string& text) { return {.kind = Value::Kind::text, .text = text}; }

// An array has at most a value for each layer, so one more is enough to tell that it is too long.
Value value_of(const std::vector<double>& numbers) {
  Value list{.kind = Value::Kind::list};
  for (int64_t i = 0; i < std::ssize(numbers) && i <= config::kMaxLayers; ++i)
    list.items.push_back(value_of(numbers[i]));
  return list;
}

bool bears_on_positions(std::string_view key) {
  if (key.starts_with("vision.") || key.starts_with("audio.")) return false;  // a tower stored with its text model
  constexpr std::string_view kWords[] = {"rope",  "rotary",           "yarn",
                                         "alibi", "relative_buckets", "attention.temperature"};
  return std::ranges::any_of(kWords, [&](std::string_view word) { return key.find(word) != std::string_view::npos; });
}

}  // namespace

Value keys_under(const GgufMetadata& metadata, const std::string& prefix, Status& status) {
  Value keys{.kind = Value::Kind::object};
  const auto add = [&, start = prefix + "."](const auto& map) {
    for (const auto& [key, value] : map) {
      if (key.starts_with(start)) keys.items.emplace_back(value_of(value)).key = key.substr(start.size());
    }
  };
  add(metadata.numbers);
  add(metadata.strings);
  add(metadata.arrays);
  std::ranges::sort(keys.items, {}, &Value::key);
  if (const auto twice = std::ranges::adjacent_find(keys.items, {}, &Value::key); twice != keys.items.end()) {
    config::Field(&keys, config::printable(prefix), status)
        .member(twice->key)
        .fail("is in more than one of numbers, strings and arrays", StatusCode::invalid_argument);
  }
  return keys;
}

void must_repeat(const config::Field& key, double used) {
  constexpr double kTolerance = 1e-6;  // files hold f32
  key.pass_over();
  if (!key || (key.is_number() && std::abs(key.peek()->number - used) <= kTolerance * used)) return;
  const Value expected = value_of(used);
  key.fail("is " + describe(key.peek()) + ", but llama.cpp ignores it in this model and uses " + describe(&expected));
}

void refuse_unused(const config::Object& keys) {
  for (const Value& value : keys.self().peek()->items) {
    if (!value.used && bears_on_positions(value.key))
      keys[value.key].fail("bears on positions, and is not known for this architecture", StatusCode::unsupported);
  }
}

}  // namespace posenc::gguf
