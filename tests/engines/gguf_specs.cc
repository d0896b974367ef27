// Usage: gguf_specs MODEL LENGTH POSITION. Prints as JSON what posenc reads from a GGUF file, with the query scales of
// four tokens from POSITION on.

#include <gguf.h>

#include <cstdio>

#include "cli/json.h"
#include "posenc/ggml_metadata.h"

namespace {

std::vector<double> factors_from(const posenc::QueryScale& scale, int64_t first) {
  return {scale.at(first), scale.at(first + 1), scale.at(first + 2), scale.at(first + 3)};
}

}  // namespace

int main(int argc, char** argv) {
  using namespace posenc;
  gguf_context* file = argc == 4 ? gguf_init_from_file(argv[1], {.no_alloc = true, .ctx = nullptr}) : nullptr;
  if (file == nullptr) return 1;
  const GgufMetadata metadata = ggml::metadata_of({{file, argv[1]}}).value();
  gguf_free(file);
  const Result<std::vector<LayerGroup>> groups = read_gguf_layers(metadata, {.length = std::stoi(argv[2])});

  cli::Json json;
  json.object([&] {
    if (groups.status().code() == StatusCode::no_rotary) return json.field("no_rotary", groups.status().message());
    json.list("groups", groups.value(), [&](const LayerGroup& group) {
      json.field("layers", group.layers);
      if (!group.spec) return;
      const RotarySpec& spec = *group.spec;
      const Rotary rotary = Rotary::create(spec).value();
      json.field("head_dim", spec.head_dim);
      json.field("adjacent", spec.pairing == Pairing::adjacent);
      json.field("trailing", spec.span == Span::trailing);
      json.field("frequencies", rotary.frequencies());
      json.field("magnitude", rotary.magnitude());
      json.field("interleaved", spec.axes.layout == AxisLayout::interleaved);
      json.field("sections", spec.axes.sections);
      json.field("pair_axes", spec.axes.pair_axes);
      json.field("softmax_factor", spec.softmax_factor);
      json.field("query_scale", factors_from(spec.query_scale, std::stoi(argv[3])));
      json.field("unrotated_query_scale", factors_from(spec.unrotated_query_scale, std::stoi(argv[3])));
    });
  });
  std::fputs(json.text().c_str(), stdout);
}
