// For calls that programs name in branches that they never take. Running one is a finding.
#pragma once

#include "ascendc/tensor.h"

namespace ascend_sim {

void Unsupported(const char* name, const char* what, Site site);

}  // namespace ascend_sim
