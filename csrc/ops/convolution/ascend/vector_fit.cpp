// The vector cores' share of tile_fit.h.
#include "ops/convolution/ascend/tile_fit.h"

namespace ascend_ops {
namespace {

constexpr int64_t kPixelBytes = kFractalRows * sizeof(float);

bool Pools(const ConvAxis& axis) { return axis.pool > 1 || axis.pool_stride > 1; }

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
      runs(t.cols.tile_pooled == t.cols.pooled ? t.tile_images : pooled_rows),
      run_pixels(pooled_rows * t.cols.tile_pooled / runs) {}

bool TileShape::CanFinish(int64_t lanes) const {
  const int64_t pixel_bytes = lanes * sum_bytes;
  return pixel_bytes <= kRepeatBytes &&
         (t.cols.tile_pooled == 1 || t.cols.pool_stride <= kMaxRepeats * kBlockBytes / pixel_bytes);
}

// Padding can give the pool more outputs than inputs, and transposing reads whole patches.
int64_t TileShape::SumsBytes(int64_t lanes) const {
  const int64_t held =
      std::max(conv_rows, pooled_rows) * std::max<int64_t>(conv_cols, t.cols.tile_pooled);
  return (held + kFractalRows) * lanes * sum_bytes;
}

int64_t TileShape::OutSlotBytes(int64_t lanes) const {
  return lanes * (runs * AlignUp(run_pixels * elem_bytes, kBlockBytes) + kBlockBytes);
}

double TileShape::FinishCycles(int64_t lanes) const {
  const double pixel_repeats = 1.0 * lanes * sum_bytes / kRepeatBytes;
  const double pooled = runs * run_pixels;
  double cycles = 3 * costs.vector_issue + 4 * pooled * pixel_repeats +
                  runs * std::min(CeilDiv(run_pixels * elem_bytes, kBlockBytes), lanes / 16) *
                      costs.conv_transpose_issue;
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
  return runs * lanes * L2Requests(std::max<int64_t>(run_pixels * elem_bytes, kBlockBytes));
}

double LastCoreCycles(const ConvTiling& t, double whole_cycles, double least_cycles,
                      double start_cycles) {
  const auto mean_along = [&](const ConvAxis& axis, int64_t count, double cycles) {
    const double last_share = 1.0 * axis.pooled / axis.tile_pooled - (count - 1);
    return ((count - 1) * cycles + std::max(last_share * cycles, least_cycles)) / count;
  };
  // A core's tiles are consecutive, so with enough of them it gets its share of the ragged ones.
  const int64_t fewest = t.tiles / t.cores;
  double tile_cycles = whole_cycles;
  if (fewest >= t.counts[4]) tile_cycles = mean_along(t.cols, t.counts[4], tile_cycles);
  if (fewest >= t.counts[4] * t.counts[3]) {
    tile_cycles = mean_along(t.rows, t.counts[3], tile_cycles);
  }
  // The cores that start first take the spare tiles.
  const int64_t spare = t.tiles % t.cores;
  return fewest * tile_cycles +
         std::max(t.cores * start_cycles, spare > 0 ? spare * start_cycles + tile_cycles : 0);
}

double FitDepthwiseTile(ConvTiling& t, const TileShape& shape) {
  const Costs& costs = shape.costs;
  const int64_t taps = t.rows.filter * t.cols.filter;
  const int64_t x_cols = InputSpan(t.cols, shape.conv_cols);
  const int64_t x_pixels = InputSpan(t.rows, shape.conv_rows) * x_cols;
  const bool one_run = t.rows.stride == 1 && t.cols.stride == 1;
  const int64_t pitch = one_run ? x_cols : AlignUp(shape.conv_cols, kRepeatPixels);
  const int64_t summed = AlignUp(shape.conv_rows * pitch, kRepeatPixels);
  const int64_t loaded = taps + x_pixels + int64_t{kRepeatPixels} * t.cols.stride;

  const int64_t in_bytes = kPixelBytes + loaded * kFractalRows * shape.elem_bytes;
  const int64_t work_bytes = std::max({shape.SumsBytes(kFractalRows), summed * kPixelBytes,
                                       shape.elem_bytes == 2 ? loaded * kPixelBytes : 0});
  const int64_t out_bytes = shape.OutSlotBytes(kFractalRows);
  const int64_t repeat_stride = int64_t{kRepeatPixels} * t.cols.stride * kPixelBytes / kBlockBytes;
  if (!shape.CanFinish(kFractalRows) || repeat_stride > kMaxRepeats ||
      summed > kMaxRepeats * kRepeatPixels ||
      2 * (in_bytes + work_bytes + out_bytes) > UsableUbBytes(shape.chip.arch)) {
    return kNoFit;
  }
  t.piece_filters = kFractalRows;
  t.ub = {static_cast<uint32_t>(out_bytes), static_cast<uint32_t>(in_bytes),
          static_cast<uint32_t>(work_bytes)};
  t.cores = std::min<int64_t>(t.tiles, shape.chip.vector_cores);

  const double instructions = 2.0 * (one_run ? 1 : shape.conv_rows) * taps + 4;
  const double repeats = (2.0 * summed * (taps + 1) + x_pixels) * kPixelBytes / kRepeatBytes;
  const double vector =
      instructions * costs.vector_issue + repeats + shape.FinishCycles(kFractalRows);
  const double load = in_bytes / costs.depthwise_rate;
  const double store = shape.StoreRequests(kFractalRows) * costs.depthwise_request;
  const double tile = std::max(load + store, vector) + costs.tile_issue;
  return load + LastCoreCycles(t, tile, costs.tile_issue, costs.depthwise_start) + store;
}

}  // namespace ascend_ops
