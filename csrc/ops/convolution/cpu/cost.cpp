#include "ops/convolution/cpu/cost.h"

#include <cmath>

namespace ascend_ops::cpu {
namespace {

// Cycles per vector.
constexpr double kMulAdd = 0.5, kLaneMulAdd = 0.8, kTranspose = 6, kCopy = 2, kTransform = 3;
// Cycles to begin something: a run of memory that no prefetcher has seen, a unit's block, a
// matrix product, and a parallel region.
constexpr double kRunStart = 25, kBlockStart = 300, kProductStart = 100, kForkJoin = 6000;
// To begin a plane and a row of the planar method.
constexpr double kPlaneStart = 60, kRowStart = 8;
// What a call can count on of the first and the last cache.
constexpr double kL1Bytes = 28 << 10, kL3Bytes = 8 << 20;
// To begin a piece of a row of x. Whole rows follow one another, and stream in.
constexpr double kCutRowStart = 60;
// Beyond L2, from memory, and to memory and back.
constexpr double kBytesPerCycle = 12, kReadBytesPerCycle = 4, kMemoryBytesPerCycle = 2;
// The share of time that is worth keeping a layer's weights once more.
constexpr double kGrowthCost = 0.04;
// Weights that each chunk reads from beyond L2 also slow its products, in spite of prefetching.
constexpr double kSpilledWeightsCost = 1.5;
// What a unit can keep of L2 while weights, input and output stream through.
constexpr double kUsableL2 = 0.75;

double Vectors(const Plan& plan, int64_t count) { return CeilDiv(count, plan.lanes); }

// Narrow blocks run out of loads before they run out of multipliers.
double MulAddCycles(const Plan& plan) {
  if (plan.method == Method::kDepthwise) return kLaneMulAdd;
  return plan.max_width == plan.lanes ? 1.4 * kMulAdd : kMulAdd;
}

// Rows of packed weights in a block.
double PackedDepth(const ConvProblem& problem, const Plan& plan) {
  return 1.0 * plan.Words(problem.group_channels) *
         (plan.method == Method::kWinograd ? plan.slots() : problem.taps());
}

double WeightBytes(const ConvProblem& problem, const Plan& plan) {
  return 4 * PackedDepth(problem, plan) * plan.block_groups *
         RoundUp(plan.block_group_filters, plan.lanes);
}

double ActivationBytes(const ConvProblem& problem) {
  const Axis &down = problem.rows, &across = problem.columns;
  return 1.0 * problem.element_bytes() * problem.images * problem.groups *
         (1.0 * problem.group_channels * down.in_size * across.in_size +
          1.0 * problem.group_filters * down.out_size * across.out_size);
}

// To pack one vector of filters.
double PackCycles(const ConvProblem& problem, const Plan& plan) {
  if (problem.frozen || plan.method == Method::kDots) return 0;
  const double transposes = 2.5 * kTranspose * problem.group_channels * problem.taps();
  return transposes +
         (plan.method == Method::kWinograd ? 3 * kTransform * PackedDepth(problem, plan) : 0);
}

// Per tile: a vector of channels on the way in, and a vector of filters on the way out.
double InputTransformCycles(const Plan& plan) {
  return kTransform * plan.positions() * plan.pieces();
}
double OutputTransformCycles(const Plan& plan) { return 1.5 * kTransform * plan.positions(); }

// To move `channels` of a rectangle between a tensor and a buffer.
double MoveCycles(const Plan& plan, bool channels_last, double channels, double rows,
                  int64_t columns, double planar_cycles) {
  if (channels_last) return rows * columns * (std::ceil(channels / plan.lanes) * 2 * kCopy + 2);
  return channels * rows * (Vectors(plan, columns) * planar_cycles + kRunStart / 2);
}

// Prefetching hides most of a stream behind the products, but not all.
double Overlapped(double products, double stream) {
  return std::max(products, stream) + 0.25 * std::min(products, stream);
}

// The share of a working set that a pass over it does not find in L2.
double Spill(const Machine& machine, double bytes) {
  return std::clamp(bytes / (kUsableL2 * machine.l2_bytes) - 1, 0.0, 1.0);
}

// One chunk of a unit for one group: the sizes that differ between methods.
struct Work {
  double rows;           // of the matrix product
  double input_cycles;   // once for all blocks
  double input_bytes;    // written once, then read for each block
  double block_bytes;    // written and read for each block
  double vector_cycles;  // for each vector of filters, besides the products
  double products;       // calls of the matrix kernel per block
};

Work DirectWork(const ConvProblem& problem, const Plan& plan, const Extent& conv) {
  const double rows = conv.images * PatchFor(problem.rows, {0, conv.rows}, kRowPatchGain).size();
  const int64_t columns = PatchFor(problem.columns, {0, conv.columns}, kColumnPatchGain).size();
  const double channels = problem.group_channels, pixels = conv.count();
  const double slabs = CeilDiv(problem.group_channels, plan.slab_channels);
  const double tile_bytes = 4 * pixels * plan.max_width;
  const bool channels_last = problem.x_is_channels_last();
  if (plan.method == Method::kDepthwise) {
    const double patch_bytes = 4.0 * plan.lanes * plan.slab_channels * rows * columns / conv.images;
    const double pack =
        channels * MoveCycles(plan, channels_last, plan.lanes, rows, columns, kTranspose);
    return {pixels, pixels / conv.images, 0, tile_bytes + patch_bytes, pack, slabs * conv.images};
  }
  return {pixels,
          ReadsInPlace(problem, plan)
              ? 0
              : MoveCycles(plan, channels_last, channels, rows, columns,
                           plan.grain == Grain::kFloat ? kCopy : kTranspose),
          4.0 * plan.Words(channels) * rows * columns,
          tile_bytes,
          0,
          slabs};
}

Work WinogradWork(const ConvProblem& problem, const Plan& plan, const Extent& chunk) {
  const double tiles = chunk.count(), vectors = Vectors(plan, problem.group_channels);
  const double rows = chunk.images * plan.tile_rows.PatchSizeBound(problem.rows, chunk.rows);
  const int64_t columns = plan.tile_columns.PatchSizeBound(problem.columns, chunk.columns);
  const double outputs = plan.tile_rows.outputs * plan.tile_columns.outputs;
  const double pack = ReadsInPlace(problem, plan)
                          ? 0
                          : MoveCycles(plan, problem.x_is_channels_last(), vectors * plan.lanes,
                                       rows, columns, kTranspose);
  return {tiles,
          pack + tiles * vectors * InputTransformCycles(plan),
          4 * tiles * vectors * plan.lanes * plan.slots(),
          4 * tiles * (plan.positions() + outputs) * plan.max_width,
          tiles * OutputTransformCycles(plan),
          1.0 * plan.positions() * CeilDiv(problem.group_channels, plan.slab_channels)};
}

// One chunk for `blocks` blocks of one group.
double ChunkCycles(const ConvProblem& problem, const Machine& machine, const Plan& plan,
                   const Work& work, double blocks) {
  const double vectors = blocks * Vectors(plan, plan.block_group_filters) / plan.blocks_per_group;
  const double depth = PackedDepth(problem, plan), weight_bytes = 4 * depth * vectors * plan.lanes;
  const double slab_bytes = plan.shares_weights ? 0
                                                : 4 * depth * plan.max_width * plan.slab_channels /
                                                      problem.group_channels;
  const double working_bytes = work.input_bytes + work.block_bytes + slab_bytes;
  // Streaming weights push other lines out: a block's worth passes between two uses of the input.
  const double spill =
      Spill(machine, working_bytes + (plan.shares_weights ? weight_bytes / blocks / 4 : 0));
  const double slabs = CeilDiv(problem.group_channels, plan.slab_channels);

  // Fewer than four rows cannot hide the multiplier's latency, and the first strip waits for L2.
  const double multiply = (std::max(work.rows, 4.0) + 1) * depth * vectors * MulAddCycles(plan);
  double streamed_bytes =
      spill * blocks * work.input_bytes +
      Spill(machine, work.block_bytes + slab_bytes) * blocks * slabs * work.block_bytes;
  // A worker keeps a box's input from one unit to the next.
  const bool keeps_input = (plan.boxes_first || plan.boxes() == 1) && plan.block_groups == 1 &&
                           (plan.method != Method::kWinograd || plan.single_chunk);
  const double inputs = keeps_input
                            ? plan.boxes() + (plan.boxes() % plan.workers ? plan.workers - 1 : 0)
                            : plan.units();
  double cycles = work.input_cycles * std::min(1.0, inputs / plan.units()) +
                  vectors * work.vector_cycles + blocks * work.products * kProductStart +
                  spill * (work.input_bytes + blocks * work.block_bytes / 2) / kBytesPerCycle;
  if (plan.shares_weights) {
    streamed_bytes +=
        Spill(machine, working_bytes + (plan.boxes_first ? WeightBytes(problem, plan)
                                                         : weight_bytes * plan.block_groups)) *
        weight_bytes;
    cycles += kSpilledWeightsCost * Spill(machine, weight_bytes) * weight_bytes / kBytesPerCycle;
  } else {
    cycles += vectors * PackCycles(problem, plan);
  }
  return cycles + Overlapped(multiply, streamed_bytes / kBytesPerCycle / machine.passes);
}

// A box for `groups` groups and `blocks` blocks in all, output included.
double PlanarCycles(const ConvProblem& problem, const Machine& machine, const Plan& plan,
                    const Extent& conv, const Extent& out, double groups, double blocks) {
  const int64_t rows = conv.rows + Halo(problem.rows);
  const int64_t columns = conv.columns + Halo(problem.columns);
  const double planes =
      1.0 * conv.images * problem.group_channels * Phases(problem.rows) * Phases(problem.columns);
  const double pack =
      planes *
      (kPlaneStart + rows * (kRowStart + Vectors(plan, columns) * kCopy * problem.columns.stride));
  const bool stores = PlanarMayStore(problem) && conv.columns >= plan.lanes;
  const int64_t together = PlanarVectors(plan.max_width, machine.block_vectors);
  const double vectors = 1.0 * conv.images *
                         RoundUp(stores && columns > conv.columns
                                     ? conv.rows * Vectors(plan, conv.columns)
                                     : Vectors(plan, (conv.rows - 1) * columns + conv.columns),
                                 together);
  const double filters = 1.0 * plan.block_group_filters / plan.blocks_per_group;
  const double depth = PackedDepth(problem, plan);
  // Most loads of inputs straddle two lines, which few filters cannot hide.
  const double step =
      std::max(filters * kMulAdd * 1.05, PlanarSlides(problem, plan, conv) ? 0.7 : 1.3);
  const double spill = Spill(machine, 4 * planes * rows * columns) * 4 * plan.lanes /
                       kBytesPerCycle / problem.taps();
  const double beyond_l1 = vectors * filters * plan.lanes * 4 > kL1Bytes ? kCopy / 2 : 0;
  const double multiply = vectors * (depth * (step + spill) + filters * (1 + beyond_l1));
  const double window = problem.rows.pool * problem.columns.pool;
  const double store =
      stores ? 0
             : filters * out.images *
                   (kPlaneStart +
                    out.rows * (kRowStart / 2 + Vectors(plan, out.columns) * (1 + 1.5 * window)));
  const double weights = filters * depth * kCopy / plan.lanes;
  // Rows that are cut short are runs of their own in memory.
  const double runs = out.columns == problem.columns.out_size
                          ? 0
                          : groups * planes * rows + blocks * filters * out.images * out.rows;
  return groups * (pack + 2 * depth) + blocks * (kBlockStart + weights + multiply + store) +
         runs * kRunStart;
}

// The largest unit, output included.
double UnitCycles(const ConvProblem& problem, const Machine& machine, const Plan& plan) {
  const Extent &out = plan.max_out, &conv = plan.max_conv;
  const double unit_blocks = CeilDiv(plan.blocks(), plan.block_parts), blocks = plan.max_run();
  if (plan.method == Method::kPlanar) {
    return PlanarCycles(problem, machine, plan, conv, out, std::ceil(unit_blocks / blocks),
                        unit_blocks);
  }
  double run;
  if (plan.method == Method::kWinograd) {
    const double chunks = 1.0 * plan.max_tiles.count() / plan.max_chunk.count();
    run = chunks *
          ChunkCycles(problem, machine, plan, WinogradWork(problem, plan, plan.max_chunk), blocks);
    if (!plan.single_chunk) run += 4.0 * conv.count() * plan.max_width * blocks / kBytesPerCycle;
  } else {
    run = ChunkCycles(problem, machine, plan, DirectWork(problem, plan, conv), blocks);
  }
  const bool whole_rows = plan.columns.parts == 1;
  const double pieces = plan.method == Method::kWinograd
                            ? CeilDiv(plan.max_tiles.columns, plan.max_chunk.columns)
                            : 1;
  if (!whole_rows || pieces > 1) {
    const double runs = problem.x_is_channels_last() ? 2 : problem.group_channels;
    run += kCutRowStart * pieces * runs * conv.images *
           PatchSizeBound(problem.rows, conv.rows, kRowPatchGain);
  }
  if (!whole_rows && problem.out_is_channels_last()) {
    run += (kProductStart + kCutRowStart) * blocks * out.images * out.rows;
  }
  const double store = plan.method == Method::kDirect && StoresItself(problem)
                           ? 0
                           : MoveCycles(plan, problem.out_is_channels_last(), plan.max_width,
                                        out.images * (whole_rows ? 1 : out.rows),
                                        out.columns * (whole_rows ? out.rows : 1), kTranspose);
  const double pool = problem.pools() ? kCopy * conv.count() * plan.max_width / plan.lanes +
                                            kRunStart * out.images * out.rows
                                      : 0;
  return run * unit_blocks / blocks + unit_blocks * (kBlockStart + pool + store);
}

// The mean of parts whose largest is `most`, given that they add up to `total` or overlap.
double MeanShare(int64_t size, const AxisSplit& split, int64_t most) {
  return 1.0 * size / split.parts / most;
}

}  // namespace

int64_t WinogradTileBytes(const ConvProblem& problem, const Plan& plan) {
  return 4 * (plan.slots() * RoundUp(problem.group_channels, plan.lanes) +
              plan.positions() * plan.max_width);
}

bool PrefersBoxesFirst(const ConvProblem& problem, const Plan& plan) {
  return WeightBytes(problem, plan) < ActivationBytes(problem);
}

double MethodCycles(const ConvProblem& problem, const Machine& machine, const Plan& plan) {
  const Range rows = ConvRange(problem.rows, {0, problem.rows.out_size});
  const Range columns = ConvRange(problem.columns, {0, problem.columns.out_size});
  if (plan.method == Method::kPlanar) {
    // In bands of a typical size.
    const int64_t band =
        std::clamp<int64_t>(1024 / columns.size, 8, std::max<int64_t>(8, rows.size));
    const Extent conv{1, std::min(band, rows.size), columns.size};
    const Extent out{1, CeilDiv(conv.rows, problem.rows.pool_stride), problem.columns.out_size};
    return 1.0 * problem.images * rows.size / conv.rows *
           PlanarCycles(problem, machine, plan, conv, out, problem.groups, plan.blocks());
  }
  const double vectors = Vectors(plan, plan.block_group_filters);
  const double products = PackedDepth(problem, plan) * MulAddCycles(plan);
  const double stride_area =
      std::min<double>(1.0 * problem.rows.stride * problem.columns.stride, problem.taps());
  double count = 1.0 * problem.images * rows.size * columns.size, each;
  if (plan.method == Method::kDirect) {
    each = vectors * (products + kCopy) +
           stride_area * problem.group_channels * 2 * kCopy / plan.lanes;
  } else if (plan.method == Method::kDepthwise) {
    each = vectors * (products + kCopy + stride_area * problem.group_channels * 1.5 * kTranspose);
  } else {
    count = 1.0 * problem.images * plan.tile_rows.TilesOver(rows).size *
            plan.tile_columns.TilesOver(columns).size;
    const double pack = (problem.frozen ? kCopy : 1.5 * kTranspose) * stride_area *
                        plan.tile_rows.outputs * plan.tile_columns.outputs;
    // Larger tiles leave room for fewer in the cache, so their products run more slowly.
    each = vectors * (products * (1 + 0.04 * plan.tile_rows.outputs) + kCopy * plan.slots() +
                      OutputTransformCycles(plan)) +
           Vectors(plan, problem.group_channels) * (pack + InputTransformCycles(plan));
  }
  // Every method then pools and stores whole vectors, however few lanes hold a filter.
  const double outputs = 1.0 * problem.rows.out_size * problem.columns.out_size;
  const double store =
      problem.images * vectors * (kCopy * rows.size * columns.size + outputs * kTranspose);
  const double packing = plan.block_groups * vectors * PackCycles(problem, plan);
  const double bytes = WeightBytes(problem, plan);
  const double cycles = plan.block_groups * (count * each + store) + packing;
  // Between two calls of a layer, the rest of a network pushes its weights out of the caches.
  // And tiles' weights, which are kept, must gain enough to be worth their size.
  if (problem.frozen) {
    const double growth = PackedDepth(problem, plan) / (problem.group_channels * problem.taps());
    return Overlapped(cycles, bytes / kReadBytesPerCycle / machine.passes) *
           (1 + kGrowthCost * growth);
  }
  // The weights of large tiles are several times the filters' size. What the last cache cannot hold
  // goes out to memory and back.
  const double spill = plan.tile_rows.outputs > 2 ? std::max(0.0, bytes - kL3Bytes) : 0;
  return cycles + spill / kMemoryBytesPerCycle / machine.passes;
}

double SplitCycles(const ConvProblem& problem, const Machine& machine, const Plan& plan) {
  const Extent& out = plan.max_out;
  const double unit_blocks = CeilDiv(plan.blocks(), plan.block_parts);
  const double largest = UnitCycles(problem, machine, plan);
  const double mean = largest * MeanShare(problem.images, plan.images, out.images) *
                      MeanShare(problem.rows.out_size, plan.rows, out.rows) *
                      MeanShare(problem.columns.out_size, plan.columns, out.columns) *
                      plan.blocks() / plan.block_parts / unit_blocks;

  // Smaller units cost a little more than their share, and threads do not keep in step: the last
  // round is as long as the largest unit, and some of it is spent waiting.
  const double rounds = CeilDiv(plan.units(), plan.workers);
  double cycles = (rounds - 1) * (0.8 * mean + 0.2 * largest) + largest;
  if (plan.workers > 1) cycles += kForkJoin + 0.12 * largest;
  const double vectors = plan.block_groups * Vectors(plan, plan.block_group_filters);
  const double bytes = WeightBytes(problem, plan);
  // Workers that share a box fetch its input from each other's caches, and later its output.
  if (plan.boxes_first && plan.boxes() < plan.workers) {
    cycles += ActivationBytes(problem) / plan.workers / kBytesPerCycle / machine.passes;
  }
  if (problem.frozen) {
    // Each weight comes from memory once, while the first box that needs it is multiplied.
    const double stream = bytes / plan.block_parts / kReadBytesPerCycle / machine.passes;
    const int64_t sharers = plan.boxes_first ? CeilDiv(plan.workers, plan.boxes()) : plan.workers;
    cycles += CeilDiv(plan.block_parts, sharers) * (Overlapped(largest, stream) - largest);
  } else if (plan.shares_weights) {
    const int64_t slabs = plan.blocks() * CeilDiv(problem.group_channels, plan.slab_channels);
    const double packers = std::min<int64_t>(plan.workers, slabs);
    cycles +=
        (vectors * PackCycles(problem, plan) + Spill(machine, bytes) * bytes / kBytesPerCycle) /
        packers;
    if (packers > 1) cycles += kForkJoin;
  }
  return cycles;
}

}  // namespace ascend_ops::cpu
