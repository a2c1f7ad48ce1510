// How the first launch cuts x, the weight and the bias.
#include "ascend/host/costs.h"
#include "ops/convolution/ascend/pitches.h"
#include "ops/convolution/ascend/plan.h"

namespace ascend_ops {
namespace {

// Packing fewer pixels at once costs more in instructions than a further core saves.
constexpr int64_t kMinPackPixels = 128;
// A slot holds the rows under such a filter for all of a block's channels, one patch wide.
constexpr int64_t kMaxFoldedSpan = 64;
constexpr int64_t kPatchCols = 16;

int64_t WindowRows(const RowFold& fold, int64_t rows) {
  return (rows - 1) * fold.stride + (fold.filter_rows - 1) * int64_t{fold.dilation} + 1;
}

uint32_t SlotBytes(const Chip& chip) {
  return AlignDown((UsableUbBytes(chip.arch) - kZerosBytes) / kPackUbSlots, kFractalBytes);
}

// Whole squares, and one to spare for an odd pitch.
int64_t SeparablePixels(int64_t slot_bytes, int64_t pixel_bytes) {
  return AlignDown(slot_bytes / pixel_bytes, kPackSquarePixels) - kPackSquarePixels;
}

bool IsDenseChannelsLast(const TensorView& view) {
  const Pitches pitches = PitchesOf(view);
  return IsChannelsLast(view) && pitches.col == view.sizes[1] * view.elem_bytes &&
         pitches.row == view.sizes[3] * pitches.col;
}

void CutRuns(PackTiling& pack, int64_t pixels, int64_t elem_bytes) {
  const int64_t plane = pack.rows.size * pack.cols.size;
  pack.part_rows = 1;
  pack.part_pixels = std::min(plane, AlignUp(EvenPart(plane, pixels), kL2LineBytes / elem_bytes));
  pack.x_counts[3] = 1;
  pack.x_counts[4] = CeilDiv(plane, pack.part_pixels);
}

// Rows are padded to whole patches, and the in slot holds a window of each channel of x.
void CutFolded(PackTiling& pack, int64_t pixels, int64_t elem_bytes) {
  const RowFold& fold = pack.fold;
  const int64_t sources = std::min(pack.channels / fold.filter_rows,
                                   CeilDiv(kBlockBytes / elem_bytes - 1, fold.filter_rows) + 1);
  const int64_t window_pixels =
      pack.interleaved_channels > 1
          ? SeparablePixels(pack.slot_bytes, pack.interleaved_channels * elem_bytes)
          : pack.slot_bytes / elem_bytes / sources;
  pack.part_pixels = EvenPart(
      pack.cols.size, AlignDown(std::min(pixels, window_pixels / WindowRows(fold, 1)), kPatchCols));
  const int64_t row_pixels = AlignUp(pack.part_pixels, kPatchCols);
  const int64_t fitting = (window_pixels / row_pixels - WindowRows(fold, 1)) / fold.stride + 1;
  const bool whole_rows = pack.part_pixels == pack.cols.size;
  pack.part_rows =
      whole_rows ? EvenPart(pack.rows.size, std::min(pixels / row_pixels, fitting)) : 1;
  pack.x_counts[3] = CeilDiv(pack.rows.size, pack.part_rows);
  pack.x_counts[4] = CeilDiv(pack.cols.size, pack.part_pixels);
}

void PlanX(PackTiling& pack, const ConvCall& call, const ConvTiling& conv) {
  const TensorView& x = call.x;
  const bool folds = pack.fold.filter_rows > 1;
  pack.rows = {folds ? conv.rows.padded : x.sizes[2], folds ? 0 : call.padding[0],
               conv.rows.padded};
  pack.cols = {x.sizes[3], call.padding[2], conv.cols.padded};
  pack.image_pitch_bytes = x.strides[0] * x.elem_bytes;
  pack.channel_pitch_bytes = x.strides[1] * x.elem_bytes;
  pack.group_pitch_bytes = pack.channel_pitch_bytes * call.weight.sizes[1];

  const int64_t planes = conv.images * conv.counts[0] * conv.blocks;
  const int64_t core_pixels = CeilDiv(planes * pack.rows.size * pack.cols.size, pack.cores);
  const int64_t pixels = std::clamp<int64_t>(core_pixels, kMinPackPixels, kPackPixels);
  (folds ? CutFolded : CutRuns)(pack, pixels, x.elem_bytes);
  pack.x_counts[0] = conv.images;
  pack.x_counts[1] = conv.counts[0];
  pack.x_items = planes * pack.x_counts[3] * pack.x_counts[4];
}

void PlanWeight(PackTiling& pack, const ConvTiling& conv) {
  const int64_t groups = conv.counts[0];
  const int64_t sixteens = CeilDiv(pack.filters, kFractalRows);
  const int64_t blocks_per_core = CeilDiv(groups * sixteens * conv.blocks, pack.cores);
  pack.taps = conv.rows.filter * conv.cols.filter;
  pack.part_taps = std::min(pack.taps, kPackTaps);
  pack.part_blocks =
      EvenPart(conv.blocks, std::min<int64_t>(kPackTaps / pack.part_taps, blocks_per_core));
  if (pack.weight_is_channels_last && pack.fold.filter_rows > 1) pack.part_blocks = conv.blocks;
  // Whole blocks of a channels-last weight need no transposing, and load best as long runs.
  pack.weight_has_blocks = pack.weight_is_channels_last && pack.fold.filter_rows == 1 &&
                           pack.turning.row_step == 0 &&
                           pack.channels * ElemBytes(pack.dtype) % kBlockBytes == 0;
  if (pack.weight_has_blocks) {
    const int64_t fractals = std::min<int64_t>(kPackTaps, blocks_per_core * pack.taps);
    pack.part_blocks = EvenPart(conv.blocks, fractals);
    pack.part_taps = EvenPart(pack.taps, fractals / pack.part_blocks);
  }
  const int64_t counts[] = {groups, sixteens, CeilDiv(conv.blocks, pack.part_blocks),
                            CeilDiv(pack.taps, pack.part_taps)};
  std::copy(std::begin(counts), std::end(counts), pack.weight_counts);
  pack.weight_items = groups * sixteens * counts[2] * counts[3];

  pack.bias_counts[0] = groups;
  pack.bias_counts[1] = CeilDiv(pack.biases, kPackBiases);
  pack.bias_items = conv.has_bias ? groups * pack.bias_counts[1] : 0;
}

}  // namespace

RowFold RowFoldOf(const ConvCall& call) {
  const RowFold fold = {
      call.x.sizes[2], call.padding[0], static_cast<uint32_t>(call.weight.sizes[2]),
      static_cast<uint32_t>(call.stride[0]), static_cast<uint32_t>(call.dilation[0])};
  return WindowRows(fold, 1) <= kMaxFoldedSpan ? fold : kNoRowFold;
}

RowFold ChooseRowFold(const ConvCall& call) {
  const RowFold fold = RowFoldOf(call);
  const int64_t pixel_bytes = call.weight.sizes[1] * call.x.elem_bytes;
  const int64_t plain = CeilDiv(pixel_bytes, kBlockBytes) * fold.filter_rows;
  const int64_t folded = CeilDiv(pixel_bytes * fold.filter_rows, kBlockBytes);
  return 2 * folded <= plain ? fold : kNoRowFold;
}

bool CanPackX(const ConvCall& call, const RowFold& fold, const Chip& chip) {
  const TensorView& x = call.x;
  return x.IsContiguous(2) || (fold.filter_rows > 1 && call.groups == 1 && IsDenseChannelsLast(x) &&
                               SeparablePixels(SlotBytes(chip), x.sizes[1] * x.elem_bytes) >=
                                   WindowRows(fold, 1) * kPatchCols);
}

bool CanPackWeight(const TensorView& weight, const RowFold& fold, const ConvTiling& conv) {
  if (weight.IsContiguous()) return true;
  const Pitches pitches = PitchesOf(weight);
  return !conv.depthwise && IsDenseChannelsLast(weight) &&
         pitches.image == weight.sizes[2] * pitches.row &&
         (fold.filter_rows == 1 || conv.blocks * conv.cols.filter <= kPackTaps);
}

PackTiling PlanPack(const ConvCall& call, const RowFold& fold, const ConvTiling& conv,
                    bool packs_weight, const Chip& chip, const Turning& turning) {
  PackTiling pack{};
  pack.fold = fold;
  pack.turning = turning;
  // A depthwise weight has the bytes of a single filter over all channels.
  pack.channels = conv.depthwise ? conv.filters : call.weight.sizes[1] * fold.filter_rows;
  pack.filters = conv.depthwise ? 1 : conv.filters;
  pack.biases = conv.filters;
  pack.dtype = conv.dtype;
  pack.slot_bytes = SlotBytes(chip);
  pack.interleaved_channels = call.x.IsContiguous(2) ? 1 : call.x.sizes[1];
  pack.weight_is_channels_last = !call.weight.IsContiguous();
  pack.depthwise = conv.depthwise;
  pack.bias_dtype = call.bias ? call.bias->dtype : conv.dtype;
  pack.x_counts[2] = conv.blocks;
  const double weight_bytes = 1.0 * conv.counts[0] * conv.blocks * conv.rows.filter *
                              conv.cols.filter * AlignUp(pack.filters, kFractalRows) * kBlockBytes;
  const double bytes = (conv.x_is_packed ? PackedXBytes(conv) : 0) + packs_weight * weight_bytes;
  pack.cores = VectorCoresFor(chip, bytes / CostsOf(chip).pack_rate);
  if (conv.x_is_packed) PlanX(pack, call, conv);
  if (packs_weight) PlanWeight(pack, conv);
  pack.cores = std::min<int64_t>(pack.x_items + pack.weight_items, pack.cores);
  return pack;
}

std::string Describe(const PackTiling& pack) {
  return Text("conv_pack: ", pack.x_items, " parts of x (", pack.part_rows, "x", pack.part_pixels,
              " pixels) and ", pack.weight_items, " of weight on ", pack.cores, " vector cores",
              pack.fold.filter_rows > 1 ? "\n  the filter's rows become channels" : "");
}

}  // namespace ascend_ops
