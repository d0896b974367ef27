#include "config/json.h"

#include <rapidjson/encodedstream.h>
#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "posenc/config.h"

namespace posenc::config {
namespace {

namespace json = posenc_rapidjson;

constexpr int kMaxDepth = 256;

// Passes the parser's events to a document until the nesting is too deep.
struct DepthLimit {
  bool Null() const { return document.Null(); }
  bool Bool(bool value) const { return document.Bool(value); }
  bool Int(int value) const { return document.Int(value); }
  bool Uint(unsigned value) const { return document.Uint(value); }
  bool Int64(int64_t value) const { return document.Int64(value); }
  bool Uint64(uint64_t value) const { return document.Uint64(value); }
  bool Double(double value) const { return document.Double(value); }
  bool RawNumber(const char* text, unsigned size, bool copy) const { return document.RawNumber(text, size, copy); }
  bool String(const char* text, unsigned size, bool copy) const { return document.String(text, size, copy); }
  bool Key(const char* text, unsigned size, bool copy) const { return document.Key(text, size, copy); }
  bool StartObject() { return ++depth <= kMaxDepth && document.StartObject(); }
  bool StartArray() { return ++depth <= kMaxDepth && document.StartArray(); }
  bool EndObject(unsigned count) { return --depth >= 0 && document.EndObject(count); }
  bool EndArray(unsigned count) { return --depth >= 0 && document.EndArray(count); }

  Document& document;
  int depth = 0;
};

Status bad(const std::string& message) { return {StatusCode::bad_config, message.c_str()}; }

std::string place_of(std::string_view text, size_t offset) {
  std::string_view before = text.substr(0, offset);
  const auto line = 1 + std::count(before.begin(), before.end(), '\n');
  before.remove_prefix(line > 1 ? before.rfind('\n') + 1 : before.starts_with("\xEF\xBB\xBF") ? 3 : 0);
  const auto column =
      1 + std::count_if(before.begin(), before.end(), [](char byte) { return byte != 0 && (byte & 0xC0) != 0x80; });
  return "line " + std::to_string(line) + ", column " + std::to_string(column);
}

std::string cause_of(json::ParseErrorCode code, std::string_view text, size_t offset) {
  if (code == json::kParseErrorTermination) return "nested past the limit of 256 levels";
  const std::string_view before = text.substr(0, offset);
  const std::string_view after = text.substr(before.size(), 16);
  const bool closes = after.starts_with('}') || after.starts_with(']');
  if (closes && before.substr(0, before.find_last_not_of(" \t\r\n") + 1).ends_with(','))
    return "JSON allows no comma before this";
  if (after.starts_with('/') || after.starts_with('#')) return "JSON allows no comments";
  const std::string found(after.begin(),
                          std::find_if(after.begin(), after.end(), [](char c) { return c < ' ' || c > '~'; }));
  return json::GetParseError_En(code) + (found.empty() ? "" : " Found: " + found);
}

std::string describe(const JsonValue* value) {
  if (value == nullptr) return "missing";
  char text[64];
  if (value->IsNumber()) std::snprintf(text, sizeof text, "%.12g", value->GetDouble());
  if (value->IsString()) std::snprintf(text, sizeof text, "the text \"%.40s\"", value->GetString());
  constexpr const char* kOthers[] = {"null", "false", "true", "an object", "a list"};
  return value->IsNumber() || value->IsString() ? text : kOthers[value->GetType()];
}

}  // namespace

Status parse(std::string_view text, Document& document) {
  if (text.size() > kMaxConfigBytes) return bad("the config is larger than the limit of 64 MiB");
  json::MemoryStream bytes(text.data(), text.size());
  json::AutoUTFInputStream<unsigned, json::MemoryStream> characters(bytes);
  json::GenericReader<json::AutoUTF<unsigned>, json::UTF8<>> reader;
  const auto read = [&](Document& into) {
    DepthLimit handler{into};
    return !reader.Parse < json::kParseNanAndInfFlag | json::kParseIterativeFlag |
           json::kParseFullPrecisionFlag > (characters, handler).IsError();
  };
  document.Populate(read);
  // The stream runs a character ahead of the parser, and gives 0 both for a NUL and at the end.
  const size_t unit = characters.GetType() == json::kUTF8 ? 1 : characters.GetType() >= json::kUTF32LE ? 4 : 2;
  const size_t offset = std::max(reader.HasParseError() ? reader.GetErrorOffset() : bytes.Tell(), unit) - unit;
  if (characters.Peek() == 0 && bytes.Tell() < text.size())
    return bad("bad JSON at " + place_of(text, offset) + ": a NUL byte");
  if (!reader.HasParseError())
    return document.IsObject() ? Status() : bad("the config is " + describe(&document) + "; it must be an object");
  if (characters.Peek() == 0) return bad("bad JSON at " + place_of(text, text.size()) + ": the file ends early");
  return bad("bad JSON at " + place_of(text, offset) + ": " + cause_of(reader.GetParseErrorCode(), text, offset));
}

void Field::fail(const std::string& complaint, StatusCode code) const {
  if (status_->ok()) *status_ = Status(code, (name_ + " " + complaint).c_str());
}

void Field::expected(const std::string& what) const { fail("is " + describe(value_) + "; it must be " + what); }

double Field::not_negative_or(double absent) const {
  if (is_number() && std::isfinite(value_->GetDouble()) && value_->GetDouble() >= 0) return value_->GetDouble();
  if (*this) expected("a finite number, not negative");
  return absent;
}

double Field::positive() const {
  if (is_number() && std::isfinite(value_->GetDouble()) && value_->GetDouble() > 0) return value_->GetDouble();
  expected("a positive, finite number");
  return 1;
}

int64_t Field::integer(int64_t least, int64_t most) const {
  const double value = is_number() ? value_->GetDouble() : NAN;
  if (value >= static_cast<double>(least) && value <= static_cast<double>(most) && value == std::floor(value))
    return static_cast<int64_t>(value);
  expected("a whole number from " + std::to_string(least) + " to " + std::to_string(most));
  return least;
}

bool Field::flag_or(bool absent) const {
  if (*this && !value_->IsBool()) expected("true or false");
  return *this ? value_->IsTrue() : absent;
}

std::string_view Field::text() const {
  if (is_text()) return {value_->GetString(), value_->GetStringLength()};
  expected("text");
  return {};
}

int64_t Field::size() const {
  if (value_ != nullptr && value_->IsArray()) return value_->Size();
  expected("a list");
  return 0;
}

Field Field::operator[](int64_t index) const {
  return {index < size() ? &(*value_)[static_cast<unsigned>(index)] : nullptr,
          name_ + "[" + std::to_string(index) + "]", *status_};
}

Object::Object(const Field& field) : self_(field) {
  if (field && !field.is_object()) field.expected("an object");
  if (!field.is_object()) return;
  for (const auto& member : field.value_->GetObject()) {
    members_.insert_or_assign({member.name.GetString(), member.name.GetStringLength()},
                              std::pair(&member.value, field.name()));
  }
}

Field Object::operator[](std::string_view key) const {
  const auto member = members_.find(key);
  const bool found = member != members_.end();
  std::string name = found ? member->second.second : self_.name();
  name.append(name.empty() ? "" : ".").append(key);
  return {found ? member->second.first : nullptr, name, *self_.status_};
}

std::vector<std::string_view> Object::keys() const {
  std::vector<std::string_view> all;
  all.reserve(members_.size());
  for (const auto& member : members_) all.push_back(member.first);
  std::sort(all.begin(), all.end());
  return all;
}

void Object::merge(const Object& other) {
  for (const auto& [key, member] : other.members_) members_.insert_or_assign(key, member);
}

}  // namespace posenc::config
