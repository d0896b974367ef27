#include <nanobind/stl/map.h>

#include "bindings/records.h"

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace posenc;
  using namespace posenc::python;
  nb::set_leak_warnings(false);  // a program's globals may hold encodings until it ends

  module.def("version", version, "The library's version.");
  module.def(
      "isas",
      [] {
        std::map<std::string, bool> supported;
        for (const Isa& isa : isas()) supported[isa.name] = isa.supported;
        return supported;
      },
      "Whether this CPU supports each compiled target.");
  module.def("active_isa", [] { return checked(active_isa()); }, "The target that calls run on.");
  module.def(
      "set_isa", [](std::string_view name) { check(set_isa(name)); }, "name"_a,
      "Chooses the target for the whole process.");

  bind_encodings(module);
  bind_additive(module);
  bind_rotation(module);
  bind_vision(module);
  bind_config(module);
}
