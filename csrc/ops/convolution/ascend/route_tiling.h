// What the planner tells the kernel that routes a gradient from the result to the sums.
#pragma once

#include "ops/convolution/ascend/tiling.h"

namespace ascend_ops {

// One spatial direction.
struct RouteAxis {
  int64_t conv;
  int64_t pooled;
  int32_t pool;
  int32_t stride;
  int32_t padding;
  int32_t tile;   // sums
  int32_t shift;  // the first tile is this much shorter, so that the others start with a window
  int32_t part;   // windows
};

struct UbRegion {
  uint32_t address;
  uint32_t bytes;
};

// Each holds a part's windows or a tile's sums as [pixel][lane]. Some share their room.
struct RouteUb {
  UbRegion grad_in;  // [lane][pixel] if grad is planar
  UbRegion choices_in;
  UbRegion sums_in;
  UbRegion transposed;  // with a gap after each pixel
  UbRegion values;      // in grad's dtype
  UbRegion wide;        // the same in float32
  UbRegion codes;       // in float16
  UbRegion taken;       // the values of one place
  UbRegion spare;
  UbRegion bits;
  UbRegion added;  // the tile in float32
  UbRegion out;
  UbRegion totals;  // for the bias
};

// A tile is a rectangle of one image's sums, for some filters. The windows that meet it come in
// parts, each of which is some whole rows of the result or lies within one. A job is a share of all
// the tiles of those filters, and gives one row of the bias's partial sums.
struct RouteTiling {
  int64_t job_counts[2];   // tiles of filters, and shares of each
  int64_t tile_counts[3];  // images, then tiles of rows and of columns
  RouteAxis rows;
  RouteAxis cols;
  int64_t filters;
  Pitches grad;
  RouteUb ub;
  uint32_t lanes;
  uint32_t plane_pitch_bytes;  // in `grad_in`. 0 if grad is channels-last
  uint32_t total_pixels;       // in `totals`. 0 if the bias's gradient is not wanted
  uint32_t code_bytes;         // 0 if there are no choices
  uint32_t has_sums;
  uint32_t scales;  // by a slope other than 0 and 1
  uint32_t adds;    // the places into the tile, where otherwise they are moved there
  uint32_t stores;  // the tiles
  DType dtype;
  DType bias_dtype;
  Activation activation;
  float negative_slope;
  uint32_t cores;
};

// All but `grad` are without gaps, and have the filters last.
void LaunchRoute(const RouteTiling& tiling, uint8_t* grad, uint8_t* choices, uint8_t* sums,
                 uint8_t* out, uint8_t* bias, void* stream);

}  // namespace ascend_ops
