#pragma once

#include <string>

#include "aclnn/loop_nest.h"
#include "chip/chips.h"
#include "ops/strided_copy/gather_tiling.h"

namespace ascend_ops {

// `loops` are merged, and their strides are the source's and then the destination's, in elements
// of 1 or 2 bytes.
GatherTiling PlanGather(const LoopNest& loops, int64_t elem_bytes, const Chip& chip);

std::string Describe(const GatherTiling& tiling);

}  // namespace ascend_ops
