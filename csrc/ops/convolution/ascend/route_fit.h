// How the routing kernel cuts its work.
#pragma once

#include "core/search.h"
#include "ops/convolution/ascend/route_tiling.h"

namespace ascend_ops {

// Completes a tiling with the sizes of tiles and parts, the layout of UB and the cores. Until then,
// `plane_pitch_bytes` and `total_pixels` only say whether they are needed. Some choice always fits.
RouteTiling FitRoute(const RouteTiling& untiled, const Chip& chip);

}  // namespace ascend_ops
