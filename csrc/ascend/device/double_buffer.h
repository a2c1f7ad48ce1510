#pragma once

#include "ascend/device/device.h"

namespace ascend_ops::device {

// The flags of slots that one pipe fills in turn and another pipe empties in the same order. Each
// slot's number is its event id, so a kernel has one ring for each pair of pipes.
template <AscendC::HardEvent kFilled, AscendC::HardEvent kEmptied>
class SlotRing {
 public:
  __aicore__ inline explicit SlotRing(int32_t slots = 2) : slots_(slots) {
    for (int32_t slot = 0; slot < slots_; ++slot) AscendC::SetFlag<kEmptied>(slot);
  }

  // A flag that stayed set would leak into the next kernel.
  __aicore__ inline ~SlotRing() {
    for (int32_t slot = 0; slot < slots_; ++slot) AscendC::WaitFlag<kEmptied>(slot);
  }

  // Each Begin returns the slot.
  __aicore__ inline uint32_t BeginFill() {
    AscendC::WaitFlag<kEmptied>(filling_);
    return filling_;
  }

  __aicore__ inline void EndFill() {
    AscendC::SetFlag<kFilled>(filling_);
    filling_ = After(filling_);
  }

  __aicore__ inline uint32_t BeginUse() {
    AscendC::WaitFlag<kFilled>(using_);
    return using_;
  }

  __aicore__ inline void EndUse() {
    AscendC::SetFlag<kEmptied>(using_);
    using_ = After(using_);
  }

 private:
  __aicore__ inline int32_t After(int32_t slot) const { return slot + 1 == slots_ ? 0 : slot + 1; }

  const int32_t slots_;
  int32_t filling_ = 0;
  int32_t using_ = 0;
};

// GM to the vector unit, and the vector unit to GM.
using InputBuffer = SlotRing<AscendC::HardEvent::MTE2_V, AscendC::HardEvent::V_MTE2>;
using OutputBuffer = SlotRing<AscendC::HardEvent::V_MTE3, AscendC::HardEvent::MTE3_V>;

// Makes one pipe wait for all that another has been given so far.
template <AscendC::HardEvent kEvent>
__aicore__ inline void Fence() {
  constexpr int32_t kUnusedBySmallRings = 3;
  AscendC::SetFlag<kEvent>(kUnusedBySmallRings);
  AscendC::WaitFlag<kEvent>(kUnusedBySmallRings);
}

}  // namespace ascend_ops::device
