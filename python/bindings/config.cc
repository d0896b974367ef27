// The config reader. Its specs come as the encodings that they make.

#include "bindings/records.h"
#include "posenc/scheme.h"

namespace posenc::python {
namespace {

template <class Encoding, class Spec>
std::optional<Encoding> made_from(const std::optional<Spec>& spec) {
  return spec ? std::optional(checked(Encoding::create(*spec))) : std::nullopt;
}

// read(text, options), as a function of Python's arguments.
template <class Read>
void def_reader(nb::module_& module, const char* name, const char* doc, const Read& read) {
  module.def(
      name,
      [read](const std::variant<std::string_view, nb::bytes>& json, std::optional<int64_t> layer,
             std::optional<int64_t> length, std::string_view family) {
        const auto* bytes = std::get_if<nb::bytes>(&json);
        return read(
            bytes != nullptr ? std::string_view(bytes->c_str(), bytes->size()) : std::get<std::string_view>(json),
            ConfigOptions{.layer = layer, .length = length, .family = family});
      },
      "json"_a, nb::kw_only(), "layer"_a = nb::none(), "length"_a = nb::none(), "family"_a = "", doc);
}

void bind_scheme(nb::module_& module) {
  bind_record<LearnedTable>(module, "LearnedTable", "The rows and the offset of a weight for a PositionTable.",
                            field("rows", &LearnedTable::rows), field("offset", &LearnedTable::offset));
  bind_record<LearnedGrid>(module, "LearnedGrid", "The grid and the spec of a weight for resize_grid().",
                           field("grid", &LearnedGrid::grid), field("resize", &LearnedGrid::resize));
  bind_record<T5Buckets>(module, "T5Buckets", "A T5Bias, but for its table, which is a weight.",
                         field("buckets", &T5Buckets::buckets), field("heads", &T5Buckets::heads),
                         field("max_distance", &T5Buckets::max_distance),
                         field("bidirectional", &T5Buckets::bidirectional), field("shared", &T5Buckets::shared));
  nb::class_<InputLayer>(module, "InputLayer",
                         "What is added to the embeddings: at most one of a sinusoid, a table and a grid.")
      .def_prop_ro("sinusoid", [](const InputLayer& self) { return made_from<Sinusoid>(self.sinusoid); })
      .def_ro("table", &InputLayer::table)
      .def_ro("grid", &InputLayer::grid)
      .def_ro("padding_id", &InputLayer::padding_id);
  nb::class_<LayerScheme>(module, "LayerScheme", "Layers that treat positions alike.")
      .def_ro("layers", &LayerScheme::layers)
      .def_ro("attends", &LayerScheme::attends)
      .def_prop_ro("rotary", [](const LayerScheme& self) { return made_from<Rotary>(self.rotary); })
      .def_prop_ro("alibi", [](const LayerScheme& self) { return made_from<Alibi>(self.alibi); })
      .def_ro("t5", &LayerScheme::t5)
      .def_ro("causal", &LayerScheme::causal)
      .def_ro("window", &LayerScheme::window)
      .def_ro("chunk", &LayerScheme::chunk)
      .def_ro("query_scale", &LayerScheme::query_scale);
  nb::class_<Stack>(module, "Stack",
                    "An input layer and the layers after it: a text model, an encoder, a tower, a codec.")
      .def_ro("path", &Stack::path)
      .def_ro("model_type", &Stack::model_type)
      .def_ro("is_encoder", &Stack::is_encoder)
      .def_ro("first_position", &Stack::first_position)
      .def_ro("skips_masked", &Stack::skips_masked)
      .def_ro("patches", &Stack::patches)
      .def_ro("input", &Stack::input)
      .def_ro("groups", &Stack::groups)
      .def_prop_ro("layer_count",
                   [](const Stack& self) {
                     size_t count = 0;
                     for (const LayerScheme& group : self.groups) count += group.layers.size();
                     return count;
                   })
      .def(
          "layer",
          [](const Stack& self, int64_t index) {
            if (self.layer(index) == nullptr) throw nb::index_error("the stack has no such layer");
            return *self.layer(index);
          },
          "index"_a, "The group that this layer is in.");
  nb::class_<PositionalScheme>(module, "PositionalScheme",
                               "All that a config.json says of positions. The first stack is the text model.")
      .def_ro("stacks", &PositionalScheme::stacks)
      .def_ro("prompt", &PositionalScheme::prompt)
      .def_ro("left_out", &PositionalScheme::left_out)
      .def_ro("notes", &PositionalScheme::notes)
      .def_prop_ro("vision", [](const PositionalScheme& self) {
        return self.vision() != nullptr ? std::optional(*self.vision()) : std::nullopt;
      });
}

}  // namespace

void bind_config(nb::module_& module) {
  bind_scheme(module);
  def_reader(module, "parse_positional_scheme",
             "Reads the text of a config.json. Some schedules need the sequence's `length`.",
             [](std::string_view json, const ConfigOptions& options) {
               return checked(parse_positional_scheme(json, options));
             });
  def_reader(module, "parse_rotary_config",
             "The text model's rotary encoding, or None. It needs a `layer` where layers differ.",
             [](std::string_view json, const ConfigOptions& options) -> std::optional<Rotary> {
               const Result<RotarySpec> spec = parse_rotary_config(json, options);
               if (spec.status().code() == StatusCode::no_rotary) return std::nullopt;
               return checked(Rotary::create(checked(spec)));
             });
}

}  // namespace posenc::python
