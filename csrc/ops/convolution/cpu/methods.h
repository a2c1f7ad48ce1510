// The ways to convolve a box of pixels. Each is one worker's state, and has the same calls:
//
//   the constructor     takes the worker's scratch memory from an arena, and touches none of it;
//   PackSlab            packs a block's weights for one slab of input channels;
//   Prepare(conv, run)  reads the input for a box, and for a run of blocks in one group;
//   Convolve(block)     then returns the box's tile, without bias, or null if it wrote out;
//   Consumer            is what turns such a tile into output.
#pragma once

#include "cpu/memory.h"
#include "cpu/processor.h"
#include "ops/convolution/cpu/headroom.h"
#include "ops/convolution/cpu/multiply.h"
#include "ops/convolution/cpu/pack.h"
#include "ops/convolution/cpu/plan.h"
#include "ops/convolution/cpu/pool.h"
#include "ops/convolution/cpu/sums.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {

// Every block's packed slabs, or nothing if each unit packs its own.
struct SharedWeights {
  float* data = nullptr;
  int64_t floats = 0, words = 0;  // of a filter's channels
  int64_t slab_rows = 0;          // for each word

  float* Slab(const FilterBlock& block, int64_t first_word) const {
    return data + (block.first_lane * words + first_word * block.width) * slab_rows;
  }

  // What most likely follows a panel of this size.
  Stream After(const float* panel, int64_t size) const {
    if (floats == 0 || size == floats) return {};
    return {panel + size < data + floats ? panel + size : data, size * int64_t{sizeof(float)}};
  }
};

// A matrix product of the weights with pixels that are addressed where they lie.
class Direct {
 public:
  using Consumer = Pool;

  Direct(const ConvCall& call, const Plan& plan, const SharedWeights& shared, Lookahead& lookahead,
         Arena& arena);

  void PackSlab(const FilterBlock& block, Range channels, float* to) const;
  void Prepare(const Box& conv, Range run);
  float* Convolve(int64_t block);

 private:
  const ConvCall& call_;
  const Plan& plan_;
  const SharedWeights& shared_;
  Lookahead& lookahead_;
  Box conv_{};
  int64_t first_channel_ = 0, channel_bytes_ = 0;
  const char* data_ = nullptr;
  float *patch_, *slab_, *tile_;
  int64_t *pixel_offsets_, *grain_offsets_[2];  // of a whole slab, and of the last
};

// For 1x1 filters over so few pixels that reading the weights takes longer than multiplying them.
class Dots {
 public:
  using Consumer = Pool;

  Dots(const ConvCall& call, const Plan& plan, const SharedWeights& shared, Lookahead& lookahead,
       Arena& arena);

  void PackSlab(const FilterBlock&, Range, float*) const {}
  void Prepare(const Box& conv, Range run);
  float* Convolve(int64_t block);

 private:
  const ConvCall& call_;
  const Plan& plan_;
  Box conv_{};
  int64_t first_channel_ = 0, pitch_;
  float *patch_, *tile_;
};

// For groups too narrow to fill a vector. A block is one vector of filters from several groups, and
// each lane multiplies its own group's input.
class Depthwise {
 public:
  using Consumer = Pool;

  Depthwise(const ConvCall& call, const Plan& plan, const SharedWeights& shared,
            Lookahead& lookahead, Arena& arena);

  void PackSlab(const FilterBlock& block, Range channels, float* to) const;
  void Prepare(const Box& conv, Range run);
  float* Convolve(int64_t block);

 private:
  const ConvCall& call_;
  const Plan& plan_;
  const SharedWeights& shared_;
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

// F(m x m, 3 x 3), with m = 2, 4 or 6: one matrix product per position, over a chunk of tiles.
class Winograd {
 public:
  using Consumer = Pool;

  Winograd(const ConvCall& call, const Plan& plan, const SharedWeights& shared,
           Lookahead& lookahead, Arena& arena);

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
  const SharedWeights& shared_;
  Lookahead& lookahead_;
  Peaks peaks_;
  Box conv_{}, chunk_{};
  Range run_{};
  int64_t tile_pitch_, slot_pitch_, position_pitch_;
  float *patch_, *zeros_, *inputs_, *products_, *filters_, *slab_, *tiles_;
  int64_t *tile_offsets_, *grain_offsets_[2];  // of a whole slab, and of the last
};

// In bytes: from output to output, and from tap to tap.
struct BoxPitches {
  Strides pixels, taps;
};

// Copies the inputs under a box of outputs, in the form that the plan's grain needs.
BoxPitches PackBox(const ConvCall& call, const Plan& plan, const Box& conv, Range channels,
                   float* patches);
int64_t BoxPatchFloats(const ConvProblem& problem, const Plan& plan, const Extent& most,
                       int64_t channels);

// The two tables through which pixels are read as a matrix. Its columns are in the order (channel,
// tap), or with `by_tap` the reverse.
void FillPixelOffsets(const Box& conv, const Strides& pitches, int64_t* offsets);
void FillTapOffsets(const ConvProblem& problem, int64_t channels, const Strides& pitches,
                    bool by_tap, int64_t* offsets);

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
