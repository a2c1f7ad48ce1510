// The pixels of x that lie a stride apart meet the same taps. For each such phase, their gradient
// is a convolution of the sums' gradient with those taps in reverse, and no stride.
#include <numeric>

#include "cpu/threads.h"
#include "ops/convolution/cpu/backward.h"
#include "ops/convolution/cpu/conv.h"
#include "ops/convolution/cpu/pack.h"
#include "ops/convolution/cpu/terms.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {
namespace {

// Behind a pool or a ReLU most of the sums' gradient is 0. That shrinks S more than the tiles'
// error.
constexpr double kLeastTiledError = 5e-6;

struct Phase {
  int64_t pixels = 0;
  int64_t first_tap = 0, taps = 0, tap_step = 1;  // of the reversed filter
  int64_t dilation = 1, padding = 0;
  Range sums = {};  // empty if no output reads the phase
};

Phase PhaseOf(const Axis& axis, int64_t first_pixel) {
  Phase phase{CeilDiv(axis.in_size - first_pixel, axis.stride)};
  const int64_t common = std::gcd(axis.stride, axis.dilation);
  for (int64_t tap = axis.taps - 1; tap >= 0; --tap) {
    const int64_t start = first_pixel + axis.padding_before - tap * axis.dilation;
    if (start % axis.stride != 0) continue;
    const int64_t first_sum = start / axis.stride;
    phase.first_tap = axis.taps - 1 - tap;
    phase.taps = tap / (axis.stride / common) + 1;
    phase.tap_step = phase.taps > 1 ? axis.stride / common : 1;
    phase.dilation = phase.taps > 1 ? axis.dilation / common : 1;
    phase.padding = std::max<int64_t>(0, -first_sum);
    phase.sums = Intersect({first_sum, phase.pixels + (phase.taps - 1) * phase.dilation},
                           {0, axis.conv_size});
    break;
  }
  return phase;
}

TensorView FloatView(const float* data, Sizes sizes, const Strides& strides) {
  return {"x",
          DType::kFloat32,
          sizeof(float),
          std::move(sizes),
          {strides.image, strides.channel, strides.row, strides.column},
          {reinterpret_cast<uint8_t*>(const_cast<float*>(data)), 0}};
}

}  // namespace

InputGradient::InputGradient(const ops::Conv2dBackward& call, const ConvCall& forward,
                             const TensorView& out, int64_t most_images, Arena& arena)
    : call_(call), forward_(forward), out_(out) {
  const ConvProblem& problem = forward.problem;
  const int64_t channels = problem.groups * problem.group_channels;
  tap_pitch_ = RoundUp(problem.group_filters, kLanes);
  const bool has_phases = problem.rows.stride > 1 || problem.columns.stride > 1;
  stores_itself_ = problem.dtype == DType::kFloat32 && (!has_phases || StridesOf(out).channel == 1);
  turned_ = arena.Take<float>(channels * problem.taps() * tap_pitch_);
  staged_ = arena.Take<float>(
      stores_itself_
          ? 0
          : most_images * problem.rows.in_size * problem.columns.in_size * channels + kLanes);
}

// To [channel][reversed tap][filter of its group].
void InputGradient::TurnWeights() const {
  constexpr int64_t kChannelsAtOnce = 16;
  const ConvProblem& problem = forward_.problem;
  const int64_t parts = CeilDiv(problem.group_channels, kChannelsAtOnce);
  const int64_t channel_pitch = problem.taps() * tap_pitch_;
  const int workers = WorkersFor(problem.threads, call_.weight.Elems(), 1 << 15);
  ParallelFor(problem.threads, workers, problem.groups * parts, [&](int64_t item, int) {
    const int64_t group = item / parts;
    const Range channels =
        Intersect({item % parts * kChannelsAtOnce, kChannelsAtOnce}, {0, problem.group_channels});
    float* const end =
        turned_ + (group * problem.group_channels + channels.begin + 1) * channel_pitch;
    PackFilters(forward_, {group * problem.group_filters, problem.group_filters}, channels,
                end - tap_pitch_, channel_pitch, -tap_pitch_);
  });
}

void InputGradient::Compute(const FloatImages& of_sums, Range images) const {
  const ConvProblem& problem = forward_.problem;
  const Axis &down = problem.rows, &across = problem.columns;
  const int64_t channels = problem.groups * problem.group_channels;
  const int64_t image_floats = down.in_size * across.in_size * channels;
  const Strides dense{image_floats, 1, across.in_size * channels, channels};
  const Strides to = stores_itself_ ? StridesOf(out_) : dense;
  float* const result =
      stores_itself_ ? reinterpret_cast<float*>(out_.address.Resolve()) + images.begin * to.image
                     : staged_;

  std::vector<Phase> phases[2];
  bool has_gaps = false;
  for (const int dim : {0, 1}) {
    const Axis& axis = dim == 0 ? down : across;
    for (int64_t first = 0; first < std::min(axis.stride, axis.in_size); ++first) {
      has_gaps |= phases[dim].emplace_back(PhaseOf(axis, first)).sums.size == 0;
    }
  }
  if (has_gaps) {
    ParallelFor(problem.threads,
                WorkersFor(problem.threads, 1.0 * images.size * image_floats, 1 << 16), images.size,
                [&](int64_t image, int) {
                  std::fill_n(result + image * image_floats, image_floats, 0.0f);
                });
  }

  ops::Convolution turned = call_;
  turned.stride = turned.pool = turned.pool_stride = {1, 1};
  turned.pool_padding = {0, 0};
  turned.activation = Activation::kNone;
  const int64_t row_pitch = across.taps * tap_pitch_;
  for (const Phase& rows : phases[0]) {
    for (const Phase& columns : phases[1]) {
      if (rows.sums.size == 0 || columns.sums.size == 0) continue;
      const Strides& from = of_sums.strides;
      turned.x =
          FloatView(of_sums.data + rows.sums.begin * from.row + columns.sums.begin * from.column,
                    {images.size, problem.filters(), rows.sums.size, columns.sums.size}, from);
      turned.weight = FloatView(
          turned_ + rows.first_tap * row_pitch + columns.first_tap * tap_pitch_,
          {channels, problem.group_filters, rows.taps, columns.taps},
          {down.taps * row_pitch, 1, rows.tap_step * row_pitch, columns.tap_step * tap_pitch_});
      turned.padding = {rows.padding, 0, columns.padding, 0};
      turned.dilation = {rows.dilation, columns.dilation};
      turned.conv_sizes = turned.pooled_sizes = {rows.pixels, columns.pixels};
      const TensorView out = FloatView(
          result + (&rows - phases[0].data()) * to.row + (&columns - phases[1].data()) * to.column,
          {images.size, channels, rows.pixels, columns.pixels},
          {to.image, to.channel, int64_t(phases[0].size()) * to.row,
           int64_t(phases[1].size()) * to.column});
      ConvCall convolution = CallOf(turned, out, problem.threads);
      double& allowed = convolution.problem.allowed_roundings;
      allowed = std::max(
          problem.direct ? 0 : kLeastTiledError * 0x1p24,
          call_.fast_math ? allowed
                          : AllowedError(problem.dtype, turned.weight.Elems() / channels) * 0x1p24);
      const std::vector<float> arrays = FillEpilogue(convolution, {});
      RunConvolution(convolution);
    }
  }
  if (!stores_itself_) StoreImages({staged_, dense}, images, out_, problem.threads);
}

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
