#pragma once

#include "rules/syntax/definitions.hpp"

namespace satura {

// The files of rules/library, which are embedded in the program.
const std::vector<RuleFile>& library_files();
// Those that a user's file may use: the files of operators and of lowering keep theirs to themselves.
const Definitions& library_definitions();
const Definitions& all_library_definitions();

}  // namespace satura
