#pragma once

#include <cstdio>
#include <string>
#include <vector>

#include "rules/rewriting/report.hpp"

namespace satura::cli {

// A line on standard error that the next one replaces. It appears only on a terminal; empty text clears it.
void show_progress(std::string_view text);
void show_iteration(const IterationReport& iteration);

// `text` in bold if `stream` is a terminal and NO_COLOR is not set.
std::string emphasized(std::string_view text, std::FILE* stream = stdout);

// Prints aligned columns under the first row. `alignment` has an 'l' or an 'r' for each column.
void print_table(const std::vector<std::vector<std::string>>& rows, std::string_view alignment);

}  // namespace satura::cli
