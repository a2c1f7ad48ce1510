// A 16-bit result may be off by 1e-5 * S, where S is the largest value of the same convolution on
// absolute values. F(4x4) is well within that when many channels share a sum, and beyond it when
// one outlier dominates. So for every filter this compares
//
// - an estimate of the error: kTileError * sqrt(sum of (largest |w| * largest |x|)^2), summed over
//   the channels and the filter's 3x3 pieces;
// - a lower bound on S: the mean of that convolution over the image.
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
constexpr int64_t kMostTaps = kMostCheckedTaps * kMostCheckedTaps, kBufferVectors = 288;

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

// The inputs that count towards a channel's mean, and the outputs that it is taken over.
struct Interior {
  Range rows, columns;
  float outputs;
};

Interior InteriorOf(const ConvProblem& problem) {
  const Range rows = ConvRange(problem.rows, {0, problem.rows.out_size});
  const Range columns = ConvRange(problem.columns, {0, problem.columns.out_size});
  return {SeenByAllTaps(problem.rows, rows), SeenByAllTaps(problem.columns, columns),
          static_cast<float>(rows.size) * columns.size};
}

// As integers, NaN is the largest magnitude.
ASCEND_OPS_INLINE Floats LargerMagnitude(Floats a, Floats b) { return (Words)a > (Words)b ? a : b; }

// For an x whose rows are dense. A lane is a column.
template <typename T>
ChannelSize MeasurePlanes(const ConvProblem& problem, const Interior& interior, const T* x) {
  const auto for_each_vector = [](const T* row, Range columns, const auto& visit) {
    int64_t i = columns.begin;
    for (; i + kLanes <= columns.end(); i += kLanes) visit(Abs(Load(row + i)));
    visit(Abs(LoadFirst(row + i, columns.end() - i)));
  };
  Floats largest{};
  float least_sum = INFINITY;
  for (int64_t image = 0; image < problem.images; ++image) {
    Floats sums{};
    for (int64_t i = 0; i < problem.rows.in_size; ++i) {
      const T* row = x + image * problem.x.image + i * problem.x.row;
      Floats row_largest{}, row_sums{};
      for_each_vector(row, {0, problem.columns.in_size},
                      [&](Floats value) { row_largest = LargerMagnitude(row_largest, value); });
      largest = LargerMagnitude(largest, row_largest);
      if (i < interior.rows.begin || i >= interior.rows.end()) continue;
      for_each_vector(row, interior.columns, [&](Floats value) { row_sums += value; });
      sums += row_sums;
    }
    float sum = 0;
    for (int lane = 0; lane < kLanes; ++lane) sum += sums[lane];
    least_sum = std::min(least_sum, sum);
  }
  for (int lane = 1; lane < kLanes; ++lane)
    largest = LargerMagnitude(largest, Splat(largest[lane]));
  return {largest[0], least_sum / interior.outputs};
}

// For any x. A lane is a channel.
void MeasureLanes(const ConvCall& call, const Interior& interior, Range channels,
                  ChannelSize* sizes) {
  const ConvProblem& problem = call.problem;
  const Range rows = interior.rows, columns = interior.columns;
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
        Floats row_largest{}, row_sum{};
        for (int64_t column = box.columns.begin; column < box.columns.end(); ++column) {
          const Floats magnitude = Abs(*value++);
          row_largest = LargerMagnitude(row_largest, magnitude);
          if (column >= columns.begin && column < columns.end()) row_sum += magnitude;
        }
        largest = LargerMagnitude(largest, row_largest);
        if (row >= rows.begin && row < rows.end()) sum += row_sum;
      }
    }
    least_sum = sum < least_sum ? sum : least_sum;
  }
  for (int64_t lane = 0; lane < channels.size; ++lane) {
    sizes[lane] = {largest[lane], least_sum[lane] / interior.outputs};
  }
}

void MeasureChannels(const ConvCall& call, Range channels, ChannelSize* sizes) {
  const ConvProblem& problem = call.problem;
  const Interior interior = InteriorOf(problem);
  if (problem.x.column != 1) return MeasureLanes(call, interior, channels, sizes);
  const auto measure = [&](const auto* x) {
    for (int64_t i = 0; i < channels.size; ++i) {
      sizes[i] = MeasurePlanes(problem, interior, x + (channels.begin + i) * problem.x.channel);
    }
  };
  if (problem.dtype == DType::kFloat16) return measure(static_cast<const Half*>(call.x));
  measure(static_cast<const BFloat16*>(call.x));
}

bool FiltersHaveHeadroom(const ConvCall& call, Range filters, const ChannelSize* sizes) {
  const ConvProblem& problem = call.problem;
  const int64_t channels = problem.group_channels, taps = problem.taps();
  const float pieces = CeilDiv(problem.rows.taps, 3) * CeilDiv(problem.columns.taps, 3);
  Floats buffer[kBufferVectors], error_squared{}, bound{}, signed_sums[kMostTaps] = {};
  for (int64_t first = 0; first < channels; first += kBufferVectors / taps) {
    const Range slab = Intersect({first, kBufferVectors / taps}, {0, channels});
    PackFilters(call, filters, slab, reinterpret_cast<float*>(buffer), kLanes);
    const Floats* weight = buffer;
    for (int64_t channel = slab.begin; channel < slab.end(); ++channel) {
      Floats largest{}, sum{};
      for (int64_t tap = 0; tap < taps; ++tap, ++weight) {
        largest = LargerMagnitude(largest, Abs(*weight));
        sum += Abs(*weight);
        signed_sums[tap] += *weight * sizes[channel].least_mean;
      }
      const Floats product = largest * sizes[channel].largest;
      error_squared += pieces * product * product;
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
