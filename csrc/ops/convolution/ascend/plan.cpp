#include "ops/convolution/ascend/plan.h"

#include "ascend/strided_copy/plan.h"
#include "ops/convolution/ascend/tile_fit.h"

namespace ascend_ops {
namespace {

ConvAxis AxisOf(const ConvCall& call, int dim) {
  ConvAxis axis{};
  axis.conv = call.conv_sizes[dim];
  axis.pooled = call.pooled_sizes[dim];
  axis.filter = call.weight.sizes[2 + dim];
  axis.stride = call.stride[dim];
  axis.dilation = call.dilation[dim];
  axis.pool = call.pool[dim];
  axis.pool_stride = call.pool_stride[dim];
  axis.pool_padding = call.pool_padding[dim];
  axis.padded = call.x.sizes[2 + dim] + call.padding[2 * dim] + call.padding[2 * dim + 1];
  return axis;
}

// All of a tiling that the call alone decides.
ConvTiling Untiled(const ConvCall& call, const RowFold& fold, bool depthwise) {
  ConvTiling tiling{};
  tiling.rows = AxisOf(call, 0);
  tiling.cols = AxisOf(call, 1);
  if (fold.filter_rows > 1) {
    tiling.rows.padded = tiling.rows.conv;
    tiling.rows.filter = tiling.rows.stride = tiling.rows.dilation = 1;
  }
  // The images lie one under the other, and a tile's stride must land on the next one's first row.
  tiling.rows.padded = AlignUp(tiling.rows.padded, tiling.rows.stride);
  tiling.image_conv_rows = std::min(tiling.rows.padded / tiling.rows.stride, kMaxTilePixels);
  tiling.images = call.x.sizes[0];
  tiling.counts[0] = depthwise ? 1 : call.groups;
  const int64_t channels = call.x.sizes[1] / tiling.counts[0] * fold.filter_rows;
  tiling.blocks = CeilDiv(channels * call.x.elem_bytes, kBlockBytes);
  tiling.filters = call.weight.sizes[0] / tiling.counts[0];

  tiling.dtype = call.x.dtype;
  tiling.depthwise = depthwise;
  tiling.hf32 = tiling.dtype == DType::kFloat32 && call.fast_math && !depthwise;
  tiling.rounds_first =
      tiling.dtype == DType::kFloat16 && !depthwise && call.activation <= Activation::kRelu;
  return tiling;
}

int64_t PackedXBytes(const ConvTiling& conv) {
  return CheckedProduct(
      {conv.counts[0], conv.blocks, conv.images, conv.rows.padded, conv.cols.padded, kBlockBytes},
      "x, padded,");
}

int64_t PackedWeightBytes(const ConvTiling& conv) {
  return CheckedProduct({conv.counts[0], conv.blocks, conv.rows.filter, conv.cols.filter,
                         AlignUp(conv.depthwise ? 1 : conv.filters, kFractalRows), kBlockBytes},
                        "weight");
}

// Completes a tiling that describes only the call with the sizes of tiles, stages and pieces.
Fastest<ConvTiling> SearchTiles(ConvTiling t, const Chip& chip) {
  struct Height {
    int64_t rows;
    int64_t images;
  };
  std::vector<Height> heights;
  for (int64_t rows : EvenSizes(t.rows.pooled, kMaxTilePixels)) {
    for (int64_t images : EvenSizes(t.images, rows < t.rows.pooled ? 1 : kMaxTilePixels)) {
      heights.push_back({rows, images});
    }
  }
  Fastest<ConvTiling> best;
  const auto fits = [&](int64_t filter_fractals, int64_t cols, const Height& height) {
    t.tile_filters = filter_fractals * kFractalRows;
    t.tile_images = height.images;
    t.rows.tile_pooled = height.rows;
    t.cols.tile_pooled = cols;
    const TileShape shape(t, chip);
    if (shape.pixels > kMaxTilePixels) return false;
    t.counts[1] = CeilDiv(t.filters, t.tile_filters);
    t.counts[2] = CeilDiv(t.images, height.images);
    t.counts[3] = CeilDiv(t.rows.pooled, height.rows);
    t.counts[4] = CeilDiv(t.cols.pooled, cols);
    t.tiles = t.counts[0] * t.counts[1] * t.counts[2] * t.counts[3] * t.counts[4];
    return best.Offer(t, (t.depthwise ? FitDepthwiseTile : FitCubeTile)(t, shape));
  };
  const auto fills_fractals = [&](int64_t cols) {
    return ConvSpan(t.cols, cols) % kFractalRows == 0;
  };
  const int64_t most_fractals = t.depthwise ? 1 : kMaxTileFilters / kFractalRows;
  Sweep(fits, EvenSizes(CeilDiv(t.filters, kFractalRows), most_fractals),
        EvenSizes(t.cols.pooled, kMaxTilePixels, fills_fractals), heights);
  return best;
}

Fastest<ConvTiling> RememberedSearch(const ConvTiling& call, const Chip& chip) {
  // Sizes that pass these checks cannot overflow the search.
  PackedXBytes(call);
  PackedWeightBytes(call);
  return Remembered(KeyOf(call), chip, [&] { return SearchTiles(call, chip); });
}

std::pair<RowFold, ConvTiling> ChooseMethod(const ConvCall& call, const Chip& chip) {
  const int64_t groups = call.groups;
  if (groups > 1 && call.x.sizes[1] == groups && call.weight.sizes[0] == groups) {
    const auto depthwise = RememberedSearch(Untiled(call, kNoRowFold, true), chip);
    if (depthwise.found()) return {kNoRowFold, depthwise.plan};
  }
  const RowFold fold = ChooseRowFold(call);
  const auto on_cube = RememberedSearch(Untiled(call, fold, false), chip);
  if (!on_cube.found()) {
    Refuse("pool, stride, dilation and weight's width are too large together for an NPU: the part ",
           "of x under one filter row, over one pool window, must fit half of L1");
  }
  return {fold, on_cube.plan};
}

void SetEpilogue(ConvTiling& conv, const ConvCall& call) {
  conv.has_bias = call.bias.has_value();
  conv.activation = call.activation;
  conv.negative_slope = static_cast<float>(call.negative_slope);
  // A slope of 0 makes NaN of -inf, which the pool would have dropped.
  const bool rises = conv.activation == Activation::kLeakyRelu
                         ? conv.negative_slope > 0 && std::isfinite(conv.negative_slope)
                         : conv.activation <= Activation::kRelu;
  conv.activates_first = !rises;
}

std::string Describe(const ConvTiling& conv) {
  const std::string tile = Text("\n  tile: ", conv.tile_images, " x ", conv.tile_filters, " x ",
                                conv.rows.tile_pooled, " x ", conv.cols.tile_pooled, " outputs");
  if (conv.depthwise) {
    return Text("depthwise_conv_pool: ", conv.tiles, " tiles on ", conv.cores, " vector cores",
                tile);
  }
  return Text("conv_pool: ", conv.tiles, " tiles on ", conv.cores, " cube cores",
              conv.hf32 ? ", in HF32" : "", tile,                                           //
              "; ", conv.cube.l0c_slots, " x ", conv.cube.l0c_slot_bytes, " bytes of L0C",  //
              "\n  stage: ", conv.stage_blocks, " of ", conv.blocks, " channel blocks, ",
              conv.stage_filter_rows, " of ", conv.rows.filter, " filter rows; ",
              conv.cube.l1_slots, " x ", conv.stage_bytes, " bytes of L1",       //
              "\n  step: ", conv.cube.step_elems, " terms of the sum per Mmad",  //
              "\n  piece: ", conv.piece_filters, " filters per pass of a vector core, ",
              conv.ring_slot_bytes ? "through a ring in GM" : "straight from L0C");
}

}  // namespace

void AddConv2dMaxPool(Executor& executor, ConvCall call, const Outputs& outputs) {
  const DeviceAddress& out = outputs[0].address;
  auto [fold, conv] = ChooseMethod(call, executor.chip());
  SetEpilogue(conv, call);

  // A missing bias or ring is never touched, but a launch takes an address.
  const int64_t bias_bytes = conv.counts[0] * AlignUp(conv.filters, kFractalRows) * sizeof(float);
  const DeviceAddress x = executor.Reserve(PackedXBytes(conv));
  const DeviceAddress weight = executor.Reserve(PackedWeightBytes(conv));
  const DeviceAddress bias = call.bias ? executor.Reserve(bias_bytes) : out;
  const int64_t rings_bytes = int64_t{kRingSlots} * conv.cores * conv.ring_slot_bytes;
  const DeviceAddress rings = rings_bytes > 0 ? executor.Reserve(rings_bytes) : out;

  // Packing follows any stride between images and channels, but no other.
  if (!call.x.IsContiguous(2)) call.x = CopyToWorkspace(executor, call.x);
  if (!call.weight.IsContiguous()) call.weight = CopyToWorkspace(executor, call.weight);
  if (call.bias && !call.bias->IsContiguous()) call.bias = CopyToWorkspace(executor, *call.bias);

  const PackTiling pack = PlanPack(call, fold, conv, executor.chip());
  executor.Add([pack] { return Describe(pack); }, LaunchConvPack, pack, call.x.address,
               call.weight.address, call.bias ? call.bias->address : out, x, weight, bias);
  const auto describe = [conv = conv] { return Describe(conv); };
  if (conv.depthwise)
    return executor.Add(describe, LaunchDepthwiseConvPool, conv, x, weight, bias, out);
  executor.Add(describe, LaunchConvPool, conv, x, weight, bias, rings, out);
}

}  // namespace ascend_ops
