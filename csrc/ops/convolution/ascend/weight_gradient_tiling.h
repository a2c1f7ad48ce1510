// What the planner tells the two kernels of the weight's gradient.
//
// The cube multiplies x's im2col matrix, transposed, by the sums' gradient. Its sum runs over the
// convolution's outputs, and is cut into slices so that every core has work. In the workspace:
//   partial sums  [slice][band][block][tap][channel in block][filter in band, padded to 16],
//   float32
// A "cell" is one tap of one block. A "band" is one group, or some narrow ones that are multiplied
// as if they were one; the products between different groups are then never read.
#pragma once

#include "ops/convolution/ascend/tiling.h"

namespace ascend_ops {

// A tile is some cells of a strip by some filters. It stays in L0C for a slice of the rectangles
// of outputs, each of which is a stage.
struct WeightGradientTiling {
  // Its groups are the bands, its tiles the rectangles, and its `out` the sums' gradient.
  ConvTiling conv;
  int64_t counts[5];  // slices, bands, strips, then tiles of cells and of filters
  int64_t tiles;      // of all slices
  int64_t rectangles;
  // A strip is all of a band's cells or, if a stage has one filter row, that row of one block.
  int64_t strip_cells;
  int64_t row_bytes;  // in the partial sums
  int64_t band_bytes;
  uint32_t tile_cells;
};

// A piece is some filters of one group, by all the taps of some channels or some taps of one.
struct WeightSumTiling {
  int64_t counts[5];  // bands, groups in a band, then parts of filters, of channels and of taps
  int64_t pieces;
  int64_t channels;  // of one group, as are the filters
  int64_t filters;
  int64_t row_bytes;
  int64_t band_bytes;
  uint32_t taps;
  uint32_t slices;         // 0 for an empty batch
  uint32_t piece_filters;  // a multiple of 16
  uint32_t piece_channels;
  uint32_t piece_taps;
  uint32_t in_slot_bytes;  // two of each kind of slot
  uint32_t out_slot_bytes;
  uint32_t work_bytes;
  DType dtype;
  uint32_t cores;
};

void LaunchWeightGradient(const WeightGradientTiling& tiling, uint8_t* x, uint8_t* grad,
                          uint8_t* partial_sums, void* stream);
void LaunchWeightSum(const WeightSumTiling& tiling, uint8_t* partial_sums, uint8_t* out,
                     void* stream);

}  // namespace ascend_ops
