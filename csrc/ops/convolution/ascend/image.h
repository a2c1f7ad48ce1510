// The pixels of x under a stage: their copy to L1, and how Load3D finds them there.
#pragma once

#include "ascend/device/cube_load.h"
#include "ops/convolution/ascend/stage.h"

namespace ascend_ops::device {

template <typename T>
class ConvImage {
 public:
  __aicore__ inline ConvImage(const ConvTiling& tiling, GM_ADDR x) : tiling_(tiling), x_(x) {}

  __aicore__ inline void CopyIn(const ConvStage& stage, uint32_t slot) const {
    if (tiling_.x_is_packed != 0) {
      CopyBlocks(InL1(slot), stage, stage.tile.group * tiling_.blocks + stage.first_block);
    } else {
      CopyPixels(InL1(slot), stage);
    }
  }

  // It opens its slot.
  __aicore__ inline AscendC::LocalTensor<T> InL1(uint32_t slot) const {
    return OnChip<T>(AscendC::TPosition::A1, slot * tiling_.stage_bytes, tiling_.stage_x_bytes);
  }

  // All but which columns of the im2col matrix to load.
  __aicore__ inline void Describe(const ConvStage& stage,
                                  AscendC::LoadData3DParamsV2<T>& window) const {
    // Load3D slows at the ends of rows, which a filter of one pixel need not know of.
    const bool is_one_row =
        OneFilterRow(tiling_) && tiling_.cols.filter == 1 && tiling_.cols.stride == 1;
    window.l1H = is_one_row ? 1 : stage.x_rows;
    window.l1W = is_one_row ? stage.tile.pixels : stage.across.count;
    window.padList[0] = stage.across.before;
    window.padList[1] = stage.across.after;
    window.padList[2] = stage.down.before;
    window.padList[3] = stage.down.after;
    window.channelSize = stage.blocks * kBlockElems;
    window.mExtension = stage.tile.pixels;
    window.strideH = OneFilterRow(tiling_) ? 1 : tiling_.rows.stride;
    window.strideW = tiling_.cols.stride;
    window.filterH = tiling_.stage_filter_rows;
    window.filterW = tiling_.cols.filter;
    window.dilationFilterH = tiling_.rows.dilation;
    window.dilationFilterW = tiling_.cols.dilation;
  }

 private:
  static constexpr uint32_t kBlockElems = kBlockBytes / sizeof(T);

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
};

}  // namespace ascend_ops::device
