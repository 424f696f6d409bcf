#include <doctest/doctest.h>

#include "rules/language/declaration.hpp"

namespace satura {
namespace {

TEST_CASE("every declaration of the library compiles, and has operands that fit") {
  size_t declared = 0;
  for (const Operator& op : operators()) {
    const Declaration* declaration = declaration_of(op);
    if (declaration == nullptr) continue;
    ++declared;
    CAPTURE(op.name);
    CHECK_NOTHROW(declaration->fitting_types());
  }
  CHECK(declared > primitive_operators().size() / 2);
}

}  // namespace
}  // namespace satura
