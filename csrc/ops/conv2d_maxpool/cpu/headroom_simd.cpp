// A 16-bit result may be off by 1e-5 * S, where S is the largest value of the same convolution on
// absolute values. F(4x4) is well within that when many channels share a sum, and beyond it when
// one outlier dominates. So for every filter this compares
//
//   an estimate of the error:  kTileError * sqrt(sum over channels of (largest |w| * largest
//   |x|)^2) a lower bound on S:        the mean of that convolution over the image.
//
// The estimate takes the channels' errors to be independent. They are not if the channels are alike
// in both x and the filter, so a filter whose channels mostly agree in sign is refused too.
#include "ops/conv2d_maxpool/cpu/headroom.h"

#include <atomic>
#include <cmath>
#include <vector>

#include "cpu/threads.h"
#include "ops/conv2d_maxpool/cpu/pack.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {
namespace {

// A lone outlier in x gives up to 2.5e-5 of its largest product.
constexpr float kTileError = 4e-5f, kAllowedError = 1e-5f;
constexpr float kMostAgreement = 0.3f;
constexpr int64_t kTaps = 9, kBufferVectors = 32 * kTaps;

ASCEND_OPS_INLINE Floats Abs(Floats value) { return (Floats)((Words)value & 0x7fffffff); }

struct ChannelSize {
  float largest;     // over the batch
  float least_mean;  // what any tap sees on average in any image, at least
};

// The inputs that every tap reads for some output in `conv`.
Range SeenByAllTaps(const Axis& axis, Range conv) {
  return Intersect({axis.taps - 1 - axis.padding_before, conv.size - axis.taps + 1},
                   {0, axis.in_size});
}

void MeasureChannels(const ConvCall& call, Range channels, ChannelSize* sizes) {
  const ConvProblem& problem = call.problem;
  const Range conv_rows = ConvRange(problem.rows, {0, problem.rows.out_size});
  const Range conv_columns = ConvRange(problem.columns, {0, problem.columns.out_size});
  const Range rows = SeenByAllTaps(problem.rows, conv_rows);
  const Range columns = SeenByAllTaps(problem.columns, conv_columns);
  const int64_t width = std::min(problem.columns.in_size, kBufferVectors);
  const BoxGrid boxes({{0, 1}, {0, problem.rows.in_size}, {0, problem.columns.in_size}},
                      {1, kBufferVectors / width, width});
  const LaneChannels lanes = LaneChannels::Of(channels);

  Floats buffer[kBufferVectors], largest{}, least_sum = Splat(INFINITY);
  for (int64_t image = 0; image < problem.images; ++image) {
    Floats sum{};
    for (int64_t index = 0; index < boxes.count(); ++index) {
      const Box box = boxes[index];
      const Patch patch{image, PatchAxis::Dense(box.rows.begin, box.rows.size),
                        PatchAxis::Dense(box.columns.begin, box.columns.size)};
      PackLanes(call, patch, lanes, reinterpret_cast<float*>(buffer));
      const Floats* value = buffer;
      for (int64_t row = box.rows.begin; row < box.rows.end(); ++row) {
        // As integers, NaN is the largest magnitude.
        Words row_largest{};
        Floats row_sum{};
        for (int64_t column = box.columns.begin; column < box.columns.end(); ++column) {
          const Floats magnitude = Abs(*value++);
          row_largest = row_largest > (Words)magnitude ? row_largest : (Words)magnitude;
          if (column >= columns.begin && column < columns.end()) row_sum += magnitude;
        }
        largest = Max(largest, (Floats)row_largest);
        if (row >= rows.begin && row < rows.end()) sum += row_sum;
      }
    }
    least_sum = sum < least_sum ? sum : least_sum;
  }
  const float outputs = static_cast<float>(conv_rows.size) * conv_columns.size;
  for (int64_t lane = 0; lane < channels.size; ++lane) {
    sizes[lane] = {largest[lane], least_sum[lane] / outputs};
  }
}

bool FiltersHaveHeadroom(const ConvCall& call, Range filters, const ChannelSize* sizes) {
  const int64_t channels = call.problem.group_channels;
  Floats buffer[kBufferVectors], error_squared{}, bound{}, signed_sums[kTaps] = {};
  for (int64_t first = 0; first < channels; first += kBufferVectors / kTaps) {
    const Range slab = Intersect({first, kBufferVectors / kTaps}, {0, channels});
    PackFilters(call, filters, slab, reinterpret_cast<float*>(buffer), kLanes);
    const Floats* weight = buffer;
    for (int64_t channel = slab.begin; channel < slab.end(); ++channel) {
      Floats largest{}, sum{};
      for (int64_t tap = 0; tap < kTaps; ++tap, ++weight) {
        largest = Max(largest, Abs(*weight));
        sum += Abs(*weight);
        signed_sums[tap] += *weight * sizes[channel].least_mean;
      }
      const Floats product = largest * sizes[channel].largest;
      error_squared += product * product;
      bound += sum * sizes[channel].least_mean;
    }
  }
  Floats agreeing{};
  for (const Floats& sum : signed_sums) agreeing += Abs(sum);
  for (int64_t lane = 0; lane < filters.size; ++lane) {
    // Squares that overflowed or vanished say nothing.
    if (!std::isnormal(error_squared[lane]) || agreeing[lane] > kMostAgreement * bound[lane] ||
        kTileError * std::sqrt(error_squared[lane]) > kAllowedError * bound[lane]) {
      return false;
    }
  }
  return true;
}

}  // namespace

bool LargeTilesHaveHeadroom(const ConvCall& call) {
  const ConvProblem& problem = call.problem;
  const int64_t channels = problem.groups * problem.group_channels;
  std::vector<ChannelSize> sizes(channels);
  ParallelFor(problem.threads, problem.threads, CeilDiv(channels, kLanes),
              [&](int64_t vector, int) {
                const Range some = Intersect({vector * kLanes, kLanes}, {0, channels});
                MeasureChannels(call, some, &sizes[some.begin]);
              });

  std::atomic<bool> enough{true};
  const int64_t vectors = CeilDiv(problem.group_filters, kLanes);
  ParallelFor(problem.threads, problem.threads, problem.groups * vectors, [&](int64_t item, int) {
    const int64_t group = item / vectors;
    const Range all{group * problem.group_filters, problem.group_filters};
    const Range filters = Intersect({all.begin + item % vectors * kLanes, kLanes}, all);
    if (enough && !FiltersHaveHeadroom(call, filters, &sizes[group * problem.group_channels])) {
      enough = false;
    }
  });
  return enough;
}

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
