// Max pooling of a tile in UB, first down and then across. Pixels are rows of filters, so one
// instruction takes the same window place of many windows. Padding is skipped, never read.
#pragma once

#include "ops/convolution/ascend/places.h"
#include "ops/convolution/ascend/tile.h"

namespace ascend_ops::device {

// [image][conv row][conv column][lane] -> [image][pooled row][conv column][lane]
template <typename Sum>
__aicore__ inline void PoolDown(const AscendC::LocalTensor<Sum>& dst,
                                const AscendC::LocalTensor<Sum>& src, const ConvTiling& tiling,
                                const ConvTile& tile, uint32_t lanes) {
  const int32_t row_elems = tile.cols.conv * lanes;
  const int32_t window = tiling.rows.pool;
  // Places outside the image are moved to its edge: a row taken twice changes no maximum.
  for (int32_t place = Least(1, window - 1); place < window; ++place) {
    AscendC::PipeBarrier<PIPE_V>();
    int32_t dst_elems = 0;
    for (uint32_t image = 0; image < tile.images; ++image) {
      const AscendC::LocalTensor<Sum> rows = src[image * tiling.image_conv_rows * row_elems];
      for (int32_t row = 0; row < tile.rows.pooled; ++row, dst_elems += row_elems) {
        const int32_t start = row * tiling.rows.pool_stride - tile.rows.leading;
        const int32_t taken = Least(Greatest(start + place, 0), tile.rows.conv - 1);
        const AscendC::LocalTensor<Sum> so_far =
            place <= 1 ? rows[Greatest(start, 0) * row_elems] : dst[dst_elems];
        AscendC::Max(dst[dst_elems], rows[taken * row_elems], so_far, row_elems);
      }
    }
  }
}

// [image][row][conv column][lane] -> [image][row][pooled column][lane]. In the source, images are
// `image_rows` apart.
template <typename Sum>
class PoolAcross {
 public:
  using Sums = AscendC::LocalTensor<Sum>;

  __aicore__ inline PoolAcross(const ConvTiling& tiling, const ConvTile& tile, uint32_t image_rows,
                               uint32_t lanes)
      : tile_(tile),
        window_(tiling.cols.pool),
        stride_(tile.cols.pooled > 1 ? tiling.cols.pool_stride : 0),
        image_rows_(image_rows),
        lanes_(lanes) {}

  __aicore__ inline void Run(const Sums& dst, const Sums& src) const {
    const TileSpan& cols = tile_.cols;
    // Usually two places exist in every window, and their maximum makes the start.
    const int32_t past_complete = cols.conv + cols.leading - (cols.pooled - 1) * stride_;
    const bool starts_with_pair = cols.leading + 2 <= Least(past_complete, window_);
    AscendC::PipeBarrier<PIPE_V>();
    if (starts_with_pair) {
      Take(dst, src, 0, true, 0, cols.pooled);
    } else {
      FillWithMinusInfinity(dst);
    }

    for (int32_t offset = -cols.leading; offset < window_ - cols.leading; ++offset) {
      if (starts_with_pair && (offset == 0 || offset == 1)) continue;
      const WindowRange inside(cols.pooled, stride_, offset, cols.conv);
      AscendC::PipeBarrier<PIPE_V>();
      Take(dst, src, offset, false, inside.begin, inside.end);
    }
  }

 private:
  __aicore__ inline void FillWithMinusInfinity(const Sums& dst) const {
    constexpr uint32_t kBits = sizeof(Sum) == sizeof(float) ? 0xff800000 : 0xfc00fc00;
    const uint32_t elems = tile_.images * tile_.rows.pooled * tile_.cols.pooled * lanes_;
    AscendC::Duplicate(dst.template ReinterpretCast<uint32_t>(), kBits,
                       elems * sizeof(Sum) / sizeof(uint32_t));
  }

  // For windows `begin` to `end` of each row: the maximum of the pixel at `offset`, and either its
  // neighbour or what `dst` holds.
  __aicore__ inline void Take(const Sums& dst, const Sums& src, int32_t offset, bool with_neighbour,
                              int32_t begin, int32_t end) const {
    const TileSpan& cols = tile_.cols;
    uint32_t images = tile_.images;
    int32_t rows = tile_.rows.pooled;
    // Windows that fill their rows exactly run on into the next row, and the next image.
    if (end - begin == cols.pooled && cols.pooled * stride_ == cols.conv) {
      const bool joins_images = image_rows_ == static_cast<uint32_t>(rows);
      end *= rows * (joins_images ? images : 1);
      images = joins_images ? 1 : images;
      rows = 1;
    }
    const uint32_t pixel_blocks = lanes_ * sizeof(Sum) / kBlockBytes;
    const uint32_t window_blocks = stride_ * pixel_blocks;
    const AscendC::BinaryRepeatParams steps(1, 1, 1, pixel_blocks, window_blocks,
                                            with_neighbour ? window_blocks : pixel_blocks);
    for (uint32_t image = 0; image < images; ++image) {
      for (int32_t row = 0; row < rows; ++row) {
        const int32_t src_pixel = (image * image_rows_ + row) * cols.conv + offset;
        const int32_t dst_pixel = (image * tile_.rows.pooled + row) * cols.pooled;
        for (int32_t col = begin; col < end; col += kMaxRepeats) {
          const Sums maxima = dst[(dst_pixel + col) * lanes_];
          const Sums taken = src[(src_pixel + col * stride_) * lanes_];
          AscendC::Max(maxima, taken, with_neighbour ? taken[lanes_] : maxima,
                       static_cast<uint64_t>(lanes_), Least<int32_t>(kMaxRepeats, end - col),
                       steps);
        }
      }
    }
  }

  const ConvTile& tile_;
  int32_t window_;
  int32_t stride_;
  uint32_t image_rows_;
  uint32_t lanes_;
};

}  // namespace ascend_ops::device
