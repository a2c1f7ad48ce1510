// The three ways to convolve a box of pixels. Each is one worker's state, and has the same calls:
//
//   the constructor     takes the worker's scratch memory from an arena, and touches none of it;
//   SlabRows            rows of packed weights per input channel;
//   PackSlab            packs a block's weights for one slab of input channels;
//   Prepare(conv, run)  reads the input for a box, and for a run of blocks in one group;
//   Convolve(block)     then returns a tile: `width` floats for each pixel of the box, without
//   bias.
#ifndef ASCEND_OPS_OPS_CONV2D_MAXPOOL_CPU_METHODS_H_
#define ASCEND_OPS_OPS_CONV2D_MAXPOOL_CPU_METHODS_H_

#include "cpu/memory.h"
#include "ops/conv2d_maxpool/cpu/pack.h"
#include "ops/conv2d_maxpool/cpu/plan.h"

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
  Direct(const ConvCall& call, const Plan& plan, const SharedWeights& shared, Arena& arena)
      : Direct(call, plan, shared, plan.max_conv, arena) {}
  Direct(const ConvCall& call, const Plan& plan, const SharedWeights& shared,
         const Extent& max_conv, Arena& arena);

  static int64_t SlabRows(const ConvProblem& problem, const Plan&) { return problem.taps(); }
  void PackSlab(const FilterBlock& block, Range channels, float* to) const;
  void Prepare(const Box& conv, Range run);
  float* Convolve(int64_t block);

 private:
  const ConvCall& call_;
  const Plan& plan_;
  SharedWeights shared_;
  int64_t slab_channels_;
  int64_t pixels_ = 0, channel_pitch_ = 0;
  float *patch_, *slab_, *tile_;
  int64_t *pixel_offsets_, *tap_offsets_;
};

// For groups too narrow to fill a vector. A block is one vector of filters from several groups, and
// each lane multiplies its own group's input.
class Depthwise {
 public:
  Depthwise(const ConvCall& call, const Plan& plan, const SharedWeights& shared, Arena& arena);

  static int64_t SlabRows(const ConvProblem& problem, const Plan&) { return problem.taps(); }
  void PackSlab(const FilterBlock& block, Range channels, float* to) const;
  void Prepare(const Box& conv, Range run);
  float* Convolve(int64_t block);

 private:
  const ConvCall& call_;
  const Plan& plan_;
  SharedWeights shared_;
  Box conv_{};
  Patch patch_shape_{};
  float *patch_, *slab_, *tile_;
  int64_t *pixel_offsets_, *tap_offsets_;
};

// F(m x m, 3 x 3), with m = 2 or 4: one matrix product per slot, over a chunk of tiles.
class Winograd {
 public:
  Winograd(const ConvCall& call, const Plan& plan, const SharedWeights& shared, Arena& arena);

  static int64_t SlabRows(const ConvProblem&, const Plan& plan) { return plan.slots(); }
  void PackSlab(const FilterBlock& block, Range channels, float* to) const;
  void Prepare(const Box& conv, Range run);
  float* Convolve(int64_t block);

 private:
  void TransformInput(const Box& chunk);
  void ConvolveChunk(int64_t block, float* tile);
  void MultiplySlots(int64_t block);
  void RedoNonFinite(int64_t block, float* tile);
  float* TileOf(int64_t block) const;

  const ConvCall& call_;
  const Plan& plan_;
  SharedWeights shared_;
  Direct fallback_;
  Box conv_{}, chunk_{};
  Range run_{};
  bool all_finite_ = true;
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

#endif  // ASCEND_OPS_OPS_CONV2D_MAXPOOL_CPU_METHODS_H_
