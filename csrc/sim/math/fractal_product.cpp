#include "sim/math/fractal_product.h"

#include <cmath>

#include "sim/math/host_isa.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace ascend_sim {
namespace {

constexpr int kSide = 16;

template <int kDepth>
void Portable(const float* a, const float* b, float* c) {
  for (int row = 0; row < kSide; ++row) {
    float sums[kSide] = {};
    for (int k = 0; k < kDepth; ++k) {
      for (int col = 0; col < kSide; ++col) {
        sums[col] = std::fma(a[row * kDepth + k], b[k * kSide + col], sums[col]);
      }
    }
    for (int col = 0; col < kSide; ++col) c[row * kSide + col] += sums[col];
  }
}

#ifdef __x86_64__
template <int kDepth>
__attribute__((target("avx2,fma"))) void Avx2(const float* a, const float* b, float* c) {
  constexpr int kRows = 4, kLanes = 8;
  for (int first = 0; first < kSide; first += kRows) {
    __m256 sums[kRows * 2] = {};
    for (int k = 0; k < kDepth; ++k) {
      for (int i = 0; i < kRows * 2; ++i) {
        sums[i] = _mm256_fmadd_ps(_mm256_set1_ps(a[(first + i / 2) * kDepth + k]),
                                  _mm256_loadu_ps(b + k * kSide + i % 2 * kLanes), sums[i]);
      }
    }
    for (int i = 0; i < kRows * 2; ++i) {
      float* out = c + first * kSide + i * kLanes;
      _mm256_storeu_ps(out, _mm256_add_ps(_mm256_loadu_ps(out), sums[i]));
    }
  }
}

template <int kDepth>
__attribute__((target("avx512f"))) void Avx512(const float* a, const float* b, float* c) {
  __m512 sums[kSide] = {};
  for (int k = 0; k < kDepth; ++k) {
    const __m512 b_row = _mm512_loadu_ps(b + k * kSide);
    for (int row = 0; row < kSide; ++row) {
      sums[row] = _mm512_fmadd_ps(_mm512_set1_ps(a[row * kDepth + k]), b_row, sums[row]);
    }
  }
  for (int row = 0; row < kSide; ++row) {
    _mm512_storeu_ps(c + row * kSide, _mm512_add_ps(_mm512_loadu_ps(c + row * kSide), sums[row]));
  }
}
#endif

template <int kDepth>
void Dispatch(const float* a, const float* b, float* c) {
#ifdef __x86_64__
  if (BestHostIsa() == HostIsa::kAvx512) return Avx512<kDepth>(a, b, c);
  if (BestHostIsa() == HostIsa::kAvx2) return Avx2<kDepth>(a, b, c);
#endif
  Portable<kDepth>(a, b, c);
}

}  // namespace

void AddFractalProduct(const float* a, const float* b, float* c, int depth) {
  depth == 8 ? Dispatch<8>(a, b, c) : Dispatch<16>(a, b, c);
}

}  // namespace ascend_sim
