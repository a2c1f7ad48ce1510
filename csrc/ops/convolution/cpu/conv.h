#pragma once

#include <string>

#include "ops/convolution/cpu/call.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {

void RunConvolution(const ConvCall& call);
std::string DescribeConvolution(const ConvCall& call);

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
