// The cube core's share of tile_fit.h.
#include "ops/conv2d_maxpool/tile_fit.h"

namespace ascend_ops {
namespace {

// A stage long enough to hide the next one's copies. A longer one only delays the first Mmad.
constexpr int64_t kEnoughStageFractals = 36;

// In cycles. The rates are the vendor's.
constexpr double kGmToL1BytesPerCycle = 80;
constexpr double kFixpipeToGmBytesPerCycle = 68;
constexpr double kFixpipeToUbBytesPerCycle = 128;
constexpr double kRingToUbBytesPerCycle = 68;
constexpr double kStepCycles = 80;
constexpr double kTileCycles = 200;

class CubeTile {
 public:
  CubeTile(ConvTiling& tiling, const TileShape& shape, const Chip& chip)
      : t_(tiling),
        shape_(shape),
        arch_(chip.arch),
        pixel_fractals_(CeilDiv(shape.pixels, kFractalRows)),
        filter_fractals_(t_.tile_filters / kFractalRows) {
    t_.cores = std::min<int64_t>({t_.tiles, chip.cube_cores, chip.vector_cores / 2});
  }

  bool Fit() { return FitL0() && FitL1() && FitUb(); }

  double Cycles() const {
    const double fractals = 1.0 * t_.blocks * t_.rows.filter * t_.cols.filter;
    const double stages = fractals / StageFractals();
    const double mmad = fractals * pixel_fractals_ * filter_fractals_ * FractalProductCycles();
    const double weight_fractal = arch_.l0a_is_nz ? 2 : 4;
    const double to_l0 =
        fractals * (pixel_fractals_ * PixelFractalCycles() + filter_fractals_ * weight_fractal +
                    kStepCycles / std::min(step_fractals_, StageFractals()));
    const double stage_copy = t_.stage_bytes / kGmToL1BytesPerCycle;
    const double to_l1 =
        stages * (stages <= 2 ? t_.stage_x_bytes / kGmToL1BytesPerCycle : stage_copy);
    const double fixpipe =
        shape_.pixels * t_.tile_filters * shape_.sum_bytes /
        (arch_.has_l0c_to_ub ? kFixpipeToUbBytesPerCycle : kFixpipeToGmBytesPerCycle);
    // With one L0C slot, Fixpipe overlaps only the last step of its tile and the first of the next.
    const double step = mmad * std::min(1.0, step_fractals_ / fractals);
    const double stall = t_.cube.l0c_slots == 2 ? 0 : std::max(0.0, fixpipe - 2 * step);

    const double load = arch_.has_l0c_to_ub ? 0 : t_.piece_bytes / kRingToUbBytesPerCycle;
    const double vector = shape_.FinishCycles(t_.piece_filters);
    const double store = shape_.StoreCycles(t_.piece_filters);
    const double piece = std::max({load, vector, store});
    const double finish = piece * Pieces(t_.piece_filters) / 2;
    const double tile = std::max({std::max(mmad, to_l0) + stall, to_l1, fixpipe, finish});
    const double tail = fixpipe + load + vector + store + std::max(0.0, finish - piece);
    return stage_copy + CeilDiv(t_.tiles, t_.cores) * (tile + kTileCycles) + tail;
  }

 private:
  bool FitL0() {
    CubeBuffers& cube = t_.cube;
    cube.l0c_slot_bytes = pixel_fractals_ * kFractalRows * t_.tile_filters * sizeof(float);
    cube.l0c_slots = std::min(2u, arch_.l0c_bytes / cube.l0c_slot_bytes);
    cube.l0a_slot_bytes = arch_.l0a_bytes / 2;
    cube.l0b_slot_bytes = arch_.l0b_bytes / 2;
    step_fractals_ = std::min(cube.l0a_slot_bytes / (pixel_fractals_ * kFractalBytes),
                              cube.l0b_slot_bytes / (filter_fractals_ * kFractalBytes));
    cube.step_elems = step_fractals_ * kBlockBytes / shape_.elem_bytes;
    if (!arch_.has_l0c_to_ub) {
      t_.ring_slot_bytes = cube.l0c_slot_bytes / sizeof(float) * shape_.sum_bytes;
    }
    return cube.l0c_slots > 0 && step_fractals_ > 0;
  }

  bool FitL1() {
    t_.cube.l1_slots = 2;
    // The platform keeps the last bytes of L1, and x is padded to a fractal.
    const int64_t room_bytes = arch_.l1_bytes / 2 - 2 * kFractalBytes - kStageBiasBytes;
    for (const uint32_t filter_rows : {t_.rows.filter, 1u}) {
      const int64_t x_rows =
          filter_rows == 1 ? shape_.conv_rows : InputSpan(t_.rows, shape_.conv_rows);
      const int64_t x_bytes = x_rows * InputSpan(t_.cols, shape_.conv_cols) * kBlockBytes;
      const int64_t taps = filter_rows * t_.cols.filter;
      const int64_t weight_bytes = taps * filter_fractals_ * kFractalBytes;
      int64_t blocks = room_bytes / (x_bytes + weight_bytes);
      if (blocks == 0) continue;
      if (filter_rows < t_.rows.filter) {
        blocks = 1;
      } else if (t_.blocks > 2 * blocks) {  // or else the weights can stay in L1
        blocks = std::min(blocks, CeilDiv(kEnoughStageFractals, taps));
      }
      t_.stage_blocks = EvenPart(t_.blocks, blocks);
      t_.stage_filter_rows = filter_rows;
      t_.stage_x_bytes = AlignUp(t_.stage_blocks * x_bytes, kFractalBytes);
      t_.stage_bytes = t_.stage_x_bytes + kStageBiasBytes + t_.stage_blocks * weight_bytes;
      return true;
    }
    return false;
  }

  bool FitUb() {
    // Two pieces or more keep both vector cores at work on one tile.
    for (int64_t lanes = AlignUp(t_.tile_filters / 2, kFractalRows); lanes > 0;
         lanes -= kFractalRows) {
      const int64_t piece_bytes = shape_.SumsBytes(lanes);
      const int64_t in_bytes = piece_bytes * (arch_.has_l0c_to_ub ? CeilDiv(Pieces(lanes), 2) : 1);
      const int64_t out_bytes = shape_.OutSlotBytes(lanes);
      if (shape_.CanFinish(lanes) &&
          2 * (in_bytes + out_bytes) + piece_bytes <= arch_.ub_bytes - kReservedUbBytes) {
        t_.piece_filters = lanes;
        t_.piece_bytes = piece_bytes;
        t_.ub = {static_cast<uint32_t>(out_bytes), static_cast<uint32_t>(in_bytes), t_.piece_bytes};
        return true;
      }
    }
    return false;
  }

  int64_t Pieces(int64_t lanes) const { return CeilDiv(t_.tile_filters, lanes); }
  int64_t StageFractals() const { return t_.stage_blocks * t_.stage_filter_rows * t_.cols.filter; }

  double FractalProductCycles() const {
    if (t_.dtype != DType::kFloat32) return 1;
    constexpr double kMacs = kFractalRows * kFractalRows * kBlockBytes / sizeof(float);
    return kMacs / (t_.hf32 ? arch_.macs_hf32 : arch_.macs_float32);
  }

  // Load3D slows with the stride, and with each further row that a fractal's pixels come from.
  double PixelFractalCycles() const {
    const uint32_t stride = t_.cols.stride;
    if (stride > 8 || (stride & (stride - 1)) != 0) return 16;
    const bool crosses_rows = shape_.conv_rows > 1 && shape_.conv_cols % kFractalRows != 0;
    return std::min(16.0,
                    2.0 * stride + (crosses_rows ? 2.0 * kFractalRows / shape_.conv_cols : 0));
  }

  ConvTiling& t_;
  const TileShape& shape_;
  const Architecture& arch_;
  int64_t pixel_fractals_;
  int64_t filter_fractals_;
  int64_t step_fractals_ = 0;
};

}  // namespace

std::optional<double> FitCubeTile(ConvTiling& tiling, const TileShape& shape, const Chip& chip) {
  CubeTile tile(tiling, shape, chip);
  if (!tile.Fit()) return std::nullopt;
  return tile.Cycles();
}

}  // namespace ascend_ops
