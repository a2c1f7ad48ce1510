// x -> padded planes, one per channel and phase (L2) -> times a few filters -> out, or their planes
// (L1) where more must follow than a bias and a clamp.
//
// A tap is a fixed offset in the patch. On the way to planes it is taken as one long row, so that
// narrow images fill vectors too. The sums that this yields for the halo's columns are never used.
#include <array>

#include "ops/convolution/cpu/methods.h"
#include "ops/convolution/cpu/multiply.h"
#include "ops/convolution/cpu/sums.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {
namespace {

// The floats of a plane that holds `rows` of `row_pitch`, and from which each tap can read a
// vector.
int64_t PlanePitch(const ConvProblem& problem, int64_t rows, int64_t row_pitch) {
  const int64_t reach = Halo(problem.rows) * row_pitch + Halo(problem.columns);
  return OddLinesFloats(std::max((rows + Halo(problem.rows)) * row_pitch, reach + kLanes));
}

struct PlaneProduct {
  const float *patch, *weights;
  int64_t row_pitch, filter_pitch;
  const int64_t* tap_offsets;
  int64_t depth, slab_depth, chain_terms;
  int64_t rows, columns;  // a row holds a vector at least
  float* to;
  int64_t to_row_pitch, to_plane_pitch;
  const float* bias;  // unless null, the sums are finished
  Activation activation;
};

// Sums are cut where the direct method cuts them, so the two give the same bits.
template <int kFilters>
void MultiplyPlanes(const PlaneProduct& product, Lookahead& lookahead) {
  constexpr int kVectors = PlanarVectors(kFilters, kBlockVectors);
  const int64_t last_column = product.columns - kLanes;
  for (int64_t row = 0, column = 0; row < product.rows;) {
    const float* inputs[kVectors];
    float* outputs[kVectors];
    ASCEND_OPS_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      // A row's last vector overlaps the one before, and the very last repeats.
      const int64_t y = std::min(row, product.rows - 1), x = std::min(column, last_column);
      inputs[v] = Opaque(product.patch + y * product.row_pitch + x);
      outputs[v] = product.to + y * product.to_row_pitch + x;
      column = column < last_column ? column + kLanes : ++row < product.rows ? 0 : column;
    }
    lookahead.Advance(product.depth * kFilters * kVectors);
    float totals[kFilters * kVectors * kLanes];
    for (int64_t k = 0, slab_end = 0;;) {
      if (k == slab_end) slab_end = std::min(product.depth, k + product.slab_depth);
      const int64_t end = std::min(slab_end, k + product.chain_terms);
      const bool accumulate = k > 0;
      const float* weights[kFilters];
      ASCEND_OPS_UNROLL
      for (int i = 0; i < kFilters; ++i) {
        weights[i] = Opaque(product.weights + i * product.filter_pitch);
      }
      const int64_t* const tap_offsets = product.tap_offsets;
      Sums<kVectors, kFilters> sums;
      do {
        const int64_t offset = tap_offsets[k];
        sums.template Step<false>([&](int v) { return inputs[v] + offset; },
                                  [&](int filter) { return weights[filter][k]; });
      } while (++k != end);
      if (accumulate) sums.Add(totals, kVectors * kLanes);
      if (k < product.depth) {
        sums.Write(totals, kVectors * kLanes);
        continue;
      }
      if (const float* const bias = product.bias) {
        sums.Each([&](Floats& z, int filter, int) ASCEND_OPS_INLINE_LAMBDA { z += bias[filter]; });
        Clamp(sums, product.activation);
      }
      const int64_t pitch = product.to_plane_pitch;
      sums.Each([&](Floats& z, int filter, int v) ASCEND_OPS_INLINE_LAMBDA {
        float* const at = outputs[v] + filter * pitch;
        if (v * kLanes % 16 == 0) PrefetchToL1(at, 2 * kVectors * kLanes * sizeof(float));
        Store(at, z);
      });
      break;
    }
  }
}

// One square filter over one channel. A strip of kSlideRows rows reads each input once for each
// column of taps, and not once for each tap.
template <int kTaps, int kStride>
void SlideDown(const PlaneProduct& product, Lookahead& lookahead) {
  constexpr int kSpan = (kSlideRows - 1) * kStride + kTaps;
  Floats weights[kTaps * kTaps];
  for (int k = 0; k < kTaps * kTaps; ++k) weights[k] = Splat(product.weights[k]);
  int64_t offsets[kStride * kTaps];
  std::copy_n(product.tap_offsets, kStride * kTaps, offsets);
  const int64_t pitch = product.row_pitch, to_pitch = product.to_row_pitch;
  for (int64_t row = 0; row < product.rows; row += kSlideRows) {
    for (int64_t column = 0; column < product.columns; column += kLanes) {
      const int64_t y = std::min(row, product.rows - kSlideRows);
      const int64_t x = std::min(column, product.columns - kLanes);
      lookahead.Advance(kTaps * kTaps * kSlideRows);
      const float* inputs = product.patch + y * pitch + x;
      const Floats* const taps = Opaque(weights);
      Sums<1, kSlideRows> sums;
      _Pragma("GCC unroll 32") for (int line = 0; line < kSpan; ++line) {
        ASCEND_OPS_UNROLL
        for (int j = 0; j < kTaps; ++j) {
          const Floats value = InRegister(Load(inputs + offsets[line % kStride * kTaps + j]));
          sums.Each([&](Floats& sum, int i, int) ASCEND_OPS_INLINE_LAMBDA {
            const int tap_row = line - i * kStride;
            if (tap_row >= 0 && tap_row < kTaps) Accumulate(sum, value, taps[tap_row * kTaps + j]);
          });
        }
        if (line % kStride == kStride - 1) inputs = Opaque(inputs + pitch);
      }
      if (const float* const bias = product.bias) {
        sums.Each([&](Floats& z, int, int) ASCEND_OPS_INLINE_LAMBDA { z += *bias; });
        Clamp(sums, product.activation);
      }
      float* to = product.to + y * to_pitch + x;
      sums.Each([&](Floats& z, int, int) ASCEND_OPS_INLINE_LAMBDA {
        PrefetchToL1(to, kSlideRows * to_pitch * sizeof(float));
        Store(std::exchange(to, Opaque(to + to_pitch)), z);
      });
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
  tile_ = arena.Take<float>(most.images * plan.max_width * OddLinesFloats(most.rows * row_pitch) +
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
  // A vector then reads past the inputs, where stale subnormal values would slow it down.
  if ((conv.rows.size - 1) * row_pitch + conv.columns.size < kLanes) {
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
  static constexpr decltype(kKernels)::value_type kSliders[2][2] = {
      {SlideDown<3, 1>, SlideDown<3, 2>}, {SlideDown<5, 1>, SlideDown<5, 2>}};
  const ConvProblem& problem = call_.problem;
  const FilterBlock block = plan_.Block(index);
  const int64_t depth = problem.group_channels * problem.taps();
  const int64_t pixels = (conv_.rows.size - 1) * row_pitch_ + conv_.columns.size;
  const PlaneTile tile{tile_ + RoundUp(PlaneTile::kSlack, kLanes),
                       OddLinesFloats(conv_.rows.size * row_pitch_), row_pitch_};
  PlaneProduct product{patch_,
                       weights_,
                       row_pitch_,
                       depth,
                       tap_offsets_,
                       depth,
                       plan_.slab_channels * problem.taps(),
                       plan_.chain_terms,
                       1,
                       std::max<int64_t>(pixels, kLanes),
                       tile.data,
                       row_pitch_,
                       tile.plane_pitch,
                       nullptr,
                       call_.epilogue.activation};
  if (problem.dtype == DType::kFloat32 && problem.filters_are_dense() && !call_.scales) {
    product.weights =
        static_cast<const float*>(call_.weight) + block.filters.begin * problem.weight.image;
    product.filter_pitch = problem.weight.image;
  } else {
    PackSlab(block, {0, problem.group_channels}, weights_);
  }
  const bool is_one_row = conv_.columns.size == row_pitch_ && row_pitch_ == problem.out.row;
  const bool stores =
      PlanarMayStore(problem) && (is_one_row ? pixels : conv_.columns.size) >= kLanes &&
      call_.epilogue.Clamps() && !call_.epilogue.scale && !call_.residual && !call_.scales;
  const bool slides = PlanarSlides(problem, plan_, conv_.extent());
  if (slides || (stores && !is_one_row))
    product.rows = conv_.rows.size, product.columns = conv_.columns.size;
  const auto kernel = slides ? kSliders[problem.rows.taps / 2 - 1][problem.rows.stride - 1]
                             : kKernels[block.width - 1];
  if (stores) {
    product.to_row_pitch = problem.out.row;
    product.to_plane_pitch = problem.out.channel;
    product.bias = call_.epilogue.bias + block.filters.begin;
  }
  for (int64_t image = 0; image < conv_.images.size; ++image) {
    product.patch = patch_ + image * image_pitch_;
    product.to = stores ? reinterpret_cast<float*>(
                              DestinationAt(call_, block.filters, conv_.images.begin + image,
                                            conv_.rows.begin, conv_.columns.begin)
                                  .out)
                        : tile.data + image * block.width * tile.plane_pitch;
    kernel(product, lookahead_);
  }
  return stores ? PlaneTile{} : tile;
}

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
