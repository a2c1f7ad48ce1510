// The weight's gradient: for each tap, channel and filter, a sum over the pixels of a batch.
//
// A block is some channels by some filters, and a part is a run of boxes of pixels. One thread sums
// a block over a part, and adds that to the part's own totals. The parts are added up last. None of
// this depends on the thread count.
#pragma once

#include <vector>

#include "ops/convolution/cpu/backward.h"
#include "ops/convolution/cpu/multiply.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {

struct WeightBlock {
  int64_t group;
  Range channels;  // within the group
  Range filters;
};

// A block's sums over some pixels, and where they go.
struct BlockSums {
  const ConvCall& call;  // for the images of `of_sums`
  const FloatImages& of_sums;
  WeightBlock block;
  int64_t chain_terms;
  float* totals;  // of the block's first channel and filter
  int64_t channel_pitch, tap_pitch;

  ASCEND_OPS_INLINE void Add(int64_t channel, int64_t tap, int64_t lane, Floats sums) const {
    float* const at = totals + channel * channel_pitch + tap * tap_pitch + lane;
    const int64_t count = block.filters.size - lane;
    count >= kLanes ? Store(at, Load(at) + sums)
                    : StoreFirst(at, LoadFirst(at, count) + sums, count);
  }
};

// Winograd's method, transposed: a tile of x times a tile of the sums' gradient at each position.
class TiledWeightSums {
 public:
  static constexpr int kOutputs = 4;

  // `plan` has the tiles, and the most of them that are transformed together.
  TiledWeightSums(const ConvProblem& problem, const Plan& plan, int64_t channels, int64_t filters,
                  Arena& arena);

  void Accumulate(const BlockSums& to, const Box& tiles, bool is_first);
  // Adds nothing, and returns false, unless all sums are finite: the transforms spread inf and NaN.
  bool Finish(const BlockSums& to) const;

 private:
  void TransformSums(const BlockSums& to, const Box& tiles) const;

  const Plan& plan_;
  int64_t tile_pitch_, products_offset_, sums_offset_, slot_pitch_;
  // For each slot: the inputs [tile][channel], the products [panel][channel][filter] and, in a
  // position's first slot, the sums' gradient [panel][tile][filter].
  float* slots_;
  float *patch_, *zeros_, *peaks_;
  int64_t *channel_offsets_, *tile_offsets_;
};

// Plain sums: on the matrix kernel or, for groups too narrow for it, with a filter in each lane.
class DirectWeightSums {
 public:
  DirectWeightSums(const ConvProblem& problem, bool by_lanes, int64_t channels, int64_t filters,
                   Arena& arena);

  const Extent& most_pixels() const { return most_; }
  void Accumulate(const BlockSums& to, const Box& pixels, bool is_first);
  void Finish(const BlockSums& to) const;

 private:
  void MultiplyPanels(const BlockSums& to, const Box& pixels, bool is_first);
  void MultiplyLanes(const BlockSums& to, const Box& pixels, bool is_first);

  bool by_lanes_;
  Extent most_;
  float *patch_, *panel_, *products_;  // the last is [panel][tap][channel][filter]
  int64_t *pixel_offsets_, *row_offsets_;
};

class WeightGradient {
 public:
  WeightGradient(const ConvCall& forward, const TensorView& out, int64_t most_images, Arena& arena);

  void Add(const FloatImages& of_sums, Range images);
  void Finish() const;

 private:
  struct Worker {
    DirectWeightSums direct;
    std::optional<TiledWeightSums> tiled;
  };

  int64_t GroupFilters() const;
  int64_t Blocks() const;
  WeightBlock Block(int64_t index) const;
  BoxGrid Boxes(int64_t images) const;
  void SumPart(Worker& worker, const BlockSums& to, const BoxGrid& boxes, Range part) const;

  const ConvCall& forward_;
  const TensorView& out_;
  Plan plan_{};  // of the tiles, if it uses them
  bool by_lanes_, is_first_ = true;
  int64_t block_channels_, block_filters_, parts_, chain_terms_;
  int64_t pitch_, part_floats_;
  float* totals_;  // [part][channel and tap, in the order of `out`][filter]
  std::vector<Worker> workers_;
};

// A block's filters are multiplied in panels, each as wide as the matrix kernel allows.
class Panels {
 public:
  explicit Panels(int64_t filters, int64_t most_vectors = kBlockVectors)
      : vectors_(CeilDiv(filters, kLanes)), count_(CeilDiv(vectors_, most_vectors)) {}
  int64_t count() const { return count_; }
  // In lanes.
  Range operator[](int64_t index) const {
    const Range vectors = EvenPart(vectors_, count_, index);
    return {vectors.begin * kLanes, vectors.size * kLanes};
  }

 private:
  int64_t vectors_, count_;
};

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
