// The cube core's half of the kernel: the convolution as a product of pixels by filters.
//
//   packed x      -> L1 -> Load3D     -> L0A -+
//   packed weight -> L1 -> LoadData2D -> L0B -+-> Mmad -> L0C -> Fixpipe -> ring
//
// L1, L0A and L0B have two slots each. L0C has two if tiles are small enough; either way the unit
// flag lets Fixpipe follow the last Mmad, and the next tile follow Fixpipe, fractal by fractal.
#pragma once

#include "ops/common/double_buffer.h"
#include "ops/conv2d_maxpool/tile.h"

namespace ascend_ops::device {

template <typename T>
class ConvCube {
 public:
  __aicore__ inline ConvCube(const ConvTiling& tiling, GM_ADDR packed_x, GM_ADDR packed_weight,
                             GM_ADDR rings)
      : tiling_(tiling),
        packed_x_(packed_x),
        packed_weight_(packed_weight),
        ring_(tiling, rings, AscendC::GetBlockIdx()) {
    // InitSocState resets none of these.
    AscendC::SetLoadDataRepeat({0, 1, 0});
    AscendC::SetHF32Mode(tiling.hf32 != 0);
    AscendC::SetHF32TransMode(false);     // to nearest even
    AscendC::SetMMLayoutTransform(true);  // row by row, the order in which Fixpipe reads
  }

  // Other kernels count on the defaults.
  __aicore__ inline ~ConvCube() {
    AscendC::SetHF32Mode(false);
    AscendC::SetMMLayoutTransform(false);
  }

  // Each stage's copies are issued a stage early: behind its predecessor's instructions they would
  // start only once those had left their short queues.
  __aicore__ inline void Process() {
    ConvTileCursor tiles(tiling_, AscendC::GetBlockIdx());
    Stage next = StageOf(tiles.Tile(), 0, 0);
    CopyIn(next);
    while (!tiles.Done()) {
      const Stage stage = next;
      if (stage.last) tiles.Advance();
      if (!tiles.Done()) {
        next = stage.last ? StageOf(tiles.Tile(), 0, 0) : StageAfter(stage);
        CopyIn(next);
      }
      Compute(stage);
      if (stage.last) CopyOut(stage.tile);
    }
  }

 private:
  static constexpr uint32_t kBlockElems = kBlockBytes / sizeof(T);
  static constexpr uint32_t kFractalElems = kFractalBytes / sizeof(T);
  // Unit flag: leave L0C's fractals as they are, or hand them to the other side.
  static constexpr uint8_t kKeep = 2;
  static constexpr uint8_t kHandOver = 3;

  // A part of a tile's sum: some blocks of channels, or one filter row of one block.
  struct Stage {
    ConvTile tile;
    int64_t first_block;
    uint32_t first_filter_row;
    uint32_t blocks;
    uint32_t x_rows;
    uint32_t x_cols;
    uint32_t fractals;  // along the sum
    bool first;
    bool last;
  };

  // One filter row needs only the rows of x that it lands on, and those are loaded without gaps.
  __aicore__ inline bool OneFilterRow() const { return tiling_.stage_filter_rows == 1; }

  __aicore__ static inline uint32_t InputSpan(const ConvAxis& axis, uint32_t outputs) {
    return (outputs - 1) * axis.stride + (axis.filter - 1) * axis.dilation + 1;
  }

  __aicore__ inline Stage StageOf(const ConvTile& tile, int64_t block, uint32_t filter_row) const {
    Stage stage;
    stage.tile = tile;
    stage.first_block = block;
    stage.first_filter_row = filter_row;
    stage.blocks = Least<int64_t>(tiling_.stage_blocks, tiling_.blocks - block);
    stage.x_rows = OneFilterRow() ? tile.conv_rows : InputSpan(tiling_.rows, tile.conv_rows);
    stage.x_cols = InputSpan(tiling_.cols, tile.cols.conv);
    stage.fractals = stage.blocks * tiling_.stage_filter_rows * tiling_.cols.filter;
    stage.first = block == 0 && filter_row == 0;
    stage.last = block + stage.blocks == tiling_.blocks &&
                 filter_row + tiling_.stage_filter_rows == tiling_.rows.filter;
    return stage;
  }

  __aicore__ inline Stage StageAfter(const Stage& stage) const {
    const uint32_t filter_row = stage.first_filter_row + tiling_.stage_filter_rows;
    return filter_row < tiling_.rows.filter
               ? StageOf(stage.tile, stage.first_block, filter_row)
               : StageOf(stage.tile, stage.first_block + stage.blocks, 0);
  }

  __aicore__ inline AscendC::LocalTensor<T> XInL1(uint32_t slot) const {
    return OnChip<T>(AscendC::TPosition::A1, slot * tiling_.stage_bytes, tiling_.stage_x_bytes);
  }

  __aicore__ inline AscendC::LocalTensor<T> WeightInL1(uint32_t slot) const {
    return OnChip<T>(AscendC::TPosition::B1, slot * tiling_.stage_bytes + tiling_.stage_x_bytes,
                     tiling_.stage_bytes - tiling_.stage_x_bytes);
  }

  __aicore__ inline AscendC::LocalTensor<float> Accumulator(const ConvTile& tile) const {
    const uint32_t slot = tiling_.l0c_slots == 2 ? tile.ring_slot : 0;
    return OnChip<float>(AscendC::TPosition::CO1, slot * tiling_.tile_bytes, tiling_.tile_bytes);
  }

  // With one row, Mmad would take its left operand for a plain vector.
  __aicore__ static inline uint32_t MmadRows(const ConvTile& tile) {
    return tile.pixels == 1 ? kFractalRows : tile.pixels;
  }

  // Rows of GM, to lie without gaps in L1. All sizes are in blocks.
  __aicore__ static inline void CopyGmToL1(const AscendC::LocalTensor<T>& dst, GM_ADDR src,
                                           uint32_t rows, uint32_t length, int64_t pitch) {
    const AscendC::GlobalTensor<T> gm = InGm<T>(src);
    const int64_t gap = pitch - length;
    if (gap == 0) {
      AscendC::DataCopy(dst, gm, AscendC::DataCopyParams(1, rows * length, 0, 0));
      return;
    }
    const uint32_t at_once = gap <= 0xffff ? kMaxCopyRows : 1;
    for (uint32_t row = 0; row < rows; row += at_once) {
      AscendC::DataCopy(
          dst[row * length * kBlockElems], gm[row * pitch * kBlockElems],
          AscendC::DataCopyParams(Least(at_once, rows - row), length, at_once > 1 ? gap : 0, 0));
    }
  }

  __aicore__ inline void CopyIn(const Stage& stage) {
    const ConvTile& tile = stage.tile;
    const ConvAxis& down = tiling_.rows;
    const ConvAxis& across = tiling_.cols;
    const int64_t block = tile.group * tiling_.blocks + stage.first_block;
    const uint32_t slot = l1_.BeginFill();

    const int64_t plane_pixels = tiling_.images * down.padded * across.padded;
    const int64_t row = tile.first_image * down.padded + tile.rows.first_conv * down.stride +
                        stage.first_filter_row * down.dilation;
    const int64_t pitch_pixels = across.padded * (OneFilterRow() ? down.stride : 1);
    const uint32_t stage_pixels = stage.x_rows * stage.x_cols;
    GM_ADDR x = packed_x_ + (block * plane_pixels + row * across.padded +
                             tile.cols.first_conv * across.stride) *
                                kBlockBytes;
    if (stage.x_cols == pitch_pixels || stage.x_rows == 1) {
      CopyGmToL1(XInL1(slot), x, stage.blocks, stage_pixels, plane_pixels);
    } else {
      for (uint32_t i = 0; i < stage.blocks; ++i) {
        CopyGmToL1(XInL1(slot)[i * stage_pixels * kBlockElems], x + i * plane_pixels * kBlockBytes,
                   stage.x_rows, stage.x_cols, pitch_pixels);
      }
    }

    // With one or two stages to a tile, a slot often holds the right weights already.
    const int64_t padded_filters =
        (tiling_.filters + kFractalRows - 1) / kFractalRows * kFractalRows;
    const int64_t tap = (block * down.filter + stage.first_filter_row) * across.filter;
    const int64_t weight_block = tap * padded_filters + tile.first_filter;
    if (weight_in_l1_[slot] != weight_block) {
      CopyGmToL1(WeightInL1(slot), packed_weight_ + weight_block * kBlockBytes, stage.fractals,
                 RoundUp<kFractalRows>(tile.filters), padded_filters);
      weight_in_l1_[slot] = weight_block;
    }
    l1_.EndFill();
  }

  __aicore__ inline AscendC::LoadData3DParamsV2<T> ImageToColumns(const Stage& stage) const {
    AscendC::LoadData3DParamsV2<T> params;
    params.l1H = stage.x_rows;
    params.l1W = stage.x_cols;
    params.channelSize = stage.blocks * kBlockElems;
    params.mExtension = stage.tile.pixels;
    params.strideH = OneFilterRow() ? 1 : tiling_.rows.stride;
    params.strideW = tiling_.cols.stride;
    params.filterH = tiling_.stage_filter_rows;
    params.filterW = tiling_.cols.filter;
    params.dilationFilterH = tiling_.rows.dilation;
    params.dilationFilterW = tiling_.cols.dilation;
    return params;
  }

  __aicore__ inline void Compute(const Stage& stage) {
    const uint32_t filter_fractals = CountOf<kFractalRows>(stage.tile.filters);
    AscendC::LoadData3DParamsV2<T> load_x = ImageToColumns(stage);
    AscendC::LoadData2DParams load_weight;
    load_weight.srcStride = 1;
    AscendC::MmadParams mmad;
    mmad.m = MmadRows(stage.tile);
    mmad.n = filter_fractals * kFractalRows;
    // The hardware orders Mmads into one accumulator by itself only if they are large enough.
    const bool needs_barrier = mmad.m / kFractalRows * filter_fractals < 10;
    const AscendC::LocalTensor<float> accumulator = Accumulator(stage.tile);

    const uint32_t l1_slot = l1_.BeginUse();
    const AscendC::LocalTensor<T> x = XInL1(l1_slot);
    const AscendC::LocalTensor<T> weight = WeightInL1(l1_slot);
    for (uint32_t done = 0; done < stage.fractals;) {
      const uint32_t fractals = Least(tiling_.step_fractals, stage.fractals - done);
      const uint32_t slot = l0_.BeginFill();
      const AscendC::LocalTensor<T> left =
          OnChip<T>(AscendC::TPosition::A2, slot * tiling_.l0a_slot_bytes, tiling_.l0a_slot_bytes);
      const AscendC::LocalTensor<T> right =
          OnChip<T>(AscendC::TPosition::B2, slot * tiling_.l0b_slot_bytes, tiling_.l0b_slot_bytes);
      load_x.kStartPt = done * kBlockElems;
      load_x.kExtension = fractals * kBlockElems;
      AscendC::LoadData(left, x, load_x);
      load_weight.repeatTimes = fractals * filter_fractals;
      AscendC::LoadData(right, weight[done * filter_fractals * kFractalElems], load_weight);
      l0_.EndFill();

      mmad.k = fractals * kBlockElems;
      mmad.cmatrixInitVal = stage.first && done == 0;
      done += fractals;
      mmad.unitFlag = stage.last && done == stage.fractals ? kHandOver : kKeep;
      l0_.BeginUse();
      AscendC::Mmad(accumulator, left, right, mmad);
      if (needs_barrier) AscendC::PipeBarrier<PIPE_M>();
      l0_.EndUse();
    }
    l1_.EndUse();
  }

  __aicore__ inline void CopyOut(const ConvTile& tile) const {
    AscendC::FixpipeParamsV220 params;
    params.mSize = MmadRows(tile);
    params.nSize = RoundUp<kFractalRows>(tile.filters);
    params.srcStride = RoundUp<kFractalRows>(params.mSize);
    params.dstStride = tiling_.tile_filters;
    params.unitFlag = kHandOver;
    AscendC::Fixpipe<float, float, AscendC::CFG_ROW_MAJOR>(InGm<float>(ring_.BeginWrite(tile)),
                                                           Accumulator(tile), params);
    ring_.EndWrite(tile);
  }

  const ConvTiling& tiling_;
  GM_ADDR packed_x_;
  GM_ADDR packed_weight_;
  const TileRing ring_;
  DoubleBuffer<AscendC::HardEvent::MTE2_MTE1, AscendC::HardEvent::MTE1_MTE2> l1_;
  DoubleBuffer<AscendC::HardEvent::MTE1_M, AscendC::HardEvent::M_MTE1> l0_;
  int64_t weight_in_l1_[2] = {-1, -1};  // where in packed weight each slot's came from
};

}  // namespace ascend_ops::device
