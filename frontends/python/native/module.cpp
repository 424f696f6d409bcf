#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "frontends/api/view.hpp"
#include "frontends/formats/files.hpp"
#include "frontends/python/native/bindings.hpp"

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro declares the parameter
NB_MODULE(_core, module) {
  using namespace satura::python;
  const nb::exception<satura::Error> error(module, "Error");
  error.attr("__module__") = "satura";
  error.attr("__doc__") = "Bad input or usage. The message says where, what, and what to do.";
  module.attr("__version__") = SATURA_VERSION;

  module.def("read_text", &satura::read_text);
  module.def("view_html", &satura::view_html, nb::call_guard<nb::gil_scoped_release>());
  module.def("suggestion", [](const std::string& name, const std::vector<std::string>& known) {
    return satura::suggestion(name, std::vector<std::string_view>(known.begin(), known.end()));
  });
  bind_graphs(module);
  bind_rules(module);
  bind_costs(module);
  bind_optimization(module);
  bind_programs(module);
}
