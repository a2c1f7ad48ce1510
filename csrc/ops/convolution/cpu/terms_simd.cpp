#include "ops/convolution/cpu/terms.h"

#include <cmath>

#include "cpu/simd.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {
namespace {

// No allocation would stop a call past this, as a huge pool leaves a small result.
constexpr int64_t kMaxPaddedPixels = 1 << 30;

// A 16-bit image has the same bits in any batch, so its method is chosen for this one.
constexpr int64_t kTypicalImages = 8;

Axis AxisOf(const ops::Convolution& call, int dim) {
  Axis axis{};
  axis.in_size = call.x.sizes[2 + dim];
  axis.taps = call.weight.sizes[2 + dim];
  axis.stride = call.stride[dim];
  axis.dilation = call.dilation[dim];
  axis.padding_before = call.padding[2 * dim];
  axis.conv_size = call.conv_sizes[dim];
  axis.pool = call.pool[dim];
  axis.pool_stride = call.pool_stride[dim];
  axis.pool_padding = call.pool_padding[dim];
  axis.out_size = call.pooled_sizes[dim];
  return axis;
}

}  // namespace

double AllowedError(DType dtype, double terms) {
  return dtype != DType::kFloat32 ? 1e-5 : 1e-6 * std::max(1.0, std::sqrt(terms) / 12);
}

Strides StridesOf(const TensorView& x) {
  const int64_t *end = x.strides.data() + x.rank(), *sizes = x.sizes.data() + x.rank();
  const int64_t channels = sizes[-3], rows = sizes[-2], columns = sizes[-1];
  Strides strides{x.rank() == 4 ? end[-4] : 0, channels > 1 ? end[-3] : 1, end[-2], end[-1]};
  const bool has_images = x.rank() == 4 && x.sizes[0] > 1;
  if (columns == 1) {
    strides.column = strides.channel != 1 ? 1
                     : rows > 1           ? strides.row
                     : has_images         ? strides.image
                                          : channels;
  }
  if (rows == 1) strides.row = columns * strides.column;
  if (!has_images) strides.image = 0;
  return strides;
}

ConvCall CallOf(const ops::Convolution& call, const TensorView& out, int threads) {
  ConvProblem problem{};
  problem.threads = threads;
  problem.dtype = call.x.dtype;
  problem.images = call.x.sizes[0];
  problem.groups = call.groups;
  problem.group_channels = call.weight.sizes[1];
  problem.group_filters = call.weight.sizes[0] / call.groups;
  problem.rows = AxisOf(call, 0);
  problem.columns = AxisOf(call, 1);
  problem.x = StridesOf(call.x);
  if (const Sizes& weight = call.weight.strides; weight.size() == 4) {
    problem.weight = {weight[0], weight[1], weight[2], weight[3]};
  }
  problem.out = StridesOf(out);
  problem.direct = call.algorithm == ops::Convolution::Algorithm::kDirect;
  problem.largest_tile = problem.direct ? 0 : call.fast_math ? 6 : 4;
  problem.method_images = problem.dtype == DType::kFloat32 ? problem.images : kTypicalImages;
  problem.allowed_roundings =
      0x1p24 * (call.fast_math
                    ? 1e-4
                    : AllowedError(problem.dtype, problem.group_channels * problem.taps()));
  if (__int128{problem.rows.conv_size} * problem.columns.conv_size >
      __int128{problem.rows.in_size} * problem.columns.in_size + kMaxPaddedPixels) {
    Refuse("padding must add at most ", kMaxPaddedPixels, " outputs to an image on the CPU, got ",
           Sizes(call.padding.begin(), call.padding.end()), " (top, bottom, left, right)");
  }
  ConvCall result{call.x.address.Resolve(), call.weight.address.Resolve(), out.address.Resolve(),
                  problem};
  result.epilogue.activation = call.activation;
  result.epilogue.slope = static_cast<float>(call.negative_slope);
  if (call.residual) {
    result.residual = call.residual->address.Resolve();
    result.residual_strides = StridesOf(*call.residual);
  }
  return result;
}

std::vector<float> FillEpilogue(ConvCall& call, FilterValues bias, FilterValues scale,
                                FilterValues shift) {
  const int64_t filters = call.problem.filters(), pitch = RoundUp(filters, kLanes) + kLanes;
  std::vector<float> arrays((scale.data ? 3 : 1) * pitch, -0.0f);  // adding -0 changes nothing
  const auto widened = [&](FilterValues values, float* to) {
    WithFloatType(values.dtype, [&](auto element) {
      const auto* from = static_cast<const decltype(element)*>(values.data);
      for (int64_t i = 0; from && i < filters; i += kLanes) {
        const int64_t count = std::min<int64_t>(kLanes, filters - i);
        Store(to + i, LoadStrided(from + i * values.stride, values.stride, count));
      }
    });
    return to;
  };
  call.epilogue.bias = widened(bias, &arrays[0]);
  if (scale.data) {
    call.epilogue.scale = widened(scale, &arrays[pitch]);
    call.epilogue.shift = widened(shift, &arrays[2 * pitch]);
  }
  return arrays;
}

PlannedCall::PlannedCall(const ops::Convolution& layer, const TensorView& out)
    : call(CallOf(layer, out, 1)),
      bias(FilterValues::Of(layer.bias)),
      scale(FilterValues::Of(layer.scale)),
      shift(FilterValues::Of(layer.shift)) {
  call.problem.method_images = call.problem.images;
}

void SpreadOut(ConvCall& call, const std::array<int64_t, 2>& factors, int64_t index) {
  Strides& out = call.problem.out;
  const int64_t offset = index / factors[1] * out.row + index % factors[1] * out.column;
  call.out = static_cast<char*>(call.out) + offset * call.problem.element_bytes();
  out.row *= factors[0];
  out.column *= factors[1];
}

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
