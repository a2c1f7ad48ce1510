// Chooses a convolution's kernel and tiles, and adds its launches.
#include "ops/convolution/ascend/plan.h"

#include "ops/convolution/ascend/pitches.h"
#include "ops/convolution/ascend/tile_fit.h"

namespace ascend_ops {
namespace {

int64_t PackedWeightBytes(const ConvTiling& conv) {
  return CheckedProduct({conv.counts[0], conv.blocks, conv.rows.filter, conv.cols.filter,
                         conv.depthwise ? 1 : AlignUp(conv.filters, kFractalRows), kBlockBytes},
                        "weight");
}

Sizes TileWidths(const ConvAxis& cols) {
  const auto fills_fractals = [&](int64_t width) {
    return ConvSpan(cols, width) % kFractalRows == 0;
  };
  Sizes widths = EvenSizes(cols.pooled, kMaxTilePixels, fills_fractals);
  // A long row is cut evenly by nearly any width.
  if (cols.pool_stride == 1 && cols.pooled > kMaxTilePixels) {
    const auto is_ragged = [&](int64_t width) { return width > 1 && !fills_fractals(width); };
    widths.erase(std::remove_if(widths.begin(), widths.end(), is_ragged), widths.end());
  }
  return widths;
}

// Completes an untiled tiling with the sizes of tiles, stages and pieces.
Fastest<ConvTiling> SearchTiles(ConvTiling t, const Chip& chip) {
  struct Height {
    int64_t rows;
    int64_t images;
  };
  const bool stacks = t.channel.weight_image_bytes == 0 && t.channel.window != Window::kAveraged;
  std::vector<Height> heights;
  for (int64_t rows : EvenSizes(t.rows.pooled, kMaxTilePixels)) {
    for (int64_t images :
         EvenSizes(t.images, stacks && rows == t.rows.pooled ? kMaxTilePixels : 1)) {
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
    const Fastest<ConvTiling> fitted = (t.depthwise ? FitChannelTile : FitCubeTile)(t, shape);
    best.Offer(fitted);
    return fitted.found();
  };
  const int64_t most_fractals = t.depthwise && t.x_is_packed ? 1 : kMaxTileFilters / kFractalRows;
  // Whole repeats and lines of a channels-last tensor may be worth a ragged last tile.
  const auto is_aligned = [&](int64_t fractals) { return !t.x_is_packed && fractals % 4 == 0; };
  Sweep(fits, EvenSizes(CeilDiv(t.filters, kFractalRows), most_fractals, is_aligned),
        TileWidths(t.cols), heights);
  return best;
}

struct Candidate {
  ConvMethod method;
  ConvTiling tiling;
};

Fastest<Candidate> Try(const ConvCall& call, const ConvMethod& method, const Chip& chip) {
  const ConvTiling untiled = Flattened(Untiled(call, method));
  PackedWeightBytes(untiled);  // Sizes that pass its check cannot overflow the search.
  const auto found = Remembered(KeyOf(untiled), chip, [&] { return SearchTiles(untiled, chip); });
  return {{method, found.plan}, found.cycles};
}

Candidate Choose(const ConvCall& call, const Chip& chip) {
  const bool is_channels_last = IsChannelsLast(call.x) && !IsPlanar(call.x);
  if (call.Spreads()) {
    const Fastest<Candidate> found =
        CubeCanRead(call) ? Try(call, {false, false}, chip) : Fastest<Candidate>{};
    if (!found.found())
      Refuse("x must have at most ", kMaxNdPitchElems, " channels in a layer that spreads");
    return found.plan;
  }
  Fastest<Candidate> best;
  if (call.channel || (IsDepthwise(call) && call.packed_rows == 0)) {
    best = Try(call, {true, !is_channels_last}, chip);
  }
  if (best.found()) return best.plan;
  if (call.channel) Refuse("the pixels of x under one output must fit an NPU's vector core");

  const RowFold fold = call.packed_rows == 0   ? ChooseRowFold(call)
                       : call.packed_rows == 1 ? kNoRowFold
                                               : RowFoldOf(call);
  if (fold.filter_rows < call.packed_rows) Refuse("folded_rows must span at most 64 rows of x");
  if (is_channels_last && call.packed_rows <= 1 && CubeCanRead(call)) {
    best = Try(call, {false, false}, chip);
  }
  if (!best.found() || fold.filter_rows > 1) {
    Fastest<Candidate> packed = Try(call, {false, true, fold}, chip);
    // Packing x starts every vector core, and so does a copy before it.
    const Costs& costs = CostsOf(chip);
    packed.cycles += (CanPackX(call, fold, chip) ? 1 : 2) * chip.vector_cores * costs.vector_start;
    best.Offer(packed);
  }
  if (!best.found()) {
    Refuse("pool, stride, dilation and weight's width are too large together for an NPU: the part ",
           "of x under one filter row, over one pool window, must fit half of L1");
  }
  return best.plan;
}

std::string Describe(const ConvTiling& conv) {
  const std::string tile = Text("\n  tile: ", conv.tile_images, " x ", conv.tile_filters, " x ",
                                conv.rows.tile_pooled, " x ", conv.cols.tile_pooled, " outputs");
  if (conv.depthwise) {
    return Text("depthwise_conv_pool: ", conv.tiles, " tiles on ", conv.cores, " vector cores",
                tile);
  }
  const std::string piece =
      conv.route == ConvRoute::kDirect
          ? "none, as Fixpipe stores the result"
          : Text(conv.route == ConvRoute::kPixelPieces ? Text(conv.piece_pixels, " pixels")
                                                       : Text(conv.piece_filters, " filters"),
                 " per pass of a vector core, ",
                 conv.ring_slot_bytes ? "through a ring in GM" : "straight from L0C");
  return Text("conv_pool: ", conv.tiles, " tiles on ", conv.cores, " cube cores",
              conv.spare_parts > 1 ? Text(", the spare ones in ", conv.spare_parts, " parts") : "",
              conv.hf32 ? ", in HF32" : "", tile,                                           //
              "; ", conv.cube.l0c_slots, " x ", conv.cube.l0c_slot_bytes, " bytes of L0C",  //
              "\n  stage: ", conv.stage_blocks, " of ", conv.blocks, " channel blocks, ",
              conv.stage_filter_rows, " of ", conv.rows.filter, " filter rows; ",
              conv.cube.l1_slots, " x ", conv.stage_bytes, " bytes of L1",  //
              "\n  step: ", conv.cube.step_elems, " terms of the sum per Mmad, in ",
              conv.cube.l0_slots, " slots",  //
              "\n  piece: ", piece);
}

// Adds the launch that packs whatever needs it, and points the call at the packed tensors.
void Pack(Executor& executor, ConvCall& call, const ConvMethod& method) {
  const bool packs_weight = call.packed_rows == 0 && !call.channel;
  if (!packs_weight && !method.packs_x) return;
  const ConvTiling conv = Untiled(call, method);
  // A launch takes an address even for what it never touches.
  DeviceAddress x = call.x.address, weight = call.weight.address, bias = call.out.address;
  if (method.packs_x) {
    x = executor.Reserve(PackedXBytes(conv));
    if (!CanPackX(call, method.fold, executor.chip())) call.x = CopyToWorkspace(executor, call.x);
  }
  if (packs_weight) {
    weight = executor.Reserve(PackedWeightBytes(conv));
    if (!CanPackWeight(call.weight, method.fold, conv))
      call.weight = CopyToWorkspace(executor, call.weight);
  }
  if (call.bias) bias = call.bias->address;
  if (call.bias && packs_weight) {
    bias = executor.Reserve(conv.counts[0] * AlignUp(conv.filters, kFractalRows) * sizeof(float));
    if (!call.bias->IsContiguous()) call.bias = CopyToWorkspace(executor, *call.bias);
  }
  const PackTiling pack = PlanPack(call, method.fold, conv, packs_weight, executor.chip());
  executor.Add([pack] { return Describe(pack); }, LaunchConvPack, pack, call.x.address,
               call.weight.address, call.bias ? call.bias->address : bias, x, weight, bias);
  call.x.address = x;
  call.weight.address = weight;
  if (call.bias) call.bias->address = bias;
}

}  // namespace

bool IsDepthwise(const ConvCall& call) {
  return call.groups > 1 && call.x.sizes[1] == call.groups && call.weight.sizes[0] == call.groups;
}

double ConvCycles(const ConvCall& call, const ConvMethod& method, const Chip& chip) {
  return Try(call, method, chip).cycles;
}

void AddConvolution(Executor& executor, ConvCall call) {
  call.out.Unsqueeze(4);
  if (call.Spreads() && !IsChannelsLast(call.x)) call.x = CopyToChannelsLast(executor, call.x);
  if (call.residual && !IsChannelsLast(*call.residual)) {
    call.residual = CopyToChannelsLast(executor, *call.residual);
  }
  call.follows_its_kernel = executor.Follows(LaunchConvPool);
  const auto [method, conv] = Choose(call, executor.chip());
  Pack(executor, call, method);

  const DeviceAddress& out = call.out.address;
  const auto address = [&](const std::optional<TensorView>& view) {
    return view ? view->address : out;
  };
  const DeviceAddress bias = address(call.bias), residual = address(call.residual);
  const DeviceAddress scale = address(call.scale), shift = address(call.shift);
  const DeviceAddress choices = address(call.choices), sums = address(call.sums);
  const auto describe = [conv = conv] { return Describe(conv); };
  if (conv.depthwise) {
    return executor.Add(describe, LaunchDepthwiseConvPool, conv, call.x.address,
                        call.weight.address, bias, scale, shift, residual, out, choices, sums);
  }
  const int64_t rings_bytes = int64_t{kRingSlots} * conv.cores * conv.ring_slot_bytes;
  executor.Add(describe, LaunchConvPool, conv, call.x.address, call.weight.address, bias, scale,
               shift, residual, rings_bytes > 0 ? executor.Reserve(rings_bytes) : out, out, choices,
               sums);
}

}  // namespace ascend_ops
