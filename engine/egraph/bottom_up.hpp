#pragma once

#include <vector>

namespace satura {

// Calls `visit` on `root` and everything under it that is not yet `done`, children first and without recursion.
// `visit(id)` must make `done(id)` true, and there must be no cycle.
template <class Id, class Children, class Done, class Visit>
void visit_bottom_up(Id root, Children children, Done done, Visit visit) {
  if (done(root)) return;
  std::vector<Id> stack{root};
  while (!stack.empty()) {
    const Id id = stack.back();
    const size_t height = stack.size();
    if (!done(id)) {
      for (const Id child : children(id)) {
        if (!done(child)) stack.push_back(child);
      }
      if (stack.size() > height) continue;
      visit(id);
    }
    stack.pop_back();
  }
}

}  // namespace satura
