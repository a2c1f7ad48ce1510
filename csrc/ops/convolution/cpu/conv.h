#pragma once

#include <string>

#include "ops/convolution/cpu/call.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {

void Conv2dMaxPool(const ConvCall& call);
std::string DescribeConv2dMaxPool(const ConvCall& call);

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
