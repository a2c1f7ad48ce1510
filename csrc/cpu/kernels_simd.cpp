#include "cpu/kernels.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {

extern const Kernels kKernels = {Add, Transpose, Conv2dMaxPool, DescribeConv2dMaxPool};

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
