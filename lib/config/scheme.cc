// Finds every stack of a file, and names those that cannot be read.

#include "posenc/scheme.h"

#include "config/groups.h"
#include "config/stack.h"

namespace posenc {
namespace config {
namespace {

constexpr int64_t kMaxParts = 32;  // Qwen3-Omni has 6. It bounds the work for a small file.

bool has_axes(const Stack& stack) {
  return std::ranges::any_of(stack.groups, [](const LayerScheme& group) {
    return group.rotary && group.rotary->axes.layout != AxisLayout::none;
  });
}

PromptSpec read_prompt(const Object& settings, VideoTime video_time) {
  const Object tower(settings["vision_config"]);
  PromptSpec spec{.merge = tower["spatial_merge_size"].integer_or(2, 1, kMaxChannels), .video_time = video_time};
  if (video_time == VideoTime::seconds) spec.tokens_per_second = tower["tokens_per_second"].positive_or(4);
  return spec;
}

// An older tower has its wrapper's model_type, which would lead to the wrapper's text model.
bool is_read_as_itself(const Identity& identity, const Object& part) {
  if (identity.row == nullptr) return false;
  const bool is_flat_wrapper = !identity.levels.empty() && identity.levels[0].is_flat;
  return !is_flat_wrapper && (part.self().peek()->key != "vision_config" || completed(*identity.row).vision);
}

class SchemeReader {
 public:
  explicit SchemeReader(Status& status) : status_(status) {}

  PositionalScheme read(const Object& file, const ConfigOptions& options) {
    length_ = options.length;
    add_model(identify(file, options.family), options);
    return std::move(scheme_);
  }

 private:
  // The text model first, and then all that lies beside it and on the way to it.
  void add_model(const Identity& identity, const ConfigOptions& options) {
    if (!status_.ok()) return;
    const Halves halves = completed(*identity.row).encoder.keys.empty() ? Halves::decoder : halves_of(identity);
    const Model model(identity, halves == Halves::encoder);
    if (status_.ok()) status_ = check_layer(options.layer, model.layer_count());
    add_stack(model, options, scheme_);
    if (!status_.ok()) return;
    add_wrappers(identity);
    if (halves == Halves::both) add_stack(Model(identity, true), {.length = length_}, scheme_);

    Value types = parse_own(identity.row->parts);
    for (const Level& level : identity.levels) {
      if (level.wrapper != nullptr) types.add_missing(parse_own(level.wrapper->parts));
    }
    std::vector<const Value*> path{identity.settings.self().peek()};
    for (const Level& level : identity.levels) path.push_back(level.settings.self().peek());
    for (const Level& level : identity.levels) {
      if (!level.is_flat) add_parts(level.settings, types, path);
    }
    add_parts(identity.settings, types, path);
    name_absent_parts(identity, types);
  }

  // What the wrappers do to the positions of the last stack.
  void add_wrappers(const Identity& identity) {
    Stack& stack = scheme_.stacks.back();
    const bool is_first = scheme_.stacks.size() == 1;
    std::optional<int64_t> first_position;
    for (const Level& level : identity.levels) {
      if (level.wrapper == nullptr) continue;
      if (!first_position) first_position = level.wrapper->first_position;
      if (level.wrapper->video_time && is_first)
        scheme_.prompt = read_prompt(level.settings, *level.wrapper->video_time);
    }
    stack.first_position = first_position.value_or(0);
    if (has_axes(stack) && !stack.patches && !(is_first && scheme_.prompt))
      add_once(scheme_.left_out, stack.model_type + ": where a prompt's tokens stand on its several axes");
  }

  void add_parts(const Object& settings, const Value& types, std::span<const Value* const> path) {
    for (const Value& member : settings.self().peek()->items) {
      const Field part = settings[member.key];
      const Value* type = types.find(member.key);
      if (!status_.ok() || std::ranges::count(path, &member) != 0) continue;
      const bool is_stack = type != nullptr ? part && !type->text.empty() : looks_like_a_stack(part);
      const bool is_overlay = member.key.ends_with("_config_dict");
      // An object may have its own model's type, or that of the model it is about, and be no stack.
      const bool has_own_type = !type_in(part).empty() && type_in(part) != type_in(settings.self());
      if (is_overlay || (!is_stack && (type != nullptr || !has_own_type))) continue;
      if (++parts_ > kMaxParts) return part.fail("is past the limit of 32 nested models", StatusCode::unsupported);
      if (is_stack) {
        add_part(nested_settings(settings, member.key), type != nullptr ? std::string_view(type->text) : "");
      } else {
        name_part(part);
      }
    }
  }

  // The model has them all the same.
  void name_absent_parts(const Identity& identity, const Value& types) {
    const Object& top = identity.levels.empty() ? identity.settings : identity.levels[0].settings;
    if (types.find("vision_config") != nullptr && identity.levels.size() == 1 && !top["vision_config"])
      scheme_.left_out.emplace_back("its vision tower, since there is no vision_config");
    for (const char* key : {"mm_vision_tower", "vision_chunk_size"}) {  // in LLaVA's own files, and in Meta's
      if (top[key] && !top[key].peek()->is(-1)) scheme_.left_out.push_back("the vision tower of " + top[key].name());
    }
  }

  void name_part(const Field& part) {
    scheme_.left_out.push_back(part.name() + (type_in(part).empty() ? "" : ", of type " + in_quotes(type_in(part))));
  }

  // A part that is unknown, or that has an unknown key, is named. One with a bad value fails the file.
  void add_part(const Object& part, std::string_view given_type) {
    if (!status_.ok()) return;
    const Identity identity = identify(part, {}, given_type);
    if (!is_read_as_itself(identity, part)) {
      name_part(part.self());
      status_ = {};
      return;
    }
    const size_t stacks = scheme_.stacks.size();
    add_model(identity, {.length = length_});
    if (status_.code() != StatusCode::unsupported || parts_ > kMaxParts) return;
    scheme_.stacks.resize(stacks);
    scheme_.left_out.push_back(part.self().name() + ", since " + std::exchange(status_, {}).message());
  }

  Status& status_;
  std::optional<int64_t> length_;
  PositionalScheme scheme_;
  int64_t parts_ = 0;
};

PositionalScheme read_scheme(const Object& file, const ConfigOptions& options, Status& status) {
  return SchemeReader(status).read(file, options);
}

}  // namespace
}  // namespace config

Result<PositionalScheme> parse_positional_scheme(std::string_view json, const ConfigOptions& options) {
  return config::read_file(json, options, config::read_scheme);
}

}  // namespace posenc
