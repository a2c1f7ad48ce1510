#include <cmath>

#include "cpu/threads.h"
#include "ops/convolution/cpu/choose.h"
#include "ops/convolution/cpu/pack.h"
#include "ops/convolution/cpu/survey.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {
namespace {

// The noise of tiles of 2, 4 and 6, many times over, in units of the largest weight times the
// largest input times the root of the count of terms.
constexpr float kNoiseByTile[] = {2e-6f, 6e-6f, 4e-5f};
// Settling one output costs about as much as this many in the direct method.
constexpr int64_t kOutputsPerDoubt = 128;

void SettleOutput(ConvCall call, int64_t image, int64_t output) {
  constexpr int64_t kMostTerms = 1024;
  const ConvProblem& problem = call.problem;
  const Axis &down = problem.rows, &across = problem.columns;
  const int64_t filter = output % problem.filters(), pixel = output / problem.filters();
  const Box out{{image, 1}, {pixel / across.out_size, 1}, {pixel % across.out_size, 1}};
  const Box conv{out.images, ConvRange(down, out.rows), ConvRange(across, out.columns)};

  Floats tile[Doubts::kMostPlaces], keys[Doubts::kMostPlaces], unused;
  std::fill_n(tile, conv.count(), Floats{});
  const int64_t taps = problem.taps(), channels = problem.group_channels;
  for (int64_t first = 0; first < channels; first += kMostTerms / taps) {
    float window[kMostTerms + kLanes], weights[kMostTerms + kLanes];
    const int64_t count = std::min(kMostTerms / taps, channels - first);
    PackFilterRows(call, {filter, 1}, {first, count}, weights, 0);
    for (float* each : {window, weights}) Store(each + count * taps, Floats{});
    for (int64_t i = 0; i < conv.count(); ++i) {
      const Patch patch{image, PatchAxis::Window(down, conv.rows.begin + i / conv.columns.size),
                        PatchAxis::Window(across, conv.columns.begin + i % conv.columns.size)};
      PackPlanes(call, patch, {filter / problem.group_filters * channels + first, count}, window,
                 taps);
      Floats sum{};
      for (int64_t k = 0; k < count * taps; k += kLanes)
        sum = MulAdd(Load(weights + k), Load(window + k), sum);
      tile[i] += sum;
    }
  }
  for (int64_t i = 0; i < conv.count(); ++i) {
    tile[i] = Splat(Total(tile[i]) / (call.scales ? call.scales[filter] : 1));
  }
  Epilogue epilogue = call.epilogue.From(filter);
  if (call.residual) {
    const Strides& strides = call.residual_strides;
    WithFloatType(problem.dtype, [&](auto element) {
      const auto* from = static_cast<const decltype(element)*>(call.residual) +
                         image * strides.image + filter * strides.channel +
                         out.rows.begin * strides.row + out.columns.begin * strides.column;
      tile[0] = tile[0] + Load(epilogue.bias) + LoadFirst(from, 1);
    });
    epilogue.bias = kNoBias.data();
  }
  call.doubts = nullptr;
  const auto floats = [](Floats* vectors) { return reinterpret_cast<float*>(vectors); };
  Choose(call, {out, conv, true, true}, {0, {filter, 1}, kLanes, 0}, epilogue, floats(tile),
         floats(keys), nullptr, floats(&unused));
}

}  // namespace

Doubts::Doubts(const ConvCall& call, const Plan& plan, const FilterSurvey& survey)
    : call_(call),
      filter_margins_(survey.peaks),
      most_(call.problem.image_outputs() / kOutputsPerDoubt + 2),
      outputs_(new int64_t[call.problem.images * most_]),
      counts_(call.problem.images) {
  const ConvProblem& problem = call.problem;
  const float noise = kNoiseByTile[plan.tile_rows.outputs / 2 - 1] *
                      std::sqrt(problem.group_channels * problem.taps());
  for (int64_t filter = 0; filter < problem.filters(); ++filter) {
    filter_margins_[filter] *= noise / (call.scales ? call.scales[filter] : 1);
  }
  for (const Magnitudes& each : ImageMagnitudes(call)) image_peaks_.push_back(each.largest);
}

void Doubts::Add(int64_t image, int64_t output) {
  if (counts_[image].load(std::memory_order_relaxed) > most_) return;
  const int64_t index = counts_[image].fetch_add(1, std::memory_order_relaxed);
  if (index < most_) outputs_[image * most_ + index] = output;
}

void Doubts::Settle(const std::atomic<bool>* refused, std::atomic<bool>* tied) const {
  std::vector<std::pair<int64_t, int64_t>> open;
  for (int64_t image = 0; image < call_.problem.images; ++image) {
    if (refused[image] || (tied[image] = counts_[image] > most_)) continue;
    for (int64_t i = 0; i < counts_[image]; ++i)
      open.emplace_back(image, outputs_[image * most_ + i]);
  }
  const int threads = call_.problem.threads;
  ParallelFor(threads, WorkersFor(threads, open.size(), 4), open.size(),
              [&](int64_t i, int) { SettleOutput(call_, open[i].first, open[i].second); });
}

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
