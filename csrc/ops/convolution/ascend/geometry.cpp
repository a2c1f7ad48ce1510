// From a call to the part of its tiling that no search decides.
#include <utility>

#include "ops/convolution/ascend/pitches.h"
#include "ops/convolution/ascend/plan.h"
#include "ops/convolution/ascend/tile_fit.h"

namespace ascend_ops {
namespace {

constexpr int64_t kMaxLoad3dPadding = 255;
constexpr int64_t kAmpleRingBytes = 8 * kMiB;

ConvAxis AxisOf(const ConvCall& call, int dim) {
  ConvAxis axis{};
  axis.size = call.x.sizes[2 + dim];
  axis.pad_before = call.padding[2 * dim];
  axis.conv = call.conv_sizes[dim];
  axis.pooled = call.pooled_sizes[dim];
  axis.filter = call.weight.sizes[2 + dim];
  axis.stride = call.stride[dim];
  axis.dilation = call.dilation[dim];
  axis.pool = call.pool[dim];
  axis.pool_stride = call.pool_stride[dim];
  axis.pool_padding = call.pool_padding[dim];
  axis.padded = axis.size + axis.pad_before + call.padding[2 * dim + 1];
  return axis;
}

void DescribePackedX(ConvTiling& t, const RowFold& fold) {
  if (fold.filter_rows > 1) {
    t.rows.padded = t.rows.conv;
    t.rows.filter = t.rows.stride = t.rows.dilation = 1;
  }
  t.rows.padded = AlignUp(t.rows.padded, t.rows.stride);
  for (ConvAxis* axis : {&t.rows, &t.cols}) {
    axis->size = axis->padded;
    for (int64_t* counted : {t.channel.counted_begin, t.channel.counted_end}) {
      counted[axis == &t.cols] += axis->pad_before;
    }
    axis->pad_before = 0;
  }
  const int64_t plane_pixels = CheckedProduct({t.images, t.rows.size, t.cols.size}, "x, padded,");
  CheckedProduct({t.counts[0], t.blocks, plane_pixels, kBlockBytes}, "x, padded,");
  const int64_t row_bytes = t.cols.size * kBlockBytes;
  t.x = {t.rows.size * row_bytes, plane_pixels * ElemBytes(t.dtype), row_bytes, kBlockBytes};
}

void DescribeChannelsLastX(ConvTiling& t, const TensorView& x) {
  t.x = PitchesOf(x);
  // Under a filter of one pixel, a stride only selects pixels, as a longer pitch does.
  for (const auto& [axis, pitch] : {std::pair{&t.rows, &t.x.row}, std::pair{&t.cols, &t.x.col}}) {
    if (axis->filter > 1 || axis->padded > axis->size) continue;
    if (axis->conv > 1) *pitch *= axis->stride;
    axis->stride = 1;
    axis->size = axis->padded = axis->conv;
  }
  // Neighbouring images of a tile share the zeros between them.
  ConvAxis& rows = t.rows;
  const int64_t shared = std::min(rows.pad_before, rows.padded - rows.size - rows.pad_before);
  rows.padded = std::max(AlignUp(rows.padded - shared, rows.stride), rows.conv * rows.stride);
}

void DescribeOutput(ConvTiling& t, const ConvCall& call) {
  t.has_residual = call.residual.has_value();
  if (call.residual) t.residual = PitchesOf(*call.residual);
  t.out_is_planar = IsPlanar(call.out) && call.upsample == ConvCall::Pair{1, 1};
  if (!t.out_is_planar && !IsChannelsLast(call.out)) {
    Refuse("out must be channels-last, or planar if nothing is upsampled, got strides ",
           call.out.strides);
  }
  t.out = PitchesOf(call.out);
  t.code_bytes = call.choices ? call.choices->elem_bytes : 0;
  t.keeps_sums = call.sums.has_value();
  if (Keeps(t)) {
    const int64_t col = call.weight.sizes[0], row = t.cols.pooled * col;
    t.kept = {t.rows.pooled * row, 1, row, col};
  }
  t.spread_cols = call.Spreads() ? call.upsample[1] : 0;
  for (const auto& [dim, pitch] : {std::pair{0, &t.out.row}, std::pair{1, &t.out.col}}) {
    t.copies[dim] = call.Spreads() ? 1 : call.upsample[dim];
    t.copy_step_bytes[dim] = *pitch;
    *pitch *= call.upsample[dim];
  }
}

void DescribeArithmetic(ConvTiling& t, const ConvCall& call) {
  t.scales_bytes = call.scale ? kMaxTileFilters * sizeof(float) : 0;
  t.has_bias = call.bias.has_value();
  t.hf32 = t.dtype == DType::kFloat32 && call.fast_math && !t.depthwise;
  const Activation activation = t.activation = call.activation;
  const bool is_leaky = activation == Activation::kLeakyRelu;
  t.negative_slope = is_leaky ? static_cast<float>(call.negative_slope) : 0;
  const bool clamps = activation <= Activation::kRelu || activation == Activation::kRelu6;
  // A slope of 0 makes NaN of -inf, which the pool would have dropped.
  t.activates_first = is_leaky ? !(t.negative_slope > 0 && std::isfinite(t.negative_slope))
                               : !clamps && activation != Activation::kSigmoid &&
                                     activation != Activation::kHardsigmoid;
  t.rounds_first = t.dtype == DType::kFloat16 && clamps && !call.residual && !call.scale &&
                   !Keeps(t) && (!t.depthwise || t.channel.window == Window::kCopied);
}

void SetImageRows(ConvTiling& t) {
  t.image_conv_rows = std::min(t.rows.padded / t.rows.stride, kMaxTilePixels);
}

}  // namespace

bool CubeCanRead(const ConvCall& call) {
  for (const int side : {0, 1, 2, 3}) {
    const int64_t reach = (call.weight.sizes[2 + side / 2] - 1) * call.dilation[side / 2];
    // Every window must meet x, as Load3D does nothing for an empty image.
    if (call.padding[side] > std::min(reach, kMaxLoad3dPadding)) return false;
  }
  return PitchesOf(call.x).col / call.x.elem_bytes <= kMaxNdPitchElems / call.stride[1];
}

ConvTiling Untiled(const ConvCall& call, const ConvMethod& method) {
  ConvTiling t{};
  t.dtype = call.x.dtype;
  t.depthwise = method.depthwise;
  t.x_is_packed = method.packs_x;
  t.code_is_cached = call.follows_its_kernel && call.packed_rows > 0 && !method.packs_x;
  t.spare_parts = 1;
  t.rows = AxisOf(call, 0);
  t.cols = AxisOf(call, 1);
  t.images = call.x.sizes[0];
  t.counts[0] = t.depthwise ? 1 : call.groups;
  t.channels = t.depthwise ? call.x.sizes[1] : call.weight.sizes[1] * method.fold.filter_rows;
  t.blocks = CeilDiv(t.channels * call.x.elem_bytes, kBlockBytes);
  t.filters = call.weight.sizes[0] / t.counts[0];
  if (call.channel) {
    t.channel = *call.channel;
  } else if (t.depthwise) {
    t.channel.window = Window::kWeighted;
    t.channel.weight_elem_bytes = call.x.elem_bytes;
    t.channel.weight_tap_bytes = t.blocks * kBlockBytes;
  }
  method.packs_x ? DescribePackedX(t, method.fold) : DescribeChannelsLastX(t, call.x);
  SetImageRows(t);
  const int64_t packed_bytes = method.packs_x ? PackedXBytes(t) : 0;
  t.spare_ring_bytes = std::clamp<int64_t>(std::max<int64_t>(call.scratch_bytes, 0) - packed_bytes,
                                           0, kAmpleRingBytes);
  DescribeOutput(t, call);
  DescribeArithmetic(t, call);
  return t;
}

ConvTiling Flattened(ConvTiling t) {
  for (const ConvAxis& axis : {t.rows, t.cols}) {
    const bool is_pointwise = axis.filter == 1 && axis.stride == 1 && axis.size == axis.conv;
    if (!is_pointwise || Pools(axis) || t.channel.window == Window::kAveraged) return t;
  }
  std::vector<Pitches*> tensors = {&t.x, &t.out};
  if (t.has_residual) tensors.push_back(&t.residual);
  if (Keeps(t)) tensors.push_back(&t.kept);
  const auto join = [&](int64_t& outer_count, int64_t Pitches::* outer, ConvAxis& axis,
                        int64_t Pitches::* inner) {
    for (const Pitches* each : tensors) {
      if (outer_count > 1 && each->*outer != axis.size * (each->*inner)) return;
    }
    axis.size *= std::exchange(outer_count, 1);
    for (Pitches* each : tensors) each->*outer = axis.size * (each->*inner);
  };
  join(t.rows.size, &Pitches::row, t.cols, &Pitches::col);
  if (t.channel.weight_image_bytes == 0) join(t.images, &Pitches::image, t.rows, &Pitches::row);
  join(t.rows.size, &Pitches::row, t.cols, &Pitches::col);
  for (ConvAxis* axis : {&t.rows, &t.cols}) axis->padded = axis->conv = axis->pooled = axis->size;
  SetImageRows(t);
  return t;
}

}  // namespace ascend_ops
