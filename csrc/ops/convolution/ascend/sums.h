// How a tile's sums get from the cube core to the two vector cores, which take its pieces in turn.
// The turn carries over, so that tiles of a single piece alternate between them.
//
//   dav-2201   L0C -> Fixpipe -> ring in GM -> in slot, a piece at a time
//   dav-3510   L0C -> Fixpipe -> in slot, which holds all of that core's pieces
//
// They travel as Sent: the accumulator's type, or one that Fixpipe rounds it to.
#pragma once

#include "ascend/device/cube_pipeline.h"
#include "ascend/device/row_copy.h"
#include "ops/convolution/ascend/stage.h"

namespace ascend_ops::device {

// The cube pipeline's epilogue.
template <typename Sent>
struct SumsSender {
  template <typename Sum>
  __aicore__ inline void Take(const TileSums<Sum>& sums, const ConvStageCursor& stages) {
    const Turn& turn = stages.Stage().tile.turn;
    turn.BeginWrite();
#if ASCEND_OPS_DAV3510
    for (uint32_t first = 0, piece = 0; first < sums.n; first += tiling.piece_filters, ++piece) {
      sums.ColumnsToUb(As<Sent>(InSlot(tiling.ub, turn.slot)[piece / 2 * tiling.piece_bytes]),
                       first, Least(tiling.piece_filters, sums.n - first), receiver);
      receiver ^= 1;
    }
#else
    sums.template ToGm<Sent>(turn.InRing(rings, tiling.ring_slot_bytes, AscendC::GetBlockIdx()),
                             tiling.tile_filters);
#endif
    turn.EndWrite();
  }

  const ConvTiling& tiling;
  GM_ADDR rings;
  uint32_t receiver = 0;
};

// A vector core's half of the kernel. For each of its pieces it calls
// finisher.Finish(tile, first_filter, sums, spare), which may overwrite both buffers.
template <typename Sent, typename Finisher>
__aicore__ inline void ReceiveSums(const ConvTiling& tiling, GM_ADDR rings, Finisher& finisher) {
  constexpr bool kInUb = ASCEND_OPS_DAV3510;
  constexpr pipe_t kReader = kInUb ? PIPE_V : PIPE_MTE2;
  const int64_t cube_core = CubeCoreOfVectorCore();
  const Ub spare = WorkBuffer(tiling.ub, 0);
  InputBuffer input(kInUb ? 0 : 2);
  bool my_turn = AscendC::GetSubBlockIdx() == 0;
  for (ConvTileCursor tiles(tiling, cube_core); !tiles.Done(); tiles.Advance()) {
    const ConvTile tile = tiles.Tile();
    tile.turn.BeginRead<kReader>();
    for (uint32_t i = 0; i * tiling.piece_filters < tile.filters; ++i, my_turn = !my_turn) {
      if (!my_turn) continue;
      const uint32_t first = i * tiling.piece_filters;
      if constexpr (kInUb) {
        const Ub slot = InSlot(tiling.ub, tile.turn.slot);
        finisher.Finish(tile, first, slot[i / 2 * tiling.piece_bytes], spare);
      } else {
        const uint32_t lanes =
            RoundUp<kFractalRows>(PartSize(tile.filters, tiling.piece_filters, i));
        const uint32_t pixel_bytes = lanes * sizeof(Sent);
        const int64_t pitch_bytes = tiling.tile_filters * sizeof(Sent);
        LoadRows(InSlot(tiling.ub, input.BeginFill()),
                 tile.turn.InRing(rings, tiling.ring_slot_bytes, cube_core) + first * sizeof(Sent),
                 Joined({tile.pixels, pixel_bytes, pitch_bytes, pixel_bytes}));
        input.EndFill();
        finisher.Finish(tile, first, InSlot(tiling.ub, input.BeginUse()), spare);
        input.EndUse();
      }
    }
    tile.turn.EndRead<kReader>();
  }
}

}  // namespace ascend_ops::device
