// Runs a plan: lays out scratch memory, packs the weights, and deals units to threads. Weights that
// are not frozen are packed on every call, so nothing can go stale.
#include <cfloat>
#include <vector>

#include "cpu/threads.h"
#include "ops/convolution/cpu/choose.h"
#include "ops/convolution/cpu/conv.h"
#include "ops/convolution/cpu/headroom.h"
#include "ops/convolution/cpu/methods.h"
#include "ops/convolution/cpu/search.h"
#include "ops/convolution/cpu/windows.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {
namespace {

// A larger batch that must be judged runs in parts, which keeps its peaks small.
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
  int64_t fetched_unit = 0;
  Convolver convolver;
  typename Convolver::Consumer pool;

  Worker(const ConvCall& call, const Plan& plan, const SharedWeights& shared, Arena& arena)
      : convolver(call, plan, shared, lookahead, arena), pool(call, plan, arena) {}

  void RunUnit(const ConvCall& call, const Plan& plan, int64_t index) {
    const ConvProblem& problem = call.problem;
    const Unit unit = plan.UnitAt(problem, index);
    // Workers take units in order, so the next is most likely this one's too.
    if (index >= fetched_unit) {
      const bool takes_box = plan.boxes_first && problem.groups == 1;
      fetched_unit = takes_box ? RoundUp(index + 1, plan.block_parts) : index + 1;
      lookahead.Stop();
      if (fetched_unit < plan.units() && !problem.planes_crowd() &&
          (plan.boxes() > 1 || problem.groups > 1)) {
        lookahead.Start(
            InputOf(call, plan, plan.UnitAt(problem, fetched_unit)),
            plan.BlockWork(problem, unit.conv) * unit.blocks.size * (fetched_unit - index));
      }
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

// Their data is set once they are packed.
SharedWeights SharedWeightsOf(const ConvProblem& problem, const Plan& plan) {
  if (!plan.shares_weights) return {};
  const int64_t slab_rows = plan.method == Method::kWinograd ? plan.slots() : problem.taps();
  const FilterBlock last = plan.Block(plan.blocks() - 1);
  const int64_t words = plan.Words(problem.group_channels);
  return {nullptr, (last.first_lane + last.width) * words * slab_rows, words, slab_rows};
}

// All that the order of packed weights depends on.
FrozenFilters::Layout LayoutOf(const ConvProblem& problem, const Plan& plan) {
  const Axis &down = problem.rows, &across = problem.columns;
  return {int64_t(plan.method), int64_t(plan.grain), plan.tile_rows.outputs, plan.lanes,
          plan.slab_channels,   plan.max_width,      problem.groups,         down.stride,
          down.dilation,        across.stride,       across.dilation};
}

template <typename Convolver>
int64_t ScratchBytes(const ConvCall& call, const Plan& plan) {
  Arena once, each;
  const SharedWeights shared = SharedWeightsOf(call.problem, plan);
  once.Take<float>(call.frozen ? 0 : shared.floats);
  Worker<Convolver>(call, plan, shared, each);
  return once.used_bytes() + plan.workers * each.used_bytes();
}

// Returns the workers, whose scratch memory is gone.
template <typename Convolver>
auto Run(const ConvCall& call, const Plan& plan) {
  const ConvProblem& problem = call.problem;
  const Scratch scratch(ScratchBytes<Convolver>(call, plan));
  Arena arena(scratch.data());
  SharedWeights shared = SharedWeightsOf(problem, plan);
  float* const room = arena.Take<float>(call.frozen ? 0 : shared.floats);
  std::vector<Worker<Convolver>> workers;
  workers.reserve(plan.workers);
  for (int i = 0; i < plan.workers; ++i) workers.emplace_back(call, plan, shared, arena);

  const auto pack = [&](float* to) {
    const int64_t slabs = CeilDiv(problem.group_channels, plan.slab_channels);
    shared.data = to;
    ParallelFor(problem.threads, plan.workers, plan.blocks() * slabs,
                [&](int64_t item, int worker) {
                  const int64_t index = item / slabs, first = item % slabs * plan.slab_channels;
                  const FilterBlock block = plan.Block(index);
                  workers[worker].convolver.PackSlab(
                      block, Intersect({first, plan.slab_channels}, {0, problem.group_channels}),
                      shared.Slab(block, plan.Words(first)));
                });
  };
  if (plan.shares_weights && call.frozen) {
    shared.data = call.frozen->Packed(LayoutOf(problem, plan), shared.floats, pack);
  } else if (plan.shares_weights) {
    pack(room);
  }
  ParallelFor(problem.threads, plan.workers, plan.units(),
              [&](int64_t unit, int worker) { workers[worker].RunUnit(call, plan, unit); });
  return workers;
}

// Calls `body` with a null pointer to the class that runs the plan.
template <typename Body>
void WithConvolver(const Plan& plan, const Body& body) {
  switch (plan.method) {
    case Method::kDirect:
      return body(static_cast<Direct*>(nullptr));
    case Method::kDepthwise:
      return body(static_cast<Depthwise*>(nullptr));
    case Method::kWinograd:
      return body(static_cast<Winograd*>(nullptr));
    case Method::kPlanar:
      return body(static_cast<Planar*>(nullptr));
    case Method::kDots:
      return body(static_cast<Dots*>(nullptr));
  }
}

Plan PlanOf(const ConvCall& call) {
  static const Machine machine{kLanes, kBlockVectors, MaxRows(kBlockVectors), L2Bytes(),
                               CeilDiv(32 * kLanes, DataPathBits())};
  return PlanFor(call.problem, machine);
}

bool NeedsJudging(const Plan& plan) {
  return plan.method == Method::kWinograd || plan.grain == Grain::kPairs;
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

void RunTiles(ConvCall call, const FilterSurvey& survey, std::atomic<bool>* refused,
              std::atomic<bool>* tied) {
  // Inputs past the last that the pool needs become padding, so that no tile reads them.
  for (Axis* axis : {&call.problem.rows, &call.problem.columns}) {
    const int64_t needed = ConvRange(*axis, {0, axis->out_size}).end();
    axis->in_size = std::max<int64_t>(1, InputRange(*axis, {0, needed}).end());
  }
  const Plan plan = PlanOf(call);
  std::optional<Doubts> doubts;
  if (call.kept.choices) call.doubts = &doubts.emplace(call, plan, survey);
  const auto workers = Run<Winograd>(call, plan);
  std::vector<const Peaks*> peaks;
  for (const auto& worker : workers) peaks.push_back(&worker.convolver.peaks());
  JudgeTiles(call, plan, survey, peaks, refused);
  if (doubts) doubts->Settle(refused, tied);
}

// An image that a method does not keep within the bound gets the next: large tiles, small tiles or
// pairs, and then plain sums.
void Convolve(const ConvCall& call, const Plan& plan, const FilterSurvey& survey) {
  if (!NeedsJudging(plan)) {
    return WithConvolver(plan, [&](auto* type) { Run<std::decay_t<decltype(*type)>>(call, plan); });
  }
  const int64_t parts = CeilDiv(call.problem.images, kMostImages);
  for (int64_t index = 0; index < parts; ++index) {
    ConvCall part = Slice(call, EvenPart(call.problem.images, parts, index));
    std::atomic<bool> refused[kMostImages] = {};
    if (plan.method == Method::kWinograd) {
      std::atomic<bool> tied[kMostImages] = {};
      RunTiles(part, survey, refused, tied);
      ForEachStretch(part, tied, true, [&](ConvCall some, int64_t) {
        some.problem.largest_tile = some.problem.pairs = 0;
        Convolve(some, PlanOf(some), survey);
      });
      part.problem.direct = plan.tile_rows.outputs == 2;
      part.problem.largest_tile = part.problem.direct ? 0 : 2;
    } else {
      JudgePairs(part, survey, refused);
      ForEachStretch(part, refused, false,
                     [](const ConvCall& some, int64_t) { Run<Direct>(some, PlanOf(some)); });
      part.problem.pairs = false;
      part.problem.largest_tile = 0;
    }
    ForEachStretch(part, refused, true,
                   [&](const ConvCall& some, int64_t) { Convolve(some, PlanOf(some), survey); });
  }
}

bool SuitsWindows(const ConvCall& call) {
  constexpr int64_t kMostTaps = 1024, kMostStep = 255;
  const ConvProblem& problem = call.problem;
  const Axis &down = problem.rows, &across = problem.columns;
  return problem.groups > 1 && problem.group_channels == problem.group_filters &&
         kNearbyLanes % problem.group_channels == 0 && problem.x_is_channels_last() &&
         problem.out_is_channels_last() && !problem.pools() && !HasPlanarResidual(call) &&
         !call.scales && !problem.chooses && problem.taps() <= kMostTaps &&
         std::max({down.stride, down.dilation, across.stride, across.dilation}) <= kMostStep;
}

void RunNarrowGroups(const ConvCall& call) {
  const ConvProblem& problem = call.problem;
  const int64_t pitch = OddLinesFloats(problem.filters()), channel_pitch = problem.taps() * pitch;
  const auto pack = [&](float* to) {
    PackFilters(call, {0, problem.filters()}, {0, problem.group_channels}, to, channel_pitch,
                pitch);
    return to;
  };
  const int64_t floats = problem.group_channels * channel_pitch;
  const Memory own = call.frozen ? Memory() : Allocate(floats * sizeof(float));
  const float* const taps = call.frozen ? call.frozen->Packed({-1, problem.groups}, floats, pack)
                                        : pack(reinterpret_cast<float*>(own.get()));
  RunWindows(call, {Windows::Kind::kWeighted, taps, pitch});
}

// Calls body(call, survey) with the call as it is first tried.
template <typename Body>
void WithFirstTry(ConvCall call, const Body& body) {
  ConvProblem& problem = call.problem;
  problem.pairs = kMayHavePairs && problem.dtype == DType::kBFloat16 && MultipliesPairs();
  const bool thorough = !SuitsWindows(call) && NeedsJudging(PlanOf(call));
  const auto make = [&] { return SurveyFilters(call, thorough); };
  const FilterSurvey own = call.frozen ? FilterSurvey() : make();
  const FilterSurvey& survey = call.frozen ? call.frozen->Survey(thorough, make) : own;
  if (!survey.scales.empty()) call.scales = survey.scales.data();
  if (thorough) {
    problem.direct |= survey.largest_tile == 0 && PlanOf(call).method == Method::kWinograd;
    problem.largest_tile = std::min(problem.largest_tile, survey.largest_tile);
  }
  problem.pairs &= thorough && !call.scales && survey.faintest >= FLT_MIN;
  body(call, survey);
}

}  // namespace

void RunConvolution(const ConvCall& given) {
  WithFirstTry(given, [](const ConvCall& call, const FilterSurvey& survey) {
    SuitsWindows(call) ? RunNarrowGroups(call) : Convolve(call, PlanOf(call), survey);
  });
}

std::string DescribeConvolution(const ConvCall& given) {
  std::string text = R"({"method": "windows"})";
  WithFirstTry(given, [&](const ConvCall& call, const FilterSurvey&) {
    if (SuitsWindows(call)) return;
    const Plan plan = PlanOf(call);
    WithConvolver(plan, [&](auto* type) {
      text = Describe(plan, ScratchBytes<std::decay_t<decltype(*type)>>(call, plan));
    });
  });
  return text;
}

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
