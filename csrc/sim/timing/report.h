// The timing model's part of the JSON report. docs/timing-model.md lists the fields.
#pragma once

#include <string>

#include "sim/timing/program.h"

namespace ascend_sim::timing {

// An object with the chip's size and limits.
std::string ChipJson(const ascend_ops::Chip& chip);
// Members for a launch's object, once it has been scheduled between the two times.
std::string LaunchJson(const Program& program, const ascend_ops::Chip& chip, double start,
                       double end);
// The same for a launch that gets no time.
std::string UntimedJson(const char* reason);

const char* KindName(InstructionKind kind);

}  // namespace ascend_sim::timing
