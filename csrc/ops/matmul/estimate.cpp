#include "ops/matmul/estimate.h"

#include <algorithm>

#include "aclnn/arithmetic.h"

namespace ascend_ops {
namespace {

// Rates are in bytes per cycle and times in cycles. They come from the vendor's tables and from
// its profiles of copies and products. A request is the part of a row that lies in one L2 line.
struct Costs {
  double read_rate, read_request;  // of one core
  double l2_rate;                  // the chip's, per cube core
  double l0b_rate;
  double hbm_efficiency;
  double straddle_bytes;  // what HBM pays for a row that starts inside a line
  double core_start;
};

constexpr Costs k2201 = {110, 5.5, 128, 128, 0.77, 540, 200};
constexpr Costs k3510 = {110, 3.4, 102, 256, 1.0, 42, 15};
constexpr double kL2Request = 4;
constexpr double kWriteRate = 86, kWriteRequest = 6;
constexpr double kL0ARate = 256;
constexpr double kFixpipeRate = 128;
// L1 is slower to read while it is written.
constexpr double kL0Slowdown = 1.2;
// What each further core that reads a line at the same time adds to its cost.
constexpr double kContention = 0.065;
constexpr double kHbmWriteCost = 1.6;
constexpr double kStep = 90, kCopyIssue = 16, kGmLatency = 450, kLaunch = 2200, kHandOver = 450;

struct Traffic {
  double requests;
  double bytes;
  double straddles;

  double Cycles(double rate, double request) const {
    return std::max(requests * request, bytes / rate);
  }
};

// Of rows that are cut from longer ones at multiples of their length.
Traffic TrafficOf(int64_t rows, int64_t row_bytes, int64_t pitch_bytes) {
  const double bytes = 1.0 * rows * row_bytes;
  if (row_bytes == pitch_bytes) return {std::max(1.0, bytes / kL2LineBytes), bytes, 0};
  // The largest power of two that divides every row's address.
  const int64_t any = row_bytes | (rows > 1 ? pitch_bytes : 0) | kL2LineBytes;
  const double alignment = any & -any;
  const double crossings = (row_bytes - alignment) / kL2LineBytes;
  return {rows * (1 + crossings), bytes, rows * std::min(crossings, 1 - alignment / kL2LineBytes)};
}

class Estimator {
 public:
  Estimator(const MatmulTiling& tiling, const Chip& chip)
      : t_(tiling),
        chip_(chip),
        costs_(chip.arch.number == 2201 ? k2201 : k3510),
        elem_bytes_(ElemBytes(t_.dtype)),
        rows_(std::min<int64_t>(t_.m, t_.tile_m)),
        cols_(std::min<int64_t>(t_.n, t_.tile_n)),
        k_(std::min(t_.k, t_.slice_k)),
        stage_k_(std::min<int64_t>(k_, t_.stage_k)),
        stages_(CeilDiv(k_, stage_k_)),
        rounds_(CeilDiv(t_.tiles, t_.cores)),
        // How the tiles of one round lie in a matrix.
        across_(std::min(t_.col_tiles, CeilDiv(t_.cores, t_.window_rows))),
        down_(std::min(t_.row_tiles, CeilDiv(t_.cores, across_))),
        hbm_rate_(costs_.hbm_efficiency * chip.hbm_gb_per_s * 1000 / chip.clock_mhz) {}

  MatmulEstimate Run() const {
    const Input a = InputOf(t_.a, t_.m, rows_, across_, ShareLoaded(true));
    const Input b = InputOf(t_.b, t_.n, cols_, down_, ShareLoaded(false));
    const double stage_share = 1.0 * stage_k_ / k_;
    const double mmad = Mmad(AlignUp(k_, kBlockBytes / elem_bytes_));
    const double steps = CeilDiv(stage_k_, t_.buffers.step_elems) / stage_share;
    const double to_l0 =
        kL0Slowdown * k_ * elem_bytes_ * (t_.tile_m / kL0ARate + t_.tile_n / costs_.l0b_rate) +
        steps * kStep / 2;
    // With two slots, a step's load and its Mmad must together fit the time of two steps.
    const double compute = std::max({mmad, to_l0, (mmad + to_l0 + steps * 1.5 * kStep) / 2});
    const double copies = a.tile_cycles + b.tile_cycles;
    const double to_l1 =
        std::max(copies, (copies + compute + stages_ * kGmLatency) / t_.buffers.l1_slots);

    const double fixpipe = Fixpipe(), finish = Finish();
    // With one L0C slot, Fixpipe overlaps only the last step of its tile.
    const double step = Mmad(std::min<int64_t>(k_, t_.buffers.step_elems));
    const double stall = t_.buffers.l0c_slots == 2 ? 0 : std::max(0.0, fixpipe - step);
    const double copy_out = t_.hand_over_slots == 1 ? fixpipe + finish : std::max(fixpipe, finish);
    // Copies go on through a stall only until the L1 slots are full.
    const double ahead = (t_.buffers.l1_slots - 1) * copies * stage_share - compute * stage_share;
    const double tile = std::max({compute + stall,
                                  to_l1 + std::max(0.0, stall - std::max(0.0, ahead)) * kStallShare,
                                  copy_out, SharedL2(a, b)});

    // The first round finds nothing in L2, and its first stage has nothing to hide behind.
    const double matrices = std::max(1.0, 1.0 * t_.cores / (t_.row_tiles * t_.col_tiles));
    const double first_hbm =
        matrices * (down_ * a.tile_hbm_bytes + across_ * b.tile_hbm_bytes) / hbm_rate_;
    const double first_copies = std::max(first_hbm, a.cold_cycles + b.cold_cycles);
    const double first_round =
        std::max(first_copies * stage_share + compute, first_copies + compute * stage_share);
    const double hbm = (a.hbm_bytes + b.hbm_bytes * PassesOverB() + HbmWrites()) / hbm_rate_;
    const double others = std::max((rounds_ - 1) * tile, hbm - first_round + compute * stage_share);
    // Among plans that one limit holds alike, the one that leaves the other pipes slack is safer.
    const double slack = 0.04 * rounds_ * (compute + to_l1 + copy_out / 2);
    const double total = Launch(t_.cores) + first_round + others + fixpipe + finish + a.packing +
                         b.packing + OtherLaunch() + slack;
    return {rounds_ * mmad, rounds_ * to_l0, rounds_ * copies, rounds_ * copy_out, hbm, total};
  }

 private:
  static constexpr double kStallShare = 0.5;

  struct Input {
    double tile_cycles;  // on average
    double cold_cycles;  // with nothing in L1
    double l2_cycles;
    double tile_hbm_bytes;
    double hbm_bytes;
    double packing;
  };

  double Launch(double cube_cores) const {
    return kLaunch + 2 * kGmLatency + cube_cores * costs_.core_start;
  }

  double Mmad(int64_t k) const {
    const uint32_t macs = elem_bytes_ == 4 ? chip_.arch.macs_float32 : chip_.arch.macs_16bit;
    return 1.0 * t_.tile_m * t_.tile_n * k / macs;
  }

  Input InputOf(const MatmulOperand& operand, int64_t lines, int64_t tile_lines, int64_t sharers,
                double share_loaded) const {
    const int64_t rows = operand.rows_are_lines ? tile_lines : stage_k_;
    const int64_t row_bytes = (operand.rows_are_lines ? stage_k_ : tile_lines) * elem_bytes_;
    const Traffic given = TrafficOf(rows, row_bytes, operand.pitch_elems * elem_bytes_);
    const Traffic stage = operand.is_packed ? TrafficOf(rows, row_bytes, row_bytes) : given;
    const double stages = 1.0 * k_ / stage_k_;
    const double issue =
        (operand.is_packed || PitchFitsNd2Nz(operand.pitch_elems) ? 1 : rows) * kCopyIssue;
    const double contention =
        t_.stagger_stages > 1 ? 1 : 1 + kContention * (std::min<int64_t>(sharers, 16) - 1);
    const double l2 =
        stage.Cycles(costs_.l2_rate, kL2Request) * contention * t_.cores / chip_.cube_cores;

    Input input{};
    input.cold_cycles =
        stages * std::max({stage.Cycles(costs_.read_rate, costs_.read_request), l2, issue});
    input.tile_cycles = input.cold_cycles * share_loaded;
    input.l2_cycles = stages * l2 * share_loaded;
    // Cores that read parts of one line at once each fetch it.
    const double shared_lines = operand.rows_are_lines ||
                                        row_bytes == operand.pitch_elems * elem_bytes_ ||
                                        row_bytes >= kL2LineBytes
                                    ? 1
                                    : 1.5;
    const double waste = shared_lines + given.straddles * costs_.straddle_bytes / given.bytes;
    const double bytes = OperandBytes(t_, operand, lines);
    if (!operand.is_packed) {
      input.tile_hbm_bytes = stages * given.bytes * waste;
      input.hbm_bytes = bytes * waste;
      return input;
    }
    input.packing = Launch(chip_.cube_cores) + bytes * waste / hbm_rate_;
    if (bytes > chip_.l2_bytes / 4) {
      input.packing += kHbmWriteCost * (bytes - chip_.l2_bytes / 4) / hbm_rate_;
      input.tile_hbm_bytes = stages * given.bytes;
      input.hbm_bytes = bytes;
    }
    return input;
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

  Traffic Stored(DType dtype) const {
    return TrafficOf(rows_, cols_ * ElemBytes(dtype), t_.n * ElemBytes(dtype));
  }

  Traffic ThroughRing() const {
    return TrafficOf(rows_, cols_ * sizeof(float), t_.tile_n * sizeof(float));
  }

  bool IsFused() const {
    return t_.route == MatmulRoute::kThroughGm || t_.route == MatmulRoute::kThroughUb;
  }

  DType StoredType() const {
    return t_.route == MatmulRoute::kSecondLaunch ? DType::kFloat32 : t_.ending.out_dtype;
  }

  // A tile's reads and writes all pass through L2.
  double SharedL2(const Input& a, const Input& b) const {
    double writes = Stored(StoredType()).Cycles(costs_.l2_rate, kL2Request);
    if (t_.route == MatmulRoute::kThroughGm) {
      writes += 2 * ThroughRing().Cycles(costs_.l2_rate, kL2Request);
    }
    return a.l2_cycles + b.l2_cycles + writes * t_.cores / chip_.cube_cores;
  }

  double Fixpipe() const {
    const double on_chip = rows_ * t_.tile_n * sizeof(float) / kFixpipeRate;
    if (t_.route == MatmulRoute::kThroughUb) return on_chip;
    const Traffic traffic = IsFused() ? ThroughRing() : Stored(StoredType());
    return std::max(on_chip, traffic.Cycles(kWriteRate, kWriteRequest));
  }

  // One vector core's half of a tile.
  double Finish() const {
    if (!IsFused()) return 0;
    const double bytes = 0.5 * rows_ * t_.tile_n * sizeof(float);
    const double vector = 1.5 * bytes / kRepeatBytes * (1 + t_.ending.has_bias + t_.ending.relu);
    const double load =
        t_.route == MatmulRoute::kThroughGm ? bytes / costs_.read_rate + kGmLatency : 0;
    const double store = Stored(t_.ending.out_dtype).Cycles(kWriteRate, kWriteRequest) / 2;
    return std::max({vector, load, store}) + kHandOver;
  }

  double SumsBytes() const {
    if (t_.route != MatmulRoute::kSecondLaunch) return 0;
    return 1.0 * t_.slices * t_.batches * t_.m * t_.n * sizeof(float);
  }

  // The one that finishes the sums, or that widens a 16-bit bias for the bias table.
  double OtherLaunch() const {
    if (t_.route == MatmulRoute::kSecondLaunch) {
      const double bytes = SumsBytes() + ResultBytes(t_);
      const double rate = bytes < chip_.l2_bytes ? kWriteRate * chip_.cube_cores : hbm_rate_;
      const double cores = std::min<double>(chip_.cube_cores, SumsBytes() / (8 * kKiB));
      return Launch(cores) + t_.slices * 4 * kCopyIssue + bytes / rate;
    }
    const bool widens = t_.route == MatmulRoute::kDirect && t_.ending.has_bias &&
                        t_.ending.bias_dtype != DType::kFloat32;
    return widens ? Launch(1) : 0;
  }

  // A window passes over all of b, and finds in L2 what its own rows of a have left room for.
  double PassesOverB() const {
    const double line_bytes = 1.0 * k_ * elem_bytes_;
    const double room = chip_.l2_bytes - 2 * t_.window_rows * rows_ * line_bytes;
    const double missed = std::clamp(1 - room / (t_.n * line_bytes), 0.0, 1.0);
    return 1 + (CeilDiv(t_.row_tiles, t_.window_rows) - 1) * missed;
  }

  double HbmWrites() const {
    const double written = ResultBytes(t_) + SumsBytes();
    const double read = OperandBytes(t_, t_.a, t_.m) + OperandBytes(t_, t_.b, t_.n);
    return kHbmWriteCost * std::clamp(read + written - chip_.l2_bytes, 0.0, written);
  }

  const MatmulTiling& t_;
  const Chip& chip_;
  const Costs& costs_;
  const int64_t elem_bytes_, rows_, cols_, k_, stage_k_, stages_, rounds_, across_, down_;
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
