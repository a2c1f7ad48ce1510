// The cube core's half of the kernel: the convolution as a product of pixels by filters.
//
//   x             -> L1 -> Load3D     -> L0A -+
//   packed weight -> L1 -> LoadData2D -> L0B -+-> Mmad -> L0C -> Fixpipe -> sums.h
#pragma once

#include "ascend/device/cube_pipeline.h"
#include "ops/convolution/ascend/image.h"

namespace ascend_ops::device {

// The cube pipeline's operands.
template <typename T>
class ConvOperands {
 public:
  __aicore__ inline ConvOperands(const ConvTiling& tiling, GM_ADDR x, GM_ADDR weight, GM_ADDR bias)
      : tiling_(tiling), image_(tiling, x), weight_(weight), bias_(bias) {}

  __aicore__ inline void CopyIn(const ConvStageCursor& stages, uint32_t slot) {
    const ConvStage& stage = stages.Stage();
    const ConvTile& tile = stage.tile;
    const ConvAxis& down = tiling_.rows;
    const ConvAxis& across = tiling_.cols;
    const int64_t block = tile.group * tiling_.blocks + stage.first_block;
    image_.CopyIn(stage, slot);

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
    image_.Describe(stage, window_);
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
    LoadWindow(left, image_.InL1(slot_), window_);
    LoadFractals(right, WeightInL1(slot_)[first_k * filters_], filters_ / kFractalRows,
                 k / kBlockElems);
  }

 private:
  static constexpr uint32_t kBlockElems = kBlockBytes / sizeof(T);

  __aicore__ inline uint32_t BiasAddress(uint32_t slot) const {
    return slot * tiling_.stage_bytes + tiling_.stage_x_bytes;
  }

  __aicore__ inline AscendC::LocalTensor<T> WeightInL1(uint32_t slot) const {
    return OnChip<T>(AscendC::TPosition::B1, BiasAddress(slot) + kStageBiasBytes,
                     tiling_.stage_bytes - tiling_.stage_x_bytes - kStageBiasBytes);
  }

  const ConvTiling& tiling_;
  const ConvImage<T> image_;
  GM_ADDR weight_;
  GM_ADDR bias_;
  // Of the selected stage.
  AscendC::LoadData3DParamsV2<T> window_;
  uint32_t slot_;
  uint32_t filters_;  // padded

  int64_t weight_in_l1_[kMaxSlots] = {-1, -1, -1, -1, -1, -1};  // where they start, and their width
};

}  // namespace ascend_ops::device
