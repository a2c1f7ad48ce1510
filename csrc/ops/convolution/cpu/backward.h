// The steps of conv2d_backward. They take a batch a few images at a time:
//
//   grad, choices, sums -> the sums' gradient -> the bias's and the residual's gradients
//                                             -> x's, by a convolution with turned weights
//                                             -> the weight's (weight_gradient.h)
#pragma once

#include "cpu/memory.h"
#include "cpu/simd.h"
#include "ops/convolution/cpu/call.h"
#include "ops/convolution/training.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {

// Some images in float32, with the channels of each pixel side by side.
struct FloatImages {
  const float* data;
  Strides strides;
};

// Rounds dense ones into `images` of a result, which is NCHW or channels-last.
void StoreImages(const FloatImages& from, Range images, const TensorView& to, int threads);

// Each class takes its scratch memory from the arena, for at most `most_images` at a time.

class SumsGradient {
 public:
  SumsGradient(const ops::Conv2dBackward& call, const ConvProblem& problem, int64_t most_images,
               Arena& arena);

  // It lasts until the next call, and adds to the bias's gradient.
  FloatImages Of(Range images);
  void StoreBias(const TensorView& to) const;

 private:
  void TakeSlopes(int64_t image, Range rows, float* to) const;
  void Spread(int64_t image, const float* from, Range rows, float* to) const;

  const ops::Conv2dBackward& call_;
  const ConvProblem& problem_;
  ConvCall grad_;  // with grad as x
  bool is_grad_itself_;
  int64_t pitch_, band_rows_;
  float *pooled_, *sums_;
  double* band_totals_;
  std::vector<double> bias_;
};

class InputGradient {
 public:
  InputGradient(const ops::Conv2dBackward& call, const ConvCall& forward, const TensorView& out,
                int64_t most_images, Arena& arena);

  void TurnWeights() const;
  void Compute(const FloatImages& of_sums, Range images) const;

 private:
  const ops::Conv2dBackward& call_;
  const ConvCall& forward_;
  const TensorView& out_;
  int64_t tap_pitch_;
  bool stores_itself_;
  float *turned_, *staged_;
};

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
