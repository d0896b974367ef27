#pragma once

// The library's structs as immutable Python classes, and its enums as words.

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "bindings/call.h"

// The words are those of the enum's values, in order.
#define POSENC_ENUM_WORDS(Enum, ...)                                                                                  \
  template <>                                                                                                         \
  struct nanobind::detail::type_caster<posenc::Enum> {                                                                \
    NB_TYPE_CASTER(posenc::Enum, const_name("typing.Literal[" #__VA_ARGS__ "]"))                                      \
    static constexpr const char* kWords[] = {__VA_ARGS__};                                                            \
    bool from_python(handle word, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {                           \
      const auto matches = [&](const char* each) { return PyUnicode_CompareWithASCIIString(word.ptr(), each) == 0; }; \
      const auto* found = PyUnicode_Check(word.ptr()) ? std::ranges::find_if(kWords, matches) : std::end(kWords);     \
      value = static_cast<posenc::Enum>(found - kWords);                                                              \
      return found != std::end(kWords);                                                                               \
    }                                                                                                                 \
    static handle from_cpp(posenc::Enum given, rv_policy /*policy*/, cleanup_list* /*cleanup*/) noexcept {            \
      return PyUnicode_FromString(kWords[static_cast<int>(given)]);                                                   \
    }                                                                                                                 \
  }

POSENC_ENUM_WORDS(AxisLayout, "none", "sectioned", "interleaved", "ernie", "axial", "pixtral", "listed");
POSENC_ENUM_WORDS(Combine, "add", "multiply", "concat", "complex", "complex_planes");
POSENC_ENUM_WORDS(DType, "f32", "f16", "bf16", "f64", "i8", "i32", "i64", "q8_0", "q4_0");
POSENC_ENUM_WORDS(Filter, "bilinear", "bicubic");
POSENC_ENUM_WORDS(Layout, "sin_cos", "cos_sin", "sines_then_cosines", "cosines_then_sines");
POSENC_ENUM_WORDS(NormOrder, "before_rotation", "after_rotation");
POSENC_ENUM_WORDS(Pairing, "half", "adjacent", "deinterleave");
POSENC_ENUM_WORDS(PatchAxes, "row_column", "column_row", "frame_row_column");
POSENC_ENUM_WORDS(RunKind, "text", "image", "video", "padding");
POSENC_ENUM_WORDS(Schedule, "none", "linear", "dynamic_ntk", "ntk_alpha", "yarn", "llama3", "longrope", "proportional");
POSENC_ENUM_WORDS(Span, "leading", "trailing");
POSENC_ENUM_WORDS(VideoTime, "frames", "seconds", "stamped");

namespace posenc::python {

using namespace nb::literals;

// A field that a constructor must be given, or one that has the struct's default.
template <class Spec, class Type, bool kRequired>
struct Field {
  const char* name;
  Type Spec::* member;

  auto argument() const {
    if constexpr (kRequired) {
      return nb::arg(name);
    } else {
      return nb::arg(name) = Spec{}.*member;
    }
  }
};

template <class Spec, class Type>
Field<Spec, Type, false> field(const char* name, Type Spec::* member) {
  return {name, member};
}
template <class Spec, class Type>
Field<Spec, Type, true> required(const char* name, Type Spec::* member) {
  return {name, member};
}

inline AlibiSpec spec_of(const Alibi& alibi) { return std::get<AlibiSpec>(alibi.spec()); }

template <class Bound>
decltype(auto) spec_of(const Bound& bound) {
  if constexpr (requires { bound.spec(); }) {
    return bound.spec();
  } else {
    return (bound);
  }
}

// Bound is a struct, or an encoding that is created from one. The class is made from the fields, shows them, and
// pickles as them.
template <class Bound, class Spec, class... Types, bool... kRequired>
nb::class_<Bound> bind_record(nb::module_& module, const char* name, const char* doc,
                              const Field<Spec, Types, kRequired>&... fields) {
  nb::class_<Bound> bound(module, name, doc);
  const auto construct = [fields...](Bound* self, const Types&... values) {
    Spec spec{};
    ((spec.*fields.member = values), ...);
    if constexpr (std::is_same_v<Bound, Spec>) {
      new (self) Bound(spec);
    } else {
      new (self) Bound(checked(Bound::create(spec)));
    }
  };
  bound.def("__init__", construct, fields.argument()...);
  (bound.def_prop_ro(fields.name, [fields](const Bound& self) -> Types { return spec_of(self).*fields.member; }), ...);
  bound.def(
      "__reduce__",
      [names = std::vector{fields.name...}](nb::handle self) {
        nb::list values;
        for (const char* each : names) values.append(self.attr(each));
        return nb::object(nb::make_tuple(self.type(), nb::tuple(values)));
      },
      nb::sig("def __reduce__(self) -> tuple[typing.Any, ...]"));
  bound.def("__repr__", [name, names = std::vector{fields.name...}](nb::handle self) {
    nb::list parts;
    for (const char* each : names) parts.append(nb::str("{}={!r}").format(each, self.attr(each)));
    return nb::str("{}({})").format(name, nb::str(", ").attr("join")(parts));
  });
  return bound;
}

// Each adds its part of the module. The order matters: a default value needs its class.
void bind_encodings(nb::module_& module);
void bind_additive(nb::module_& module);
void bind_rotation(nb::module_& module);
void bind_vision(nb::module_& module);
void bind_config(nb::module_& module);

}  // namespace posenc::python
