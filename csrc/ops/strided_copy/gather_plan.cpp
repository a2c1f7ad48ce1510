// Searches for a gather's tile: for each choice of the lanes' dimension, it grows a part in
// whichever direction shortens the estimated time most.
#include "ops/strided_copy/gather_plan.h"

#include <cmath>

#include "aclnn/arithmetic.h"
#include "ops/strided_copy/gather_layout.h"

namespace ascend_ops {
namespace {

// Rough costs on one core while all are busy. Only their proportions matter.
constexpr double kGmBytesPerCycle = 17;
constexpr double kBurstCycles = 4;
constexpr double kCopyIssueCycles = 40;
constexpr double kTransposeIssueCycles = 40;
constexpr double kGatherBlocksPerCycle = 2.6;
constexpr double kTileCycles = 400;

double CopyCycles(const GatherSide& side, const uint32_t* extents) {
  const double rows = extents[side.axes[0].dim];
  const double bursts = rows * extents[side.axes[1].dim] * extents[side.axes[2].dim];
  const double calls = side.axes[0].gm_step_bytes < side.run_bytes ? bursts : bursts / rows;
  return calls * kCopyIssueCycles + bursts * (kBurstCycles + side.run_bytes / kGmBytesPerCycle);
}

double TransposeCycles(const GatherSide& side, int64_t elem_bytes) {
  const double calls_per_patch = elem_bytes == 1 ? 4 : 1;
  const double patch_cycles = 1 + BankTurns(side.lane_pitch_bytes);
  return calls_per_patch * (std::min(side.sheets, side.row_blocks) * kTransposeIssueCycles +
                            side.sheets * side.row_blocks * patch_cycles);
}

// The stages overlap, except in a core's first and last tile.
double EstimatedCycles(const GatherTiling& tiling, int64_t cores) {
  const double places = tiling.out.sheets * tiling.out.row_blocks * kBlockBytes / tiling.elem_bytes;
  const double load = CopyCycles(tiling.in, tiling.part);
  const double store = CopyCycles(tiling.out, tiling.part);
  const double vector = TransposeCycles(tiling.in, tiling.elem_bytes) +
                        places / kGatherBlocksPerCycle +
                        TransposeCycles(tiling.out, tiling.elem_bytes);
  const double slowest = std::max({load, store, vector});
  const double others = load + store + vector - slowest;
  return CeilDiv(tiling.tiles, cores) * (kTileCycles + slowest + others / 4) + others / 2;
}

class Search {
 public:
  Search(const LoopNest& loops, int64_t elem_bytes, const Chip& chip)
      : loops_(loops), elem_bytes_(elem_bytes), chip_(chip), rank_(loops.size()) {}

  GatherTiling Best() {
    for (int64_t lane_dim = 0; lane_dim < rank_; ++lane_dim) {
      GatherBox box{{}, lane_dim, 0};
      box.part.fill(1);
      Trim(Grow(Try(box, lane_dim, 1)));
    }
    best_.cores = std::min<int64_t>(best_.tiles, chip_.vector_cores);
    return best_;
  }

 private:
  struct Candidate {
    GatherBox box;
    double cycles;  // infinite if it does not fit
  };

  // The box with one extent changed.
  Candidate Try(GatherBox box, int64_t dim, int64_t extent) {
    box.part[dim] = std::clamp<int64_t>(extent, 1, loops_[dim].size);
    // As few lanes as cover the dimension in as many tiles.
    const int64_t size = loops_[box.lane_dim].size, part = box.part[box.lane_dim];
    const int64_t most_lanes = std::min<int64_t>(kBlockBytes / elem_bytes_, size / part);
    box.lanes = EvenPart(CeilDiv(size, part), most_lanes);

    GatherTiling tiling;
    if (!LayOutGather(loops_, elem_bytes_, box, chip_.arch.ub_bytes - kReservedUbBytes, tiling)) {
      return {box, INFINITY};
    }
    const double cycles = EstimatedCycles(tiling, chip_.vector_cores);
    if (cycles < best_cycles_) {
      best_cycles_ = cycles;
      best_ = tiling;
    }
    return {box, cycles};
  }

  // Doubles extents until nothing more fits, and returns the best box on the way.
  Candidate Grow(Candidate now) {
    for (Candidate best = now;;) {
      Candidate next{now.box, INFINITY};
      for (int64_t dim = 0; dim < rank_; ++dim) {
        if (now.box.part[dim] == loops_[dim].size) continue;
        const Candidate doubled = Try(now.box, dim, 2 * now.box.part[dim]);
        if (doubled.cycles < next.cycles) next = doubled;
      }
      if (std::isinf(next.cycles)) return best;
      now = next;
      if (now.cycles < best.cycles) best = now;
    }
  }

  // Tries extents between the powers of two, which fill UB better or share the tiles more evenly.
  void Trim(Candidate now) {
    for (int64_t dim = 0; dim < rank_; ++dim) {
      const GatherBox box = now.box;
      const int64_t part = box.part[dim];
      const int64_t even = EvenPart(loops_[dim].size, box.Extent(dim)) * part / box.Extent(dim);
      for (int64_t extent : {even, part * 5 / 8, part * 3 / 4, part * 7 / 8, part * 5 / 4,
                             part * 3 / 2, part * 7 / 4, loops_[dim].size}) {
        const Candidate other = Try(box, dim, extent);
        if (other.cycles < now.cycles) now = other;
      }
    }
  }

  const LoopNest& loops_;
  const int64_t elem_bytes_;
  const Chip& chip_;
  const int64_t rank_;
  GatherTiling best_{};
  double best_cycles_ = INFINITY;
};

std::string Describe(const GatherSide& side) { return Text("runs of ", side.run_bytes, " bytes"); }

}  // namespace

GatherTiling PlanGather(const LoopNest& loops, int64_t elem_bytes, const Chip& chip) {
  RequireGridRank(loops.size());
  return Search(loops, elem_bytes, chip).Best();
}

std::string Describe(const GatherTiling& tiling) {
  const Sizes part(tiling.part, tiling.part + tiling.rank);
  return Text("gather: ", tiling.tiles, " tiles of ", tiling.part[kLaneAxis], " parts ", part,
              " of ", tiling.elem_bytes, "-byte elements along dimension ", tiling.lane_dim,
              ", read in ", Describe(tiling.in), " and written in ", Describe(tiling.out), " on ",
              tiling.cores, " vector cores");
}

}  // namespace ascend_ops
