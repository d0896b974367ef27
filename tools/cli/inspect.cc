#include <cstdio>
#include <map>

#include "cli/facts.h"
#include "cli/json.h"
#include "cli/model_file.h"
#include "cli/system.h"

namespace posenc::cli {
namespace {

std::string text_of(const char* word) { return word; }
std::string text_of(bool flag) { return flag ? "true" : "false"; }
std::string text_of(int64_t number) { return std::to_string(number); }

std::string text_of(double number) {
  char text[32];
  std::snprintf(text, sizeof text, "%.9g", number);
  return text;
}

std::string text_of(const std::vector<int64_t>& numbers, bool in_ranges = false) {
  std::string text;
  for (size_t i = 0; i < numbers.size(); ++i) {
    const size_t first = i;
    while (in_ranges && i + 1 < numbers.size() && numbers[i + 1] == numbers[i] + 1) ++i;
    text.append(first == 0 ? "" : ", ").append(text_of(numbers[first]));
    if (i > first) text.append("-").append(text_of(numbers[i]));
  }
  return text;
}

template <class Part>
void print_section(const std::string& title, const Part& part) {
  std::printf("%s:\n", title.c_str());
  describe(part, [](const std::string& name, const auto& value) {
    std::printf("  %-20s %s\n", name.c_str(), text_of(value).c_str());
  });
}

void print_text(const PositionalScheme& scheme) {
  for (const Stack& stack : scheme.stacks) {
    if (!stack.model_type.empty()) {  // a GGUF file's layers come alone
      std::printf("== %s%s%s%s\n", stack.model_type.c_str(), stack.is_encoder ? "'s encoder" : "",
                  stack.path.empty() ? "" : ", in ", stack.path.c_str());
      print_section("input layer", stack);
    }
    if (stack.patches) print_section("patches", *stack.patches);
    for (const LayerScheme& group : stack.groups)
      print_section((group.layers.size() == 1 ? "layer " : "layers ") + text_of(group.layers, true), group);
  }
  if (scheme.prompt) print_section("== prompts", *scheme.prompt);
  for (const std::string& part : scheme.left_out) std::printf("left out: %s\n", part.c_str());
  for (const std::string& note : scheme.notes) std::printf("note: %s\n", note.c_str());
}

void print_json(const PositionalScheme& scheme) {
  Json json;
  const auto fact = [&](const std::string& name, const auto& value) { json.field(name, value); };
  const auto section = [&](const char* name, const auto& part) { json.object(name, [&] { describe(part, fact); }); };
  json.object([&] {
    json.list("stacks", scheme.stacks, [&](const Stack& stack) {
      if (!stack.model_type.empty()) {
        fact("model_type", stack.model_type);
        fact("path", stack.path);
        fact("is_encoder", stack.is_encoder);
        section("input", stack);
      }
      if (stack.patches) section("patches", *stack.patches);
      json.list("groups", stack.groups, [&](const LayerScheme& group) {
        fact("layers", group.layers);
        describe(group, fact);
      });
    });
    if (scheme.prompt) section("prompt", *scheme.prompt);
    fact("left_out", scheme.left_out);
    fact("notes", scheme.notes);
  });
  std::fputs(json.text().c_str(), stdout);
}

}  // namespace

int inspect(const InspectRequest& request) {
  const ConfigOptions options{.layer = request.layer, .length = request.length, .family = request.family};
  (request.json ? print_json : print_text)(checked(read_model(path_of(request.path), options)));
  return 0;
}

// Types that read alike share a line.
int list_families() {
  std::vector<FamilyInfo> families = config_families();
  std::ranges::stable_sort(families, {}, &FamilyInfo::model_type);
  std::map<std::string, std::string> types_by_facts;
  for (const FamilyInfo& family : families) {
    const std::string facts = family.base != 0 ? name_of(family.pairing) + (" | " + text_of(family.base)) : " | ";
    std::string& types = types_by_facts[facts + " | " + family.notes];
    types.append(types.empty() ? "`" : ", `").append(family.model_type).append("`");
  }
  std::vector<std::string> lines;
  lines.reserve(types_by_facts.size());
  for (const auto& [facts, types] : types_by_facts)
    lines.push_back(std::string("| ").append(types).append(" | ").append(facts));
  std::ranges::sort(lines);
  std::puts("| model_type | Pairing | Default base | Notes |\n|---|---|---|---|");
  for (const std::string& line : lines) std::printf("%s |\n", line.c_str());
  return 0;
}

}  // namespace posenc::cli
