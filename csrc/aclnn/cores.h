// How many vector cores a small kernel should start.
#pragma once

#include <algorithm>
#include <cmath>

#include "aclnn/arithmetic.h"
#include "chip/chips.h"

namespace ascend_ops {

// Cores start one after another: on A2 and A3, about 0.06 us apart.
inline double CoreStartCycles(const Chip& chip) {
  return chip.arch.number == kDav2201.number ? 100 : 10;
}

// For work that would take one core this long. The square root balances starting against working,
// and is doubled because more cores keep more requests to HBM in flight.
inline int64_t VectorCoresFor(double work_cycles, const Chip& chip) {
  const double cores = 2 * std::sqrt(work_cycles / CoreStartCycles(chip));
  return std::clamp<double>(cores, 1, chip.vector_cores);
}

}  // namespace ascend_ops
