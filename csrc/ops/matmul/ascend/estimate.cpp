// The planner's rough account of a tiling's time. It serves only to compare tilings.
#include "ops/matmul/ascend/plan.h"

namespace ascend_ops {
namespace {

struct Traffic {
  double rows;
  double requests;
  double bytes;
  double straddles;
  int64_t alignment;  // that all rows have

  double Cycles(double rate, double request) const {
    return std::max(requests * request, bytes / rate);
  }
};

// Of rows that are cut from longer ones at multiples of `cut_bytes`.
Traffic TrafficOf(int64_t rows, int64_t row_bytes, int64_t cut_bytes, int64_t pitch_bytes) {
  const double bytes = 1.0 * rows * row_bytes;
  if (row_bytes == pitch_bytes) {
    return {1, std::max(1.0, bytes / kL2LineBytes), bytes, 0, LineAlignment(rows * row_bytes)};
  }
  const int64_t alignment = LineAlignment(cut_bytes | (rows > 1 ? pitch_bytes : 0));
  const double crossings = 1.0 * (AlignUp(row_bytes, alignment) - alignment) / kL2LineBytes;
  return {1.0 * rows, rows * (1 + crossings), bytes,
          rows * std::min(crossings, 1 - 1.0 * alignment / kL2LineBytes), alignment};
}

class Estimator {
 public:
  Estimator(const MatmulTiling& tiling, const Chip& chip)
      : t_(tiling),
        chip_(chip),
        costs_(CostsOf(chip)),
        elem_bytes_(ElemBytes(t_.dtype)),
        rows_(std::min<int64_t>(t_.m, t_.tile_m)),
        cols_(std::min<int64_t>(t_.n, t_.tile_n)),
        k_(std::min(t_.k, t_.slice_k)),
        stage_k_(std::min<int64_t>(k_, t_.stage_k)),
        stages_(CeilDiv(k_, stage_k_)),
        last_k_(k_ - (stages_ - 1) * stage_k_),
        rounds_(CeilDiv(t_.tiles, t_.cores)),
        // How the tiles of one round lie in a matrix.
        across_(std::min(t_.col_tiles, CeilDiv(t_.cores, t_.window_rows))),
        down_(std::min(t_.row_tiles, CeilDiv(t_.cores, across_))),
        hbm_rate_(costs_.hbm_cube_share * chip.hbm_gb_per_s * 1000 / chip.clock_mhz),
        stage_compute_(Compute(stage_k_)),
        stored_(Stored(t_.route == MatmulRoute::kSecondLaunch ? kAccumulatorBytes
                                                              : ElemBytes(t_.ending.out_dtype))) {}

  MatmulEstimate Run() const {
    const Input a = InputOf(t_.a, t_.m, rows_, across_, ShareLoaded(true));
    const Input b = InputOf(t_.b, t_.n, cols_, down_, ShareLoaded(false));
    const Stage whole = {a.whole + b.whole, stage_compute_};
    const Stage last = {a.last + b.last, Compute(last_k_)};
    const double copies = (stages_ - 1) * whole.copy + last.copy;
    const double compute = (stages_ - 1) * whole.compute + last.compute;

    const double fixpipe = Fixpipe(), finish = Finish();
    // With one L0C slot, Fixpipe overlaps only the last step of its tile.
    const double step = Mmad(std::min<int64_t>(last_k_, t_.buffers.step_elems));
    const double stall = t_.buffers.l0c_slots == 2 ? 0 : std::max(0.0, fixpipe - step);
    // With one slot in UB, Fixpipe cannot start until the tile before is finished.
    const double copy_out = t_.hand_over_slots == 1 ? fixpipe + finish : std::max(fixpipe, finish);
    const double tile = std::max({Pipelined(whole, last, stall), copy_out, SharedL2(a, b)});

    // The first round finds nothing in L2, and its first stage has nothing to hide behind.
    const double matrices = std::max(1.0, 1.0 * t_.cores / (t_.row_tiles * t_.col_tiles));
    const double first_a = matrices * down_ * a.tile_hbm_bytes / hbm_rate_;
    const double first_b = matrices * across_ * b.tile_hbm_bytes / hbm_rate_;
    const double first_copies = std::max(first_a + first_b, a.cold + b.cold);
    const double first_stage =
        std::max(first_a * Starts(t_.a, across_) + first_b * Starts(t_.b, down_), a.cold + b.cold) *
        stage_k_ / k_;
    const double first_round = std::max(first_stage + compute, first_copies + last.compute);
    const double hbm = (a.hbm_bytes + b.hbm_bytes * PassesOverB() + HbmWrites()) / hbm_rate_;
    const double others = std::max((rounds_ - 1) * tile, hbm - first_round + last.compute);
    const double slack =
        costs_.matmul_overlap_loss * (rounds_ * (compute + copies + a.l2 + b.l2 + copy_out) + hbm);
    const double total = Launch(t_.cores, costs_.matmul_start) + first_round + others + fixpipe +
                         finish + a.packing + b.packing + OtherLaunch() + slack;
    const double stages = 1.0 * rounds_ * k_ / stage_k_;
    return {stages * Mmad(stage_k_),
            stages * ToL0(stage_k_),
            rounds_ * copies,
            rounds_ * copy_out,
            hbm,
            total};
  }

 private:
  struct Stage {
    double copy;
    double compute;
  };

  struct Input {
    double whole, last;  // the copy of a stage, on average
    double cold;         // the copies of a tile, with nothing in L1
    double l2;           // L2's share of a tile's copies
    double tile_hbm_bytes;
    double hbm_bytes;
    double packing;
  };

  // At how many different stages the cores that share an operand start.
  double Starts(const MatmulOperand& operand, int64_t sharers) const {
    return operand.is_staggered ? std::min<int64_t>(sharers, t_.stagger_stages) : 1;
  }

  double ToL0(int64_t k) const {
    return k * elem_bytes_ * (t_.tile_m / costs_.l0a_rate + t_.tile_n / costs_.l0b_rate) +
           CeilDiv(k, t_.buffers.step_elems) * costs_.step_issue;
  }

  // With two slots in L0, a step's load, its Mmad and their latencies take at most two steps' time.
  double Compute(int64_t k) const {
    const double mmad = Mmad(AlignUp(k, kBlockBytes / elem_bytes_)), to_l0 = ToL0(k);
    const double latency = CeilDiv(k, t_.buffers.step_elems) * costs_.matmul_step_latency;
    // Small Mmads have a barrier between them.
    const double barriers =
        t_.tile_m * t_.tile_n < kSelfOrderedFractals * kFractalRows * kFractalRows ? latency / 2
                                                                                   : 0;
    return std::max({mmad + barriers, to_l0, (mmad + to_l0 + latency) / 2});
  }

  // A tile's time when each stage is summed while later ones are copied.
  double Pipelined(const Stage& whole, const Stage& last, double stall) const {
    const int64_t slots = t_.buffers.l1_slots;
    // A slot is free once its last step is in L0, which is before that step is summed.
    const double latency = std::max(0.0, costs_.cube_gm_latency - Mmad(t_.buffers.step_elems));
    const auto overlapped = [&](double compute, double copy, int64_t stages = 1) {
      return std::max({compute, copy, (compute + copy + stages * latency) / slots});
    };
    if (slots > 2 || stages_ == 1) {
      return overlapped((stages_ - 1) * whole.compute + last.compute + stall,
                        (stages_ - 1) * whole.copy + last.copy, stages_);
    }
    // Two slots cannot even out a short last stage.
    return (stages_ - 2) * overlapped(whole.compute, whole.copy) +
           overlapped(whole.compute, last.copy) + overlapped(last.compute + stall, whole.copy);
  }

  // Half of the rows have twice the alignment of all, a quarter four times, and so on.
  double InPieces(const Traffic& traffic, double piece) const {
    const double row_bytes = traffic.bytes / traffic.rows;
    double pieces = 0, rows = traffic.rows;
    for (double bytes = traffic.alignment; bytes < kL2LineBytes; bytes *= 2) {
      pieces += (rows /= 2) * std::ceil(row_bytes / std::max(bytes, costs_.least_piece_bytes));
    }
    return piece * (pieces + rows * row_bytes / kL2LineBytes);
  }

  double Launch(double cube_cores, double start) const {
    return costs_.launch + 2 * costs_.cube_gm_latency + cube_cores * start;
  }

  double Mmad(int64_t k) const {
    const uint32_t macs = elem_bytes_ == 4 ? chip_.arch.macs_float32 : chip_.arch.macs_16bit;
    return 1.0 * t_.tile_m * t_.tile_n * k / macs;
  }

  Traffic StageOf(const MatmulOperand& operand, int64_t tile_lines, int64_t k,
                  bool is_packed) const {
    if (operand.is_in_fractals) {
      const int64_t row_bytes = AlignUp(tile_lines, kFractalRows) * kBlockBytes;
      return TrafficOf(CeilDiv(k * elem_bytes_, kBlockBytes), row_bytes, row_bytes,
                       operand.col_step_elems * kBlockBytes);
    }
    const int64_t width = operand.rows_are_lines ? stage_k_ : tile_lines;
    Traffic traffic =
        TrafficOf(operand.rows_are_lines ? tile_lines : k,
                  (operand.rows_are_lines ? k : tile_lines) * elem_bytes_, width * elem_bytes_,
                  (is_packed ? width : operand.pitch_elems) * elem_bytes_);
    for (uint32_t dim = 0; dim < t_.batch_rank && !is_packed; ++dim) {
      traffic.alignment = LineAlignment(traffic.alignment | operand.batch_step_bytes[dim]);
    }
    return traffic;
  }

  Input InputOf(const MatmulOperand& operand, int64_t lines, int64_t tile_lines, int64_t sharers,
                double share_loaded) const {
    const double spread = t_.stagger_stages * std::min(1.0, stage_compute_ / costs_.same_moment);
    const double in_step = !operand.is_staggered ? 1 : costs_.still_in_step + 1 / spread;
    const double others = (std::min<int64_t>(sharers, 16) - 1) * std::min(1.0, in_step);
    const auto in_l2 = [&](const Traffic& traffic) {
      return traffic.Cycles(costs_.l2_rate, costs_.matmul_l2_request) *
             (1 + costs_.l2_contention * others) * t_.cores / chip_.cube_cores;
    };
    const bool is_one_copy = operand.is_packed || PitchFitsNd2Nz(operand.pitch_elems);
    const auto copy = [&](const Traffic& traffic) {
      return std::max({traffic.Cycles(costs_.nd2nz_rate, costs_.nd2nz_request), in_l2(traffic),
                       InPieces(traffic, costs_.nd2nz_piece),
                       (is_one_copy ? 1 : traffic.rows) * costs_.nd2nz_issue});
    };
    const Traffic whole = StageOf(operand, tile_lines, stage_k_, operand.is_packed);
    const Traffic last = StageOf(operand, tile_lines, last_k_, operand.is_packed);
    Input input{};
    input.whole = copy(whole) * share_loaded;
    input.last = copy(last) * share_loaded;
    input.cold = (stages_ - 1) * copy(whole) + copy(last);
    input.l2 = ((stages_ - 1) * in_l2(whole) + in_l2(last)) * share_loaded;

    // Cores that read parts of one line at once each fetch it.
    const Traffic given = StageOf(operand, tile_lines, stage_k_, false);
    const double in_parts = std::min(1.0, given.requests * kL2LineBytes / given.bytes - 1);
    const double neighbours = (operand.is_packed ? 0 : others) + !operand.rows_are_lines;
    const double waste = 1 + costs_.refetched * in_parts * neighbours +
                         given.straddles * costs_.cube_straddle_bytes / given.bytes;
    const double stages = 1.0 * k_ / stage_k_;
    const double bytes = OperandBytes(t_, operand, lines);
    if (!operand.is_packed) {
      input.tile_hbm_bytes = stages * given.bytes * waste;
      input.hbm_bytes = bytes * waste;
      return input;
    }
    // Narrow panels are read and written in many requests.
    const double l2 =
        (given.requests + given.rows) / given.bytes * costs_.l2_request / chip_.cube_cores;
    input.packing =
        Launch(chip_.cube_cores, costs_.further_start) + bytes * std::max(waste / hbm_rate_, l2);
    if (bytes > chip_.l2_bytes / 4) {
      input.packing += costs_.hbm_write * (bytes - chip_.l2_bytes / 4) / hbm_rate_;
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

  Traffic Stored(int64_t elem_bytes) const {
    return TrafficOf(rows_, cols_ * elem_bytes, t_.tile_n * elem_bytes, t_.n * elem_bytes);
  }

  Traffic ThroughRing() const {
    const int64_t pitch_bytes = t_.tile_n * kAccumulatorBytes;
    return TrafficOf(rows_, cols_ * kAccumulatorBytes, pitch_bytes, pitch_bytes);
  }

  // A tile's reads and writes all pass through L2.
  double SharedL2(const Input& a, const Input& b) const {
    double writes = stored_.Cycles(costs_.l2_rate, costs_.matmul_l2_request);
    if (t_.route == MatmulRoute::kThroughGm) {
      writes += 2 * ThroughRing().Cycles(costs_.l2_rate, costs_.matmul_l2_request);
    }
    return a.l2 + b.l2 + writes * t_.cores / chip_.cube_cores;
  }

  double Fixpipe() const {
    const double on_chip = rows_ * t_.tile_n * kAccumulatorBytes / costs_.fixpipe_rate;
    if (t_.route == MatmulRoute::kThroughUb) return on_chip;
    const Traffic traffic = IsFused(t_.route) ? ThroughRing() : stored_;
    return std::max({on_chip, traffic.Cycles(costs_.store_rate, costs_.store_request),
                     InPieces(traffic, costs_.fixpipe_piece)});
  }

  // One vector core's half of a tile.
  double Finish() const {
    if (!IsFused(t_.route)) return 0;
    const double bytes = 0.5 * rows_ * t_.tile_n * kAccumulatorBytes;
    const double vector =
        costs_.finish_repeat * bytes / kRepeatBytes * (1 + t_.ending.has_bias + Activates(t_));
    const double load = t_.route == MatmulRoute::kThroughGm
                            ? bytes / costs_.nd2nz_rate + costs_.cube_gm_latency
                            : 0;
    const double store = stored_.Cycles(costs_.store_rate, costs_.store_request) / 2;
    return std::max({vector, load, store}) + costs_.hand_over;
  }

  double SumsBytes() const {
    if (t_.route != MatmulRoute::kSecondLaunch) return 0;
    return 1.0 * t_.slices * t_.batches * t_.m * t_.n * kAccumulatorBytes;
  }

  // The one that finishes the sums, or that widens a 16-bit bias for the bias table.
  double OtherLaunch() const {
    if (t_.route == MatmulRoute::kSecondLaunch) {
      const double bytes = SumsBytes() + ResultBytes(t_);
      const double rate = bytes < chip_.l2_bytes ? costs_.store_rate * chip_.cube_cores : hbm_rate_;
      const double cores = std::min<double>(chip_.cube_cores, SumsBytes() / (8 * kKiB));
      return Launch(cores, costs_.further_start) + t_.slices * costs_.slice_issue + bytes / rate;
    }
    const bool widens = t_.route == MatmulRoute::kDirect && t_.ending.has_bias &&
                        t_.ending.bias_dtype != DType::kFloat32;
    return widens ? Launch(1, costs_.matmul_start) : 0;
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
    return costs_.hbm_write * std::clamp(read + written - chip_.l2_bytes, 0.0, written);
  }

  const MatmulTiling& t_;
  const Chip& chip_;
  const Costs& costs_;
  const int64_t elem_bytes_, rows_, cols_, k_, stage_k_, stages_, last_k_, rounds_, across_, down_;
  const double hbm_rate_, stage_compute_;
  const Traffic stored_;  // of a tile: the result, or sums for a second launch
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
