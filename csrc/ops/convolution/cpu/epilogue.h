// Bias and activation.
#pragma once

#include <algorithm>
#include <limits>

#include "ops/convolution/cpu/call.h"
#include "ops/convolution/cpu/multiply.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

// An epilogue applies ReLU and leaky ReLU itself. The others take a pass, of whole vectors.
inline bool TakesAPass(Activation activation) { return activation > Activation::kLeakyRelu; }
void ActivateInPlace(Activation activation, float* values, int64_t count);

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
    const bool dips = activation == Activation::kSilu || activation == Activation::kGelu ||
                      activation == Activation::kHardswish;
    return !AnyNan(probe) && !dips &&
           (activation != Activation::kLeakyRelu || (slope > 0 && slope < kInfinity));
  }

  ASCEND_OPS_INLINE Floats Biased(Floats sum, int64_t vector) const {
    return MulAdd(sum, unscale[vector], bias[vector]);
  }

  // What is left to do once the values are biased.
  EpilogueOf WithoutBias() const {
    EpilogueOf rest;
    rest.activation = activation;
    rest.slope = slope;
    return rest;
  }

  template <int kCount>
  ASCEND_OPS_INLINE void Apply(Floats (&values)[kCount], int64_t vector) const {
    ASCEND_OPS_UNROLL
    for (Floats& value : values) value = Biased(value, vector);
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
