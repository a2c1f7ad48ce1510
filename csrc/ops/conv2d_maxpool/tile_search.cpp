#include "ops/conv2d_maxpool/tile_search.h"

#include <algorithm>
#include <limits>
#include <vector>

#include "aclnn/arithmetic.h"

namespace ascend_ops {
namespace {

// A stage long enough to hide the next one's copies. A longer one only delays the first Mmad.
constexpr int64_t kEnoughStageFractals = 36;

// Rough costs in cycles, good only for comparing tilings. The rates are the vendor's for dav-2201.
constexpr double kGmToL1BytesPerCycle = 80;
constexpr double kFixpipeBytesPerCycle = 68;
constexpr double kRingToUbBytesPerCycle = 68;
constexpr double kWeightFractalCycles = 4;
constexpr double kStepCycles = 80;
constexpr double kVectorInstructionCycles = 30;
constexpr double kStoredRowCycles = 4;
constexpr double kTileCycles = 200;

int64_t ElemBytes(const ConvTiling& tiling) { return tiling.dtype == DType::kFloat32 ? 4 : 2; }

int64_t ConvSpan(const ConvAxis& axis) {
  return std::min(axis.conv, (axis.tile_pooled - 1) * axis.pool_stride + axis.pool);
}

int64_t InputSpan(const ConvAxis& axis, int64_t outputs) {
  return (outputs - 1) * axis.stride + (axis.filter - 1) * axis.dilation + 1;
}

// The largest tile of one choice of sizes, and all that follows from it.
class Candidate {
 public:
  Candidate(const ConvTiling& tiling, const Chip& chip)
      : t_(tiling),
        chip_(chip),
        conv_rows_((t_.tile_images - 1) * int64_t{t_.image_conv_rows} + ConvSpan(t_.rows)),
        conv_cols_(ConvSpan(t_.cols)),
        pixels_(conv_rows_ * conv_cols_),
        pixel_fractals_(CeilDiv(pixels_, kFractalRows)),
        filter_fractals_(t_.tile_filters / kFractalRows) {}

  // Fills in the rest of the tiling, unless the tile is too large for some buffer.
  bool Fit() { return pixels_ <= kMaxTilePixels && FitL0() && FitL1() && FitUb() && CountTiles(); }

  const ConvTiling& tiling() const { return t_; }

  double Cycles() const {
    const double fractals = 1.0 * t_.blocks * t_.rows.filter * t_.cols.filter;
    const double stages = fractals / StageFractals();
    const double slow_products = t_.dtype == DType::kFloat32 && !t_.hf32 ? 2 : 1;
    const double mmad = fractals * pixel_fractals_ * filter_fractals_ * slow_products;
    const double to_l0 =
        fractals *
        (pixel_fractals_ * PixelFractalCycles() + filter_fractals_ * kWeightFractalCycles +
         kStepCycles / std::min<int64_t>(t_.step_fractals, StageFractals()));
    const double stage_copy = t_.stage_bytes / kGmToL1BytesPerCycle;
    const double to_l1 =
        stages * (stages <= 2 ? t_.stage_x_bytes / kGmToL1BytesPerCycle : stage_copy);
    const double fixpipe = t_.tile_bytes / kFixpipeBytesPerCycle;
    // With one L0C slot, Fixpipe overlaps only the last step of its tile and the first of the next.
    const double step = mmad * std::min(1.0, t_.step_fractals / fractals);
    const double stall = t_.l0c_slots == 2 ? 0 : std::max(0.0, fixpipe - 2 * step);
    const double finish = PieceCycles() * CeilDiv(t_.tile_filters, t_.piece_filters) / 2;
    const double tile = std::max({std::max(mmad, to_l0) + stall, to_l1, fixpipe, finish});
    return stage_copy + CeilDiv(t_.tiles, t_.cores) * (tile + kTileCycles) + fixpipe + finish;
  }

 private:
  bool FitL0() {
    const Architecture& arch = chip_.arch;
    t_.tile_bytes = pixel_fractals_ * kFractalRows * t_.tile_filters * sizeof(float);
    t_.l0c_slots = std::min(2u, arch.l0c_bytes / t_.tile_bytes);
    t_.l0a_slot_bytes = arch.l0a_bytes / 2;
    t_.l0b_slot_bytes = arch.l0b_bytes / 2;
    t_.step_fractals = std::min(t_.l0a_slot_bytes / (pixel_fractals_ * kFractalBytes),
                                t_.l0b_slot_bytes / (filter_fractals_ * kFractalBytes));
    return t_.l0c_slots > 0 && t_.step_fractals > 0;
  }

  bool FitL1() {
    // The platform keeps the last bytes of L1.
    const int64_t room_bytes = chip_.arch.l1_bytes / 2 - kFractalBytes;
    for (const uint32_t filter_rows : {t_.rows.filter, 1u}) {
      const int64_t x_rows = filter_rows == 1 ? conv_rows_ : InputSpan(t_.rows, conv_rows_);
      const int64_t x_bytes = x_rows * InputSpan(t_.cols, conv_cols_) * kBlockBytes;
      const int64_t taps = filter_rows * t_.cols.filter;
      const int64_t weight_bytes = taps * filter_fractals_ * kFractalBytes;
      int64_t blocks = (room_bytes - kFractalBytes) / (x_bytes + weight_bytes);
      if (blocks == 0) continue;
      if (filter_rows < t_.rows.filter) {
        blocks = 1;
      } else if (t_.blocks > 2 * blocks) {  // or else the weights can stay in L1
        blocks = std::min(blocks, CeilDiv(kEnoughStageFractals, taps));
      }
      t_.stage_blocks = EvenPart(t_.blocks, blocks);
      t_.stage_filter_rows = filter_rows;
      t_.stage_x_bytes = AlignUp(t_.stage_blocks * x_bytes, kFractalBytes);
      t_.stage_bytes = t_.stage_x_bytes + t_.stage_blocks * weight_bytes;
      return true;
    }
    return false;
  }

  bool FitUb() {
    t_.ub_slot_bytes = AlignDown(
        (chip_.arch.ub_bytes - kReservedUbBytes - kBiasUbBytes) / kConvUbSlots, kFractalBytes);
    // Padding can give the pool more outputs than inputs, and transposing reads whole patches.
    const int64_t held_pixels = std::max<int64_t>(conv_rows_, PooledRows()) *
                                    std::max<int64_t>(conv_cols_, t_.cols.tile_pooled) +
                                kFractalRows;
    const int64_t out_pitch_bytes =
        Runs() * AlignUp(PooledRows() * t_.cols.tile_pooled / Runs() * ElemBytes(t_), kBlockBytes) +
        kBlockBytes;
    // Two pieces or more keep both vector cores at work on one tile.
    const int64_t half_tile = AlignUp(t_.tile_filters / 2, kFractalRows);
    for (int64_t filters = std::min<int64_t>(kMaxPieceFilters, half_tile); filters > 0;
         filters -= kFractalRows) {
      const int64_t pixel_bytes = filters * sizeof(float);
      const bool stride_fits = t_.cols.tile_pooled == 1 ||
                               t_.cols.pool_stride <= kMaxRepeats * kBlockBytes / pixel_bytes;
      if (stride_fits &&
          std::max(held_pixels * pixel_bytes, filters * out_pitch_bytes) <= t_.ub_slot_bytes) {
        t_.piece_filters = filters;
        return true;
      }
    }
    return false;
  }

  bool CountTiles() {
    t_.counts[1] = CeilDiv(t_.filters, t_.tile_filters);
    t_.counts[2] = CeilDiv(t_.images, t_.tile_images);
    t_.counts[3] = CeilDiv(t_.rows.pooled, t_.rows.tile_pooled);
    t_.counts[4] = CeilDiv(t_.cols.pooled, t_.cols.tile_pooled);
    t_.tiles = t_.counts[0] * t_.counts[1] * t_.counts[2] * t_.counts[3] * t_.counts[4];
    t_.cores = std::min<int64_t>({t_.tiles, chip_.cube_cores, chip_.vector_cores / 2});
    return true;
  }

  int64_t StageFractals() const { return t_.stage_blocks * t_.stage_filter_rows * t_.cols.filter; }
  int64_t PooledRows() const { return t_.tile_images * t_.rows.tile_pooled; }
  int64_t Runs() const {
    return t_.cols.tile_pooled == t_.cols.pooled ? t_.tile_images : PooledRows();
  }

  // Load3D slows with the stride, and with each further row that a fractal's pixels come from.
  double PixelFractalCycles() const {
    const uint32_t stride = t_.cols.stride;
    if (stride > 8 || (stride & (stride - 1)) != 0) return 16;
    const bool crosses_rows = conv_rows_ > 1 && conv_cols_ % kFractalRows != 0;
    return std::min(16.0, 2.0 * stride + (crosses_rows ? 2.0 * kFractalRows / conv_cols_ : 0));
  }

  double PieceCycles() const {
    const double repeats = 1.0 * pixels_ * t_.piece_filters / kMaxPieceFilters;
    const double pooled_pixels = 1.0 * PooledRows() * t_.cols.tile_pooled;
    const double pool_instructions =
        1.0 * PooledRows() * (t_.rows.pool - 1 + (t_.cols.pool > 1 ? t_.cols.pool : 0));
    const double vector = pixels_ + 3 * repeats + pooled_pixels * t_.cols.pool +
                          (6 + pool_instructions + 3 * Runs()) * kVectorInstructionCycles;
    const double load = repeats * kRepeatBytes / kRingToUbBytesPerCycle;
    const double store = Runs() * t_.piece_filters * kStoredRowCycles;
    return std::max({vector, load, store});
  }

  ConvTiling t_;
  const Chip& chip_;
  int64_t conv_rows_;
  int64_t conv_cols_;
  int64_t pixels_;
  int64_t pixel_fractals_;
  int64_t filter_fractals_;
};

// The part sizes up to `largest` that cut `total` evenly, and those that `also` likes.
template <typename Also>
std::vector<uint32_t> PartSizes(int64_t total, int64_t largest, const Also& also) {
  std::vector<uint32_t> sizes;
  for (int64_t size = 1; size <= std::min(total, largest); ++size) {
    if (EvenPart(total, size) == size || also(size)) sizes.push_back(size);
  }
  return sizes;
}

std::vector<uint32_t> PartSizes(int64_t total, int64_t largest) {
  return PartSizes(total, largest, [](int64_t) { return false; });
}

}  // namespace

ConvTiling SearchTiles(const ConvTiling& call, const Chip& chip) {
  const auto widths = PartSizes(call.cols.pooled, kMaxTilePixels, [&](int64_t pooled) {
    ConvAxis axis = call.cols;
    axis.tile_pooled = pooled;
    return ConvSpan(axis) % kFractalRows == 0;
  });
  const auto heights = PartSizes(call.rows.pooled, kMaxTilePixels);
  const auto image_counts = PartSizes(call.images, kMaxTilePixels);

  ConvTiling best{};
  double best_cycles = std::numeric_limits<double>::infinity();
  const auto consider = [&](const ConvTiling& choice) {
    Candidate candidate(choice, chip);
    if (!candidate.Fit()) return false;
    if (const double cycles = candidate.Cycles(); cycles < best_cycles) {
      best = candidate.tiling();
      best_cycles = cycles;
    }
    return true;
  };

  ConvTiling choice = call;
  for (const uint32_t fractals : PartSizes(CeilDiv(call.filters, kFractalRows), 16)) {
    choice.tile_filters = fractals * kFractalRows;
    for (const uint32_t width : widths) {
      choice.cols.tile_pooled = width;
      for (const uint32_t height : heights) {
        choice.rows.tile_pooled = height;
        choice.tile_images = 1;
        if (!consider(choice)) break;
        if (height < call.rows.pooled) continue;
        for (const uint32_t images : image_counts) {
          choice.tile_images = images;
          if (!consider(choice)) break;
        }
      }
    }
  }
  if (best.tiles == 0) {
    Refuse("pool, stride, dilation and weight's width are too large together for an NPU: the part ",
           "of x under one filter row, over one pool window, must fit half of L1");
  }
  return best;
}

}  // namespace ascend_ops
