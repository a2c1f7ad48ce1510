// Whether one choice of tile sizes fits a chip, and roughly what it would cost.
#pragma once

#include "ascend/host/capacity.h"
#include "ascend/host/costs.h"
#include "core/search.h"
#include "ops/convolution/ascend/tiling.h"

namespace ascend_ops {

// The convolution outputs under some pool windows, and the pixels of x under some outputs.
inline int64_t ConvSpan(const ConvAxis& axis, int64_t pooled) {
  return std::min(axis.conv, (pooled - 1) * axis.pool_stride + axis.pool);
}

inline int64_t InputSpan(const ConvAxis& axis, int64_t outputs) {
  return (outputs - 1) * axis.stride + (axis.filter - 1) * axis.dilation + 1;
}

inline bool Pools(const ConvAxis& axis) { return axis.pool > 1 || axis.pool_stride > 1; }

inline bool Keeps(const ConvTiling& t) { return t.code_bytes > 0 || t.keeps_sums; }

inline int64_t StageFractals(const ConvTiling& t) {
  return t.stage_blocks * t.stage_filter_rows * t.cols.filter;
}

inline int64_t Stages(const ConvTiling& t) {
  return CeilDiv(t.blocks, t.stage_blocks) * (t.rows.filter / t.stage_filter_rows);
}

// L2 serves a burst one line at a time, and a part of a line costs as much as the whole. A burst
// that starts anywhere touches this many on average.
inline double L2Requests(double burst_bytes) {
  return 1 + (burst_bytes - kBlockBytes) / kL2LineBytes;
}

// Of `pixels` rows of a channels-last tensor, in runs of `run_pixels` that are evenly spaced.
inline double PixelRequests(double pixels, double run_pixels, int64_t bytes, int64_t pitch_bytes) {
  if (bytes == pitch_bytes) return pixels / run_pixels * L2Requests(run_pixels * bytes);
  const int64_t alignment = LineAlignment(bytes | pitch_bytes);
  return pixels * (1 + 1.0 * (bytes - alignment) / kL2LineBytes);
}

// A further core starts later, so fewer with more tiles each may end sooner.
inline Sizes CoreCounts(int64_t tiles, int64_t most) {
  Sizes counts = {std::min(tiles, most)};
  for (int64_t each = CeilDiv(tiles, most) + 1; each <= std::min<int64_t>(tiles, 4); ++each) {
    counts.push_back(CeilDiv(tiles, each));
  }
  return counts;
}

// What the tiles of a tiling take.
struct TileCycles {
  double whole;
  double narrow;  // the last of a row of tiles
  double least;   // however few its pixels
  double part;    // of a spare tile
};

// The cycles until the last core ends, given those between the starts of two cores.
double LastCoreCycles(const ConvTiling& tiling, const TileCycles& cycles, double start_cycles);

// The largest tile of a tiling, and what finishing a piece of it takes (finish.h).
struct TileShape {
  TileShape(const ConvTiling& tiling, const Chip& chip);

  // A piece has these lanes, and this share of the pixels.
  bool CanFinish(int64_t lanes) const;
  int64_t SumsBytes(int64_t lanes, int64_t piece_pixels) const;
  int64_t OutSlotBytes(int64_t lanes, int64_t piece_pixels) const;
  int64_t EndingSlotBytes(int64_t lanes, int64_t piece_pixels) const;
  // Places the buffers of choose.h after all others, which end at `end`. Returns the new end.
  int64_t AddChoiceBuffers(ConvUb& ub, int64_t lanes, int64_t end) const;
  double FinishCycles(int64_t lanes, int64_t piece_pixels) const;
  // Of a whole tile's outputs.
  double StoreRequests(int64_t lanes) const;
  double ResidualRequests(int64_t lanes) const;

  const ConvTiling& t;
  const Chip& chip;
  const Costs& costs;
  int64_t elem_bytes;
  int64_t sum_bytes;
  int64_t conv_rows;
  int64_t conv_cols;
  int64_t pixels;
  int64_t pooled_rows;
  bool by_filters;  // pieces have all the pixels
  int64_t runs;     // of outputs that are evenly spaced in the result
  int64_t run_pixels;

 private:
  // The outputs, with any rows between images that no pool has dropped.
  int64_t KeptPixels() const;
  int64_t ResultBytes(int64_t lanes, int64_t piece_pixels) const;
  double ResultRequests(int64_t lanes) const;
  double ChoiceCycles(int64_t lanes) const;
};

// Each completes the tiling, and estimates the cycles of the busiest core.
Fastest<ConvTiling> FitCubeTile(const ConvTiling& tiling, const TileShape& shape);
// For a tiling that lacks only its cores.
Fastest<ConvTiling> ShareAmongCubes(ConvTiling tiling, const Chip& chip);
Fastest<ConvTiling> FitChannelTile(const ConvTiling& tiling, const TileShape& shape);

}  // namespace ascend_ops
