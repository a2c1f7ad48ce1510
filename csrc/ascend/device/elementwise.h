// Casts to and from float32, for a dtype that is known only at run time.
#pragma once

#include "ascend/device/device.h"

namespace ascend_ops::device {

// From float16, bfloat16 or int32.
__aicore__ inline void Widen(const Floats& dst, const Ub& src, DType dtype, uint32_t count) {
  if (dtype == DType::kFloat16) {
    AscendC::Cast(dst, As<half>(src), AscendC::RoundMode::CAST_NONE, count);
  } else if (dtype == DType::kBFloat16) {
    AscendC::Cast(dst, As<bfloat16_t>(src), AscendC::RoundMode::CAST_NONE, count);
  } else {
    AscendC::Cast(dst, As<int32_t>(src), AscendC::RoundMode::CAST_RINT, count);
  }
}

// To float16 or bfloat16.
__aicore__ inline void Narrow(const Ub& dst, const Floats& src, DType dtype, uint32_t count) {
  if (dtype == DType::kFloat16) {
    AscendC::Cast(As<half>(dst), src, AscendC::RoundMode::CAST_RINT, count);
  } else {
    AscendC::Cast(As<bfloat16_t>(dst), src, AscendC::RoundMode::CAST_RINT, count);
  }
}

}  // namespace ascend_ops::device
