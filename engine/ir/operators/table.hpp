#pragma once

#include <vector>

#include "engine/ir/operator.hpp"

// The operator table, one function for each family.
namespace satura::table {

std::vector<Operator> unary_operators();
std::vector<Operator> arithmetic_operators();
std::vector<Operator> logic_operators();
std::vector<Operator> bit_operators();
std::vector<Operator> source_operators();
std::vector<Operator> view_operators();
std::vector<Operator> layout_operators();
std::vector<Operator> joining_operators();
std::vector<Operator> slicing_operators();
std::vector<Operator> indexing_operators();
std::vector<Operator> reduction_operators();
std::vector<Operator> selection_operators();
std::vector<Operator> fourier_operators();
std::vector<Operator> product_operators();
std::vector<Operator> convolution_operators();
std::vector<Operator> pool_operators();
std::vector<Operator> effect_operators();

}  // namespace satura::table
