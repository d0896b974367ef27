// The C interface: targets, specs and handles.

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "adapters/c_arguments.h"
#include "adapters/c_fields.h"

namespace posenc::c {
namespace {

static_assert(POSENC_OUT_OF_MEMORY == static_cast<int>(StatusCode::out_of_memory) &&
              POSENC_I64 == static_cast<int>(DType::i64) &&
              POSENC_COSINES_THEN_SINES == static_cast<int>(Layout::cosines_then_sines) &&
              POSENC_DEINTERLEAVE == static_cast<int>(Pairing::deinterleave) &&
              POSENC_PROPORTIONAL == static_cast<int>(Schedule::proportional) &&
              POSENC_LISTED == static_cast<int>(AxisLayout::listed) &&
              POSENC_COMPLEX_PLANES == static_cast<int>(Combine::complex_planes));

posenc_sinusoid_spec spec_to_c(const SinusoidSpec& spec) {
  posenc_sinusoid_spec c{};
  c.size = sizeof c;
  pair_sinusoid_fields(c, spec, kToC);
  c.has_zero_position = spec.zero_position ? 1 : 0;
  c.zero_position = spec.zero_position.value_or(0);
  for (const GridBlock& block : spec.grid) {
    c.grid_axes[c.grid_count] = block.axis;
    c.grid_dims[c.grid_count++] = block.dim;
  }
  return c;
}

posenc_rotary_spec spec_to_c(const RotarySpec& spec) {
  posenc_rotary_spec c{};
  c.size = sizeof c;
  pair_rotary_fields(c, spec, kToC,
                     [](auto& pointer, const auto& list) { pointer = list.empty() ? nullptr : list.data(); });
  c.section_count = std::ssize(spec.axes.sections);
  std::copy(spec.axes.sections.begin(), spec.axes.sections.end(), c.sections);
  return c;
}

// Entry `index` of the list that make() returns. There is none past the end, or without memory for the list.
template <class T>
std::optional<T> entry(std::vector<T> (*make)(), int32_t index) {
  const auto list = detail::or_out_of_memory([&] { return Result(make()); });
  if (!list.ok() || index < 0 || index >= std::ssize(list.value())) return std::nullopt;
  return list.value()[index];
}

}  // namespace

posenc_status refuse_argument(std::string_view name, const char* fault) {
  posenc_status status{POSENC_INVALID_ARGUMENT, ""};
  std::snprintf(status.message, sizeof status.message, "%.*s %s", static_cast<int>(name.size()), name.data(), fault);
  return status;
}

posenc_status refuse_arguments(std::string_view names, std::initializer_list<const char*> faults) {
  const char* const* fault = faults.begin();
  for (; *fault == nullptr; ++fault) names.remove_prefix(names.find(", ") + 2);
  return refuse_argument(names.substr(0, names.find(',')), *fault);
}

Status create_rotary(const Result<RotarySpec>& spec, size_t spec_size, posenc_rotary** rotary) {
  const Status status = spec.ok() ? hand_over(Rotary::create(spec.value()), rotary) : spec.status();
  if (!status.ok()) return status;
  (*rotary)->spec = spec_to_c((*rotary)->value.spec());
  (*rotary)->spec.size = std::min(spec_size, sizeof(posenc_rotary_spec));
  return status;
}

}  // namespace posenc::c

using namespace posenc;
using namespace posenc::c;
using detail::or_out_of_memory;

const char* posenc_version(void) { return version(); }

const char* posenc_isa(int32_t index, int32_t* supported) {
  const std::optional<Isa> isa = entry(isas, index);
  if (isa && supported != nullptr) *supported = isa->supported ? 1 : 0;
  return isa ? isa->name : nullptr;
}

posenc_status posenc_active_isa(const char** name) {
  POSENC_NEED(name);
  const Result<const char*> active = active_isa();
  if (active.ok()) *name = active.value();
  return to_c(active.status());
}

posenc_status posenc_set_isa(const char* name) {
  POSENC_NEED(name);
  return to_c(set_isa(name));
}

void posenc_sinusoid_spec_init_sized(posenc_sinusoid_spec* spec, size_t size) {
  write_sized(spec, size, spec_to_c(SinusoidSpec()));
}
void(posenc_sinusoid_spec_init)(posenc_sinusoid_spec* spec) {
  posenc_sinusoid_spec_init_sized(spec, POSENC_SIZE_THROUGH(posenc_sinusoid_spec, grid_dims));
}

void posenc_rotary_spec_init_sized(posenc_rotary_spec* spec, size_t size) {
  write_sized(spec, size, spec_to_c(RotarySpec()));
}
void(posenc_rotary_spec_init)(posenc_rotary_spec* spec) { posenc_rotary_spec_init_sized(spec, kFirstRotarySpecSize); }

posenc_status posenc_sinusoid_preset(const char* name, int64_t dim, posenc_sinusoid_spec* spec) {
  const posenc_sinusoid_spec* whole = spec;
  const Completed completed(whole, spec_to_c(SinusoidSpec()));
  POSENC_NEED(name);
  if (const char* fault = fault_of(whole)) return refuse_argument("spec", fault);
  const Result<SinusoidSpec> preset = sinusoid_preset(name, dim);
  if (!preset.ok()) return to_c(preset.status());
  if (!preset.value().grid.empty() && spec->size < POSENC_SIZE_THROUGH(posenc_sinusoid_spec, grid_dims))
    return refuse_argument("spec", "is too short to hold a grid");
  write_sized(spec, spec->size, spec_to_c(preset.value()));
  return to_c(Status());
}

const char* posenc_sinusoid_preset_name(int32_t index) { return entry(sinusoid_preset_names, index).value_or(nullptr); }

posenc_status posenc_sinusoid_create(const posenc_sinusoid_spec* spec, posenc_sinusoid** sinusoid) {
  const Completed completed(spec, spec_to_c(SinusoidSpec()));
  POSENC_NEED(spec, sinusoid);
  return to_c(or_out_of_memory([&] {
    SinusoidSpec cpp;
    pair_sinusoid_fields(*spec, cpp, kFromC);
    if (spec->has_zero_position != 0) cpp.zero_position = spec->zero_position;
    for (int64_t i = 0; i < spec->grid_count; ++i)
      cpp.grid.push_back({.axis = spec->grid_axes[i], .dim = spec->grid_dims[i]});
    return hand_over(Sinusoid::create(cpp), sinusoid);
  }));
}

posenc_status posenc_rotary_create(const posenc_rotary_spec* spec, posenc_rotary** rotary) {
  const posenc_rotary_spec* const callers = spec;
  const Completed completed(spec, spec_to_c(RotarySpec()));
  POSENC_NEED(spec, rotary);
  const int64_t span = spec->rotary_dim != 0 ? spec->rotary_dim : spec->head_dim;
  // The caller's lists are not read for a span that Rotary::create() will refuse.
  const int64_t pairs = span > 0 && span <= std::min(spec->head_dim, kMaxChannels) ? span / 2 : 0;
  return to_c(or_out_of_memory([&] {
    RotarySpec cpp;
    pair_rotary_fields(*spec, cpp, kFromC, [&](const auto* pointer, auto& list) {
      if (pointer != nullptr) list.assign(pointer, pointer + pairs);
    });
    cpp.axes.sections.assign(spec->sections, spec->sections + spec->section_count);
    return create_rotary(cpp, callers->size, rotary);
  }));
}

void posenc_sinusoid_destroy(posenc_sinusoid* sinusoid) { delete sinusoid; }
void posenc_rotary_destroy(posenc_rotary* rotary) { delete rotary; }

const posenc_rotary_spec* posenc_rotary_get_spec(const posenc_rotary* rotary) {
  return rotary ? &rotary->spec : nullptr;
}
const double* posenc_rotary_frequencies(const posenc_rotary* rotary) {
  return rotary ? rotary->value.frequencies().data() : nullptr;
}
double posenc_rotary_magnitude(const posenc_rotary* rotary) { return rotary ? rotary->value.magnitude() : NAN; }

double posenc_query_scale_at(posenc_query_scale scale, int64_t position) { return from_c(scale).at(position); }
