// A few pixels (L1) -> their dot products with rows of the weights, which are read where they lie
// -> the tile. Each lane sums its own share of the channels.
#include <array>

#include "ops/convolution/cpu/methods.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {
namespace {

constexpr int kDotPixels = kRegisters == 32 ? 8 : 4, kDotFilters = 3;

template <typename T>
struct DotProducts {
  const float* pixels;  // zero up to a whole vector
  int64_t pixel_pitch, channels;
  const T* filters[kDotFilters];
  int64_t ahead_bytes;  // from a weight to the one that takes its place next
  float (*results)[kDotFilters];
};

template <int kPixels, typename T>
void MultiplyRows(const DotProducts<T>& dots) {
  Floats sums[kPixels][kDotFilters] = {};
  const auto step = [&](int64_t channel, const auto& load) ASCEND_OPS_INLINE_LAMBDA {
    Floats weights[kDotFilters];
    ASCEND_OPS_UNROLL
    for (int j = 0; j < kDotFilters; ++j) {
      PrefetchToL2(dots.filters[j] + channel, dots.ahead_bytes);
      weights[j] = load(dots.filters[j] + channel);
    }
    ASCEND_OPS_UNROLL
    for (int i = 0; i < kPixels; ++i) {
      const Floats x = InRegister(Load(dots.pixels + i * dots.pixel_pitch + channel));
      ASCEND_OPS_UNROLL
      for (int j = 0; j < kDotFilters; ++j) sums[i][j] = MulAdd(x, weights[j], sums[i][j]);
    }
  };
  int64_t channel = 0;
  for (; channel + kLanes <= dots.channels; channel += kLanes) {
    step(channel, [](const T* from) { return Load(from); });
  }
  if (const int64_t left = dots.channels - channel) {
    step(channel, [&](const T* from) { return LoadFirst(from, left); });
  }
  ASCEND_OPS_UNROLL
  for (int i = 0; i < kPixels; ++i) {
    // Halving all three at once takes a third of the shuffles.
    const auto halved = [](Floats a, Floats b) {
      return EveryOther<0>(a, b) + EveryOther<1>(a, b);
    };
    Floats all = halved(halved(sums[i][0], sums[i][1]), halved(sums[i][2], sums[i][2]));
    ASCEND_OPS_UNROLL
    for (int lanes = kLanes; lanes > 4; lanes /= 2) all = halved(all, all);
    ASCEND_OPS_UNROLL
    for (int j = 0; j < kDotFilters; ++j) dots.results[i][j] = all[j];
  }
}

template <typename T, int... kPixel>
constexpr auto DotKernels(std::integer_sequence<int, kPixel...>) {
  return std::array{&MultiplyRows<kPixel + 1, T>...};
}

}  // namespace

Dots::Dots(const ConvCall& call, const Plan& plan, const SharedWeights&, Lookahead&, Arena& arena)
    : call_(call), plan_(plan), pitch_(OddLinesFloats(call.problem.group_channels)) {
  patch_ = arena.Take<float>(plan.max_conv.count() * pitch_);
  tile_ = arena.Take<float>(plan.max_conv.count() * plan.max_width);
}

void Dots::Prepare(const Box& conv, Range run) {
  const ConvProblem& problem = call_.problem;
  const Range channels{plan_.Block(run.begin).group * problem.group_channels,
                       problem.group_channels};
  if (conv == conv_ && channels.begin == first_channel_) return;
  conv_ = conv;
  first_channel_ = channels.begin;
  // With one tap and no gain, a patch has just the pixels that the outputs meet.
  Patch patch{0, PatchFor(problem.rows, conv.rows, 1), PatchFor(problem.columns, conv.columns, 1)};
  for (int64_t image = 0; image < conv.images.size; ++image) {
    patch.image = conv.images.begin + image;
    PackPixels(call_, patch, channels, patch_ + image * patch.pixels() * pitch_, pitch_);
  }
}

float* Dots::Convolve(int64_t index) {
  const ConvProblem& problem = call_.problem;
  const FilterBlock block = plan_.Block(index);
  const int64_t pixels = conv_.count(), slab = plan_.slab_channels;
  std::fill_n(tile_, pixels * block.width, 0.0f);
  WithFloatType(problem.dtype, [&](auto element) {
    using T = decltype(element);
    static constexpr auto kKernels = DotKernels<T>(std::make_integer_sequence<int, kDotPixels>());
    float results[kDotPixels][kDotFilters];
    DotProducts<T> dots{nullptr, pitch_, 0, {}, 0, results};
    dots.ahead_bytes = kDotFilters * problem.weight.image * sizeof(T);
    for (int64_t first = 0; first < problem.group_channels; first += slab) {
      dots.channels = std::min(slab, problem.group_channels - first);
      for (int64_t filter = 0; filter < block.filters.size; filter += kDotFilters) {
        const int64_t filters = std::min<int64_t>(kDotFilters, block.filters.size - filter);
        for (int64_t j = 0; j < kDotFilters; ++j) {
          const int64_t row = block.filters.begin + filter + std::min(j, filters - 1);
          dots.filters[j] =
              static_cast<const T*>(call_.weight) + row * problem.weight.image + first;
        }
        for (int64_t pixel = 0; pixel < pixels; pixel += kDotPixels) {
          const int64_t count = std::min<int64_t>(kDotPixels, pixels - pixel);
          dots.pixels = patch_ + pixel * pitch_ + first;
          kKernels[count - 1](dots);
          for (int64_t i = 0; i < count; ++i) {
            float* const sums = tile_ + (pixel + i) * block.width + filter;
            for (int64_t j = 0; j < filters; ++j) sums[j] += results[i][j];
          }
        }
      }
    }
  });
  return tile_;
}

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
