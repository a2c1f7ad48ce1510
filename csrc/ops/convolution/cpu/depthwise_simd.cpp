// x -> a patch with one vector per pixel and channel of a group, each lane from its filter's own
// group -> lane-wise products with the weights -> the tile.
#include "ops/convolution/cpu/methods.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {
namespace {

constexpr int kStripPixels = 8;

template <int kPixels>
ASCEND_OPS_INLINE void MultiplyLanes(const float* patch, const int64_t* pixel_offsets,
                                     const int64_t* tap_offsets, int64_t depth,
                                     const float* weights, float* tile, bool accumulate) {
  const float* pixels[kPixels];
  Floats sums[kPixels];
  ASCEND_OPS_UNROLL
  for (int i = 0; i < kPixels; ++i) {
    pixels[i] = Opaque(patch + pixel_offsets[i]);
    sums[i] = Floats{};
  }
  for (int64_t k = 0; k < depth; ++k) {
    const Floats weight = Load(weights + k * kLanes);
    ASCEND_OPS_UNROLL
    for (int i = 0; i < kPixels; ++i) {
      sums[i] = MulAdd(Load(pixels[i] + tap_offsets[k]), weight, sums[i]);
    }
  }
  ASCEND_OPS_UNROLL
  for (int i = 0; i < kPixels; ++i) {
    Store(tile + i * kLanes, accumulate ? sums[i] + Load(tile + i * kLanes) : sums[i]);
  }
}

void MultiplyImage(const float* patch, const int64_t* pixel_offsets, int64_t pixels,
                   const int64_t* tap_offsets, int64_t depth, const float* weights, float* tile,
                   bool accumulate, Lookahead& lookahead) {
  int64_t i = 0;
  for (; i + kStripPixels <= pixels; i += kStripPixels) {
    lookahead.Advance(depth * kStripPixels);
    MultiplyLanes<kStripPixels>(patch, pixel_offsets + i, tap_offsets, depth, weights,
                                tile + i * kLanes, accumulate);
  }
  for (; i < pixels; ++i) {
    MultiplyLanes<1>(patch, pixel_offsets + i, tap_offsets, depth, weights, tile + i * kLanes,
                     accumulate);
  }
}

}  // namespace

Depthwise::Depthwise(const ConvCall& call, const Plan& plan, const SharedWeights& shared,
                     Lookahead& lookahead, Arena& arena)
    : call_(call), plan_(plan), shared_(shared), lookahead_(lookahead) {
  const ConvProblem& problem = call.problem;
  const Extent& most = plan.max_conv;
  const int64_t patch_pixels = PatchSizeBound(problem.rows, most.rows, kRowPatchGain) *
                               PatchSizeBound(problem.columns, most.columns, kColumnPatchGain);
  const int64_t slab_depth = plan.slab_channels * problem.taps();
  patch_ = arena.Take<float>(plan.slab_channels * patch_pixels * kLanes);
  slab_ = arena.Take<float>(slab_depth * kLanes);
  tile_ = arena.Take<float>(most.count() * kLanes);
  pixel_offsets_ = arena.Take<int64_t>(most.rows * most.columns);
  tap_offsets_ = arena.Take<int64_t>(slab_depth);
}

void Depthwise::PackSlab(const FilterBlock& block, Range channels, float* to) const {
  PackFilters(call_, block.filters, channels, to, call_.problem.taps() * kLanes, kLanes);
}

void Depthwise::Prepare(const Box& conv, Range) {
  const ConvProblem& problem = call_.problem;
  conv_ = conv;
  patch_shape_ = {0, PatchFor(problem.rows, conv.rows, kRowPatchGain),
                  PatchFor(problem.columns, conv.columns, kColumnPatchGain)};
  const PatchAxis &rows = patch_shape_.rows, &columns = patch_shape_.columns;
  const int64_t row = columns.size() * kLanes;
  FillPixelOffsets({{0, 1}, conv.rows, conv.columns},
                   {0, 0, rows.out_pitch * row, columns.out_pitch * kLanes}, pixel_offsets_);
  FillTapOffsets(problem, plan_.slab_channels,
                 {0, rows.size() * row, rows.tap_pitch * row, columns.tap_pitch * kLanes},
                 /*by_tap=*/false, tap_offsets_);
}

float* Depthwise::Convolve(int64_t index) {
  const ConvProblem& problem = call_.problem;
  const FilterBlock block = plan_.Block(index);
  const int64_t pixels = conv_.rows.size * conv_.columns.size;
  int64_t group_starts[kLanes];
  for (int64_t lane = 0; lane < block.filters.size; ++lane) {
    group_starts[lane] =
        (block.filters.begin + lane) / problem.group_filters * problem.group_channels;
  }
  for (int64_t first = 0; first < problem.group_channels; first += plan_.slab_channels) {
    const Range channels = Intersect({first, plan_.slab_channels}, {0, problem.group_channels});
    const int64_t depth = channels.size * problem.taps();
    float* slab = shared_.data ? shared_.Slab(block, first) : slab_;
    if (!shared_.data) PackSlab(block, channels, slab);
    for (int64_t image = 0; image < conv_.images.size; ++image) {
      patch_shape_.image = conv_.images.begin + image;
      for (int64_t i = 0; i < channels.size; ++i) {
        LaneChannels lanes;
        lanes.count = block.filters.size;
        for (int64_t lane = 0; lane < lanes.count; ++lane) {
          lanes.channels[lane] = group_starts[lane] + first + i;
        }
        PackLanes(call_, patch_shape_, lanes, patch_ + i * patch_shape_.pixels() * kLanes);
      }
      for (int64_t k = 0; k < depth; k += plan_.chain_terms) {
        MultiplyImage(patch_, pixel_offsets_, pixels, tap_offsets_ + k,
                      std::min(plan_.chain_terms, depth - k), slab + k * kLanes,
                      tile_ + image * pixels * kLanes, first > 0 || k > 0, lookahead_);
      }
    }
  }
  return tile_;
}

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
