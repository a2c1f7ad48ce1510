// The cube core's share of tile_fit.h.
#include <numeric>

#include "ops/convolution/ascend/tile_fit.h"

namespace ascend_ops {
namespace {

// Shorter stages waste flags and steps. Longer ones only delay the first Mmad.
constexpr int64_t kShortStageFractals = 9;
constexpr int64_t kStreamedStageFractals = 36;
constexpr int64_t kEnoughSlots = 4;

class CubeTile {
 public:
  CubeTile(ConvTiling& tiling, const TileShape& shape)
      : t_(tiling),
        shape_(shape),
        arch_(shape.chip.arch),
        costs_(shape.costs),
        pixel_fractals_(CeilDiv(shape.pixels, kFractalRows)),
        filter_fractals_(t_.tile_filters / kFractalRows),
        sum_fractals_(t_.blocks * t_.rows.filter * t_.cols.filter) {
    t_.cores = std::min<int64_t>({t_.tiles, shape.chip.cube_cores, shape.chip.vector_cores / 2});
  }

  double Fit() {
    if (!FitL1() || !FitL0()) return kNoFit;
    // Wide pieces move in long bursts, and narrow ones give both vector cores a part of each tile.
    Fastest<int64_t> best;
    for (int64_t pieces = 1, tried = 0; tried < 2 && pieces <= filter_fractals_; ++pieces) {
      const int64_t lanes = CeilDiv(filter_fractals_, pieces) * kFractalRows;
      if (Pieces(lanes) != pieces || !FitUb(lanes)) continue;
      ++tried;
      best.Offer(lanes, Cycles());
    }
    if (best.found()) FitUb(best.plan);
    return best.cycles;
  }

 private:
  bool FitL1() {
    const int64_t taps = t_.rows.filter * t_.cols.filter;
    // With a slot for each stage of a tile, the weights stay in L1 from one tile to the next.
    const int64_t short_stage = CeilDiv(kShortStageFractals, taps);
    if (CutStages(std::max(short_stage, CeilDiv(t_.blocks, kEnoughSlots)), t_.rows.filter)) {
      const int64_t stages = Stages();
      if (t_.cube.l1_slots >= stages) {
        t_.cube.l1_slots = stages == 1 ? std::min(t_.cube.l1_slots, 3u) : stages;
        return keeps_weights_ = true;
      }
    }
    for (int64_t blocks = CeilDiv(kStreamedStageFractals, taps); blocks > 0; blocks /= 2) {
      if (CutStages(blocks, t_.rows.filter)) return true;
    }
    return CutStages(1, 1);
  }

  // Whether L1 holds two such stages.
  bool CutStages(int64_t most_blocks, uint32_t filter_rows) {
    const int64_t blocks = EvenPart(t_.blocks, most_blocks);
    x_rows_ = filter_rows == 1 ? shape_.conv_rows : InputSpan(t_.rows, shape_.conv_rows);
    x_cols_ = InputSpan(t_.cols, shape_.conv_cols);
    const int64_t room_bytes = arch_.l1_bytes - kReservedL1Bytes;
    if (blocks > room_bytes / kFractalBytes) return false;
    const int64_t x_bytes = AlignUp(blocks * x_rows_ * x_cols_ * kBlockBytes, kFractalBytes);
    const int64_t bytes = x_bytes + kStageBiasBytes +
                          blocks * filter_rows * t_.cols.filter * filter_fractals_ * kFractalBytes;
    if (2 * bytes > room_bytes) return false;
    t_.stage_blocks = blocks;
    t_.stage_filter_rows = filter_rows;
    t_.stage_x_bytes = x_bytes;
    t_.stage_bytes = bytes;
    t_.cube.l1_slots = std::min(kEnoughSlots, room_bytes / bytes);
    return true;
  }

  bool FitL0() {
    CubeBuffers& cube = t_.cube;
    const int64_t most = DivideL0(cube, pixel_fractals_ * kFractalRows, t_.tile_filters, arch_);
    if (most == 0) return false;
    // A short last step could not hide the loads of the next.
    const auto last_step = [&](int64_t step) { return (StageFractals() - 1) % step + 1; };
    int64_t step = EvenPart(StageFractals(), most);
    if (step > 2 && last_step(step - 1) > last_step(step)) --step;
    steps_ = CeilDiv(StageFractals(), step);
    cube.step_elems = step * kBlockBytes / shape_.elem_bytes;
    if (!arch_.has_l0c_to_ub) {
      t_.ring_slot_bytes = cube.l0c_slot_bytes / kAccumulatorBytes * shape_.sum_bytes;
    }
    return true;
  }

  bool FitUb(int64_t lanes) {
    const int64_t piece_bytes = shape_.SumsBytes(lanes);
    const int64_t in_bytes = piece_bytes * (arch_.has_l0c_to_ub ? CeilDiv(Pieces(lanes), 2) : 1);
    const int64_t out_bytes = shape_.OutSlotBytes(lanes);
    if (!shape_.CanFinish(lanes) ||
        2 * (in_bytes + out_bytes) + piece_bytes > UsableUbBytes(arch_)) {
      return false;
    }
    t_.piece_filters = lanes;
    t_.piece_bytes = piece_bytes;
    t_.ub = {static_cast<uint32_t>(out_bytes), static_cast<uint32_t>(in_bytes), t_.piece_bytes};
    return true;
  }

  double Cycles() const {
    const double stages = Stages();
    const double steps = stages * steps_;
    const double mmad = sum_fractals_ * pixel_fractals_ * filter_fractals_ * ProductCycles();
    const double to_l0 = sum_fractals_ * costs_.l1_contention *
                         (pixel_fractals_ * PixelFractalCycles() + WeightFractalsCycles());
    // Each of L0's two slots goes through its loads, its Mmad and their latencies in turn.
    const double multiply =
        std::max({mmad, to_l0, (mmad + to_l0 + steps * costs_.step_latency) / 2});

    const double x_requests =
        stages * t_.stage_blocks *
        (x_cols_ == t_.cols.padded ? L2Requests(x_rows_ * x_cols_ * kBlockBytes)
                                   : x_rows_ * L2Requests(x_cols_ * kBlockBytes));
    const double x = x_requests * kL2LineBytes / costs_.image_rate;
    const double weights = sum_fractals_ * filter_fractals_ * kFractalBytes / costs_.weight_rate;
    const double to_l1 = x + (keeps_weights_ ? 0 : weights);

    const bool direct = arch_.has_l0c_to_ub;
    const double sums_bytes = shape_.pixels * t_.tile_filters * shape_.sum_bytes;
    const double fixpipe = sums_bytes / (direct ? costs_.fixpipe_rate : costs_.ring_rate);
    // With one L0C slot, Fixpipe overlaps only the last step of its tile and the first of the next.
    const double stall = t_.cube.l0c_slots == 2 ? 0 : std::max(0.0, fixpipe - 2 * mmad / steps);

    const int64_t lanes = t_.piece_filters;
    const double pieces = Pieces(lanes);
    const double loads = direct        ? 0
                         : pieces == 1 ? L2Requests(sums_bytes)
                                       : shape_.pixels * L2Requests(lanes * shape_.sum_bytes);
    const double stores = shape_.StoreRequests(lanes);
    const double vector = shape_.FinishCycles(lanes);
    const double piece = std::max(std::max(loads, stores) * costs_.conv_request, vector);
    const double requests =
        x_requests + pieces * (loads + stores) + (direct ? 0 : L2Requests(sums_bytes));
    const double l2 = requests * costs_.l2_request + (keeps_weights_ ? 0 : weights);

    const double exposed = costs_.conv_overlap_loss * (to_l0 + l2);
    const double tile =
        exposed + std::max({multiply + stall, to_l1, fixpipe, piece * pieces / 2, l2});
    const double first_weights = keeps_weights_ ? std::max(0.0, x + weights - tile) : 0;
    const double head = (x + weights) / stages + first_weights;
    const double tail = fixpipe + (loads + stores) * costs_.conv_request + vector +
                        piece * (CeilDiv(Pieces(lanes), 2) - 1);
    const double least =
        std::max(keeps_weights_ ? 0 : weights, sum_fractals_ * WeightFractalsCycles()) +
        steps * costs_.step_latency / 2;
    return head +
           LastCoreCycles(t_, tile + costs_.tile_issue, std::min(least, tile), costs_.conv_start) +
           tail;
  }

  int64_t Pieces(int64_t lanes) const { return CeilDiv(t_.tile_filters, lanes); }
  int64_t StageFractals() const { return t_.stage_blocks * t_.stage_filter_rows * t_.cols.filter; }
  int64_t Stages() const {
    return CeilDiv(t_.blocks, t_.stage_blocks) * (t_.rows.filter / t_.stage_filter_rows);
  }

  double ProductCycles() const {
    if (t_.dtype != DType::kFloat32) return 1;
    constexpr double kMacs = kFractalRows * kFractalRows * kBlockBytes / sizeof(float);
    return kMacs / (t_.hf32 ? arch_.macs_hf32 : arch_.macs_float32);
  }

  double WeightFractalsCycles() const { return filter_fractals_ * kFractalBytes / costs_.l0b_rate; }

  // Load3D slows with the stride, and with each row that a fractal's pixels come from if there
  // are several.
  double PixelFractalCycles() const {
    const uint32_t stride = t_.cols.stride;
    if (stride > 8 || (stride & (stride - 1)) != 0) return 16;
    const double cols = shape_.conv_cols;
    const double row_ends = (kFractalRows - std::gcd(shape_.conv_cols, kFractalRows)) / cols;
    return std::min(16.0, 2.0 * stride + row_ends + std::min(1.0, row_ends));
  }

  ConvTiling& t_;
  const TileShape& shape_;
  const Architecture& arch_;
  const Costs& costs_;
  int64_t pixel_fractals_;
  int64_t filter_fractals_;
  double sum_fractals_;
  int64_t x_rows_ = 0;
  int64_t x_cols_ = 0;
  int64_t steps_ = 0;  // of a stage
  bool keeps_weights_ = false;
};

}  // namespace

double FitCubeTile(ConvTiling& tiling, const TileShape& shape) {
  return CubeTile(tiling, shape).Fit();
}

}  // namespace ascend_ops
