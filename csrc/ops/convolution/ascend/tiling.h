// What the planner tells the kernels: the one that packs, and those that convolve and pool.
//
// A "block" of channels is as many as fill 32 bytes. In the workspace:
//   packed x       [group][block][image x padded row][padded column][channel in block]
//   packed weight  [group][block][tap][filter, padded to 16][channel in block]
//   packed bias    [group][filter, padded to 16], float32
//   ring           [cube core][2][pixel][filter in tile]
// Padding pixels, channels and filters are zeros, so every tile is a plain rectangle.
#pragma once

#include "ascend/cube_tiling.h"

namespace ascend_ops {

// Packing splits UB into this many equal slots, followed by a row of zeros.
constexpr uint32_t kPackUbSlots = 5;

// The most pixels, (block, tap) pairs of 16 filters, and biases that are packed at once.
constexpr uint32_t kPackPixels = 1024;
constexpr uint32_t kPackTaps = 64;
constexpr uint32_t kPackBiases = 4096;
constexpr uint32_t kZerosBytes = kPackPixels * sizeof(float);

// One repeat of the depthwise kernel takes this many pixels, and the last may run over.
constexpr uint32_t kRepeatPixels = kRepeatBytes / kBlockBytes;

struct PackAxis {
  int64_t size;
  int64_t pad_before;
  int64_t padded;
};

// A few channels would leave most of a block empty, so the filter's rows can become channels:
// packed x then has one row for each output row, and its channel (c, i) holds the row of x's
// channel c that filter row i lands on. What is left is a convolution with a filter of one row,
// whose weights are the same bytes.
struct RowFold {
  int64_t x_rows;
  int64_t pad_before;
  uint32_t filter_rows;  // 1 if nothing is folded
  uint32_t stride;
  uint32_t dilation;
};

struct PackTiling {
  int64_t x_counts[5];       // images, groups, blocks, parts of rows, runs of pixels
  int64_t weight_counts[4];  // groups, sixteens of filters, parts of blocks, parts of taps
  int64_t bias_counts[2];    // groups, parts of filters
  int64_t x_items;
  int64_t weight_items;
  int64_t bias_items;
  PackAxis rows;
  PackAxis cols;
  RowFold fold;
  int64_t image_pitch_bytes;  // in x
  int64_t group_pitch_bytes;
  int64_t channel_pitch_bytes;
  int64_t channels;  // of one group, as are the filters and the biases
  int64_t filters;
  int64_t biases;
  // A part of x is a run of pixels. If rows are folded, it is this many rows of such a run each.
  uint32_t part_pixels;
  uint32_t part_rows;
  uint32_t taps;
  uint32_t part_blocks;
  uint32_t part_taps;
  uint32_t slot_bytes;
  DType dtype;
  uint32_t cores;
};

// One spatial direction.
struct ConvAxis {
  int64_t padded;  // pixels of one image in packed x
  int64_t conv;    // outputs of the convolution
  int64_t pooled;  // outputs of the pool
  int64_t pool_stride;
  uint32_t filter;
  uint32_t stride;
  uint32_t dilation;
  uint32_t pool;
  uint32_t pool_padding;
  uint32_t tile_pooled;
};

constexpr uint32_t kMaxTileFilters = 256;
constexpr uint32_t kStageBiasBytes = kMaxTileFilters * kAccumulatorBytes;

// A vector core's buffers, in the order in which they lie in UB.
struct ConvUb {
  uint32_t out_slot_bytes;  // two of each kind of slot
  uint32_t in_slot_bytes;
  uint32_t work_bytes;  // one buffer, or two for a depthwise convolution
};

// A tile is the convolution outputs under a rectangle of pool windows, for some filters of one
// group. On the cube it stays in L0C while its sum runs through stages, each of which fills a
// slot of L1. A depthwise convolution runs on the vector cores alone, as one group whose every
// filter sees its own channel.
struct ConvTiling {
  int64_t counts[5];  // groups, then tiles of filters, of images, of rows and of columns
  int64_t tiles;
  ConvAxis rows;
  ConvAxis cols;
  int64_t images;
  int64_t blocks;  // of one group, as are the filters
  int64_t filters;

  uint32_t tile_filters;     // a multiple of 16
  uint32_t tile_images;      // more than one only if a tile has all the rows of each
  uint32_t image_conv_rows;  // from one image of a tile to the next

  uint32_t stage_blocks;
  uint32_t stage_filter_rows;  // all of them, or one
  uint32_t stage_x_bytes;      // the bias follows, and then the weights
  uint32_t stage_bytes;
  CubeBuffers cube;
  uint32_t ring_slot_bytes;  // 0 where Fixpipe reaches UB

  uint32_t piece_filters;  // a vector core takes every other piece of a tile
  uint32_t piece_bytes;
  ConvUb ub;

  DType dtype;
  // Rounding commutes with the maximum and with ReLU, so Fixpipe may round float16 sums itself.
  uint32_t rounds_first;
  uint32_t depthwise;
  uint32_t hf32;
  uint32_t has_bias;
  Activation activation;
  uint32_t activates_first;  // before the pool, because it does not keep the order of values
  float negative_slope;
  uint32_t cores;
};

void LaunchConvPack(const PackTiling& tiling, uint8_t* x, uint8_t* weight, uint8_t* bias,
                    uint8_t* packed_x, uint8_t* packed_weight, uint8_t* packed_bias, void* stream);
// These two take the packed inputs.
void LaunchConvPool(const ConvTiling& tiling, uint8_t* x, uint8_t* weight, uint8_t* bias,
                    uint8_t* rings, uint8_t* out, void* stream);
void LaunchDepthwiseConvPool(const ConvTiling& tiling, uint8_t* x, uint8_t* weight, uint8_t* bias,
                             uint8_t* out, void* stream);

}  // namespace ascend_ops
