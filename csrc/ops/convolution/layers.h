// The layers of an optimised model. They are steps of a chain, and no operators of torch's. Their
// tensors are (N, C, H, W), and they write into a view that is channels-last or planar.
#pragma once

#include <utility>

#include "ops/convolution/op.h"

namespace ascend_ops::ops {

struct Layer : Convolution {
  static constexpr bool kWritesViews = true;

  // As Check(), for tensors that are not in the form that it takes.
  Results CheckAs(const Sizes& weight_sizes, const std::optional<Sizes>& bias_sizes) {
    if (x.rank() != 4) Refuse("x must be 4-D (N, C, H, W), got shape ", x.sizes);
    if (bias && bias_sizes) RequireFloats(*bias, *bias_sizes);
    const TensorView given_weight = std::exchange(weight, x);
    const std::optional<TensorView> given_bias = bias;
    weight.sizes = weight_sizes;
    if (bias_sizes) bias.reset();
    if (bias && bias->dtype == DType::kFloat32) bias->dtype = x.dtype;
    Results results = Convolution::Check();
    weight.address = given_weight.address;
    weight.strides = given_weight.strides;
    bias = given_bias;
    if (residual && (pool != Pair{1, 1} || pool_stride != Pair{1, 1})) {
      Refuse("residual must be None in a layer that pools");
    }
    return results;
  }

  void ReadEnding() {
    scale = OptionalTensor("scale");
    shift = OptionalTensor("shift");
    residual = OptionalTensor("residual");
    ReadPool();
  }

  Results WithScalesChecked(Results results) const {
    if (scale.has_value() != shift.has_value()) Refuse("scale and shift must come together");
    for (const auto& each : {scale, shift}) {
      if (each) RequireFloats(*each, {results[0].sizes[1]});
    }
    return results;
  }

  static void RequireFloats(const TensorView& tensor, const Sizes& sizes) {
    if (tensor.dtype == DType::kFloat32 && tensor.sizes == sizes && tensor.IsContiguous()) return;
    Refuse(tensor.name, " must be contiguous float32 of shape ", sizes, ", got shape ",
           tensor.sizes);
  }
};

// max_pool2d(activation(conv2d(x, weight, bias) * scale + shift + residual)). The bias may be
// float32, as scale and shift are.
struct ConvLayer : Layer {
  static constexpr char kName[] = "conv_layer";

  explicit ConvLayer(const Arguments& arguments) : Layer{{arguments}} {
    ReadFilters();
    ReadEnding();
  }

  // Given if weight and bias are packed, and then with their sizes before that.
  int64_t filters = Int("filters", 0);
  int64_t channels = Int("channels", 0);
  int64_t folded_rows = Int("folded_rows", 1);
  // The workspace that it should try to stay within.
  int64_t scratch_bytes = Int("scratch_bytes", INT64_MAX);
  // For a transposed convolution whose windows tile its result. Each of a window's pixels is then a
  // group of 1 x 1 filters, and every group takes all of x.
  Pair spread = {Int("spread_rows", 1), Int("spread_cols", 1)};

  Results Check() {
    if (spread == Pair{1, 1}) return WithScalesChecked(CheckFilters());
    RequireInRange("spread", spread, 1, INT16_MAX);
    if (x.rank() != 4 || groups != spread[0] * spread[1] || residual || folded_rows != 1) {
      Refuse("a layer that spreads takes a 4-D x, a group for each pixel, no residual and no fold");
    }
    const int64_t x_channels = std::exchange(x.sizes[1], CheckedProduct({x.sizes[1], groups}, "x"));
    Results results = CheckFilters();
    x.sizes[1] = x_channels;
    Sizes& sizes = results[0].sizes;
    sizes = {sizes[0], sizes[1] / groups, sizes[2] * spread[0], sizes[3] * spread[1]};
    return WithScalesChecked(results);
  }

  Results CheckFilters() {
    RequireSameDType(weight, x);
    if (filters == 0) return CheckAs(Sizes(weight.sizes), std::nullopt);
    CheckOptions();
    RequireInRange<3>("filters, channels and folded_rows", {filters, channels, folded_rows}, 1,
                      INT32_MAX);
    const Sizes& packed = weight.sizes;
    const int64_t block = 32 / x.elem_bytes, padded_filters = AlignUp(filters / groups, 16);
    if (weight.rank() != 6 || !weight.IsContiguous() ||
        packed != Sizes{groups, CeilDiv(channels * folded_rows, block),
                        folded_rows > 1 ? 1 : packed[2], packed[3], padded_filters, block}) {
      Refuse("weight must be packed for ", filters, " filters of ", channels,
             " channels, got shape ", packed);
    }
    return CheckAs({filters, channels, packed[2] * folded_rows, packed[3]},
                   Sizes{groups, padded_filters});
  }
};

// The same for a depthwise convolution, and then upsampled. The taps are
// (1 or N, R, S, C), in float32 or x's dtype. Without them, x passes as it is.
struct ChannelLayer : Layer {
  static constexpr char kName[] = "channel_layer";

  explicit ChannelLayer(const Arguments& arguments) : Layer{{arguments}} {
    bias = OptionalTensor("bias");
    ReadWindow();
    ReadEnding();
  }

  std::optional<TensorView> taps = OptionalTensor("weight");
  Pair upsample = Ints<2>("upsample");

  Results Check() {
    RequireInRange("upsample", upsample, 1, INT16_MAX);
    groups = x.rank() == 4 ? x.sizes[1] : 1;
    Sizes filter = {groups, 1, 1, 1};
    if (taps) {
      const Sizes& sizes = taps->sizes;
      if (taps->dtype != DType::kFloat32) RequireSameDType(*taps, x);
      if (taps->rank() != 4 || x.rank() != 4 || sizes[3] != groups ||
          (sizes[0] != 1 && sizes[0] != x.sizes[0])) {
        Refuse("weight must be (1 or N, R, S, C) for x of shape ", x.sizes, ", got shape ", sizes);
      }
      filter = {groups, 1, sizes[1], sizes[2]};
    }
    Results results = CheckAs(filter, Sizes{groups});
    for (const int dim : {0, 1}) results[0].sizes[2 + dim] *= upsample[dim];
    return WithScalesChecked(results);
  }
};

// avg_pool2d. Once checked, it is a depthwise convolution whose padding covers what ceil_mode adds.
struct AverageLayer : Layer {
  static constexpr char kName[] = "average_layer";

  explicit AverageLayer(const Arguments& arguments) : Layer{{arguments}} { ReadPool(); }

  bool count_include_pad = Bool("count_include_pad");

  Results Check() {
    groups = x.rank() == 4 ? x.sizes[1] : 1;
    const Results results = CheckAs({groups, 1, 1, 1}, std::nullopt);
    conv_sizes = pooled_sizes;
    for (const int dim : {0, 1}) {
      weight.sizes[2 + dim] = std::exchange(pool[dim], 1);
      const int64_t step = std::exchange(pool_stride[dim], 1);
      stride[dim] = conv_sizes[dim] > 1 ? step : 1;
      padding[2 * dim] = std::exchange(pool_padding[dim], 0);
      const int64_t end = (conv_sizes[dim] - 1) * stride[dim] + weight.sizes[2 + dim];
      padding[2 * dim + 1] = std::max<int64_t>(end - padding[2 * dim] - x.sizes[2 + dim], 0);
    }
    return results;
  }
};

}  // namespace ascend_ops::ops
