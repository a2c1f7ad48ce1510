#pragma once

#include "ascend/host/capacity.h"
#include "ascend/host/executor.h"
#include "core/search.h"
#include "ops/convolution/ascend/tiling.h"
#include "ops/convolution/op.h"

namespace ascend_ops {

using ConvCall = ops::Conv2dMaxPool;

// A tile holds at least one pool window, and UB holds little more than this at 16 filters.
inline constexpr int64_t kMaxPoolPixels = 512;
// One fractal of the sum for this many fills half of L0A.
inline constexpr int64_t kMaxTilePixels = 1024;

// Every algorithm here is direct.
void AddConv2dMaxPool(Executor& executor, ConvCall call, const Outputs& outputs);

inline constexpr RowFold kNoRowFold = {0, 0, 1, 1, 1};

// Folds the filter's rows into the channels if that at least halves the cube's work.
RowFold ChooseRowFold(const ConvCall& call);

PackTiling PlanPack(const ConvCall& call, const RowFold& fold, const ConvTiling& conv,
                    const Chip& chip);
std::string Describe(const PackTiling& pack);

}  // namespace ascend_ops
