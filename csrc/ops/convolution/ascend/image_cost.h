// Roughly what a tile's pixels of x cost a cube core, from GM to the Mmad.
#pragma once

#include <numeric>

#include "ops/convolution/ascend/tile_fit.h"

namespace ascend_ops {

class ImageCost {
 public:
  explicit ImageCost(const TileShape& shape) : t_(shape.t), shape_(shape), costs_(shape.costs) {}

  // To L1, over all the stages.
  double CopyCycles() const {
    return std::max({ImageRequests() * costs_.l2_request, ImageBytes() / costs_.image_rate,
                     ImageBytes() / PieceBytes() * costs_.nd2nz_piece});
  }

  double ImageRequests() const {
    const int64_t rows = ImageRows(), cols = ImageCols();
    const bool joins_rows = t_.x.row == cols * t_.x.col;
    if (t_.x_is_packed) {
      return Stages(t_) * t_.stage_blocks *
             (joins_rows ? L2Requests(rows * cols * kBlockBytes)
                         : rows * L2Requests(cols * kBlockBytes));
    }
    const int64_t bytes =
        std::min<int64_t>(t_.stage_blocks * kBlockBytes, t_.channels * shape_.elem_bytes);
    const double run = joins_rows ? 1.0 * rows * cols / t_.tile_images : cols;
    return Stages(t_) * PixelRequests(rows * cols, run, bytes, t_.x.col);
  }

  double ProductCycles() const {
    if (t_.dtype != DType::kFloat32) return 1;
    constexpr double kMacs = kFractalRows * kFractalRows * kBlockBytes / sizeof(float);
    return kMacs / (t_.hf32 ? shape_.chip.arch.macs_hf32 : shape_.chip.arch.macs_float32);
  }

  // Load3D slows with the stride, and with each row that a fractal's pixels come from if there
  // are several.
  double PixelFractalCycles() const {
    const uint32_t stride = t_.cols.stride;
    if (IsOneRow()) return 2;
    if (stride > 8 || (stride & (stride - 1)) != 0) return 16;
    if (shape_.conv_rows == 1) return 2.0 * stride;
    const double cols = shape_.conv_cols;
    const double row_ends = (kFractalRows - std::gcd(shape_.conv_cols, kFractalRows)) / cols;
    return std::min(16.0, 2.0 * stride + row_ends + std::min(1.0, row_ends));
  }

  double SlowPixelFractalCycles() const {
    if (IsOneRow()) return 2;
    return std::min<double>(16, 2 * t_.cols.stride + shape_.conv_rows);
  }

 private:
  int64_t ImageRows() const {
    const int64_t rows =
        t_.stage_filter_rows == 1 ? shape_.conv_rows : InputSpan(t_.rows, shape_.conv_rows);
    return std::min(rows, t_.rows.size * t_.tile_images);
  }

  int64_t ImageCols() const { return std::min(InputSpan(t_.cols, shape_.conv_cols), t_.cols.size); }

  double ImageBytes() const {
    return 1.0 * t_.blocks * (t_.rows.filter / t_.stage_filter_rows) * ImageRows() * ImageCols() *
           kBlockBytes;
  }

  // Nd2Nz moves a burst in pieces no larger than its start is aligned to.
  double PieceBytes() const {
    if (t_.x_is_packed) return kL2LineBytes;
    const int64_t bytes =
        std::min<int64_t>(t_.stage_blocks * kBlockBytes, t_.channels * shape_.elem_bytes);
    const int64_t along_row = bytes != t_.x.col  ? (t_.stage_blocks * kBlockBytes) | t_.x.col
                              : t_.counts[4] > 1 ? t_.cols.tile_pooled * bytes
                                                 : 0;
    const int64_t alignment = LineAlignment(along_row | (t_.rows.size > 1 ? t_.x.row : 0));
    // Half of the bursts have twice the alignment of all, a quarter four times, and so on.
    return std::max(1.5 * alignment, costs_.least_piece_bytes);
  }

  bool IsOneRow() const {
    return t_.stage_filter_rows == 1 && t_.cols.filter == 1 && t_.cols.stride == 1;
  }

  const ConvTiling& t_;
  const TileShape& shape_;
  const Costs& costs_;
};

}  // namespace ascend_ops
