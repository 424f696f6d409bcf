#pragma once

#include <vector>

namespace satura::extraction {

// Minimize the sum of cost times variable, over variables of 0 or 1, under linear rows.
struct Program {
  enum class Relation : char { AtLeastZero, Zero };

  // Adds to the row that the next `end_row` closes.
  void add_term(int variable, double coefficient) {
    variables.push_back(variable);
    coefficients.push_back(coefficient);
  }
  void end_row(Relation relation) {
    relations.push_back(relation);
    row_starts.push_back(static_cast<int>(variables.size()));
  }
  int variable_count() const { return static_cast<int>(costs.size()); }
  int row_count() const { return static_cast<int>(relations.size()); }

  // Of each variable.
  std::vector<double> costs;
  std::vector<double> lowest;  // 0, or 1 to fix it
  // Of each row.
  std::vector<Relation> relations;
  std::vector<int> row_starts{0};
  // Of each term.
  std::vector<int> variables;
  std::vector<double> coefficients;
};

}  // namespace satura::extraction
