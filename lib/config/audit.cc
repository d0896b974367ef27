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
      const Field member = field.member(item.key);
      const bool is_another_model = !type_in(member).empty() && !is_among(item.key, kTextModelKeys);
      if (!is_another_model) visit(member);
    }
  }
}

// A borrowed family's leftovers say nothing of this model's code.
Names leftovers_of(const Identity& identity) {
  return identity.is_borrowed ? Names() : completed(*identity.row).leftovers;
}

void refuse_unknown(const Field& field, std::string_view model_type) {
  if (field.peek()->is_flag(false) && names_an_extra(field.peek()->key)) return;
  field.fail("is not read for " + printable(model_type) +
                 ", yet it bears on positions; remove it only if the model ignores it",
             StatusCode::unsupported);
}

class Auditor {
 public:
  Auditor(const Model& model, std::span<const Layer> layers, std::span<const Reading> readings)
      : model_(model),
        layers_(layers),
        readings_(readings),
        leftovers_(leftovers_of(model.identity)),
        parts_(parse_own(model.identity.row->parts)) {}

  // Inside a key that bears on positions, every key does. `type` is the layer type that the keys are about, if one.
  void check_settings(const Field& settings, bool all_bear = false, std::string_view type = {}) const {
    for_members(settings, [&](const Field& field) {
      const Value& value = *field.peek();
      if (is_leftover(leftovers_, value) || parts_.find(value.key) != nullptr) return;
      const bool bears = all_bear || bears_on_positions(value.key);
      if (!bears || field.is_object()) {
        check_settings(field, bears, all_bear && names_a_layer_type(value.key) ? value.key : type);
      } else if (!value.used) {
        check_unused(field, type);
      }
    });
  }

  // Around the text model, a known wrapper's unknown key may be about any other part, and one that the text model has
  // too is overridden. Of an unknown wrapper neither can be said.
  void check_wrapper(const Level& level, const Field& settings, bool all_bear = false) const {
    const Wrapper* const wrapper = level.wrapper;
    for_members(settings, [&](const Field& field) {
      const Value& value = *field.peek();
      if (value.used || is_on_the_way(value) || (wrapper != nullptr && is_leftover(wrapper->leftovers, value))) return;
      if (is_among(value.key, "rope_parameters rope_scaling")) return check_wrapper(level, field, true);
      if (!all_bear && !bears_on_positions(value.key)) {
        if (wrapper == nullptr && !looks_like_a_stack(field)) check_wrapper(level, field);
        return;
      }
      if (const Repeat* repeat = readings_.empty() ? nullptr : find_repeat(value.key)) {
        const bool is_overridden = wrapper != nullptr && is_in_text_config(value.key);
        if (!is_overridden && !agrees(*repeat, value, {}))
          field.fail("would be ignored by this model's code; move it into " + model_.file.self().name());
      } else if (wrapper == nullptr) {
        refuse_unknown(field, level.model_type);
      }
    });
  }

 private:
  bool is_on_the_way(const Value& value) const {
    const auto is_it = [&](const Level& level) { return level.settings.self().peek() == &value; };
    return model_.file.self().peek() == &value || std::ranges::any_of(model_.identity.levels, is_it);
  }

  bool names_a_layer_type(std::string_view key) const {
    const LayerTypes& types = model_.family.types;
    return model_.family.has_parameters_by_type() &&
           (is_among(key, types.full_names) || is_among(key, types.other_names) ||
            is_among(key, types.parameter_names));
  }

  bool is_in_text_config(std::string_view key) const {
    return model_.file[key] || model_.file["rope_scaling"].member(key) || model_.file["rope_parameters"].member(key);
  }

  void check_unused(const Field& field, std::string_view type) const {
    const Value& value = *field.peek();
    const Repeat* repeat = find_repeat(value.key);
    const LayerRepeat* of_layers = find_layer_repeat(value.key);
    const std::string family(model_.identity.model_type);
    if (repeat != nullptr || of_layers != nullptr) {
      if (repeat != nullptr ? agrees(*repeat, value, type) : of_layers->agrees(value, layers_)) return;
      const bool lacks_type = value.key == "factor" && readings_[0].spec.scaling.schedule == Schedule::none;
      field.fail("would be ignored: it is " + describe(&value) +
                 (lacks_type ? ", but no schedule is in use; name one in rope_type beside it, or remove it"
                             : ", which is not what " + family + " uses here; make the two agree, or remove it"));
    } else {
      refuse_unknown(field, family);
    }
  }

  // Whether the value holds for every layer that it is about.
  bool agrees(const Repeat& repeat, const Value& value, std::string_view type) const {
    const bool by_type = model_.family.has_parameters_by_type();
    const bool has_full = std::ranges::any_of(readings_, [](const Reading& each) { return each.layer.full; });
    const auto is_about = [&](const LayerKind& layer) {
      if (!type.empty()) return layer.type == type;
      return !by_type || (repeat.is_of_sliding_layers ? !layer.full : layer.full || !has_full);
    };
    return std::ranges::all_of(
        readings_, [&](const Reading& each) { return !is_about(each.layer) || repeat.agrees(value, each.spec); });
  }

  const Model& model_;
  std::span<const Layer> layers_;
  std::span<const Reading> readings_;
  Names leftovers_;
  Value parts_;
};

// `is_switched_off`: the model has a rotation, and the file turns it off, so its settings may stay.
void check_without_rotary(const Field& settings, std::string_view model_type, Names leftovers, bool is_switched_off) {
  for_members(settings, [&](const Field& field) { is_switched_off |= switch_of(*field.peek()) == Switch::off; });
  for_members(settings, [&](const Field& field) {
    const Value& value = *field.peek();
    const bool is_on = bears_on_positions(value.key) && switch_of(value) == Switch::on;
    if (!is_on && is_leftover(leftovers, value)) return;
    const bool is_setting = names_rotation(value.key) && !value.is_flag(false) && !value.is(0);
    if (is_on || (is_setting && !is_switched_off)) {
      field.fail("is not read: it speaks of a rotation, and " + std::string(model_type) +
                     " has none here; if the model has code of its own, name a family that rotates as it does",
                 StatusCode::unsupported);
    }
    check_without_rotary(field, model_type, leftovers, is_switched_off);
  });
}

// The keys of a rotation that is off have been checked.
void check_other_encodings(const Field& settings, const Model& model, Names leftovers) {
  for_members(settings, [&](const Field& field) {
    const Value& value = *field.peek();
    if (value.used || names_rotation(value.key) || is_leftover(leftovers, value)) return;
    if (!bears_on_positions(value.key)) return check_other_encodings(field, model, leftovers);
    if (!names_encoding_of(model.family, value)) refuse_unknown(field, model.identity.model_type);
  });
}

}  // namespace

bool is_leftover(Names leftovers, const Value& value) {
  const std::string setting = value.key + "=" + (value.kind == Kind::text ? value.text : describe(&value));
  return is_among(value.key, leftovers) || is_among(setting, leftovers);
}

void audit_rotary(const Model& model, std::span<const Layer> layers, std::span<const Reading> readings) {
  const Auditor auditor(model, layers, readings);
  if (!readings.empty()) {
    auditor.check_settings(model.file.self());
  } else if (model.identity.is_borrowed || model.family.encoding != Encoding::rotary) {
    audit_without_rotary(model.identity);  // a borrowed family's default, that no layer rotates, is no evidence
  }
  for (const Level& level : model.identity.levels) {
    if (!level.is_flat) auditor.check_wrapper(level, level.settings.self());
  }
}

void audit_without_rotary(const Identity& identity) {
  check_without_rotary(identity.settings.self(), identity.model_type, leftovers_of(identity),
                       switches_rotation_off(identity));
}

void audit_other_encodings(const Model& model) {
  if (model.family.encoding != Encoding::other)
    check_other_encodings(model.file.self(), model, leftovers_of(model.identity));
}

}  // namespace posenc::config
