#pragma once

#include "frontends/api/compare.hpp"

// A Comparison for people and for programs. docs/cost-models.md describes each form.
namespace satura {

using TextTable = std::vector<std::vector<std::string>>;

// "input" for the first result, then "A", "B", ...
std::string result_label(size_t result);

// A column for each result, after one of headings. Results that would not fit a terminal go on in a further table.
std::vector<TextTable> comparison_tables(const Comparison& comparison);
std::string comparison_json(const Comparison& comparison);
// A line for the input graph, and one for each row and each refusal.
std::string comparison_csv(const Comparison& comparison);

}  // namespace satura
