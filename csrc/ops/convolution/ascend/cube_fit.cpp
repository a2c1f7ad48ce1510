// How a tile's stages, steps and pieces fit a cube core's buffers and its vector cores'.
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
        pixel_fractals_(CeilDiv(shape.pixels, kFractalRows)),
        filter_fractals_(t_.tile_filters / kFractalRows) {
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
      // A third slot hides the latency of steps, but makes them shorter.
      for (const uint32_t slots : {2, 3}) {
        if (FitL0(slots)) TryPieces();
      }
    }
    return best_;
  }

 private:
  // Whether nothing is left for the vector cores, and one Fixpipe can store a tile. Its own ReLU
  // will not do, as the vendor gives no rule for NaN in it.
  bool FixpipeCanStore() const {
    const auto last = [](int64_t total, int64_t part) { return (total - 1) % part + 1; };
    // Mmad takes a single row as 16, and under the unit flag Fixpipe should read as many.
    const int64_t least_pixels = last(t_.images, t_.tile_images) *
                                 last(t_.rows.conv, t_.rows.tile_pooled) *
                                 last(t_.cols.conv, t_.cols.tile_pooled);
    return t_.activation == Activation::kNone && !t_.has_residual && t_.scales_bytes == 0 &&
           shape_.runs == 1 && least_pixels > 1 && t_.out.col <= INT32_MAX;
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

  void TryCores() { best_.Offer(ShareAmongCubes(t_, shape_.chip)); }

  bool FitL1(int64_t least_blocks) {
    const int64_t taps = t_.rows.filter * t_.cols.filter;
    // With a slot for each stage of a tile, the weights stay in L1 from one tile to the next.
    const int64_t short_stage = std::max(CeilDiv(kShortStageFractals, taps), least_blocks);
    if (CutStages(std::max(short_stage, CeilDiv(t_.blocks, kEnoughSlots)), t_.rows.filter)) {
      const int64_t stages = Stages(t_);
      if (t_.cube.l1_slots >= stages) {
        t_.cube.l1_slots = stages == 1 ? std::min(t_.cube.l1_slots, 3u) : stages;
        return true;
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
    // Nd2Nz is slow on rows that start at odd places, so cuts keep the alignment of `most_blocks`.
    const int64_t unit =
        t_.x_is_packed ? 1 : LineAlignment(most_blocks * kBlockBytes) / kBlockBytes;
    const int64_t blocks = std::min(t_.blocks, AlignUp(EvenPart(t_.blocks, most_blocks), unit));
    const int64_t x_rows =
        filter_rows == 1 ? shape_.conv_rows : InputSpan(t_.rows, shape_.conv_rows);
    const int64_t x_cols = InputSpan(t_.cols, shape_.conv_cols);
    const int64_t room_bytes = arch_.l1_bytes - kReservedL1Bytes;
    if (blocks > room_bytes / kFractalBytes) return false;
    const int64_t x_bytes = AlignUp(blocks * x_rows * x_cols * kBlockBytes, kFractalBytes);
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

  bool FitL0(uint32_t slots) {
    CubeBuffers& cube = t_.cube;
    const int64_t most =
        DivideL0(cube, pixel_fractals_ * kFractalRows, t_.tile_filters, arch_, slots);
    if (most == 0) return false;
    // A short last step could not hide the loads of the next.
    const auto last_step = [&](int64_t step) { return (StageFractals(t_) - 1) % step + 1; };
    int64_t step = EvenPart(StageFractals(t_), most);
    if (step > 2 && last_step(step - 1) > last_step(step)) --step;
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
    const int64_t ending_bytes = shape_.EndingSlotBytes(lanes, PiecePixels());
    t_.piece_bytes = piece_bytes;
    t_.ub = {static_cast<uint32_t>(out_bytes),
             static_cast<uint32_t>(in_bytes),
             static_cast<uint32_t>(ending_bytes),
             t_.piece_bytes,
             0,
             0};
    const int64_t end = 2 * (in_bytes + ending_bytes + out_bytes) + piece_bytes;
    return shape_.CanFinish(lanes) &&
           shape_.AddChoiceBuffers(t_.ub, lanes, end) <= UsableUbBytes(arch_);
  }

  int64_t Pieces() const {
    return CeilDiv(t_.tile_filters, t_.piece_filters) * CeilDiv(shape_.pixels, t_.piece_pixels);
  }
  int64_t PiecePixels() const { return std::min<int64_t>(t_.piece_pixels, shape_.pixels); }

  ConvTiling t_;
  const TileShape& shape_;
  const Architecture& arch_;
  int64_t pixel_fractals_;
  int64_t filter_fractals_;
  Fastest<ConvTiling> best_;
};

}  // namespace

Fastest<ConvTiling> FitCubeTile(const ConvTiling& tiling, const TileShape& shape) {
  return CubeTile(tiling, shape).Fit();
}

}  // namespace ascend_ops
