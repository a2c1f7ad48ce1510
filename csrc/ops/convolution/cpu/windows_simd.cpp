// A strip of outputs in a row -> a table of the pixels under it, where padding is one pixel of
// zeros or -inf -> for each vector of channels, sums or maxima in registers -> out.
#include "ops/convolution/cpu/windows.h"

#include "cpu/memory.h"
#include "cpu/threads.h"
#include "ops/convolution/cpu/epilogue.h"
#include "ops/convolution/cpu/search.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {
namespace {

constexpr int kMostStripPixels = 8, kMostAhead = 3;
// The most of a row in one item of work, and the least vectors of work that repay a thread.
constexpr int64_t kItemPixels = 504, kItemChannels = 2048, kVectorsPerWorker = 6000;

enum class Combine { kProducts, kGroups, kMaxima };

struct Strip {
  const char* const* table;  // for each line, the pixels that it reads
  int64_t lines, chain_lines;
  int64_t group_channels;
  Range channels;
  const float* taps;  // from the first channel
  int64_t tap_pitch;
  int64_t pixels;
  float* sums;            // pixels are a whole number of vectors apart
  const Destination* to;  // unless null, it is finished from registers
  // What the strip below will read and write, to be fetched a little with each vector.
  const char* ahead[kMostAhead] = {};
};

// The share of some dense pixels that falls to the vector from `channel`.
template <int kPixels, typename T>
ASCEND_OPS_INLINE void FetchShare(const char* pixels, int64_t channel) {
  ASCEND_OPS_UNROLL
  for (size_t bytes = 0; bytes < kPixels * kLanes * sizeof(T); bytes += kCacheLineBytes) {
    PrefetchToL2(pixels, kPixels * channel * sizeof(T) + bytes);
  }
}

// A line is a row of the filter. With a kTaps of 1 it is a single tap, and any window will do.
template <Combine kCombine, int kTaps, int kStride, int kPixels, typename T,
          bool kWholeVectors = true>
void Slide(const Strip& strip) {
  constexpr int kSpan = (kPixels - 1) * kStride + kTaps;
  const int64_t size = strip.channels.size, pitch = RoundUp(size, kLanes);
  const int64_t mixes = kCombine == Combine::kGroups ? strip.group_channels : 1;
  const Words group_starts = LaneNumbers() & static_cast<uint32_t>(-mixes);
  for (int64_t next = 0; next < size; next += kLanes) {
    // The last vector of a wide window overlaps the one before: out is not its input.
    const int64_t first = kTaps > 1 ? std::min(next, size - kLanes) : next;
    const int64_t lanes = kWholeVectors ? kLanes : std::min<int64_t>(kLanes, size - first);
    const int64_t offset_bytes = (strip.channels.begin + first) * sizeof(T);
    const float* taps = strip.taps + first;
    if (kWholeVectors && strip.ahead[0]) {
      FetchShare<kPixels, T>(strip.ahead[0], next);
      ASCEND_OPS_UNROLL
      for (int i = 1; i <= kStride; ++i) FetchShare<kPixels * kStride, T>(strip.ahead[i], next);
    }
    Floats sums[kPixels];
    ASCEND_OPS_UNROLL
    for (Floats& sum : sums) sum = Splat(kCombine == Combine::kMaxima ? -kInfinity : -0.0f);
    int64_t chain = strip.chain_lines;
    bool has_totals = false;
    for (uint32_t mix = 0; mix < mixes; ++mix) {
      const char* const* table = strip.table;
      for (int64_t line = 0; line < strip.lines; ++line, table += kSpan) {
        if (kCombine != Combine::kMaxima && __builtin_expect(chain-- == 0, 0)) {
          ASCEND_OPS_UNROLL
          for (int i = 0; i < kPixels; ++i) {
            float* const total = strip.sums + kPixels * pitch + i * kLanes;
            Store(total, has_totals ? Load(total) + sums[i] : sums[i]);
            sums[i] = Floats{};
          }
          chain = strip.chain_lines - 1;
          has_totals = true;
        }
        Floats weights[kTaps] = {};
        ASCEND_OPS_UNROLL
        for (int k = 0; k < kTaps && kCombine != Combine::kMaxima; ++k, taps += strip.tap_pitch) {
          weights[k] = kWholeVectors ? Load(taps) : LoadFirst(taps, lanes);
        }
        _Pragma("GCC unroll 32") for (int j = 0; j < kSpan; ++j) {
          const T* const from = reinterpret_cast<const T*>(table[j] + offset_bytes);
          Floats x = kWholeVectors ? InRegister(Load(from)) : LoadFirst(from, lanes);
          if constexpr (kCombine == Combine::kGroups) x = PermutedNearby(x, group_starts + mix);
          ASCEND_OPS_UNROLL
          for (int k = 0; k < kTaps; ++k) {
            if (j < k || (j - k) % kStride != 0 || (j - k) / kStride >= kPixels) continue;
            Floats& sum = sums[(j - k) / kStride];
            if constexpr (kCombine == Combine::kMaxima) {
              sum = Max(sum, x);
            } else {
              Accumulate(sum, x, weights[k]);
            }
          }
        }
      }
    }
    if (has_totals) {
      ASCEND_OPS_UNROLL
      for (int i = 0; i < kPixels; ++i) sums[i] += Load(strip.sums + kPixels * pitch + i * kLanes);
    }
    if (strip.to == nullptr) {
      ASCEND_OPS_UNROLL
      for (int i = 0; i < kPixels; ++i) Store(strip.sums + i * pitch + first, sums[i]);
      continue;
    }
    const Destination& to = *strip.to;
    const Floats bias = Load(to.epilogue.bias + first);
    const Activation activation = to.epilogue.activation;
    const Floats least = Splat(activation == Activation::kNone ? -kInfinity : 0);
    const Floats most = Splat(activation == Activation::kRelu6 ? 6 : kInfinity);
    const int64_t out_pitch = to.out_pitch_bytes, pixels = strip.pixels;
    char* out = to.out + first * sizeof(T);
    ASCEND_OPS_UNROLL
    for (int i = 0; i < kPixels; ++i, out += out_pitch) {
      const Floats z = AtMost(AtLeast(sums[i] + bias, least), most);
      if (i >= pixels) break;
      kWholeVectors ? Store(reinterpret_cast<T*>(out), z)
                    : StoreFirst(reinterpret_cast<T*>(out), z, lanes);
    }
  }
}

struct Slider {
  void (*run)(const Strip&);
  int64_t taps, stride, pixels;

  int64_t span() const { return (pixels - 1) * stride + taps; }
};

template <Combine kCombine, typename T>
Slider ChooseSlider(const ConvProblem& problem) {
  const Axis& across = problem.columns;
  Slider chosen{Slide<kCombine, 1, 1, kMostStripPixels, T, false>, 1, 1, kMostStripPixels};
  const auto offer = [&](auto taps, auto stride) {
    if (across.taps != taps || across.stride != stride) return;
    constexpr int kLong = kMostStripPixels, kShort = kLong - 1;
    chosen = RoundUp(across.out_size, kShort) < RoundUp(across.out_size, kLong)
                 ? Slider{Slide<kCombine, taps, stride, kShort, T>, taps, stride, kShort}
                 : Slider{Slide<kCombine, taps, stride, kLong, T>, taps, stride, kLong};
  };
  // float16 is rare on a CPU, and each kernel takes time to compile.
  if constexpr (!std::is_same_v<T, Half>) {
    if (problem.filters() % kLanes == 0) chosen.run = Slide<kCombine, 1, 1, kMostStripPixels, T>;
    if (across.dilation != 1 || problem.filters() < kLanes) return chosen;
    offer(kConstant<3>, kConstant<1>);
    offer(kConstant<3>, kConstant<2>);
    if constexpr (kCombine == Combine::kMaxima) offer(kConstant<2>, kConstant<2>);
    if constexpr (kCombine != Combine::kGroups) offer(kConstant<5>, kConstant<1>);
    if constexpr (kCombine == Combine::kProducts) {
      offer(kConstant<5>, kConstant<2>);
      offer(kConstant<7>, kConstant<1>);
    }
  }
  return chosen;
}

// The inputs along an axis that a mean divides by.
int64_t Counted(const Axis& axis, int64_t output, bool with_padding) {
  const int64_t padding = with_padding ? axis.padding_before : 0;
  return Intersect({output * axis.stride - axis.padding_before, axis.taps},
                   {-padding, axis.in_size + 2 * padding})
      .size;
}

class WindowWorker {
 public:
  WindowWorker(const ConvCall& call, const Windows& windows, const Slider& slider,
               const char* padding, int64_t most_channels, Arena& arena)
      : call_(call), windows_(windows), slider_(slider), padding_(padding) {
    lines_ = call.problem.taps() / slider.taps;
    table_ = arena.Take<const char*>(lines_ * slider.span());
    sums_ = arena.Take<float>(kMostStripPixels * (RoundUp(most_channels, kLanes) + kLanes));
  }

  void Run(int64_t image, int64_t row, Range columns, Range channels) const {
    const ConvProblem& problem = call_.problem;
    const bool averages = windows_.kind >= Windows::Kind::kMean;
    Destination to = DestinationAt(call_, channels, image, row, columns.begin);
    const bool in_registers =
        to.epilogue.Clamps() && !to.residual && !to.epilogue.scale && !averages;
    Strip strip{
        table_,
        lines_,
        std::max<int64_t>(1, ChainTerms(problem) / slider_.taps),
        problem.group_channels,
        channels,
        windows_.taps ? windows_.taps + image * windows_.image_pitch + channels.begin : sums_,
        windows_.tap_pitch,
        0,
        sums_,
        in_registers ? &to : nullptr};
    const int64_t pitch = RoundUp(channels.size, kLanes);
    const bool fetches =
        problem.columns.stride == slider_.stride && channels.size == problem.x.column;
    for (int64_t column = columns.begin; column < columns.end(); column += slider_.pixels) {
      strip.pixels = std::min(slider_.pixels, columns.end() - column);
      FillTable(image, row, column);
      if (fetches) LookBelow(to, strip);
      slider_.run(strip);
      for (int64_t i = 0; averages && i < strip.pixels; ++i) {
        const bool with_padding = windows_.kind == Windows::Kind::kMeanWithPadding;
        const float count = Counted(problem.rows, row, with_padding) *
                            Counted(problem.columns, column + i, with_padding);
        for (float* sum = sums_ + i * pitch; sum < sums_ + (i + 1) * pitch; sum += kLanes) {
          Store(sum, Load(sum) / count);
        }
      }
      if (!in_registers) FinishPixels(to, {0, strip.pixels}, sums_, pitch);
      to.out += strip.pixels * to.out_pitch_bytes;
      to.residual += strip.pixels * to.residual_pitch_bytes;
    }
  }

 private:
  void LookBelow(const Destination& to, Strip& strip) const {
    const ConvProblem& problem = call_.problem;
    const auto below = [&](const char* pixel, int64_t elems) {
      return reinterpret_cast<const char*>(reinterpret_cast<uintptr_t>(pixel) +
                                           elems * problem.element_bytes());
    };
    strip.ahead[0] = below(to.out, problem.out.row);
    const char* const last_line = table_[(lines_ - 1) * slider_.span() + (slider_.taps - 1) / 2];
    for (int64_t i = 1; i <= slider_.stride; ++i) {
      strip.ahead[i] = below(last_line, i * problem.x.row);
    }
  }

  void FillTable(int64_t image, int64_t row, int64_t column) const {
    const ConvProblem& problem = call_.problem;
    const Axis &down = problem.rows, &across = problem.columns;
    const int64_t bytes = problem.element_bytes(), span = slider_.span();
    const int64_t step = slider_.taps > 1 ? 1 : across.stride;
    const int64_t step_bytes = step * problem.x.column * bytes;
    const char* const padding = padding_;
    const char** table = table_;
    for (int64_t i = 0; i < down.taps; ++i) {
      const int64_t y = row * down.stride - down.padding_before + i * down.dilation;
      const uint64_t width = y >= 0 && y < down.in_size ? across.in_size : 0;
      for (int64_t j = 0; j < across.taps; j += slider_.taps, table += span) {
        int64_t x = column * across.stride - across.padding_before + j * across.dilation;
        uintptr_t pixel =
            reinterpret_cast<uintptr_t>(call_.x) +
            bytes * (image * problem.x.image + y * problem.x.row + x * problem.x.column);
        for (int64_t k = 0; k < span; ++k, x += step, pixel += step_bytes) {
          table[k] =
              static_cast<uint64_t>(x) < width ? reinterpret_cast<const char*>(pixel) : padding;
        }
      }
    }
  }

  const ConvCall& call_;
  const Windows& windows_;
  const Slider& slider_;
  const char* padding_;
  int64_t lines_;
  const char** table_;
  float* sums_;
};

// The mean of each image, summed in short runs so that roundings do not add up.
template <typename T>
void AverageImages(const ConvCall& call, int workers) {
  constexpr int kVectors = 8;
  constexpr int64_t kWidth = kVectors * kLanes, kRunPixels = 64, kAheadPixels = 4;
  const ConvProblem& problem = call.problem;
  const int64_t rows = problem.rows.in_size, columns = problem.columns.in_size;
  const int64_t parts = CeilDiv(problem.filters(), kWidth);
  ParallelFor(problem.threads, workers, problem.images * parts, [&](int64_t item, int) {
    const Range channels = Intersect({item % parts * kWidth, kWidth}, {0, problem.filters()});
    const T* const x =
        static_cast<const T*>(call.x) + item / parts * problem.x.image + channels.begin;
    double totals[kWidth] = {};
    Floats sums[kVectors] = {};
    for (int64_t row = 0, run = 0; row < rows; ++row) {
      for (int64_t column = 0; column < columns; ++column) {
        const T* const pixel = x + row * problem.x.row + column * problem.x.column;
        ASCEND_OPS_UNROLL
        for (int v = 0; v < kVectors; ++v) {
          const int64_t lanes = std::min<int64_t>(kLanes, channels.size - v * kLanes);
          PrefetchToL1(pixel + v * kLanes, kAheadPixels * problem.x.column * sizeof(T));
          if (lanes == kLanes)
            sums[v] += Load(pixel + v * kLanes);
          else if (lanes > 0)
            sums[v] += LoadFirst(pixel + v * kLanes, lanes);
        }
        if (++run % kRunPixels != 0 && run != rows * columns) continue;
        ASCEND_OPS_UNROLL
        for (int v = 0; v < kVectors; ++v) {
          float lanes[kLanes];
          Store(lanes, std::exchange(sums[v], Floats{}));
          for (int i = 0; i < kLanes; ++i) totals[v * kLanes + i] += lanes[i];
        }
      }
    }
    float means[kWidth];
    for (int i = 0; i < kWidth; ++i) means[i] = totals[i] / (rows * columns);
    FinishPixels(DestinationAt(call, channels, item / parts, 0, 0), {0, 1}, means, 0);
  });
}

bool CoversImage(const Axis& axis) { return axis.taps == axis.in_size && axis.padding_before == 0; }

}  // namespace

void RunWindows(const ConvCall& call, const Windows& given) {
  const ConvProblem& problem = call.problem;
  const int64_t channels = problem.filters(), columns = problem.columns.out_size;
  const int64_t rows = problem.images * problem.rows.out_size, vectors = CeilDiv(channels, kLanes);
  const int workers =
      WorkersFor(problem.threads,
                 1.0 * rows * columns * vectors * (2 + problem.group_channels * problem.taps()),
                 kVectorsPerWorker);
  WithFloatType(problem.dtype, [&](auto element) {
    using T = decltype(element);
    const bool averages = given.kind >= Windows::Kind::kMean;
    if (averages && CoversImage(problem.rows) && CoversImage(problem.columns)) {
      return AverageImages<T>(call, workers);
    }
    const bool maxima = given.kind == Windows::Kind::kMaximum;
    const Slider slider = maxima ? ChooseSlider<Combine::kMaxima, T>(problem)
                          : problem.group_channels > 1
                              ? ChooseSlider<Combine::kGroups, T>(problem)
                              : ChooseSlider<Combine::kProducts, T>(problem);
    // Few rows are shared by channels, as the layers around them are.
    const int64_t parts =
        std::max(CeilDiv(channels, kItemChannels),
                 rows < 4 * workers ? std::clamp<int64_t>(vectors / 4, 1, workers) : 1);
    const int64_t part_channels = CeilDiv(vectors, parts) * kLanes;
    const int64_t pieces = CeilDiv(columns, kItemPixels);

    Windows windows = given;
    std::vector<WindowWorker> team;
    const auto lay_out = [&](Arena& arena) {
      T* const padding = arena.Take<T>(vectors * kLanes);
      float* const ones = arena.Take<float>(averages ? vectors * kLanes : 0);
      team.clear();
      for (int i = 0; i < workers; ++i) {
        team.emplace_back(call, windows, slider, reinterpret_cast<const char*>(padding),
                          part_channels, arena);
      }
      for (int64_t i = 0; padding && i < channels; i += kLanes) {
        Store(padding + i, Splat(maxima ? -kInfinity : 0));
        if (averages) Store(ones + i, Splat(1));
      }
      if (averages) windows.taps = ones;
    };
    team.reserve(workers);
    Arena measure;
    lay_out(measure);
    const Scratch scratch(measure.used_bytes());
    Arena arena(scratch.data());
    lay_out(arena);
    ParallelFor(problem.threads, workers, parts * rows * pieces, [&](int64_t item, int worker) {
      const int64_t row = item / pieces % rows;
      const Range part = EvenPart(vectors, parts, item / pieces / rows);
      team[worker].Run(row / problem.rows.out_size, row % problem.rows.out_size,
                       Intersect({item % pieces * kItemPixels, kItemPixels}, {0, columns}),
                       Intersect({part.begin * kLanes, part.size * kLanes}, {0, channels}));
    });
  });
}

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
