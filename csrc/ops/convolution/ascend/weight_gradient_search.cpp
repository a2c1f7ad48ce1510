// The tiles, stages and slices of the weight's gradient, and the pieces in which it is summed.
#include <utility>

#include "ops/convolution/ascend/backward.h"
#include "ops/convolution/ascend/image_cost.h"

namespace ascend_ops {
namespace {

// Taller tiles would leave L0A too few pixels for a step.
constexpr int64_t kMaxTileRows = 512;
constexpr int64_t kEnoughSlots = 4;
// Stages have no fewer pixels unless they must, as each costs its flags and its latency.
constexpr int64_t kShortStagePixels = 64;
// Of Load3D's first column.
constexpr int64_t kMaxStartColumn = 65535;
// A piece of each slice must fit UB.
constexpr int64_t kMaxSlices = 128;

// The cycles that one tile keeps a cube core busy for one rectangle.
struct StageCost {
  StageCost(const WeightGradientTiling& t, const Chip& chip, int64_t rows, int64_t cols) {
    ConvTiling conv = t.conv;
    conv.blocks = conv.stage_blocks;
    conv.rows.tile_pooled = rows;
    conv.cols.tile_pooled = cols;
    const TileShape shape(conv, chip);
    const ImageCost image(shape);
    const Costs& costs = shape.costs;
    const int64_t block_elems = kBlockBytes / shape.elem_bytes;
    const double pixel_fractals = CeilDiv(shape.pixels, kFractalRows);
    const double steps = CeilDiv(shape.pixels, conv.cube.step_elems);
    const double mmad = image.ProductCycles() * CeilDiv(shape.pixels, block_elems) *
                        CeilDiv(t.tile_cells * block_elems, kFractalRows) * conv.tile_filters /
                        kFractalRows;
    const double grad_bytes = pixel_fractals * kFractalRows * conv.tile_filters * shape.elem_bytes;
    const double to_l0 =
        pixel_fractals * t.tile_cells * image.PixelFractalCycles() + grad_bytes / costs.l0b_rate;

    const int64_t burst_bytes =
        std::min<int64_t>(conv.tile_filters, conv.filters) * shape.elem_bytes;
    const double piece_bytes =
        burst_bytes == conv.out.col
            ? kL2LineBytes
            : std::max(1.5 * LineAlignment(burst_bytes | conv.out.col), costs.least_piece_bytes);
    const double grad_requests =
        PixelRequests(shape.pixels, shape.run_pixels, burst_bytes, conv.out.col);
    to_l1 = image.CopyCycles() / Stages(conv) +
            std::max({grad_requests * costs.l2_request, grad_bytes / costs.image_rate,
                      grad_bytes / piece_bytes * costs.nd2nz_piece});

    // As in the forward convolution, each slot goes through its loads and its uses in turn.
    const double slowed =
        to_l0 * (1 + (costs.l1_contention - 1) * std::min(1.0, 2 * to_l1 / std::max(mmad, to_l0)));
    const double multiply =
        std::max({mmad, slowed + steps * costs.step_issue,
                  (mmad + slowed + steps * costs.step_latency) / conv.cube.l0_slots});
    const double round = (to_l1 + multiply + costs.cube_gm_latency) / conv.cube.l1_slots;
    const double issue = (conv.stage_blocks + shape.runs) * costs.nd2nz_issue + costs.tile_issue;
    cycles =
        std::max({multiply, to_l1, round, issue}) + costs.conv_overlap_loss * (slowed + 2 * to_l1);
  }

  double cycles;
  double to_l1;
};

class Search {
 public:
  Search(const ConvTiling& conv, const WeightSumTiling& sum, const Chip& chip)
      : sum_(sum), chip_(chip), block_elems_(kBlockBytes / ElemBytes(conv.dtype)) {
    t_.conv = conv;
    t_.conv.tile_images = 1;
    t_.conv.counts[2] = conv.images;
    t_.counts[1] = conv.counts[0];
    t_.row_bytes = sum.row_bytes;
    t_.band_bytes = sum.band_bytes;
  }

  Fastest<WeightGradientPlan> Run() {
    const ConvTiling& conv = t_.conv;
    TryTiles(conv.rows.filter, 1);
    if (conv.x_is_packed && conv.rows.filter > 1 && (conv.rows.dilation > 1 || !best_.found())) {
      TryTiles(1, conv.blocks * conv.rows.filter);
    }
    return best_;
  }

 private:
  void TryTiles(uint32_t filter_rows, int64_t strips) {
    ConvTiling& conv = t_.conv;
    conv.stage_filter_rows = filter_rows;
    t_.counts[2] = strips;
    t_.strip_cells = conv.blocks * conv.rows.filter * conv.cols.filter / strips;
    const int64_t taps = filter_rows * conv.cols.filter;
    if (taps * block_elems_ > kMaxStartColumn) return;

    const auto fits = [&](int64_t filter_fractals, int64_t cells) {
      conv.tile_filters = filter_fractals * kFractalRows;
      t_.tile_cells = cells;
      const int64_t most_skipped = taps - std::gcd(cells, taps);
      conv.stage_blocks =
          strips > 1 ? 1 : std::min(conv.blocks, CeilDiv(most_skipped + cells, taps));
      t_.counts[3] = CeilDiv(t_.strip_cells, cells);
      t_.counts[4] = CeilDiv(conv.filters, conv.tile_filters);
      const int64_t blocks = DivideL0(conv.cube, AlignUp(cells * block_elems_, kFractalRows),
                                      conv.tile_filters, chip_.arch);
      conv.cube.step_elems = AlignDown(blocks * block_elems_, kFractalRows);
      if (conv.cube.step_elems == 0) return false;
      TryRectangles();
      return true;
    };
    // Whole lines of the gradient, and whole blocks of x, may be worth a ragged last tile.
    const auto is_aligned = [](int64_t fractals) { return fractals % 4 == 0; };
    const auto has_whole_blocks = [&](int64_t cells) {
      return cells % std::max<int64_t>(taps, 8) == 0;
    };
    Sizes cells = EvenSizes(t_.strip_cells, kMaxTileRows / block_elems_, has_whole_blocks);
    // Half a fractal would cost as much as a whole one.
    const auto is_ragged = [&](int64_t count) {
      return count < t_.strip_cells && count % taps != 0 &&
             count * block_elems_ % kFractalRows != 0;
    };
    for (int64_t& count : cells) count += is_ragged(count);
    cells.erase(std::unique(cells.begin(), cells.end()), cells.end());
    Sweep(
        fits,
        EvenSizes(CeilDiv(conv.filters, kFractalRows), kMaxTileFilters / kFractalRows, is_aligned),
        cells);
  }

  void TryRectangles() {
    const ConvAxis &down = t_.conv.rows, &across = t_.conv.cols;
    bool found = false;
    std::pair<int64_t, int64_t> tried[2] = {};
    for (int64_t pixels = kMaxTilePixels; pixels >= (found ? kShortStagePixels : 1); pixels /= 2) {
      // Whole rows load in the longest bursts, and a squarer shape has the least margin around it.
      for (const int is_squarer : {0, 1}) {
        const int64_t most_cols = is_squarer ? std::max<int64_t>(pixels / 8, kFractalRows) : pixels;
        const int64_t cols = std::min(
            {across.conv, pixels, AlignUp(EvenPart(across.conv, most_cols), kFractalRows)});
        const std::pair shape = {EvenPart(down.conv, pixels / cols), cols};
        if (shape == tried[0] || shape == tried[1]) continue;
        tried[is_squarer] = shape;
        if (!FitL1(shape.first, shape.second)) continue;
        found = true;
        TrySlices();
      }
    }
  }

  bool FitL1(int64_t rows, int64_t cols) {
    ConvTiling& conv = t_.conv;
    const int64_t x_rows = conv.stage_filter_rows == 1 ? rows : InputSpan(conv.rows, rows);
    const int64_t x_bytes = AlignUp(
        conv.stage_blocks * x_rows * InputSpan(conv.cols, cols) * kBlockBytes, kFractalBytes);
    const int64_t bytes =
        x_bytes + AlignUp(rows * cols, kFractalRows) * conv.tile_filters * ElemBytes(conv.dtype);
    const int64_t room_bytes = chip_.arch.l1_bytes - kReservedL1Bytes;
    if (2 * bytes > room_bytes) return false;
    conv.rows.tile_pooled = rows;
    conv.cols.tile_pooled = cols;
    conv.counts[3] = CeilDiv(conv.rows.conv, rows);
    conv.counts[4] = CeilDiv(conv.cols.conv, cols);
    t_.rectangles = conv.images * conv.counts[3] * conv.counts[4];
    conv.stage_x_bytes = x_bytes;
    conv.stage_bytes = bytes;
    conv.cube.l1_slots = std::min(kEnoughSlots, room_bytes / bytes);
    return true;
  }

  void TrySlices() {
    ConvTiling& conv = t_.conv;
    const Costs& costs = CostsOf(chip_);
    const int64_t rows = conv.rows.tile_pooled, cols = conv.cols.tile_pooled;
    const StageCost whole(t_, chip_, rows, cols);
    // A slice of many rectangles has its share of the smaller ones at the edges.
    const int64_t last_rows = (conv.rows.conv - 1) % rows + 1;
    const int64_t last_cols = (conv.cols.conv - 1) % cols + 1;
    const double low =
        last_rows < rows ? StageCost(t_, chip_, last_rows, cols).cycles : whole.cycles;
    const double narrow =
        last_cols < cols ? StageCost(t_, chip_, rows, last_cols).cycles : whole.cycles;
    const double mean = (whole.cycles + (low - whole.cycles) / conv.counts[3]) *
                        (1 + (narrow / whole.cycles - 1) / conv.counts[4]);
    const int64_t tile_rows = t_.tile_cells * block_elems_;
    const double fixpipe = std::max(
        tile_rows * conv.tile_filters * kAccumulatorBytes / costs.ring_rate,
        PixelRequests(tile_rows, tile_rows, conv.tile_filters * kAccumulatorBytes, t_.row_bytes) *
            costs.conv_request);

    const int64_t tiles = t_.counts[1] * t_.counts[2] * t_.counts[3] * t_.counts[4];
    int64_t tried = 0;
    for (const double rounds : {0.0, 0.25, 0.5, 1.0, 2.0, 3.0, 4.0}) {
      const int64_t slices = std::clamp<int64_t>(rounds * chip_.cube_cores / tiles, 1,
                                                 std::min(t_.rectangles, kMaxSlices));
      if (slices == std::exchange(tried, slices)) continue;
      t_.counts[0] = slices;
      t_.tiles = slices * tiles;
      const int64_t each = CeilDiv(t_.tiles, chip_.cube_cores);
      conv.cores = CeilDiv(t_.tiles, each);
      const int64_t stages = CeilDiv(t_.rectangles, slices);
      const double sum = (stages - 1) * mean + whole.cycles;
      const double tile = conv.cube.l0c_slots == 2 ? std::max(sum, fixpipe) : sum + fixpipe;
      const double cycles = conv.cores * (costs.conv_start + costs.conv_fetch) / 2 + whole.to_l1 +
                            (each - 1) * tile + sum + fixpipe;
      if (cycles >= best_.cycles) continue;
      const Fastest<WeightSumTiling>& added = SumOf(slices);
      best_.Offer({t_, added.plan}, cycles + added.cycles);
    }
  }

  const Fastest<WeightSumTiling>& SumOf(int64_t slices) {
    const auto [entry, is_new] = sums_.try_emplace(slices);
    sum_.slices = slices;
    if (is_new) entry->second = FitWeightSum(sum_, chip_);
    return entry->second;
  }

  WeightGradientTiling t_ = {};
  WeightSumTiling sum_;
  const Chip& chip_;
  const int64_t block_elems_;
  std::map<int64_t, Fastest<WeightSumTiling>> sums_;  // by their slices
  Fastest<WeightGradientPlan> best_;
};

}  // namespace

Fastest<WeightGradientPlan> SearchWeightGradient(const ConvTiling& conv, const WeightSumTiling& sum,
                                                 const Chip& chip) {
  return Search(conv, sum, chip).Run();
}

Fastest<WeightSumTiling> FitWeightSum(WeightSumTiling t, const Chip& chip) {
  const Costs& costs = CostsOf(chip);
  const int64_t elem_bytes = ElemBytes(t.dtype);
  Fastest<WeightSumTiling> best;
  const auto fits = [&](int64_t most_lanes, int64_t most_rows) {
    const int64_t lanes = t.piece_filters = AlignUp(EvenPart(t.filters, most_lanes), kFractalRows);
    t.piece_taps = EvenPart(t.taps, most_rows);
    t.piece_channels = EvenPart(t.channels, std::max<int64_t>(most_rows / t.taps, 1));
    const int64_t rows = t.piece_channels * t.piece_taps, lane_bytes = lanes * kAccumulatorBytes;
    // Transposing reads and writes whole patches.
    const int64_t padded_rows = AlignUp(rows, kBlockBytes / elem_bytes);
    const int64_t in_bytes = std::max(t.slices * rows, padded_rows) * lane_bytes;
    t.out_slot_bytes = lanes * (padded_rows * elem_bytes | kBlockBytes);
    t.work_bytes = elem_bytes < kAccumulatorBytes ? padded_rows * lanes * elem_bytes : 0;
    if (2 * (in_bytes + t.out_slot_bytes) + t.work_bytes > UsableUbBytes(chip.arch)) return false;
    t.in_slot_bytes = in_bytes;
    t.counts[2] = CeilDiv(t.filters, lanes);
    t.counts[3] = CeilDiv(t.channels, t.piece_channels);
    t.counts[4] = CeilDiv(t.taps, t.piece_taps);
    t.pieces = t.counts[0] * t.counts[1] * t.counts[2] * t.counts[3] * t.counts[4];

    const double copies = t.slices * (t.taps == 1 ? 1 : t.piece_channels);
    const double requests = t.slices * rows * L2Requests(lane_bytes);
    const double load = std::max(requests * costs.copy_request, copies * costs.copy_issue);
    const double vector =
        (t.slices + 2) *
            (costs.vector_issue + costs.finish_repeat * rows * lane_bytes / kRepeatBytes) +
        std::min(CeilDiv(rows, kFractalRows), lanes / kFractalRows) * costs.transpose_issue;
    const double store =
        std::min(lanes, t.filters) * L2Requests(padded_rows * elem_bytes) * costs.conv_request;
    const double alone = load + costs.store_latency + vector + store;
    const double piece = std::max({load, vector, store, alone / 2});
    const int64_t each = CeilDiv(t.pieces, VectorCoresFor(chip, 0, t.pieces * piece));
    t.cores = CeilDiv(t.pieces, each);
    best.Offer(t, t.cores * costs.vector_start + (each - 1) * piece + alone);
    return true;
  };
  Sweep(fits, Sizes{16, 32, 64, 128}, Sizes{4, 8, 16, 32, 48, 64, 96, 128, 192, 256});
  return best;
}

}  // namespace ascend_ops
