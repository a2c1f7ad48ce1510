#pragma once

#include <string>

#include "ops/convolution/cpu/call.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {

// out may be the residual only if the filters are 1x1: tiles may have to be computed again.
void RunConvolution(const ConvCall& call);
std::string DescribeConvolution(const ConvCall& call);

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
