// What the planner tells the kernels: the one that packs, and those that convolve and pool.
//
// A "block" of channels is as many as fill 32 bytes. In the workspace:
//   packed x       [group][block][image x padded row][padded column][channel in block]
//   packed weight  [group][block][tap][filter, padded to 16][channel in block]
//   packed bias    [group][filter, padded to 16], float32
//   ring           [cube core][2][pixel][filter in tile]
// Padding pixels, channels and filters are zeros. A depthwise weight is packed as [tap][channel].
// A channels-last x needs no packing: the copy to L1 brings it into blocks, and Load3D pads it.
#pragma once

#include "ascend/cube_tiling.h"

namespace ascend_ops {

// Packing splits UB into this many equal slots, followed by a row of zeros.
constexpr uint32_t kPackUbSlots = 5;

// The most pixels, (block, tap) pairs of 16 filters, and biases that are packed at once.
constexpr uint32_t kPackPixels = 1024;
constexpr uint32_t kPackTaps = 64;
constexpr uint32_t kPackBiases = 4096;
// A channels-last x is separated into planes in units of 16 runs of 16 pixels.
constexpr uint32_t kPackSquarePixels = 256;
constexpr uint32_t kZerosBytes = kPackPixels * sizeof(float);

// The channel kernel takes a repeat from one pixel, or a block from each of this many pixels.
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

// For the gradient of x, the weight is packed turned: filters and channels change places, and the
// taps run backwards. Taps that are whole steps apart form a phase, and the phases follow each
// other row by row, each as a packed weight of its own.
struct Turning {
  uint32_t row_step;  // 0 if the weight is not turned
  uint32_t col_step;
  uint32_t filter_cols;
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
  Turning turning;
  int64_t image_pitch_bytes;  // in x
  int64_t group_pitch_bytes;
  int64_t channel_pitch_bytes;
  int64_t channels;  // of one group, as are the filters and the biases
  int64_t filters;
  int64_t biases;
  uint32_t depthwise;
  uint32_t weight_is_channels_last;
  uint32_t weight_has_blocks;
  uint32_t interleaved_channels;  // 1 if x is planar
  // A part of x is a run of pixels. If rows are folded, it is this many rows of such a run each.
  uint32_t part_pixels;
  uint32_t part_rows;
  uint32_t taps;
  uint32_t part_blocks;
  uint32_t part_taps;
  uint32_t slot_bytes;
  DType dtype;
  DType bias_dtype;
  uint32_t cores;
};

// Packing for the gradients: x for the weight's, the weight for x's, and zeros for the pixels of
// x that no output reads.
struct BackwardPackTiling {
  PackTiling x;
  PackTiling weight;
  int64_t cleared_bytes;
  DType dtype;
};

// One spatial direction.
struct ConvAxis {
  int64_t size;  // pixels of x, which include the padding if it is packed
  int64_t pad_before;
  int64_t padded;  // from one image to the next, in packed x or in a tile of several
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

// Bytes from one to the next. In packed x, `channel` is that of a block divided by its channels.
struct Pitches {
  int64_t image;
  int64_t channel;
  int64_t row;
  int64_t col;
};

// How the sums become the result.
enum class ConvRoute : uint32_t {
  kDirect,        // Fixpipe stores them
  kPixelPieces,   // the vector cores take turns at some pixels of a tile, with all its filters
  kFilterPieces,  // or at some filters, with all its pixels, as pooling and transposing need
};

// What the channel kernel makes of the pixels in a window.
enum class Window : uint32_t { kCopied, kWeighted, kAdded, kAveraged };

// What only the channel kernel needs.
struct ChannelWork {
  Window window;
  uint32_t weight_elem_bytes;
  int64_t weight_tap_bytes;
  int64_t weight_image_bytes;
  // An average divides by the pixels of its window that lie between these, by row and by column.
  int64_t counted_begin[2];
  int64_t counted_end[2];
  uint32_t repeat_pixels;   // 1 or kRepeatPixels
  uint32_t x_offset_bytes;  // in an in slot, after the bias and the weights
};

constexpr uint32_t kMaxTileFilters = 256;
constexpr uint32_t kStageBiasBytes = kMaxTileFilters * kAccumulatorBytes;

// A vector core's buffers, in the order in which they lie in UB.
struct ConvUb {
  uint32_t out_slot_bytes;  // two of each kind of slot
  uint32_t in_slot_bytes;
  uint32_t ending_slot_bytes;  // scales, shifts and then the residual
  uint32_t work_bytes;         // one buffer, or two in the channel kernel
  uint32_t choice_address;     // of the buffers in which choices are made
  uint32_t choice_bytes;
};

// A tile is the convolution outputs under a rectangle of pool windows, for some filters of one
// group. On the cube it stays in L0C while its sum runs through stages, each of which fills a
// slot of L1. The channel kernel runs on the vector cores alone, as one group whose every filter
// sees its own channel.
struct ConvTiling {
  int64_t counts[5];  // groups, then tiles of filters, of images, of rows and of columns
  int64_t tiles;
  ConvAxis rows;
  ConvAxis cols;
  int64_t images;
  int64_t channels;  // of one group, as are the blocks and the filters
  int64_t blocks;
  int64_t filters;
  Pitches x;
  Pitches residual;
  Pitches out;   // channels-last, or with `col` one element
  Pitches kept;  // of the choices and the sums, in elements
  // Upsampling stores each output this many times down and across. `out` skips the copies.
  uint32_t copies[2];
  int64_t copy_step_bytes[2];
  // If not 0, every group takes all of x, and they go to those places, this many in a row.
  uint32_t spread_cols;

  uint32_t tile_filters;  // a multiple of 16
  uint32_t tile_images;   // more than one only if a tile has all the rows of each
  // The tiles that remain after each core has had as many may be cut into this many by filters.
  uint32_t spare_parts;
  uint32_t image_conv_rows;  // from one image of a tile to the next

  uint32_t stage_blocks;
  uint32_t stage_filter_rows;  // all of them, or one
  uint32_t stage_x_bytes;      // the bias follows, and then the weights
  uint32_t stage_bytes;
  CubeBuffers cube;
  uint32_t ring_slot_bytes;  // 0 where Fixpipe reaches UB

  ConvRoute route;
  uint32_t piece_filters;  // a vector core takes every other piece of a tile
  uint32_t piece_pixels;
  uint32_t piece_bytes;
  ConvUb ub;
  ChannelWork channel;

  DType dtype;
  // Rounding commutes with the maximum and with ReLU, so Fixpipe may round float16 sums itself.
  uint32_t rounds_first;
  uint32_t depthwise;
  uint32_t x_is_packed;
  uint32_t out_is_planar;
  uint32_t code_is_cached;    // for the planner
  uint32_t spare_ring_bytes;  // for the planner: what the rings take at no cost in memory
  uint32_t hf32;
  uint32_t has_bias;
  uint32_t has_residual;
  uint32_t scales_bytes;  // in an ending slot, and as many of shifts. 0 if there are none
  Activation activation;
  uint32_t activates_first;  // before the pool, because it does not keep the order of values
  float negative_slope;
  uint32_t code_bytes;  // of a choice. 0 if none are kept
  uint32_t keeps_sums;
  uint32_t cores;
};

void LaunchConvPack(const PackTiling& tiling, uint8_t* x, uint8_t* weight, uint8_t* bias,
                    uint8_t* packed_x, uint8_t* packed_weight, uint8_t* packed_bias, void* stream);
void LaunchBackwardPack(const BackwardPackTiling& tiling, uint8_t* x, uint8_t* weight,
                        uint8_t* packed_x, uint8_t* turned_weight, uint8_t* cleared, void* stream);
// These two take a packed weight and bias.
void LaunchConvPool(const ConvTiling& tiling, uint8_t* x, uint8_t* weight, uint8_t* bias,
                    uint8_t* scale, uint8_t* shift, uint8_t* residual, uint8_t* rings, uint8_t* out,
                    uint8_t* choices, uint8_t* sums, void* stream);
void LaunchDepthwiseConvPool(const ConvTiling& tiling, uint8_t* x, uint8_t* weight, uint8_t* bias,
                             uint8_t* scale, uint8_t* shift, uint8_t* residual, uint8_t* out,
                             uint8_t* choices, uint8_t* sums, void* stream);

}  // namespace ascend_ops
