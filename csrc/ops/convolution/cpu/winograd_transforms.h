// The one-dimensional transforms of F(m, 3), as in Lavin and Gray, "Fast Algorithms for
// Convolutional Neural Networks" (2015). Each lane is a channel or a filter.
//
// They interpolate at 0, at p and -p for each point p, and at infinity, in that order.
#pragma once

#include <array>

#include "cpu/simd.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {

// Of the multiples of 1/8, these about least magnify random roundings: a 2-D tile of F(4, 3) by 8,
// where the usual 1 and 2 do by 31. Their powers are exact in float32.
template <int kOutputs>
constexpr std::array<double, kOutputs / 2> kPoints = {1};
template <>
inline constexpr std::array<double, 2> kPoints<4> = {0.625, 1.5};
template <>
inline constexpr std::array<double, 3> kPoints<6> = {0.5, 1, 2};

template <int kOutputs>
struct Transforms {
  static constexpr int kPairs = kOutputs / 2, kSize = kOutputs + 2;

  struct Tables {
    // Row i has the coefficients of the product of (z - p^2) over the points but the i-th. The last
    // row leaves none out.
    float factors[kPairs + 1][kPairs + 1];
    float weights[kPairs + 1];  // of each point's filter, and last of that at 0
    float powers[kPairs][kOutputs + 1];
  };
  static constexpr Tables kTables = [] {
    Tables tables{};
    for (int i = 0; i <= kPairs; ++i) {
      const double point = i < kPairs ? kPoints<kOutputs>[i] : 0;
      double factors[kPairs + 1] = {1}, divisor = i < kPairs ? 2 * point * point : 1;
      for (int j = 0; j < kPairs; ++j) {
        const double square = kPoints<kOutputs>[j] * kPoints<kOutputs>[j];
        if (j == i) continue;
        for (int k = kPairs; k >= 0; --k)
          factors[k] = (k ? factors[k - 1] : 0) - square * factors[k];
        divisor *= point * point - square;
      }
      for (int k = 0; k <= kPairs; ++k) tables.factors[i][k] = factors[k];
      tables.weights[i] = 1 / divisor;
      for (int k = 0; k <= kOutputs && i < kPairs; ++k) {
        tables.powers[i][k] = k ? point * tables.powers[i][k - 1] : 1;
      }
    }
    return tables;
  }();

  // The output transform multiplies the last point's positions by up to kGain, and no other by more
  // than 1.
  static constexpr float kGain = kTables.powers[kPairs - 1][kOutputs - 1];
  static constexpr bool IsHeavy(int position) {
    return kGain > 1 && (position == kSize - 3 || position == kSize - 2);
  }

  // sum + factor * value, for a factor that is known once the loops are unrolled.
  static ASCEND_OPS_INLINE Floats Plus(Floats sum, float factor, Floats value) {
    return factor == 1    ? sum + value
           : factor == -1 ? sum - value
                          : MulAdd(value, Splat(factor), sum);
  }

  // Applies a row of factors to every other input from `first`.
  static ASCEND_OPS_INLINE Floats Mixed(const Floats (&d)[kSize], int row, int first) {
    const int degree = row == kPairs ? kPairs : kPairs - 1;
    Floats sum = d[first + 2 * degree];
    ASCEND_OPS_UNROLL
    for (int k = 0; k < kPairs; ++k) {
      if (k < degree) sum = Plus(sum, kTables.factors[row][k], d[first + 2 * k]);
    }
    return sum;
  }

  static ASCEND_OPS_INLINE void Input(const Floats (&d)[kSize], Floats (&v)[kSize]) {
    v[0] = Mixed(d, kPairs, 0);
    ASCEND_OPS_UNROLL
    for (int i = 0; i < kPairs; ++i) {
      const Floats even = Mixed(d, i, 2), odd = Mixed(d, i, 1);
      v[2 * i + 1] = Plus(even, kTables.powers[i][1], odd);
      v[2 * i + 2] = Plus(even, -kTables.powers[i][1], odd);
    }
    v[kSize - 1] = Mixed(d, kPairs, 1);
  }

  static ASCEND_OPS_INLINE void Filter(const Floats (&g)[3], Floats (&u)[kSize]) {
    u[0] = g[0] * kTables.weights[kPairs];
    ASCEND_OPS_UNROLL
    for (int i = 0; i < kPairs; ++i) {
      const Floats ends = Plus(g[0], kTables.powers[i][2], g[2]);
      u[2 * i + 1] = Plus(ends, kTables.powers[i][1], g[1]) * kTables.weights[i];
      u[2 * i + 2] = Plus(ends, -kTables.powers[i][1], g[1]) * kTables.weights[i];
    }
    u[kSize - 1] = g[2];
  }

  static ASCEND_OPS_INLINE void Output(const Floats (&m)[kSize], Floats (&y)[kOutputs]) {
    ASCEND_OPS_UNROLL
    for (int k = 0; k < kOutputs; ++k) {
      const bool has_end = k == 0 || k == kOutputs - 1;
      ASCEND_OPS_UNROLL
      for (int i = 0; i < kPairs; ++i) {
        const Floats both = k % 2 ? m[2 * i + 1] - m[2 * i + 2] : m[2 * i + 1] + m[2 * i + 2];
        const float power = kTables.powers[i][k];
        y[k] = i > 0     ? Plus(y[k], power, both)
               : has_end ? Plus(m[k == 0 ? 0 : kSize - 1], power, both)
                         : both * power;
      }
    }
  }

  // The transposes of the last two, which give the filter's gradient from that of the outputs.
  static ASCEND_OPS_INLINE void OutputTransposed(const Floats (&y)[kOutputs], Floats (&m)[kSize]) {
    m[0] = y[0];
    ASCEND_OPS_UNROLL
    for (int i = 0; i < kPairs; ++i) {
      Floats even = y[0], odd = y[1];
      ASCEND_OPS_UNROLL
      for (int k = 2; k < kOutputs; k += 2) {
        even = Plus(even, kTables.powers[i][k], y[k]);
        odd = Plus(odd, kTables.powers[i][k], y[k + 1]);
      }
      m[2 * i + 1] = Plus(even, kTables.powers[i][1], odd);
      m[2 * i + 2] = Plus(even, -kTables.powers[i][1], odd);
    }
    m[kSize - 1] = y[kOutputs - 1];
  }

  static ASCEND_OPS_INLINE void FilterTransposed(const Floats (&u)[kSize], Floats (&g)[3]) {
    g[0] = u[0] * kTables.weights[kPairs];
    g[1] = Floats{};
    g[2] = u[kSize - 1];
    ASCEND_OPS_UNROLL
    for (int i = 0; i < kPairs; ++i) {
      const Floats sum = u[2 * i + 1] + u[2 * i + 2], difference = u[2 * i + 1] - u[2 * i + 2];
      g[0] = Plus(g[0], kTables.weights[i], sum);
      g[1] = Plus(g[1], kTables.weights[i] * kTables.powers[i][1], difference);
      g[2] = Plus(g[2], kTables.weights[i] * kTables.powers[i][2], sum);
    }
  }
};

// Calls `body` with a tile's outputs along an axis, as a constant.
template <typename Body>
void WithTileSize(int outputs, const Body& body) {
  if (outputs == 2) return body(kConstant<2>);
  if (outputs == 4) return body(kConstant<4>);
  body(kConstant<6>);
}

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
