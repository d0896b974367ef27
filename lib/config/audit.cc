#include "config/audit.h"

#include <algorithm>

#include "config/keys.h"
#include "config/repeats.h"

namespace posenc::config {
namespace {

using Kind = Value::Kind;

bool says_nothing(const Value& value) {
  return value.kind == Kind::null || (value.kind == Kind::list && value.items.empty());
}

// Calls visit(field) for each member of the object, or of the objects in the list, that is about the text model.
template <class Visit>
void for_members(const Field& field, const Visit& visit) {
  const Value& value = *field.peek();
  for (int64_t i = 0; i < std::ssize(value.items) && !field.failed(); ++i) {
    const Value& item = value.items[i];
    if (value.kind == Kind::list) {
      if (!item.items.empty()) for_members(field.item_of_list(item), visit);
    } else if (!says_nothing(item) && !is_of_another_part(item.key)) {
      visit(field.member(item.key));
    }
  }
}

class Auditor {
 public:
  Auditor(const Model& model, std::span<const Layer> layers, std::span<const Reading> readings)
      : model_(model), layers_(layers), readings_(readings) {}

  // Inside a key that bears on positions, every key does. `type` is the layer type that the keys are about, if one.
  void check_settings(const Field& settings, bool all_bear = false, std::string_view type = {}) const {
    for_members(settings, [&](const Field& field) {
      const Value& value = *field.peek();
      const bool bears = all_bear || bears_on_positions(value.key);
      if (!bears || field.is_object()) {
        const bool by_type = all_bear && model_.family.has(kSplit | kNested) && is_layer_type(value.key);
        check_settings(field, bears, by_type ? value.key : type);
      } else if (!value.used && !is_leftover(model_.family.model_type, value)) {
        check_unused(field, type);
      }
    });
  }

  // Around text_config, an unknown key may be about any other part, and one that text_config has too is overridden.
  void check_wrapper(const Field& settings) const {
    for_members(settings, [&](const Field& field) {
      const Value& value = *field.peek();
      if (is_among(value.key, "rope_parameters rope_scaling")) return check_wrapper(field);
      const Repeat* repeat = find_repeat(value.key);
      if (repeat != nullptr && !is_in_text_config(value.key) && !agrees(*repeat, value, {}))
        field.fail("would be ignored by this model's code; move it into text_config");
    });
  }

 private:
  bool is_in_text_config(std::string_view key) const {
    return model_.file[key] || model_.file["rope_scaling"].member(key) || model_.file["rope_parameters"].member(key);
  }

  void check_unused(const Field& field, std::string_view type) const {
    const Value& value = *field.peek();
    const Repeat* repeat = find_repeat(value.key);
    const LayerRepeat* of_layers = find_layer_repeat(value.key);
    const std::string family = model_.family.model_type;
    if (repeat != nullptr || of_layers != nullptr) {
      if (repeat != nullptr ? agrees(*repeat, value, type) : of_layers->agrees(value, layers_)) return;
      const bool lacks_type = value.key == "factor" && readings_[0].spec.scaling.schedule == Schedule::none;
      field.fail("would be ignored: it is " + describe(&value) +
                 (lacks_type ? ", but no schedule is in use; name one in rope_type beside it, or remove it"
                             : ", which is not what " + family + " uses here; make the two agree, or remove it"));
    } else if (!(value.is_flag(false) && names_an_extra(value.key))) {
      field.fail("is not read for " + family + ", yet it bears on positions; remove it only if the model ignores it",
                 StatusCode::unsupported);
    }
  }

  // Whether the value holds for every layer that it is about.
  bool agrees(const Repeat& repeat, const Value& value, std::string_view type) const {
    const bool by_type = model_.family.has(kSplit | kNested);
    const bool has_full = std::ranges::any_of(readings_, [](const Reading& each) { return each.layer.full; });
    const auto is_about = [&](const Layer& layer) {
      if (!type.empty()) return layer.type == type;
      return !by_type || (repeat.is_of_sliding_layers ? !layer.full : layer.full || !has_full);
    };
    return std::ranges::all_of(
        readings_, [&](const Reading& each) { return !is_about(each.layer) || repeat.agrees(value, each.spec); });
  }

  const Model& model_;
  std::span<const Layer> layers_;
  std::span<const Reading> readings_;
};

void check_without_rotary(const Field& settings, std::string_view model_type, bool is_switched_off) {
  for_members(settings, [&](const Field& field) { is_switched_off |= switch_of(*field.peek()) == Switch::off; });
  for_members(settings, [&](const Field& field) {
    const Value& value = *field.peek();
    const bool is_setting = names_rotation(value.key) && !value.is_flag(false) && !value.is(0);
    const bool is_on = bears_on_positions(value.key) && switch_of(value) == Switch::on;
    if (is_on || (is_setting && !is_switched_off && !is_leftover(model_type, value))) {
      field.fail("is not read: it speaks of a rotation, and " + std::string(model_type) +
                     " has none here; if the model has code of its own, name a family that rotates as it does",
                 StatusCode::unsupported);
    }
    check_without_rotary(field, model_type, is_switched_off);
  });
}

}  // namespace

void audit(const Model& model, const Object& file, std::span<const Layer> layers, std::span<const Reading> readings) {
  if (readings.empty()) {
    // A borrowed family's default, that no layer rotates, is no evidence about this model.
    const bool by_default = model.is_borrowed && !model.file[model.family.layers.gate];
    if (by_default || !is_gate_open(model.family, model.file))
      audit_without_rotary(model.file, model.family.model_type, !by_default);
    return;
  }
  const Auditor auditor(model, layers, readings);
  auditor.check_settings(model.file.self());
  if (model.is_nested) auditor.check_wrapper(file.self());
}

void audit_without_rotary(const Object& settings, std::string_view model_type, bool is_switched_off) {
  if (settings.self()) check_without_rotary(settings.self(), model_type, is_switched_off);
}

}  // namespace posenc::config
