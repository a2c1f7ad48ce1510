// The part of Ascend C's basic API that the simulator implements, under the vendor's
// names. The templates only erase types; the library checks and executes each call.
#pragma once

#include "ascendc/cube.h"
#include "ascendc/data_copy.h"
#include "ascendc/debug.h"
#include "ascendc/elementwise.h"
#include "ascendc/fixpipe.h"
#include "ascendc/helpers.h"
#include "ascendc/load_data.h"
#include "ascendc/queue.h"
#include "ascendc/rearrange.h"
#include "ascendc/reduce.h"
#include "ascendc/select.h"
#include "ascendc/sync.h"
#include "ascendc/system.h"
#include "ascendc/tensor.h"
#include "ascendc/unsupported.h"
#include "ascendc/workspace.h"
