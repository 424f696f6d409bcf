// Products of vectors and matrices.
#include "engine/ir/limits.hpp"
#include "engine/ir/operators/matrix.hpp"
#include "engine/ir/operators/support.hpp"

namespace satura::table {
namespace {

void require_equal_inner(Dim left, Dim right, const Shape& a, const Shape& b) {
  if (!compatible_dim(left, right))
    misuse("needs equal inner sizes, but the shapes are {} and {}", to_string(a), to_string(b));
}

void infer_matmul(OperandInfos operands, Resolved& use) {
  use.results[0].type.dtype = common_type(operands, Types::Number);
  const Shape* a = shape_of(operands[0]);
  const Shape* b = shape_of(operands[1]);
  if (a == nullptr || b == nullptr) return;
  for (const Shape* shape : {a, b}) require_rank(*shape, 1, limits::kRank, "operands");
  require_equal_inner(a->back(), (*b)[b->size() - std::min<size_t>(b->size(), 2)], *a, *b);
  Shape& shape = use.results[0].type.shape.emplace(matmul_batch(*a, *b));
  if (a->size() > 1) shape.push_back((*a)[a->size() - 2]);
  if (b->size() > 1) shape.push_back(b->back());
}

void evaluate_matmul(const Attributes&, Operands operands, Results results) {
  if (results[0].size() == 0) return;
  const MatMulGeometry product = matmul_geometry(operands[0].shape(), operands[1].shape());
  visit_number(results[0].dtype(), [&]<class T>(T) {
    T* out = results[0].mutable_values<T>().data();
    for (const auto& [left, right] : product.offsets) {
      multiply_matrices<T>(
          {operands[0].values<T>().data() + left, product.rows, product.inner},
          {operands[1].values<T>().data() + right, product.inner, product.columns},
          [&](int64_t row, int64_t column, auto sum) { out[row * product.columns + column] = static_cast<T>(sum); });
      out += product.rows * product.columns;
    }
  });
}

double matmul_work(const Attributes&, OperandInfos operands, const Shape&) {
  return 2 * static_cast<double>(shape_of(operands[0])->back());
}

void infer_dot(OperandInfos operands, Resolved& use) {
  for (const Info* operand : operands) {
    if (const Shape* shape = shape_of(operand)) require_rank(*shape, 1, 1, "operands");
  }
  infer_matmul(operands, use);
  use.results[0].type.shape.emplace();
}

}  // namespace

std::vector<Operator> product_operators() {
  return {
      {.name = "MatMul",
       .family = Family::Product,
       .min_operands = 2,
       .max_operands = 2,
       .infer = infer_matmul,
       .evaluate = evaluate_matmul,
       .work = matmul_work},
      {.name = "Dot",
       .family = Family::Product,
       .min_operands = 2,
       .max_operands = 2,
       .commutative = true,
       .infer = infer_dot,
       .evaluate = evaluate_matmul,
       .work = matmul_work,
       .since = Operator::kNever},
  };
}

}  // namespace satura::table
