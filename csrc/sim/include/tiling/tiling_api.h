// The host's side of the high-level API.
#pragma once

#include "graph/tensor.h"
#include "register/tilingdata_base.h"
#include "tiling/matmul/matmul_tiling.h"
#include "tiling/platform/platform_ascendc.h"
#include "tiling/vector_tiling.h"
