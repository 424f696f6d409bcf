// Functions on lists: shapes, axes, permutations, and the sequences that `...` binds.

#include <algorithm>
#include <map>
#include <numeric>

#include <cctype>
#include <sstream>
#include "engine/ir/error.hpp"
#include "rules/language/functions.hpp"

namespace satura {
namespace {

using List = Datum::List;
constexpr int64_t kLongestList = int64_t{1} << 24;

// Numbers data in the order first seen.
class Numbering {
 public:
  explicit Numbering(const List& items = {}) {
    for (size_t i = 0; i < items.size(); ++i) numbers_.emplace(key_of(items[i]), i);
  }

  bool add(const Datum& item) { return numbers_.emplace(key_of(item), numbers_.size()).second; }

  Datum find(const Datum& item) const {
    const auto found = numbers_.find(key_of(item));
    return found != numbers_.end() ? Datum(found->second) : Datum();
  }

 private:
  static std::vector<int64_t> key_of(const Datum& item) {
    std::vector<int64_t> key;
    item.append_identity(key);
    return key;
  }

  std::map<std::vector<int64_t>, int64_t> numbers_;
};

// Applies `transform` to one datum, or to each of a list.
template <class Transform>
Datum for_one_or_each(const Datum& datum, Transform transform) {
  if (!datum.is_list()) return transform(datum);
  List results;
  for (const Datum& item : datum.list()) {
    if (results.emplace_back(transform(item)).failed()) return {};
  }
  return results;
}

// A negative index counts from the end.
std::optional<size_t> place_in(const List& items, const Datum& index) {
  const int64_t place = index.integer() + (index.integer() < 0 ? std::ssize(items) : 0);
  return place >= 0 && place < std::ssize(items) ? std::optional<size_t>(place) : std::nullopt;
}

Datum take(const Arguments& arguments) {
  const List& items = arguments[0].list();
  return for_one_or_each(arguments[1], [&](const Datum& index) {
    const auto place = place_in(items, index);
    return place ? items[*place] : Datum();
  });
}

Datum result_at(const Arguments& arguments) {
  const auto place = place_in(arguments[1].list(), arguments[0]);
  return place ? arguments[1].list()[*place] : Datum();
}

Datum put(const Arguments& arguments) {
  List items = arguments[0].list();
  const Datum placed = for_one_or_each(arguments[1], [&](const Datum& index) {
    const auto place = place_in(items, index);
    if (place) items[*place] = arguments[2];
    return place ? Datum(true) : Datum();
  });
  return placed.failed() ? placed : Datum(std::move(items));
}

Datum position(const Arguments& arguments) {
  const Numbering numbering(arguments[0].list());
  return for_one_or_each(arguments[1], [&](const Datum& item) { return numbering.find(item); });
}

bool is_length(const Datum& count) { return count.integer() >= 0 && count.integer() <= kLongestList; }

Datum iota(const Arguments& arguments) {
  if (!std::all_of(arguments.data.begin(), arguments.data.end(), is_length)) return {};
  List items;
  const int64_t first = arguments.data.size() == 2 ? arguments[0].integer() : 0;
  for (int64_t i = first; i < arguments.data.back().integer(); ++i) items.emplace_back(i);
  return items;
}

Datum repeat(const Arguments& arguments) {
  return is_length(arguments[1]) ? Datum(List(arguments[1].integer(), arguments[0])) : Datum();
}

Datum sorted(const Arguments& arguments) {
  Shape integers = arguments[0].integers();
  if (std::any_of(integers.begin(), integers.end(), is_symbol)) return {};
  std::sort(integers.begin(), integers.end());
  return Datum(integers);
}

template <class Keep>
Datum filtered(const List& items, Keep keep) {
  List kept;
  for (size_t i = 0; i < items.size(); ++i) {
    if (keep(i)) kept.push_back(items[i]);
  }
  return kept;
}

Datum distinct(const Arguments& arguments) {
  Numbering seen;
  return filtered(arguments[0].list(), [&](size_t i) { return seen.add(arguments[0].list()[i]); });
}

Datum without(const Arguments& arguments) {
  const Numbering unwanted(arguments[1].list());
  return filtered(arguments[0].list(), [&](size_t i) { return unwanted.find(arguments[0].list()[i]).failed(); });
}

Datum pick(const Arguments& arguments) {
  if (arguments[0].list().size() != arguments[1].list().size()) return {};
  return filtered(arguments[0].list(), [&](size_t i) { return arguments[1].list()[i].truth(); });
}

Datum places_of(const Arguments& arguments) {
  List places;
  for (int64_t i = 0; i < std::ssize(arguments[0].list()); ++i) {
    if (identical(arguments[0].list()[i], arguments[1])) places.emplace_back(i);
  }
  return places;
}

// The sum of the items before each.
Datum offsets(const Arguments& arguments) {
  Shape integers = arguments[0].integers();
  const auto is_size = [](int64_t size) { return size >= 0 && size <= (int64_t{1} << 36); };
  if (!std::all_of(integers.begin(), integers.end(), is_size)) return {};
  std::exclusive_scan(integers.begin(), integers.end(), integers.begin(), int64_t{0});
  return Datum(integers);
}

Datum all(const Arguments& arguments) {
  const List& truths = arguments[0].list();
  return std::all_of(truths.begin(), truths.end(), [](const Datum& truth) { return truth.truth(); });
}

// In lower case.
Datum words(const Arguments& arguments) {
  std::istringstream text(arguments[0].word());
  List items;
  for (std::string word; std::getline(text, word, ',');) {
    for (char& letter : word) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    items.emplace_back(word);
  }
  return items;
}

// The labels of one term of an Einsum equation. A letter is its code, and the axes of an ellipsis count up to -1.
std::optional<Shape> labels_of(std::string term, int64_t ellipsis) {
  const size_t dots = term.find("...");
  if (dots != std::string::npos) term.erase(dots, 3);
  if (ellipsis < 0 || !std::ranges::all_of(term, [](unsigned char letter) { return std::isalpha(letter) != 0; }))
    return {};
  Shape labels(term.begin(), term.end());
  for (int64_t i = 1; dots != std::string::npos && i <= ellipsis; ++i)
    labels.insert(labels.begin() + static_cast<int64_t>(dots), -i);
  return labels;
}

// For an equation and the ranks of its operands: the labels of each, and then those of the result.
Datum subscripts(const Arguments& arguments) {
  std::string equation = arguments[0].word();
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  std::istringstream terms(equation.substr(0, arrow) + ",");
  List lists;
  std::map<int64_t, int> counts;
  std::string term;
  for (const int64_t rank : arguments[1].integers()) {
    const bool read = static_cast<bool>(std::getline(terms, term, ','));
    const auto labels = labels_of(term, rank - std::ranges::count_if(term, [](char letter) { return letter != '.'; }));
    if (!read || !labels || std::ssize(*labels) != rank) throw Error("its equation does not fit its operands");
    for (const int64_t label : *labels) ++counts[label];
    lists.emplace_back(*labels);
  }
  std::optional<Shape> result = Shape();
  for (const auto& [label, count] : counts) {
    if (label < 0 || count == 1) result->push_back(label);
  }
  if (arrow != std::string::npos)
    result = labels_of(equation.substr(arrow + 2), counts.empty() ? 0 : std::max<int64_t>(-counts.begin()->first, 0));
  if (!result || std::getline(terms, term, ',')) throw Error("its equation does not fit its operands");
  lists.emplace_back(*result);
  return lists;
}

constexpr Function kListFunctions[] = {
    {"words", 1, 1, words},
    {"subscripts", 2, 2, subscripts},
    {"count", 1, 1, [](const Arguments& a) { return Datum(int64_t{std::ssize(a[0].list())}); }},
    {"take", 2, 2, take},
    {"result", 2, 2, result_at},
    {"put", 3, 3, put},
    {"position", 2, 2, position},
    {"places-of", 2, 2, places_of},
    {"iota", 1, 2, iota},
    {"repeat", 2, 2, repeat},
    {"sort", 1, 1, sorted},
    {"distinct", 1, 1, distinct},
    {"without", 2, 2, without},
    {"pick", 2, 2, pick},
    {"offsets", 1, 1, offsets},
    {"all", 1, 1, all},
};

}  // namespace

std::span<const Function> list_functions() { return kListFunctions; }

}  // namespace satura
