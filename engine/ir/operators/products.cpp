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

void infer_gemm(OperandInfos operands, Resolved& use) {
  const DType dtype = common_type(operands, Types::Number);
  const Shape a = operands[0]->type.shape.value_or(unknown_dims(2));
  const Shape b = operands[1]->type.shape.value_or(unknown_dims(2));
  for (const Shape* shape : {&a, &b}) require_rank(*shape, 2, 2, "operands");
  const size_t row_axis = normalize_flag(use, "transA") ? 1 : 0;
  const size_t column_axis = normalize_flag(use, "transB") ? 0 : 1;
  require_equal_inner(a[1 - row_axis], b[1 - column_axis], a, b);
  const Shape shape{a[row_axis], b[column_axis]};
  require_broadcasts_to(operand_at(operands, 2), shape, "a bias");
  use.results[0].type = {dtype, shape};
}

template <class T>
MatrixView<T> gemm_operand(const Tensor& tensor, int64_t transposed) {
  const MatrixView<T> matrix{tensor.values<T>().data(), tensor.shape()[0], tensor.shape()[1]};
  return transposed != 0 ? matrix.transposed() : matrix;
}

// alpha * sum + beta * bias. Integers stay exact if both factors are whole.
template <class T>
T scaled_sum(double alpha, arithmetic::Wide<T> sum, double beta, T bias) {
  using namespace arithmetic;
  if constexpr (std::is_integral_v<T>) {
    if (alpha != std::trunc(alpha) || beta != std::trunc(beta))
      return convert<T>(alpha * static_cast<T>(sum) + beta * bias);
    return static_cast<T>(convert<int64_t>(alpha) * sum + convert<int64_t>(beta) * static_cast<uint64_t>(bias));
  } else {
    return static_cast<T>(beta == 0 ? alpha * sum : alpha * sum + beta * bias);
  }
}

// With beta 0 the bias is not read, as in BLAS and ONNX's reference.
void evaluate_gemm(const Attributes& attributes, Operands operands, Results results) {
  if (results[0].size() == 0) return;
  const double alpha = attributes.real("alpha");
  const double beta = operands.size() > 2 ? attributes.real("beta") : 0;
  if (beta != 0) broadcast_into(operands[2], results[0]);
  const int64_t columns = results[0].shape()[1];
  visit_number(results[0].dtype(), [&]<class T>(T) {
    const std::span<T> out = results[0].mutable_values<T>();
    multiply_matrices(gemm_operand<T>(operands[0], attributes.integer("transA")),
                      gemm_operand<T>(operands[1], attributes.integer("transB")),
                      [&](int64_t row, int64_t column, auto sum) {
                        T& element = out[row * columns + column];
                        element = scaled_sum(alpha, sum, beta, element);
                      });
  });
}

double gemm_work(const Attributes& attributes, OperandInfos operands, const Shape&) {
  const Dim inner = (*shape_of(operands[0]))[attributes.integer("transA") != 0 ? 0 : 1];
  return 2 * static_cast<double>(inner) + (operand_at(operands, 2) != nullptr ? 1 : 0);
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
      {.name = "Gemm",
       .family = Family::Product,
       .min_operands = 2,
       .max_operands = 3,
       .attributes = {with_default("alpha", 1.0F), with_default("beta", 1.0F), with_default("transA", 0),
                      with_default("transB", 0)},
       .infer = infer_gemm,
       .evaluate = evaluate_gemm,
       .work = gemm_work},
  };
}

}  // namespace satura::table
