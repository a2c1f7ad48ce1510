// The tiles of one core, and their buffers in UB. A cube core's two vector cores walk its tiles
// too.
#pragma once

#include "ascend/device/hand_over.h"
#include "ascend/device/odometer.h"
#include "ops/convolution/ascend/tiling.h"

namespace ascend_ops::device {

__aicore__ inline Ub OutSlot(const ConvUb& ub, uint32_t slot) {
  return UbOut(slot * ub.out_slot_bytes, ub.out_slot_bytes);
}

__aicore__ inline Ub InSlot(const ConvUb& ub, uint32_t slot) {
  return UbIn(2 * ub.out_slot_bytes + slot * ub.in_slot_bytes, ub.in_slot_bytes);
}

__aicore__ inline Ub EndingSlot(const ConvUb& ub, uint32_t slot) {
  return UbIn(2 * (ub.out_slot_bytes + ub.in_slot_bytes) + slot * ub.ending_slot_bytes,
              ub.ending_slot_bytes);
}

__aicore__ inline Ub WorkBuffer(const ConvUb& ub, uint32_t which) {
  const uint32_t slots_bytes = 2 * (ub.out_slot_bytes + ub.in_slot_bytes + ub.ending_slot_bytes);
  return UbWork(slots_bytes + which * ub.work_bytes, ub.work_bytes);
}

__aicore__ inline Ub ChoiceBuffer(const ConvUb& ub, uint32_t which) {
  return UbWork(ub.choice_address + which * ub.choice_bytes, ub.choice_bytes);
}

// A tile's extent in one direction.
struct TileSpan {
  int64_t first_pooled;
  int64_t first_conv;
  int32_t pooled;
  int32_t conv;     // only outputs that exist: the pool's padding is never computed
  int32_t leading;  // places of the first window that lie in the pool's padding
};

__aicore__ inline TileSpan SpanOf(const ConvAxis& axis, int64_t index) {
  TileSpan span;
  span.first_pooled = index * axis.tile_pooled;
  span.pooled = PartSize(axis.pooled, axis.tile_pooled, index);
  const int64_t start = span.first_pooled * axis.pool_stride - axis.pool_padding;
  const int64_t end = start + (span.pooled - 1) * axis.pool_stride + axis.pool;
  span.first_conv = Greatest<int64_t>(start, 0);
  span.conv = Least(end, axis.conv) - span.first_conv;
  span.leading = span.first_conv - start;
  return span;
}

// The pixels of x under some outputs.
__aicore__ inline uint32_t InputSpan(const ConvAxis& axis, uint32_t outputs) {
  return (outputs - 1) * axis.stride + (axis.filter - 1) * axis.dilation + 1;
}

// The same for one image of a tile, parted into x's own pixels and the padding around them.
struct InputRange {
  __aicore__ inline InputRange() {}
  __aicore__ inline InputRange(const ConvAxis& axis, const TileSpan& outputs) {
    const int64_t start = outputs.first_conv * axis.stride - axis.pad_before;
    const int64_t span = InputSpan(axis, outputs.conv);
    first = Greatest<int64_t>(start, 0);
    before = Least(first - start, span);
    count = Greatest<int64_t>(Least(start + span, axis.size) - first, 0);
    after = span - before - count;
  }

  int64_t first;
  uint32_t before;
  uint32_t count;
  uint32_t after;
};

struct ConvTile {
  int64_t group;
  int64_t first_filter;
  int64_t first_image;
  uint32_t filters;
  uint32_t images;
  TileSpan rows;
  TileSpan cols;
  uint32_t conv_rows;  // of all its images, with the rows between them that nobody reads
  uint32_t pixels;
  Turn turn;
};

// Of a tile's first output, in the result or the residual.
__aicore__ inline int64_t CornerBytes(const ConvTiling& tiling, const ConvTile& tile,
                                      const Pitches& pitches) {
  const int64_t corner = tile.first_image * pitches.image + tile.first_filter * pitches.channel +
                         tile.rows.first_pooled * pitches.row +
                         tile.cols.first_pooled * pitches.col;
  if (tiling.spread_cols == 0) return corner + tile.group * tiling.filters * pitches.channel;
  return corner + tile.group / tiling.spread_cols * tiling.copy_step_bytes[0] +
         tile.group % tiling.spread_cols * tiling.copy_step_bytes[1];
}

class ConvTileCursor {
 public:
  __aicore__ inline ConvTileCursor(const ConvTiling& tiling, int64_t core)
      : tiling_(tiling),
        share_(WholeTiles(tiling), tiling.cores, core),
        index_(tiling.counts, 5, share_.first),
        count_(share_.count) {
    if (tiling.spare_parts == 1) return;
    spare_tile_ = share_.count * tiling.cores + core / tiling.spare_parts;
    part_filters_ = tiling.tile_filters / tiling.spare_parts;
    part_ = core % tiling.spare_parts;
    if (spare_tile_ < tiling.tiles) ++count_;
  }

  __aicore__ inline bool Done() const { return done_ == count_; }

  __aicore__ inline void Advance() {
    index_.Advance();
    if (++done_ == share_.count && !Done()) index_ = Odometer<5>(tiling_.counts, 5, spare_tile_);
  }

  __aicore__ inline ConvTile Tile() const {
    ConvTile tile;
    tile.group = index_[0];
    tile.first_filter = index_[1] * tiling_.tile_filters;
    tile.first_image = index_[2] * tiling_.tile_images;
    tile.filters = PartSize(tiling_.filters, tiling_.tile_filters, index_[1]);
    if (done_ == share_.count) {
      tile.first_filter += part_ * part_filters_;
      tile.filters = part_filters_;
    }
    tile.images = PartSize(tiling_.images, tiling_.tile_images, index_[2]);
    tile.rows = SpanOf(tiling_.rows, index_[3]);
    tile.cols = SpanOf(tiling_.cols, index_[4]);
    tile.conv_rows = (tile.images - 1) * tiling_.image_conv_rows + tile.rows.conv;
    tile.pixels = tile.conv_rows * tile.cols.conv;
    tile.turn = Turn(done_, kRingSlots, done_ + kRingSlots < count_);
    return tile;
  }

 private:
  __aicore__ static inline int64_t WholeTiles(const ConvTiling& tiling) {
    return tiling.spare_parts == 1 ? tiling.tiles : tiling.tiles - tiling.tiles % tiling.cores;
  }

  const ConvTiling& tiling_;
  Share share_;
  Odometer<5> index_;
  int64_t count_;
  int64_t done_ = 0;
  // This core's part of a spare tile.
  int64_t spare_tile_ = 0;
  uint32_t part_filters_ = 0;
  uint32_t part_ = 0;
};

}  // namespace ascend_ops::device
