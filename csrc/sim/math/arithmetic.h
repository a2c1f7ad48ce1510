// The vector unit's arithmetic, on contiguous elements.
#pragma once

#include <cstdint>

#include "sim/include/ascendc/elementwise.h"

namespace ascend_sim {

// These take the operations that compute from `a` and `b` alone; those of one operand ignore `b`.
// `out` may be `a` or `b`.
void ApplyToFloats(VectorOp op, const float* a, const float* b, float* out, uint64_t count);
// Sums, differences and products wrap.
void ApplyToIntegers(VectorOp op, DType dtype, const void* a, const void* b, void* out,
                     uint64_t count);

// A sum, maximum or minimum, as an atomic store does it. Neither need be aligned.
void CombineInPlace(VectorOp op, DType dtype, uint8_t* to, const uint8_t* from, uint64_t bytes,
                    bool saturates);

}  // namespace ascend_sim
