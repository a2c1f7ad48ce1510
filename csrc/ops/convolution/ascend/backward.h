// The plans of conv2d_backward. One launch packs for both gradients, so each is planned in two
// steps: its constructor says what to pack, and Add adds the launches that follow.
#pragma once

#include "ops/convolution/ascend/plan.h"
#include "ops/convolution/ascend/weight_gradient_tiling.h"
#include "ops/convolution/training.h"

namespace ascend_ops {

void AddConvBackward(Executor& executor, ops::Conv2dBackward call, const Outputs& outputs);

// The launch that packs, which is left out if it has no work. A launch takes an address even for
// what it never touches.
struct BackwardPack {
  BackwardPackTiling tiling;
  DeviceAddress x, packed_x, weight, turned_weight, cleared;
};

// Both take the forward convolution, without its ending and with the sums' gradient for `out`.
class InputGradient {
 public:
  InputGradient(Executor& executor, const ConvCall& forward, TensorView out, BackwardPack& pack);
  void Add(Executor& executor) const;

 private:
  std::vector<ConvCall> convolutions_;
  TensorView out_;
  std::optional<TensorView> channels_last_;  // where they write, if not into `out_`
};

class WeightGradient {
 public:
  WeightGradient(Executor& executor, const ConvCall& forward, const TensorView& out,
                 BackwardPack& pack);
  void Add(Executor& executor) const;

 private:
  WeightGradientTiling product_ = {};
  WeightSumTiling sum_ = {};
  DeviceAddress x_, grad_, out_;
};

struct WeightGradientPlan {
  WeightGradientTiling product;
  WeightSumTiling sum;
};

// `conv` is untiled, and `sum` has the sizes of the weight and the bands.
Fastest<WeightGradientPlan> SearchWeightGradient(const ConvTiling& conv, const WeightSumTiling& sum,
                                                 const Chip& chip);
// For a tiling that lacks its pieces, buffers and cores.
Fastest<WeightSumTiling> FitWeightSum(WeightSumTiling sum, const Chip& chip);

}  // namespace ascend_ops
