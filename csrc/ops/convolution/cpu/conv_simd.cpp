// Runs a plan: lays out scratch memory, packs the weights, and deals units to threads. Weights are
// packed on every call, so nothing can go stale.
#include <vector>

#include "cpu/threads.h"
#include "ops/convolution/cpu/conv.h"
#include "ops/convolution/cpu/headroom.h"
#include "ops/convolution/cpu/methods.h"
#include "ops/convolution/cpu/multiply.h"
#include "ops/convolution/cpu/pool.h"
#include "ops/convolution/cpu/search.h"
#include "ops/convolution/cpu/sums.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {
namespace {

// A larger batch of tiles runs in parts, which keeps its peaks small.
constexpr int64_t kMostImages = 128;

// The part of x that a unit reads.
Region InputOf(const ConvCall& call, const Plan& plan, const Unit& unit) {
  const ConvProblem& problem = call.problem;
  const int64_t first = plan.Block(unit.blocks.begin).filters.begin / problem.group_filters;
  const int64_t end =
      CeilDiv(plan.Block(unit.blocks.end() - 1).filters.end(), problem.group_filters);
  const Box box{unit.conv.images, InputRange(problem.rows, unit.conv.rows),
                InputRange(problem.columns, unit.conv.columns)};
  return {call.x,
          problem.element_bytes(),
          problem.x,
          box,
          {first * problem.group_channels, (end - first) * problem.group_channels}};
}

// Aligned so that no two threads write one cache line.
template <typename Convolver>
struct alignas(kCacheLineBytes) Worker {
  Lookahead lookahead;
  Convolver convolver;
  typename Convolver::Consumer pool;

  Worker(const ConvCall& call, const Plan& plan, const SharedWeights& shared, Arena& arena)
      : convolver(call, plan, shared, lookahead, arena), pool(call, plan, arena) {}

  void RunUnit(const ConvCall& call, const Plan& plan, int64_t index) {
    const ConvProblem& problem = call.problem;
    const Unit unit = plan.UnitAt(problem, index);
    // Workers take units in stretches, so the next is most likely this one's too.
    lookahead.Stop();
    if (index + 1 < plan.units()) {
      lookahead.Start(InputOf(call, plan, plan.UnitAt(problem, index + 1)),
                      plan.BlockWork(problem, unit.conv) * unit.blocks.size);
    }
    const BoxGrid parts(unit.conv, plan.max_conv);
    for (int64_t part = 0; part < parts.count(); ++part) {
      const TilePlace place{unit.out, parts[part], part == 0, part == parts.count() - 1};
      for (int64_t block = unit.blocks.begin; block < unit.blocks.end();) {
        const int64_t run_end =
            std::min(unit.blocks.end(), RoundUp(block + 1, plan.blocks_per_group));
        convolver.Prepare(place.conv, {block, run_end - block});
        for (; block < run_end; ++block) pool.Consume(place, block, convolver.Convolve(block));
      }
    }
  }
};

template <typename Convolver>
SharedWeights TakeSharedWeights(const ConvProblem& problem, const Plan& plan, Arena& arena) {
  if (!plan.shares_weights) return {};
  const int64_t slab_rows = Convolver::SlabRows(problem, plan);
  const int64_t block_floats =
      RoundUp(problem.group_channels, kDepthGrain) * slab_rows * plan.max_width;
  return {arena.Take<float>(plan.blocks() * block_floats), block_floats, slab_rows};
}

template <typename Convolver>
int64_t ScratchBytes(const ConvCall& call, const Plan& plan) {
  Arena shared, own;
  Worker<Convolver>(call, plan, TakeSharedWeights<Convolver>(call.problem, plan, shared), own);
  return shared.used_bytes() + plan.workers * own.used_bytes();
}

// Returns the workers, whose scratch memory is gone.
template <typename Convolver>
auto Run(const ConvCall& call, const Plan& plan) {
  const ConvProblem& problem = call.problem;
  const Scratch scratch(ScratchBytes<Convolver>(call, plan));
  Arena arena(scratch.data());
  const SharedWeights shared = TakeSharedWeights<Convolver>(problem, plan, arena);
  std::vector<Worker<Convolver>> workers;
  workers.reserve(plan.workers);
  for (int i = 0; i < plan.workers; ++i) workers.emplace_back(call, plan, shared, arena);

  if (plan.shares_weights) {
    const int64_t slabs = CeilDiv(problem.group_channels, plan.slab_channels);
    ParallelFor(problem.threads, plan.workers, plan.blocks() * slabs,
                [&](int64_t item, int worker) {
                  const int64_t index = item / slabs, first = item % slabs * plan.slab_channels;
                  const FilterBlock block = plan.Block(index);
                  workers[worker].convolver.PackSlab(
                      block, Intersect({first, plan.slab_channels}, {0, problem.group_channels}),
                      shared.Slab(index, block.width, first));
                });
  }
  ParallelFor(problem.threads, plan.workers, plan.units(),
              [&](int64_t unit, int worker) { workers[worker].RunUnit(call, plan, unit); });
  return workers;
}

// Whether a 16-bit call is likely to have the headroom for F(4x4), and to repay the search for it.
bool WorthTryingLargeTiles(const ConvProblem& problem) {
  const auto suits = [](const Axis& axis) {
    return axis.stride == 1 && axis.dilation == 1 && axis.conv_size >= 4 * axis.taps;
  };
  return problem.dtype != DType::kFloat32 && suits(problem.rows) && suits(problem.columns) &&
         problem.group_channels * problem.taps() >= 64 * 9 && problem.group_filters >= 64 &&
         problem.rows.conv_size * problem.columns.conv_size >= 512;
}

Plan PlanOf(const ConvCall& call) {
  return PlanFor(call.problem, {kLanes, kBlockVectors, MaxRows(kBlockVectors), L2Bytes()});
}

ConvCall Slice(ConvCall call, Range images) {
  const int64_t bytes = images.begin * call.problem.element_bytes();
  call.problem.images = images.size;
  call.x = static_cast<const char*>(call.x) + bytes * call.problem.x.image;
  call.out = static_cast<char*>(call.out) + bytes * call.problem.out.image;
  if (call.residual) {
    call.residual = static_cast<const char*>(call.residual) + bytes * call.residual_strides.image;
  }
  return call;
}

// Calls body(call, first image) for each stretch of images whose flag is `wanted`.
template <typename Body>
void ForEachStretch(const ConvCall& call, const std::atomic<bool>* flags, bool wanted,
                    const Body& body) {
  for (int64_t first = 0, end; first < call.problem.images; first = end) {
    end = std::find(flags + first, flags + call.problem.images, !flags[first]) - flags;
    if (flags[first] == wanted) body(Slice(call, {first, end - first}), first);
  }
}

// An image that Winograd's tiles do not keep within the bound gets smaller ones, and then none.
void Convolve(ConvCall call, bool guess_first) {
  const Plan plan = PlanOf(call);
  if (plan.method == Method::kDirect) return void(Run<Direct>(call, plan));
  if (plan.method == Method::kPlanar) return void(Run<Planar>(call, plan));
  if (plan.method == Method::kDepthwise) return void(Run<Depthwise>(call, plan));
  // Inputs past the last that the pool needs become padding, so that no tile reads them.
  for (Axis* axis : {&call.problem.rows, &call.problem.columns}) {
    const int64_t needed = ConvRange(*axis, {0, axis->out_size}).end();
    axis->in_size = std::max<int64_t>(1, InputRange(*axis, {0, needed}).end());
  }
  const bool large = plan.tile_rows.outputs == 4;
  const int64_t parts = CeilDiv(call.problem.images, kMostImages);
  for (int64_t index = 0; index < parts; ++index) {
    ConvCall part = Slice(call, EvenPart(call.problem.images, parts, index));
    std::atomic<bool> refused[kMostImages] = {};
    if (large && guess_first) JudgeTiles(part, plan, {}, refused);
    ForEachStretch(part, refused, false, [&](const ConvCall& some, int64_t first) {
      const Plan split = PlanOf(some);
      const auto workers = Run<Winograd>(some, split);
      std::vector<const Peaks*> peaks;
      for (const auto& worker : workers) peaks.push_back(&worker.convolver.peaks());
      JudgeTiles(some, split, peaks, refused + first);
    });
    part.problem.large_tiles = false;
    part.problem.direct = !large;
    ForEachStretch(part, refused, true,
                   [](const ConvCall& some, int64_t) { Convolve(some, false); });
  }
}

// The call as it is first tried. It points into `survey`.
ConvCall FirstTry(ConvCall call, FilterSurvey& survey) {
  call.problem.large_tiles |= WorthTryingLargeTiles(call.problem);
  const bool tiles = PlanOf(call).method == Method::kWinograd;
  survey = SurveyFilters(call, tiles);
  call.problem.direct |= tiles && !survey.suits_tiles;
  if (!survey.scales.empty()) call.scales = survey.scales.data();
  return call;
}

}  // namespace

void RunConvolution(const ConvCall& call) {
  const ConvProblem& problem = call.problem;
  AdviseHugePages(call.out, problem.images * problem.filters() * problem.rows.out_size *
                                problem.columns.out_size * problem.element_bytes());
  FilterSurvey survey;
  // Without fast_math, large tiles often miss the bound, and a guess is cheaper than a try.
  Convolve(FirstTry(call, survey), /*guess_first=*/!problem.large_tiles);
}

std::string DescribeConvolution(const ConvCall& call) {
  FilterSurvey survey;
  const Plan plan = PlanOf(FirstTry(call, survey));
  const auto scratch_bytes = plan.method == Method::kWinograd    ? ScratchBytes<Winograd>
                             : plan.method == Method::kPlanar    ? ScratchBytes<Planar>
                             : plan.method == Method::kDepthwise ? ScratchBytes<Depthwise>
                                                                 : ScratchBytes<Direct>;
  return Describe(plan, scratch_bytes(call, plan));
}

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
