// Finds, before a call runs, the weights and inputs that its quickest method must not meet.
#pragma once

#include <atomic>

#include "cpu/simd.h"
#include "ops/convolution/cpu/frozen.h"
#include "ops/convolution/cpu/geometry.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {

// The larger of `peak` and |value|. As integers, NaN is the largest.
ASCEND_OPS_INLINE Floats Peak(Floats peak, Floats value) {
  const auto a = (Vector<int32_t>)peak, b = (Vector<int32_t>)value & INT32_MAX;
  return (Floats)(a > b ? a : b);
}

inline float Largest(Floats peak) {
  for (int lanes = kLanes; lanes > 1; lanes /= 2) {
    peak = Peak(EveryOther<0>(peak, peak), EveryOther<1>(peak, peak));
  }
  return peak[0];
}

struct Magnitudes {
  float largest, faintest;  // the latter leaves out 0, and is inf if nothing else is there
};

// Of each image of x.
std::vector<Magnitudes> ImageMagnitudes(const ConvCall& call);

// Unless `thorough`, it reads one weight of each filter, or all of an unusual one.
FilterSurvey SurveyFilters(const ConvCall& call, bool thorough);

// The processor's products of pairs take subnormal numbers for 0. Sets refused[image] where that
// could leave the error bound.
void JudgePairs(const ConvCall& call, const FilterSurvey& survey, std::atomic<bool>* refused);

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
