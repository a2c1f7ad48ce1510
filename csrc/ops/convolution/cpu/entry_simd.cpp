// Puts a checked call in the terms of the CPU's planner.
#include <cmath>

#include "cpu/kernel.h"
#include "ops/convolution/cpu/conv.h"
#include "ops/convolution/op.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {
namespace {

// No allocation would stop a call past this, as a huge pool leaves a small result.
constexpr int64_t kMaxPaddedPixels = 1 << 30;

// A 16-bit image has the same bits in any batch, so its method is chosen for this one.
constexpr int64_t kTypicalImages = 8;

// The c of docs/operators.md.
double AllowedError(const ConvProblem& problem, bool fast_math) {
  if (fast_math) return 1e-4;
  if (problem.dtype != DType::kFloat32) return 1e-5;
  return 1e-6 * std::max(1.0, std::sqrt(problem.group_channels * problem.taps()) / 12);
}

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

Strides StridesOf(const TensorView& x) {
  const int64_t* end = x.strides.data() + x.rank();
  return {x.rank() == 4 ? end[-4] : 0, end[-3], end[-2], end[-1]};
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
  problem.weight = StridesOf(call.weight);
  problem.out = StridesOf(out);
  problem.bias_stride = call.bias ? call.bias->strides[0] : 0;
  problem.activation = call.activation;
  problem.large_tiles = call.fast_math;
  problem.direct = call.algorithm == ops::Convolution::Algorithm::kDirect;
  problem.method_images = problem.dtype == DType::kFloat32 ? problem.images : kTypicalImages;
  problem.allowed_roundings = AllowedError(problem, call.fast_math) * 0x1p24;
  problem.negative_slope = call.negative_slope;
  if (__int128{problem.rows.conv_size} * problem.columns.conv_size >
      __int128{problem.rows.in_size} * problem.columns.in_size + kMaxPaddedPixels) {
    Refuse("padding must add at most ", kMaxPaddedPixels, " outputs to an image on the CPU, got ",
           Sizes(call.padding.begin(), call.padding.end()), " (top, bottom, left, right)");
  }
  ConvCall result{call.x.address.Resolve(), call.weight.address.Resolve(),
                  call.bias ? call.bias->address.Resolve() : nullptr, out.address.Resolve(),
                  problem};
  if (call.residual) {
    result.residual = call.residual->address.Resolve();
    result.residual_strides = StridesOf(*call.residual);
  }
  return result;
}

template <typename Definition>
bool Compute(const Definition& call, const Outputs& outputs, int threads) {
  if (!IsFloatType(call.x.dtype)) return false;
  RunConvolution(CallOf(call, outputs[0], threads));
  return true;
}

// For tests: leaves the plan, as JSON, where an error's message would be.
template <typename Definition>
bool ShowPlan(const Definition& call, const Outputs& outputs, int threads) {
  LastError() = DescribeConvolution(CallOf(call, outputs[0], threads));
  return true;
}

constexpr auto Plain = Compute<ops::Conv2d>, PlainPlan = ShowPlan<ops::Conv2d>;
constexpr auto Pooled = Compute<ops::Conv2dMaxPool>, PooledPlan = ShowPlan<ops::Conv2dMaxPool>;

ASCEND_OPS_CPU_KERNEL(ops::Conv2d::kName, ops::Conv2d, Plain);
ASCEND_OPS_CPU_KERNEL("plan of conv2d", ops::Conv2d, PlainPlan);
ASCEND_OPS_CPU_KERNEL(ops::Conv2dMaxPool::kName, ops::Conv2dMaxPool, Pooled);
ASCEND_OPS_CPU_KERNEL("plan of fused_conv2d_maxpool", ops::Conv2dMaxPool, PooledPlan);

}  // namespace
}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
