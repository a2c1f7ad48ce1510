// The vector unit's arithmetic, on contiguous elements.
#pragma once

#include <cstdint>

#include "sim/include/ascendc/elementwise.h"

namespace ascend_sim {

// Each `op` but kMultiplyAdd and kCast, with `b` ignored by those of one operand. `out` may be `a`
// or `b`.
void ApplyToFloats(VectorOp op, const float* a, const float* b, float* out, uint64_t count);
// Sums, differences and products wrap.
void ApplyToIntegers(VectorOp op, DType dtype, const void* a, const void* b, void* out,
                     uint64_t count);

// NaN wins, and +0 is greater than -0.
inline float Greater(float a, float b) {
  const float both = BitCast<float>(BitCast<uint32_t>(a) & BitCast<uint32_t>(b));
  const float ordered = a == b ? both : a > b ? a : b;
  return a != a ? a : ordered;
}

}  // namespace ascend_sim
