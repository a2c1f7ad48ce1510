// The first step of conv2d_backward: back through the pool and the activation.
#pragma once

#include "ascend/host/executor.h"
#include "ops/convolution/training.h"

namespace ascend_ops {

// Adds the launches that turn `grad`, `choices` and `sums` into the gradient of the convolution's
// sums, and that write the gradients of the bias and the residual if they are wanted.
//
// Returns that gradient: (N, K, conv rows, conv columns) in x's dtype and channels-last. It may be
// `grad` itself, so take its pitches from the view. It is of no use unless x's or the weight's
// gradient is wanted. The batch may be empty, and the pool is within the forward kernels' limits.
TensorView AddSumsGradient(Executor& executor, const ops::Conv2dBackward& call,
                           const Outputs& outputs);

}  // namespace ascend_ops
