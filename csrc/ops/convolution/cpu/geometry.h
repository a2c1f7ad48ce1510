// Index arithmetic that the planner and the kernels share.
#pragma once

#include <algorithm>

#include "ops/convolution/cpu/call.h"

namespace ascend_ops::cpu {

struct Extent {
  int64_t images, rows, columns;
  int64_t count() const { return images * rows * columns; }
  bool operator==(const Extent& other) const {
    return images == other.images && rows == other.rows && columns == other.columns;
  }
};

// A box of pixels or of Winograd tiles. Buffers hold one in row-major order.
struct Box {
  Range images, rows, columns;
  int64_t count() const { return images.size * rows.size * columns.size; }
  Extent extent() const { return {images.size, rows.size, columns.size}; }
  Extent corner() const { return {images.begin, rows.begin, columns.begin}; }
  bool operator==(const Box& other) const {
    return extent() == other.extent() && corner() == other.corner();
  }
};

// Cuts a box into nearly equal boxes that are no larger than `most`.
class BoxGrid {
 public:
  BoxGrid(const Box& whole, const Extent& most)
      : whole_(whole),
        parts_{CeilDiv(whole.images.size, most.images), CeilDiv(whole.rows.size, most.rows),
               CeilDiv(whole.columns.size, most.columns)} {}

  int64_t count() const { return parts_.count(); }
  Box operator[](int64_t index) const {
    return {Part(whole_.images, parts_.images, index / parts_.columns / parts_.rows),
            Part(whole_.rows, parts_.rows, index / parts_.columns % parts_.rows),
            Part(whole_.columns, parts_.columns, index % parts_.columns)};
  }

 private:
  static Range Part(Range whole, int64_t parts, int64_t index) {
    const Range part = EvenPart(whole.size, parts, index);
    return {whole.begin + part.begin, part.size};
  }

  Box whole_;
  Extent parts_;
};

// The largest even division of `whole` that has at most `most` items, in whole rows if they fit.
inline Extent FitBox(const Extent& whole, int64_t most) {
  const auto fit = [](int64_t size, int64_t room) {
    return CeilDiv(size, CeilDiv(size, std::max<int64_t>(room, 1)));
  };
  const int64_t columns = fit(whole.columns, most), rows = fit(whole.rows, most / columns);
  return {fit(whole.images, most / columns / rows), rows, columns};
}

inline Range Intersect(Range a, Range b) {
  const int64_t begin = std::max(a.begin, b.begin);
  return {begin, std::max<int64_t>(0, std::min(a.end(), b.end()) - begin)};
}

// The convolution's outputs under the pool windows `out`. Pool padding is left out, which is the
// same as filling it with -inf.
inline Range ConvRange(const Axis& axis, Range out) {
  return Intersect({out.begin * axis.pool_stride - axis.pool_padding,
                    (out.size - 1) * axis.pool_stride + axis.pool},
                   {0, axis.conv_size});
}

// Which inputs along an axis a patch holds: `segments` runs of `length`. One run covers everything
// that the outputs touch, unless strides or dilations leave most of that unused; then each tap has
// a run of its own.
struct PatchAxis {
  int64_t first;                   // the first input; padding is negative or past the end
  int64_t segments, segment_step;  // steps are in inputs
  int64_t length, step;
  int64_t out_pitch, tap_pitch;  // pitches are in patch positions

  int64_t size() const { return segments * length; }

  static PatchAxis Dense(int64_t first, int64_t length) { return {first, 1, 0, length, 1, 1, 1}; }
  // The inputs under one of the convolution's outputs.
  static PatchAxis Window(const Axis& axis, int64_t output) {
    return {output * axis.stride - axis.padding_before, 1, 0, axis.taps, axis.dilation, 1, 1};
  }
};

// A patch takes one run per tap if that makes it `gain` times smaller.
constexpr int64_t kRowPatchGain = 1, kColumnPatchGain = 3;

inline int64_t DenseSpan(const Axis& axis, int64_t outputs) {
  return (outputs - 1) * axis.stride + (axis.taps - 1) * axis.dilation + 1;
}

// The inputs under the convolution's outputs `conv`, without padding.
inline Range InputRange(const Axis& axis, Range conv) {
  return Intersect({conv.begin * axis.stride - axis.padding_before, DenseSpan(axis, conv.size)},
                   {0, axis.in_size});
}

// Never shrinks as `outputs` grows, so the largest box bounds every patch.
inline int64_t PatchSizeBound(const Axis& axis, int64_t outputs, int64_t gain) {
  return std::min(DenseSpan(axis, outputs), gain * axis.taps * outputs);
}

inline PatchAxis PatchFor(const Axis& axis, Range conv, int64_t gain) {
  const int64_t first = conv.begin * axis.stride - axis.padding_before;
  const int64_t span = DenseSpan(axis, conv.size);
  if (span <= gain * axis.taps * conv.size) {
    return {first, 1, 0, span, 1, axis.stride, axis.dilation};
  }
  return {first, axis.taps, axis.dilation, conv.size, axis.stride, 1, conv.size};
}

// The planar method keeps the inputs that lie a stride apart together, as a phase. Then every tap
// reads consecutive inputs for consecutive outputs, and a phase is `Halo` longer than the outputs.
inline int64_t Phases(const Axis& axis) { return std::min(axis.stride, DenseSpan(axis, 1)); }
inline int64_t Halo(const Axis& axis) { return (DenseSpan(axis, 1) - 1) / axis.stride; }

// Winograd's F(m, 3) along one axis. A tile makes m outputs from m + 2 products, one per position.
//
// Any filter is cut into pieces of up to three taps that lie a whole number of strides apart, and
// the pieces' products are summed. A short piece is padded with zeros, which makes its products at
// the outer positions zero; a slot is a (position, piece) pair that is left to compute.
struct WinogradAxis {
  static constexpr int kMaxPieces = 6, kMaxOutputs = 6, kMaxPositions = kMaxOutputs + 2;

  struct Piece {
    int64_t first_tap;         // may be negative: a lone tap is the middle one of three
    int slots[kMaxPositions];  // -1 where the product is zero
  };

  int outputs;                          // m
  int64_t out_step, tap_step, in_step;  // between a tile's outputs, a piece's taps, their inputs
  int64_t first_input,
      input_span;  // of a tile over all pieces, from its first output's first input
  int piece_count, slot_count;
  Piece pieces[kMaxPieces];
  Range position_slots[kMaxPositions];

  // Tiles lie on a grid fixed to the image, so no way of splitting work changes a result. With
  // dilation, `out_step` neighbouring tiles interleave to cover one period.
  int64_t period() const { return outputs * out_step; }
  int64_t FirstOutput(int64_t tile) const { return tile / out_step * period() + tile % out_step; }
  Range TilesOver(Range conv) const {
    const int64_t begin = conv.begin / period() * out_step, last = conv.end() - 1;
    return {begin, last / period() * out_step + std::min(last % period() + 1, out_step) - begin};
  }

  // The most outputs from the first of `tiles` consecutive tiles to the first of the last.
  int64_t ReachBound(int64_t tiles) const {
    return tiles - 1 + CeilDiv(tiles - 1, out_step) * (period() - out_step);
  }
  int64_t PatchSizeBound(const Axis& axis, int64_t tiles) const {
    return ReachBound(tiles) * axis.stride + input_span;
  }
};

// Fills `result` for tiles of `outputs` outputs, or returns false if the axis does not suit them.
bool MakeWinogradAxis(const Axis& axis, int outputs, WinogradAxis& result);

}  // namespace ascend_ops::cpu
