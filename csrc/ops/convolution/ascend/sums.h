// How a tile's sums leave the cube core. Fixpipe stores them as the result if it can do all that is
// left. Otherwise the two vector cores take its pieces in turn. The turn carries over, so that
// tiles of a single piece alternate between them.
//
//   dav-2201   L0C -> Fixpipe -> ring in GM -> in slot, a piece at a time
//   dav-3510   L0C -> Fixpipe -> in slot, which holds all of that core's pieces
//
// They travel as Sent: the accumulator's type, or one that Fixpipe rounds it to.
#pragma once

#include "ascend/device/cube_pipeline.h"
#include "ascend/device/row_copy.h"
#include "ops/convolution/ascend/piece.h"
#include "ops/convolution/ascend/stage.h"

namespace ascend_ops::device {

// The cube pipeline's epilogue.
template <typename T, typename Sent>
struct SumsSender {
  template <typename Sum>
  __aicore__ inline void Take(const TileSums<Sum>& sums, const ConvStageCursor& stages) {
    const ConvTile& tile = stages.Stage().tile;
    if (tiling.route == ConvRoute::kDirect) {
      sums.template ToGm<T>(out + CornerBytes(tiling, tile, tiling.out),
                            tiling.out.col / sizeof(T));
      return;
    }
    tile.turn.BeginWrite();
#if ASCEND_OPS_DAV3510
    for (Piece piece(tiling, tile); !piece.Done(tile); piece.Advance(tiling, tile)) {
      const Ub slot = InSlot(tiling.ub, tile.turn.slot);
      sums.PartToUb(As<Sent>(slot[piece.index / 2 * tiling.piece_bytes]), piece.first_pixel,
                    Least(tiling.piece_pixels, sums.m - piece.first_pixel), piece.first_filter,
                    piece.lanes, receiver);
      receiver ^= 1;
    }
#else
    sums.template ToGm<Sent>(
        tile.turn.InRing(rings, tiling.ring_slot_bytes, AscendC::GetBlockIdx()), sums.n);
#endif
    tile.turn.EndWrite();
  }

  const ConvTiling& tiling;
  GM_ADDR rings;
  GM_ADDR out;
  uint32_t receiver = 0;
};

// A vector core's half of the kernel. It passes each of its pieces to a ConvFinisher.
template <typename Sent, typename Finisher>
__aicore__ inline void ReceiveSums(const ConvTiling& tiling, GM_ADDR rings, Finisher& finisher) {
  constexpr bool kInUb = ASCEND_OPS_DAV3510;
  constexpr pipe_t kReader = kInUb ? PIPE_V : PIPE_MTE2;
  const int64_t cube_core = CubeCoreOfVectorCore();
  const Ub spare = WorkBuffer(tiling.ub, 0);
  InputBuffer input;
  bool my_turn = AscendC::GetSubBlockIdx() == 0;
  for (ConvTileCursor tiles(tiling, cube_core); !tiles.Done(); tiles.Advance()) {
    const ConvTile tile = tiles.Tile();
    bool has_waited = false;
    for (Piece piece(tiling, tile); !piece.Done(tile);
         piece.Advance(tiling, tile), my_turn = !my_turn) {
      if (!my_turn) continue;
      const uint32_t slot = input.BeginFill();
      // What does not come from the cube core need not wait for it.
      finisher.LoadEnding(tile, piece, slot);
      if (!has_waited) tile.turn.BeginRead<kReader>();
      has_waited = true;
      Ub sums = InSlot(tiling.ub, slot);
      if constexpr (kInUb) {
        sums = InSlot(tiling.ub, tile.turn.slot)[piece.index / 2 * tiling.piece_bytes];
      } else {
        const uint32_t pixel_bytes = piece.lanes * sizeof(Sent);
        const int64_t pitch_bytes = RoundUp<kFractalRows>(tile.filters) * sizeof(Sent);
        LoadRows(sums,
                 tile.turn.InRing(rings, tiling.ring_slot_bytes, cube_core) +
                     piece.first_pixel * pitch_bytes + piece.first_filter * sizeof(Sent),
                 Joined({piece.pixels, pixel_bytes, pitch_bytes, pixel_bytes}));
      }
      input.EndFill();
      finisher.Finish(tile, piece, sums, spare, input.BeginUse());
      input.EndUse();
    }
    if (!has_waited) tile.turn.BeginRead<kReader>();
    tile.turn.EndRead<kReader>();
  }
}

}  // namespace ascend_ops::device
