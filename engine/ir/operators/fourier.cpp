// The discrete Fourier transform. The last axis holds a real number, or the two parts of a complex one.

#include <complex>
#include <numbers>

#include "engine/ir/dims.hpp"
#include "engine/ir/geometry.hpp"
#include "engine/ir/operators/support.hpp"
#include "engine/ir/operators/table.hpp"
#include "engine/ir/widening.hpp"

namespace satura::table {
namespace {

using Signal = std::vector<std::complex<double>>;

void infer_fourier(OperandInfos operands, Resolved& use) {
  const bool inverse = normalize_flag(use, "inverse");
  const bool onesided = normalize_flag(use, "onesided");
  for (const size_t index : {1, 2}) {
    require_int_list(operand_at(operands, index), "a length and an axis");
    require_single(operand_at(operands, index), "its length and its axis");
  }
  const Shape* from = shape_of(operands[0]);
  Type& type = use.results[0].type = {common_type(operands.first(1), Types::Float), same_rank(from)};
  const std::optional<Shape> stated = operand_at(operands, 2) != nullptr ? known_ints(operands[2]) : Shape{-2};
  if (from == nullptr || !stated) return;
  const size_t axis = normal_axis(stated->front(), from->size());
  if (axis + 1 == from->size() || !(compatible_dim(from->back(), 1) || from->back() == 2)) {
    misuse("needs a last axis of size 1 or 2 after its own, but has axis {} of the shape {}", axis, to_string(*from));
  }
  Dim length = inverse && onesided ? dims::multiply(dims::subtract((*from)[axis], 1), 2) : (*from)[axis];
  if (operand_at(operands, 1) != nullptr) length = symbolic_ints(*operands[1]).value_or(unknown_dims(1))[0];
  if (!is_symbol(length) && length < 1) misuse("needs a length of 1 or more, but it is {}", length);
  Shape& shape = type.shape.emplace(*from);
  shape[axis] = onesided && !inverse ? dims::add(dims::floor_divide(length, 2), 1) : length;
  shape.back() = onesided && inverse ? 1 : 2;
}

// Cooley and Tukey's method, by the smallest factor of the length. `roots` are those of unity for a multiple of it.
Signal transformed(const Signal& signal, const Signal& roots) {
  const size_t length = signal.size();
  if (length == 1) return signal;
  size_t factor = 2;
  while (length % factor != 0) ++factor;
  Signal sums(length);
  Signal part(length / factor);
  for (size_t phase = 0; phase < factor; ++phase) {
    for (size_t i = 0; i < part.size(); ++i) part[i] = signal[i * factor + phase];
    const Signal spectrum = transformed(part, roots);
    for (size_t i = 0; i < length; ++i) {
      sums[i] += spectrum[i % part.size()] * roots[i * phase % length * (roots.size() / length)];
    }
  }
  return sums;
}

void evaluate_fourier(const Attributes& attributes, Operands operands, Results results) {
  if (results[0].size() == 0) return;
  const bool inverse = attributes.integer("inverse") != 0;
  const bool onesided = attributes.integer("onesided") != 0;
  const size_t axis = normal_axis(operands.size() > 2 ? operands[2].to_ints()[0] : -2, operands[0].rank());
  const auto lines_of = [&](const Shape& shape) { return split_at({shape.begin(), shape.end() - 1}, axis); };
  const AxisSplit from = lines_of(operands[0].shape());
  const AxisSplit to = lines_of(results[0].shape());
  const int64_t parts_in = operands[0].shape().back();
  const int64_t parts_out = results[0].shape().back();
  const int64_t length = inverse ? to.length : operand_at(operands, 1) ? operands[1].to_ints()[0] : from.length;
  Signal roots;
  for (int64_t i = 0; i < length; ++i) {
    roots.push_back(
        std::polar(1.0, (inverse ? 2 : -2) * std::numbers::pi * static_cast<double>(i) / static_cast<double>(length)));
  }
  for (int64_t line = 0; line < from.outer * from.inner; ++line) {
    Signal signal(length);
    for (int64_t i = 0; i < std::min(length, from.length); ++i) {
      const double* number = &operands[0].values<double>()[(from.offset(line) + i * from.inner) * parts_in];
      signal[i] = {number[0], parts_in == 2 ? number[1] : 0};
    }
    for (int64_t i = length / 2 + 1; i < length && inverse && onesided; ++i) signal[i] = std::conj(signal[length - i]);
    signal = transformed(signal, roots);
    for (int64_t i = 0; i < to.length; ++i) {
      const std::complex<double> sum = inverse ? signal[i] / static_cast<double>(length) : signal[i];
      double* number = &results[0].mutable_values<double>()[(to.offset(line) + i * to.inner) * parts_out];
      number[0] = sum.real();
      if (parts_out == 2) number[1] = sum.imag();
    }
  }
}

}  // namespace

std::vector<Operator> fourier_operators() {
  return {{.name = "DFT",
           .max_operands = 3,
           .attributes = {with_default("inverse", 0), with_default("onesided", 0)},
           .shape_operands = {1, 2},
           .infer = infer_fourier,
           .evaluate = in_float64<evaluate_fourier>,
           .work = fixed_work<32>,
           .since = 20}};
}

}  // namespace satura::table
