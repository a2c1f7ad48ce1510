#include "ops/convolution/cpu/survey.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "cpu/threads.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {
namespace {

// Smaller weights could make subnormal products, which have fewer digits.
constexpr float kFaintWeight = 0x1p-64f;
// This many nearly equal weights in a row make equal terms likely, and those all round one way.
constexpr int64_t kEqualChannels = 24;
constexpr float kEqualWithin = 0.125f;
// Beside an S of this, a sum that is flushed to 0 counts for nothing.
constexpr double kSafeFromFlushes = 0x1p-100;

constexpr double kScanPerWorker = 1 << 16;

struct Dim {
  int64_t size, stride;
};

// Of a block of elements, in whatever order they lie.
template <typename T>
Magnitudes MagnitudesOf(const T* from, std::array<Dim, 3> dims) {
  std::sort(dims.begin(), dims.end(), [](Dim a, Dim b) {
    return std::pair(a.size == 1, a.stride) < std::pair(b.size == 1, b.stride);
  });
  auto& [run, middle, outer] = dims;
  for (Dim* next : {&middle, &outer}) {
    if (next->stride == run.size * run.stride) run.size *= std::exchange(next->size, 1);
  }
  Floats largest{};
  Words below = ~Words{};  // one less than the faintest, so that 0 wraps round
  const auto note = [&](Floats values) ASCEND_OPS_INLINE_LAMBDA {
    const Words less = ((Words)values & 0x7fffffff) - 1;
    largest = Peak(largest, values);
    below = less < below ? less : below;
  };
  for (int64_t i = 0; i < outer.size; ++i) {
    for (int64_t j = 0; j < middle.size; ++j) {
      const T* const start = from + i * outer.stride + j * middle.stride;
      int64_t k = 0;
      for (; run.stride == 1 && k + kLanes <= run.size; k += kLanes) note(Load(start + k));
      for (; k < run.size; k += kLanes) {
        note(LoadStrided(start + k * run.stride, run.stride,
                         std::min<int64_t>(kLanes, run.size - k)));
      }
    }
  }
  uint32_t least = 0x7f7fffff;
  for (int lane = 0; lane < kLanes; ++lane) least = std::min(least, +below[lane]);
  ++least;
  return {Largest(largest), LoadBits<float>(&least)};
}

template <typename T>
float Widened(const T* element) {
  return Format<T>::Widen(typename Format<T>::Bits{
      LoadBits<std::conditional_t<sizeof(T) == 4, float, uint16_t>>(element)})[0];
}

// The largest tile that a filter allows, from a few of its weights.
template <typename T>
int64_t LargestTileOf(const ConvProblem& problem, const T* weights) {
  const Strides& strides = problem.weight;
  const int64_t channels = problem.group_channels;
  bool is_whole = true;
  for (int64_t row = 0; row < problem.rows.taps; ++row) {
    for (int64_t column = 0; column < problem.columns.taps; ++column) {
      const T* tap = weights + row * strides.row + column * strides.column;
      const float value = Widened(tap);
      int64_t equal = 1;
      for (; equal < channels; ++equal) {
        const float other = Widened(tap + equal * strides.channel);
        if (!(std::abs(other - value) <= kEqualWithin * std::abs(value))) break;
      }
      // Tiles would leak what a tap of zeros hides.
      if (equal >= (value == 0 ? channels : kEqualChannels)) return 0;
      is_whole = is_whole && value != 0 ? value == std::trunc(value) : is_whole;
    }
  }
  // On whole numbers the smallest tiles are exact, which those who use them count on.
  return is_whole ? 2 : WinogradAxis::kMaxOutputs;
}

template <typename T>
FilterSurvey Survey(const ConvCall& call, bool thorough) {
  const ConvProblem& problem = call.problem;
  const Strides& strides = problem.weight;
  const int64_t filters = problem.filters();
  const auto weights_of = [&](int64_t filter) {
    return static_cast<const T*>(call.weight) + filter * strides.image;
  };
  const auto magnitudes_of = [&](int64_t filter) {
    return MagnitudesOf(weights_of(filter), {{{problem.group_channels, strides.channel},
                                              {problem.rows.taps, strides.row},
                                              {problem.columns.taps, strides.column}}});
  };
  FilterSurvey survey;
  const auto scale = [&](int64_t filter, float largest) {
    if (!(largest > 0 && largest < kFaintWeight)) return largest;
    survey.scales.resize(filters + kLanes, 1);
    return largest * (survey.scales[filter] = std::ldexp(kFaintWeight, -std::ilogb(largest)));
  };
  for (int64_t filter = 0; filter < filters && !thorough; ++filter) {
    PrefetchToL1(weights_of(filter), 8 * strides.image * sizeof(T));
    if (std::abs(Widened(weights_of(filter))) < kFaintWeight) {
      scale(filter, magnitudes_of(filter).largest);
    }
  }
  if (!thorough) return survey;

  std::vector<std::pair<Magnitudes, int64_t>> found(filters);
  const double work = 1.0 * filters * problem.group_channels * problem.taps();
  ParallelFor(problem.threads, WorkersFor(problem.threads, work, kScanPerWorker), filters,
              [&](int64_t filter, int) {
                found[filter] = {magnitudes_of(filter), LargestTileOf(problem, weights_of(filter))};
              });
  survey.peaks.resize(filters + kLanes);
  survey.faintest = FLT_MAX;
  bool has_none = false;
  for (int64_t filter = 0; filter < filters; ++filter) {
    const auto [magnitudes, tile] = found[filter];
    survey.peaks[filter] = scale(filter, magnitudes.largest);
    survey.faintest = std::min(survey.faintest, magnitudes.faintest);
    survey.largest_tile = std::max(survey.largest_tile, tile);
    has_none |= tile == 0 && magnitudes.largest != 0;
  }
  survey.largest_tile = has_none ? 0 : std::max<int64_t>(survey.largest_tile, 2);
  return survey;
}

// S is at least the bias or the shift, so a layer that has them is safe on any input.
bool BiasHidesFlushes(const ConvCall& call, const FilterSurvey& survey) {
  const Epilogue& epilogue = call.epilogue;
  const int64_t filters = call.problem.filters();
  const float terms = call.problem.group_channels * call.problem.taps();
  for (int64_t i = 0; i < filters; i += kLanes) {
    Floats least_s = Peak(Floats{}, Load(epilogue.bias + i));
    Floats flushed = MulAdd(Load(&survey.peaks[i]), Splat(terms), Splat(terms));
    if (epilogue.scale) {
      const Floats scale = Peak(Floats{}, Load(epilogue.scale + i));
      least_s = Peak(least_s * scale, Load(epilogue.shift + i));
      flushed = MulAdd(flushed, scale, Splat(1));
    }
    const auto hidden = least_s >= flushed * float{kSafeFromFlushes};
    for (int lane = 0; lane < std::min<int64_t>(kLanes, filters - i); ++lane) {
      if (!hidden[lane]) return false;
    }
  }
  return true;
}

}  // namespace

FilterSurvey SurveyFilters(const ConvCall& call, bool thorough) {
  FilterSurvey survey;
  WithFloatType(call.problem.dtype,
                [&](auto element) { survey = Survey<decltype(element)>(call, thorough); });
  return survey;
}

std::vector<Magnitudes> ImageMagnitudes(const ConvCall& call) {
  const ConvProblem& problem = call.problem;
  const Strides& x = problem.x;
  std::array<Dim, 3> dims = {{{problem.groups * problem.group_channels, x.channel},
                              {problem.rows.in_size, x.row},
                              {problem.columns.in_size, x.column}}};
  const double work = 1.0 * problem.images * dims[0].size * dims[1].size * dims[2].size;
  const int workers = WorkersFor(problem.threads, work, kScanPerWorker);
  const int outer = x.channel > x.row ? 0 : 1;
  const int64_t parts = std::min<int64_t>(dims[outer].size, workers);
  std::vector<Magnitudes> found(problem.images * parts), images;
  ParallelFor(problem.threads, workers, found.size(), [&](int64_t item, int) {
    const Range part = EvenPart(dims[outer].size, parts, item % parts);
    std::array<Dim, 3> own = dims;
    own[outer].size = part.size;
    WithFloatType(problem.dtype, [&](auto element) {
      const int64_t offset = item / parts * x.image + part.begin * dims[outer].stride;
      found[item] = MagnitudesOf(static_cast<const decltype(element)*>(call.x) + offset, own);
    });
  });
  for (size_t item = 0; item < found.size(); ++item) {
    Magnitudes& image = item % parts == 0 ? images.emplace_back(found[item]) : images.back();
    image.largest = Peak(Splat(image.largest), Splat(found[item].largest))[0];
    image.faintest = std::min(image.faintest, found[item].faintest);
  }
  return images;
}

void JudgePairs(const ConvCall& call, const FilterSurvey& survey, std::atomic<bool>* refused) {
  if (BiasHidesFlushes(call, survey)) return;
  for (const Magnitudes& image : ImageMagnitudes(call)) {
    *refused++ =
        image.faintest < FLT_MIN || double{image.faintest} * survey.faintest < kSafeFromFlushes;
  }
}

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
