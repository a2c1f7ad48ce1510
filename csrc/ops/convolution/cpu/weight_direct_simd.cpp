#include "ops/convolution/cpu/methods.h"
#include "ops/convolution/cpu/weight_gradient.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {
namespace {

// A box's patch stays in L2, and a panel over this many pixels in L1.
constexpr int64_t kMostPatchFloats = 48 << 10, kMostBoxPixels = 512, kPanelPixels = 160;
constexpr Plan kSingleFloats{};

void PackPanel(const BlockSums& from, const Box& pixels, Range lanes, float* to) {
  constexpr int64_t kAheadPixels = 12;
  const Strides& strides = from.of_sums.strides;
  const int64_t filters = from.block.filters.size - lanes.begin;
  for (int64_t image = pixels.images.begin; image < pixels.images.end(); ++image) {
    for (int64_t row = pixels.rows.begin; row < pixels.rows.end(); ++row) {
      const float* pixel = from.of_sums.data + image * strides.image + row * strides.row +
                           pixels.columns.begin * strides.column + from.block.filters.begin +
                           lanes.begin;
      for (int64_t i = 0; i < pixels.columns.size; ++i, pixel += strides.column) {
        for (int64_t lane = 0; lane < lanes.size; lane += kLanes, to += kLanes) {
          PrefetchToL1(pixel + lane, kAheadPixels * strides.column * sizeof(float));
          Store(to, lane + kLanes <= filters ? Load(pixel + lane)
                                             : LoadFirst(pixel + lane, filters - lane));
        }
      }
    }
  }
}

// Adds to the products of kTaps taps, which are `pitch` floats apart, and returns kTaps.
template <int kTaps>
int SumTaps(const float* patch, const int64_t* tap_offsets, const int64_t* pixel_offsets,
            const float* panel, int64_t pixels, float* products, int64_t pitch) {
  const float* taps[kTaps];
  Floats sums[kTaps] = {};
  ASCEND_OPS_UNROLL
  for (int tap = 0; tap < kTaps; ++tap) taps[tap] = Opaque(patch + tap_offsets[tap]);
  for (int64_t i = 0; i < pixels; ++i) {
    const Floats factor = Load(panel + i * kLanes);
    ASCEND_OPS_UNROLL
    for (int tap = 0; tap < kTaps; ++tap)
      sums[tap] = MulAdd(Load(taps[tap] + pixel_offsets[i]), factor, sums[tap]);
  }
  ASCEND_OPS_UNROLL
  for (int tap = 0; tap < kTaps; ++tap)
    Store(products + tap * pitch, Load(products + tap * pitch) + sums[tap]);
  return kTaps;
}

}  // namespace

DirectWeightSums::DirectWeightSums(const ConvProblem& problem, bool by_lanes, int64_t channels,
                                   int64_t filters, Arena& arena)
    : by_lanes_(by_lanes) {
  const Axis &down = problem.rows, &across = problem.columns;
  const auto patch_floats = [&] {
    return by_lanes ? kLanes * PatchSizeBound(down, most_.rows, kRowPatchGain) *
                          PatchSizeBound(across, most_.columns, kColumnPatchGain)
                    : BoxPatchFloats(problem, kSingleFloats, most_, channels);
  };
  for (int64_t most = kMostBoxPixels; most > 0; most = most * 3 / 4) {
    most_ = FitBox({by_lanes ? 1 : problem.images, down.conv_size, across.conv_size}, most);
    if (patch_floats() <= kMostPatchFloats) break;
  }
  patch_ = arena.Take<float>(patch_floats());
  panel_ = arena.Take<float>(most_.count() * kBlockVectors * kLanes);
  products_ = arena.Take<float>(problem.taps() * channels * RoundUp(filters, kLanes));
  pixel_offsets_ = arena.Take<int64_t>(most_.count());
  row_offsets_ = arena.Take<int64_t>(problem.taps() * channels);
}

void DirectWeightSums::MultiplyPanels(const BlockSums& to, const Box& pixels, bool is_first) {
  const ConvProblem& problem = to.call.problem;
  const Range& channels = to.block.channels;
  const BoxPitches pitches =
      PackBox(to.call, kSingleFloats, pixels,
              {to.block.group * problem.group_channels + channels.begin, channels.size}, patch_);
  FillPixelOffsets(pixels, pitches.pixels, pixel_offsets_);
  FillTapOffsets(problem, channels.size, pitches.taps, /*by_tap=*/true, row_offsets_);
  const int64_t rows = problem.taps() * channels.size, runs = CeilDiv(pixels.count(), kPanelPixels);
  const Panels panels(to.block.filters.size);
  Lookahead idle;
  for (int64_t index = 0; index < panels.count(); ++index) {
    const Range panel = panels[index];
    PackPanel(to, pixels, panel, panel_);
    for (int64_t i = 0; i < runs; ++i) {
      const Range run = EvenPart(pixels.count(), runs, i);
      Multiply({{reinterpret_cast<const char*>(patch_), row_offsets_, pixel_offsets_ + run.begin,
                 rows, run.size, Grain::kFloat},
                panel_ + run.begin * panel.size,
                panel.size,
                to.chain_terms,
                products_ + panel.begin * rows,
                !is_first || i > 0,
                nullptr,
                {},
                {}},
               idle);
    }
  }
}

void DirectWeightSums::MultiplyLanes(const BlockSums& to, const Box& pixels, bool is_first) {
  const ConvProblem& problem = to.call.problem;
  const WeightBlock& block = to.block;
  const Patch patch{pixels.images.begin, PatchFor(problem.rows, pixels.rows, kRowPatchGain),
                    PatchFor(problem.columns, pixels.columns, kColumnPatchGain)};
  const int64_t row = patch.columns.size() * kLanes, taps = problem.taps();
  FillPixelOffsets(pixels, {0, 0, patch.rows.out_pitch * row, patch.columns.out_pitch * kLanes},
                   pixel_offsets_);
  FillTapOffsets(problem, 1, {0, 0, patch.rows.tap_pitch * row, patch.columns.tap_pitch * kLanes},
                 true, row_offsets_);
  const int64_t tap_pitch = block.channels.size * kLanes;
  if (is_first)
    std::fill_n(products_, taps * tap_pitch * CeilDiv(block.filters.size, kLanes), 0.0f);
  for (int64_t first = 0; first < block.filters.size; first += kLanes) {
    PackPanel(to, pixels, {first, kLanes}, panel_);
    for (int64_t channel = 0; channel < block.channels.size; ++channel) {
      LaneChannels lanes{{}, std::min<int64_t>(kLanes, block.filters.size - first)};
      for (int64_t lane = 0; lane < lanes.count; ++lane) {
        const int64_t group = (block.filters.begin + first + lane) / problem.group_filters;
        lanes.channels[lane] = group * problem.group_channels + block.channels.begin + channel;
      }
      PackLanes(to.call, patch, lanes, patch_);
      float* const products = products_ + first / kLanes * taps * tap_pitch + channel * kLanes;
      for (int64_t pixel = 0; pixel < pixels.count(); pixel += to.chain_terms) {
        for (int64_t tap = 0; tap < taps;) {
          const int64_t left = taps - tap;
          const auto sum = left >= 9   ? SumTaps<9>
                           : left >= 7 ? SumTaps<7>
                           : left >= 2 ? SumTaps<2>
                                       : SumTaps<1>;
          tap += sum(patch_, row_offsets_ + tap, pixel_offsets_ + pixel, panel_ + pixel * kLanes,
                     std::min(to.chain_terms, pixels.count() - pixel), products + tap * tap_pitch,
                     tap_pitch);
        }
      }
    }
  }
}

void DirectWeightSums::Accumulate(const BlockSums& to, const Box& pixels, bool is_first) {
  by_lanes_ ? MultiplyLanes(to, pixels, is_first) : MultiplyPanels(to, pixels, is_first);
}

void DirectWeightSums::Finish(const BlockSums& to) const {
  const Panels panels(to.block.filters.size, by_lanes_ ? 1 : kBlockVectors);
  const float* from = products_;
  for (int64_t index = 0; index < panels.count(); ++index) {
    const Range panel = panels[index];
    for (int64_t tap = 0; tap < to.call.problem.taps(); ++tap) {
      for (int64_t channel = 0; channel < to.block.channels.size; ++channel) {
        for (int64_t lane = panel.begin; lane < panel.end(); lane += kLanes, from += kLanes) {
          to.Add(channel, tap, lane, Load(from));
        }
      }
    }
  }
}

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
