#include "ops/convolution/cpu/search.h"

#include <cmath>
#include <limits>
#include <numeric>
#include <unordered_map>
#include <vector>

#include "ops/convolution/cpu/cost.h"

namespace ascend_ops::cpu {
namespace {

// These two keep scratch memory independent of the batch and the image.
constexpr int64_t kMaxTilePixels = 4096;
constexpr int64_t kMaxChunkL2s = 4;

// Rows of a panel of weights, which stays in L2 beside the input. Thin groups keep theirs in L1.
constexpr int64_t kSlabDepth = 576, kLaneSlabDepth = 96;
constexpr int64_t kThinChannels = 16, kThinSlabBytes = 24 << 10;

constexpr double kMaxChainTerms = 160, kMaxTileChainTerms = 128;

// With fewer, a tile's transforms cost more than it saves.
constexpr int64_t kLeastTileChannels = 8;

// Under a tighter bound, large tiles are too often refused even on tame data.
constexpr double kLeastLargeTileRoundings = 22;

// Past this, large tiles' weights cost a model more memory than their speed is worth.
constexpr double kMostKeptTileBytes = 64 << 20;

// With more pixels, packed weights are quicker than dot products.
constexpr int64_t kMostDotPixels = 16;

constexpr size_t kRememberedPlans = 1024;

// Nearly equal slabs, each a multiple of `grain` channels and at most about `most`.
int64_t EvenSlab(int64_t channels, int64_t most, int64_t grain) {
  const int64_t slabs = CeilDiv(channels, std::max(most, grain));
  return std::min(channels, RoundUp(CeilDiv(channels, slabs), grain));
}

Plan StartPlan(const ConvProblem& problem, const Machine& machine, Method method,
               bool pairs = false) {
  Plan plan{};
  plan.method = method;
  plan.lanes = machine.lanes;
  const bool depthwise = method == Method::kDepthwise, planar = method == Method::kPlanar;
  plan.block_groups = depthwise ? 1 : problem.groups;
  plan.block_group_filters = depthwise ? problem.filters() : problem.group_filters;
  plan.vector_filters = planar ? 1 : machine.lanes;
  const int64_t vectors = CeilDiv(plan.block_group_filters, plan.vector_filters);
  plan.blocks_per_group = CeilDiv(vectors, depthwise ? 1
                                           : planar  ? machine.block_rows
                                                     : machine.block_vectors);
  plan.max_width = CeilDiv(vectors, plan.blocks_per_group) * plan.vector_filters;
  plan.chain_terms = ChainTerms(problem);
  const int64_t channels = problem.group_channels;
  if (!pairs && (depthwise || channels < kThinChannels)) {
    const int64_t depth = depthwise ? std::min(kLaneSlabDepth, plan.chain_terms)
                                    : kThinSlabBytes / (4 * machine.block_vectors * machine.lanes);
    plan.slab_channels = EvenSlab(channels, depth / problem.taps(), 1);
    plan.chain_terms = EvenSlab(plan.slab_channels * problem.taps(), plan.chain_terms, 1);
    return plan;
  }
  plan.grain = pairs ? Grain::kPairs : planar ? Grain::kFloat : Grain::kFloats;
  plan.chain_terms -= plan.chain_terms % kGrainChannels;
  const int64_t most = kSlabDepth * (pairs ? 2 : 1) / problem.taps();
  plan.slab_channels =
      EvenSlab(channels, most, most >= kThinChannels ? kThinChannels : kGrainChannels);
  return plan;
}

void CutTileSums(const ConvProblem& problem, Plan& plan) {
  const int64_t channels = problem.group_channels;
  // In a tile, a chain of n equal terms can be off by nearly n / 2 roundings, and large tiles
  // magnify even random ones.
  const double accurate = problem.allowed_roundings * (plan.tile_rows.outputs == 2 ? 2.2 : 1);
  const int64_t most = std::min(kMaxTileChainTerms, accurate);
  plan.grain = Grain::kFloats;
  plan.chain_terms = plan.Padded(EvenSlab(channels, most / 16 * 16, 16));
  // With few tiles a unit does best to pack weights as it goes, and then a slab must fit in L2.
  constexpr int64_t kFewTiles = 200, kSlabBytes = 320 << 10;
  const double tiles = 1.0 * problem.images * problem.rows.conv_size * problem.columns.conv_size /
                       (plan.tile_rows.outputs * plan.tile_columns.outputs);
  const int64_t fitting = kSlabBytes / (4 * plan.slots() * plan.max_width) / 16 * 16;
  const bool packs_as_it_goes = !problem.frozen && tiles <= kFewTiles;
  plan.slab_channels =
      EvenSlab(channels, packs_as_it_goes ? std::max<int64_t>(fitting, 32) : kSlabDepth, 16);
}

bool SuitsDots(const ConvProblem& problem, const Machine& machine) {
  return problem.taps() == 1 && problem.weight.channel == 1 &&
         problem.group_channels >= 4 * machine.lanes &&
         1.0 * problem.images * problem.rows.conv_size * problem.columns.conv_size <=
             kMostDotPixels;
}

// The planar method's shuffles are for strides of 1 and 2, and its patch holds the whole halo.
// It sums a wide group's taps in another order than the direct method, so it takes only those whose
// filters would leave lanes idle.
bool SuitsPlanar(const ConvProblem& problem, const Machine& machine) {
  const auto suits = [](const Axis& axis) {
    return axis.stride <= 2 && axis.pool_stride <= 2 && axis.pool <= 4 && Halo(axis) <= 32;
  };
  const bool is_wide = problem.group_channels >= kThinChannels && problem.taps() > 1;
  return (!is_wide || problem.group_filters < machine.lanes) && problem.x.column == 1 &&
         problem.out.column == 1 && !problem.chooses && suits(problem.rows) &&
         suits(problem.columns);
}

Plan ChooseMethod(ConvProblem problem, const Machine& machine) {
  problem.images = problem.method_images;
  if (SuitsDots(problem, machine)) {
    Plan plan = StartPlan(problem, machine, Method::kDots);
    plan.slab_channels = EvenSlab(problem.group_channels,
                                  std::min<int64_t>(plan.chain_terms, 64) * plan.lanes, plan.lanes);
    return plan;
  }
  Plan best = StartPlan(problem, machine, Method::kDirect);
  const auto consider = [&](const Plan& plan) {
    if (MethodCycles(problem, machine, plan) < MethodCycles(problem, machine, best)) best = plan;
  };
  // Other channels would be paired one by one.
  if (problem.pairs && (problem.x.channel == 1 || problem.group_channels <= kGrainChannels)) {
    consider(StartPlan(problem, machine, Method::kDirect, /*pairs=*/true));
  }
  if (problem.groups > 1) consider(StartPlan(problem, machine, Method::kDepthwise));
  if (SuitsPlanar(problem, machine)) consider(StartPlan(problem, machine, Method::kPlanar));
  // The outputs between a pool's windows, and so their peaks, are computed only in some splits.
  const auto has_gaps = [](const Axis& axis) { return axis.pool_stride > axis.pool; };
  if (problem.group_channels < kLeastTileChannels || has_gaps(problem.rows) ||
      has_gaps(problem.columns))
    return best;
  for (int outputs = 2; outputs <= problem.largest_tile; outputs += 2) {
    if (outputs > 2 && problem.allowed_roundings < kLeastLargeTileRoundings) break;
    Plan plan = StartPlan(problem, machine, Method::kWinograd);
    if (MakeWinogradAxis(problem.rows, outputs, plan.tile_rows) &&
        MakeWinogradAxis(problem.columns, outputs, plan.tile_columns)) {
      const double bytes = 4.0 * plan.slots() * problem.group_channels * problem.filters();
      if (problem.frozen && outputs > 2 && bytes > kMostKeptTileBytes) break;
      CutTileSums(problem, plan);
      consider(plan);
    }
  }
  return best;
}

// One way to cut an axis, and the most that a part then holds.
struct AxisChoice {
  AxisSplit split;
  int64_t out, conv, tiles;
};

// Splits of `size` whose largest parts grow from one grain, by about a tenth each time.
std::vector<AxisChoice> Splits(int64_t size, int64_t grain) {
  std::vector<AxisChoice> choices;
  const int64_t grains = CeilDiv(size, grain);
  for (int64_t most = 1; most <= std::min(grains, kMaxTilePixels);
       most = most == grains ? most + 1 : std::min(grains, most + 1 + most / 10)) {
    const int64_t parts = CeilDiv(grains, most);
    if (!choices.empty() && choices.back().split.parts == parts) continue;
    const int64_t out = std::min(size, CeilDiv(grains, parts) * grain);
    choices.push_back({{grain, parts}, out, out, out});
  }
  return choices;
}

// `window_limit` is 0, or the most of one pool window that a tile may hold.
std::vector<AxisChoice> AxisChoices(const Axis& axis, const WinogradAxis* tiling, bool align,
                                    int64_t window_limit) {
  const int64_t period = tiling ? tiling->period() : 1;
  const int64_t grain = align ? period / std::gcd(period, axis.pool_stride) : 1;
  std::vector<AxisChoice> choices = Splits(axis.out_size, grain);
  if (window_limit) choices.resize(1);
  const Range all = ConvRange(axis, {0, axis.out_size});
  for (AxisChoice& choice : choices) {
    const int64_t span = (choice.out - 1) * axis.pool_stride + axis.pool;
    choice.conv = std::min({all.size, span, window_limit ? window_limit : span});
    if (!tiling) continue;
    // Where in a period a box may start.
    const int64_t phase = align ? (period - axis.pool_padding % period) % period : period - 1;
    const Range worst{phase, align ? span : choice.conv};
    choice.tiles = std::min(tiling->TilesOver(all).size, tiling->TilesOver(worst).size);
  }
  return choices;
}

// Tries every box against every way to share out filters, chunk tiles and pack weights.
class SplitSearch {
 public:
  SplitSearch(const ConvProblem& problem, const Machine& machine, const Plan& method)
      : problem_(problem), machine_(machine), plan_(method), best_(method) {
    plan_.boxes_first = PrefersBoxesFirst(problem, method);
    best_.cycles = std::numeric_limits<double>::infinity();
  }

  Plan Run() {
    const Axis &down = problem_.rows, &across = problem_.columns;
    const int64_t window_rows = std::min(down.pool, down.conv_size);
    const int64_t window_columns = std::min(across.pool, across.conv_size);
    plan_.splits_windows = window_rows * window_columns > kMaxTilePixels;
    const int64_t column_limit = plan_.splits_windows ? std::min<int64_t>(window_columns, 64) : 0;
    const int64_t row_limit = plan_.splits_windows ? kMaxTilePixels / 4 / column_limit : 0;

    // Boxes that start on the grid of Winograd tiles waste least, but even the smallest may be too
    // large.
    const bool winograd = plan_.method == Method::kWinograd;
    for (const bool align : {true, false}) {
      if (align && plan_.splits_windows) continue;
      const auto rows = AxisChoices(down, winograd ? &plan_.tile_rows : nullptr, align, row_limit);
      const auto columns =
          AxisChoices(across, winograd ? &plan_.tile_columns : nullptr, align, column_limit);
      auto images = Splits(problem_.images, 1);
      if (plan_.splits_windows) images.resize(1);
      for (const AxisChoice& column : columns) {
        for (const AxisChoice& row : rows) TryBox(images.front(), row, column);
      }
      // Only whole images share a unit.
      if (rows.back().split.parts == 1 && columns.back().split.parts == 1) {
        for (const AxisChoice& image : images) TryBox(image, rows.back(), columns.back());
      }
      if (best_.workers > 0) break;
    }
    return best_;
  }

 private:
  void TryBox(const AxisChoice& images, const AxisChoice& rows, const AxisChoice& columns) {
    if (1.0 * images.conv * rows.conv * columns.conv > kMaxTilePixels) return;
    plan_.images = images.split;
    plan_.rows = rows.split;
    plan_.columns = columns.split;
    plan_.max_out = {images.out, rows.out, columns.out};
    plan_.max_conv = {images.conv, rows.conv, columns.conv};
    plan_.max_tiles = {images.tiles, rows.tiles, columns.tiles};
    const int64_t blocks = plan_.blocks();
    for (int64_t parts = 1;; parts = std::min(blocks, parts < 4 ? parts + 1 : 2 * parts)) {
      plan_.block_parts = parts;
      TryChunks();
      if (parts == blocks) break;
    }
  }

  void TryChunks() {
    if (plan_.method != Method::kWinograd) return TryPacking();
    const int64_t in_l2 =
        std::max<int64_t>(1, machine_.l2_bytes / WinogradTileBytes(problem_, plan_));
    for (const int64_t most : {in_l2 * 3 / 4, in_l2 * kMaxChunkL2s}) {
      plan_.max_chunk = FitBox(plan_.max_tiles, most);
      plan_.single_chunk = plan_.max_chunk.count() == plan_.max_tiles.count();
      TryPacking();
      if (plan_.single_chunk) break;
    }
  }

  void TryPacking() {
    const int64_t most_workers = std::min<int64_t>(problem_.threads, plan_.units());
    for (const int64_t workers : {int64_t{1}, most_workers}) {
      for (const bool shares : {false, true}) {
        const bool packs = plan_.method != Method::kPlanar && plan_.method != Method::kDots;
        if (shares ? !packs : packs && problem_.frozen) continue;
        plan_.workers = static_cast<int>(workers);
        plan_.shares_weights = shares;
        plan_.cycles = SplitCycles(problem_, machine_, plan_);
        if (plan_.cycles < best_.cycles) best_ = plan_;
      }
      if (most_workers == 1) break;
    }
  }

  const ConvProblem& problem_;
  const Machine& machine_;
  Plan plan_, best_;
};

}  // namespace

int64_t ChainTerms(const ConvProblem& problem) {
  // A chain of n equal terms can be off by n / 4 roundings, and by n after a term so large that it
  // swallows the others. Chains short enough for that are slower, so only `direct` has them.
  const double chain =
      std::min(kMaxChainTerms, problem.allowed_roundings * (problem.direct ? 1 : 4));
  // The chains' totals make a chain too, which must not grow much longer than they are.
  return std::max(chain, 1.4 * std::sqrt(problem.group_channels * problem.taps()));
}

const Plan& PlanFor(const ConvProblem& problem, const Machine& machine) {
  thread_local std::unordered_map<std::string, Plan> plans;
  std::string key(reinterpret_cast<const char*>(&problem), sizeof problem);
  key.append(reinterpret_cast<const char*>(&machine), sizeof machine);
  if (const auto found = plans.find(key); found != plans.end()) return found->second;
  if (plans.size() == kRememberedPlans) plans.clear();
  const Plan plan = SplitSearch(problem, machine, ChooseMethod(problem, machine)).Run();
  return plans.emplace(std::move(key), plan).first->second;
}

}  // namespace ascend_ops::cpu
