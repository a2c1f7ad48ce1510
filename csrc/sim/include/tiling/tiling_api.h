// The host's side of the high-level API.
#pragma once

#include "graph/tensor.h"
#include "register/tilingdata_base.h"
#include "tiling/matmul/matmul_tiling.h"
#include "tiling/platform/platform_ascendc.h"
#include "tiling/vector_tiling.h"

#ifdef ASCEND_SIM_OP_HOST
#include "ascendc/constants.h"

// As in CANN, where a tiling function's sizeof(half) is 8.
namespace matmul_tiling {
using half = double;
}
#endif
