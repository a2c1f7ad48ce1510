#include "ops/conv2d_maxpool/cpu/multiply.h"

#include <algorithm>
#include <array>
#include <utility>

namespace ascend_ops::cpu::ASCEND_OPS_ISA {
namespace {

// Longer sums are cut up, which bounds their rounding error.
constexpr int64_t kMaxDepth = 160;

// Each row takes an address register too, and x86 has ten to spare.
constexpr int MaxRows(int vectors) { return std::min(10, kRegisters * 3 / 4 / vectors); }

struct Strip {
  const float* data;
  const int64_t* row_offsets;
  const int64_t* depth_offsets;
  int64_t depth;
  const float* panel;
  float* product;
  bool accumulate;
  uintptr_t prefetch;
  int64_t prefetch_step_bytes;
};

// Multiplies `count` strips of kRows rows, and leaves `strip` at the next.
template <int kVectors, int kRows>
void MultiplyStrips(Strip& strip, int64_t count) {
  constexpr int kWidth = kVectors * kLanes;
  for (; count > 0; --count) {
    const float* rows[kRows];
    Floats sums[kRows][kVectors];
    ASCEND_OPS_UNROLL
    for (int row = 0; row < kRows; ++row) {
      rows[row] = strip.data + strip.row_offsets[row];
      // Hides the common base, or the compiler adds it to the offset again on every step.
      asm("" : "+r"(rows[row]));
      ASCEND_OPS_UNROLL
      for (int v = 0; v < kVectors; ++v) sums[row][v] = Floats{};
    }
    const float* panel = strip.panel;
    const int64_t *offset = strip.depth_offsets, *const end = offset + strip.depth;
    uintptr_t prefetch = strip.prefetch;
    const int64_t prefetch_step_bytes = strip.prefetch_step_bytes;
    do {
      Floats weights[kVectors];
      ASCEND_OPS_UNROLL
      for (int v = 0; v < kVectors; ++v) weights[v] = Load(panel + v * kLanes);
      if constexpr (MaxRows(kVectors) <= 8) {
        Prefetch(prefetch);
        prefetch += prefetch_step_bytes;
      }
      ASCEND_OPS_UNROLL
      for (int row = 0; row < kRows; ++row) {
        const Floats input = Splat(rows[row][*offset]);
        ASCEND_OPS_UNROLL
        for (int v = 0; v < kVectors; ++v) sums[row][v] = MulAdd(input, weights[v], sums[row][v]);
      }
      panel += kWidth;
    } while (++offset != end);

    float* const product = strip.product;
    const bool accumulate = strip.accumulate;
    ASCEND_OPS_UNROLL
    for (int row = 0; row < kRows; ++row) {
      ASCEND_OPS_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        float* to = product + row * kWidth + v * kLanes;
        Store(to, accumulate ? sums[row][v] + Load(to) : sums[row][v]);
      }
    }
    strip.prefetch = prefetch;
    strip.row_offsets += kRows;
    strip.product = product + kRows * kWidth;
  }
}

template <int kVectors, int... kRow>
constexpr auto StripKernels(std::integer_sequence<int, kRow...>) {
  return std::array{&MultiplyStrips<kVectors, kRow + 1>...};
}

template <int kVectors>
void MultiplyAtWidth(const GatheredMatrix& a, const float* panel, int64_t width, float* product,
                     bool accumulate, bool prefetch) {
  if constexpr (kVectors > 1) {
    if (width < kVectors * kLanes) {
      return MultiplyAtWidth<kVectors - 1>(a, panel, width, product, accumulate, prefetch);
    }
  }
  static constexpr auto kKernels =
      StripKernels<kVectors>(std::make_integer_sequence<int, MaxRows(kVectors)>());
  // Nearly equal strips, because a short last one would run at a fraction of the speed.
  const int64_t strips = CeilDiv(a.rows, MaxRows(kVectors));
  const int64_t short_rows = a.rows / strips, long_strips = a.rows % strips;
  const int64_t step_bytes =
      prefetch ? std::min(kCacheLineBytes, CeilDiv(width * sizeof(float), strips)) : 0;
  for (int64_t k = 0; k < a.depth; k += kMaxDepth) {
    const float* part = panel + k * width;
    const int64_t depth = std::min(kMaxDepth, a.depth - k);
    const auto ahead = reinterpret_cast<uintptr_t>(prefetch ? part + depth * width : part);
    Strip strip{a.data,    a.row_offsets, a.depth_offsets + k, depth,
                part,      product,       accumulate || k > 0, ahead,
                step_bytes};
    if (long_strips > 0) kKernels[short_rows](strip, long_strips);
    kKernels[short_rows - 1](strip, strips - long_strips);
  }
}

}  // namespace

void Multiply(const GatheredMatrix& a, const float* panel, int64_t width, float* product,
              bool accumulate, bool prefetch) {
  MultiplyAtWidth<kBlockVectors>(a, panel, width, product, accumulate, prefetch);
}

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
