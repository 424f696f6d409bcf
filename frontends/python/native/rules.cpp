#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "frontends/api/verify.hpp"
#include "frontends/python/native/watch.hpp"
#include "rules/check/check.hpp"

namespace satura::python {
namespace {

nb::list describe_rules(const RuleSet& rules) {
  nb::list described;
  for (const auto& rule : rules.rules()) {
    described.append(nb::make_tuple(rule->name, to_string(rule->level), to_string(rule->phase), rule->equation,
                                    to_string(rule->location)));
  }
  return described;
}

nb::list equation_names(const RuleSet& rules) {
  nb::list names;
  for (const auto& equation : rules.equations()) names.append(equation->name);
  return names;
}

nb::list check_rule_set(const RuleSet& rules, uint64_t seed, size_t cases, nb::handle progress) {
  const auto after_rule = [](const RuleCheck& check) {
    Watch::report(check.name);
    Watch::throw_if_interrupted();
  };
  nb::list rows;
  for (const RuleCheck& check : Watch::over(progress, [&] {
         return check_rules(rules, {seed, cases, after_rule, run_on_kernels});
       })) {
    rows.append(nb::make_tuple(check.name, to_string(check.verdict), check.cases, check.report, check.hint));
  }
  return rows;
}

}  // namespace

void bind_rules(nb::module_& module) {
  nb::class_<RuleSet>(module, "RuleSet")
      .def("__init__",
           [](RuleSet* self, bool library) { new (self) RuleSet(library ? RuleSet::library() : RuleSet()); })
      .def("add", [](RuleSet& rules, std::string_view text, std::string file) { rules.add(text, std::move(file)); })
      .def("merge", [](RuleSet& rules, const RuleSet& other) { rules.add(other); })
      .def("remove", [](RuleSet& rules, std::string_view name) { rules.remove(name); })
      .def("rules", describe_rules)
      .def("equations", equation_names)
      .def("check", check_rule_set, nb::arg(), nb::arg(), nb::arg().none());
}

}  // namespace satura::python
