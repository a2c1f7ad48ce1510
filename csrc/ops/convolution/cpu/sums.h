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

  template <typename Body>
  ASCEND_OPS_INLINE void Each(const Body& body) {
    ASCEND_OPS_UNROLL
    for (int row = 0; row < kRows; ++row) {
      ASCEND_OPS_UNROLL
      for (int v = 0; v < kVectors; ++v) body(sums[row][v], row, v);
    }
  }

  // Adds input(row) times the vectors at line(v) to each row. With kPairs, each float of those is
  // two bfloat16.
  template <bool kPairs, typename Line, typename Input>
  ASCEND_OPS_INLINE void Step(const Line& line, const Input& input) {
    Floats vectors[kVectors] = {}, factor{};
    Each([&](Floats& sum, int row, int v) ASCEND_OPS_INLINE_LAMBDA {
      if (row == 0) vectors[v] = Load(line(v));
      if (v == 0) factor = Splat(input(row));
      if constexpr (kPairs) {
        sum = MulAddPairs(factor, vectors[v], sum);
      } else {
        Accumulate(sum, factor, vectors[v]);
      }
    });
  }

  ASCEND_OPS_INLINE void Add(const float* from, int64_t row_pitch) {
    Each([&](Floats& sum, int row, int v)
             ASCEND_OPS_INLINE_LAMBDA { sum += Load(from + row * row_pitch + v * kLanes); });
  }

  ASCEND_OPS_INLINE void Write(float* to, int64_t row_pitch) {
    Each([&](Floats& sum, int row, int v)
             ASCEND_OPS_INLINE_LAMBDA { Store(to + row * row_pitch + v * kLanes, sum); });
  }
};

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
