// The channel kernel's sums over each output's window, in float32.
#pragma once

#include "ops/convolution/ascend/tile.h"

namespace ascend_ops::device {

// The padded pixels of x under a tile. Its images lie one under the other.
struct TileWindow {
  __aicore__ inline TileWindow(const ConvTiling& tiling, const ConvTile& tile)
      : down(tiling.rows, tile.rows),
        across(tiling.cols, tile.cols),
        rows(InputSpan(tiling.rows, tile.conv_rows)),
        cols(InputSpan(tiling.cols, tile.cols.conv)),
        image_rows(tiling.rows.padded) {}

  // Where one of x's own rows begins.
  __aicore__ inline uint32_t RowStart(uint32_t image, uint32_t row) const {
    return (image * image_rows + down.before + row) * cols + across.before;
  }

  InputRange down;
  InputRange across;
  uint32_t rows;
  uint32_t cols;
  uint32_t image_rows;
};

// An instruction takes one tap for a *part* of the channels, along a run of pixels. A repeat is 64
// channels of one pixel or, if there are too few for that, 8 channels of 8 pixels. Each step opens
// with the barrier that orders it after the one before.
class WindowSums {
 public:
  __aicore__ inline WindowSums(const ConvTiling& tiling, const ConvTile& tile,
                               const TileWindow& window, const Floats& sums)
      : tiling_(tiling),
        tile_(tile),
        window_(window),
        sums_(sums),
        lanes_(RoundUp<kFractalRows>(tile.filters)),
        spreads_(tiling.channel.repeat_pixels > 1),
        part_lanes_(spreads_ ? kBlockFloats : kRepeatFloats) {
    // At stride 1 one run covers all rows, and also computes the pixels between their ends.
    const bool one_run = tiling.rows.stride == 1 && tiling.cols.stride == 1;
    const uint32_t cols = tile.cols.conv;
    pitch_ = one_run ? window.cols : spreads_ ? RoundUp<kRepeatPixels>(cols) : cols;
    runs_ = one_run ? 1 : tile.conv_rows;
    const uint32_t pixels = one_run ? (tile.conv_rows - 1) * pitch_ + cols : cols;
    repeats_ = spreads_ ? CountOf<kRepeatPixels>(pixels) : pixels;
  }

  __aicore__ inline void Add(const Floats& x, const Floats& weights, const Floats& bias) const {
    Start(bias);
    const ConvAxis& down = tiling_.rows;
    const ConvAxis& across = tiling_.cols;
    for (uint32_t i = 0, tap = 0; i < down.filter; ++i) {
      for (uint32_t j = 0; j < across.filter; ++j, ++tap) {
        const uint32_t corner = i * down.dilation * window_.cols + j * across.dilation;
        AddTap(x[corner * lanes_], weights, tap);
      }
    }
  }

  // Moves the sums to `dst` without the pixels between their rows, if there are any.
  __aicore__ inline bool CloseGaps(const Floats& dst) const {
    const uint32_t cols = tile_.cols.conv;
    if (pitch_ == cols || tile_.conv_rows == 1) return false;
    AscendC::PipeBarrier<PIPE_V>();
    AscendC::DataCopy(dst, sums_,
                      AscendC::DataCopyParams(tile_.conv_rows, cols * PixelBlocks(),
                                              (pitch_ - cols) * PixelBlocks(), 0));
    return true;
  }

  // Turns one image's sums, without gaps, into averages.
  __aicore__ inline void Divide(const Floats& values) const {
    const int32_t filter = tiling_.cols.filter;
    const uint32_t row_elems = tile_.cols.conv * lanes_;
    AscendC::PipeBarrier<PIPE_V>();
    for (int32_t row = 0; row < tile_.rows.conv; ++row) {
      const float pixels = Counted(tiling_.rows, 0, tile_.rows.first_conv + row) * filter;
      AscendC::Muls(values[row * row_elems], values[row * row_elems], 1.0f / pixels, row_elems);
    }
    AscendC::PipeBarrier<PIPE_V>();
    for (int32_t col = 0; col < tile_.cols.conv; ++col) {
      const int32_t counted = Counted(tiling_.cols, 1, tile_.cols.first_conv + col);
      if (counted == filter) continue;
      const float factor = static_cast<float>(filter) / static_cast<float>(counted);
      for (int32_t row = 0; row < tile_.rows.conv; ++row) {
        const Floats pixel = values[row * row_elems + col * lanes_];
        AscendC::Muls(pixel, pixel, factor, lanes_);
      }
    }
  }

 private:
  static constexpr uint32_t kBlockFloats = kBlockBytes / sizeof(float);

  // An operand's strides in blocks, if it moves by this many pixels from one output to the next.
  struct Strides {
    uint8_t block;
    uint8_t repeat;
  };

  __aicore__ inline Strides StridesOf(uint32_t pixels) const {
    const uint8_t blocks = pixels * PixelBlocks();
    return spreads_ ? Strides{blocks, static_cast<uint8_t>(blocks * kRepeatPixels)}
                    : Strides{1, blocks};
  }

  __aicore__ inline uint32_t PixelBlocks() const { return lanes_ / kBlockFloats; }

  __aicore__ inline uint64_t Mask(uint32_t first_lane) const {
    return spreads_ ? kRepeatFloats : Least(kRepeatFloats, lanes_ - first_lane);
  }

  __aicore__ inline void Start(const Floats& bias) const {
    const uint32_t repeats = runs_ * repeats_;
    if (tiling_.has_bias == 0) {
      AscendC::Duplicate(sums_, 0.0f, repeats * tiling_.channel.repeat_pixels * lanes_);
      return;
    }
    const Strides dst = StridesOf(1);
    const AscendC::UnaryRepeatParams steps(dst.block, StridesOf(0).block, dst.repeat, 0);
    for (uint32_t lane = 0; lane < tile_.filters; lane += part_lanes_) {
      AscendC::Muls(sums_[lane], bias[lane], 1.0f, Mask(lane), repeats, steps);
    }
  }

  __aicore__ inline void AddTap(const Floats& x, const Floats& weights, uint32_t tap) const {
    const bool is_weighted = tiling_.channel.window == Window::kWeighted;
    const Strides dst = StridesOf(1);
    const Strides src = StridesOf(tiling_.cols.stride);
    const Strides other = StridesOf(is_weighted ? 0 : 1);
    const AscendC::BinaryRepeatParams steps(dst.block, src.block, other.block, dst.repeat,
                                            src.repeat, other.repeat);
    AscendC::PipeBarrier<PIPE_V>();
    for (uint32_t lane = 0; lane < tile_.filters; lane += part_lanes_) {
      for (uint32_t run = 0; run < runs_; ++run) {
        const Floats sums = sums_[run * pitch_ * lanes_ + lane];
        const Floats pixels = x[run * tiling_.rows.stride * window_.cols * lanes_ + lane];
        if (is_weighted) {
          AscendC::MulAddDst(sums, pixels, weights[tap * lanes_ + lane], Mask(lane), repeats_,
                             steps);
        } else {
          AscendC::Add(sums, pixels, sums, Mask(lane), repeats_, steps);
        }
      }
    }
  }

  __aicore__ inline int32_t Counted(const ConvAxis& axis, uint32_t dim, int64_t output) const {
    const int64_t start = output * axis.stride - axis.pad_before;
    return Least<int64_t>(start + axis.filter, tiling_.channel.counted_end[dim]) -
           Greatest(start, tiling_.channel.counted_begin[dim]);
  }

  const ConvTiling& tiling_;
  const ConvTile& tile_;
  const TileWindow& window_;
  const Floats sums_;
  const uint32_t lanes_;
  const bool spreads_;  // a repeat over 8 pixels
  const uint32_t part_lanes_;
  uint32_t pitch_;  // pixels from one row of sums to the next
  uint32_t runs_;
  uint32_t repeats_;
};

}  // namespace ascend_ops::device
