// Bias and activation.
#pragma once

#include <algorithm>
#include <limits>

#include "ops/convolution/cpu/call.h"
#include "ops/convolution/cpu/multiply.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

template <int kVectors>
struct EpilogueOf {
  Floats bias[kVectors] = {}, unscale[kVectors];  // undoes ConvCall::scales
  Activation activation = Activation::kNone;
  float slope = 0;

  EpilogueOf() { std::fill_n(unscale, kVectors, Splat(1)); }
  explicit EpilogueOf(const ConvProblem& problem) : EpilogueOf() {
    activation = problem.activation;
    slope = static_cast<float>(problem.negative_slope);
  }

  // True if it never decreases and makes no NaN of its own: then it can wait until after the pool.
  bool CommutesWithMax() const {
    Floats probe{};
    for (const Floats& vector : bias) probe += vector * 0.0f;
    return !AnyNan(probe) &&
           (activation != Activation::kLeakyRelu || (slope > 0 && slope < kInfinity));
  }

  template <int kCount>
  ASCEND_OPS_INLINE void Apply(Floats (&values)[kCount], int64_t vector) const {
    ASCEND_OPS_UNROLL
    for (Floats& value : values) value = MulAdd(value, unscale[vector], bias[vector]);
    if (activation == Activation::kRelu) {
      ASCEND_OPS_UNROLL
      for (Floats& value : values) value = 0.0f > value ? Floats{} : value;
    } else if (activation == Activation::kLeakyRelu) {
      ASCEND_OPS_UNROLL
      for (Floats& value : values) value = value > 0.0f ? value : value * slope;
    }
  }

  ASCEND_OPS_INLINE Floats operator()(Floats value, int64_t vector) const {
    Floats values[] = {value};
    Apply(values, vector);
    return values[0];
  }
};

using Epilogue = EpilogueOf<kBlockVectors>;  // for one block
using PlaneEpilogue = EpilogueOf<1>;         // for one filter's plane

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
