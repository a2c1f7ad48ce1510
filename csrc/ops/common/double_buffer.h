#pragma once

#include "ops/common/device.h"

namespace ascend_ops::device {

// The flags of two slots that one pipe fills in turn and another pipe empties in the same order.
// It uses the event ids 0 and 1, so a kernel has one for each pair of pipes.
template <AscendC::HardEvent kFilled, AscendC::HardEvent kEmptied>
class DoubleBuffer {
 public:
  __aicore__ inline DoubleBuffer() {
    AscendC::SetFlag<kEmptied>(0);
    AscendC::SetFlag<kEmptied>(1);
  }

  // A flag that stayed set would leak into the next kernel.
  __aicore__ inline ~DoubleBuffer() {
    AscendC::WaitFlag<kEmptied>(0);
    AscendC::WaitFlag<kEmptied>(1);
  }

  // Each Begin returns the slot, 0 or 1.
  __aicore__ inline uint32_t BeginFill() {
    AscendC::WaitFlag<kEmptied>(filling_);
    return filling_;
  }

  __aicore__ inline void EndFill() {
    AscendC::SetFlag<kFilled>(filling_);
    filling_ ^= 1;
  }

  __aicore__ inline uint32_t BeginUse() {
    AscendC::WaitFlag<kFilled>(using_);
    return using_;
  }

  __aicore__ inline void EndUse() {
    AscendC::SetFlag<kEmptied>(using_);
    using_ ^= 1;
  }

 private:
  int32_t filling_ = 0;
  int32_t using_ = 0;
};

// GM to the vector unit, and the vector unit to GM.
using InputBuffer = DoubleBuffer<AscendC::HardEvent::MTE2_V, AscendC::HardEvent::V_MTE2>;
using OutputBuffer = DoubleBuffer<AscendC::HardEvent::V_MTE3, AscendC::HardEvent::MTE3_V>;

// Makes one pipe wait for all that another has been given so far.
template <AscendC::HardEvent kEvent>
__aicore__ inline void Fence() {
  constexpr int32_t kUnusedByDoubleBuffers = 2;
  AscendC::SetFlag<kEvent>(kUnusedByDoubleBuffers);
  AscendC::WaitFlag<kEvent>(kUnusedByDoubleBuffers);
}

}  // namespace ascend_ops::device
