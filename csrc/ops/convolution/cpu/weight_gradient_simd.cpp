// Chooses the method, the blocks and the parts, and deals them to threads.
#include "ops/convolution/cpu/weight_gradient.h"

#include <cmath>

#include "cpu/threads.h"
#include "ops/convolution/cpu/multiply.h"
#include "ops/convolution/cpu/pool.h"
#include "ops/convolution/cpu/terms.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {
namespace {

// Each block transforms or copies its own inputs, so larger ones waste less, until they outgrow the
// caches.
constexpr int64_t kTiledChannels = 64, kChunkTiles = 112;
constexpr int64_t kDirectChannels = 256, kDirectRows = 576;
constexpr int64_t kBlockFilters = kLanes == 16 ? 128 : 144;

// Enough for the threads to end together. A part must be worth its own totals.
constexpr int64_t kWantedItems = 16, kLeastPartPixels = 2048;
constexpr double kLongestChain = 128, kProductsPerWorker = 1 << 20;

// The transforms of a vector of x, of the sums' gradient and of products, in multiply-adds.
constexpr double kInputCost = 300, kSumsCost = 200, kProductsCost = 200;

// The largest piece when `size` is cut evenly, in whole vectors, into pieces of about `most`.
int64_t EvenVectors(int64_t size, int64_t most) {
  const int64_t piece = CeilDiv(size, CeilDiv(size, most));
  return most < kLanes ? piece : std::min(size, RoundUp(piece, kLanes));
}

// Plain sums of whole numbers are exact, which those who use them count on. This asks a sample.
bool LooksWhole(const ConvCall& call) {
  constexpr int kSamples = 128;
  const ConvProblem& problem = call.problem;
  bool is_whole = true;
  WithFloatType(problem.dtype, [&](auto element) {
    for (int i = 0; i < kSamples && is_whole; ++i) {
      // Irrational steps spread the samples evenly.
      const auto offset = [&](int64_t size, double step, int64_t stride) {
        return static_cast<int64_t>((0.5 + i * step) * size) % size * stride;
      };
      const auto* at = static_cast<const decltype(element)*>(call.x) +
                       offset(problem.images, 0.732, problem.x.image) +
                       offset(problem.groups * problem.group_channels, 0.236, problem.x.channel) +
                       offset(problem.rows.in_size, 0.618, problem.x.row) +
                       offset(problem.columns.in_size, 0.414, problem.x.column);
      const float value = LoadFirst(at, 1)[0];
      is_whole = value == std::trunc(value);
    }
  });
  return is_whole;
}

Extent TilesOf(const ConvProblem& problem, int64_t images) {
  return {images, CeilDiv(problem.rows.conv_size, TiledWeightSums::kOutputs),
          CeilDiv(problem.columns.conv_size, TiledWeightSums::kOutputs)};
}

// Fills in the plan's tiles if they are the quicker method.
bool ChooseTiles(const ConvCall& call, int64_t images, Plan& plan) {
  const ConvProblem& problem = call.problem;
  if (problem.direct ||
      !MakeWinogradAxis(problem.rows, TiledWeightSums::kOutputs, plan.tile_rows) ||
      !MakeWinogradAxis(problem.columns, TiledWeightSums::kOutputs, plan.tile_columns) ||
      plan.tile_rows.out_step > 1 || plan.tile_columns.out_step > 1) {
    return false;
  }
  const double channels = EvenVectors(problem.group_channels, kTiledChannels);
  const double vectors = CeilDiv(EvenVectors(problem.group_filters, kBlockFilters), kLanes);
  const double tile = plan.slots() * channels * vectors + vectors * kSumsCost +
                      plan.pieces() * std::ceil(channels / kLanes) * kInputCost;
  const double tiled =
      TilesOf(problem, images).count() * tile + plan.pieces() * channels * vectors * kProductsCost;
  const double pixels = 1.0 * images * problem.rows.conv_size * problem.columns.conv_size;
  if (tiled > 0.8 * pixels * problem.taps() * channels * vectors || LooksWhole(call)) return false;
  plan.method = Method::kWinograd;
  plan.lanes = kLanes;
  plan.max_chunk = FitBox(TilesOf(problem, images), kChunkTiles);
  return true;
}

}  // namespace

WeightGradient::WeightGradient(const ConvCall& forward, const TensorView& out, int64_t most_images,
                               Arena& arena)
    : forward_(forward), out_(out) {
  ConvProblem problem = forward.problem;
  const double pixels = 1.0 * problem.rows.conv_size * problem.columns.conv_size;
  // As in ChainTerms.
  const double roundings = AllowedError(problem.dtype, problem.images * pixels) * 0x1p24;
  chain_terms_ = std::min(kLongestChain, roundings * (problem.direct ? 1 : 2));
  problem.images = most_images;

  by_lanes_ = problem.groups > 1 && problem.group_filters < kLanes;
  const bool is_tiled = !by_lanes_ && ChooseTiles(forward, most_images, plan_);
  const int64_t direct_channels =
      std::clamp<int64_t>(kDirectRows / problem.taps(), 1, kDirectChannels);
  block_channels_ =
      EvenVectors(problem.group_channels, is_tiled ? kTiledChannels : direct_channels);
  block_filters_ = by_lanes_ && !problem.x_is_channels_last()
                       ? kLanes
                       : EvenVectors(GroupFilters(), kBlockFilters);
  parts_ = std::clamp<int64_t>(most_images * pixels / kLeastPartPixels, 1,
                               CeilDiv(kWantedItems, Blocks()));
  // An odd count of items would leave one of two threads idle at the end.
  if (parts_ * Blocks() % 2 == 1 && parts_ * Blocks() < kWantedItems &&
      most_images * pixels >= kLeastPartPixels / 4)
    ++parts_;

  pitch_ = OddLinesFloats(problem.filters());
  part_floats_ = problem.group_channels * problem.taps() * pitch_;
  totals_ = arena.Take<float>(parts_ * part_floats_);
  const double products =
      most_images * pixels * problem.filters() * problem.group_channels * problem.taps();
  const int64_t workers = std::min<int64_t>(
      parts_ * Blocks(), WorkersFor(problem.threads, products, kProductsPerWorker));
  workers_.reserve(workers);
  for (int64_t i = 0; i < workers; ++i) {
    Worker& worker = workers_.emplace_back(
        Worker{{problem, by_lanes_, block_channels_, block_filters_, arena}, {}});
    if (is_tiled) worker.tiled.emplace(problem, plan_, block_channels_, block_filters_, arena);
  }
}

// With a filter in each lane, a block spans groups, so it sees one.
int64_t WeightGradient::GroupFilters() const {
  return by_lanes_ ? forward_.problem.filters() : forward_.problem.group_filters;
}

int64_t WeightGradient::Blocks() const {
  const ConvProblem& problem = forward_.problem;
  return CeilDiv(problem.group_channels, block_channels_) *
         CeilDiv(GroupFilters(), block_filters_) * (problem.filters() / GroupFilters());
}

WeightBlock WeightGradient::Block(int64_t index) const {
  const ConvProblem& problem = forward_.problem;
  const int64_t group_filters = GroupFilters();
  const int64_t down = CeilDiv(problem.group_channels, block_channels_);
  const int64_t across = CeilDiv(group_filters, block_filters_), group = index / down / across;
  const Range filters{group * group_filters + index / down % across * block_filters_,
                      block_filters_};
  return {group,
          Intersect({index % down * block_channels_, block_channels_}, {0, problem.group_channels}),
          Intersect(filters, {group * group_filters, group_filters})};
}

// Of tiles or of pixels.
BoxGrid WeightGradient::Boxes(int64_t images) const {
  const ConvProblem& problem = forward_.problem;
  const bool is_tiled = plan_.method == Method::kWinograd;
  const Extent whole = is_tiled ? TilesOf(problem, images)
                                : Extent{images, problem.rows.conv_size, problem.columns.conv_size};
  return {{{0, images}, {0, whole.rows}, {0, whole.columns}},
          is_tiled ? plan_.max_chunk : workers_[0].direct.most_pixels()};
}

void WeightGradient::SumPart(Worker& worker, const BlockSums& to, const BoxGrid& boxes,
                             Range part) const {
  if (worker.tiled) {
    for (int64_t i = part.begin; i < part.end(); ++i)
      worker.tiled->Accumulate(to, boxes[i], i == part.begin);
    if (worker.tiled->Finish(to)) return;
  }
  const ConvProblem& problem = forward_.problem;
  const int64_t side = worker.tiled ? TiledWeightSums::kOutputs : 1;
  const auto pixels = [&](Range cells, const Axis& axis) {
    return Intersect({cells.begin * side, cells.size * side}, {0, axis.conv_size});
  };
  for (int64_t i = part.begin; i < part.end(); ++i) {
    const Box box = boxes[i];
    const BoxGrid pieces(
        {box.images, pixels(box.rows, problem.rows), pixels(box.columns, problem.columns)},
        worker.direct.most_pixels());
    for (int64_t j = 0; j < pieces.count(); ++j)
      worker.direct.Accumulate(to, pieces[j], i == part.begin && j == 0);
  }
  worker.direct.Finish(to);
}

void WeightGradient::Add(const FloatImages& of_sums, Range images) {
  const ConvCall call = Slice(forward_, images);
  const ConvProblem& problem = call.problem;
  const bool taps_come_last = out_.IsContiguous();
  const int64_t channel_pitch = pitch_ * (taps_come_last ? problem.taps() : 1);
  const int64_t tap_pitch = pitch_ * (taps_come_last ? 1 : problem.group_channels);
  const BoxGrid boxes = Boxes(images.size);
  const int64_t blocks = Blocks();
  ParallelFor(problem.threads, workers_.size(), parts_ * blocks, [&](int64_t item, int worker) {
    const WeightBlock block = Block(item % blocks);
    float* const totals = totals_ + item / blocks * part_floats_ +
                          block.channels.begin * channel_pitch + block.filters.begin;
    for (int64_t row = 0; is_first_ && row < block.channels.size * problem.taps(); ++row) {
      std::fill_n(totals + row / problem.taps() * channel_pitch + row % problem.taps() * tap_pitch,
                  block.filters.size, 0.0f);
    }
    const Range part = EvenPart(boxes.count(), parts_, item / blocks);
    if (part.size == 0) return;
    SumPart(workers_[worker],
            {call, of_sums, block, chain_terms_, totals, channel_pitch, tap_pitch}, boxes, part);
  });
  is_first_ = false;
}

void WeightGradient::Finish() const {
  constexpr int64_t kRowsAtOnce = 64;
  const ConvProblem& problem = forward_.problem;
  const int64_t rows = problem.group_channels * problem.taps(), filters = problem.filters();
  const int workers = WorkersFor(problem.threads, 1.0 * parts_ * part_floats_, 1 << 15);
  ParallelFor(problem.threads, workers, CeilDiv(rows, kRowsAtOnce), [&](int64_t item, int) {
    const Range some = Intersect({item * kRowsAtOnce, kRowsAtOnce}, {0, rows});
    float* const totals = totals_ + some.begin * pitch_;
    for (int64_t part = 1; part < parts_; ++part) {
      for (float* row = totals; row < totals + some.size * pitch_; row += pitch_) {
        for (float* at = row; at < row + filters; at += kLanes) {
          Store(at, Load(at) + Load(at + part * part_floats_));
        }
      }
    }
    StoreRounded(totals, some.size, pitch_, filters,
                 out_.address.Resolve() + some.begin * out_.elem_bytes, out_.dtype, 1, rows);
  });
}

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
