// Independent multiply-adds on registers: the most arithmetic that one core can do.
#include "cpu/simd.h"

using namespace ascend_ops::cpu::ASCEND_OPS_ISA;

// Returns the number of floating-point operations done.
extern "C" double multiply_add(int64_t steps, float factor, float* sink) {
  constexpr int kChains = kRegisters * 3 / 4;
  Floats chains[kChains];
#pragma GCC unroll 24
  for (int i = 0; i < kChains; ++i) chains[i] = Splat(factor * i);
  for (int64_t step = 0; step < steps; ++step) {
#pragma GCC unroll 24
    for (Floats& chain : chains) chain = MulAdd(chain, Splat(factor), Splat(factor));
  }
  Floats total{};
#pragma GCC unroll 24
  for (const Floats& chain : chains) total += chain;
  for (int lane = 0; lane < kLanes; ++lane) *sink += total[lane];
  return 2.0 * kLanes * kChains * steps;
}
