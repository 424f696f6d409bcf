#include "engine/ir/operator_set.hpp"

namespace satura {

std::vector<Operator> standard_operator_table() { return {primitive_operators().begin(), primitive_operators().end()}; }

}  // namespace satura
