#include "ops/conv2d_maxpool/plan.h"

#include <algorithm>
#include <array>
#include <map>

#include "aclnn/arithmetic.h"
#include "ops/conv2d_maxpool/tile_search.h"
#include "ops/strided_copy/plan.h"

namespace ascend_ops {
namespace {

// Packing fewer pixels at once costs more in instructions than a further core saves.
constexpr int64_t kMinPackPixels = 128;
constexpr size_t kMaxRememberedTilings = 256;

ConvAxis AxisOf(const ConvCall& call, int dim) {
  const auto& options = call.options;
  ConvAxis axis{};
  axis.conv = call.conv_sizes[dim];
  axis.pooled = call.pooled_sizes[dim];
  axis.filter = call.weight.sizes[2 + dim];
  axis.stride = options.stride[dim];
  axis.dilation = options.dilation[dim];
  axis.pool = options.pool[dim];
  axis.pool_stride = options.poolStride[dim];
  axis.pool_padding = options.poolPadding[dim];
  axis.padded = call.x.sizes[2 + dim] + options.padding[2 * dim] + options.padding[2 * dim + 1];
  return axis;
}

// All of a tiling that the call alone decides.
ConvTiling Untiled(const ConvCall& call) {
  ConvTiling tiling{};
  tiling.counts[0] = call.options.groups;
  tiling.rows = AxisOf(call, 0);
  tiling.cols = AxisOf(call, 1);
  // The images lie one under the other, and a tile's stride must land on the next one's first row.
  tiling.rows.padded = AlignUp(tiling.rows.padded, tiling.rows.stride);
  tiling.image_conv_rows = std::min(tiling.rows.padded / tiling.rows.stride, kMaxTilePixels);
  tiling.images = call.x.sizes[0];
  tiling.blocks = CeilDiv(call.weight.sizes[1] * call.x.elem_bytes, kBlockBytes);
  tiling.filters = call.weight.sizes[0] / call.options.groups;
  tiling.dtype = KernelDType(call.x, false);
  tiling.hf32 = tiling.dtype == DType::kFloat32 && call.options.fastMath != 0;
  return tiling;
}

// The search takes longer than many kernels run, and programs repeat their shapes.
ConvTiling RememberedSearch(const ConvTiling& call, const Chip& chip) {
  Sizes key = {call.counts[0],  call.images,       call.blocks,
               call.filters,    call.hf32,         static_cast<int64_t>(call.dtype),
               chip.cube_cores, chip.vector_cores, reinterpret_cast<intptr_t>(chip.name)};
  for (const ConvAxis& axis : {call.rows, call.cols}) {
    key.insert(key.end(), {axis.padded, axis.conv, axis.pooled, axis.pool_stride, axis.filter,
                           axis.stride, axis.dilation, axis.pool, axis.pool_padding});
  }
  thread_local std::map<Sizes, ConvTiling> remembered;
  if (const auto found = remembered.find(key); found != remembered.end()) return found->second;
  if (remembered.size() == kMaxRememberedTilings) remembered.clear();
  return remembered.emplace(std::move(key), SearchTiles(call, chip)).first->second;
}

PackTiling PlanPack(const ConvCall& call, const ConvTiling& conv, const Chip& chip) {
  const TensorView& x = call.x;
  const int64_t groups = call.options.groups;
  PackTiling pack{};
  pack.rows = {x.sizes[2], call.options.padding[0], conv.rows.padded, 1};
  pack.cols = {x.sizes[3], call.options.padding[2], conv.cols.padded, 1};
  pack.image_pitch_bytes = x.strides[0] * x.elem_bytes;
  pack.channel_pitch_bytes = x.strides[1] * x.elem_bytes;
  pack.channels = call.weight.sizes[1];
  pack.filters = conv.filters;
  pack.taps = conv.rows.filter * conv.cols.filter;
  pack.elem_bytes = x.elem_bytes;
  pack.slot_bytes = AlignDown((chip.arch.ub_bytes - kReservedUbBytes - kZerosBytes) / kConvUbSlots,
                              kFractalBytes);

  const int64_t planes = conv.images * groups * conv.blocks;
  const int64_t pixels =
      std::clamp<int64_t>(CeilDiv(planes * pack.rows.size * pack.cols.size, chip.vector_cores),
                          kMinPackPixels, kPackPixels);
  pack.cols.part = EvenPart(pack.cols.size, pixels);
  if (pack.cols.part == pack.cols.size) {
    pack.rows.part = EvenPart(pack.rows.size, pixels / pack.cols.size);
  }
  const int64_t x_counts[] = {conv.images, groups, conv.blocks,
                              CeilDiv(pack.rows.size, pack.rows.part),
                              CeilDiv(pack.cols.size, pack.cols.part)};
  std::copy(std::begin(x_counts), std::end(x_counts), pack.x_counts);
  pack.x_items = planes * x_counts[3] * x_counts[4];

  const int64_t sixteens = CeilDiv(conv.filters, kFractalRows);
  const int64_t blocks_per_core = CeilDiv(groups * sixteens * conv.blocks, chip.vector_cores);
  pack.part_taps = std::min(pack.taps, kPackTaps);
  pack.part_blocks =
      EvenPart(conv.blocks, std::min<int64_t>(kPackTaps / pack.part_taps, blocks_per_core));
  const int64_t weight_counts[] = {groups, sixteens, CeilDiv(conv.blocks, pack.part_blocks),
                                   CeilDiv(pack.taps, pack.part_taps)};
  std::copy(std::begin(weight_counts), std::end(weight_counts), pack.weight_counts);
  pack.weight_items = groups * sixteens * weight_counts[2] * weight_counts[3];

  pack.cores = std::min<int64_t>(pack.x_items + pack.weight_items, chip.vector_cores);
  return pack;
}

std::string Describe(const PackTiling& pack) {
  return Text("conv_pack: ", pack.x_items, " parts of x (", pack.rows.part, "x", pack.cols.part,
              " pixels) and ", pack.weight_items, " of weight on ", pack.cores, " vector cores");
}

std::string Describe(const ConvTiling& conv) {
  return Text("conv_pool: ", conv.tiles, " tiles on ", conv.cores, " cube cores",
              conv.hf32 ? ", in HF32" : "",                                       //
              "\n  tile: ", conv.tile_images, " x ", conv.tile_filters, " x ",    //
              conv.rows.tile_pooled, " x ", conv.cols.tile_pooled, " outputs; ",  //
              conv.l0c_slots, " x ", conv.tile_bytes, " bytes of L0C",            //
              "\n  stage: ", conv.stage_blocks, " of ", conv.blocks, " channel blocks, ",
              conv.stage_filter_rows, " of ", conv.rows.filter, " filter rows; 2 x ",
              conv.stage_bytes, " bytes of L1",                                   //
              "\n  step: ", conv.step_fractals, " fractals of the sum per Mmad",  //
              "\n  piece: ", conv.piece_filters, " filters per pass of a vector core");
}

}  // namespace

void AddConv2dMaxPool(Executor& executor, ConvCall call, const DeviceAddress& out) {
  const ConvTiling untiled = Untiled(call);
  const int64_t group_blocks = call.options.groups * untiled.blocks;
  const DeviceAddress packed_x = executor.Reserve(CheckedProduct(
      {group_blocks, untiled.images, untiled.rows.padded, untiled.cols.padded, kBlockBytes},
      "x, padded,"));
  const DeviceAddress packed_weight =
      executor.Reserve(CheckedProduct({group_blocks, untiled.rows.filter, untiled.cols.filter,
                                       AlignUp(untiled.filters, kFractalRows), kBlockBytes},
                                      "weight"));

  ConvTiling conv = RememberedSearch(untiled, executor.chip());
  conv.has_bias = call.bias.has_value();
  conv.activation = static_cast<Activation>(call.options.activation);
  conv.negative_slope = static_cast<float>(call.options.negativeSlope);
  const DeviceAddress rings = executor.Reserve(int64_t{2} * conv.cores * conv.tile_bytes);

  // Packing follows any stride between images and channels, but no other.
  if (!call.x.IsContiguous(2)) call.x = CopyToWorkspace(executor, call.x);
  if (!call.weight.IsContiguous()) call.weight = CopyToWorkspace(executor, call.weight);
  if (call.bias && !call.bias->IsContiguous()) call.bias = CopyToWorkspace(executor, *call.bias);

  const PackTiling pack = PlanPack(call, conv, executor.chip());
  executor.Add({[pack] { return Describe(pack); },
                [=, x = call.x.address, weight = call.weight.address](uint8_t* workspace,
                                                                      aclrtStream stream) {
                  LaunchConvPack(pack, x.Resolve(workspace), weight.Resolve(workspace),
                                 packed_x.Resolve(workspace), packed_weight.Resolve(workspace),
                                 stream);
                }});
  // A missing bias is never read, but a launch takes an address.
  const DeviceAddress bias = call.bias ? call.bias->address : out;
  executor.Add({[conv] { return Describe(conv); },
                [=](uint8_t* workspace, aclrtStream stream) {
                  LaunchConvPool(conv, packed_x.Resolve(workspace),
                                 packed_weight.Resolve(workspace), bias.Resolve(workspace),
                                 rings.Resolve(workspace), out.Resolve(workspace), stream);
                }});
}

}  // namespace ascend_ops
