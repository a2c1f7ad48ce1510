// An operator's prototype for graph mode. load_project goes by the OpDef, and reads none of this.
#pragma once

#include "graph/tensor.h"

namespace ascend_sim {

struct Prototype {
  constexpr Prototype Clause() const { return {}; }
};

}  // namespace ascend_sim

#define REG_OP(op) \
  [[maybe_unused]] static constexpr auto prototype_of_##op = ::ascend_sim::Prototype()
#define INPUT(...) Clause()
#define OPTIONAL_INPUT(...) Clause()
#define DYNAMIC_INPUT(...) Clause()
#define OUTPUT(...) Clause()
#define DYNAMIC_OUTPUT(...) Clause()
#define ATTR(...) Clause()
#define REQUIRED_ATTR(...) Clause()
#define DATATYPE(...) Clause()
#define OP_END_FACTORY_REG(op) Clause();
