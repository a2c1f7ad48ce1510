// An output may be off by c * S, where S is the largest sum of |weight * x| over a window of the
// image. A tile also multiplies pixels by taps that never lie on them. Those terms cancel, but
// their rounding errors stay. So for each image and filter this compares
//
// - the error, estimated from the largest product and from the largest single term;
// - a lower bound on S: the largest output, or if that is too low the sums of a few windows.
#include "ops/convolution/cpu/headroom.h"

#include <cfloat>
#include <cmath>

#include "cpu/threads.h"
#include "ops/convolution/cpu/pack.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {
namespace {

// A slab of n channels rounds n times, and the transforms add about 16. The roundings of a product
// mostly cancel, and grow as their square root. A large term may swallow all that follow it, and
// F(4x4) magnifies that. The factors are fitted, with a margin, to a search over hostile data.
constexpr float kTransformRoundings = 16, kProductError = 2.5f, kTermError = 0.7f;
constexpr float kLargeTileGain = 20;
// A term that is most of S swallows others in all the products of its tile, and does worse still.
constexpr float kDominantTermError = 2.5f, kLeastTermsInS = 1.5f;
// The largest input of an image, as guessed from that of one window.
constexpr float kPeakPerWindow = 2;
// Smaller weights could make subnormal products, which have fewer digits.
constexpr float kFaintWeight = 0x1p-64f;
// This many nearly equal weights in a row make equal terms likely, and those all round one way.
constexpr int64_t kEqualChannels = 24;
constexpr float kEqualWithin = 0.125f;

constexpr int64_t kMostWindows = 32, kItemFilters = 64, kSlabTerms = 1024;

float Largest(Floats peak) {
  for (int lanes = kLanes; lanes > 1; lanes /= 2) {
    peak = Peak(EveryOther<0>(peak, peak), EveryOther<1>(peak, peak));
  }
  return peak[0];
}

template <typename T>
float Widened(const T* element) {
  return Format<T>::Widen(typename Format<T>::Bits{
      LoadBits<std::conditional_t<sizeof(T) == 4, float, uint16_t>>(element)})[0];
}

// The middle window first. An irrational `step` spreads the others evenly.
PatchAxis Window(const Axis& axis, int64_t index, double step) {
  const int64_t output = static_cast<int64_t>((0.5 + index * step) * axis.conv_size);
  return {output % axis.conv_size * axis.stride - axis.padding_before,
          1,
          0,
          axis.taps,
          axis.dilation,
          1,
          1};
}

// For at most kItemFilters filters of one group.
bool TilesFit(const ConvCall& call, const Plan& plan, const std::vector<const Peaks*>& peaks,
              int64_t image, Range filters) {
  const ConvProblem& problem = call.problem;
  const int64_t taps = problem.taps();
  const Range channels{filters.begin / problem.group_filters * problem.group_channels,
                       problem.group_channels};
  const auto peak = [&](Peaks::Kind kind, Range all, int64_t skipped) {
    Floats largest{};
    for (const Peaks* each : peaks) {
      largest = Peak(largest, each->Get(kind, kind == Peaks::kWeight ? 0 : image,
                                        {all.begin + skipped, all.size - skipped}));
    }
    return largest;
  };
  // The S that a product and a term of 1 need.
  const float roundings = plan.slab_channels + kTransformRoundings;
  const float per_product = kProductError * std::sqrt(roundings) / problem.allowed_roundings;
  float per_term = kTermError * roundings / problem.allowed_roundings *
                   (plan.tile_rows.outputs == 4 ? kLargeTileGain : 1);
  per_term = std::clamp(kLeastTermsInS, per_term, kDominantTermError * per_term);

  // At first, take every filter's largest weight to meet the image's largest input.
  Floats input{};
  for (int64_t i = 0; i < channels.size; i += kLanes) {
    input = Peak(input, peak(Peaks::kInput, channels, i));
  }
  float needed[kItemFilters], found[kItemFilters];
  int64_t doubted[kItemFilters], doubts = 0;
  for (int64_t i = 0; i < filters.size; i += kLanes) {
    const Floats product = peak(Peaks::kProduct, filters, i) * per_product;
    const Floats term = peak(Peaks::kWeight, filters, i) * Largest(input) * per_term;
    const Floats output = peak(Peaks::kOutput, filters, i);
    // The transforms turn inf into NaN, and the last may overflow.
    if (AnyNan(peak(Peaks::kProduct, filters, i) * 0x1p20f * 0.0f)) return false;
    Store(needed + i, product);
    Store(found + i, output);
    const auto fits = Peak(product, term) <= output;
    for (int lane = 0; lane < std::min<int64_t>(kLanes, filters.size - i); ++lane) {
      if (peaks.empty() || !fits[lane]) doubted[doubts++] = i + lane;
    }
  }

  const int64_t pixels = problem.rows.conv_size * problem.columns.conv_size;
  const int64_t windows = peaks.empty() ? 1 : std::min(kMostWindows, 2 + pixels / 16);
  for (int64_t index = 0; index < windows && doubts > 0; ++index) {
    const Patch patch{image, Window(problem.rows, index, 0.618),
                      Window(problem.columns, index, 0.414)};
    Floats sums[kItemFilters] = {}, terms[kItemFilters] = {};
    for (int64_t first = 0; first < channels.size; first += kSlabTerms / taps) {
      // By (channel, tap). `inputs` repeats each channel's peak.
      float window[kSlabTerms + kLanes], inputs[kSlabTerms + kLanes], weights[kSlabTerms + kLanes];
      const int64_t count = std::min(kSlabTerms / taps, channels.size - first);
      PackPlanes(call, patch, {channels.begin + first, count}, window, taps);
      for (float* each : {window, inputs, weights}) Store(each + count * taps, Floats{});
      if (peaks.empty()) input = Splat(kPeakPerWindow * Largest(PeakOf(window, count * taps)));
      for (int64_t i = 0; i < count; ++i) {
        if (!peaks.empty() && i % kLanes == 0) input = peak(Peaks::kInput, channels, first + i);
        std::fill_n(inputs + i * taps, taps, +input[i % kLanes]);
      }
      for (int64_t i = 0; i < doubts; ++i) {
        PackFilterRows(call, {filters.begin + doubted[i], 1}, {first, count}, weights, 0);
        Floats sum{}, term{};
        for (int64_t k = 0; k < count * taps; k += kLanes) {
          sum += Peak(Floats{}, Load(weights + k) * Load(window + k));
          term = Peak(term, Load(weights + k) * Load(inputs + k));
        }
        sums[i] += sum;
        terms[i] = Peak(terms[i], term);
      }
    }
    for (int64_t i = 0, count = std::exchange(doubts, 0); i < count; ++i) {
      const int64_t filter = doubted[i];
      float sum = 0;
      for (int lane = 0; lane < kLanes; ++lane) sum += sums[i][lane];
      found[filter] = std::max(found[filter], std::min(sum, FLT_MAX));
      if (!(Largest(terms[i]) * per_term <= found[filter] && needed[filter] <= found[filter])) {
        doubted[doubts++] = filter;
      }
    }
  }
  return doubts == 0;
}

}  // namespace

Peaks::Peaks(const ConvProblem& problem)
    : images_(problem.images),
      width_(problem.groups * std::max(problem.group_channels, problem.group_filters)),
      cleared_(kWeight * images_ + 1),
      rows_(new float[cleared_.size() * width_]) {}

Floats Peaks::Get(Kind kind, int64_t image, Range lanes) const {
  const int64_t row = kind * images_ + image, count = std::min<int64_t>(kLanes, lanes.size);
  return cleared_[row] ? LoadFirst(&rows_[row * width_ + lanes.begin], count) : Floats{};
}

void Peaks::Raise(Kind kind, int64_t image, Range lanes, Floats value) {
  const int64_t row = kind * images_ + image, count = std::min<int64_t>(kLanes, lanes.size);
  if (!cleared_[row]) {
    std::fill_n(&rows_[row * width_], width_, 0.0f);
    cleared_[row] = true;
  }
  float* const at = &rows_[row * width_ + lanes.begin];
  if (count == kLanes) return Store(at, Peak(Load(at), value));
  StoreFirst(at, Peak(LoadFirst(at, count), value), count);
}

FilterSurvey SurveyFilters(const ConvCall& call, bool for_tiles) {
  const ConvProblem& problem = call.problem;
  const Strides& strides = problem.weight;
  const int64_t channels = problem.group_channels, terms = channels * problem.taps();
  FilterSurvey survey{{}, for_tiles};
  std::vector<float> whole;
  WithFloatType(problem.dtype, [&](auto element) {
    for (int64_t filter = 0; filter < problem.filters(); ++filter) {
      const auto* weights =
          static_cast<const decltype(element)*>(call.weight) + filter * strides.image;
      PrefetchToL1(weights, 8 * strides.image * sizeof element);
      if (std::abs(Widened(weights)) < kFaintWeight) {
        whole.resize(terms + kLanes);
        PackFilterRows(call, {filter, 1}, {0, channels}, whole.data(), 0);
        const float largest = Largest(PeakOf(whole.data(), terms));
        if (largest == 0) continue;
        if (largest < kFaintWeight) {
          survey.scales.resize(problem.filters(), 1);
          survey.scales[filter] = std::ldexp(kFaintWeight, -std::ilogb(largest));
        }
      }
      for (int64_t row = 0; row < problem.rows.taps && survey.suits_tiles; ++row) {
        for (int64_t column = 0; column < problem.columns.taps; ++column) {
          const auto* tap = weights + row * strides.row + column * strides.column;
          const float value = Widened(tap);
          int64_t equal = 1;
          for (; equal < channels; ++equal) {
            const float other = Widened(tap + equal * strides.channel);
            if (!(std::abs(other - value) <= kEqualWithin * std::abs(value))) break;
          }
          // Tiles would leak what a tap of zeros hides.
          if (equal >= (value == 0 ? channels : kEqualChannels)) survey.suits_tiles = false;
        }
      }
    }
  });
  return survey;
}

void JudgeTiles(const ConvCall& call, const Plan& plan, const std::vector<const Peaks*>& peaks,
                std::atomic<bool>* refused) {
  const ConvProblem& problem = call.problem;
  const int64_t parts = CeilDiv(problem.group_filters, kItemFilters),
                items = peaks.empty() ? 1 : problem.groups * parts;
  ParallelFor(problem.threads, plan.workers, problem.images * items, [&](int64_t item, int) {
    const int64_t image = item / items, part = item % items;
    Range filters = EvenPart(problem.group_filters, parts, part % parts);
    filters.begin += part / parts * problem.group_filters;
    if (!refused[image] && !TilesFit(call, plan, peaks, image, filters)) refused[image] = true;
  });
}

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
