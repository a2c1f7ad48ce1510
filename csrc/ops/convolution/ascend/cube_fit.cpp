// The cube core's share of tile_fit.h.
#include <numeric>
#include <utility>

#include "ops/convolution/ascend/tile_fit.h"

namespace ascend_ops {
namespace {

// Shorter stages waste flags and steps. Longer ones only delay the first Mmad.
constexpr int64_t kShortStageFractals = 9;
constexpr int64_t kStreamedStageFractals = 36;
constexpr int64_t kEnoughSlots = 4;

class CubeTile {
 public:
  CubeTile(const ConvTiling& tiling, const TileShape& shape)
      : t_(tiling),
        shape_(shape),
        arch_(shape.chip.arch),
        costs_(shape.costs),
        pixel_fractals_(CeilDiv(shape.pixels, kFractalRows)),
        filter_fractals_(t_.tile_filters / kFractalRows),
        sum_fractals_(t_.blocks * t_.rows.filter * t_.cols.filter) {
    t_.route = shape.by_filters    ? ConvRoute::kFilterPieces
               : FixpipeCanStore() ? ConvRoute::kDirect
                                   : ConvRoute::kPixelPieces;
  }

  Fastest<ConvTiling> Fit() {
    // A stage's channels are one burst of each pixel of a channels-last x, so more may pay.
    uint32_t tried_blocks = 0;
    for (const int64_t least_blocks : {1, 4, 8, 16}) {
      if (least_blocks > 1 && t_.x_is_packed) break;
      if (!FitL1(least_blocks) || t_.stage_blocks == std::exchange(tried_blocks, t_.stage_blocks))
        continue;
      if (!FitL0()) break;
      TryPieces();
    }
    return best_;
  }

 private:
  // Whether nothing is left for the vector cores, and one Fixpipe can store a tile.
  bool FixpipeCanStore() const {
    const auto last = [](int64_t total, int64_t part) { return (total - 1) % part + 1; };
    // Mmad takes a single row as 16, and under the unit flag Fixpipe should read as many.
    const int64_t least_pixels = last(t_.images, t_.tile_images) *
                                 last(t_.rows.conv, t_.rows.tile_pooled) *
                                 last(t_.cols.conv, t_.cols.tile_pooled);
    return t_.activation <= Activation::kRelu && !t_.has_residual && shape_.runs == 1 &&
           least_pixels > 1 && t_.out.col <= INT32_MAX;
  }

  void TryPieces() {
    if (t_.route == ConvRoute::kDirect) return TryCores();
    // Large pieces move in long bursts, and small ones give both vector cores a part of each tile.
    const bool by_filters = shape_.by_filters;
    const int64_t fractals = by_filters ? filter_fractals_ : pixel_fractals_;
    for (int64_t pieces = 1, tried = 0; tried < 2 && pieces <= fractals; ++pieces) {
      const int64_t size = CeilDiv(fractals, pieces) * kFractalRows;
      t_.piece_filters = by_filters ? size : t_.tile_filters;
      t_.piece_pixels = by_filters ? pixel_fractals_ * kFractalRows : size;
      if (Pieces() != pieces || !FitUb()) continue;
      ++tried;
      TryCores();
    }
  }

  void TryCores() {
    const Chip& chip = shape_.chip;
    for (const int64_t cores :
         CoreCounts(t_.tiles, std::min(chip.cube_cores, chip.vector_cores / 2))) {
      t_.cores = cores;
      best_.Offer(t_, Cycles());
    }
  }

  bool FitL1(int64_t least_blocks) {
    const int64_t taps = t_.rows.filter * t_.cols.filter;
    keeps_weights_ = false;
    // With a slot for each stage of a tile, the weights stay in L1 from one tile to the next.
    const int64_t short_stage = std::max(CeilDiv(kShortStageFractals, taps), least_blocks);
    if (CutStages(std::max(short_stage, CeilDiv(t_.blocks, kEnoughSlots)), t_.rows.filter)) {
      const int64_t stages = Stages();
      if (t_.cube.l1_slots >= stages) {
        t_.cube.l1_slots = stages == 1 ? std::min(t_.cube.l1_slots, 3u) : stages;
        return keeps_weights_ = true;
      }
    }
    for (int64_t blocks = std::max(CeilDiv(kStreamedStageFractals, taps), least_blocks); blocks > 0;
         blocks /= 2) {
      if (CutStages(blocks, t_.rows.filter)) return true;
    }
    return t_.x_is_packed && CutStages(1, 1);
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
    if (!arch_.has_l0c_to_ub && t_.route != ConvRoute::kDirect) {
      t_.ring_slot_bytes = cube.l0c_slot_bytes / kAccumulatorBytes * shape_.sum_bytes;
    }
    return true;
  }

  bool FitUb() {
    const int64_t lanes = t_.piece_filters;
    const int64_t piece_bytes = shape_.SumsBytes(lanes, t_.piece_pixels);
    const int64_t in_bytes = piece_bytes * (arch_.has_l0c_to_ub ? CeilDiv(Pieces(), 2) : 1);
    const int64_t out_bytes = shape_.OutSlotBytes(lanes, PiecePixels());
    const int64_t residual_bytes = shape_.ResidualSlotBytes(lanes, PiecePixels());
    if (!shape_.CanFinish(lanes) ||
        2 * (in_bytes + residual_bytes + out_bytes) + piece_bytes > UsableUbBytes(arch_)) {
      return false;
    }
    t_.piece_bytes = piece_bytes;
    t_.ub = {static_cast<uint32_t>(out_bytes), static_cast<uint32_t>(in_bytes),
             static_cast<uint32_t>(residual_bytes), t_.piece_bytes};
    return true;
  }

  // Of a tile's x.
  double ImageRequests() const {
    if (t_.x_is_packed) {
      return Stages() * t_.stage_blocks *
             (x_cols_ == t_.cols.padded ? L2Requests(x_rows_ * x_cols_ * kBlockBytes)
                                        : x_rows_ * L2Requests(x_cols_ * kBlockBytes));
    }
    const int64_t bytes =
        std::min<int64_t>(t_.stage_blocks * kBlockBytes, t_.channels * shape_.elem_bytes);
    const int64_t cols = std::min(x_cols_, t_.cols.size);
    const double pixels = std::min(x_rows_, t_.rows.size * t_.tile_images) * cols;
    const double run = t_.x.row == cols * t_.x.col ? pixels / t_.tile_images : cols;
    return Stages() * PixelRequests(pixels, run, bytes, t_.x.col);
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

    const double x_requests = ImageRequests();
    const double x =
        t_.x_is_packed ? x_requests * kL2LineBytes / costs_.image_rate
                       : std::max(x_requests * costs_.l2_request,
                                  t_.blocks * x_rows_ * x_cols_ * kBlockBytes / costs_.image_rate);
    const double weights = sum_fractals_ * filter_fractals_ * kFractalBytes / costs_.weight_rate;
    const double to_l1 = x + (keeps_weights_ ? 0 : weights);

    const bool stores_itself = t_.route == ConvRoute::kDirect;
    const bool has_ring = !stores_itself && !arch_.has_l0c_to_ub;
    const double sums_bytes = shape_.pixels * t_.tile_filters * shape_.sum_bytes;
    const double fixpipe = stores_itself
                               ? shape_.StoreRequests(t_.tile_filters) * costs_.conv_request
                               : sums_bytes / (has_ring ? costs_.ring_rate : costs_.fixpipe_rate);
    // With one L0C slot, Fixpipe overlaps only the last step of its tile and the first of the next.
    const double stall = t_.cube.l0c_slots == 2 ? 0 : std::max(0.0, fixpipe - 2 * mmad / steps);

    // Of one piece.
    double pieces = 1, loads = 0, stores = 0, vector = 0;
    if (!stores_itself) {
      const int64_t lanes = t_.piece_filters;
      const double share = 1.0 * PiecePixels() / shape_.pixels;
      pieces = Pieces();
      loads = share * shape_.ResidualRequests(lanes) +
              (!has_ring                  ? 0
               : lanes == t_.tile_filters ? L2Requests(share * sums_bytes)
                                          : shape_.pixels * L2Requests(lanes * shape_.sum_bytes));
      stores = share * shape_.StoreRequests(lanes);
      vector = shape_.FinishCycles(lanes, PiecePixels());
    }
    const double piece = std::max(std::max(loads, stores) * costs_.conv_request, vector);
    const double requests = x_requests + pieces * (loads + stores) +
                            (stores_itself ? shape_.StoreRequests(t_.tile_filters)
                             : has_ring    ? L2Requests(sums_bytes)
                                           : 0);
    const double l2 = requests * costs_.l2_request + (keeps_weights_ ? 0 : weights);

    const double exposed = costs_.conv_overlap_loss * (to_l0 + l2);
    const double tile =
        exposed + std::max({multiply + stall, to_l1, fixpipe, piece * pieces / 2, l2});
    const double first_weights = keeps_weights_ ? std::max(0.0, x + weights - tile) : 0;
    const double head = (x + weights) / stages + first_weights;
    const double tail = fixpipe + (loads + stores) * costs_.conv_request + vector +
                        piece * (std::ceil(pieces / 2) - 1) +
                        (stores_itself ? 0 : costs_.hand_over + has_ring * costs_.store_latency);
    const double least =
        std::max(keeps_weights_ ? 0 : weights, sum_fractals_ * WeightFractalsCycles()) +
        steps * costs_.step_latency / 2;
    return head +
           LastCoreCycles(t_, tile + costs_.tile_issue, std::min(least, tile), costs_.conv_start) +
           tail;
  }

  int64_t Pieces() const {
    return CeilDiv(t_.tile_filters, t_.piece_filters) * CeilDiv(shape_.pixels, t_.piece_pixels);
  }
  int64_t PiecePixels() const { return std::min<int64_t>(t_.piece_pixels, shape_.pixels); }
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
    if (t_.stage_filter_rows == 1 && t_.cols.filter == 1 && stride == 1) return 2;
    if (stride > 8 || (stride & (stride - 1)) != 0) return 16;
    const double cols = shape_.conv_cols;
    const double row_ends = (kFractalRows - std::gcd(shape_.conv_cols, kFractalRows)) / cols;
    return std::min(16.0, 2.0 * stride + row_ends + std::min(1.0, row_ends));
  }

  ConvTiling t_;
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
  Fastest<ConvTiling> best_;
};

}  // namespace

Fastest<ConvTiling> FitCubeTile(const ConvTiling& tiling, const TileShape& shape) {
  return CubeTile(tiling, shape).Fit();
}

}  // namespace ascend_ops
