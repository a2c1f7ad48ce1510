// UB while packing: two in slots, a scratch slot, two out slots, and a row of zeros.
#pragma once

#include "ascend/device/double_buffer.h"
#include "ascend/device/odometer.h"
#include "ascend/device/row_copy.h"
#include "ascend/device/ub_transpose.h"
#include "ops/convolution/ascend/tiling.h"

namespace ascend_ops::device {

class PackSlots {
 public:
  // Zeros are stored only after an out slot, whose flag then covers them too.
  __aicore__ inline explicit PackSlots(uint32_t slot_bytes) : slot_bytes_(slot_bytes) {
    AscendC::Duplicate(As<uint32_t>(Zeros()), 0u, kZerosBytes / sizeof(uint32_t));
    AscendC::PipeBarrier<PIPE_V>();
  }

  __aicore__ inline Ub In(uint32_t slot) const { return UbIn(slot * slot_bytes_, slot_bytes_); }
  __aicore__ inline Ub Scratch() const { return UbWork(2 * slot_bytes_, slot_bytes_); }
  __aicore__ inline Ub Out(uint32_t slot) const {
    return UbOut((3 + slot) * slot_bytes_, slot_bytes_);
  }
  __aicore__ inline Ub Zeros() const { return UbOut(kPackUbSlots * slot_bytes_, kZerosBytes); }

  InputBuffer input;
  OutputBuffer output;

 private:
  uint32_t slot_bytes_;
};

// An odd number of patches spreads a patch's rows over the bank groups.
template <uint32_t kElemBytes>
__aicore__ inline uint32_t OddPitchBytes(uint32_t elems) {
  constexpr uint32_t kPatchCols = UbTranspose<kElemBytes>::kPatchCols;
  return (CountOf<kPatchCols>(elems) | 1) * kPatchCols * kElemBytes;
}

}  // namespace ascend_ops::device
