// The C interface: a model's whole positional scheme.

#include <bit>
#include <deque>
#include <memory>

#include "adapters/c_fields.h"
#include "adapters/c_types.h"
#include "posenc/scheme.h"

using namespace posenc;
using namespace posenc::c;

// The C structs point into the scheme and into each other, so each has a place that never moves.
struct posenc_scheme {
  struct Layers {
    posenc_layer_scheme fields = {};
    std::unique_ptr<posenc_rotary> rotary;
    std::optional<posenc_bias> alibi;
  };
  struct OfStack {
    posenc_stack fields = {};
    posenc_patch_spec patches = kDefaults<posenc_patch_spec>;
    posenc_resize_spec resize = kDefaults<posenc_resize_spec>;
    std::optional<posenc_sinusoid> sinusoid;
    std::deque<Layers> groups;
  };

  PositionalScheme value;
  std::deque<OfStack> stacks = {};
  posenc_prompt_spec prompt = kDefaults<posenc_prompt_spec>;
};

namespace {

constexpr int32_t flag(bool value) { return value ? 1 : 0; }

// The reader has checked each spec, so create() can only run out of memory.
template <class Made>
Made or_throw(const Result<Made>& made) {
  if (!made.ok()) throw std::bad_alloc();
  return made.value();
}

void fill(posenc_scheme::Layers& to, const LayerScheme& group, size_t spec_size) {
  posenc_rotary* rotary = nullptr;
  if (group.rotary && !create_rotary(*group.rotary, spec_size, &rotary).ok()) throw std::bad_alloc();
  to.rotary.reset(rotary);
  if (group.alibi) to.alibi = posenc_bias{or_throw(Alibi::create(*group.alibi))};
  const T5Buckets t5 = group.t5.value_or(T5Buckets{.shared = false});
  to.fields = {.attends = flag(group.attends),
               .rotary = rotary,
               .alibi = to.alibi ? &*to.alibi : nullptr,
               .t5_buckets = t5.buckets,
               .t5_heads = t5.heads,
               .t5_max_distance = t5.max_distance,
               .t5_bidirectional = flag(t5.bidirectional),
               .t5_shared = flag(t5.shared),
               .causal = flag(group.causal),
               .window = group.window,
               .chunk = group.chunk,
               .query_scale = std::bit_cast<posenc_query_scale>(group.query_scale)};
}

void fill(posenc_scheme::OfStack& to, const Stack& stack, size_t spec_size) {
  const InputLayer& input = stack.input;
  if (stack.patches) pair_patch_fields(to.patches, *stack.patches, kToC);
  if (input.grid) pair_resize_fields(to.resize, input.grid->resize, kToC);
  if (input.sinusoid) to.sinusoid = posenc_sinusoid{or_throw(Sinusoid::create(*input.sinusoid))};
  int64_t layers = 0;
  for (const LayerScheme& group : stack.groups) {
    fill(to.groups.emplace_back(), group, spec_size);
    layers += std::ssize(group.layers);
  }
  to.fields = {.path = stack.path.c_str(),
               .model_type = stack.model_type.c_str(),
               .is_encoder = flag(stack.is_encoder),
               .first_position = stack.first_position,
               .skips_masked = flag(stack.skips_masked),
               .patches = stack.patches ? &to.patches : nullptr,
               .sinusoid = to.sinusoid ? &*to.sinusoid : nullptr,
               .table_rows = input.table.value_or(LearnedTable()).rows,
               .table_offset = input.table.value_or(LearnedTable()).offset,
               .resize = input.grid ? &to.resize : nullptr,
               .grid = input.grid ? std::bit_cast<posenc_patch_grid>(input.grid->grid) : posenc_patch_grid{},
               .has_padding_id = flag(input.padding_id.has_value()),
               .padding_id = input.padding_id.value_or(0),
               .layer_count = layers};
}

template <class List>
const typename List::value_type* entry(const List& list, int64_t index) {
  return index >= 0 && index < std::ssize(list) ? &list[static_cast<size_t>(index)] : nullptr;
}

const char* sentence(const posenc_scheme* scheme, std::vector<std::string> PositionalScheme::* list, int64_t index) {
  const std::string* text = scheme != nullptr ? entry(scheme->value.*list, index) : nullptr;
  return text != nullptr ? text->c_str() : nullptr;
}

}  // namespace

posenc_status posenc_scheme_from_config_sized(size_t spec_size, const char* json, size_t bytes, int64_t length,
                                              const char* family, posenc_scheme** scheme) {
  POSENC_NEED(json, scheme);
  return to_c(detail::or_out_of_memory([&] {
    const Result<PositionalScheme> read = parse_positional_scheme(
        {json, bytes}, {.length = length == 0 ? std::nullopt : std::optional(length), .family = family ? family : ""});
    if (!read.ok()) return read.status();
    auto made = std::make_unique<posenc_scheme>();
    made->value = read.value();
    for (const Stack& stack : made->value.stacks) fill(made->stacks.emplace_back(), stack, spec_size);
    if (made->value.prompt) pair_prompt_fields(made->prompt, *made->value.prompt, kToC);
    *scheme = made.release();
    return Status();
  }));
}

posenc_status(posenc_scheme_from_config)(const char* json, size_t bytes, int64_t length, const char* family,
                                         posenc_scheme** scheme) {
  return posenc_scheme_from_config_sized(kFirstRotarySpecSize, json, bytes, length, family, scheme);
}

void posenc_scheme_destroy(posenc_scheme* scheme) { delete scheme; }

const posenc_stack* posenc_scheme_stack(const posenc_scheme* scheme, int64_t stack) {
  const posenc_scheme::OfStack* found = scheme != nullptr ? entry(scheme->stacks, stack) : nullptr;
  return found != nullptr ? &found->fields : nullptr;
}

const posenc_layer_scheme* posenc_scheme_layer(const posenc_scheme* scheme, int64_t stack, int64_t layer) {
  const Stack* own = scheme != nullptr ? entry(scheme->value.stacks, stack) : nullptr;
  const LayerScheme* group = own != nullptr ? own->layer(layer) : nullptr;
  if (group == nullptr) return nullptr;
  return &scheme->stacks[stack].groups[group - own->groups.data()].fields;  // the C groups are in the same order
}

const posenc_prompt_spec* posenc_scheme_prompt(const posenc_scheme* scheme) {
  return scheme != nullptr && scheme->value.prompt ? &scheme->prompt : nullptr;
}

const char* posenc_scheme_left_out(const posenc_scheme* scheme, int64_t index) {
  return sentence(scheme, &PositionalScheme::left_out, index);
}

const char* posenc_scheme_note(const posenc_scheme* scheme, int64_t index) {
  return sentence(scheme, &PositionalScheme::notes, index);
}
