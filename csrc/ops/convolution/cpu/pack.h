// Copies inputs and weights of any type and strides into float32 buffers, with padding as zeros.
#pragma once

#include "cpu/simd.h"
#include "ops/convolution/cpu/geometry.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {

// A rectangle of one image.
struct Patch {
  int64_t image;
  PatchAxis rows, columns;
  int64_t pixels() const { return rows.size() * columns.size(); }
};

// The input channel that each of a vector's first `count` lanes takes.
struct LaneChannels {
  int64_t channels[kLanes];
  int64_t count;
};

// Writes one plane per channel, `plane_pitch` floats apart.
void PackPlanes(const ConvCall& call, const Patch& patch, Range channels, float* to,
                int64_t plane_pitch);

// Writes each pixel's channels side by side, `pixel_pitch` floats apart. Zeros fill up the last
// vector, as far as the pitch allows.
void PackPixels(const ConvCall& call, const Patch& patch, Range channels, float* to,
                int64_t pixel_pitch);

// The same for bfloat16, which stays as it is: two channels to a float.
void PackPairs(const ConvCall& call, const Patch& patch, Range channels, float* to,
               int64_t pixel_pitch);

// Writes one vector per pixel.
void PackLanes(const ConvCall& call, const Patch& patch, const LaneChannels& lanes, float* to);

// Writes one row per channel and tap, that holds `filters` padded to whole vectors.
// Channels count within the group.
void PackFilters(const ConvCall& call, Range filters, Range channels, float* to,
                 int64_t channel_pitch, int64_t tap_pitch);

// Writes one row per filter, `pitch` floats apart, in the order (channel, tap).
void PackFilterRows(const ConvCall& call, Range filters, Range channels, float* to, int64_t pitch);

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
