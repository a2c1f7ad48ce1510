// max_pool2d(activation(conv2d(x, weight, bias) + residual)). conv2d has no pool, and
// fused_conv2d_maxpool no residual.
#pragma once

#include "core/activation.h"
#include "core/arithmetic.h"
#include "core/definition.h"

namespace ascend_ops::ops {

struct Convolution : Arguments {
  // A huge pool can leave a small result of a huge padded image, whose size would overflow.
  static constexpr int64_t kMaxPaddingOrPool = INT32_MAX;

  using Pair = std::array<int64_t, 2>;  // height, width
  enum class Algorithm { kAuto, kDirect };

  TensorView x = Tensor("x");  // once checked, with a batch dimension

  // Each operator reads those that it has.
  TensorView weight = {};
  std::optional<TensorView> bias = {};
  Pair stride = {1, 1};
  std::array<int64_t, 4> padding = {};  // top, bottom, left, right
  Pair dilation = {1, 1};
  int64_t groups = 1;
  Activation activation = Activation::kNone;
  double negative_slope = 0;
  bool fast_math = false;
  Algorithm algorithm = Algorithm::kAuto;
  std::optional<TensorView> residual = {};  // once checked, with a batch dimension
  std::optional<TensorView> scale = {};     // for each filter, between the bias and the residual
  std::optional<TensorView> shift = {};
  Pair pool = {1, 1};
  Pair pool_stride = {1, 1};
  Pair pool_padding = {0, 0};
  bool ceil_mode = false;

  Pair conv_sizes = {};
  Pair pooled_sizes = {};

  Results Check() {
    CheckOptions();
    CheckTensors();
    Sizes sizes(x.sizes.begin(), x.sizes.end() - 3);
    x.Unsqueeze(4);
    for (int dim : {0, 1}) DeriveSizes(dim);
    sizes.insert(sizes.end(), {weight.sizes[0], pooled_sizes[0], pooled_sizes[1]});
    if (residual) {
      RequireSameDType(*residual, x);
      if (residual->sizes != sizes) {
        Refuse("residual must have the result's shape ", sizes, ", got shape ", residual->sizes);
      }
      residual->Unsqueeze(4);
    }
    return {{sizes, x.dtype}};
  }

  void ReadWindow() {
    stride = Ints<2>("stride");
    padding = Ints<4>("padding");
    dilation = Ints<2>("dilation");
    activation = Choice<Activation>("activation", kActivationNames);
    negative_slope = Real("negative_slope");
  }

  void ReadFilters() {
    weight = Tensor("weight");
    bias = OptionalTensor("bias");
    ReadWindow();
    groups = Int("groups");
    fast_math = Bool("fast_math");
    algorithm = Choice<Algorithm>("algorithm", {"auto", "direct"});
  }

  void ReadPool() {
    pool = Ints<2>("pool");
    pool_stride = Ints<2>("pool_stride");
    pool_padding = Ints<2>("pool_padding");
    ceil_mode = Bool("ceil_mode");
  }

  // `where` follows the upper limit in the message.
  template <size_t kCount>
  static void RequireInRange(const char* name, const std::array<int64_t, kCount>& values,
                             int64_t least, int64_t most = INT64_MAX, const char* where = "") {
    const auto [lowest, highest] = std::minmax_element(values.begin(), values.end());
    if (*lowest >= least && *highest <= most) return;
    Refuse(name,
           *lowest < least ? Text(" must be at least ", least)
                           : Text(" must be at most ", most, where),
           ", got ", Sizes(values.begin(), values.end()));
  }

  void CheckOptions() const {
    RequireInRange("stride", stride, 1);
    RequireInRange("padding", padding, 0, kMaxPaddingOrPool);
    RequireInRange("dilation", dilation, 1);
    RequireInRange("pool", pool, 1, kMaxPaddingOrPool);
    RequireInRange("pool_stride", pool_stride, 1);
    RequireInRange("pool_padding", pool_padding, 0);
    if (pool_padding[0] > pool[0] / 2 || pool_padding[1] > pool[1] / 2) {
      Refuse("pool_padding must be at most half of pool ", Sizes{pool[0], pool[1]}, ", got ",
             Sizes{pool_padding[0], pool_padding[1]});
    }
    if (groups < 1) Refuse("groups must be at least 1, got ", groups);
  }

  void CheckTensors() const {
    RequireSameDType(weight, x);
    if (bias) RequireSameDType(*bias, x);
    if (x.rank() != 3 && x.rank() != 4) {
      Refuse("x must be 4-D (N, C, H, W) or 3-D (C, H, W), got shape ", x.sizes);
    }
    if (weight.rank() != 4) {
      Refuse("weight must be 4-D (K, C / groups, R, S), got shape ", weight.sizes);
    }
    if (weight.Elems() == 0) Refuse("weight must not be empty, got shape ", weight.sizes);
    if (std::count(x.sizes.end() - 3, x.sizes.end(), 0) > 0) {
      Refuse("x may be empty only in its batch dimension, got shape ", x.sizes);
    }
    if (weight.sizes[0] % groups != 0) {
      Refuse("groups must divide the ", weight.sizes[0], " filters of weight, got ", groups);
    }
    if (x.sizes[x.rank() - 3] != weight.sizes[1] * groups) {
      Refuse("x must have ", weight.sizes[1] * groups, " channels for weight of shape ",
             weight.sizes, " and groups=", groups, ", got shape ", x.sizes);
    }
    if (bias && (bias->rank() != 1 || bias->sizes[0] != weight.sizes[0])) {
      Refuse("bias must have shape ", Sizes{weight.sizes[0]}, ", one per filter, got shape ",
             bias->sizes);
    }
  }

  void DeriveSizes(int dim) {
    const char* side = dim == 0 ? "height" : "width";
    const int64_t padded =
        CheckedProduct({x.sizes[2 + dim]}, "x") + padding[2 * dim] + padding[2 * dim + 1];
    const __int128 extent = __int128{dilation[dim]} * (weight.sizes[2 + dim] - 1) + 1;
    if (extent > padded) {
      Refuse("weight must fit in the padded x, whose ", side, " is ", padded, ", got shape ",
             weight.sizes, " with dilation ", dilation[dim]);
    }
    conv_sizes[dim] = (padded - extent) / stride[dim] + 1;

    // With ceil_mode the last window may overhang, but must start before the trailing padding.
    __int128 slack = 2 * pool_padding[dim] - pool[dim];
    if (ceil_mode) slack = std::min<__int128>(slack + pool_stride[dim] - 1, pool_padding[dim] - 1);
    if (conv_sizes[dim] + slack < 0) {
      Refuse("pool must fit in the convolution's output, whose ", side, " is ", conv_sizes[dim],
             ", and pool_padding, got ", Sizes{pool[0], pool[1]});
    }
    pooled_sizes[dim] = (conv_sizes[dim] + slack) / pool_stride[dim] + 1;
  }
};

struct Conv2d : Convolution {
  static constexpr char kName[] = "conv2d";

  explicit Conv2d(const Arguments& arguments) : Convolution{arguments} {
    ReadFilters();
    residual = OptionalTensor("residual");
  }
};

struct Conv2dMaxPool : Convolution {
  static constexpr char kName[] = "fused_conv2d_maxpool";

  explicit Conv2dMaxPool(const Arguments& arguments) : Convolution{arguments} {
    ReadFilters();
    ReadPool();
  }
};

}  // namespace ascend_ops::ops
