// What follows from the text of a declaration's body. The standard operators are not there yet when this runs for the
// library, so it reads s-expressions.

#include <algorithm>
#include <map>
#include <set>

#include "rules/language/functions.hpp"
#include "rules/language/signature.hpp"

namespace satura {
namespace {

using OperandSet = std::set<size_t>;

// What is known of an expression on every use.
struct Summary {
  bool scalar = false;       // one number, word or truth value, which depends on no shape
  bool elementwise = false;  // a scalar, or elementwise in the operands
  bool moved = false;        // copies of the operands' elements
  bool viewed = false;       // the first operand's elements in their order
  OperandSet broadcast;      // the operands whose shapes surely widen an elementwise result
  OperandSet read;           // the operands on whose elements it may depend
};

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) > 0;
}

class PropertyReader {
 public:
  PropertyReader(const Signature& signature, const OperatorLookup& lookup, Operator& entry)
      : lookup_(lookup), entry_(entry) {
    for (size_t i = 0; i < signature.operands.size(); ++i) {
      operands_[signature.operands[i].text] = i;
      variables_[signature.operands[i].text] = {false, true, true, i == 0, {i}, {i}};
    }
    for (const AttributeSpec& spec : entry.attributes) {
      const bool scalar = spec.kind <= AttributeKind::String;
      variables_["?" + std::string(spec.name)] = {scalar, scalar};
    }
  }

  void bind(const SExpr& variable, const SExpr& value) { variables_[variable.text] = summary_of(value); }

  Summary summary_of(const SExpr& source) {
    if (source.is_variable()) return variables_[plain(source)];
    if (source.kind == SExpr::Kind::List) return {.read = read_by(summaries_of(source.items))};
    if (source.kind != SExpr::Kind::Call) return {true, true};
    const std::string& head = source.items[0].text;
    const std::span<const SExpr> rest = std::span(source.items).subspan(1);
    if ((head == "let" || head == "scan" || head == "accumulate") && !rest.empty()) return of_binder(head, rest);
    if (find_function(head) != nullptr) return of_function(head, rest);
    const Operator* op = lookup_(head);
    return op != nullptr ? of_operator(*op, rest) : Summary();
  }

  OperandSet shape_operands;

 private:
  static std::string plain(const SExpr& variable) {
    return variable.text.starts_with("?!") ? "?" + variable.text.substr(2) : variable.text;
  }

  static OperandSet read_by(std::span<const Summary> parts) {
    OperandSet all;
    for (const Summary& part : parts) all.insert(part.read.begin(), part.read.end());
    return all;
  }

  std::vector<Summary> summaries_of(std::span<const SExpr> items) {
    std::vector<Summary> all;
    for (const SExpr& item : items) all.push_back(summary_of(item));
    return all;
  }

  Summary of_binder(std::string_view head, std::span<const SExpr> rest) {
    for (const SExpr& list : rest.first(rest.size() - 1)) {
      for (size_t i = 0; i + 1 < list.items.size(); i += 2) bind(list.items[i], list.items[i + 1]);
    }
    return head == "let" ? summary_of(rest.back()) : Summary{.read = read_by(summaries_of(rest))};
  }

  static Summary either_of(const Summary& a, const Summary& b, bool fixed) {
    Summary either{fixed && a.scalar && b.scalar, fixed && a.elementwise && b.elementwise, a.moved && b.moved,
                   a.viewed && b.viewed};
    either.read = read_by(std::array{a, b});
    std::ranges::set_intersection(a.broadcast, b.broadcast, std::inserter(either.broadcast, either.broadcast.end()));
    return either;
  }

  Summary of_choice(std::span<const SExpr> items, std::vector<Summary> parts) {
    const std::vector<SExpr>& test = items[0].items;
    if (test.size() == 2 && test[0].is_atom("given")) parts[2].broadcast.merge(summary_of(test[1]).broadcast);
    Summary either = either_of(parts[1], parts[2], parts[0].scalar);
    either.read.merge(parts[0].read);
    return either;
  }

  Summary of_function(std::string_view name, std::span<const SExpr> items) {
    std::vector<Summary> parts = summaries_of(items);
    if (name == "if" && parts.size() == 3) return of_choice(items, parts);
    if (name == "or-else" && parts.size() == 2) return either_of(parts[0], parts[1], true);
    if (is_among(name, {"shape", "rank", "size"})) return {};
    if (is_among(name, {"dtype", "float", "floating", "integer", "given"})) return {true, true};
    if (name == "cast" && parts.size() == 2) return parts[0];
    if (name == "count" && items.size() == 1 && operands_.contains(plain(items[0]))) return {true, true};
    if (name == "like" && !parts.empty()) return {.elementwise = parts[0].scalar, .read = parts[0].read};
    if (name == "fold" && parts.size() == 2) {
      const Operator* op = lookup_(items[0].text);
      return op != nullptr ? of_operator(*op, items.subspan(1)) : Summary();
    }
    Summary result{.read = read_by(parts)};
    if (is_among(name, {"ints", "floats", "value", "splat", "identity"}))
      shape_operands.insert(result.read.begin(), result.read.end());
    if (is_among(name, {"reshape", "expand"}) && !parts.empty()) {
      result.moved = parts[0].moved;
      result.viewed = name == "reshape" && parts[0].viewed;
    }
    const bool on_numbers = std::ranges::count(number_functions(), name, &Function::name) > 0;
    result.scalar = result.elementwise = on_numbers && std::ranges::all_of(parts, &Summary::scalar);
    return result;
  }

  void note_operand(const Operator& op, size_t index, const SExpr& source, const Summary& part) {
    if (std::ranges::count(op.shape_operands, index) > 0) shape_operands.insert(part.read.begin(), part.read.end());
    const auto own = operands_.find(plain(source));
    const DType dtype = own_operand_type(op, index);
    if (own == operands_.end() || dtype == DType::Unknown) return;
    const auto is_listed = [&](const auto& listed) { return listed.first == own->second; };
    if (std::ranges::none_of(entry_.operand_types, is_listed)) entry_.operand_types.emplace_back(own->second, dtype);
  }

  Summary of_operator(const Operator& op, std::span<const SExpr> items) {
    const bool view = op.family == Family::View;
    Summary result{false, op.family == Family::Elementwise, view || op.family == Family::Movement, view};
    size_t index = 0;
    for (size_t i = 0; i < items.size(); ++i) {
      if (items[i].is_keyword()) {
        if (++i < items.size()) result.elementwise &= summary_of(items[i]).scalar;
        continue;
      }
      Summary part = summary_of(items[i]);
      note_operand(op, index, items[i], part);
      result.elementwise &= part.elementwise;
      const bool steers = own_operand_type(op, index) != DType::Unknown;
      result.moved &= part.moved || (index > 0 && (steers || part.scalar));
      result.viewed &= index > 0 || part.viewed;
      result.broadcast.merge(part.broadcast);
      const bool only_typed = is_among(op.name, {"Shape", "Size"}) || (op.name == "CastLike" && index == 1);
      if (!only_typed) result.read.merge(part.read);
      ++index;
    }
    return result;
  }

  const OperatorLookup& lookup_;
  Operator& entry_;
  std::map<std::string, size_t> operands_;
  std::map<std::string, Summary> variables_;
};

}  // namespace

void derive_properties(const DeclarationSyntax& syntax, const Signature& signature, const OperatorLookup& lookup,
                       Operator& entry) {
  PropertyReader reader(signature, lookup, entry);
  for (const DeclarationClause& clause : syntax.clauses) {
    if (clause.kind == DeclarationClause::Kind::Let) reader.bind(clause.subject, clause.expression);
  }
  for (const DeclarationClause& clause : syntax.clauses) {
    if (clause.kind != DeclarationClause::Kind::Let) reader.summary_of(clause.expression);
  }
  Summary last;
  for (const SExpr& result : syntax.results) last = reader.summary_of(result);
  entry.shape_operands.assign(reader.shape_operands.begin(), reader.shape_operands.end());
  if (entry.family != Family::Other || entry.max_results != 1 || signature.operands.empty()) return;
  if (last.elementwise && last.broadcast.size() == signature.operands.size()) {
    entry.family = Family::Elementwise;
  } else if (last.viewed || last.moved) {
    entry.family = last.viewed ? Family::View : Family::Movement;
  }
}

}  // namespace satura
