// A vector core's half of the kernel: from sums to the NCHW result, a piece of filters at a time.
//
//   ring -> in slot -> bias -> activation -> pool -> Cast -> TransDataTo5HD -> out slot -> GM
//
// The steps are in torch's order, as neither a non-finite bias nor a negative slope commutes with
// the maximum. Those that cannot work in place go back and forth between the in slot and scratch.
// UB: two in slots, the scratch slot, two out slots, and the bias.
#pragma once

#include "ops/common/double_buffer.h"
#include "ops/common/row_copy.h"
#include "ops/common/ub_transpose.h"
#include "ops/conv2d_maxpool/pool.h"

namespace ascend_ops::device {

template <typename T>
class ConvFinisher {
 public:
  __aicore__ inline ConvFinisher(const ConvTiling& tiling, GM_ADDR bias, GM_ADDR rings, GM_ADDR out)
      : tiling_(tiling), bias_(bias), out_(out), ring_(rings, tiling.tile_bytes, CubeCore()) {}

  __aicore__ inline void Process() {
    // The turn carries over, so that tiles of a single piece alternate between the two cores.
    bool my_turn = AscendC::GetSubBlockIdx() == 0;
    for (ConvTileCursor tiles(tiling_, CubeCore()); !tiles.Done(); tiles.Advance()) {
      const ConvTile tile = tiles.Tile();
      GM_ADDR sums = ring_.BeginRead(tile.turn);
      for (uint32_t first = 0; first < tile.filters; first += tiling_.piece_filters) {
        if (my_turn) {
          const Piece piece = PieceOf(tile, first);
          CopyIn(tile, piece, sums + first * sizeof(float));
          Compute(tile, piece);
          CopyOut(tile, piece);
        }
        my_turn = !my_turn;
      }
      ring_.EndRead(tile.turn);
    }
  }

 private:
  static constexpr bool kNarrows = sizeof(T) < sizeof(float);

  struct Piece {
    int64_t first_filter;  // among those of all groups
    uint32_t filters;
    uint32_t lanes;  // the filters, padded
    // A run is pixels that are neighbours in `out`: a row, or all rows if the tile is full width.
    uint32_t image_runs;
    uint32_t run_pixels;
    uint32_t run_bytes;  // in the out slot, padded
    uint32_t out_pitch_bytes;
  };

  __aicore__ static inline int64_t CubeCore() { return AscendC::GetBlockIdx() / 2; }

  __aicore__ inline Ub InSlot(uint32_t slot) const {
    return UbIn(slot * tiling_.ub_slot_bytes, tiling_.ub_slot_bytes);
  }

  __aicore__ inline Ub OutSlot(uint32_t slot) const {
    return UbOut((3 + slot) * tiling_.ub_slot_bytes, tiling_.ub_slot_bytes);
  }

  __aicore__ inline Ub BiasSlot(uint32_t slot) const {
    return UbIn(kConvUbSlots * tiling_.ub_slot_bytes + slot * kRepeatBytes, kRepeatBytes);
  }

  __aicore__ inline Piece PieceOf(const ConvTile& tile, uint32_t first) const {
    Piece piece;
    piece.first_filter = tile.group * tiling_.filters + tile.first_filter + first;
    piece.filters = Least(tiling_.piece_filters, tile.filters - first);
    piece.lanes = RoundUp<kFractalRows>(piece.filters);
    const bool full_width = tile.cols.pooled == tiling_.cols.pooled;
    piece.image_runs = full_width ? 1 : tile.rows.pooled;
    piece.run_pixels = tile.cols.pooled * (full_width ? tile.rows.pooled : 1);
    piece.run_bytes = RoundUp<kBlockBytes>(piece.run_pixels * sizeof(T));
    // An odd number of blocks spreads the filters over the bank groups.
    piece.out_pitch_bytes = (tile.images * piece.image_runs * piece.run_bytes) | kBlockBytes;
    return piece;
  }

  __aicore__ inline void CopyIn(const ConvTile& tile, const Piece& piece, GM_ADDR sums) {
    const uint32_t slot = input_.BeginFill();
    const bool gapless = piece.lanes == tiling_.tile_filters;
    const uint32_t run_bytes = piece.lanes * sizeof(float) * (gapless ? tile.pixels : 1);
    const int64_t pitch_bytes = tiling_.tile_filters * sizeof(float);
    LoadRows(InSlot(slot), sums, {gapless ? 1 : tile.pixels, run_bytes, pitch_bytes, run_bytes});
    if (tiling_.has_bias != 0) {
      const uint32_t bias_bytes = piece.filters * sizeof(T);
      LoadRows(BiasSlot(slot), bias_ + piece.first_filter * sizeof(T), {1, bias_bytes, 0, 0});
    }
    input_.EndFill();
  }

  // Each step opens with the barrier that orders it after the one before, of this piece or the
  // last.
  __aicore__ inline void Compute(const ConvTile& tile, const Piece& piece) {
    const uint32_t slot = input_.BeginUse();
    Ub values = InSlot(slot);
    Ub spare = UbWork(2 * tiling_.ub_slot_bytes, tiling_.ub_slot_bytes);
    if (tiling_.has_bias != 0) AddBias(As<float>(values), BiasSlot(slot), tile.pixels, piece.lanes);
    Activate(As<float>(values), tile.pixels * piece.lanes);

    uint32_t image_rows = tiling_.image_conv_rows;
    if (Pools(tiling_.rows)) {
      PoolDown(As<float>(spare), As<float>(values), tiling_, tile, piece.lanes);
      Swap(values, spare);
      image_rows = tile.rows.pooled;
    }
    if (Pools(tiling_.cols)) {
      PoolAcross(As<float>(spare), As<float>(values), image_rows, tiling_, tile, piece.lanes);
      Swap(values, spare);
      image_rows = tile.rows.pooled;
    }
    if constexpr (kNarrows) {
      const uint32_t rows = (tile.images - 1) * image_rows + tile.rows.pooled;
      AscendC::PipeBarrier<PIPE_V>();
      AscendC::Cast(As<T>(spare), As<float>(values), AscendC::RoundMode::CAST_RINT,
                    rows * tile.cols.pooled * piece.lanes);
      Swap(values, spare);
    }
    ToFilterRows(OutSlot(output_.BeginFill()), values, image_rows, tile, piece);
    input_.EndUse();
    output_.EndFill();
  }

  __aicore__ static inline bool Pools(const ConvAxis& axis) {
    return axis.pool > 1 || axis.pool_stride > 1;
  }

  __aicore__ static inline void Swap(Ub& a, Ub& b) {
    const Ub kept = a;
    a = b;
    b = kept;
  }

  __aicore__ inline void AddBias(const Floats& sums, const Ub& loaded, uint32_t pixels,
                                 uint32_t lanes) const {
    Floats bias = As<float>(loaded);
    if constexpr (kNarrows) {
      bias = As<float>(BiasSlot(2));
      AscendC::Cast(bias, As<T>(loaded), AscendC::RoundMode::CAST_NONE, lanes);
      AscendC::PipeBarrier<PIPE_V>();
    }
    const uint32_t pixel_blocks = lanes * sizeof(float) / kBlockBytes;
    const AscendC::BinaryRepeatParams steps(1, 1, 1, pixel_blocks, pixel_blocks, 0);
    for (uint32_t pixel = 0; pixel < pixels; pixel += kMaxRepeats) {
      AscendC::Add(sums[pixel * lanes], sums[pixel * lanes], bias, static_cast<uint64_t>(lanes),
                   Least(kMaxRepeats, pixels - pixel), steps);
    }
  }

  __aicore__ inline void Activate(const Floats& values, uint32_t count) const {
    if (tiling_.activation == Activation::kNone) return;
    AscendC::PipeBarrier<PIPE_V>();
    if (tiling_.activation == Activation::kRelu) {
      AscendC::Relu(values, values, count);
    } else {
      AscendC::LeakyRelu(values, values, tiling_.negative_slope, count);
    }
  }

  // [pixel][filter] -> [filter][run][pixel]
  __aicore__ static inline void ToFilterRows(const Ub& dst, const Ub& src, uint32_t image_rows,
                                             const ConvTile& tile, const Piece& piece) {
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

  __aicore__ inline void CopyOut(const ConvTile& tile, const Piece& piece) {
    const int64_t row_bytes = tiling_.cols.pooled * sizeof(T);
    const int64_t plane_bytes = tiling_.rows.pooled * row_bytes;
    const int64_t image_bytes = tiling_.counts[0] * tiling_.filters * plane_bytes;
    GM_ADDR corner = out_ + tile.first_image * image_bytes + piece.first_filter * plane_bytes +
                     tile.rows.first_pooled * row_bytes + tile.cols.first_pooled * sizeof(T);
    const uint32_t stored_bytes = piece.run_pixels * sizeof(T);

    const Ub src = OutSlot(output_.BeginUse());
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
  GM_ADDR bias_;
  GM_ADDR out_;
  const TileRing ring_;
  InputBuffer input_;
  OutputBuffer output_;
};

}  // namespace ascend_ops::device
