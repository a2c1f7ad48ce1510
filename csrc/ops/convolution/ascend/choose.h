// Pooling that remembers: each window's place is found on the float32 sums, and becomes the code of
// ops/convolution/training.h. As in torch, the first of equal pixels wins, and the last NaN.
//
//   sums -> one place of every window -> activation -> Compare -> Select -> chosen sums, codes
//
// The activation comes first only if it does not keep the order of values. Each step opens with the
// barrier that orders it after the one before.
#pragma once

#include "ascend/device/activation.h"
#include "ascend/device/lane_bits.h"
#include "ops/convolution/ascend/places.h"
#include "ops/convolution/ascend/tile.h"

namespace ascend_ops::device {

class Chooser {
 public:
  // For `count` outputs, padding lanes included.
  __aicore__ inline Chooser(const ConvTiling& tiling, const ConvTile& tile, uint32_t lanes,
                            uint32_t count)
      : tiling_(tiling),
        tile_(tile),
        lanes_(lanes),
        count_(count),
        codes_(As<half>(ChoiceBuffer(tiling.ub, 0))),
        bits_(ChoiceBuffer(tiling.ub, 0)[RoundUp<kBlockBytes>(count * sizeof(half))], count) {}

  // [image][conv row][conv column][lane] -> [image][pooled row][pooled column][lane]
  __aicore__ inline void Pool(const Floats& chosen, const Ub& sums) const {
    const bool activates = tiling_.activates_first != 0;
    const Floats best = Buffer(1);
    const Floats rivals = Buffer(2);
    const Floats keys = activates ? Buffer(3) : rivals;
    AscendC::PipeBarrier<PIPE_V>();
    StartAtFirstPixels();
    bool is_first = true;
    const int32_t height = tiling_.rows.pool, width = tiling_.cols.pool;
    for (int32_t i = 0, place = 0; i < height; ++i) {
      for (int32_t j = 0; j < width; ++j, ++place) {
        const Place at(tiling_, tile_, i, j);
        if (at.rows.Count() == 0 || at.cols.Count() == 0) continue;
        if (is_first) {
          Take(chosen, best, sums, at);
        } else {
          Take(rivals, keys, sums, at);
          AscendC::PipeBarrier<PIPE_V>();
          bits_.Compare(keys, CMPMODE::LE, best);
          AscendC::PipeBarrier<PIPE_V>();
          bits_.Select(chosen, chosen, rivals);
          bits_.Select(codes_, codes_, HalfOf(place));
          if (activates) bits_.Select(best, best, keys);
        }
        is_first = false;
        if (place + 1 < height * width) RaiseNans(best, activates ? best : chosen);
      }
    }
  }

  // Without a pool. It needs no barrier, as the last piece's result followed its codes.
  __aicore__ inline void TakeEveryPixel() const { AscendC::Duplicate(codes_, HalfOf(0), count_); }

  // Changes the codes of sums that lie beyond a bend of the activation.
  __aicore__ inline void MarkBends(const Floats& chosen, const Halves& beyond) const {
    const Activation activation = tiling_.activation;
    if (activation == Activation::kNone || tiling_.keeps_sums != 0) return;
    const half places = HalfOf(tiling_.rows.pool * tiling_.cols.pool);
    const bool is_hardsigmoid = activation == Activation::kHardsigmoid;
    AscendC::PipeBarrier<PIPE_V>();
    if (activation == Activation::kLeakyRelu) {
      AscendC::Adds(beyond, codes_, places, count_);
    } else {
      AscendC::Duplicate(beyond, places, count_);
    }
    // Only ReLU passes a gradient at NaN.
    const bool is_relu = activation == Activation::kRelu;
    bits_.Compare(chosen, is_relu ? CMPMODE::LE : CMPMODE::GT, is_hardsigmoid ? -3.0f : 0.0f);
    AscendC::PipeBarrier<PIPE_V>();
    bits_.Select(codes_, is_relu ? beyond : codes_, is_relu ? codes_ : beyond);
    if (is_relu || activation == Activation::kLeakyRelu) return;
    AscendC::PipeBarrier<PIPE_V>();
    bits_.Compare(chosen, CMPMODE::LT, is_hardsigmoid ? 3.0f : 6.0f);
    AscendC::PipeBarrier<PIPE_V>();
    bits_.Select(codes_, codes_, beyond);
  }

  // As they are stored. Each pixel's start on a block.
  __aicore__ inline void CastCodes(const Ub& dst, uint32_t pixels) const {
    constexpr AscendC::RoundMode kExact = AscendC::RoundMode::CAST_RINT;
    if (tiling_.code_bytes == sizeof(int32_t)) {
      return AscendC::Cast(As<int32_t>(dst), codes_, kExact, count_);
    }
    const uint32_t pixel_bytes = RoundUp<kBlockBytes>(lanes_);
    if (pixel_bytes == lanes_) return AscendC::Cast(dst, codes_, kExact, count_);
    const AscendC::UnaryRepeatParams steps(1, 1, pixel_bytes / kBlockBytes,
                                           lanes_ * sizeof(half) / kBlockBytes);
    for (uint32_t done = 0; done < pixels; done += kMaxRepeats) {
      AscendC::Cast(dst[done * pixel_bytes], codes_[done * lanes_], kExact, uint64_t{lanes_},
                    Least(kMaxRepeats, pixels - done), steps);
    }
  }

 private:
  static constexpr uint32_t kInfinityBits = 0x7f800000;
  static constexpr uint32_t kMinusInfinityBits = 0xff800000;

  // One place of the tile's windows: where it lies in the first, and in which of them it exists.
  struct Place {
    __aicore__ inline Place(const ConvTiling& tiling, const ConvTile& tile, int32_t i, int32_t j)
        : top(i - tile.rows.leading),
          left(j - tile.cols.leading),
          rows(tile.rows.pooled, tiling.rows.pool_stride, top, tile.rows.conv),
          cols(tile.cols.pooled, tiling.cols.pool_stride, left, tile.cols.conv) {}

    int32_t top;
    int32_t left;
    WindowRange rows;
    WindowRange cols;
  };

  __aicore__ inline Floats Buffer(uint32_t which) const {
    return As<float>(ChoiceBuffer(tiling_.ub, which));
  }

  // Of a row of windows.
  __aicore__ inline uint32_t RowStart(uint32_t image, int32_t row) const {
    return (image * tile_.rows.pooled + row) * tile_.cols.pooled * lanes_;
  }

  __aicore__ static inline void FillWithMinusInfinity(const Floats& dst, uint32_t count) {
    if (count > 0) AscendC::Duplicate(dst.ReinterpretCast<uint32_t>(), kMinusInfinityBits, count);
  }

  // A window of nothing but -inf keeps this code.
  __aicore__ inline void StartAtFirstPixels() const {
    const TileSpan& rows = tile_.rows;
    const TileSpan& cols = tile_.cols;
    if (rows.leading == 0 && cols.leading == 0) {
      return AscendC::Duplicate(codes_, HalfOf(0), count_);
    }
    for (uint32_t image = 0; image < tile_.images; ++image) {
      for (int32_t row = 0; row < rows.pooled; ++row) {
        const int32_t above = Greatest<int64_t>(rows.leading - row * tiling_.rows.pool_stride, 0);
        for (int32_t col = 0; col < cols.pooled;) {
          const int32_t left = Greatest<int64_t>(cols.leading - col * tiling_.cols.pool_stride, 0);
          const int32_t alike = left > 0 ? 1 : cols.pooled - col;
          AscendC::Duplicate(codes_[RowStart(image, row) + col * lanes_],
                             HalfOf(above * tiling_.cols.pool + left), alike * lanes_);
          col += alike;
        }
      }
    }
  }

  __aicore__ inline void Gather(const Floats& dst, const Ub& sums, const Place& at) const {
    const uint32_t pixel_bytes = lanes_ * sizeof(float);
    const int32_t stride = tiling_.cols.pool_stride;
    for (uint32_t image = 0; image < tile_.images; ++image) {
      for (int32_t row = at.rows.begin; row < at.rows.end; ++row) {
        const int32_t top =
            image * tiling_.image_conv_rows + row * tiling_.rows.pool_stride + at.top;
        const int32_t pixel = top * tile_.cols.conv + at.cols.begin * stride + at.left;
        CopyPixels(dst[RowStart(image, row) + at.cols.begin * lanes_].ReinterpretCast<uint8_t>(),
                   pixel_bytes, sums[pixel * pixel_bytes], stride * pixel_bytes, at.cols.Count(),
                   pixel_bytes);
      }
    }
  }

  // The sums at one place and, if the activation comes first, what it makes of them.
  __aicore__ inline void Take(const Floats& taken, const Floats& keys, const Ub& sums,
                              const Place& at) const {
    Gather(taken, sums, at);
    FillMissing(taken, at);
    if (tiling_.activates_first == 0) return;
    AscendC::PipeBarrier<PIPE_V>();
    AscendC::DataCopy(keys, taken, count_);
    Activator<float>(keys, Buffer(4), count_).Apply(tiling_.activation, tiling_.negative_slope);
    AscendC::PipeBarrier<PIPE_V>();
    FillMissing(keys, at);
  }

  // With -inf, which never wins.
  __aicore__ inline void FillMissing(const Floats& dst, const Place& at) const {
    uint32_t filled = 0;
    for (uint32_t image = 0; image < tile_.images; ++image) {
      for (int32_t row = at.rows.begin; row < at.rows.end; ++row) {
        const uint32_t start = RowStart(image, row) + at.cols.begin * lanes_;
        FillWithMinusInfinity(dst[filled], start - filled);
        filled = start + at.cols.Count() * lanes_;
      }
    }
    FillWithMinusInfinity(dst[filled], count_ - filled);
  }

  // A NaN counts as inf from now on: no number then beats it, but a later NaN does.
  __aicore__ inline void RaiseNans(const Floats& best, const Floats& keys) const {
    AscendC::PipeBarrier<PIPE_V>();
    bits_.Compare(keys, CMPMODE::EQ, keys);
    AscendC::PipeBarrier<PIPE_V>();
    bits_.Select(best, keys, Infinity());
  }

  __aicore__ static inline float Infinity() {
    union {
      uint32_t bits;
      float value;
    } both = {kInfinityBits};
    return both.value;
  }

  const ConvTiling& tiling_;
  const ConvTile& tile_;
  const uint32_t lanes_;
  const uint32_t count_;
  const Halves codes_;
  const LaneBits bits_;
};

}  // namespace ascend_ops::device
