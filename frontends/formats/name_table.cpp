#include "frontends/formats/name_table.hpp"

#include <utility>

namespace satura {

uint32_t NameTable::intern(std::string_view name) {
  // Large graphs number their names. Adding the last character unmixed puts ten in a row on the same cache lines.
  const auto last = static_cast<uint8_t>(name.empty() ? 0 : name.back());
  const auto hash = static_cast<uint32_t>(std::hash<std::string_view>()(name.substr(0, name.size() - 1)) + last);
  const size_t mask = slots_.size() - 1;
  size_t at = hash & mask;
  for (; slots_[at].id != kFree; at = (at + 1) & mask) {
    if (slots_[at].hash == hash && (*this)[slots_[at].id] == name) return slots_[at].id;
  }
  const auto id = static_cast<uint32_t>(size());
  slots_[at] = {hash, id};
  text_ += name;
  starts_.push_back(text_.size());
  if (2 * size() > slots_.size()) grow();
  return id;
}

Error NameTable::undefined(std::string_view name, const std::function<bool(uint32_t)>& is_defined) const {
  constexpr size_t kCandidates = 20'000;  // so that a refusal stays quick
  std::vector<std::string_view> known;
  for (uint32_t id = 0; id < size() && known.size() < kCandidates; ++id) {
    if (is_defined(id)) known.push_back((*this)[id]);
  }
  return Error('"' + std::string(name) + "\" is not defined" + suggestion(name, known));
}

void NameTable::grow() {
  const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(2 * slots_.size()));
  const size_t mask = slots_.size() - 1;
  for (const Slot& slot : old) {
    if (slot.id == kFree) continue;
    size_t at = slot.hash & mask;
    while (slots_[at].id != kFree) at = (at + 1) & mask;
    slots_[at] = slot;
  }
}

}  // namespace satura
