#include "config/family.h"

#include <algorithm>
#include <cstddef>

#include "config/keys.h"

namespace posenc::config {
namespace {

template <class Field>
void inherit(Field& own, const Field& parents) {
  if (own == Field{}) own = parents;
}

template <class Field>
void inherit(std::optional<Field>& own, const std::optional<Field>& parents) {
  if (!own) own = parents;
}

void inherit(Family& own, const Family& parent) {
  const auto fields = [](auto& to, const auto& from, auto... field) { (inherit(to.*field, from.*field), ...); };
  fields(own, parent, &Family::source, &Family::encoding, &Family::base, &Family::pairing, &Family::fraction,
         &Family::head, &Family::parameters, &Family::schedules, &Family::renamed, &Family::input, &Family::attention,
         &Family::vision, &Family::leftovers, &Family::left_out, &Family::note);
  fields(own.sizes, parent.sizes, &Sizes::hidden, &Sizes::heads, &Sizes::layers, &Sizes::length, &Sizes::head);
  fields(own.bias, parent.bias, &Bias::is_scaled, &Bias::is_by_layer);
  fields(own.window, parent.window, &Window::in, &Window::size, &Window::needs_switch);
  fields(own.encoder, parent.encoder, &Encoder::keys, &Encoder::layers, &Encoder::input);
  fields(own.quirks, parent.quirks, &Quirks::layer_count, &Quirks::after_layers, &Quirks::after_windows,
         &Quirks::parameters, &Quirks::head, &Quirks::base, &Quirks::span, &Quirks::scaling, &Quirks::after_rotary);
  if (own.axes.layout == AxisLayout::none) own.axes = parent.axes;
  if (own.types.full == nullptr && own.types.key.empty()) own.types = parent.types;
}

}  // namespace

std::vector<const Family*> all_rows() {
  std::vector<const Family*> rows;
  for (const auto table : {decoder_families, layered_families, latent_families, multimodal_families, encoder_families,
                           audio_families, own_code_families, additive_families, vision_families}) {
    for (const Family& row : table()) rows.push_back(&row);
  }
  return rows;
}

std::vector<const Family*> rows_of(std::string_view model_type) {
  std::vector<const Family*> rows;
  ptrdiff_t conditional = 0;
  for (const Family* row : all_rows()) {
    if (!is_among(model_type, row->model_types)) continue;
    rows.insert(row->when.key.empty() ? rows.end() : rows.begin() + conditional++, row);
  }
  return rows;
}

std::vector<const Family*> lineage(const Family& row) {
  std::vector<const Family*> rows{&row};
  while (!rows.back()->like.empty()) rows.push_back(rows_of(rows.back()->like).back());
  return rows;
}

Family completed(const Family& row) {
  Family family = row;
  for (const Family* parent : lineage(row)) inherit(family, *parent);
  return family;
}

}  // namespace posenc::config
