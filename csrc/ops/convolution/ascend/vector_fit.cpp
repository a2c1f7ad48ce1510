// The vector cores' share of tile_fit.h.
#include "ops/convolution/ascend/tile_fit.h"

namespace ascend_ops {
namespace {

// Passes over the values.
double ActivationPasses(Activation activation) {
  constexpr double kPasses[] = {0, 1, 1, 2, 6, 24, 5, 5, 4};
  static_assert(std::size(kPasses) == std::size(kActivationNames));
  return kPasses[static_cast<int>(activation)];
}

}  // namespace

TileShape::TileShape(const ConvTiling& tiling, const Chip& chip)
    : t(tiling),
      chip(chip),
      costs(CostsOf(chip)),
      elem_bytes(ElemBytes(t.dtype)),
      sum_bytes(t.rounds_first ? elem_bytes : kAccumulatorBytes),
      conv_rows((t.tile_images - 1) * int64_t{t.image_conv_rows} +
                ConvSpan(t.rows, t.rows.tile_pooled)),
      conv_cols(ConvSpan(t.cols, t.cols.tile_pooled)),
      pixels(conv_rows * conv_cols),
      pooled_rows(int64_t{t.tile_images} * t.rows.tile_pooled),
      by_filters(t.out_is_planar || Pools(t.rows) || Pools(t.cols) || Keeps(t)),
      runs(t.out.row == t.cols.tile_pooled * t.out.col ? t.tile_images : pooled_rows),
      run_pixels(pooled_rows * t.cols.tile_pooled / runs) {}

bool TileShape::CanFinish(int64_t lanes) const {
  const int64_t pixel_bytes = lanes * sum_bytes;
  return !by_filters || (pixel_bytes <= kRepeatBytes &&
                         (t.cols.tile_pooled == 1 ||
                          t.cols.pool_stride <= kMaxRepeats * kBlockBytes / pixel_bytes));
}

// Padding can give the pool more outputs than inputs, and transposing reads whole patches.
int64_t TileShape::SumsBytes(int64_t lanes, int64_t piece_pixels) const {
  const int64_t held =
      std::max(conv_rows, pooled_rows) * std::max<int64_t>(conv_cols, t.cols.tile_pooled);
  return (by_filters ? held + kFractalRows : piece_pixels) * lanes * sum_bytes +
         kActivationRoomBytes;
}

int64_t TileShape::KeptPixels() const {
  return Pools(t.rows) || Pools(t.cols) ? runs * run_pixels : pixels;
}

int64_t TileShape::OutSlotBytes(int64_t lanes, int64_t piece_pixels) const {
  const int64_t kept_pixel_bytes =
      AlignUp(lanes * t.code_bytes, kBlockBytes) + t.keeps_sums * lanes * kAccumulatorBytes;
  return std::max(ResultBytes(lanes, piece_pixels), KeptPixels() * kept_pixel_bytes);
}

int64_t TileShape::ResultBytes(int64_t lanes, int64_t piece_pixels) const {
  if (t.out_is_planar) {
    return lanes * (runs * AlignUp(run_pixels * elem_bytes, kBlockBytes) + kBlockBytes);
  }
  const bool pools = Pools(t.rows) || Pools(t.cols);
  return (pools ? runs * run_pixels : piece_pixels) * lanes * elem_bytes;
}

int64_t TileShape::EndingSlotBytes(int64_t lanes, int64_t piece_pixels) const {
  return 2 * t.scales_bytes + (t.has_residual ? piece_pixels * lanes * elem_bytes : 0);
}

int64_t TileShape::AddChoiceBuffers(ConvUb& ub, int64_t lanes, int64_t end) const {
  if (!Keeps(t)) return end;
  const int64_t elems = KeptPixels() * lanes;
  const bool pools = Pools(t.rows) || Pools(t.cols);
  // The first has the codes in float16, and a bit for each.
  const int64_t bytes = pools ? elems * kAccumulatorBytes : t.code_bytes > 0 ? elems * 17 / 8 : 0;
  ub.choice_address = end;
  ub.choice_bytes = AlignUp(bytes, kBlockBytes) + kActivationRoomBytes;
  return end + int64_t{ub.choice_bytes} * (!pools ? 1 : t.activates_first ? 5 : 3);
}

double TileShape::ChoiceCycles(int64_t lanes) const {
  const double pass =
      costs.vector_issue + costs.finish_repeat * KeptPixels() * lanes / kRepeatFloats;
  const double ending = (t.activation == Activation::kNone ? 1 : 3) * pass;
  if (!Pools(t.rows) && !Pools(t.cols)) return ending;
  const double passes = 5 + t.activates_first * (2 + ActivationPasses(t.activation));
  const double gather = pooled_rows * costs.vector_issue + KeptPixels();
  return ending - 3 * pass + t.rows.pool * t.cols.pool * (gather + passes * pass);
}

double TileShape::FinishCycles(int64_t lanes, int64_t piece_pixels) const {
  const double pixel_repeats = 1.0 * lanes * sum_bytes / kRepeatBytes;
  const double pooled = by_filters ? runs * run_pixels : piece_pixels;
  const double activations = ActivationPasses(t.activation);
  const double passes = activations + 2 * t.has_residual + 1;
  double cycles = passes * (costs.vector_issue + costs.finish_repeat * pooled * pixel_repeats);
  if (t.scales_bytes > 0) {
    const double parts = CeilDiv(lanes, kRepeatFloats);
    const double repeats = piece_pixels * (2 * lanes <= kRepeatFloats ? pixel_repeats : parts);
    cycles += 2 * (parts * costs.vector_issue + costs.finish_repeat * repeats);
  }
  if (t.activates_first && !Keeps(t)) {
    cycles += activations * costs.finish_repeat * (piece_pixels - pooled) * pixel_repeats;
  }
  if (t.out_is_planar) {
    cycles += costs.vector_issue + pooled * pixel_repeats +
              runs * std::min(CeilDiv(run_pixels * elem_bytes, kBlockBytes), lanes / 16) *
                  costs.conv_transpose_issue;
  }
  if (Keeps(t)) return cycles + ChoiceCycles(lanes);
  if (Pools(t.rows)) {
    cycles += std::max(1u, t.rows.pool - 1) * pooled_rows *
              (costs.vector_issue + 2 * conv_cols * pixel_repeats);
  }
  if (Pools(t.cols)) {
    const bool joins_rows = t.cols.tile_pooled * t.cols.pool_stride == conv_cols;
    cycles += std::max(1u, t.cols.pool - 1) *
              ((joins_rows ? 1 : pooled_rows) * costs.vector_issue + 2 * pooled);
  }
  return cycles;
}

double TileShape::StoreRequests(int64_t lanes) const {
  double requests = ResultRequests(lanes);
  for (const int64_t bytes : {t.code_bytes, t.keeps_sums * kAccumulatorBytes}) {
    if (bytes == 0) continue;
    requests += PixelRequests(runs * run_pixels, run_pixels, std::min(lanes, t.filters) * bytes,
                              t.kept.col * bytes);
  }
  return requests;
}

double TileShape::ResultRequests(int64_t lanes) const {
  if (t.out_is_planar) {
    return runs * lanes * L2Requests(std::max<int64_t>(run_pixels * elem_bytes, kBlockBytes));
  }
  const int64_t bytes = std::min(lanes, t.filters) * elem_bytes;
  return t.copies[0] * t.copies[1] * PixelRequests(runs * run_pixels, run_pixels, bytes, t.out.col);
}

double TileShape::ResidualRequests(int64_t lanes) const {
  if (!t.has_residual) return 0;
  const int64_t bytes = std::min(lanes, t.filters) * elem_bytes;
  return PixelRequests(runs * run_pixels, run_pixels, bytes, t.residual.col);
}

double LastCoreCycles(const ConvTiling& t, const TileCycles& cycles, double start_cycles) {
  // A core's tiles are consecutive, so with enough of them it gets its share of the ragged ones.
  const int64_t fewest = t.tiles / t.cores;
  const int64_t across = t.counts[4], down = t.counts[3];
  double tile_cycles = fewest >= across ? ((across - 1) * cycles.whole + cycles.narrow) / across
                                        : std::max(cycles.whole, cycles.narrow);
  if (fewest >= across * down) {
    const double last_share = 1.0 * t.rows.pooled / t.rows.tile_pooled - (down - 1);
    const double last = std::clamp(cycles.least, last_share * tile_cycles, tile_cycles);
    tile_cycles = ((down - 1) * tile_cycles + last) / down;
  }
  // The cores that start first take the spare tiles.
  const int64_t spare = t.tiles % t.cores * t.spare_parts;
  const double spare_cycles = t.spare_parts > 1 ? cycles.part : tile_cycles;
  return fewest * tile_cycles +
         std::max(t.cores * start_cycles, spare > 0 ? spare * start_cycles + spare_cycles : 0);
}

Fastest<ConvTiling> FitChannelTile(const ConvTiling& tiling, const TileShape& shape) {
  ConvTiling t = tiling;
  ChannelWork& work = t.channel;
  const Costs& costs = shape.costs;
  const int64_t lanes = t.tile_filters;
  const int64_t pixel_bytes = lanes * sizeof(float);
  const int64_t taps = t.rows.filter * t.cols.filter;
  const int64_t x_rows = InputSpan(t.rows, shape.conv_rows);
  const int64_t x_cols = InputSpan(t.cols, shape.conv_cols);
  const bool sums = work.window != Window::kCopied;

  // Eight pixels lie in different bank groups if each takes an odd number of fractals' rows.
  const int64_t repeat_pixels = work.repeat_pixels =
      lanes < kRepeatFloats && lanes / kFractalRows % 2 == 1 ? kRepeatPixels : 1;
  const bool one_run = t.rows.stride == 1 && t.cols.stride == 1;
  const int64_t pitch = one_run ? x_cols : AlignUp(shape.conv_cols, repeat_pixels);
  const int64_t summed = sums ? AlignUp(shape.conv_rows * pitch, repeat_pixels) : 0;
  // The last repeat may run over.
  const int64_t loaded = x_rows * x_cols + (sums ? repeat_pixels * t.cols.stride : 0);
  const int64_t sums_bytes = shape.SumsBytes(lanes, shape.pixels);

  work.x_offset_bytes = pixel_bytes + taps * lanes * work.weight_elem_bytes;
  const bool widens = shape.elem_bytes < shape.sum_bytes;
  const int64_t least_in_bytes = work.x_offset_bytes + std::max(loaded * lanes * shape.elem_bytes,
                                                                sums || widens ? 0 : sums_bytes);
  const int64_t least_work_bytes =
      std::max({sums_bytes, summed * pixel_bytes, widens ? (loaded + taps) * pixel_bytes : 0});
  // The sums, in the second work buffer, then lie in other bank groups than the pixels and weights.
  constexpr int64_t kBankPeriodBytes = 2 * kRepeatBytes;
  const int64_t in_bytes = AlignUp(least_in_bytes, kBankPeriodBytes);
  const int64_t work_bytes = AlignUp(least_work_bytes, kBankPeriodBytes) +
                             (repeat_pixels > 1 ? kBlockBytes : kRepeatBytes);
  const int64_t out_bytes = shape.OutSlotBytes(lanes, shape.pixels);
  const int64_t ending_bytes = shape.EndingSlotBytes(lanes, shape.pixels);
  const int64_t repeat_stride = repeat_pixels * t.cols.stride * pixel_bytes / kBlockBytes;
  t.ub = {static_cast<uint32_t>(out_bytes),
          static_cast<uint32_t>(in_bytes),
          static_cast<uint32_t>(ending_bytes),
          static_cast<uint32_t>(work_bytes),
          0,
          0};
  const int64_t ub_bytes =
      shape.AddChoiceBuffers(t.ub, lanes, 2 * (in_bytes + ending_bytes + work_bytes + out_bytes));
  if (!shape.CanFinish(lanes) || repeat_stride > kMaxRepeats ||
      summed > kMaxRepeats * repeat_pixels || ub_bytes > UsableUbBytes(shape.chip.arch)) {
    return {};
  }
  t.route = shape.by_filters ? ConvRoute::kFilterPieces : ConvRoute::kPixelPieces;
  t.piece_filters = lanes;
  t.piece_pixels = shape.pixels;

  const double parts = CeilDiv(lanes * repeat_pixels, kRepeatFloats);
  const double repeats = parts * summed / repeat_pixels;
  const double runs = one_run ? 1 : shape.conv_rows;
  const double padded_rows = t.cols.pad_before > 0 ? x_rows : 0;
  const double vector =
      (sums
           ? (parts * (runs * taps + 1) + 1) * costs.vector_issue +
                 repeats * (taps * costs.tap_repeat + 1) + shape.pixels * pixel_bytes / kRepeatBytes
           : 0) +
      (widens
           ? costs.vector_issue + costs.finish_repeat * x_rows * x_cols * pixel_bytes / kRepeatBytes
           : 0) +
      padded_rows * costs.vector_issue / 2 + shape.FinishCycles(lanes, shape.pixels);
  const double x_requests = PixelRequests(x_rows * x_cols, x_cols,
                                          std::min(lanes, t.filters) * shape.elem_bytes, t.x.col);
  const double loads = shape.ResidualRequests(lanes) + (t.x_is_packed ? 0 : x_requests);
  const double stores = shape.StoreRequests(lanes);
  const double load = std::max({(in_bytes + ending_bytes) / costs.depthwise_rate,
                                loads * costs.l2_request, x_rows * costs.copy_issue});
  const double store = stores * costs.conv_request;

  Fastest<ConvTiling> best;
  for (const int64_t cores : CoreCounts(t.tiles, shape.chip.vector_cores)) {
    t.cores = cores;
    const double l2 = (std::max(loads, 1.0 * in_bytes / kL2LineBytes) + stores) * costs.l2_request *
                      cores / shape.chip.cube_cores;
    const double tile = std::max({load, store, l2, vector}) + costs.tile_issue;
    const double last_share = 1.0 * t.cols.pooled / t.cols.tile_pooled - (t.counts[4] - 1);
    best.Offer(t, load + vector + store - tile +
                      LastCoreCycles(t, {tile, last_share * tile, costs.tile_issue, 0},
                                     costs.depthwise_start));
  }
  return best;
}

}  // namespace ascend_ops
