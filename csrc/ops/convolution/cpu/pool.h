// Turns convolved tiles into output: pool, bias, activation, rounding and the output's layout.
#pragma once

#include "cpu/memory.h"
#include "cpu/simd.h"
#include "ops/convolution/cpu/plan.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {

// Whether the windows are 2x2, lie side by side, and fill the tile.
inline bool IsWholeSquares(const ConvProblem& problem, const TilePlace& place) {
  const auto whole_pairs = [](const Axis& axis, Range out, Range conv) {
    return axis.pool == 2 && axis.pool_stride == 2 && conv.size == 2 * out.size;
  };
  return whole_pairs(problem.rows, place.out.rows, place.conv.rows) &&
         whole_pairs(problem.columns, place.out.columns, place.conv.columns);
}

// Stores pixels that are `pitch` floats apart. One of the strides is 1, and if it is not the
// channels', a pixel is read in whole vectors.
void StoreRounded(const float* from, int64_t pixels, int64_t pitch, int64_t channels, void* to,
                  DType dtype, int64_t pixel_stride, int64_t channel_stride);

// For tiles that hold `width` floats for each pixel of the box.
class Pool {
 public:
  Pool(const ConvCall& call, const Plan& plan, Arena& arena);

  // May overwrite the tile. With none, the block is already stored.
  void Consume(const TilePlace& place, int64_t block, float* tile);

 private:
  void Reduce(const TilePlace& place, int64_t width, const float* tile, float* pooled);

  const ConvCall& call_;
  const Plan& plan_;
  bool pools_;
  float *row_maxima_, *pooled_, *running_maxima_, *keys_;
};

// One plane for each image and filter, in that order. kSlack floats on either side can be read.
struct PlaneTile {
  static constexpr int64_t kSlack = 2 * kLanes + 8;
  float* data;
  int64_t plane_pitch, row_pitch;
};

// For NCHW output, pool strides of 1 or 2 along a row, and windows up to 4 wide.
class PlanePool {
 public:
  PlanePool(const ConvCall& call, const Plan& plan, Arena&) : call_(call), plan_(plan) {}

  // As that of Pool.
  void Consume(const TilePlace& place, int64_t block, const PlaneTile& tile);

 private:
  const ConvCall& call_;
  const Plan& plan_;
};

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
