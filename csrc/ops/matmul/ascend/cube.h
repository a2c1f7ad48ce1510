// The cube core's part: a and b go from GM to L1 as they lie, and are transposed, if need be, on
// their way to L0.
//
// An L1 slot holds one stage of a, one of b and, on the direct route, a tile's bias.
#pragma once

#include "ascend/device/cube_load.h"
#include "ascend/device/cube_pipeline.h"
#include "ops/matmul/ascend/stage.h"

namespace ascend_ops::device {

// One operand's way from GM through L1.
template <typename T>
class MatmulInput {
 public:
  __aicore__ inline MatmulInput(const MatmulTiling& tiling, const MatmulOperand& operand,
                                GM_ADDR data, AscendC::TPosition position, uint32_t tile_lines)
      : tiling_(tiling),
        operand_(operand),
        data_(data),
        position_(position),
        part_bytes_(tile_lines * tiling.stage_k * sizeof(T)) {}

  __aicore__ inline void BeginTile(int64_t batch, int64_t first_line) {
    int64_t offset_bytes = first_line * LineStepElems() * sizeof(T);
    for (uint32_t dim = tiling_.batch_rank; dim-- > 0;) {
      const int64_t outer = MatmulTileCursor::Take(batch, tiling_.batch_counts[dim]);
      offset_bytes += batch * operand_.batch_step_bytes[dim];
      batch = outer;
    }
    corner_ = data_ + offset_bytes;
  }

  __aicore__ inline void CopyIn(uint32_t slot, uint32_t lines, int64_t first_k, uint32_t k) {
    GM_ADDR src = corner_ + first_k * SumStepElems() * sizeof(T);
    // When a tile's stages go round the slots evenly, its neighbour has often left the same data.
    Held& held = held_[slot];
    if (held.src == src && held.lines == lines && held.k == k) return;
    held = {src, lines, k};
    AscendC::GlobalTensor<T> gm = InGm<T>(src);
    if (operand_.bypasses_l2 != 0) gm.SetL2CacheHint(AscendC::CacheMode::CACHE_MODE_DISABLE);

    const NzMatrix<T> dst = InL1(slot, lines, k);
    if (operand_.is_in_fractals != 0) {
      return CopyBlocksToL1(dst.data, gm, CountOf<kBlockBytes / sizeof(T)>(k),
                            RoundUp<kFractalRows>(lines), operand_.col_step_elems);
    }
    CopyRowsToL1(dst, 0, dst.rows, gm, operand_.pitch_elems);
  }

  __aicore__ inline NzMatrix<T> InL1(uint32_t slot, uint32_t lines, uint32_t k) const {
    const uint32_t address = slot * tiling_.l1_slot_bytes + operand_.l1_offset_bytes;
    return {OnChip<T>(position_, address, part_bytes_), RowsAreLines() ? lines : k,
            RowsAreLines() ? k : lines};
  }

  __aicore__ inline bool RowsAreLines() const { return operand_.rows_are_lines != 0; }

 private:
  struct Held {
    GM_ADDR src;
    uint32_t lines;
    uint32_t k;
  };

  __aicore__ inline int64_t LineStepElems() const {
    return RowsAreLines() ? operand_.pitch_elems : operand_.col_step_elems;
  }

  __aicore__ inline int64_t SumStepElems() const {
    return RowsAreLines() ? operand_.col_step_elems : operand_.pitch_elems;
  }

  const MatmulTiling& tiling_;
  const MatmulOperand& operand_;
  GM_ADDR data_;
  GM_ADDR corner_ = nullptr;
  const AscendC::TPosition position_;
  const uint32_t part_bytes_;
  Held held_[kMaxSlots] = {};
};

// The cube pipeline's operands.
template <typename T>
class MatmulOperands {
 public:
  __aicore__ inline MatmulOperands(const MatmulTiling& tiling, GM_ADDR a, GM_ADDR b, GM_ADDR bias)
      : tiling_(tiling),
        a_(tiling, tiling.a, a, AscendC::TPosition::A1, tiling.tile_m),
        b_(tiling, tiling.b, b, AscendC::TPosition::B1, tiling.tile_n),
        bias_(bias),
        adds_bias_(tiling.route == MatmulRoute::kDirect && tiling.ending.has_bias != 0) {}

  __aicore__ inline void CopyIn(const MatmulStageCursor& stages, uint32_t slot) {
    const MatmulTile& tile = stages.Tile();
    const CubeStage& stage = stages.Stage();
    if (stage.first) {
      a_.BeginTile(tile.batch, tile.first_row);
      b_.BeginTile(tile.batch, tile.first_col);
    }
    a_.CopyIn(slot, tile.rows, stages.FirstK(), stage.k);
    b_.CopyIn(slot, tile.cols, stages.FirstK(), stage.k);
    if (stage.first && adds_bias_) {
      // As a matrix of one row, so that the copy may end anywhere in a block.
      AscendC::DataCopy(AscendC::LocalTensor<Accumulator<T>>(AscendC::TPosition::C1,
                                                             BiasAddress(slot), tiling_.tile_n),
                        InGm<Accumulator<T>>(bias_)[tile.first_col],
                        AscendC::Nd2NzParams(1, 1, tile.cols, 0, tile.cols, 1, 1, 0));
    }
  }

  __aicore__ inline CubeStage Select(const MatmulStageCursor& stages, uint32_t slot) {
    CubeStage stage = stages.Stage();
    stage.has_bias = adds_bias_;
    stage.bias_address = BiasAddress(slot);
    stage.left_is_padded = TransposingPadsLeft<T>() && !a_.RowsAreLines();
    left_ = a_.InL1(slot, stage.m, stage.k);
    right_ = b_.InL1(slot, stage.n, stage.k);
    return stage;
  }

  __aicore__ inline void Load(const AscendC::LocalTensor<T>& left,
                              const AscendC::LocalTensor<T>& right, uint32_t first_k,
                              uint32_t k) const {
    if (a_.RowsAreLines()) {
      LoadColumnsLeft(left, left_, first_k, k);
    } else {
      LoadRowsTransposed(left, left_, first_k, k);
    }
    if (b_.RowsAreLines()) {
      LoadColumnsRight(right, right_, first_k, k);
    } else {
      LoadRowsTransposed(right, right_, first_k, k);
    }
  }

 private:
  __aicore__ inline uint32_t BiasAddress(uint32_t slot) const {
    return slot * tiling_.l1_slot_bytes + tiling_.l1_bias_offset_bytes;
  }

  const MatmulTiling& tiling_;
  MatmulInput<T> a_;
  MatmulInput<T> b_;
  GM_ADDR bias_;
  const bool adds_bias_;
  NzMatrix<T> left_;  // of the selected stage
  NzMatrix<T> right_;
};

// The epilogue that stores tiles: as the result, or as sums for a second launch.
struct StoreTiles {
  __aicore__ inline void Take(const TileSums<float>& sums, const MatmulStageCursor& stages) const {
    const DType dtype =
        tiling.route == MatmulRoute::kDirect ? tiling.ending.out_dtype : DType::kFloat32;
    GM_ADDR corner = dst + CornerOf(stages.Tile(), tiling) * BytesOf(dtype);
    if (dtype == DType::kFloat32) {
      sums.ToGm<float>(corner, tiling.n);
    } else if (dtype == DType::kFloat16) {
      sums.ToGm<half>(corner, tiling.n);
    } else {
      sums.ToGm<bfloat16_t>(corner, tiling.n);
    }
  }

  const MatmulTiling& tiling;
  GM_ADDR dst;
};

// The epilogue that passes them to the vector cores.
struct HandOverTiles {
  __aicore__ inline void Take(const TileSums<float>& sums, const MatmulStageCursor& stages) const {
    const Turn turn = stages.HandOverTurn();
    turn.BeginWrite();
    if (tiling.route == MatmulRoute::kThroughGm) {
      sums.ToGm<float>(turn.InRing(rings, tiling.buffers.l0c_slot_bytes, AscendC::GetBlockIdx()),
                       RoundUp<kFractalRows>(sums.n));
    } else {
#if ASCEND_OPS_DAV3510
      sums.SplitIntoUb(SumsInUb(tiling, turn.slot));
#endif
    }
    turn.EndWrite();
  }

  const MatmulTiling& tiling;
  GM_ADDR rings;
};

}  // namespace ascend_ops::device
