// What follows a sum: bias, scale and shift, residual, activation, and one rounding.
#pragma once

#include <algorithm>
#include <array>
#include <limits>

#include "cpu/simd.h"
#include "ops/convolution/cpu/geometry.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

// For the widest block of filters. Adding -0 changes nothing.
inline constexpr auto kNoBias = [] {
  std::array<float, 4 * kLanes> zeros{};
  for (float& zero : zeros) zero = -0.0f;
  return zeros;
}();

// Where sums go: some filters of a run of pixels, which are channels-last.
struct Destination {
  Epilogue epilogue;  // from the first of those filters
  int64_t filters;
  DType dtype;
  char* out;
  int64_t out_pitch_bytes;
  const char* residual;  // may be null, or out itself
  int64_t residual_pitch_bytes;
};

// Finishes the destination's `pixels`. Their sums are `pitch` floats apart, and may be out itself.
void FinishPixels(const Destination& to, Range pixels, const float* sums, int64_t pitch);

// The same where they lie, `width` floats to a pixel.
void FinishInPlace(const Epilogue& epilogue, float* sums, int64_t pixels, int64_t width);

// The run that starts at a pixel of out. A residual that is not channels-last is left out.
Destination DestinationAt(const ConvCall& call, Range filters, int64_t image, int64_t row,
                          int64_t column);

inline bool HasPlanarResidual(const ConvCall& call) {
  return call.residual && call.residual_strides.channel != 1;
}

// Calls visit(image, row, pixels) for runs of the box's pixels that are evenly spaced in both out
// and the residual. `pixels` count from the box's first.
template <typename Visit>
void ForEachRun(const ConvCall& call, const Box& box, const Visit& visit) {
  const auto joins = [&](int64_t Strides::* outer, int64_t pixels) {
    const Strides &out = call.problem.out, &residual = call.residual_strides;
    return out.*outer == pixels * out.column && residual.*outer == pixels * residual.column;
  };
  const int64_t rows = joins(&Strides::row, box.columns.size) ? box.rows.size : 1;
  const int64_t images = rows == box.rows.size && joins(&Strides::image, rows * box.columns.size)
                             ? box.images.size
                             : 1;
  Range pixels{0, images * rows * box.columns.size};
  for (int64_t image = box.images.begin; image < box.images.end(); image += images) {
    for (int64_t row = box.rows.begin; row < box.rows.end(); row += rows) {
      visit(image, row, pixels);
      pixels.begin += pixels.size;
    }
  }
}

// These keep NaN.
ASCEND_OPS_INLINE Floats Relu(Floats z) { return AtLeast(z, Floats{}); }
ASCEND_OPS_INLINE Floats Relu6(Floats z) { return AtMost(Relu(z), Splat(6)); }

template <typename Strip>
ASCEND_OPS_INLINE void Clamp(Strip& strip, Activation activation) {
  if (activation == Activation::kNone) return;
  strip.Each([](Floats& z, int, int) ASCEND_OPS_INLINE_LAMBDA { z = Relu(z); });
  if (activation != Activation::kRelu6) return;
  strip.Each([](Floats& z, int, int) ASCEND_OPS_INLINE_LAMBDA { z = AtMost(z, Splat(6)); });
}

// A LaneEpilogue applies ReLU and leaky ReLU itself. The others take a pass, of whole vectors.
inline bool TakesAPass(Activation activation) { return activation > Activation::kLeakyRelu; }
void ActivateInPlace(Activation activation, float* values, int64_t count);

// An epilogue in registers, for one vector of filters or one filter's plane.
struct LaneEpilogue {
  Floats bias = Splat(-0.0f), scale = Floats{}, shift = Floats{};
  bool rescales = false;
  Activation activation = Activation::kNone;
  float slope = 0;

  template <typename Read>
  static LaneEpilogue Of(const Epilogue& from, const Read& read) {
    if (!from.scale)
      return {read(from.bias), Floats{}, Floats{}, false, from.activation, from.slope};
    return {read(from.bias), read(from.scale), read(from.shift), true, from.activation, from.slope};
  }

  // True if it never decreases and makes no NaN of its own: then it can wait until after the pool.
  bool CommutesWithMax() const {
    const bool dips = activation == Activation::kSilu || activation == Activation::kGelu ||
                      activation == Activation::kHardswish;
    return !AnyNan(bias * 0.0f) && !rescales && !dips &&
           (activation != Activation::kLeakyRelu || (slope > 0 && slope < kInfinity));
  }

  ASCEND_OPS_INLINE Floats Biased(Floats sum) const {
    return rescales ? MulAdd(sum + bias, scale, shift) : sum + bias;
  }

  // What is left to do once the values are biased.
  LaneEpilogue WithoutBias() const {
    return {Splat(-0.0f), Floats{}, Floats{}, false, activation, slope};
  }

  template <int kCount>
  ASCEND_OPS_INLINE void Apply(Floats (&values)[kCount]) const {
    ASCEND_OPS_UNROLL
    for (Floats& value : values) value = Biased(value);
    if (activation == Activation::kRelu) {
      ASCEND_OPS_UNROLL
      for (Floats& value : values) value = Relu(value);
    } else if (activation == Activation::kLeakyRelu) {
      ASCEND_OPS_UNROLL
      for (Floats& value : values) value = value > 0.0f ? value : value * slope;
    }
  }

  ASCEND_OPS_INLINE Floats operator()(Floats value) const {
    Floats values[] = {value};
    Apply(values);
    return values[0];
  }
};

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
