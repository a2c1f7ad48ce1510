// Max pooling of a tile in UB, first down and then across. Pixels are rows of float32 filters, so
// one instruction takes the same window place of many windows. Padding is skipped, never read.
#pragma once

#include "ops/conv2d_maxpool/tile.h"

namespace ascend_ops::device {

using Floats = AscendC::LocalTensor<float>;

// [image][conv row][conv column][lane] -> [image][pooled row][conv column][lane]
__aicore__ inline void PoolDown(const Floats& dst, const Floats& src, const ConvTiling& tiling,
                                const ConvTile& tile, uint32_t lanes) {
  const int32_t row_elems = tile.cols.conv * lanes;
  const int32_t window = tiling.rows.pool;
  // Places outside the image are moved to its edge: a row taken twice changes no maximum.
  for (int32_t place = Least(1, window - 1); place < window; ++place) {
    AscendC::PipeBarrier<PIPE_V>();
    int32_t dst_elems = 0;
    for (uint32_t image = 0; image < tile.images; ++image) {
      const Floats rows = src[image * tiling.image_conv_rows * row_elems];
      for (int32_t row = 0; row < tile.rows.pooled; ++row, dst_elems += row_elems) {
        const int32_t start = row * tiling.rows.pool_stride - tile.rows.leading;
        const int32_t taken = Least(Greatest(start + place, 0), tile.rows.conv - 1);
        const Floats so_far = place <= 1 ? rows[Greatest(start, 0) * row_elems] : dst[dst_elems];
        AscendC::Max(dst[dst_elems], rows[taken * row_elems], so_far, row_elems);
      }
    }
  }
}

// [image][row][conv column][lane] -> [image][row][pooled column][lane]. In `src`, images are
// `image_rows` apart.
__aicore__ inline void PoolAcross(const Floats& dst, const Floats& src, uint32_t image_rows,
                                  const ConvTiling& tiling, const ConvTile& tile, uint32_t lanes) {
  const TileSpan& cols = tile.cols;
  const int32_t stride = cols.pooled > 1 ? tiling.cols.pool_stride : 0;
  const uint32_t pixel_blocks = lanes * sizeof(float) / kBlockBytes;
  const AscendC::BinaryRepeatParams steps(1, 1, 1, pixel_blocks, stride * pixel_blocks,
                                          pixel_blocks);
  constexpr uint32_t kMinusInfinity = 0xff800000;
  AscendC::PipeBarrier<PIPE_V>();
  AscendC::Duplicate(dst.ReinterpretCast<uint32_t>(), kMinusInfinity,
                     tile.images * tile.rows.pooled * cols.pooled * lanes);

  for (int32_t place = 0; place < static_cast<int32_t>(tiling.cols.pool); ++place) {
    // The windows whose pixel at this place exists.
    const int32_t offset = place - cols.leading;
    int32_t begin = 0;
    int32_t end = cols.pooled;
    while (begin < end && begin * stride + offset < 0) ++begin;
    while (begin < end && (end - 1) * stride + offset >= cols.conv) --end;

    AscendC::PipeBarrier<PIPE_V>();
    for (uint32_t image = 0; image < tile.images; ++image) {
      for (int32_t row = 0; row < tile.rows.pooled; ++row) {
        const int32_t src_pixel = (image * image_rows + row) * cols.conv + offset;
        const int32_t dst_pixel = (image * tile.rows.pooled + row) * cols.pooled;
        for (int32_t col = begin; col < end; col += kMaxRepeats) {
          const Floats so_far = dst[(dst_pixel + col) * lanes];
          AscendC::Max(so_far, src[(src_pixel + col * stride) * lanes], so_far,
                       static_cast<uint64_t>(lanes), Least<int32_t>(kMaxRepeats, end - col), steps);
        }
      }
    }
  }
}

}  // namespace ascend_ops::device
