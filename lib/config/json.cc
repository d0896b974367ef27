#include "config/json.h"

#define RAPIDJSON_NAMESPACE posenc_rapidjson  // a host may have another version
#include <rapidjson/encodedstream.h>
#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include <algorithm>
#include <cstdio>
#include <functional>
#include <new>

#include "posenc/config.h"

// Later snapshots still call themselves 1.1.0. This macro is younger than the repair, so it tells them apart.
#ifndef RAPIDJSON_MALLOC
#error "RapidJSON's release 1.1.0 crashes on very long numbers; use a later snapshot (see cmake/dependencies.cmake)"
#endif

namespace posenc::config {
namespace {

namespace json = posenc_rapidjson;
using Kind = Value::Kind;

constexpr size_t kMaxDepth = 256;      // the tree is walked and freed by recursion
constexpr size_t kMaxKept = 1U << 19;  // eight times LongRoPE's two lists for the widest head, and about 50 MB

// RapidJSON would write through the null pointer that its own allocator returns.
struct ThrowingAllocator : json::CrtAllocator {
  void* Realloc(void* block, size_t old_size, size_t size) {
    void* moved = CrtAllocator::Realloc(block, old_size, size);
    if (moved == nullptr && size != 0) throw std::bad_alloc();
    return moved;
  }
};

void sort_members(std::vector<Value>& members) {
  std::ranges::reverse(members);  // so that the last of equal keys is the one that stays
  std::ranges::stable_sort(members, {}, &Value::key);
  members.erase(std::ranges::unique(members, {}, &Value::key).begin(), members.end());
}

// Builds the tree from the parser's events.
class TreeBuilder : public json::BaseReaderHandler<json::UTF8<>, TreeBuilder> {
 public:
  TreeBuilder(Keep (*keep)(std::string_view), Value& root) : keep_(keep), root_(root) {}

  bool Null() { return scalar(Kind::null); }
  bool Bool(bool value) { return scalar(Kind::flag, value ? 1 : 0); }
  bool Int(int value) { return Double(value); }
  bool Uint(unsigned value) { return Double(value); }
  bool Int64(int64_t value) { return Double(static_cast<double>(value)); }
  bool Uint64(uint64_t value) { return Double(static_cast<double>(value)); }
  bool Double(double value) { return scalar(Kind::number, value); }
  bool String(const char* text, unsigned size, bool /*copy*/) { return scalar(Kind::text, 0, {text, size}); }
  bool StartObject() { return open(Kind::object); }
  bool StartArray() { return open(Kind::list); }
  bool EndObject(unsigned /*count*/) { return close(); }
  bool EndArray(unsigned /*count*/) { return close(); }

  bool Key(const char* text, unsigned size, bool /*copy*/) {
    Open& object = open_.back();
    object.next_key.assign(text, size);
    object.keep_next = object.keep == Keep::everything ? Keep::everything : keep_(object.next_key);
    return true;
  }

  const char* why_stopped() const { return why_stopped_; }

 private:
  struct Open {
    Value value;
    Keep keep;
    Keep keep_next;
    std::string next_key = {};
  };

  Keep keep_next() const { return open_.empty() ? Keep::value : open_.back().keep_next; }

  bool scalar(Kind kind, double number = 0, std::string_view text = {}) {
    return keep_next() == Keep::nothing || add({.kind = kind, .number = number, .text = std::string(text)});
  }

  bool open(Kind kind) {
    if (open_.size() == kMaxDepth) return stop("nested past the limit of 256 levels");
    open_.push_back({.value = {.kind = kind}, .keep = keep_next(), .keep_next = keep_next()});
    return true;
  }

  bool close() {
    Value value = std::move(open_.back().value);
    open_.pop_back();
    if (keep_next() == Keep::nothing && value.items.empty()) return true;
    if (value.kind == Kind::object) sort_members(value.items);
    return add(std::move(value));
  }

  bool add(Value value) {
    if (++kept_ > kMaxKept) return stop("past the limit of 524,288 values that describe positions and layers");
    if (open_.empty()) {
      root_ = std::move(value);
    } else {
      value.key = std::move(open_.back().next_key);
      open_.back().value.items.push_back(std::move(value));
    }
    return true;
  }

  bool stop(const char* why) {
    why_stopped_ = why;
    return false;
  }

  Keep (*keep_)(std::string_view);
  Value& root_;
  std::vector<Open> open_;
  size_t kept_ = 0;
  const char* why_stopped_ = nullptr;
};

Status bad(const std::string& message) { return {StatusCode::bad_config, message.c_str()}; }

std::string place_of(std::string_view text, size_t offset) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  std::string_view before = text.substr(0, offset);
  const auto line = 1 + std::count(before.begin(), before.end(), '\n');
  if (before.starts_with(kByteOrderMark)) before.remove_prefix(kByteOrderMark.size());
  if (line > 1) before.remove_prefix(before.rfind('\n') + 1);
  // Neither the later bytes of a character in UTF-8, nor the zeros that pad one in UTF-16 or UTF-32.
  const auto starts_character = [](char byte) { return byte != 0 && (byte & 0xC0) != 0x80; };
  const auto column = 1 + std::count_if(before.begin(), before.end(), starts_character);
  return "line " + std::to_string(line) + ", column " + std::to_string(column);
}

std::string cause_of(json::ParseErrorCode code, std::string_view text, size_t offset) {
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

}  // namespace

const Value* Value::find(std::string_view member) const {
  if (kind != Kind::object) return nullptr;
  const auto at = std::ranges::lower_bound(items, member, std::less(), &Value::key);
  return at != items.end() && at->key == member ? &*at : nullptr;
}

void Value::add_missing(const Value& other) {
  items.insert(items.begin(), other.items.begin(), other.items.end());
  sort_members(items);
}

Status parse(std::string_view text, Keep (*keep)(std::string_view key), Value& root) {
  if (text.size() > kMaxConfigBytes) return bad("the config is larger than the limit of 64 MiB");
  json::MemoryStream bytes(text.data(), text.size());
  json::AutoUTFInputStream<unsigned, json::MemoryStream> characters(bytes);
  json::GenericReader<json::AutoUTF<unsigned>, json::UTF8<>, ThrowingAllocator> reader;
  TreeBuilder builder(keep, root);
  constexpr unsigned kFlags = json::kParseNanAndInfFlag | json::kParseIterativeFlag | json::kParseFullPrecisionFlag;
  reader.Parse<kFlags>(characters, builder);
  // The stream runs a character ahead of the parser, and gives 0 both for a NUL and at the end.
  const size_t unit = characters.GetType() == json::kUTF8 ? 1 : characters.GetType() >= json::kUTF32LE ? 4 : 2;
  const size_t offset = std::max(reader.HasParseError() ? reader.GetErrorOffset() : bytes.Tell(), unit) - unit;
  const auto bad_at = [&](size_t at, const std::string& cause) {
    return bad("bad JSON at " + place_of(text, at) + ": " + cause);
  };
  if (builder.why_stopped() != nullptr) return bad_at(offset, builder.why_stopped());
  if (characters.Peek() == 0 && bytes.Tell() < text.size()) return bad_at(offset, "a NUL byte");
  if (!reader.HasParseError())
    return root.kind == Kind::object ? Status() : bad("the config is " + describe(&root) + "; it must be an object");
  if (characters.Peek() == 0) return bad_at(text.size(), "the file ends early");
  return bad_at(offset, cause_of(reader.GetParseErrorCode(), text, offset));
}

std::string printable(std::string_view text) {
  constexpr size_t kLongest = 48;  // any real key fits, and a message has room for two
  std::string shown;
  for (const char byte : text) {
    if (shown.size() >= kLongest) return shown + "...";
    if (byte >= ' ' && byte <= '~') {
      shown += byte;
    } else {
      char escape[sizeof "\\xNN"];
      std::snprintf(escape, sizeof escape, "\\x%02x", static_cast<unsigned char>(byte));
      shown += escape;
    }
  }
  return shown;
}

std::string in_quotes(std::string_view text) { return '"' + printable(text) + '"'; }

std::string describe(const Value* value) {
  if (value == nullptr) return "missing";
  switch (value->kind) {
    case Kind::null: return "null";
    case Kind::flag: return value->is_flag(true) ? "true" : "false";
    case Kind::text: return "the text " + in_quotes(value->text);
    case Kind::list: return "a list";
    case Kind::object: return "an object";
    case Kind::number: break;
  }
  char text[32];
  std::snprintf(text, sizeof text, "%.12g", value->number);
  return text;
}

}  // namespace posenc::config
