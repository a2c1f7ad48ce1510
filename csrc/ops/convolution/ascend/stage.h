// The stages of a cube core's tiles, in order.
#pragma once

#include "ops/convolution/ascend/tile.h"

namespace ascend_ops::device {

// A part of a tile's sum: some blocks of channels, or one filter row of one block.
struct ConvStage {
  ConvTile tile;
  int64_t first_block;
  uint32_t first_filter_row;
  uint32_t blocks;
  InputRange down;  // of each image
  InputRange across;
  uint32_t x_rows;    // in L1, with the zeros between images
  uint32_t fractals;  // along the sum
  bool first;
  bool last;
};

// One filter row needs only the rows of x that it lands on, and those are loaded without gaps.
__aicore__ inline bool OneFilterRow(const ConvTiling& tiling) {
  return tiling.stage_filter_rows == 1;
}

class ConvStageCursor {
 public:
  __aicore__ inline explicit ConvStageCursor(const ConvTiling& tiling)
      : tiling_(tiling), tiles_(tiling, AscendC::GetBlockIdx()) {
    EnterTile();
  }

  __aicore__ inline bool Done() const { return tiles_.Done(); }
  __aicore__ inline const ConvStage& Stage() const { return stage_; }

  __aicore__ inline void Advance() {
    const uint32_t filter_row = stage_.first_filter_row + tiling_.stage_filter_rows;
    if (stage_.last) {
      tiles_.Advance();
      if (!tiles_.Done()) EnterTile();
    } else if (filter_row < tiling_.rows.filter) {
      Enter(stage_.first_block, filter_row);
    } else {
      Enter(stage_.first_block + stage_.blocks, 0);
    }
  }

 private:
  __aicore__ inline void EnterTile() {
    stage_.tile = tiles_.Tile();
    const ConvTile& tile = stage_.tile;
    stage_.down = InputRange(tiling_.rows, tile.rows);
    stage_.across = InputRange(tiling_.cols, tile.cols);
    stage_.x_rows = OneFilterRow(tiling_)
                        ? tile.conv_rows
                        : (tile.images - 1) * tiling_.rows.padded + stage_.down.count;
    Enter(0, 0);
  }

  __aicore__ inline void Enter(int64_t block, uint32_t filter_row) {
    stage_.first_block = block;
    stage_.first_filter_row = filter_row;
    stage_.blocks = Least<int64_t>(tiling_.stage_blocks, tiling_.blocks - block);
    stage_.fractals = stage_.blocks * tiling_.stage_filter_rows * tiling_.cols.filter;
    stage_.first = block == 0 && filter_row == 0;
    stage_.last = block + stage_.blocks == tiling_.blocks &&
                  filter_row + tiling_.stage_filter_rows == tiling_.rows.filter;
  }

  const ConvTiling& tiling_;
  ConvTileCursor tiles_;
  ConvStage stage_;
};

}  // namespace ascend_ops::device
