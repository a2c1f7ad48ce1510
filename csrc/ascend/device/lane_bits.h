// A bit for each lane, which comparisons set and selections obey. Every comparison with NaN fails.
//
// A comparison takes whole repeats, so its sources have kActivationRoomBytes to spare. On dav-2201
// Select keeps its scalar or the address of its bits in the top of UB, which no kernel plans for.
#pragma once

#include "ascend/device/device.h"

namespace ascend_ops::device {

using Halves = AscendC::LocalTensor<half>;
using AscendC::CMPMODE;

// For a whole number up to 2048, which a half holds exactly.
__aicore__ inline half HalfOf(int32_t number) {
  return static_cast<half>(static_cast<float>(number));
}

class LaneBits {
 public:
  __aicore__ inline LaneBits(const Ub& bits, uint32_t count) : bits_(bits), count_(count) {}

  template <typename T>
  __aicore__ inline void Compare(const AscendC::LocalTensor<T>& a, CMPMODE mode,
                                 const AscendC::LocalTensor<T>& b) const {
    AscendC::Compare(bits_, a, b, mode, RoundUp<kRepeatBytes / sizeof(T)>(count_));
  }

  // CANN 9 calls it Compares, and keeps this name too.
  template <typename T>
  __aicore__ inline void Compare(const AscendC::LocalTensor<T>& a, CMPMODE mode, T b) const {
    AscendC::CompareScalar(bits_, a, b, mode, RoundUp<kRepeatBytes / sizeof(T)>(count_));
  }

  template <typename T>
  __aicore__ inline void Select(const AscendC::LocalTensor<T>& dst,
                                const AscendC::LocalTensor<T>& if_set,
                                const AscendC::LocalTensor<T>& otherwise) const {
    AscendC::Select(dst, bits_, if_set, otherwise, AscendC::SELMODE::VSEL_TENSOR_TENSOR_MODE,
                    count_);
  }

  template <typename T>
  __aicore__ inline void Select(const AscendC::LocalTensor<T>& dst,
                                const AscendC::LocalTensor<T>& if_set, T otherwise) const {
    AscendC::Select(dst, bits_, if_set, otherwise, AscendC::SELMODE::VSEL_TENSOR_SCALAR_MODE,
                    count_);
  }

 private:
  const Ub bits_;
  const uint32_t count_;
};

}  // namespace ascend_ops::device
