#pragma once

#include "rules/language/definitions.hpp"

namespace satura {

// The files of rules/library, which are embedded in the program.
const std::vector<RuleFile>& library_files();
const Definitions& library_definitions();

}  // namespace satura
