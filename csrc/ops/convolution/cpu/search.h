// Chooses the plan with the fewest estimated cycles.
#pragma once

#include "ops/convolution/cpu/plan.h"

namespace ascend_ops::cpu {

// The most products that may be summed one after the other.
int64_t ChainTerms(const ConvProblem& problem);

// Each thread remembers its recent plans. The result is valid until that thread's next call.
const Plan& PlanFor(const ConvProblem& problem, const Machine& machine);

}  // namespace ascend_ops::cpu
