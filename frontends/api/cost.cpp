#include "frontends/api/cost.hpp"

#include "engine/ir/error.hpp"
#include "extract/cost_models.hpp"

namespace satura {

CostModelPtr load_cost_model(const std::string& name_or_path) {
  for (const CostModelPtr& model : {nodes_model(), flops_model(), memory_model(), simd_model()}) {
    if (model->name() == name_or_path) return model;
  }
  throw Error("unknown cost model \"" + name_or_path + "\"; there are nodes, flops, memory and simd");
}

}  // namespace satura
