// How a convolution is computed, and how it is cut into units of work.
//
// A unit is a box of the output and a range of filter blocks. One thread convolves it into a tile
// in its own scratch memory, a block at a time, pools the tile and stores the result.
#pragma once

#include <string>

#include "ops/convolution/cpu/geometry.h"

namespace ascend_ops::cpu {

enum class Method { kDirect, kDepthwise, kWinograd, kPlanar, kDots };

// What the matrix kernel reads of a row at a time: one channel, or kGrainChannels as floats or as
// pairs of bfloat16. Channels are padded with zeros to whole grains.
enum class Grain { kFloat, kFloats, kPairs };
constexpr int kGrainChannels = 4;
constexpr int WordsOf(Grain grain) {
  return grain == Grain::kFloat ? 1 : grain == Grain::kFloats ? kGrainChannels : kGrainChannels / 2;
}

struct Machine {
  int64_t lanes;
  int64_t block_vectors;  // the widest block that the matrix kernel keeps in registers
  int64_t block_rows;     // and its rows at that width
  int64_t l2_bytes;
  int64_t passes;  // 2 where the processor works on half a vector at a time
};

// Filters computed together. Buffers give them `width` floats a pixel: a whole number of vectors,
// except in the planar method.
struct FilterBlock {
  int64_t group;
  Range filters;
  int64_t width, first_lane;  // the widths of the blocks before it add up to the latter
};

// Cuts an output axis into boxes of whole grains.
struct AxisSplit {
  int64_t grain, parts;

  Range Part(int64_t size, int64_t index) const {
    const Range grains = EvenPart(CeilDiv(size, grain), parts, index);
    return Intersect({grains.begin * grain, grains.size * grain}, {0, size});
  }
};

// A box of the output, the convolution's outputs under it, and a range of blocks.
struct Unit {
  Box out, conv;
  Range blocks;
};

// The box that a tile holds, and the output box that it belongs to. A pool window too large for one
// tile comes in several, and `first` and `last` mark its ends.
struct TilePlace {
  Box out, conv;
  bool first, last;
};

struct Plan {
  // What decides the order of the arithmetic. None of it depends on the thread count.
  Method method;
  WinogradAxis tile_rows, tile_columns;
  Grain grain;
  int64_t slab_channels;  // input channels whose weights are packed and multiplied together
  int64_t chain_terms;    // products summed in registers before joining the total

  int64_t lanes, vector_filters;              // a planar vector holds pixels of one filter
  int64_t block_groups, block_group_filters;  // a depthwise block spans groups, so it sees one
  int64_t blocks_per_group, max_width;

  AxisSplit images, rows, columns;
  int64_t block_parts;
  bool boxes_first;  // a box's units follow each other, rather than a block's
  int workers;
  Extent max_out, max_conv;
  bool splits_windows;          // one pool window is larger than max_conv
  Extent max_tiles, max_chunk;  // Winograd tiles in a unit, and those transformed together
  bool single_chunk;            // every unit is one chunk
  bool shares_weights;          // packed once for all units, rather than by each as it goes
  double cycles;                // the estimate that chose this plan

  int64_t blocks() const { return block_groups * blocks_per_group; }
  int64_t boxes() const { return images.parts * rows.parts * columns.parts; }
  int64_t units() const { return boxes() * block_parts; }
  int64_t slots() const { return tile_rows.slot_count * tile_columns.slot_count; }
  int64_t pieces() const { return tile_rows.piece_count * tile_columns.piece_count; }
  int64_t positions() const { return (tile_rows.outputs + 2) * (tile_columns.outputs + 2); }
  int64_t Padded(int64_t channels) const {
    return grain == Grain::kFloat ? channels : RoundUp(channels, kGrainChannels);
  }
  int64_t Words(int64_t channels) const {
    return Padded(channels) / (grain == Grain::kPairs ? 2 : 1);
  }
  int64_t SlabChannels(const ConvProblem& problem, bool last) const {
    return last ? (problem.group_channels - 1) % slab_channels + 1 : slab_channels;
  }
  // The most blocks of one group in a unit.
  int64_t max_run() const { return std::min(blocks_per_group, CeilDiv(blocks(), block_parts)); }

  Unit UnitAt(const ConvProblem& problem, int64_t index) const;
  // The multiply-adds of vectors that one block takes over a box, roughly.
  double BlockWork(const ConvProblem& problem, const Box& conv) const;

  FilterBlock Block(int64_t index) const {
    const int64_t group = index / blocks_per_group;
    const int64_t group_vectors = CeilDiv(block_group_filters, vector_filters);
    const Range vectors = EvenPart(group_vectors, blocks_per_group, index % blocks_per_group);
    const Range filters = Intersect({vectors.begin * vector_filters, vectors.size * vector_filters},
                                    {0, block_group_filters});
    return {group,
            {group * block_group_filters + filters.begin, filters.size},
            vectors.size * vector_filters,
            (group * group_vectors + vectors.begin) * vector_filters};
  }
};

// Whether the direct or Winograd's method needs no patch of x.
bool ReadsInPlace(const ConvProblem& problem, const Plan& plan);

// Whether the direct method needs no tile before out.
inline bool StoresItself(const ConvProblem& problem) {
  return !problem.pools() && !problem.chooses && problem.out_is_channels_last();
}

// Whether the planar method needs none, for a simple epilogue.
inline bool PlanarMayStore(const ConvProblem& problem) {
  return !problem.pools() && problem.dtype == DType::kFloat32;
}

// The vectors of pixels that it multiplies at a time: enough to hide the multiplier's latency.
constexpr int PlanarVectors(int filters, int block_vectors) {
  return std::max(block_vectors, filters == 1 ? 8 : filters == 2 ? 4 : 1);
}

// Whether it has a kernel of its own for this box of a depthwise layer.
constexpr int kSlideRows = 7;
bool PlanarSlides(const ConvProblem& problem, const Plan& plan, const Extent& conv);

// As JSON, for tests and benchmarks.
std::string Describe(const Plan& plan, int64_t scratch_bytes);

}  // namespace ascend_ops::cpu
