// x, in place or as a padded patch of the group's channels (L2) -> times one slab of weights at a
// time -> out, or the tile where a pool or a transpose must follow.
#include "ops/convolution/cpu/methods.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {
namespace {

// Less than a line is left unpadded, so that the pixels of a thin image stay close.
int64_t SpreadPitch(int64_t floats) { return floats < 16 ? floats : OddLinesFloats(floats); }

bool PacksByPixel(const ConvProblem& problem, const Plan& plan) {
  return plan.grain != Grain::kFloat || problem.x_is_channels_last();
}

}  // namespace

int64_t BoxPatchFloats(const ConvProblem& problem, const Plan& plan, const Extent& most,
                       int64_t channels) {
  const int64_t pixels = most.images * PatchSizeBound(problem.rows, most.rows, kRowPatchGain) *
                         PatchSizeBound(problem.columns, most.columns, kColumnPatchGain);
  return PacksByPixel(problem, plan) ? pixels * SpreadPitch(plan.Words(channels))
                                     : channels * SpreadPitch(pixels);
}

BoxPitches PackBox(const ConvCall& call, const Plan& plan, const Box& conv, Range channels,
                   float* patches) {
  const ConvProblem& problem = call.problem;
  Patch patch{0, PatchFor(problem.rows, conv.rows, kRowPatchGain),
              PatchFor(problem.columns, conv.columns, kColumnPatchGain)};
  const bool by_pixel = PacksByPixel(problem, plan);
  const int64_t words = plan.Words(channels.size), pixel = by_pixel ? SpreadPitch(words) : 1;
  const int64_t plane = by_pixel ? 1 : SpreadPitch(conv.images.size * patch.pixels());
  for (int64_t image = 0; image < conv.images.size; ++image) {
    patch.image = conv.images.begin + image;
    float* to = patches + image * patch.pixels() * pixel;
    if (plan.grain == Grain::kPairs) {
      PackPairs(call, patch, channels, to, pixel);
    } else if (by_pixel) {
      PackPixels(call, patch, channels, to, pixel);
    } else {
      PackPlanes(call, patch, channels, to, plane);
    }
  }
  const int64_t column = 4 * pixel, row = patch.columns.size() * column;
  return {
      {patch.pixels() * column, 0, patch.rows.out_pitch * row, patch.columns.out_pitch * column},
      {0, plan.grain == Grain::kPairs ? 2 : 4 * plane, patch.rows.tap_pitch * row,
       patch.columns.tap_pitch * column}};
}

void FillPixelOffsets(const Box& conv, const Strides& pitches, int64_t* offsets) {
  for (int64_t image = 0; image < conv.images.size; ++image) {
    for (int64_t row = 0; row < conv.rows.size; ++row) {
      const int64_t start = image * pitches.image + row * pitches.row, step = pitches.column;
      for (int64_t column = 0; column < conv.columns.size; ++column) {
        *offsets++ = start + column * step;
      }
    }
  }
}

void FillTapOffsets(const ConvProblem& problem, int64_t channels, const Strides& pitches,
                    bool by_tap, int64_t* offsets) {
  const int64_t tap_step = by_tap ? channels : 1, channel_step = by_tap ? 1 : problem.taps();
  for (int64_t row = 0; row < problem.rows.taps; ++row) {
    for (int64_t column = 0; column < problem.columns.taps; ++column, offsets += tap_step) {
      const int64_t start = row * pitches.row + column * pitches.column, step = pitches.channel;
      for (int64_t i = 0; i < channels; ++i) offsets[i * channel_step] = start + i * step;
    }
  }
}

Direct::Direct(const ConvCall& call, const Plan& plan, const SharedWeights& shared,
               Lookahead& lookahead, Arena& arena)
    : call_(call), plan_(plan), shared_(shared), lookahead_(lookahead) {
  const Extent& max_conv = plan.max_conv;
  const ConvProblem& problem = call.problem;
  const int64_t slab_depth = plan.Padded(plan.slab_channels) * problem.taps();
  patch_ = arena.Take<float>(ReadsInPlace(problem, plan)
                                 ? 0
                                 : BoxPatchFloats(problem, plan, max_conv, problem.group_channels));
  slab_ = arena.Take<float>(
      plan.shares_weights && plan.grain != Grain::kPairs ? 0 : slab_depth * plan.max_width);
  tile_ = arena.Take<float>(max_conv.count() * plan.max_width);
  pixel_offsets_ = arena.Take<int64_t>(max_conv.count());
  for (int64_t*& offsets : grain_offsets_) offsets = arena.Take<int64_t>(slab_depth);
}

void Direct::PackSlab(const FilterBlock& block, Range channels, float* to) const {
  const int64_t width = block.width, taps = call_.problem.taps();
  if (plan_.grain == Grain::kFloat) {
    return PackFilters(call_, block.filters, channels, to, taps * width, width);
  }
  const int64_t depth = plan_.Padded(channels.size);
  float* const floats = plan_.grain == Grain::kPairs ? slab_ : to;
  PackFilters(call_, block.filters, channels, floats, width, depth * width);
  for (int64_t tap = 0; tap < taps && depth > channels.size; ++tap) {
    float* const rows = floats + tap * depth * width;
    std::fill(rows + channels.size * width, rows + depth * width, 0.0f);
  }
  for (int64_t row = 0; plan_.grain == Grain::kPairs && row < taps * depth / 2; ++row) {
    for (int64_t i = 0; i < width; i += kLanes) {
      const float* const even = floats + 2 * row * width + i;
      StoreBits(to + row * width + i, LoadBits<Words>(even) >> 16 | LoadBits<Words>(even + width));
    }
  }
}

void Direct::Prepare(const Box& conv, Range run) {
  const ConvProblem& problem = call_.problem;
  const Axis &down = problem.rows, &across = problem.columns;
  const Range channels{plan_.Block(run.begin).group * problem.group_channels,
                       problem.group_channels};
  if (conv == conv_ && channels.begin == first_channel_) return;
  const bool is_alike = conv.extent() == conv_.extent();
  conv_ = conv;
  first_channel_ = channels.begin;

  BoxPitches pitches;
  if (ReadsInPlace(problem, plan_)) {
    const int64_t bytes = problem.element_bytes();
    const Strides x{bytes * problem.x.image, bytes * problem.x.channel, bytes * problem.x.row,
                    bytes * problem.x.column};
    pitches = {{x.image, 0, down.stride * x.row, across.stride * x.column},
               {0, x.channel, down.dilation * x.row, across.dilation * x.column}};
    data_ = static_cast<const char*>(call_.x) + conv.images.begin * x.image +
            channels.begin * x.channel + conv.rows.begin * pitches.pixels.row +
            conv.columns.begin * pitches.pixels.column;
  } else {
    pitches = PackBox(call_, plan_, conv, channels, patch_);
    data_ = reinterpret_cast<const char*>(patch_);
  }
  if (is_alike) return;
  channel_bytes_ = pitches.taps.channel;
  FillPixelOffsets(conv, pitches.pixels, pixel_offsets_);
  const int64_t grain_channels = plan_.Padded(1);
  pitches.taps.channel *= grain_channels;
  for (const bool last : {false, true}) {
    FillTapOffsets(problem, CeilDiv(plan_.SlabChannels(problem, last), grain_channels),
                   pitches.taps, plan_.grain != Grain::kFloat, grain_offsets_[last]);
  }
}

float* Direct::Convolve(int64_t index) {
  const ConvProblem& problem = call_.problem;
  const FilterBlock block = plan_.Block(index);
  const bool stores = StoresItself(problem) && !call_.scales && !HasPlanarResidual(call_);
  for (int64_t first = 0; first < problem.group_channels; first += plan_.slab_channels) {
    const Range channels = Intersect({first, plan_.slab_channels}, {0, problem.group_channels});
    const bool last = channels.end() == problem.group_channels;
    float* slab = shared_.data ? shared_.Slab(block, plan_.Words(first)) : slab_;
    if (!shared_.data) PackSlab(block, channels, slab);
    const int64_t depth = plan_.Words(channels.size) * problem.taps();
    Product product{{data_ + first * channel_bytes_, pixel_offsets_, grain_offsets_[last],
                     conv_.count(), depth / WordsOf(plan_.grain), plan_.grain},
                    slab,
                    block.width,
                    CeilDiv(plan_.chain_terms, plan_.Padded(1)),
                    tile_,
                    first > 0,
                    nullptr,
                    shared_.After(slab, depth * block.width),
                    {}};
    if (!last || !stores) {
      Multiply(product, lookahead_);
      continue;
    }
    ForEachRun(call_, conv_, [&](int64_t image, int64_t row, Range pixels) {
      const Destination to = DestinationAt(call_, block.filters, image, row, conv_.columns.begin);
      product.a.row_offsets = pixel_offsets_ + pixels.begin;
      product.a.rows = pixels.size;
      product.sums = tile_ + pixels.begin * block.width;
      product.destination = &to;
      Multiply(product, lookahead_);
      product.next_panel = {};
    });
  }
  return stores ? nullptr : tile_;
}

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
