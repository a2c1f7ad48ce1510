// The one-dimensional transforms of F(m, 3), from Lavin and Gray, "Fast Algorithms for
// Convolutional Neural Networks" (2015). Each lane is a channel or a filter.
#pragma once

#include "cpu/simd.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {

template <int kOutputs>
struct Transforms;

// No filter transform divides, so a subnormal weight keeps its digits and small integers give exact
// results. The output transform multiplies a position by at most kGains[IsHeavy(position)].

// Interpolates at 0, 1, -1 and infinity.
template <>
struct Transforms<2> {
  static constexpr float kOutputScale = 1, kGains[2] = {0.5f, 1};
  static constexpr bool IsHeavy(int position) { return position % 3 == 0; }

  static ASCEND_OPS_INLINE void Input(const Floats (&d)[4], Floats (&v)[4]) {
    v[0] = d[0] - d[2];
    v[1] = d[1] + d[2];
    v[2] = d[2] - d[1];
    v[3] = d[3] - d[1];
  }
  static ASCEND_OPS_INLINE void Filter(const Floats (&g)[3], Floats (&u)[4]) {
    const Floats ends = g[0] + g[2];
    u[0] = g[0];
    u[1] = ends + g[1];
    u[2] = ends - g[1];
    u[3] = g[2];
  }
  static ASCEND_OPS_INLINE void Output(const Floats (&m)[4], Floats (&y)[2]) {
    y[0] = MulAdd(m[1] + m[2], Splat(0.5f), m[0]);
    y[1] = MulAdd(m[1] - m[2], Splat(0.5f), m[3]);
  }
};

// Interpolates at 0, 1, -1, 2, -2 and infinity. The filter transform is 24 times the usual one.
template <>
struct Transforms<4> {
  static constexpr float kOutputScale = 1.0f / 576, kGains[2] = {1.0f / 24, 8.0f / 24};
  static constexpr bool IsHeavy(int position) { return position == 3 || position == 4; }

  static ASCEND_OPS_INLINE void Input(const Floats (&d)[6], Floats (&v)[6]) {
    const Floats even1 = MulAdd(d[2], Splat(-4), d[4]), odd1 = MulAdd(d[1], Splat(-4), d[3]);
    const Floats even2 = d[4] - d[2], odd2 = d[3] - d[1];
    v[0] = MulAdd(d[0] - d[2], Splat(4), even2);
    v[1] = even1 + odd1;
    v[2] = even1 - odd1;
    v[3] = MulAdd(odd2, Splat(2), even2);
    v[4] = MulAdd(odd2, Splat(-2), even2);
    v[5] = MulAdd(odd2, Splat(-4), d[5] - d[3]);
  }
  static ASCEND_OPS_INLINE void Filter(const Floats (&g)[3], Floats (&u)[6]) {
    const Floats ends1 = (g[0] + g[2]) * -4.0f, ends2 = MulAdd(g[2], Splat(4), g[0]);
    u[0] = g[0] * 6.0f;
    u[1] = MulAdd(g[1], Splat(-4), ends1);
    u[2] = MulAdd(g[1], Splat(4), ends1);
    u[3] = MulAdd(g[1], Splat(2), ends2);
    u[4] = MulAdd(g[1], Splat(-2), ends2);
    u[5] = g[2] * 24.0f;
  }
  static ASCEND_OPS_INLINE void Output(const Floats (&m)[6], Floats (&y)[4]) {
    const Floats sum1 = m[1] + m[2], difference1 = m[1] - m[2];
    const Floats sum2 = m[3] + m[4], difference2 = m[3] - m[4];
    y[0] = m[0] + (sum1 + sum2);
    y[1] = MulAdd(difference2, Splat(2), difference1);
    y[2] = MulAdd(sum2, Splat(4), sum1);
    y[3] = MulAdd(difference2, Splat(8), difference1) + m[5];
  }
};

// Applies a one-dimensional transform down the columns and then along the rows, from
// read(row, column) to write(row, column, value).
template <int kIn, int kOut, void (&kTransform)(const Floats (&)[kIn], Floats (&)[kOut]),
          typename Read, typename Write>
ASCEND_OPS_INLINE void Transform2d(const Read& read, const Write& write) {
  Floats halfway[kOut][kIn];
  ASCEND_OPS_UNROLL
  for (int column = 0; column < kIn; ++column) {
    Floats in[kIn], out[kOut];
    ASCEND_OPS_UNROLL
    for (int row = 0; row < kIn; ++row) in[row] = read(row, column);
    kTransform(in, out);
    ASCEND_OPS_UNROLL
    for (int row = 0; row < kOut; ++row) halfway[row][column] = out[row];
  }
  ASCEND_OPS_UNROLL
  for (int row = 0; row < kOut; ++row) {
    Floats out[kOut];
    kTransform(halfway[row], out);
    ASCEND_OPS_UNROLL
    for (int column = 0; column < kOut; ++column) write(row, column, out[column]);
  }
}

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
