// The encodings, and their specs.

#include "bindings/records.h"

namespace posenc::python {
namespace {

void bind_sinusoid(nb::module_& module) {
  using S = SinusoidSpec;
  bind_record<GridBlock>(module, "GridBlock", "A run of channels that encodes one axis of a grid.",
                         field("axis", &GridBlock::axis), field("dim", &GridBlock::dim));
  bind_record<Sinusoid>(module, "Sinusoid",
                        "An additive encoding. Pair k turns at scale * base^(-(k + first_index) / denominator).",
                        required("dim", &S::dim), field("base", &S::base), field("layout", &S::layout),
                        field("denominator", &S::denominator), field("first_index", &S::first_index),
                        field("scale", &S::scale), field("pad_odd", &S::pad_odd), field("offset", &S::offset),
                        field("zero_position", &S::zero_position), field("grid", &S::grid))
      .def_static(
          "preset",
          [](std::string_view name, int64_t dim) {
            return checked(Sinusoid::create(checked(sinusoid_preset(name, dim))));
          },
          "name"_a, "dim"_a, "The table of a known model family, such as 'whisper'.");
}

void bind_rotary(nb::module_& module) {
  using S = Scaling;
  bind_record<Scaling>(module, "Scaling", "How a long-context model changes a Rotary's frequencies.",
                       field("schedule", &S::schedule), field("factor", &S::factor),
                       field("original_length", &S::original_length), field("length", &S::length),
                       field("attention_factor", &S::attention_factor), field("beta_fast", &S::beta_fast),
                       field("beta_slow", &S::beta_slow), field("truncate", &S::truncate), field("mscale", &S::mscale),
                       field("mscale_all_dim", &S::mscale_all_dim), field("low_freq_factor", &S::low_freq_factor),
                       field("high_freq_factor", &S::high_freq_factor), field("short_factors", &S::short_factors),
                       field("long_factors", &S::long_factors), field("fraction", &S::fraction));
  bind_record<Axes>(module, "Axes", "Which axis of the positions each pair follows.", field("layout", &Axes::layout),
                    field("sections", &Axes::sections), field("pair_axes", &Axes::pair_axes));
  bind_record<QueryScale>(
      module, "QueryScale", "A factor on queries: 1 + beta * ln(1 + (position + offset) // period).",
      field("beta", &QueryScale::beta), field("period", &QueryScale::period), field("offset", &QueryScale::offset))
      .def("at", &QueryScale::at, "position"_a, "The factor at this position.");
  using R = RotarySpec;
  bind_record<Rotary>(module, "Rotary", "A rotary encoding. Pair i turns at base^(-2i / rotary_dim), before scaling.",
                      required("head_dim", &R::head_dim), field("rotary_dim", &R::rotary_dim), field("base", &R::base),
                      field("pairing", &R::pairing), field("span", &R::span), field("block_dim", &R::block_dim),
                      field("scaling", &R::scaling), field("frequencies", &R::frequencies),
                      field("divisors", &R::divisors), field("axes", &R::axes), field("reversed", &R::reversed),
                      field("softmax_factor", &R::softmax_factor), field("query_scale", &R::query_scale),
                      field("unrotated_query_scale", &R::unrotated_query_scale))
      .def_prop_ro(
          "scaled_frequencies", [](const Rotary& self) { return self.frequencies(); },
          "Radians per position for each pair, after scaling.")
      .def_prop_ro("magnitude", &Rotary::magnitude, "It multiplies the rotated channels.");
}

void bind_biases(nb::module_& module) {
  bind_record<Alibi>(module, "Alibi", "A bias of -slope[head] * |key position - query position|.",
                     required("heads", &AlibiSpec::heads), field("max_bias", &AlibiSpec::max_bias),
                     field("scale", &AlibiSpec::scale));
  nb::class_<T5Bias>(module, "T5Bias", "A bias by buckets of distance. It copies its table, of [buckets, heads].")
      .def(
          "__init__",
          [](T5Bias* self, const Array& table, int64_t max_distance, bool bidirectional) {
            Call call;
            new (self) T5Bias(checked(T5Bias::create(
                {.table = call.in("table", table), .max_distance = max_distance, .bidirectional = bidirectional})));
          },
          "table"_a, "max_distance"_a = T5Spec().max_distance, "bidirectional"_a = false)
      .def(
          "__reduce__",
          [](nb::handle self) {
            const auto spec = std::get<T5Spec>(nb::cast<const T5Bias&>(self).spec());
            const nb::bytes floats(spec.table.data, size_of(DType::f32, spec.table.shape[0] * spec.table.shape[1]));
            const nb::object table = nb::module_::import_("numpy")
                                         .attr("frombuffer")(floats, "float32")
                                         .attr("reshape")(spec.table.shape[0], -1);
            return nb::object(
                nb::make_tuple(self.type(), nb::make_tuple(table, spec.max_distance, spec.bidirectional)));
          },
          nb::sig("def __reduce__(self) -> tuple[typing.Any, ...]"));
}

}  // namespace

void bind_encodings(nb::module_& module) {
  bind_record<Quantized>(module, "Quantized",
                         "int8 bytes that hold ggml's q8_0 or q4_0 blocks along their last dimension.",
                         required("bytes", &Quantized::bytes), field("type", &Quantized::type));
  bind_sinusoid(module);
  bind_rotary(module);
  bind_biases(module);
}

}  // namespace posenc::python
