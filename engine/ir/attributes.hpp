#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "engine/ir/tensor.hpp"

namespace satura {

using Ints = Shape;
using Attribute = std::variant<int64_t, float, std::string, Ints, std::vector<float>, Tensor>;
// In the order of Attribute's alternatives.
enum class AttributeKind : uint8_t { Int, Float, String, Ints, Floats, Tensor };

// As in "a list of integers".
std::string_view to_string(AttributeKind kind);

// Floats compare by bits.
bool same_attribute(const Attribute& a, const Attribute& b);
std::string to_string(const Attribute& attribute);

// A node's attributes, sorted by name.
class Attributes {
 public:
  using Entry = std::pair<std::string, Attribute>;

  Attributes() = default;
  Attributes(std::initializer_list<Entry> entries);

  void set(std::string_view name, Attribute value);
  void erase(std::string_view name);
  const Attribute* find(std::string_view name) const;

  // These throw Error if the attribute is absent or of another kind.
  int64_t integer(std::string_view name) const;
  float real(std::string_view name) const;
  const std::string& text(std::string_view name) const;
  const Ints& ints(std::string_view name) const;
  const Tensor& tensor(std::string_view name) const;

  bool empty() const { return entries_.empty(); }
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

  friend bool operator==(const Attributes& a, const Attributes& b);
  size_t hash() const;

 private:
  std::vector<Entry> entries_;
};

// As in a rule file: `:axis 1 :perm [1 0]`.
std::string to_string(const Attributes& attributes);

}  // namespace satura
