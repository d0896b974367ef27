// The C interface: the init functions of the encodings' and the options' structs, and the checks of their fields.

#include <iterator>

#include "adapters/c_types.h"

namespace posenc::c {
namespace {

template <size_t kLength>
bool has_entries_past(const int64_t (&list)[kLength], int64_t count) {
  return std::any_of(list + count, list + kLength, [](int64_t entry) { return entry != 0; });
}

}  // namespace

const char* fault_in(const posenc_row_encoding& encoding) {
  const bool table = is_given(encoding.table);
  if (encoding.sinusoid != nullptr && table) return "has both a sinusoid and a table";
  if (!table && encoding.table_offset != 0) return "has a table_offset, but no table";
  if (encoding.sinusoid != nullptr || table) return encoding.none != 0 ? "has `none` beside an encoding" : nullptr;
  return encoding.none == 0
             ? "has a null sinusoid and no table; for no encoding, set `none` (in a binding, after _init_sized)"
             : nullptr;
}

const char* fault_in(const posenc_rotary_encoding& encoding) {
  const bool tables = is_given(encoding.cos) || is_given(encoding.sin);
  if (encoding.rotary == nullptr) return tables ? nullptr : "has a null rotary and no tables";
  if (tables) return "has both a rotary encoding and tables";
  const posenc_rotary_spec& spec = encoding.rotary->spec;
  if (encoding.pairing != POSENC_UNSET && encoding.pairing != spec.pairing)
    return "has a pairing that is not its rotary's; set it in the spec";
  if (encoding.span != POSENC_UNSET && encoding.span != spec.span)
    return "has a span that is not its rotary's; set it in the spec";
  return nullptr;
}

const char* fault_in(const posenc_sinusoid_spec& spec) {
  if (spec.has_zero_position == 0 && spec.zero_position != 0) return "has a zero_position, but has_zero_position is 0";
  if (spec.grid_count < 0 || spec.grid_count > std::ssize(spec.grid_dims)) return "has a grid_count outside [0, 8]";
  return has_entries_past(spec.grid_dims, spec.grid_count) || has_entries_past(spec.grid_axes, spec.grid_count)
             ? "has grid_axes or grid_dims past its grid_count"
             : nullptr;
}

const char* fault_in(const posenc_rotary_spec& spec) {
  if (spec.section_count < 0 || spec.section_count > std::ssize(spec.sections))
    return "has a section_count outside [0, 8]";
  return has_entries_past(spec.sections, spec.section_count) ? "has sections past its section_count" : nullptr;
}

}  // namespace posenc::c

using namespace posenc::c;

void posenc_row_encoding_init_sized(posenc_row_encoding* encoding, size_t size, const posenc_sinusoid* sinusoid) {
  posenc_row_encoding fields = kDefaults<posenc_row_encoding>;
  fields.sinusoid = sinusoid;
  write_sized(encoding, size, fields);
}
void(posenc_row_encoding_init)(posenc_row_encoding* encoding, const posenc_sinusoid* sinusoid) {
  posenc_row_encoding_init_sized(encoding, POSENC_SIZE_THROUGH(posenc_row_encoding, table_offset), sinusoid);
}

void posenc_rotary_encoding_init_sized(posenc_rotary_encoding* encoding, size_t size, const posenc_rotary* rotary) {
  posenc_rotary_encoding fields = kDefaults<posenc_rotary_encoding>;
  fields.rotary = rotary;
  write_sized(encoding, size, fields);
}
void(posenc_rotary_encoding_init)(posenc_rotary_encoding* encoding, const posenc_rotary* rotary) {
  posenc_rotary_encoding_init_sized(encoding, POSENC_SIZE_THROUGH(posenc_rotary_encoding, span), rotary);
}

// `last` is the field that the struct first ended with.
// NOLINTBEGIN(bugprone-macro-parentheses): Struct is a type
#define POSENC_DEFINE_INIT(Struct, last)                                                                  \
  void Struct##_init_sized(Struct* fields, size_t size) { write_sized(fields, size, kDefaults<Struct>); } \
  void(Struct##_init)(Struct * fields) { Struct##_init_sized(fields, POSENC_SIZE_THROUGH(Struct, last)); }
// NOLINTEND(bugprone-macro-parentheses)
POSENC_DEFINE_INIT(posenc_attend_encoding, none)
POSENC_DEFINE_INIT(posenc_table_options, threads)
POSENC_DEFINE_INIT(posenc_encode_options, threads)
POSENC_DEFINE_INIT(posenc_embed_options, threads)
POSENC_DEFINE_INIT(posenc_rotate_options, threads)
POSENC_DEFINE_INIT(posenc_store_options, threads)
POSENC_DEFINE_INIT(posenc_shift_options, threads)
POSENC_DEFINE_INIT(posenc_locate_options, threads)
POSENC_DEFINE_INIT(posenc_scores_options, threads)
POSENC_DEFINE_INIT(posenc_add_bias_options, threads)
POSENC_DEFINE_INIT(posenc_attend_options, threads)
POSENC_DEFINE_INIT(posenc_prompt_spec, tokens_per_second)
POSENC_DEFINE_INIT(posenc_patch_spec, trailing_tokens)
POSENC_DEFINE_INIT(posenc_resize_spec, leading_tokens)
POSENC_DEFINE_INIT(posenc_prompt_options, first)
POSENC_DEFINE_INIT(posenc_resize_options, threads)
