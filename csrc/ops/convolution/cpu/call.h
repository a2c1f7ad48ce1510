#pragma once

#include "core/activation.h"
#include "cpu/types.h"

namespace ascend_ops::cpu {

// In elements. For the weight, `image` steps from filter to filter.
struct Strides {
  int64_t image, channel, row, column;
};

// The convolution and the pool along one spatial dimension.
struct Axis {
  int64_t in_size, taps, stride, dilation, padding_before, conv_size;
  int64_t pool, pool_stride, pool_padding, out_size;
};

// All of a call that a plan depends on. Plans are remembered by these bytes, so it has no gaps.
struct ConvProblem {
  int32_t threads;
  DType dtype;
  int64_t images, groups, group_channels, group_filters;
  Axis rows, columns;
  Strides x, weight, out;    // out is dense along its columns or its channels
  int64_t largest_tile;      // Winograd's m: 0 forbids his method
  int64_t direct;            // keeps sums short enough for any data
  int64_t pairs;             // allows the processor's products of bfloat16 pairs
  int64_t frozen;            // the weights are packed once, and come from memory
  int64_t chooses;           // keeps what training needs, which takes a tile
  int64_t method_images;     // the batch that the method is chosen for
  double allowed_roundings;  // the c of the error bound, in units of 2^-24

  int64_t element_bytes() const { return dtype == DType::kFloat32 ? 4 : 2; }
  int64_t filters() const { return groups * group_filters; }
  int64_t taps() const { return rows.taps * columns.taps; }
  int64_t image_outputs() const { return filters() * rows.out_size * columns.out_size; }
  bool pools() const {
    return rows.pool > 1 || columns.pool > 1 || rows.pool_stride > 1 || columns.pool_stride > 1;
  }
  bool filters_are_dense() const {
    return (columns.taps == 1 || weight.column == 1) &&
           (rows.taps == 1 || weight.row == columns.taps) &&
           (group_channels == 1 || weight.channel == taps());
  }
  // Many planes whole pages apart share few sets of L2, which then cannot hold a box of them.
  bool planes_crowd() const {
    return group_channels > 64 && x.channel * element_bytes() % 4096 == 0;
  }
  bool x_is_channels_last() const { return x.channel == 1 && x.column != 1; }
  bool out_is_channels_last() const {
    return out.column != 1 || rows.out_size * columns.out_size == 1;
  }
};

// activation((sum + bias) * scale + shift + residual). The arrays have a value for each filter, and
// a vector's worth more that can be read.
struct Epilogue {
  const float* bias = nullptr;
  const float *scale = nullptr, *shift = nullptr;  // may both be null
  Activation activation = Activation::kNone;
  float slope = 0;

  // Whether a kernel can apply the activation while its sums are in registers.
  bool Clamps() const {
    return activation <= Activation::kRelu || activation == Activation::kRelu6;
  }

  Epilogue From(int64_t filter) const {
    if (scale == nullptr) return {bias + filter, nullptr, nullptr, activation, slope};
    return {bias + filter, scale + filter, shift + filter, activation, slope};
  }
};

// What training.h calls the choices and the sums. Either may be null.
struct Kept {
  void* choices = nullptr;
  int64_t code_bytes = 0;
  float* sums = nullptr;
};

class FrozenFilters;

struct ConvCall {
  const void* x;
  const void* weight;
  void* out;
  ConvProblem problem;
  Epilogue epilogue = {};
  // Null, or for each filter a power of two that multiplies its weights and divides its sums.
  const float* scales = nullptr;
  const void* residual = nullptr;  // only without a pool
  Strides residual_strides = {};
  FrozenFilters* frozen = nullptr;
  Kept kept = {};
  void* doubts = nullptr;  // the Doubts of the instruction set, while Winograd's tiles choose
};

inline ConvCall Slice(ConvCall call, Range images) {
  const int64_t bytes = images.begin * call.problem.element_bytes();
  call.problem.images = images.size;
  call.x = static_cast<const char*>(call.x) + bytes * call.problem.x.image;
  call.out = static_cast<char*>(call.out) + bytes * call.problem.out.image;
  if (call.residual) {
    call.residual = static_cast<const char*>(call.residual) + bytes * call.residual_strides.image;
  }
  Kept& kept = call.kept;
  const int64_t outputs = images.begin * call.problem.image_outputs();
  if (kept.choices) kept.choices = static_cast<char*>(kept.choices) + outputs * kept.code_bytes;
  if (kept.sums) kept.sums += outputs;
  return call;
}

}  // namespace ascend_ops::cpu
