#pragma once

#include <optional>
#include <string>

#include "aclnn/loop_nest.h"
#include "chip/chips.h"
#include "ops/strided_copy/tiling.h"

namespace ascend_ops {

// `loops` are merged, and their strides are the source's and then the destination's, in elements
// of 1, 2 or 4 bytes. There is no tiling unless the view has large planes with long rows.
std::optional<StridedCopyTiling> PlanPlanes(LoopNest loops, int64_t elem_bytes, const Chip& chip);

std::string Describe(const StridedCopyTiling& tiling);

}  // namespace ascend_ops
