// x -> a padded patch of all the group's channels (L2) -> times one slab of weights (L1) at a time
// -> the tile (L2). The patch keeps x's layout, so filling it takes no transposes.
#include "ops/convolution/cpu/methods.h"
#include "ops/convolution/cpu/multiply.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {
namespace {

// Less than a line is left unpadded, so that the pixels of a thin image stay close.
int64_t SpreadPitch(int64_t floats) { return floats < 16 ? floats : OddLinesFloats(floats); }

}  // namespace

void FillPatchOffsets(const ConvProblem& problem, const Box& conv, const Patch& patch,
                      const PatchPitches& pitches, int64_t channels, int64_t* pixel_offsets,
                      int64_t* tap_offsets) {
  const int64_t row_pitch = patch.columns.size() * pitches.pixel;
  const int64_t columns = conv.columns.size, out_pitch = patch.columns.out_pitch * pitches.pixel;
  for (int64_t image = 0; image < conv.images.size; ++image) {
    for (int64_t row = 0; row < conv.rows.size; ++row) {
      const int64_t start = image * pitches.image + row * patch.rows.out_pitch * row_pitch;
      for (int64_t column = 0; column < columns; ++column)
        *pixel_offsets++ = start + column * out_pitch;
    }
  }
  for (int64_t channel = 0; channel < channels; ++channel) {
    for (int64_t row = 0; row < problem.rows.taps; ++row) {
      for (int64_t column = 0; column < problem.columns.taps; ++column) {
        *tap_offsets++ = channel * pitches.channel + row * patch.rows.tap_pitch * row_pitch +
                         column * patch.columns.tap_pitch * pitches.pixel;
      }
    }
  }
}

Direct::Direct(const ConvCall& call, const Plan& plan, const SharedWeights& shared,
               Lookahead& lookahead, Arena& arena)
    : call_(call), plan_(plan), shared_(shared), lookahead_(lookahead) {
  const Extent& max_conv = plan.max_conv;
  const ConvProblem& problem = call.problem;
  const int64_t patch_pixels = max_conv.images *
                               PatchSizeBound(problem.rows, max_conv.rows, kRowPatchGain) *
                               PatchSizeBound(problem.columns, max_conv.columns, kColumnPatchGain);
  const int64_t slab_depth = plan.slab_channels * problem.taps();
  patch_ = arena.Take<float>(problem.x_is_channels_last()
                                 ? patch_pixels * SpreadPitch(problem.group_channels)
                                 : problem.group_channels * SpreadPitch(patch_pixels));
  slab_ = arena.Take<float>(shared.slab_rows ? 0 : slab_depth * plan.max_width);
  tile_ = arena.Take<float>(max_conv.count() * plan.max_width);
  pixel_offsets_ = arena.Take<int64_t>(max_conv.count());
  tap_offsets_ = arena.Take<int64_t>(slab_depth);
}

void Direct::PackSlab(const FilterBlock& block, Range channels, float* to) const {
  PackFilters(call_, block.filters, channels, to, block.width);
}

void Direct::Prepare(const Box& conv, Range run) {
  const ConvProblem& problem = call_.problem;
  const Range channels{plan_.Block(run.begin).group * problem.group_channels,
                       problem.group_channels};
  Patch patch{0, PatchFor(problem.rows, conv.rows, kRowPatchGain),
              PatchFor(problem.columns, conv.columns, kColumnPatchGain)};
  const bool by_pixel = problem.x_is_channels_last();
  const int64_t pixel_pitch = by_pixel ? SpreadPitch(channels.size) : 1;
  pixels_ = conv.count();
  channel_pitch_ = by_pixel ? 1 : SpreadPitch(conv.images.size * patch.pixels());
  const PatchPitches pitches{patch.pixels() * pixel_pitch, channel_pitch_, pixel_pitch};
  FillPatchOffsets(problem, conv, patch, pitches, plan_.slab_channels, pixel_offsets_,
                   tap_offsets_);
  for (int64_t image = 0; image < conv.images.size; ++image) {
    patch.image = conv.images.begin + image;
    float* to = patch_ + image * pitches.image;
    if (by_pixel) {
      PackPixels(call_, patch, channels, to, pixel_pitch);
    } else {
      PackPlanes(call_, patch, channels, to, channel_pitch_);
    }
  }
}

float* Direct::Convolve(int64_t index) {
  const ConvProblem& problem = call_.problem;
  const FilterBlock block = plan_.Block(index);
  for (int64_t first = 0; first < problem.group_channels; first += plan_.slab_channels) {
    const Range channels = Intersect({first, plan_.slab_channels}, {0, problem.group_channels});
    float* slab = shared_.data ? shared_.Slab(index, block.width, first) : slab_;
    if (!shared_.data) PackSlab(block, channels, slab);
    const int64_t depth = channels.size * problem.taps();
    for (int64_t k = 0; k < depth; k += plan_.chain_terms) {
      const GatheredMatrix pixels{patch_ + first * channel_pitch_, pixel_offsets_, tap_offsets_ + k,
                                  pixels_, std::min(plan_.chain_terms, depth - k)};
      Multiply(pixels, slab + k * block.width, block.width, tile_, first > 0 || k > 0,
               shared_.data != nullptr, lookahead_);
    }
  }
  return tile_;
}

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
