// Decides from the data whether a 16-bit convolution may use F(4x4) without fast_math.
#ifndef ASCEND_OPS_OPS_CONV2D_MAXPOOL_CPU_HEADROOM_H_
#define ASCEND_OPS_OPS_CONV2D_MAXPOOL_CPU_HEADROOM_H_

#include "ops/conv2d_maxpool/cpu/call.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {

constexpr int64_t kMostCheckedTaps = 7;  // along each axis

// Reads x and the weight once. For 16-bit types, with stride and dilation 1.
bool LargeTilesHaveHeadroom(const ConvCall& call);

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA

#endif  // ASCEND_OPS_OPS_CONV2D_MAXPOOL_CPU_HEADROOM_H_
