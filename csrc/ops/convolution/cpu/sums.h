// A strip of a matrix product, held in registers.
#pragma once

#include <algorithm>

#include "cpu/simd.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {

// A gathered row takes an address register too, and x86 has ten to spare.
constexpr int MaxRows(int vectors) { return std::min(10, kRegisters * 3 / 4 / vectors); }

template <int kVectors, int kRows>
struct Sums {
  Floats sums[kRows][kVectors] = {};

  // Adds input(row) * line to each row.
  template <typename Input>
  ASCEND_OPS_INLINE void Step(const float* line, const Input& input) {
    Floats vectors[kVectors];
    ASCEND_OPS_UNROLL
    for (int v = 0; v < kVectors; ++v) vectors[v] = Load(line + v * kLanes);
    ASCEND_OPS_UNROLL
    for (int row = 0; row < kRows; ++row) {
      const Floats factor = Splat(input(row));
      ASCEND_OPS_UNROLL
      for (int v = 0; v < kVectors; ++v) sums[row][v] = MulAdd(factor, vectors[v], sums[row][v]);
    }
  }

  ASCEND_OPS_INLINE void Write(float* product, int64_t row_pitch, bool accumulate) const {
    ASCEND_OPS_UNROLL
    for (int row = 0; row < kRows; ++row) {
      ASCEND_OPS_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        float* to = product + row * row_pitch + v * kLanes;
        Store(to, accumulate ? sums[row][v] + Load(to) : sums[row][v]);
      }
    }
  }
};

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
