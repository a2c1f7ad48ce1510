// What the planner tells the two kernels: the one that packs, and the one that convolves and pools.
//
// A "block" of channels is as many as fill 32 bytes. In the workspace:
//   packed x       [group][block][image x padded row][padded column][channel in block]
//   packed weight  [group][block][tap][filter, padded to 16][channel in block]
//   ring           [cube core][2][pixel][filter in tile], float32
// Padding pixels, channels and filters are zeros, so every tile is a plain rectangle.
#pragma once

#include "ops/common/cube_tiling.h"

namespace ascend_ops {

// Both kernels split UB into this many equal slots, followed by a few small buffers.
constexpr uint32_t kConvUbSlots = 5;

// The most pixels, and the most (block, tap) pairs of 16 filters, that are packed at once.
constexpr uint32_t kPackPixels = 1024;
constexpr uint32_t kPackTaps = 64;
constexpr uint32_t kZerosBytes = kPackPixels * sizeof(float);

struct PackAxis {
  int64_t size;
  int64_t pad_before;
  int64_t padded;
  uint32_t part;  // packed at once
};

struct PackTiling {
  int64_t x_counts[5];       // images, groups, blocks, parts of rows, parts of columns
  int64_t weight_counts[4];  // groups, sixteens of filters, parts of blocks, parts of taps
  int64_t x_items;
  int64_t weight_items;
  PackAxis rows;
  PackAxis cols;
  int64_t image_pitch_bytes;  // in x
  int64_t channel_pitch_bytes;
  int64_t channels;  // of one group, as are the filters
  int64_t filters;
  uint32_t taps;
  uint32_t part_blocks;
  uint32_t part_taps;
  uint32_t elem_bytes;
  uint32_t slot_bytes;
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

enum class Activation : uint32_t { kNone, kRelu, kLeakyRelu };

// The most filters that a vector core finishes at once: one repeat of float32.
constexpr uint32_t kMaxPieceFilters = kRepeatBytes / sizeof(float);
// Two slots as loaded, and one widened.
constexpr uint32_t kBiasUbBytes = 3 * kRepeatBytes;

// A tile is the convolution outputs under a rectangle of pool windows, for some filters of one
// group. It stays in L0C while its sum runs through stages, each of which fills half of L1.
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
  uint32_t tile_bytes;       // in L0C and in the ring
  uint32_t l0c_slots;

  uint32_t stage_blocks;
  uint32_t stage_filter_rows;  // all of them, or one
  uint32_t stage_x_bytes;      // the weights follow
  uint32_t stage_bytes;
  uint32_t step_fractals;  // of the sum, in one Mmad
  uint32_t l0a_slot_bytes;
  uint32_t l0b_slot_bytes;

  uint32_t piece_filters;  // a vector core takes every other piece of a tile
  uint32_t ub_slot_bytes;

  DType dtype;
  uint32_t hf32;
  uint32_t has_bias;
  Activation activation;
  float negative_slope;
  uint32_t cores;
};

void LaunchConvPack(const PackTiling& tiling, uint8_t* x, uint8_t* weight, uint8_t* packed_x,
                    uint8_t* packed_weight, void* stream);
void LaunchConvPool(const ConvTiling& tiling, uint8_t* packed_x, uint8_t* packed_weight,
                    uint8_t* bias, uint8_t* ring, uint8_t* out, void* stream);

}  // namespace ascend_ops
