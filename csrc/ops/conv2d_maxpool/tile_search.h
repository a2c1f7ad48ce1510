#pragma once

#include "chip/chips.h"
#include "ops/conv2d_maxpool/tiling.h"

namespace ascend_ops {

// No tile has more, so no pool window may: a vector core's slot holds little more at 16 filters.
inline constexpr int64_t kMaxTilePixels = 512;

// Completes a tiling that describes only the call (axes, images, blocks, filters, dtype and
// arithmetic) with the tile, stage and piece sizes that promise the shortest run on this chip.
// Refuses a call for which even a tile of one pool window does not fit.
ConvTiling SearchTiles(const ConvTiling& call, const Chip& chip);

}  // namespace ascend_ops
