#pragma once

#include "sim/timing/program.h"

namespace ascend_sim::timing {

// Plays the program from the time `start`, and fills in the times of its counters and profile.
// Returns when it ends, or nothing if some step can never run.
std::optional<double> Schedule(Program& program, const ascend_ops::Chip& chip,
                               const Parameters& parameters, MemorySystem& memory, double start);

}  // namespace ascend_sim::timing
