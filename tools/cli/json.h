#pragma once

#include <rapidjson/prettywriter.h>
#include <rapidjson/stringbuffer.h>

#include <cmath>
#include <string>
#include <type_traits>

namespace posenc::cli {

// RapidJSON's writer, with the nesting in the shape of the code.
class Json {
 public:
  Json() { writer_.SetIndent(' ', 1); }

  template <class Fill>
  void object(const Fill& fill) {
    writer_.StartObject();
    fill();
    writer_.EndObject();
  }

  template <class Fill>
  void object(const std::string& key, const Fill& fill) {
    writer_.Key(key.c_str());
    object(fill);
  }

  template <class T>
  void field(const std::string& key, const T& value) {
    writer_.Key(key.c_str());
    write(value);
  }

  // One object for each item.
  template <class Items, class Fill>
  void list(const std::string& key, const Items& items, const Fill& fill) {
    writer_.Key(key.c_str());
    writer_.StartArray();
    for (const auto& item : items) object([&] { fill(item); });
    writer_.EndArray();
  }

  std::string text() const { return std::string(buffer_.GetString()) + "\n"; }

 private:
  template <class T>
  void write(const T& value) {
    if constexpr (std::is_same_v<T, bool>) {
      writer_.Bool(value);
    } else if constexpr (std::is_integral_v<T>) {
      writer_.Int64(value);
    } else if constexpr (std::is_floating_point_v<T>) {
      std::isfinite(value) ? writer_.Double(value) : writer_.Null();
    } else if constexpr (std::is_convertible_v<T, std::string>) {
      writer_.String(std::string(value).c_str());
    } else {
      writer_.StartArray();
      for (const auto& item : value) write(item);
      writer_.EndArray();
    }
  }

  rapidjson::StringBuffer buffer_;
  rapidjson::PrettyWriter<rapidjson::StringBuffer> writer_{buffer_};
};

}  // namespace posenc::cli
