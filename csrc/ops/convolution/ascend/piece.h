// The parts of a tile that a vector core finishes at once, and where their pixels lie in GM.
#pragma once

#include "ops/convolution/ascend/tile.h"

namespace ascend_ops::device {

// Walks a tile's pieces. In UB a piece lies as [pixel][lane].
struct Piece {
  __aicore__ inline Piece(const ConvTiling& tiling, const ConvTile& tile) { Measure(tiling, tile); }

  __aicore__ inline bool Done(const ConvTile& tile) const { return first_filter >= tile.filters; }

  __aicore__ inline void Advance(const ConvTiling& tiling, const ConvTile& tile) {
    ++index;
    first_pixel += pixels;
    if (first_pixel == tile.pixels) first_pixel = 0, first_filter += filters;
    Measure(tiling, tile);
  }

  __aicore__ inline void Measure(const ConvTiling& tiling, const ConvTile& tile) {
    pixels = Least(tiling.piece_pixels, tile.pixels - first_pixel);
    filters = Least(tiling.piece_filters, tile.filters - first_filter);
    lanes = RoundUp<kFractalRows>(filters);
  }

  __aicore__ inline uint32_t Elems() const { return pixels * lanes; }

  uint32_t index = 0;
  uint32_t first_pixel = 0;
  uint32_t first_filter = 0;
  uint32_t pixels;
  uint32_t filters;
  uint32_t lanes;  // the filters, padded
};

// Walks a piece's outputs in runs that are evenly spaced in a tensor: rows, or all the rows of an
// image if they follow each other there. In the tile, images are `image_rows` apart.
class RunCursor {
 public:
  __aicore__ inline RunCursor(const ConvTiling& tiling, const ConvTile& tile, const Piece& piece,
                              uint32_t image_rows, const Pitches& pitches)
      : pitches_(pitches),
        piece_(piece),
        images_(tile.images),
        image_pixels_(image_rows * tile.cols.pooled),
        corner_bytes_(CornerBytes(tiling, tile, pitches) + piece.first_filter * pitches.channel) {
    const bool joins_rows = pitches.row == tile.cols.pooled * pitches.col;
    image_runs = joins_rows ? 1 : tile.rows.pooled;
    whole_pixels = tile.cols.pooled * (joins_rows ? tile.rows.pooled : 1);
  }

  // Moves to the next run, which at first is the first. False if there is none.
  __aicore__ inline bool Next() {
    while (image_ < images_) {
      const uint32_t start = image_ * image_pixels_ + run_ * whole_pixels;
      const uint32_t begin = Greatest(start, piece_.first_pixel);
      const uint32_t end = Least(start + whole_pixels, piece_.first_pixel + piece_.pixels);
      offset_bytes = corner_bytes_ + image_ * pitches_.image + run_ * pitches_.row +
                     (begin - start) * pitches_.col;
      first_pixel = begin - piece_.first_pixel;
      pixels = end - begin;
      if (++run_ == image_runs) run_ = 0, ++image_;
      if (begin < end) return true;
    }
    return false;
  }

  uint32_t image_runs;
  uint32_t whole_pixels;  // of a run that the piece does not cut

  int64_t offset_bytes;
  uint32_t first_pixel;  // in the piece
  uint32_t pixels;

 private:
  const Pitches& pitches_;
  const Piece& piece_;
  const uint32_t images_;
  const uint32_t image_pixels_;
  const int64_t corner_bytes_;
  uint32_t image_ = 0;
  uint32_t run_ = 0;
};

}  // namespace ascend_ops::device
