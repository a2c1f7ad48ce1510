// The four ways to convolve a box of pixels. Each is one worker's state, and has the same calls:
//
//   the constructor     takes the worker's scratch memory from an arena, and touches none of it;
//   SlabRows            rows of packed weights per input channel;
//   PackSlab            packs a block's weights for one slab of input channels;
//   Prepare(conv, run)  reads the input for a box, and for a run of blocks in one group;
//   Convolve(block)     then returns the box's tile, without bias;
//   Consumer            is what turns such a tile into output.
#pragma once

#include "cpu/memory.h"
#include "ops/convolution/cpu/headroom.h"
#include "ops/convolution/cpu/lookahead.h"
#include "ops/convolution/cpu/pack.h"
#include "ops/convolution/cpu/plan.h"
#include "ops/convolution/cpu/pool.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {

// Every block's packed slabs, or nothing if each unit packs its own.
struct SharedWeights {
  float* data = nullptr;
  int64_t block_floats = 0, slab_rows = 0;

  float* Slab(int64_t block, int64_t width, int64_t first_channel) const {
    return data + block * block_floats + first_channel * slab_rows * width;
  }
};

// A matrix product of the weights with pixels that are addressed in place in a padded patch.
class Direct {
 public:
  using Consumer = Pool;

  Direct(const ConvCall& call, const Plan& plan, const SharedWeights& shared, Lookahead& lookahead,
         Arena& arena);

  static int64_t SlabRows(const ConvProblem& problem, const Plan&) { return problem.taps(); }
  void PackSlab(const FilterBlock& block, Range channels, float* to) const;
  void Prepare(const Box& conv, Range run);
  float* Convolve(int64_t block);

 private:
  const ConvCall& call_;
  const Plan& plan_;
  SharedWeights shared_;
  Lookahead& lookahead_;
  int64_t pixels_ = 0, channel_pitch_ = 0;
  float *patch_, *slab_, *tile_;
  int64_t *pixel_offsets_, *tap_offsets_;
};

// For groups too narrow to fill a vector. A block is one vector of filters from several groups, and
// each lane multiplies its own group's input.
class Depthwise {
 public:
  using Consumer = Pool;

  Depthwise(const ConvCall& call, const Plan& plan, const SharedWeights& shared,
            Lookahead& lookahead, Arena& arena);

  static int64_t SlabRows(const ConvProblem& problem, const Plan&) { return problem.taps(); }
  void PackSlab(const FilterBlock& block, Range channels, float* to) const;
  void Prepare(const Box& conv, Range run);
  float* Convolve(int64_t block);

 private:
  const ConvCall& call_;
  const Plan& plan_;
  SharedWeights shared_;
  Lookahead& lookahead_;
  Box conv_{};
  Patch patch_shape_{};
  float *patch_, *slab_, *tile_;
  int64_t *pixel_offsets_, *tap_offsets_;
};

// Each lane is a pixel of a row, so NCHW needs no transposes and few filters leave no lane idle.
class Planar {
 public:
  using Consumer = PlanePool;

  Planar(const ConvCall& call, const Plan& plan, const SharedWeights& shared, Lookahead& lookahead,
         Arena& arena);

  static int64_t SlabRows(const ConvProblem& problem, const Plan&) { return problem.taps(); }
  void PackSlab(const FilterBlock& block, Range channels, float* to) const;
  void Prepare(const Box& conv, Range run);
  PlaneTile Convolve(int64_t block);

 private:
  const ConvCall& call_;
  const Plan& plan_;
  Lookahead& lookahead_;
  Box conv_{};
  int64_t row_pitch_ = 0, phase_pitch_ = 0, image_pitch_ = 0;
  float *patch_, *weights_, *tile_;
  int64_t* tap_offsets_;
};

// F(m x m, 3 x 3), with m = 2 or 4: one matrix product per slot, over a chunk of tiles.
class Winograd {
 public:
  using Consumer = Pool;

  Winograd(const ConvCall& call, const Plan& plan, const SharedWeights& shared,
           Lookahead& lookahead, Arena& arena);

  static int64_t SlabRows(const ConvProblem&, const Plan& plan) { return plan.slots(); }
  void PackSlab(const FilterBlock& block, Range channels, float* to);
  void Prepare(const Box& conv, Range run);
  float* Convolve(int64_t block);
  const Peaks& peaks() const { return peaks_; }

 private:
  void TransformInput(const Box& chunk);
  void ConvolveChunk(int64_t block, float* tile);
  void FetchSlabAfter(int64_t block, Range channels);
  void MultiplySlots(int64_t block);
  float* TileOf(int64_t block) const;

  const ConvCall& call_;
  const Plan& plan_;
  SharedWeights shared_;
  Lookahead& lookahead_;
  Peaks peaks_;
  Box conv_{}, chunk_{};
  Range run_{};
  int64_t slot_pitch_, position_pitch_;
  float *patch_, *inputs_, *products_, *filters_, *slab_, *tiles_;
};

// Fills the two tables through which a patch is read as a matrix of pixels by (channel, tap).
// Pitches are in floats.
struct PatchPitches {
  int64_t image, channel, pixel;
};
void FillPatchOffsets(const ConvProblem& problem, const Box& conv, const Patch& patch,
                      const PatchPitches& pitches, int64_t channels, int64_t* pixel_offsets,
                      int64_t* tap_offsets);

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
