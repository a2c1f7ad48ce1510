// The tiles of one cube core, which its two vector cores walk too, and the ring between them.
#pragma once

#include "ops/common/odometer.h"
#include "ops/conv2d_maxpool/tiling.h"

namespace ascend_ops::device {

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
  uint32_t ring_slot;
  bool follows_in_slot;  // an earlier tile used the same slot
  bool precedes_in_slot;
};

class ConvTileCursor {
 public:
  __aicore__ inline ConvTileCursor(const ConvTiling& tiling, int64_t cube_core)
      : tiling_(tiling),
        share_(tiling.tiles, tiling.cores, cube_core),
        index_(tiling.counts, 5, share_.first) {}

  __aicore__ inline bool Done() const { return done_ == share_.count; }

  __aicore__ inline void Advance() {
    ++done_;
    index_.Advance();
  }

  __aicore__ inline ConvTile Tile() const {
    ConvTile tile;
    tile.group = index_[0];
    tile.first_filter = index_[1] * tiling_.tile_filters;
    tile.first_image = index_[2] * tiling_.tile_images;
    tile.filters = PartSize(tiling_.filters, tiling_.tile_filters, index_[1]);
    tile.images = PartSize(tiling_.images, tiling_.tile_images, index_[2]);
    tile.rows = SpanOf(tiling_.rows, index_[3]);
    tile.cols = SpanOf(tiling_.cols, index_[4]);
    tile.conv_rows = (tile.images - 1) * tiling_.image_conv_rows + tile.rows.conv;
    tile.pixels = tile.conv_rows * tile.cols.conv;
    tile.ring_slot = done_ & 1;
    tile.follows_in_slot = done_ >= 2;
    tile.precedes_in_slot = done_ + 2 < share_.count;
    return tile;
  }

 private:
  const ConvTiling& tiling_;
  Share share_;
  Odometer<5> index_;
  int64_t done_ = 0;
};

// dav-2201 has no path from L0C to UB, so tiles pass through two slots in GM that stay in L2.
// The cube core and both of its vector cores take part in every hand-over.
class TileRing {
 public:
  __aicore__ inline TileRing(const ConvTiling& tiling, GM_ADDR rings, int64_t cube_core)
      : slots_(rings + cube_core * 2 * tiling.tile_bytes), slot_bytes_(tiling.tile_bytes) {}

  __aicore__ inline GM_ADDR BeginWrite(const ConvTile& tile) const {
    if (tile.follows_in_slot) AscendC::CrossCoreWaitFlag(kSlotFree + tile.ring_slot);
    return Slot(tile);
  }

  __aicore__ inline void EndWrite(const ConvTile& tile) const {
    AscendC::CrossCoreSetFlag<kCubeWithVectors, PIPE_FIX>(kSlotReady + tile.ring_slot);
  }

  __aicore__ inline GM_ADDR BeginRead(const ConvTile& tile) const {
    AscendC::CrossCoreWaitFlag(kSlotReady + tile.ring_slot);
    return Slot(tile);
  }

  __aicore__ inline void EndRead(const ConvTile& tile) const {
    if (!tile.precedes_in_slot) return;
    AscendC::CrossCoreSetFlag<kCubeWithVectors, PIPE_MTE2>(kSlotFree + tile.ring_slot);
  }

 private:
  static constexpr uint8_t kCubeWithVectors = 2;
  static constexpr uint16_t kSlotReady = 0;  // and 1
  static constexpr uint16_t kSlotFree = 2;   // and 3

  __aicore__ inline GM_ADDR Slot(const ConvTile& tile) const {
    return slots_ + tile.ring_slot * slot_bytes_;
  }

  GM_ADDR slots_;
  uint32_t slot_bytes_;
};

}  // namespace ascend_ops::device
