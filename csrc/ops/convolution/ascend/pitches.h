// The layouts in which the kernels find an (N, C, H, W) tensor.
#pragma once

#include "ascend/strided_copy/plan.h"
#include "ops/convolution/ascend/tiling.h"

namespace ascend_ops {

// A dimension of size 1 gets the pitch with which it joins its neighbours.
inline Pitches PitchesOf(const TensorView& view) {
  const auto pitch = [&](int dim, int64_t otherwise) {
    return view.sizes[dim] > 1 ? view.strides[dim] * view.elem_bytes : otherwise;
  };
  const int64_t col = pitch(3, pitch(2, pitch(0, view.sizes[1] * view.elem_bytes)));
  const int64_t row = pitch(2, view.sizes[3] * col);
  return {pitch(0, view.sizes[2] * row), pitch(1, view.elem_bytes), row, col};
}

// Each channel of an image is a plane without gaps.
inline bool IsPlanar(const TensorView& view) {
  return view.sizes[2] * view.sizes[3] > 1 && view.IsContiguous(2);
}

// Each pixel's channels lie together, and apart from the next pixel's.
inline bool IsChannelsLast(const TensorView& view) {
  const Pitches pitches = PitchesOf(view);
  return pitches.channel == view.elem_bytes && pitches.col >= view.sizes[1] * view.elem_bytes;
}

inline TensorView CopyToChannelsLast(Executor& executor, TensorView view) {
  view.SwapDims(1, 2);
  view.SwapDims(2, 3);
  view = CopyToWorkspace(executor, view);
  view.SwapDims(2, 3);
  view.SwapDims(1, 2);
  return view;
}

}  // namespace ascend_ops
