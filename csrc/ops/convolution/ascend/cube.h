// The cube core's half of the kernel: the convolution as a product of pixels by filters.
//
//   x             -> L1 -> Load3D     -> L0A -+
//   packed weight -> L1 -> LoadData2D -> L0B -+-> Mmad -> L0C -> Fixpipe -> sums.h
#pragma once

#include "ascend/device/cube_load.h"
#include "ascend/device/cube_pipeline.h"
#include "ops/convolution/ascend/stage.h"

namespace ascend_ops::device {

// The cube pipeline's operands.
template <typename T>
class ConvOperands {
 public:
  __aicore__ inline ConvOperands(const ConvTiling& tiling, GM_ADDR x, GM_ADDR weight, GM_ADDR bias)
      : tiling_(tiling), x_(x), weight_(weight), bias_(bias) {}

  __aicore__ inline void CopyIn(const ConvStageCursor& stages, uint32_t slot) {
    const ConvStage& stage = stages.Stage();
    const ConvTile& tile = stage.tile;
    const ConvAxis& down = tiling_.rows;
    const ConvAxis& across = tiling_.cols;
    const int64_t block = tile.group * tiling_.blocks + stage.first_block;

    if (tiling_.x_is_packed != 0) {
      CopyBlocks(XInL1(slot), stage, block);
    } else {
      CopyPixels(XInL1(slot), stage);
    }

    // With a slot for each stage of a tile, it often holds the right weights already.
    const int64_t padded_filters =
        (tiling_.filters + kFractalRows - 1) / kFractalRows * kFractalRows;
    const int64_t tap = (block * down.filter + stage.first_filter_row) * across.filter;
    const int64_t weight_block = tap * padded_filters + tile.first_filter;
    const int64_t weights = weight_block * kMaxTileFilters + tile.filters;
    if (weight_in_l1_[slot] != weights) {
      CopyBlocksToL1(WeightInL1(slot), InGm<T>(weight_ + weight_block * kBlockBytes),
                     stage.fractals, RoundUp<kFractalRows>(tile.filters), padded_filters);
      if (stage.first && tiling_.has_bias != 0) {
        AscendC::DataCopy(
            OnChip<Accumulator<T>>(AscendC::TPosition::C1, BiasAddress(slot), kStageBiasBytes),
            InGm<Accumulator<T>>(bias_)[tile.group * padded_filters + tile.first_filter],
            RoundUp<kFractalRows>(tile.filters));
      }
      weight_in_l1_[slot] = weights;
    }
  }

  __aicore__ inline CubeStage Select(const ConvStageCursor& stages, uint32_t slot) {
    const ConvStage& stage = stages.Stage();
    slot_ = slot;
    filters_ = RoundUp<kFractalRows>(stage.tile.filters);
    // Load3D slows at the ends of rows, which a filter of one pixel need not know of.
    const bool is_one_row =
        OneFilterRow(tiling_) && tiling_.cols.filter == 1 && tiling_.cols.stride == 1;
    window_.l1H = is_one_row ? 1 : stage.x_rows;
    window_.l1W = is_one_row ? stage.tile.pixels : stage.across.count;
    window_.padList[0] = stage.across.before;
    window_.padList[1] = stage.across.after;
    window_.padList[2] = stage.down.before;
    window_.padList[3] = stage.down.after;
    window_.channelSize = stage.blocks * kBlockElems;
    window_.mExtension = stage.tile.pixels;
    window_.strideH = OneFilterRow(tiling_) ? 1 : tiling_.rows.stride;
    window_.strideW = tiling_.cols.stride;
    window_.filterH = tiling_.stage_filter_rows;
    window_.filterW = tiling_.cols.filter;
    window_.dilationFilterH = tiling_.rows.dilation;
    window_.dilationFilterW = tiling_.cols.dilation;
    // Mmad takes a single row as 16, and under the unit flag Fixpipe should read as many.
    const uint32_t rows = stage.tile.pixels == 1 ? kFractalRows : stage.tile.pixels;
    const uint32_t k = stage.fractals * kBlockElems;
    const uint32_t cols = tiling_.route == ConvRoute::kDirect ? stage.tile.filters : filters_;
    return {rows, cols, k, stage.first, stage.last, tiling_.has_bias != 0, BiasAddress(slot)};
  }

  __aicore__ inline void Load(const AscendC::LocalTensor<T>& left,
                              const AscendC::LocalTensor<T>& right, uint32_t first_k, uint32_t k) {
    window_.kStartPt = first_k;
    window_.kExtension = k;
    LoadWindow(left, XInL1(slot_), window_);
    LoadFractals(right, WeightInL1(slot_)[first_k * filters_], filters_ / kFractalRows,
                 k / kBlockElems);
  }

 private:
  static constexpr uint32_t kBlockElems = kBlockBytes / sizeof(T);

  __aicore__ inline AscendC::LocalTensor<T> XInL1(uint32_t slot) const {
    return OnChip<T>(AscendC::TPosition::A1, slot * tiling_.stage_bytes, tiling_.stage_x_bytes);
  }

  __aicore__ inline uint32_t BiasAddress(uint32_t slot) const {
    return slot * tiling_.stage_bytes + tiling_.stage_x_bytes;
  }

  __aicore__ inline AscendC::LocalTensor<T> WeightInL1(uint32_t slot) const {
    return OnChip<T>(AscendC::TPosition::B1, BiasAddress(slot) + kStageBiasBytes,
                     tiling_.stage_bytes - tiling_.stage_x_bytes - kStageBiasBytes);
  }

  __aicore__ inline GM_ADDR CornerInX(const ConvStage& stage, int64_t channel) const {
    const Pitches& x = tiling_.x;
    const int64_t row = stage.down.first + stage.first_filter_row * tiling_.rows.dilation;
    return x_ + stage.tile.first_image * x.image + channel * x.channel + row * x.row +
           stage.across.first * x.col;
  }

  __aicore__ inline void CopyBlocks(const AscendC::LocalTensor<T>& dst, const ConvStage& stage,
                                    int64_t block) const {
    const int64_t plane_pixels = tiling_.x.channel / sizeof(T);
    const int64_t pitch_pixels =
        tiling_.cols.padded * (OneFilterRow(tiling_) ? tiling_.rows.stride : 1);
    const uint32_t cols = stage.across.count;
    const uint32_t stage_pixels = stage.x_rows * cols;
    GM_ADDR x = CornerInX(stage, block * kBlockElems);
    if (cols == pitch_pixels || stage.x_rows == 1) {
      CopyBlocksToL1(dst, InGm<T>(x), stage.blocks, stage_pixels, plane_pixels);
      return;
    }
    for (uint32_t i = 0; i < stage.blocks; ++i) {
      CopyBlocksToL1(dst[i * stage_pixels * kBlockElems],
                     InGm<T>(x + i * plane_pixels * kBlockBytes), stage.x_rows, cols, pitch_pixels);
    }
  }

  // From a channels-last x. Nd2Nz fills the last block with zeros. A tile's images lie one under
  // the other, with rows of zeros between them, as Load3D pads only the outside.
  __aicore__ inline void CopyPixels(const AscendC::LocalTensor<T>& dst,
                                    const ConvStage& stage) const {
    const Pitches& x = tiling_.x;
    const uint32_t rows = stage.down.count;
    const uint32_t cols = stage.across.count;
    const uint32_t stage_pixels = stage.x_rows * cols;
    const int64_t channel = stage.first_block * kBlockElems;
    const int64_t row_elems = x.row / sizeof(T);
    const bool joins_rows = x.row == cols * x.col;
    const bool repeats_rows = !joins_rows && row_elems <= kMaxNdPitchElems &&
                              cols * kBlockElems <= kMaxNzPitch && rows <= kMaxCopyRows;
    const AscendC::Nd2NzParams params(
        repeats_rows ? rows : 1, joins_rows ? rows * cols : cols,
        Least<int64_t>(stage.blocks * kBlockElems, tiling_.channels - channel),
        repeats_rows ? row_elems : 0, x.col / sizeof(T), stage_pixels, 1,
        repeats_rows ? cols * kBlockElems : 0);
    const uint32_t copies = joins_rows || repeats_rows ? 1 : rows;
    const uint32_t gap_pixels = (tiling_.rows.padded - rows) * cols;

    const int64_t group = tiling_.spread_cols == 0 ? stage.tile.group : 0;
    GM_ADDR src = CornerInX(stage, group * tiling_.channels + channel);
    for (uint32_t image = 0; image < stage.tile.images; ++image, src += x.image) {
      const uint32_t first = image * tiling_.rows.padded * cols;
      for (uint32_t row = 0; row < copies; ++row) {
        AscendC::DataCopy(dst[(first + row * cols) * kBlockElems], InGm<T>(src + row * x.row),
                          params);
      }
      if (image == 0 || gap_pixels == 0) continue;
      AscendC::InitConstValue(
          dst[(first - gap_pixels) * kBlockElems].template ReinterpretCast<uint16_t>(),
          AscendC::InitConstValueParams<uint16_t>(stage.blocks, gap_pixels,
                                                  stage_pixels - gap_pixels, 0));
    }
  }

  const ConvTiling& tiling_;
  GM_ADDR x_;
  GM_ADDR weight_;
  GM_ADDR bias_;
  // Of the selected stage.
  AscendC::LoadData3DParamsV2<T> window_;
  uint32_t slot_;
  uint32_t filters_;  // padded

  int64_t weight_in_l1_[kMaxSlots] = {-1, -1, -1, -1, -1, -1};  // where they start, and their width
};

}  // namespace ascend_ops::device
