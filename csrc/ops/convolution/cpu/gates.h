// The functions from 0 to 1 by which SiLU and GELU weigh their input. Each is within 8 ulp, except
// that it may be 0 where it would be below 2^-125.
#pragma once

#include <iterator>

#include "cpu/simd.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {

// The highest power comes first.
template <int kCount>
ASCEND_OPS_INLINE Floats Polynomial(const float (&coefficients)[kCount], Floats x) {
  Floats sum = Splat(coefficients[0]);
  ASCEND_OPS_UNROLL
  for (int i = 1; i < kCount; ++i) sum = MulAdd(sum, x, Splat(coefficients[i]));
  return sum;
}

ASCEND_OPS_INLINE Floats Magnitude(Floats x) { return (Floats)((Words)x & 0x7fffffff); }

// exp(x) is 2^n exp(r) with |r| <= ln(2) / 2.
constexpr float kLog2E = 1.44269504f;
constexpr float kLn2Head = 355.0f / 512, kLn2Tail = -2.12194440e-4f;  // n * head is exact
constexpr float kRounder = 0x1.8p23f + 127;  // adding it leaves n + 127 in the lowest bits
// A minimax fit of (exp(r) - 1 - r) / r^2, and then the first two terms.
constexpr float kExp[] = {0.0013901287f, 0.008363145f, 0.041666854f, 0.16666578f, 0.5f, 1, 1};

// exp(x + tail) for x <= 0 and a small tail.
ASCEND_OPS_INLINE Floats ExpOfNegative(Floats x, Floats tail) {
  constexpr float kLeast = -87;
  const auto vanishes = x < kLeast;
  x = vanishes ? Splat(kLeast) : x;
  const Floats rounded = MulAdd(x + tail, Splat(kLog2E), Splat(kRounder)), n = rounded - kRounder;
  const Floats r = MulAdd(n, Splat(-kLn2Head), x) + MulAdd(n, Splat(-kLn2Tail), tail);
  return Polynomial(kExp, r) * (vanishes ? Floats{} : (Floats)((Words)rounded << 23));
}

constexpr int kGateVectors = 4;

// 1 + exp(-z), the sigmoid's divisor. Each step waits for the last, so several vectors go abreast.
ASCEND_OPS_INLINE void LogisticDivisors(const Floats (&z)[kGateVectors],
                                        Floats (&sum)[kGateVectors]) {
  constexpr float kVanishing = 30, kOverflowing = -88.7f;  // where 2^n becomes inf
  const auto each = [](const auto& step) ASCEND_OPS_INLINE_LAMBDA {
    ASCEND_OPS_UNROLL
    for (int i = 0; i < kGateVectors; ++i) step(i);
  };
  Floats r[kGateVectors], rounded[kGateVectors];  // r is negated
  each([&](int i) {
    r[i] = AtMost(AtLeast(z[i], Splat(kOverflowing)), Splat(kVanishing));
    rounded[i] = InRegister(MulAdd(r[i], Splat(-kLog2E), Splat(kRounder)));
  });
  each([&](int i) {
    const Floats n = rounded[i] - kRounder;
    r[i] = InRegister(MulAdd(n, Splat(kLn2Tail), MulAdd(n, Splat(kLn2Head), r[i])));
    sum[i] = Splat(kExp[0]);
  });
  ASCEND_OPS_UNROLL
  for (size_t k = 1; k < std::size(kExp); ++k) {
    const Floats term = Splat(k % 2 ? -kExp[k] : kExp[k]);
    each([&](int i) { sum[i] = InRegister(MulAdd(sum[i], r[i], term)); });
  }
  each([&](int i) { sum[i] = MulAdd(sum[i], (Floats)((Words)rounded[i] << 23), Splat(1)); });
}

// The standard normal distribution's. Its tail beyond a is exp(-a^2 / 2) t P(t), where
// t = 3 / (a + 3) and P is a minimax fit for a up to 13.3, with a relative error of 4e-8.
ASCEND_OPS_INLINE Floats NormalCdf(Floats z) {
  constexpr float kTail[] = {-0.023228014f, 0.13179925f,  -0.27571493f, 0.22388017f, -0.056659367f,
                             0.12126306f,   0.112088345f, 0.13361907f,  0.13295244f};
  constexpr float kFarthest = 13.3f;  // where the exponential has vanished
  const Floats a = Magnitude(z) < kFarthest ? Magnitude(z) : Splat(kFarthest);
  // The exponential would magnify the rounding of a^2. The square of its leading bits is exact.
  const Floats head = (Floats)((Words)a & 0xfffff000);
  const Floats decay = ExpOfNegative(-0.5f * head * head, 0.5f * (head - a) * (head + a));
  const Floats t = 3.0f / (a + 3.0f);
  const Floats tail = decay * (t * Polynomial(kTail, t));
  return z < 0.0f ? tail : 1.0f - tail;
}

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
