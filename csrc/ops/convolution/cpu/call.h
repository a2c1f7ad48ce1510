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

// All of a call but its addresses: what a plan depends on.
struct ConvProblem {
  int64_t threads;
  DType dtype;
  Activation activation;  // beside dtype, since plans are remembered by these bytes
  int64_t images, groups, group_channels, group_filters;
  Axis rows, columns;
  Strides x, weight, out;  // out is dense along its columns or its channels
  int64_t bias_stride;
  int64_t large_tiles;       // allows F(4x4); fast_math sets it
  int64_t direct;            // forbids Winograd
  int64_t method_images;     // the batch that the method is chosen for
  double allowed_roundings;  // the c of the error bound, in units of 2^-24
  double negative_slope;

  int64_t element_bytes() const { return dtype == DType::kFloat32 ? 4 : 2; }
  int64_t filters() const { return groups * group_filters; }
  int64_t taps() const { return rows.taps * columns.taps; }
  bool pools() const {
    return rows.pool > 1 || columns.pool > 1 || rows.pool_stride > 1 || columns.pool_stride > 1;
  }
  bool x_is_channels_last() const { return x.channel == 1 && x.column != 1; }
};

struct ConvCall {
  const void* x;
  const void* weight;
  const void* bias;  // may be null
  void* out;
  ConvProblem problem;
  // Null, or for each filter a power of two that multiplies its weights and divides its sums.
  const float* scales = nullptr;
  const void* residual = nullptr;  // only without a pool
  Strides residual_strides = {};
};

}  // namespace ascend_ops::cpu
