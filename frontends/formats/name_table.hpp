#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/ir/error.hpp"

namespace satura {

// Numbers distinct names from 0. A graph may hold millions, so there is no heap block for each.
class NameTable {
 public:
  uint32_t intern(std::string_view name);
  // Whether the name is new.
  bool insert(std::string_view name) {
    const size_t before = size();
    return intern(name) == before;
  }

  // Valid until the next new name.
  std::string_view operator[](uint32_t id) const { return {text_.data() + starts_[id], starts_[id + 1] - starts_[id]}; }
  size_t size() const { return starts_.size() - 1; }

  // Says that `name` is not defined, and suggests one that is.
  Error undefined(std::string_view name, const std::function<bool(uint32_t)>& is_defined) const;

 private:
  static constexpr uint32_t kFree = UINT32_MAX;
  struct Slot {
    uint32_t hash = 0;
    uint32_t id = kFree;
  };

  void grow();

  std::string text_;
  std::vector<size_t> starts_{0};
  std::vector<Slot> slots_ = std::vector<Slot>(16);  // open addressing; a power of two, at most half full
};

}  // namespace satura
