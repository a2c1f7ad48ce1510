// The rules that strict adds to the vendor's about a kernel as a whole.
#pragma once

#include <memory>

#include "sim/core/findings.h"
#include "sim/core/instruction.h"

namespace ascend_sim {

std::unique_ptr<Observer> MakeHouseRules(Findings& findings);

}  // namespace ascend_sim
