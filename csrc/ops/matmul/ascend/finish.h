// A vector core's part: from float32 sums to the result, a piece of rows at a time.
//
//   GM -> in slot -> add up slices -+-> bias -> ReLU -> Cast -> out slot -> GM
//              Fixpipe -> half tile -+
//
// ReLU is here, and not in Fixpipe, because the vendor gives no rule for NaN in that one.
// UB: two out slots, the bias (two as loaded, one widened), then two in slots or the half tiles.
#pragma once

#include "ascend/device/double_buffer.h"
#include "ascend/device/elementwise.h"
#include "ascend/device/odometer.h"
#include "ascend/device/row_copy.h"
#include "ops/matmul/ascend/tile.h"

namespace ascend_ops::device {

class MatmulFinisher {
 public:
  // At most kMaxRepeats rows. In UB they are padded to 16 sums.
  struct Piece {
    __aicore__ inline uint32_t Lanes() const { return RoundUp<kFractalRows>(cols); }
    __aicore__ inline uint32_t Elems() const { return rows * Lanes(); }

    GM_ADDR out;
    GM_ADDR bias;
    uint32_t rows;
    uint32_t cols;
  };

  __aicore__ inline explicit MatmulFinisher(const MatmulEnding& ending) : ending_(ending) {}

  // All slices of the piece must fit one slot together. With none, the sums are zeros.
  __aicore__ inline void FromGm(const Piece& piece, GM_ADDR sums, int64_t pitch_bytes,
                                uint32_t slices = 1, int64_t slice_bytes = 0) {
    const uint32_t row_bytes = piece.cols * sizeof(float);
    const uint32_t lane_bytes = piece.Lanes() * sizeof(float);
    const Rows rows = Joined({piece.rows, row_bytes, pitch_bytes, lane_bytes});
    const uint32_t slot = input_.BeginFill();
    const Ub loaded = UbIn(kFinishSumsAddress + slot * kFinishSlotBytes, kFinishSlotBytes);
    for (uint32_t slice = 0; slice < slices; ++slice) {
      LoadRows(loaded[slice * piece.rows * lane_bytes], sums + slice * slice_bytes, rows);
    }
    LoadBias(piece, slot);
    input_.EndFill();

    input_.BeginUse();
    const Floats total = As<float>(loaded);
    if (slices == 0) AscendC::Duplicate(total, 0.0f, piece.Elems());
    for (uint32_t slice = 1; slice < slices; ++slice) {
      AscendC::PipeBarrier<PIPE_V>();
      AscendC::Add(total, total, total[slice * piece.Elems()], piece.Elems());
    }
    Finish(piece, total, slot);
  }

  __aicore__ inline void FromUb(const Piece& piece, const Floats& sums) {
    LoadBias(piece, input_.BeginFill());
    input_.EndFill();
    Finish(piece, sums, input_.BeginUse());
  }

 private:
  __aicore__ static inline Ub OutSlot(uint32_t slot) {
    return UbOut(slot * kFinishSlotBytes, kFinishSlotBytes);
  }

  __aicore__ static inline Ub BiasSlot(uint32_t slot) {
    return UbIn(2 * kFinishSlotBytes + slot * kFinishBiasBytes, kFinishBiasBytes);
  }

  __aicore__ inline void LoadBias(const Piece& piece, uint32_t slot) const {
    if (ending_.has_bias == 0) return;
    LoadRows(BiasSlot(slot), piece.bias, {1, piece.cols * BytesOf(ending_.bias_dtype), 0, 0});
  }

  // Each step opens with the barrier that orders it after the one before.
  __aicore__ inline void Finish(const Piece& piece, const Floats& sums, uint32_t slot) {
    if (ending_.has_bias != 0) AddBias(piece, sums, BiasSlot(slot));
    const Ub out = OutSlot(output_.BeginFill());
    const uint32_t count = piece.Elems();
    const bool narrows = ending_.out_dtype != DType::kFloat32;
    if (ending_.activation == Activation::kRelu) {
      AscendC::PipeBarrier<PIPE_V>();
      AscendC::Relu(narrows ? sums : As<float>(out), sums, count);
    }
    AscendC::PipeBarrier<PIPE_V>();
    if (narrows) {
      Narrow(out, sums, ending_.out_dtype, count);
    } else if (ending_.activation == Activation::kNone) {
      AscendC::Muls(As<float>(out), sums, 1.0f, count);
    }
    input_.EndUse();
    output_.EndFill();

    const uint32_t elem_bytes = BytesOf(ending_.out_dtype);
    StoreRows(
        piece.out, OutSlot(output_.BeginUse()),
        {piece.rows, piece.cols * elem_bytes, ending_.out_pitch_bytes, piece.Lanes() * elem_bytes});
    output_.EndUse();
  }

  __aicore__ inline void AddBias(const Piece& piece, const Floats& sums, const Ub& loaded) const {
    const bool widens = ending_.bias_dtype != DType::kFloat32;
    const Floats bias = As<float>(widens ? BiasSlot(2) : loaded);
    if (widens) Widen(bias, loaded, ending_.bias_dtype, piece.cols);
    constexpr uint32_t kRepeatElems = kRepeatBytes / sizeof(float);
    const uint32_t row_blocks = piece.Lanes() * sizeof(float) / kBlockBytes;
    const AscendC::BinaryRepeatParams steps(1, 1, 1, row_blocks, row_blocks, 0);
    AscendC::PipeBarrier<PIPE_V>();
    for (uint32_t col = 0; col < piece.cols; col += kRepeatElems) {
      AscendC::Add(sums[col], sums[col], bias[col],
                   static_cast<uint64_t>(Least(kRepeatElems, piece.cols - col)), piece.rows, steps);
    }
  }

  const MatmulEnding& ending_;
  InputBuffer input_;
  OutputBuffer output_;
};

// In the fused launch, each vector core takes half the rows of its cube core's tiles. It reads
// them with PIPE_V if they arrive in UB, and with PIPE_MTE2 from the ring.
template <pipe_t kReader>
__aicore__ inline void FinishTiles(const MatmulTiling& tiling, GM_ADDR bias, GM_ADDR rings,
                                   GM_ADDR out) {
  const MatmulEnding& ending = tiling.ending;
  const int64_t cube_core = CubeCoreOfVectorCore();
  MatmulFinisher finisher(ending);
  for (MatmulTileCursor tiles(tiling, cube_core); !tiles.Done(); tiles.Advance()) {
    const MatmulTile tile = tiles.Tile();
    const Turn turn = tiles.HandOverTurn();
    const uint32_t top = AscendC::GetSubBlockIdx() * CountOf<2>(tile.rows);
    const uint32_t bottom = Least(top + CountOf<2>(tile.rows), tile.rows);
    const uint32_t lanes = RoundUp<kFractalRows>(tile.cols);
    GM_ADDR corner = out + CornerOf(tile, tiling) * BytesOf(ending.out_dtype);
    GM_ADDR sums = turn.InRing(rings, tiling.buffers.l0c_slot_bytes, cube_core);

    turn.BeginRead<kReader>();
    for (uint32_t row = top; row < bottom; row += tiling.piece_rows) {
      const MatmulFinisher::Piece piece = {corner + row * ending.out_pitch_bytes,
                                           bias + tile.first_col * BytesOf(ending.bias_dtype),
                                           Least(tiling.piece_rows, bottom - row), tile.cols};
      if constexpr (kReader == PIPE_V) {
        finisher.FromUb(piece, SumsInUb(tiling, turn.slot)[(row - top) * lanes]);
      } else {
        finisher.FromGm(piece, sums + row * lanes * sizeof(float), lanes * sizeof(float));
      }
    }
    turn.EndRead<kReader>();
  }
}

__aicore__ inline void FinishSlices(const MatmulFinishTiling& tiling, GM_ADDR sums, GM_ADDR bias,
                                    GM_ADDR out) {
  MatmulFinisher finisher(tiling.ending);
  for (TileCursor tiles(tiling.grid); !tiles.Done(); tiles.Advance()) {
    finisher.FromGm(
        {out + tiles.OffsetBytes(1), bias + tiles.OffsetBytes(2), tiles.Rows(), tiles.Cols()},
        sums + tiles.OffsetBytes(0), tiling.grid.cols * sizeof(float), tiling.slices,
        tiling.slice_bytes);
  }
}

}  // namespace ascend_ops::device
