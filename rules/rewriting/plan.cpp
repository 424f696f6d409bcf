#include "rules/rewriting/plan.hpp"

#include <algorithm>

namespace satura::matching {
namespace {

// How many rows a look-up tends to find, fewest first.
enum class Reach : uint8_t { OneNode, SeveralColumns, OneClass, OneChild, OnePayload, WholeTable };

struct Access {
  Reach reach;
  std::vector<Wire> key;
};

Access choose_access(const Query::Atom& atom, const std::vector<bool>& bound) {
  std::vector<Wire> key;
  std::copy_if(atom.wires.begin(), atom.wires.end(), std::back_inserter(key), [&](Wire w) { return bound[w.slot]; });
  const auto on = [](uint32_t column) { return [column](Wire wire) { return wire.column == column; }; };
  const auto children = static_cast<uint32_t>(
      std::count_if(key.begin(), key.end(), [](Wire wire) { return wire.column >= kFirstChildColumn; }));
  const bool has_class = std::any_of(key.begin(), key.end(), on(kClassColumn));
  const bool has_payload = std::any_of(key.begin(), key.end(), on(kPayloadColumn));
  // The children all but decide the node, so one index serves whether or not the class is known too.
  if (children > 0 && children == atom.table->arity()) {
    std::erase_if(key, [](Wire wire) { return wire.column < kFirstChildColumn; });
    return {Reach::OneNode, key};
  }
  if (atom.table->arity() == 0 && (has_payload || atom.table->live_size() == 1)) return {Reach::OneNode, key};
  if (children == 0 && !has_class) return {has_payload ? Reach::OnePayload : Reach::WholeTable, key};
  if (key.size() > 1) return {Reach::SeveralColumns, key};
  return {has_class ? Reach::OneClass : Reach::OneChild, key};
}

Loop make_loop(const Query::Atom& atom, const std::vector<Wire>& key, std::vector<bool>& bound) {
  Loop loop{.table = atom.table, .end = atom.table->size()};
  std::vector<uint32_t> columns;
  for (const Wire wire : key) {
    columns.push_back(wire.column);
    loop.key.push_back(wire.slot);
  }
  if (!key.empty()) loop.index = &atom.table->index(columns);
  for (const Wire wire : atom.wires) {
    (bound[wire.slot] ? loop.checks : loop.loads).push_back(wire);
    bound[wire.slot] = true;
  }
  return loop;
}

// Scans `start`, then always takes the atom whose look-up is narrowest, and of those the one with the smallest table.
// With `from_news`, it scans only the new rows of `start`, and leaves out matches with a new row in an earlier atom.
Plan make_plan(const Query& query, size_t start, std::span<const uint32_t> first_new, bool from_news) {
  Plan plan{&query, {}};
  std::vector<bool> bound(query.registers.size(), true);
  std::fill_n(bound.begin(), query.match_width, false);
  std::vector<bool> placed(query.atoms.size());
  const auto place = [&](size_t atom, const std::vector<Wire>& key) {
    Loop& loop = plan.loops.emplace_back(make_loop(query.atoms[atom], key, bound));
    loop.first_new = first_new[atom];
    if (from_news && atom == start) loop.first = loop.first_new;
    if (from_news && atom < start) loop.end = loop.first_new;
    placed[atom] = true;
  };
  place(start, {});
  while (plan.loops.size() < query.atoms.size()) {
    std::tuple<Reach, uint32_t, size_t> best{Reach::WholeTable, UINT32_MAX, SIZE_MAX};
    for (size_t i = 0; i < query.atoms.size(); ++i) {
      const Query::Atom& atom = query.atoms[i];
      if (!placed[i]) best = std::min(best, {choose_access(atom, bound).reach, atom.table->live_size(), i});
    }
    place(std::get<2>(best), choose_access(query.atoms[std::get<2>(best)], bound).key);
  }
  const auto has_news = [](const Loop& loop) { return loop.first_new < loop.end; };
  std::find_if(plan.loops.rbegin(), plan.loops.rend(), has_news)->last_chance = true;
  return plan;
}

// Going down from the root needs the fewest indexes, so another start must have a much smaller table.
size_t choose_start(const Query& query) {
  constexpr size_t kMuchSmaller = 8;
  const auto size = [&](size_t atom) { return size_t{query.atoms[atom].table->live_size()}; };
  size_t smallest = 0;
  for (size_t atom = 1; atom < query.atoms.size(); ++atom) {
    if (size(atom) < size(smallest)) smallest = atom;
  }
  return size(smallest) * kMuchSmaller < size(0) ? smallest : 0;
}

}  // namespace

Query make_query(const Pattern& pattern, bool with_nodes, Snapshot& snapshot) {
  const auto parts = static_cast<uint32_t>(pattern.parts().size());
  Query query{.match_width = with_nodes ? 2 * parts : parts};
  query.registers.assign(query.match_width, index_of(kNoNode));
  for (uint32_t id = parts; id-- > 0;) {
    const Pattern::Part& part = pattern.parts()[id];
    if (part.kind == Pattern::Kind::Variable) continue;
    const auto arity = part.kind == Pattern::Kind::Node ? std::optional<uint32_t>(part.children.size()) : std::nullopt;
    Query::Atom atom{&snapshot.table(part.op, arity), {{kClassColumn, id}}};
    if (with_nodes) atom.wires.push_back({kNodeColumn, parts + id});
    if (part.payload) {
      atom.wires.push_back({kPayloadColumn, static_cast<uint32_t>(query.registers.size())});
      query.registers.push_back(*part.payload);
    }
    for (uint32_t i = 0; i < part.children.size(); ++i) {
      atom.wires.push_back({kFirstChildColumn + i, static_cast<uint32_t>(part.children[i])});
    }
    query.atoms.push_back(std::move(atom));
  }
  return query;
}

std::vector<Plan> plan_search(const Query& query, uint32_t seen) {
  std::vector<uint32_t> first_new;
  size_t new_rows = 0;
  for (const Query::Atom& atom : query.atoms) {
    if (atom.table->live_size() == 0) return {};
    first_new.push_back(atom.table->first_row_after(seen));
    new_rows += atom.table->size() - first_new.back();
  }
  if (new_rows == 0) return {};
  // When much is new, one pass that skips the old matches is cheaper than a pass from each atom's new rows.
  const size_t start = choose_start(query);
  if (new_rows >= query.atoms[start].table->size()) return {make_plan(query, start, first_new, false)};
  std::vector<Plan> plans;
  for (size_t atom = 0; atom < query.atoms.size(); ++atom) {
    if (first_new[atom] < query.atoms[atom].table->size()) plans.push_back(make_plan(query, atom, first_new, true));
    if (first_new[atom] == 0) break;  // later plans would need an old row of this atom
  }
  return plans;
}

}  // namespace satura::matching
