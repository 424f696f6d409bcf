#pragma once

#include "extract/cost_model.hpp"
#include "frontends/python/native/bindings.hpp"

namespace satura::python {

// From a _core.CostModel, or a Python function with a `name`. The model borrows the function, so that the garbage
// collector sees all references to it: keep the model no longer than the call that was given `cost`.
CostModelPtr cost_model_of(nb::handle cost);

}  // namespace satura::python
