#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "engine/facts/tensor_egraph.hpp"

namespace satura {

// A value of the rule language. The default is a failure, the answer to a question that has none, such as the rank of a
// tensor of unknown rank. It passes through whatever reads it, `not` included, and refuses the match.
class Datum {
 public:
  using List = std::vector<Datum>;

  Datum() = default;
  Datum(bool truth) : value_(truth) {}
  Datum(int64_t integer) : value_(integer) {}
  Datum(double real) : value_(real) {}
  Datum(std::string word) : value_(std::make_shared<const std::string>(std::move(word))) {}
  Datum(Term term) : value_(std::move(term)) {}
  Datum(List items) : value_(std::make_shared<const List>(std::move(items))) {}
  Datum(const Attributes* attributes) : value_(attributes) {}
  explicit Datum(const Shape& integers) : Datum(List(integers.begin(), integers.end())) {}

  bool failed() const { return value_.index() == 0; }
  bool is_integer() const { return std::holds_alternative<int64_t>(value_); }
  bool is_number() const { return is_integer() || std::holds_alternative<double>(value_); }
  // An integer that stands for a dimension which is not known yet.
  bool is_symbol() const { return is_integer() && satura::is_symbol(integer()); }
  bool is_word() const { return std::holds_alternative<std::shared_ptr<const std::string>>(value_); }
  bool is_term() const { return std::holds_alternative<Term>(value_); }
  bool is_list() const { return std::holds_alternative<std::shared_ptr<const List>>(value_); }

  // These throw TypeError for a datum of another kind.
  bool truth() const { return as<bool>("true or false"); }
  int64_t integer() const { return as<int64_t>("an integer"); }
  double number() const { return is_integer() ? static_cast<double>(integer()) : as<double>("a number"); }
  const std::string& word() const { return *as<std::shared_ptr<const std::string>>("a name"); }
  const Term& term() const { return as<Term>("a tensor"); }
  const List& list() const { return *as<std::shared_ptr<const List>>("a list"); }
  const Attributes& attributes() const { return *as<const Attributes*>("attributes"); }
  Shape integers() const;

  // Appends numbers that are the same for two data exactly if the data are.
  void append_identity(std::vector<int64_t>& key) const;

 private:
  template <class T>
  const T& as(std::string_view wanted) const {
    if (const T* held = std::get_if<T>(&value_)) return *held;
    refuse_as(wanted);
  }
  [[noreturn]] void refuse_as(std::string_view wanted) const;

  std::variant<std::monostate, bool, int64_t, double, std::shared_ptr<const std::string>, Term,
               std::shared_ptr<const List>, const Attributes*>
      value_;
};

// A fault of the rule itself, whatever it matched.
struct TypeError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

bool identical(const Datum& a, const Datum& b);

Datum to_datum(const Attribute& attribute);
// Nothing if it holds a symbol. Throws TypeError.
std::optional<Attribute> to_attribute(const Datum& datum, AttributeKind kind, const TensorEGraph& tensors);
// A number or a flat list of numbers. Null if it holds a symbol, or if `dtype` cannot hold it.
Tensor to_tensor(const Datum& datum, DType dtype);
// The element of a one-element tensor.
Datum number_of(const Tensor& scalar);

}  // namespace satura
