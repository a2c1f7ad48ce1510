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

// L2 serves a burst one line at a time, and a part of a line costs as much as the whole. A burst
// that starts anywhere touches this many on average.
inline double L2Requests(double burst_bytes) {
  return 1 + (burst_bytes - kBlockBytes) / kL2LineBytes;
}

// The cycles until the last core ends, given those of a whole tile and of the smallest, and those
// between the starts of two cores.
double LastCoreCycles(const ConvTiling& tiling, double whole_cycles, double least_cycles,
                      double start_cycles);

// The largest tile of a tiling, and what finishing a piece of it takes (finish.h).
struct TileShape {
  TileShape(const ConvTiling& tiling, const Chip& chip);

  bool CanFinish(int64_t lanes) const;
  int64_t SumsBytes(int64_t lanes) const;
  int64_t OutSlotBytes(int64_t lanes) const;
  double FinishCycles(int64_t lanes) const;
  double StoreRequests(int64_t lanes) const;

  const ConvTiling& t;
  const Chip& chip;
  const Costs& costs;
  int64_t elem_bytes;
  int64_t sum_bytes;
  int64_t conv_rows;
  int64_t conv_cols;
  int64_t pixels;
  int64_t pooled_rows;
  int64_t runs;
  int64_t run_pixels;
};

// Each fills in the rest of the tiling and returns the cycles of the busiest core, or kNoFit.
double FitCubeTile(ConvTiling& tiling, const TileShape& shape);
double FitDepthwiseTile(ConvTiling& tiling, const TileShape& shape);

}  // namespace ascend_ops
