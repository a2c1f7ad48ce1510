// The plain tiling structs of the high-level API.
#pragma once

#include "kernel_tiling/cube_tiling.h"
#include "kernel_tiling/vector_tiling.h"
