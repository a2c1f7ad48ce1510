// Layers in which a vector of channels needs no other: depthwise convolutions, narrow groups, pools
// and elementwise work. x, out and the residual are channels-last, and are used where they lie.
#pragma once

#include "ops/convolution/cpu/call.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {

// What becomes of the inputs under each of the convolution's windows.
struct Windows {
  enum class Kind { kWeighted, kMaximum, kMean, kMeanWithPadding };

  Kind kind;
  // For kWeighted: a row for each (channel of the group, tap), with a value for each filter.
  const float* taps = nullptr;
  int64_t tap_pitch = 0, image_pitch = 0;
};

// A group has as many channels as filters, and their number divides kNearbyLanes. The call has
// no pool, and its weight is not read.
void RunWindows(const ConvCall& call, const Windows& windows);

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
