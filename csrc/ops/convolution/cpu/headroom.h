// Finds the images on which Winograd's tiles may have left the error bound.
#pragma once

#include <memory>
#include <vector>

#include "ops/convolution/cpu/plan.h"
#include "ops/convolution/cpu/survey.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {

// The largest magnitudes that one worker meets in each image, by channel or by filter. Over all
// workers they do not depend on how the work was split.
class Peaks {
 public:
  // A product is a tile's sum over the channels.
  enum Kind { kInput, kProduct, kOutput, kKinds };

  explicit Peaks(const ConvProblem& problem);
  // A vector more than the channels or filters can be read and written.
  float* Row(Kind kind, int64_t image);
  // These take the first vector of `lanes`.
  Floats Get(Kind kind, int64_t image, Range lanes) const;
  void Raise(Kind kind, int64_t image, Range lanes, Floats value);

 private:
  int64_t images_, width_;
  std::vector<char> cleared_;  // a row is cleared on first use, by the worker's own thread
  std::unique_ptr<float[]> rows_;
};

// Sets refused[image] for those.
void JudgeTiles(const ConvCall& call, const Plan& plan, const FilterSurvey& survey,
                const std::vector<const Peaks*>& peaks, std::atomic<bool>* refused);

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
