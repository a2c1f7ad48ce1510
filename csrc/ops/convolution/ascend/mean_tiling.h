// What the planner tells the kernel that averages whole images.
#pragma once

#include "ascend/tiling.h"

namespace ascend_ops {

// A tile is some channels of one image. Its pixels arrive in parts.
struct MeanTiling {
  int64_t counts[2];  // images, and tiles of channels
  int64_t channels;
  int64_t pixels;
  int64_t image_bytes;  // pitches in x
  int64_t pixel_bytes;
  int64_t out_image_bytes;
  uint32_t tile_channels;  // a multiple of 16
  uint32_t part_pixels;
  float factor;
  DType dtype;
  uint32_t cores;
};

// UB holds this many buffers of a part in float32: two in slots, the part widened, and the sums.
constexpr uint32_t kMeanBuffers = 4;

void LaunchMean(const MeanTiling& tiling, uint8_t* x, uint8_t* out, void* stream);

}  // namespace ascend_ops
