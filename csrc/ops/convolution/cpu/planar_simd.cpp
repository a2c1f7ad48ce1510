// x -> padded planes, one per channel and phase (L2) -> times a few filters -> their planes (L1).
//
// A plane is taken as one long row, so a tap is a fixed offset and narrow images fill vectors too.
// The sums that this yields for the halo's columns are never used.
#include <array>

#include "ops/convolution/cpu/methods.h"
#include "ops/convolution/cpu/multiply.h"
#include "ops/convolution/cpu/sums.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {
namespace {

constexpr int64_t kPanelPixels = kBlockVectors * kLanes;

// The floats of a plane that holds `rows` of `row_pitch`, and that a whole panel can read.
int64_t PlanePitch(const ConvProblem& problem, int64_t rows, int64_t row_pitch) {
  const int64_t reach = Halo(problem.rows) * row_pitch + Halo(problem.columns);
  return OddLinesFloats(std::max((rows + Halo(problem.rows)) * row_pitch, reach + kPanelPixels));
}

int64_t TilePitch(int64_t rows, int64_t row_pitch) {
  return OddLinesFloats(std::max(rows * row_pitch, kPanelPixels));
}

struct PlaneProduct {
  const float *patch, *weights;
  const int64_t* tap_offsets;
  int64_t depth, slab_depth, chain_terms, pixels;
  float* tile;
  int64_t tile_pitch;
};

// Sums are cut where the direct method cuts them, so the two give the same bits.
template <int kFilters>
void MultiplyPlanes(const PlaneProduct product, Lookahead& lookahead) {
  // The last panel overlaps the one before, rather than reading past the patch.
  const int64_t last = std::max<int64_t>(0, product.pixels - kPanelPixels);
  for (int64_t next = 0; next < product.pixels; next += kPanelPixels) {
    const int64_t pixel = std::min(next, last);
    const float* const inputs = Opaque(product.patch + pixel);
    lookahead.Advance(product.depth * kFilters * kBlockVectors);
    for (int64_t k = 0, slab_end = 0; k < product.depth;) {
      if (k == slab_end) slab_end = std::min(product.depth, k + product.slab_depth);
      const int64_t end = std::min(slab_end, k + product.chain_terms);
      const bool accumulate = k > 0;
      Sums<kBlockVectors, kFilters> sums;
      do {
        sums.template Step<false>(Opaque(inputs + product.tap_offsets[k]), [&](int filter) {
          return product.weights[filter * product.depth + k];
        });
      } while (++k != end);
      if (accumulate) sums.Add(Opaque(product.tile + pixel), product.tile_pitch);
      sums.Write(Opaque(product.tile + pixel), product.tile_pitch);
    }
  }
}

template <int... kFilter>
constexpr auto PlaneKernels(std::integer_sequence<int, kFilter...>) {
  return std::array{&MultiplyPlanes<kFilter + 1>...};
}

}  // namespace

Planar::Planar(const ConvCall& call, const Plan& plan, const SharedWeights&, Lookahead& lookahead,
               Arena& arena)
    : call_(call), plan_(plan), lookahead_(lookahead) {
  const ConvProblem& problem = call.problem;
  const Extent& most = plan.max_conv;
  const int64_t row_pitch = most.columns + Halo(problem.columns);
  const int64_t depth = problem.group_channels * problem.taps();
  patch_ = arena.Take<float>(most.images * problem.group_channels * Phases(problem.rows) *
                             Phases(problem.columns) * PlanePitch(problem, most.rows, row_pitch));
  weights_ = arena.Take<float>(plan.max_width * depth);
  tile_ = arena.Take<float>(most.images * plan.max_width * TilePitch(most.rows, row_pitch) +
                            2 * RoundUp(PlaneTile::kSlack, kLanes));
  tap_offsets_ = arena.Take<int64_t>(depth);
}

void Planar::PackSlab(const FilterBlock& block, Range channels, float* to) const {
  PackFilterRows(call_, block.filters, channels, to, channels.size * call_.problem.taps());
}

void Planar::Prepare(const Box& conv, Range run) {
  const ConvProblem& problem = call_.problem;
  const Axis &down = problem.rows, &across = problem.columns;
  const int64_t row_phases = Phases(down), column_phases = Phases(across);
  const int64_t rows = conv.rows.size + Halo(down), row_pitch = conv.columns.size + Halo(across);
  const int64_t phase_pitch = PlanePitch(problem, conv.rows.size, row_pitch);
  const int64_t channel_pitch = row_phases * column_phases * phase_pitch;
  conv_ = conv;
  image_pitch_ = problem.group_channels * channel_pitch;
  if (row_pitch != row_pitch_ || phase_pitch != phase_pitch_) {
    row_pitch_ = row_pitch;
    phase_pitch_ = phase_pitch;
    const int64_t taps = problem.taps();
    for (int64_t tap = 0; tap < taps; ++tap) {
      const int64_t row = tap / across.taps * down.dilation;
      const int64_t column = tap % across.taps * across.dilation;
      tap_offsets_[tap] =
          (row % down.stride * column_phases + column % across.stride) * phase_pitch +
          row / down.stride * row_pitch + column / across.stride;
    }
    for (int64_t k = taps; k < problem.group_channels * taps; ++k) {
      tap_offsets_[k] = tap_offsets_[k - taps] + channel_pitch;
    }
  }
  // A panel then reads past the inputs, where stale subnormal values would slow it down.
  if ((conv.rows.size - 1) * row_pitch + conv.columns.size < kPanelPixels) {
    std::fill_n(patch_, conv.images.size * image_pitch_, 0.0f);
  }

  const Range channels{run.begin / plan_.blocks_per_group * problem.group_channels,
                       problem.group_channels};
  const auto phase_of = [](const Axis& axis, Range outputs, int64_t phase, int64_t length) {
    const int64_t first = outputs.begin * axis.stride - axis.padding_before + phase;
    return PatchAxis{first, 1, 0, length, axis.stride, 1, 1};
  };
  for (int64_t image = 0; image < conv.images.size; ++image) {
    float* to = patch_ + image * image_pitch_;
    for (int64_t row = 0; row < row_phases; ++row) {
      for (int64_t column = 0; column < column_phases; ++column, to += phase_pitch) {
        const Patch patch{conv.images.begin + image, phase_of(down, conv.rows, row, rows),
                          phase_of(across, conv.columns, column, row_pitch)};
        PackPlanes(call_, patch, channels, to, channel_pitch);
      }
    }
  }
}

PlaneTile Planar::Convolve(int64_t index) {
  static constexpr auto kKernels =
      PlaneKernels(std::make_integer_sequence<int, MaxRows(kBlockVectors)>());
  const ConvProblem& problem = call_.problem;
  const FilterBlock block = plan_.Block(index);
  const PlaneTile tile{tile_ + RoundUp(PlaneTile::kSlack, kLanes),
                       TilePitch(conv_.rows.size, row_pitch_), row_pitch_};
  PackSlab(block, {0, problem.group_channels}, weights_);
  for (int64_t image = 0; image < conv_.images.size; ++image) {
    kKernels[block.width - 1](
        {patch_ + image * image_pitch_, weights_, tap_offsets_,
         problem.group_channels * problem.taps(), plan_.slab_channels * problem.taps(),
         plan_.chain_terms, (conv_.rows.size - 1) * row_pitch_ + conv_.columns.size,
         tile.data + image * block.width * tile.plane_pitch, tile.plane_pitch},
        lookahead_);
  }
  return tile;
}

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
