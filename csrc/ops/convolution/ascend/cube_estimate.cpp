// Roughly what a tiling costs on the cube cores, and how many of them it should take.
#include "ops/convolution/ascend/image_cost.h"

namespace ascend_ops {
namespace {

// The cycles that one tile keeps each unit busy.
class TileCost {
 public:
  TileCost(const ConvTiling& tiling, const Chip& chip, bool keeps_weights)
      : t_(tiling), shape_(tiling, chip), costs_(shape_.costs) {
    const ImageCost image(shape_);
    const double stages = Stages(t_);
    const double sum_fractals = t_.blocks * t_.rows.filter * t_.cols.filter;
    const double pixel_fractals = CeilDiv(shape_.pixels, kFractalRows);
    const double filter_fractals = t_.tile_filters / kFractalRows;
    const double steps =
        stages * CeilDiv(StageFractals(t_) * kBlockBytes, t_.cube.step_elems * shape_.elem_bytes);
    const double weight_bytes = sum_fractals * filter_fractals * kFractalBytes;
    const double mmad = sum_fractals * pixel_fractals * filter_fractals * image.ProductCycles();
    const double to_l0 =
        sum_fractals * pixel_fractals * image.PixelFractalCycles() + weight_bytes / costs_.l0b_rate;

    const double x_requests = image.ImageRequests();
    const double x = image.CopyCycles();
    const double weights = weight_bytes / costs_.weight_rate;
    const double to_l1 = x + (keeps_weights ? 0 : weights);

    // Filling L1 slows the loads from it. Each of L0's slots goes through its loads, its Mmad
    // and their latencies in turn.
    const double slowed =
        to_l0 * (1 + (costs_.l1_contention - 1) * std::min(1.0, 2 * to_l1 / std::max(mmad, to_l0)));
    const double multiply =
        std::max({mmad, slowed, (mmad + slowed + steps * costs_.step_latency) / t_.cube.l0_slots});
    // So does each slot of L1, with its copies and its steps.
    const double round = (to_l1 + multiply + stages * costs_.cube_gm_latency) / t_.cube.l1_slots;

    const Ending ending = End();
    // With one L0C slot, Fixpipe overlaps only the last step of its tile and the first of the next.
    const double stall =
        t_.cube.l0c_slots == 2 ? 0 : std::max(0.0, ending.fixpipe - 2 * mmad / steps);
    const double l2 =
        (x_requests + ending.requests) * costs_.l2_request * t_.cores / chip.cube_cores +
        (keeps_weights ? 0 : weights);
    cycles = std::max({multiply + stall, to_l1, round, ending.fixpipe, ending.vector, l2}) +
             costs_.conv_overlap_loss * (slowed + l2) + costs_.tile_issue;
    // The vendor's table can also be read so that Load3D slows with all the rows of a tile.
    const double slow_to_l0 = sum_fractals * pixel_fractals * image.SlowPixelFractalCycles() +
                              weight_bytes / costs_.l0b_rate;
    cycles += costs_.slow_load3d_share * std::max(0.0, slow_to_l0 - cycles);
    least = std::max(keeps_weights ? 0 : weights, weight_bytes / costs_.l0b_rate) +
            steps * costs_.step_latency / 2;
    loads = x + weights;
    // A lone tile's first stage and its end overlap nothing.
    const double alone = std::max({multiply + loads / stages, loads + multiply / stages});
    exposed = std::max(0.0, alone - cycles) + ending.tail;
  }

  double cycles;   // among others
  double least;    // if it had fewer pixels
  double loads;    // into L1, with the weights
  double exposed;  // what the first and the last tile of a core add

 private:
  struct Ending {
    double fixpipe;
    double vector;    // of each vector core
    double requests;  // to L2
    double tail;      // from the last Mmad to the last store
  };

  Ending End() const {
    if (t_.route == ConvRoute::kDirect) {
      const double requests = shape_.StoreRequests(t_.tile_filters);
      const double fixpipe = requests * costs_.conv_request;
      return {fixpipe, 0, requests, fixpipe};
    }
    const bool has_ring = !shape_.chip.arch.has_l0c_to_ub;
    const double sums_bytes = shape_.pixels * t_.tile_filters * shape_.sum_bytes;
    const double fixpipe = sums_bytes / (has_ring ? costs_.ring_rate : costs_.fixpipe_rate);
    const int64_t lanes = std::min(t_.piece_filters, t_.tile_filters);
    const int64_t pixels = std::min<int64_t>(t_.piece_pixels, shape_.pixels);
    const double pieces = CeilDiv(t_.tile_filters, lanes) * CeilDiv(shape_.pixels, pixels);
    const double share = 1.0 * pixels / shape_.pixels;
    const double from_ring = lanes == t_.tile_filters
                                 ? L2Requests(share * sums_bytes)
                                 : shape_.pixels * L2Requests(lanes * shape_.sum_bytes);
    const double loads = share * shape_.ResidualRequests(lanes) + has_ring * from_ring;
    const double stores = share * shape_.StoreRequests(lanes);
    const double vector = shape_.FinishCycles(lanes, pixels);
    const double piece = std::max(std::max(loads, stores) * costs_.conv_request, vector);
    const double tail = fixpipe + costs_.hand_over + has_ring * costs_.store_latency +
                        (loads + stores) * costs_.conv_request + vector +
                        piece * (std::ceil(pieces / 2) - 1);
    // Each slot between the cores goes through Fixpipe, a flag, its readers and a flag in turn.
    const double reading = has_ring ? costs_.store_latency + loads * costs_.conv_request : vector;
    const double round =
        (fixpipe + 2 * costs_.hand_over + reading * std::ceil(pieces / 2)) / kRingSlots;
    return {fixpipe, std::max(piece * pieces / 2, round),
            pieces * (loads + stores) + has_ring * L2Requests(sums_bytes), tail};
  }

  const ConvTiling& t_;
  const TileShape shape_;
  const Costs& costs_;
};

// How often, after its first tile, the unluckiest core loads weights that then stay in L1.
double WeightReloads(const ConvTiling& t) {
  const int64_t sharing = t.counts[2] * t.counts[3] * t.counts[4];
  const int64_t share = CeilDiv(t.tiles, t.cores);
  const bool never_crosses = sharing == t.tiles || (t.tiles % t.cores == 0 && sharing % share == 0);
  const int64_t loads = never_crosses ? 1 : 1 + CeilDiv(share - 1, sharing);
  return std::min(share, loads * (t.cube.l1_slots / Stages(t))) - 1;
}

}  // namespace

Fastest<ConvTiling> ShareAmongCubes(ConvTiling t, const Chip& chip) {
  const Costs& costs = CostsOf(chip);
  const bool keeps_weights = t.cube.l1_slots % Stages(t) == 0;
  Fastest<ConvTiling> best;
  for (const int64_t cores :
       CoreCounts(t.tiles, std::min(chip.cube_cores, chip.vector_cores / 2))) {
    t.cores = cores;
    const TileCost whole(t, chip, keeps_weights);
    ConvTiling smaller = t;
    smaller.cols.tile_pooled = (t.cols.pooled - 1) % t.cols.tile_pooled + 1;
    const double narrow = TileCost(smaller, chip, keeps_weights).cycles;
    const double reloads =
        keeps_weights ? WeightReloads(t) * std::max(0.0, whole.loads - whole.cycles) : 0;
    const double fixed =
        whole.exposed + reloads + (t.code_is_cached ? 0 : cores * costs.conv_fetch);
    // Smaller rings are worth a part of the time, and no more, if those are over the wish.
    const double ring_bytes = 1.0 * kRingSlots * cores * t.ring_slot_bytes;
    const double factor = ring_bytes > t.spare_ring_bytes
                              ? 1 + costs.memory_worth * (2 - t.spare_ring_bytes / ring_bytes) / 2
                              : 1;

    const int64_t spare = t.tiles % cores;
    for (const int64_t parts : {1, 2, 4}) {
      const bool can_cut = spare > 0 && spare * parts <= cores && t.filters % t.tile_filters == 0 &&
                           t.tile_filters % (parts * kFractalRows) == 0;
      if (parts > 1 && !can_cut) break;
      t.spare_parts = parts;
      smaller = t;
      smaller.tile_filters /= parts;
      const double part = parts > 1 ? TileCost(smaller, chip, false).cycles : 0;
      const TileCycles tiles = {whole.cycles, narrow, whole.least, part};
      best.Offer(t, factor * (fixed + LastCoreCycles(t, tiles, costs.conv_start)));
    }
  }
  return best;
}

}  // namespace ascend_ops
