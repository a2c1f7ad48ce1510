// A scale and a shift for each filter, as BatchNorm has. Applied to the float32 sums, they leave
// the weights as they are: rounded anew to 16 bits, weights that cancel would no longer do so.
#pragma once

#include "ascend/device/row_copy.h"
#include "ops/convolution/ascend/piece.h"

namespace ascend_ops::device {

class FilterScales {
 public:
  __aicore__ inline FilterScales(const ConvTiling& tiling, GM_ADDR scale, GM_ADDR shift)
      : tiling_(tiling), scale_(scale), shift_(shift) {}

  __aicore__ inline void Load(const ConvTile& tile, const Piece& piece, uint32_t slot) {
    const int64_t group = tiling_.spread_cols == 0 ? tile.group : 0;
    const int64_t first = group * tiling_.filters + tile.first_filter + piece.first_filter;
    const int64_t held = first * kMaxTileFilters + piece.filters;
    if (held_[slot] == held) return;
    held_[slot] = held;
    const Rows row = {1, piece.filters * uint32_t{sizeof(float)}, 0, 0};
    for (uint32_t lane = 0; lane < Period(piece); lane += piece.lanes) {
      const Ub dst = EndingSlot(tiling_.ub, slot)[lane * sizeof(float)];
      LoadRows(dst, scale_ + first * sizeof(float), row);
      LoadRows(dst[tiling_.scales_bytes], shift_ + first * sizeof(float), row);
    }
  }

  // It opens with a barrier, and may use kActivationRoomBytes beyond the values.
  __aicore__ inline void Apply(const Floats& values, const Piece& piece, uint32_t slot) const {
    const Ub scales = EndingSlot(tiling_.ub, slot);
    Sweep<true>(values, As<float>(scales), piece);
    Sweep<false>(values, As<float>(scales[tiling_.scales_bytes]), piece);
  }

 private:
  // Several narrow pixels share a repeat, for which their scales are loaded several times.
  __aicore__ static inline uint32_t Period(const Piece& piece) {
    return 2 * piece.lanes <= kRepeatFloats ? kRepeatFloats : piece.lanes;
  }

  template <bool kMultiplies>
  __aicore__ static inline void Sweep(const Floats& values, const Floats& row, const Piece& piece) {
    const uint32_t period = Period(piece);
    const uint32_t repeats =
        period == piece.lanes ? piece.pixels : CountOf<kRepeatFloats>(piece.Elems());
    const uint8_t blocks = period * sizeof(float) / kBlockBytes;
    const AscendC::BinaryRepeatParams steps(1, 1, 1, blocks, blocks, 0);
    AscendC::PipeBarrier<PIPE_V>();
    for (uint32_t lane = 0; lane < period; lane += kRepeatFloats) {
      const uint64_t mask = Least(kRepeatFloats, period - lane);
      for (uint32_t done = 0; done < repeats; done += kMaxRepeats) {
        const Floats part = values[done * period + lane];
        const uint8_t count = Least(kMaxRepeats, repeats - done);
        if constexpr (kMultiplies) {
          AscendC::Mul(part, part, row[lane], mask, count, steps);
        } else {
          AscendC::Add(part, part, row[lane], mask, count, steps);
        }
      }
    }
  }

  const ConvTiling& tiling_;
  GM_ADDR scale_;
  GM_ADDR shift_;
  int64_t held_[2] = {-1, -1};  // in each ending slot: the first filter, and how many
};

}  // namespace ascend_ops::device
