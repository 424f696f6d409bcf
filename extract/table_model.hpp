#pragma once

#include <map>
#include <optional>

#include "extract/cost_model.hpp"

namespace satura {

// The cost of one use of an operator is the sum of these terms. An infinite constant forbids the operator.
struct OperatorCost {
  double constant = 0;
  double per_flop = 0;
  double per_byte = 0;     // read or written
  double per_element = 0;  // of the result
  double times_base = 0;   // a factor on the base model's price, whose view of fusion it keeps
};

struct CostTable {
  std::string name = "table";
  std::map<std::string, OperatorCost, std::less<>> operators;
  // For the operators that are not listed. Without it they cost the base model's price, or else 1.
  std::optional<OperatorCost> otherwise;
};

// `base` may be null, and its price is then 1.
CostModelPtr table_model(CostTable table, CostModelPtr base = nullptr);

}  // namespace satura
