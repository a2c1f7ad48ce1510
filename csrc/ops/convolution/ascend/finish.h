// From a piece of a tile's sums in UB to the NCHW result:
//
//   [pixel][filter] -> pool -> activation -> Cast -> TransDataTo5HD -> out slot -> GM
//
// The sums hold the bias already. Steps that cannot work in place go back and forth between the
// sums' own buffer and a spare one.
#pragma once

#include "ascend/device/double_buffer.h"
#include "ascend/device/elementwise.h"
#include "ascend/device/row_copy.h"
#include "ascend/device/ub_transpose.h"
#include "ops/convolution/ascend/pool.h"

namespace ascend_ops::device {

// Some filters of a tile.
template <typename T>
struct Piece {
  __aicore__ inline Piece(const ConvTiling& tiling, const ConvTile& tile, uint32_t first)
      : first_filter(tile.group * tiling.filters + tile.first_filter + first),
        filters(Least(tiling.piece_filters, tile.filters - first)),
        lanes(RoundUp<kFractalRows>(filters)) {
    const bool full_width = tile.cols.pooled == tiling.cols.pooled;
    image_runs = full_width ? 1 : tile.rows.pooled;
    run_pixels = tile.cols.pooled * (full_width ? tile.rows.pooled : 1);
    run_bytes = RoundUp<kBlockBytes>(run_pixels * sizeof(T));
    // An odd number of blocks spreads the filters over the bank groups.
    out_pitch_bytes = (tile.images * image_runs * run_bytes) | kBlockBytes;
  }

  int64_t first_filter;  // among those of all groups
  uint32_t filters;
  uint32_t lanes;  // the filters, padded
  // A run is pixels that are neighbours in `out`: a row, or all rows if the tile is full width.
  uint32_t image_runs;
  uint32_t run_pixels;
  uint32_t run_bytes;  // in the out slot, padded
  uint32_t out_pitch_bytes;
};

template <typename T, typename Sum>
class ConvFinisher {
 public:
  __aicore__ inline ConvFinisher(const ConvTiling& tiling, GM_ADDR out)
      : tiling_(tiling), out_(out) {}

  // Each step opens with the barrier that orders it after the one before, of this piece or the
  // last. Afterwards both buffers hold nothing of use.
  __aicore__ inline void Finish(const ConvTile& tile, uint32_t first_filter, Ub values, Ub spare) {
    const Piece<T> piece(tiling_, tile, first_filter);
    if (tiling_.activates_first != 0) ActivateAll(values, tile.pixels * piece.lanes);
    uint32_t image_rows = tiling_.image_conv_rows;
    if (Pools(tiling_.rows)) {
      PoolDown(As<Sum>(spare), As<Sum>(values), tiling_, tile, piece.lanes);
      Swap(values, spare);
      image_rows = tile.rows.pooled;
    }
    if (Pools(tiling_.cols)) {
      PoolAcross<Sum>(tiling_, tile, image_rows, piece.lanes).Run(As<Sum>(spare), As<Sum>(values));
      Swap(values, spare);
      image_rows = tile.rows.pooled;
    }
    const uint32_t rows = (tile.images - 1) * image_rows + tile.rows.pooled;
    const uint32_t count = rows * tile.cols.pooled * piece.lanes;
    if (tiling_.activates_first == 0) ActivateAll(values, count);
    if constexpr (sizeof(T) < sizeof(Sum)) {
      AscendC::PipeBarrier<PIPE_V>();
      AscendC::Cast(As<T>(spare), As<Sum>(values), AscendC::RoundMode::CAST_RINT, count);
      Swap(values, spare);
    }
    ToFilterRows(OutSlot(tiling_.ub, output_.BeginFill()), values, image_rows, tile, piece);
    output_.EndFill();
    CopyOut(tile, piece);
  }

 private:
  __aicore__ static inline bool Pools(const ConvAxis& axis) {
    return axis.pool > 1 || axis.pool_stride > 1;
  }

  __aicore__ static inline void Swap(Ub& a, Ub& b) {
    const Ub kept = a;
    a = b;
    b = kept;
  }

  __aicore__ inline void ActivateAll(const Ub& values, uint32_t count) const {
    Activate(As<Sum>(values), As<Sum>(values), count, tiling_.activation, tiling_.negative_slope);
  }

  // [pixel][filter] -> [filter][run][pixel]
  __aicore__ static inline void ToFilterRows(const Ub& dst, const Ub& src, uint32_t image_rows,
                                             const ConvTile& tile, const Piece<T>& piece) {
    const uint32_t pixel_bytes = piece.lanes * sizeof(T);
    AscendC::PipeBarrier<PIPE_V>();
    for (uint32_t image = 0; image < tile.images; ++image) {
      for (uint32_t run = 0; run < piece.image_runs; ++run) {
        const uint32_t pixel = (image * image_rows + run) * tile.cols.pooled;
        const uint32_t dst_bytes = (image * piece.image_runs + run) * piece.run_bytes;
        UbTranspose<sizeof(T)>::Matrix(UbMatrix(dst[dst_bytes], piece.out_pitch_bytes),
                                       UbMatrix(src[pixel * pixel_bytes], pixel_bytes),
                                       piece.run_pixels, piece.filters);
      }
    }
  }

  __aicore__ inline void CopyOut(const ConvTile& tile, const Piece<T>& piece) {
    const int64_t row_bytes = tiling_.cols.pooled * sizeof(T);
    const int64_t plane_bytes = tiling_.rows.pooled * row_bytes;
    const int64_t image_bytes = tiling_.counts[0] * tiling_.filters * plane_bytes;
    GM_ADDR corner = out_ + tile.first_image * image_bytes + piece.first_filter * plane_bytes +
                     tile.rows.first_pooled * row_bytes + tile.cols.first_pooled * sizeof(T);
    const uint32_t stored_bytes = piece.run_pixels * sizeof(T);

    const Ub src = OutSlot(tiling_.ub, output_.BeginUse());
    for (uint32_t image = 0; image < tile.images; ++image) {
      for (uint32_t run = 0; run < piece.image_runs; ++run) {
        StoreRows(corner + image * image_bytes + run * row_bytes,
                  src[(image * piece.image_runs + run) * piece.run_bytes],
                  {piece.filters, stored_bytes, plane_bytes, piece.out_pitch_bytes});
      }
    }
    output_.EndUse();
  }

  const ConvTiling& tiling_;
  GM_ADDR out_;
  OutputBuffer output_;
};

}  // namespace ascend_ops::device
