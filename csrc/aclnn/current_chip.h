#pragma once

#include "chip/chips.h"

namespace ascend_ops {

// The calling thread's device, with the core counts that the runtime reports for it: a virtual
// NPU has fewer cores than its chip.
Chip CurrentChip();

}  // namespace ascend_ops
