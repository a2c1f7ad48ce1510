// The tiles of one job of the routing kernel, and the parts in which their windows come.
#pragma once

#include "ascend/device/odometer.h"
#include "ops/convolution/ascend/places.h"
#include "ops/convolution/ascend/route_tiling.h"

namespace ascend_ops::device {

// In one direction: a tile's sums, and some of the windows that meet them.
struct RouteSpan {
  __aicore__ inline RouteSpan() {}
  // With all its windows.
  __aicore__ inline RouteSpan(const RouteAxis& axis, int64_t index) {
    const int64_t start = index * axis.tile - axis.shift;
    const int64_t end = Least(start + axis.tile, axis.conv);
    first_conv = Greatest<int64_t>(start, 0);
    conv = end - first_conv;
    const int64_t passed = first_conv + axis.padding - axis.pool;
    first_window = passed < 0 ? 0 : passed / axis.stride + 1;
    windows = Least((end - 1 + axis.padding) / axis.stride + 1, axis.pooled) - first_window;
    windows = Greatest(windows, 0);
    corner = windows == 0 ? 0 : first_window * axis.stride - axis.padding - first_conv;
  }

  __aicore__ inline RouteSpan Part(const RouteAxis& axis, int32_t skipped_windows) const {
    RouteSpan part = *this;
    part.first_window += skipped_windows;
    part.windows = Least(axis.part, windows - skipped_windows);
    part.corner += skipped_windows * axis.stride;
    return part;
  }

  __aicore__ inline WindowRange Inside(const RouteAxis& axis, int32_t place) const {
    return WindowRange(windows, axis.stride, corner + place, conv);
  }

  __aicore__ inline bool IsCovered(const RouteAxis& axis) const {
    return (windows == 1 || (windows > 1 && axis.pool >= axis.stride)) && corner <= 0 &&
           corner + (windows - 1) * axis.stride + axis.pool >= conv;
  }

  int64_t first_conv;
  int64_t first_window;
  int32_t conv;
  int32_t windows;
  int32_t corner;  // where in the tile the first window starts
};

// A tile that no window meets has one part, which is empty.
struct RoutePart {
  __aicore__ inline uint32_t Windows() const { return rows.windows * cols.windows; }
  __aicore__ inline uint32_t TilePixels() const { return rows.conv * cols.conv; }

  int64_t image;
  RouteSpan rows;
  RouteSpan cols;
  bool is_first;  // of its tile
  bool is_last;
};

class RoutePartCursor {
 public:
  // The job has tiles.
  __aicore__ inline RoutePartCursor(const RouteTiling& tiling, const Share& tiles)
      : tiling_(tiling), index_(tiling.tile_counts, 3, tiles.first), tiles_left_(tiles.count) {
    EnterTile();
  }

  __aicore__ inline bool Done() const { return tiles_left_ == 0; }

  __aicore__ inline RoutePart Part() const {
    return {index_[0], rows_.Part(tiling_.rows, row_), cols_.Part(tiling_.cols, col_),
            row_ == 0 && col_ == 0, EndsTile()};
  }

  __aicore__ inline void Advance() {
    if (EndsTile()) {
      --tiles_left_;
      index_.Advance();
      EnterTile();
    } else if (EndsRow()) {
      row_ += tiling_.rows.part;
      col_ = 0;
    } else {
      col_ += tiling_.cols.part;
    }
  }

 private:
  __aicore__ inline void EnterTile() {
    rows_ = RouteSpan(tiling_.rows, index_[1]);
    cols_ = RouteSpan(tiling_.cols, index_[2]);
    row_ = col_ = 0;
  }

  __aicore__ inline bool EndsRow() const { return col_ + tiling_.cols.part >= cols_.windows; }
  __aicore__ inline bool EndsTile() const {
    return EndsRow() && row_ + tiling_.rows.part >= rows_.windows;
  }

  const RouteTiling& tiling_;
  Odometer<3> index_;
  int64_t tiles_left_;
  RouteSpan rows_;
  RouteSpan cols_;
  int32_t row_;  // of the tile's windows, the part's first
  int32_t col_;
};

}  // namespace ascend_ops::device
