#include "ops/matmul/estimate.h"

#include <algorithm>
#include <cmath>

#include "aclnn/arithmetic.h"

namespace ascend_ops {
namespace {

// Rates in bytes per cycle, and latencies in cycles, from the vendor's tables and profiles.
constexpr double kL2ToL1Rate = 90;
constexpr double kL0ARate = 256;
constexpr double kStoreRate = 68;
constexpr double kFixpipeToUbRate = 128;
constexpr double kHbmEfficiency = 0.85;
constexpr double kStepCycles = 80;
constexpr double kCopyCycles = 40;
constexpr double kGmLatency = 500;
constexpr double kLaunchCycles = 3000;
constexpr double kTileCycles = 100;
// GM moves whole sectors.
constexpr int64_t kSectorBytes = 128;

// What `rows` rows cost to move, in bytes.
double MovedBytes(int64_t rows, int64_t row_bytes, int64_t pitch_bytes) {
  if (row_bytes == pitch_bytes) return 1.0 * rows * row_bytes;
  const bool is_aligned = row_bytes % kSectorBytes == 0 && pitch_bytes % kSectorBytes == 0;
  return 1.0 * rows * (row_bytes + (is_aligned ? 0 : kSectorBytes) + kSectorBytes / 4);
}

class Estimator {
 public:
  Estimator(const MatmulTiling& tiling, const Chip& chip)
      : t_(tiling),
        chip_(chip),
        elem_bytes_(ElemBytes(t_.dtype)),
        rows_(std::min<int64_t>(t_.m, t_.tile_m)),
        cols_(std::min<int64_t>(t_.n, t_.tile_n)),
        k_(std::min(t_.k, t_.slice_k)),
        stages_(CeilDiv(k_, t_.stage_k)),
        rounds_(CeilDiv(t_.tiles, t_.cores)),
        hbm_rate_(kHbmEfficiency * chip.hbm_gb_per_s * 1000 / chip.clock_mhz) {}

  MatmulEstimate Run() const {
    const double steps = 1.0 * k_ / t_.stage_k * CeilDiv(t_.stage_k, t_.buffers.step_elems);
    const double mmad = Mmad(AlignUp(k_, kBlockBytes / elem_bytes_));
    const double l0b_rate = chip_.arch.l0a_is_nz ? kL0ARate : kL0ARate / 2;
    const double to_l0 =
        k_ * elem_bytes_ * (t_.tile_m / kL0ARate + t_.tile_n / l0b_rate) + steps * kStepCycles;
    const double a_stage = StageCopy(t_.a, rows_), b_stage = StageCopy(t_.b, cols_);
    const double tile_copy = (a_stage * ShareLoaded(true) + b_stage * ShareLoaded(false)) * k_ /
                             std::min<int64_t>(k_, t_.stage_k);
    // The copies in flight must cover their latency.
    const double to_l1 =
        std::max(tile_copy,
                 (tile_copy + std::max(mmad, to_l0) + stages_ * kGmLatency) / t_.buffers.l1_slots);

    const double fixpipe = Fixpipe(), finish = Finish();
    const double step = Mmad(std::min<int64_t>(k_, t_.buffers.step_elems));
    // With one L0C slot, Fixpipe overlaps only the last step of its tile and the first of the next.
    const double stall = t_.buffers.l0c_slots == 2 ? 0 : std::max(0.0, fixpipe - 2 * step);
    const double copy_out = t_.hand_over_slots == 1 ? fixpipe + finish : std::max(fixpipe, finish);
    const double compute = std::max(mmad, to_l0) + kTileCycles;
    const double tile = std::max({compute + stall, to_l1, copy_out});

    const double hbm = HbmBytes() / hbm_rate_;
    const double share_of_k = std::min(1.0, 1.0 * t_.stage_k / k_);
    const double first_copy =
        std::max(a_stage + b_stage, FirstRoundBytes() * share_of_k / hbm_rate_);
    const double last_stage = compute * share_of_k;
    const double loop = std::max({first_copy + (rounds_ - 1) * tile + compute,
                                  rounds_ * to_l1 + last_stage, hbm + last_stage});
    // Among plans that one limit holds alike, the one that leaves the other pipes slack is safer.
    const double slack = 0.03 * (rounds_ * (compute + to_l1) + hbm);
    const double total = kLaunchCycles + loop + fixpipe + finish + OtherLaunch() + slack;
    return {rounds_ * mmad, rounds_ * to_l0, rounds_ * tile_copy, rounds_ * copy_out, hbm, total};
  }

 private:
  double Mmad(int64_t k) const {
    const Architecture& arch = chip_.arch;
    return 1.0 * t_.tile_m * t_.tile_n * k /
           (elem_bytes_ == 4 ? arch.macs_float32 : arch.macs_16bit);
  }

  double StageCopy(const MatmulOperand& operand, int64_t lines) const {
    const int64_t k = std::min<int64_t>(k_, t_.stage_k);
    const int64_t rows = operand.rows_are_lines ? lines : k;
    const double bytes = MovedBytes(rows, (operand.rows_are_lines ? k : lines) * elem_bytes_,
                                    operand.pitch_elems * elem_bytes_);
    const bool row_by_row = operand.pitch_elems == 0 || operand.pitch_elems > kMaxNdPitchElems;
    return std::max(bytes / kL2ToL1Rate + kCopyCycles, row_by_row ? rows * kCopyCycles : 0);
  }

  // The share of a core's tiles that do not find the operand in L1 already.
  double ShareLoaded(bool is_a) const {
    const int64_t slots = t_.buffers.l1_slots;
    if (slots % stages_ != 0 || t_.batches * t_.slices > 1) return 1;
    // How many of the core's tiles in a row share the operand.
    double run = (is_a ? t_.row_tiles : t_.col_tiles) == 1 ? rounds_ : 1;
    if (is_a && t_.cores % t_.window_rows == 0) {
      run = std::max(run, 1.0 * t_.window_rows * t_.col_tiles / t_.cores);
    }
    return std::min(1.0, slots / stages_ / run);
  }

  double Store(DType dtype, int64_t rows) const {
    return MovedBytes(rows, cols_ * ElemBytes(dtype), t_.n * ElemBytes(dtype)) / kStoreRate;
  }

  double Fixpipe() const {
    const double on_chip = t_.buffers.l0c_slot_bytes / kFixpipeToUbRate;
    switch (t_.route) {
      case MatmulRoute::kDirect:
        return std::max(on_chip, Store(t_.ending.out_dtype, rows_));
      case MatmulRoute::kThroughGm:
        return rows_ * t_.tile_n * sizeof(float) / kStoreRate;
      case MatmulRoute::kThroughUb:
        return on_chip;
      case MatmulRoute::kSecondLaunch:
        break;
    }
    return Store(DType::kFloat32, rows_);
  }

  // One vector core's half of a tile.
  double Finish() const {
    if (t_.route == MatmulRoute::kDirect || t_.route == MatmulRoute::kSecondLaunch) return 0;
    const int64_t rows = CeilDiv(rows_, 2);
    const double bytes = 1.0 * rows * t_.tile_n * sizeof(float);
    const double vector = bytes / kRepeatBytes * (1 + t_.ending.has_bias + t_.ending.relu);
    const double load = t_.route == MatmulRoute::kThroughGm ? bytes / kStoreRate + kGmLatency : 0;
    return std::max({vector, load, Store(t_.ending.out_dtype, rows)}) + kGmLatency;
  }

  double SumsBytes() const {
    return t_.route == MatmulRoute::kSecondLaunch
               ? 1.0 * t_.slices * t_.batches * t_.m * t_.n * sizeof(float)
               : 0;
  }

  // The one that finishes the sums, or that widens a 16-bit bias for the bias table.
  double OtherLaunch() const {
    if (t_.route == MatmulRoute::kSecondLaunch) {
      const double bytes = SumsBytes() + ResultBytes(t_);
      const double rate = bytes < chip_.l2_bytes ? kStoreRate * chip_.vector_cores : hbm_rate_;
      return kLaunchCycles + 2 * kGmLatency + t_.slices * 2 * kCopyCycles + bytes / rate;
    }
    const bool widens = t_.route == MatmulRoute::kDirect && t_.ending.has_bias &&
                        t_.ending.bias_dtype != DType::kFloat32;
    return widens ? kLaunchCycles + 2 * kGmLatency : 0;
  }

  // What the cores' first tiles read, all of it from HBM.
  double FirstRoundBytes() const {
    const double matrices = std::max(1.0, 1.0 * t_.cores / (t_.row_tiles * t_.col_tiles));
    const int64_t across = std::min(t_.col_tiles, CeilDiv(t_.cores, t_.window_rows));
    const int64_t down = std::min(t_.row_tiles, CeilDiv(t_.cores, across));
    return matrices * (down * rows_ + across * cols_) * k_ * elem_bytes_;
  }

  double HbmBytes() const {
    const double b_matrix = 1.0 * t_.n * k_ * elem_bytes_;
    const double window = 1.0 * t_.window_rows * rows_ * k_ * elem_bytes_;
    const double b_missed = std::clamp(1 - (chip_.l2_bytes - window) / b_matrix, 0.0, 1.0);
    const double b_passes = 1 + (CeilDiv(t_.row_tiles, t_.window_rows) - 1) * b_missed;
    const double read = OperandBytes(t_, t_.a, t_.m) + OperandBytes(t_, t_.b, t_.n) * b_passes;
    // L2 keeps the last of what is written.
    return read + std::max(0.0, ResultBytes(t_) + SumsBytes() - chip_.l2_bytes / 2.0);
  }

  const MatmulTiling& t_;
  const Chip& chip_;
  const int64_t elem_bytes_, rows_, cols_, k_, stages_, rounds_;
  const double hbm_rate_;
};

}  // namespace

MatmulEstimate Estimate(const MatmulTiling& tiling, const Chip& chip) {
  return Estimator(tiling, chip).Run();
}

double OperandBytes(const MatmulTiling& tiling, const MatmulOperand& operand, int64_t lines) {
  double bytes = 1.0 * lines * tiling.k * ElemBytes(tiling.dtype);
  for (uint32_t dim = 0; dim < tiling.batch_rank; ++dim) {
    if (operand.batch_step_bytes[dim] != 0) bytes *= tiling.batch_counts[dim];
  }
  return bytes;
}

double ResultBytes(const MatmulTiling& tiling) {
  return 1.0 * tiling.batches * tiling.m * tiling.ending.out_pitch_bytes;
}

}  // namespace ascend_ops
