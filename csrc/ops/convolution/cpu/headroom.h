// Finds the data on which the convolution would leave its error bound.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "cpu/simd.h"
#include "ops/convolution/cpu/plan.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {

// The larger of `peak` and |value|. As integers, NaN is the largest.
ASCEND_OPS_INLINE Floats Peak(Floats peak, Floats value) {
  const auto a = (Vector<int32_t>)peak, b = (Vector<int32_t>)value & INT32_MAX;
  return (Floats)(a > b ? a : b);
}

// Of each lane. It reads whole vectors.
inline Floats PeakOf(const float* values, int64_t count) {
  Floats peaks[4] = {};
  int64_t i = 0;
  for (; i + 4 * kLanes <= count; i += 4 * kLanes) {
    ASCEND_OPS_UNROLL
    for (int k = 0; k < 4; ++k) peaks[k] = Peak(peaks[k], Load(values + i + k * kLanes));
  }
  for (; i < count; i += kLanes) peaks[0] = Peak(peaks[0], Load(values + i));
  return Peak(Peak(peaks[0], peaks[1]), Peak(peaks[2], peaks[3]));
}

// The largest magnitudes that one worker meets in each image, by channel or by filter. Over all
// workers they do not depend on how the work was split.
class Peaks {
 public:
  // A product is a tile's sum over the channels. Weights count as image 0.
  enum Kind { kInput, kProduct, kOutput, kWeight };

  explicit Peaks(const ConvProblem& problem);
  // These take the first vector of `lanes`.
  Floats Get(Kind kind, int64_t image, Range lanes) const;
  void Raise(Kind kind, int64_t image, Range lanes, Floats value);

 private:
  int64_t images_, width_;
  std::vector<char> cleared_;  // a row is cleared on first use, by the worker's own thread
  std::unique_ptr<float[]> rows_;
};

struct FilterSurvey {
  std::vector<float> scales;  // for ConvCall, or empty
  bool suits_tiles;
};
// Reads a few weights of each filter, or all of an unusual one.
FilterSurvey SurveyFilters(const ConvCall& call, bool for_tiles);

// Sets refused[image] where the plan's tiles may have left the bound. With no `peaks` they have yet
// to run, and it guesses from one window and some filters.
void JudgeTiles(const ConvCall& call, const Plan& plan, const std::vector<const Peaks*>& peaks,
                std::atomic<bool>* refused);

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
