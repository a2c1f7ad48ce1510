// A strip of up to ten rows keeps its sums in registers while a panel of weights passes by. The
// panel stays in L1 from strip to strip; the rows and the product come from L2.
#include "ops/convolution/cpu/multiply.h"

#include <algorithm>
#include <array>
#include <utility>

#include "ops/convolution/cpu/sums.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {
namespace {

// A product in progress.
struct Pass {
  const float* panel;
  float* product;
  bool accumulate;
  Lookahead& lookahead;
  int64_t row;
  int64_t ahead_bytes, ahead_step_bytes;  // from the panel to the line to prefetch, and per step
};

// Each multiplies `count` strips of kRows rows, and leaves `pass` at the next.
template <int kVectors, int kRows>
void MultiplyStrips(const GatheredMatrix& a, Pass& pass, int64_t count) {
  constexpr int kWidth = kVectors * kLanes;
  for (; count > 0; --count, pass.row += kRows) {
    pass.lookahead.Advance(a.depth * kRows * kVectors);
    const float* rows[kRows];
    ASCEND_OPS_UNROLL
    for (int row = 0; row < kRows; ++row) {
      rows[row] = Opaque(a.data + a.row_offsets[pass.row + row]);
    }
    Sums<kVectors, kRows> sums;
    const float* weights = pass.panel;
    const int64_t *offset = a.depth_offsets, *const end = offset + a.depth;
    int64_t ahead_bytes = pass.ahead_bytes;
    do {
      if constexpr (MaxRows(kVectors) <= 8) {
        PrefetchToL2(pass.panel, ahead_bytes);
        ahead_bytes += pass.ahead_step_bytes;
      }
      sums.Step(weights, [&](int row) { return rows[row][*offset]; });
      weights += kWidth;
    } while (++offset != end);
    pass.ahead_bytes = ahead_bytes;
    sums.Write(pass.product + pass.row * kWidth, kWidth, pass.accumulate);
  }
}

template <int kVectors, int kRows>
void MultiplyStrips(const BlockedMatrix& a, Pass& pass, int64_t count) {
  constexpr int kWidth = kVectors * kLanes;

  constexpr int kStripBytes = kRows * sizeof(Floats);
  const int64_t block_pitch = a.rows * kLanes, ahead_step_bytes = pass.ahead_step_bytes;
  for (; count > 0; --count, pass.row += kRows) {
    pass.lookahead.Advance(a.depth * kRows * kVectors);
    Sums<kVectors, kRows> sums;
    const float *const panel = pass.panel, *weights = panel;
    const float* block = a.data + pass.row * kLanes;
    float* const product = pass.product + pass.row * kWidth;
    int64_t ahead_bytes = pass.ahead_bytes, product_bytes = 0;
    for (int64_t left = a.depth; left > 0; left -= kLanes, block += block_pitch) {
      if (a.next_bytes != 0) {
        ASCEND_OPS_UNROLL
        for (int bytes = 0; bytes < kStripBytes; bytes += kCacheLineBytes) {
          PrefetchToL2(block, a.next_bytes + bytes);
        }
      }
      const float* const end = block + std::min<int64_t>(left, kLanes);
      for (const float* inputs = block; inputs != end; inputs += kDepthGrain) {
        // The strip's product, so that the stores at its end do not wait.
        PrefetchToL1(product, product_bytes);
        PrefetchToL1(product, product_bytes + kCacheLineBytes);
        product_bytes += product_bytes < kVectors * kStripBytes ? 2 * kCacheLineBytes : 0;
        _Pragma("GCC unroll 1") for (int k = 0; k < kDepthGrain; ++k, weights += kWidth) {
          PrefetchToL2(panel, ahead_bytes);
          ahead_bytes += ahead_step_bytes;
          sums.Step(weights, [&](int row) { return inputs[row * kLanes + k]; });
        }
      }
    }
    pass.ahead_bytes = ahead_bytes;
    sums.Write(product, kWidth, pass.accumulate);
  }
}

template <typename Matrix, int kVectors, int... kRow>
constexpr auto StripKernels(std::integer_sequence<int, kRow...>) {
  using Kernel = void (*)(const Matrix&, Pass&, int64_t);
  return std::array<Kernel, sizeof...(kRow)>{&MultiplyStrips<kVectors, kRow + 1>...};
}

template <typename Matrix, int kVectors = kBlockVectors>
void MultiplyAtWidth(const Matrix& a, const float* panel, int64_t width, float* product,
                     bool accumulate, bool prefetch, Lookahead& lookahead) {
  if constexpr (kVectors > 1) {
    if (width < kVectors * kLanes) {
      return MultiplyAtWidth<Matrix, kVectors - 1>(a, panel, width, product, accumulate, prefetch,
                                                   lookahead);
    }
  }
  static constexpr auto kKernels =
      StripKernels<Matrix, kVectors>(std::make_integer_sequence<int, MaxRows(kVectors)>());
  // Nearly equal strips, because a short last one would run at a fraction of the speed.
  const int64_t strips = CeilDiv(a.rows, MaxRows(kVectors));
  const int64_t short_rows = a.rows / strips, long_strips = a.rows % strips;
  Pass pass{panel, product, accumulate, lookahead, 0, 0, 0};
  if (prefetch) {
    pass.ahead_bytes = a.depth * kVectors * sizeof(Floats);
    pass.ahead_step_bytes = std::min(kCacheLineBytes, CeilDiv(kVectors * sizeof(Floats), strips));
  }
  if (long_strips > 0) kKernels[short_rows](a, pass, long_strips);
  kKernels[short_rows - 1](a, pass, strips - long_strips);
}

}  // namespace

void Multiply(const GatheredMatrix& a, const float* panel, int64_t width, float* product,
              bool accumulate, bool prefetch, Lookahead& lookahead) {
  MultiplyAtWidth(a, panel, width, product, accumulate, prefetch, lookahead);
}

void Multiply(const BlockedMatrix& a, const float* panel, int64_t width, float* product,
              bool accumulate, bool prefetch, Lookahead& lookahead) {
  MultiplyAtWidth(a, panel, width, product, accumulate, prefetch, lookahead);
}

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
