#include "tests/ir/notation.hpp"

#include <cctype>
#include <fstream>
#include <numeric>
#include <sstream>

namespace satura::testing {
namespace {

std::vector<std::string> pieces(const std::string& text, char separator) {
  std::vector<std::string> found;
  std::istringstream stream(text);
  for (std::string piece; std::getline(stream >> std::ws, piece, separator);) {
    found.push_back(piece.substr(0, piece.find_last_not_of(' ') + 1));
  }
  return found;
}

Shape parse_dims(const std::string& text, char separator) {
  Shape dims;
  for (const std::string& word : pieces(text, separator)) {
    dims.push_back(word == "?" ? kUnknownDim : std::isalpha(word[0]) != 0 ? named_dim(word) : std::stoll(word));
  }
  return dims;
}

std::vector<double> parse_numbers(const std::string& text, char separator) {
  std::vector<double> numbers;
  for (const std::string& word : pieces(text, separator)) numbers.push_back(std::stod(word));
  return numbers;
}

Attribute parse_attribute(const Operator& op, const std::string& name, const std::string& text) {
  const auto spec = std::ranges::find(op.attributes, name, &AttributeSpec::name);
  if (spec != op.attributes.end() && spec->kind == AttributeKind::Tensor) {
    std::string spaced = text;
    std::ranges::replace(spaced, ';', ' ');
    return tensor(spaced);
  }
  if (text[0] == '[') return parse_dims(text.substr(1, text.size() - 2), ',');
  if (std::isalpha(text[0]) != 0) return text;
  if (text.find('.') != std::string::npos) return std::stof(text);
  return int64_t{std::stoll(text)};
}

}  // namespace

Info parse_info(const std::string& text) {
  constexpr DType kTypes[] = {DType::Float32,  DType::Int32, DType::Int64, DType::Bool,   DType::Float16,
                              DType::Float64,  DType::UInt8, DType::Int8,  DType::UInt32, DType::UInt64,
                              DType::BFloat16, DType::Int4,  DType::UInt4, DType::Unknown};
  const DType dtype = kTypes[std::string_view("filbhducwqgnm?").find(text[0])];
  const size_t close = text.find(']');
  if (text[2] == '*') return {{dtype}};
  const Shape shape = parse_dims(text.substr(2, close - 2), ',');
  const std::string elements = text.substr(close + 1);
  if (elements.empty())
    return is_static(shape) && element_count(shape) == 0 ? info_of(Tensor(dtype, shape)) : Info{{dtype, shape}};
  if (elements == " ..") {
    std::vector<double> counted(element_count(shape));
    std::iota(counted.begin(), counted.end(), 0);
    return info_of(Tensor::of(shape, counted).cast(dtype));
  }
  if (is_float(dtype)) return info_of(Tensor::of(shape, parse_numbers(elements, ' ')).cast(dtype));
  const Shape dims = parse_dims(elements, ' ');
  if (is_static(dims)) return info_of(Tensor::ints(dims).reshaped(shape).cast(dtype));
  return {{dtype, shape}, {}, std::make_shared<const Shape>(dims)};
}

Use parse_use(const std::string& text) {
  const size_t arrow = text.find(" -> ");
  const std::vector<std::string> parts = pieces(text.substr(0, arrow), '|');
  const std::vector<std::string> head = pieces(parts[0], ' ');
  Use use{&operator_named(head[0])};
  for (const std::string& setting : std::span(head).subspan(1)) {
    const std::vector<std::string> sides = pieces(setting, '=');
    use.attributes.set(sides[0], parse_attribute(*use.op, sides[0], sides[1]));
  }
  for (const std::string& part : std::span(parts).subspan(1)) {
    use.operands.push_back(part == "-" ? std::nullopt : std::optional(parse_info(part)));
  }
  if (arrow == std::string::npos) {
    use.results.resize(1);
  } else {
    for (const std::string& part : pieces(text.substr(arrow + 4), '|')) use.results.push_back(parse_info(part));
  }
  return use;
}

std::vector<const Info*> Use::infos() const {
  std::vector<const Info*> pointers;
  pointers.reserve(operands.size());
  for (const std::optional<Info>& operand : operands) pointers.push_back(operand ? &*operand : nullptr);
  return pointers;
}

Resolved Use::resolved() const { return resolve(*op, attributes, infos(), results.size()); }

std::vector<Tensor> Use::evaluated() const {
  std::vector<Tensor> values;
  for (const Info* operand : infos()) values.push_back(operand != nullptr ? operand->value : Tensor());
  return evaluate(*op, attributes, values, results.size());
}

Use Use::normalized() const {
  const Resolved use = resolved();
  Use normal{op, use.attributes, operands, results};
  for (const auto& [index, constant] : use.operands) {
    normal.operands.resize(std::max(normal.operands.size(), index + 1));
    normal.operands[index] = constant ? std::optional(info_of(constant)) : std::nullopt;
  }
  while (!normal.operands.empty() && !normal.operands.back()) normal.operands.pop_back();
  return normal;
}

std::string to_text(const Info& info) {
  if (info.value) return to_string(info.value, 100);
  return to_string(info.type) + (info.dims ? " " + to_string(*info.dims) : "");
}

std::string to_text(const Use& use) {
  std::string text = std::string(use.op->name) + " " + to_string(use.attributes);
  for (const Info* operand : use.infos()) text += " | " + (operand != nullptr ? to_text(*operand) : "-");
  return text;
}

std::vector<std::string> examples() {
  std::vector<std::string> lines;
  std::ifstream file(SATURA_SOURCE_DIR "/tests/ir/examples.txt");
  for (std::string line; std::getline(file, line);) {
    if (!line.empty() && line[0] != '#') lines.push_back(line);
  }
  return lines;
}

}  // namespace satura::testing
