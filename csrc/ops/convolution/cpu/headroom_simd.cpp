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

// A chain of n channels rounds n times, and the transforms add about 16. The roundings of a product
// mostly cancel, and grow as their square root. A large term may swallow all that follow it. The
// factors are fitted, with a margin, to a search over hostile data.
constexpr float kTransformRoundings = 16, kTermError = 0.7f;
struct TileFactors {
  float product_error, term_gain;
};
constexpr TileFactors kFactorsByTile[] = {{2.5f, 1}, {2, 1}, {2.5f, 20}};
// A term that is most of S swallows others in all the products of its tile, and does worse still.
constexpr float kDominantTermError = 2.5f, kLeastTermsInS = 1.3f;
// Large tiles magnify that, so most channels must be too strong to be swallowed.
constexpr float kSwallowed = 0x1p-12f;
// A transform of a subnormal number is off by as much as that of this one.
constexpr float kLeastFactor = 0x1p-120f;

constexpr int64_t kMostWindows = 32, kItemFilters = 64, kSlabTerms = 1024;

// The middle window first. An irrational `step` spreads the others evenly.
PatchAxis Window(const Axis& axis, int64_t index, double step) {
  const int64_t output = static_cast<int64_t>((0.5 + index * step) * axis.conv_size);
  return PatchAxis::Window(axis, output % axis.conv_size);
}

// For at most kItemFilters filters of one group.
bool TilesFit(const ConvCall& call, const Plan& plan, const FilterSurvey& survey,
              const std::vector<const Peaks*>& peaks, int64_t image, Range filters) {
  const ConvProblem& problem = call.problem;
  const int64_t taps = problem.taps();
  const Range channels{filters.begin / problem.group_filters * problem.group_channels,
                       problem.group_channels};
  const auto peak = [&](Peaks::Kind kind, Range all, int64_t skipped) {
    Floats largest{};
    for (const Peaks* each : peaks) {
      largest = Peak(largest, each->Get(kind, image, {all.begin + skipped, all.size - skipped}));
    }
    return largest;
  };
  // The S that a product and a term of 1 need.
  const float roundings = std::min(plan.chain_terms, channels.size) + kTransformRoundings;
  const auto [product_error, term_gain] = kFactorsByTile[plan.tile_rows.outputs / 2 - 1];
  const float per_product = product_error * std::sqrt(roundings) / problem.allowed_roundings;
  float per_term = kTermError * roundings / problem.allowed_roundings * term_gain;
  per_term = std::clamp(kLeastTermsInS, per_term, kDominantTermError * per_term);
  const auto floored = [](Floats x) { return x == 0.0f ? x : Peak(Splat(kLeastFactor), x); };

  // At first, take every filter's largest weight to meet the image's largest input.
  Floats input{};
  for (int64_t i = 0; i < channels.size; i += kLanes) {
    input = Peak(input, peak(Peaks::kInput, channels, i));
  }
  const float largest_input = Largest(floored(input));
  int64_t faint = 0;
  for (int64_t i = 0; i < channels.size && plan.tile_rows.outputs > 2; i += kLanes) {
    input = peak(Peaks::kInput, channels, i);
    const auto is_faint = input > 0.0f && input < kSwallowed * largest_input;
    for (int lane = 0; lane < kLanes; ++lane) faint -= is_faint[lane];
  }
  if (2 * faint > channels.size) return false;

  float needed[kItemFilters], found[kItemFilters];
  int64_t doubted[kItemFilters], doubts = 0;
  for (int64_t i = 0; i < filters.size; i += kLanes) {
    const Floats product = peak(Peaks::kProduct, filters, i) * per_product;
    const Floats term = Load(&survey.peaks[filters.begin + i]) * largest_input * per_term;
    const Floats output = peak(Peaks::kOutput, filters, i);
    // The transforms turn inf into NaN, and may overflow.
    if (AnyNan(Peak(product, output) * 0.0f)) return false;
    Store(needed + i, product);
    Store(found + i, output);
    const auto fits = Peak(product, term) <= output;
    for (int lane = 0; lane < std::min<int64_t>(kLanes, filters.size - i); ++lane) {
      if (!fits[lane]) doubted[doubts++] = i + lane;
    }
  }

  const int64_t pixels = problem.rows.conv_size * problem.columns.conv_size;
  const int64_t windows = std::min(kMostWindows, 2 + pixels / 16);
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
      for (int64_t i = 0; i < count; ++i) {
        if (i % kLanes == 0) input = floored(peak(Peaks::kInput, channels, first + i));
        std::fill_n(inputs + i * taps, taps, +input[i % kLanes]);
      }
      for (int64_t i = 0; i < doubts; ++i) {
        PackFilterRows(call, {filters.begin + doubted[i], 1}, {first, count}, weights, 0);
        Floats sum{}, term{};
        for (int64_t k = 0; k < count * taps; k += kLanes) {
          sum += Peak(Floats{}, Load(weights + k) * Load(window + k));
          term = Peak(term, floored(Load(weights + k)) * Load(inputs + k));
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
      width_(problem.groups * std::max(problem.group_channels, problem.group_filters) + kLanes),
      cleared_(kKinds * images_),
      rows_(new float[cleared_.size() * width_]) {}

Floats Peaks::Get(Kind kind, int64_t image, Range lanes) const {
  const int64_t row = kind * images_ + image, count = std::min<int64_t>(kLanes, lanes.size);
  return cleared_[row] ? LoadFirst(&rows_[row * width_ + lanes.begin], count) : Floats{};
}

float* Peaks::Row(Kind kind, int64_t image) {
  const int64_t row = kind * images_ + image;
  if (!std::exchange(cleared_[row], true)) std::fill_n(&rows_[row * width_], width_, 0.0f);
  return &rows_[row * width_];
}

void Peaks::Raise(Kind kind, int64_t image, Range lanes, Floats value) {
  float* const at = Row(kind, image) + lanes.begin;
  const uint32_t count = std::min<int64_t>(kLanes, lanes.size);
  Store(at, Peak(Load(at), LaneNumbers() < count ? value : Floats{}));
}

void JudgeTiles(const ConvCall& call, const Plan& plan, const FilterSurvey& survey,
                const std::vector<const Peaks*>& peaks, std::atomic<bool>* refused) {
  const ConvProblem& problem = call.problem;
  const int64_t parts = CeilDiv(problem.group_filters, kItemFilters),
                items = problem.groups * parts;
  ParallelFor(problem.threads, plan.workers, problem.images * items, [&](int64_t item, int) {
    const int64_t image = item / items, part = item % items;
    Range filters = EvenPart(problem.group_filters, parts, part % parts);
    filters.begin += part / parts * problem.group_filters;
    if (!refused[image] && !TilesFit(call, plan, survey, peaks, image, filters)) {
      refused[image] = true;
    }
  });
}

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
