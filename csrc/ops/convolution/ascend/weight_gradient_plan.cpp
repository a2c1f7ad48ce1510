// Chooses the bands of the weight's gradient and how it gets x, and adds its launches.
#include "ascend/host/costs.h"
#include "ops/convolution/ascend/backward.h"
#include "ops/convolution/ascend/pitches.h"

namespace ascend_ops {
namespace {

// In a wider band, the products between its groups cost more than its longer bursts save.
constexpr int64_t kMaxBandChannels = 64;

struct Candidate {
  int64_t band_groups;
  ConvMethod method;
  WeightGradientPlan plan;
};

ConvCall InBands(ConvCall call, int64_t band_groups) {
  call.groups /= band_groups;
  call.weight.sizes[1] *= band_groups;
  return call;
}

// A fold leaves the weight's bytes as they are, with more channels and fewer taps.
WeightSumTiling UncutSum(const ConvCall& call, int64_t band_groups, const RowFold& fold) {
  const Sizes& sizes = call.weight.sizes;
  WeightSumTiling sum{};
  sum.counts[0] = call.groups / band_groups;
  sum.counts[1] = band_groups;
  sum.filters = sizes[0] / call.groups;
  sum.channels = sizes[1] * fold.filter_rows;
  sum.taps = sizes[2] / fold.filter_rows * sizes[3];
  sum.row_bytes = AlignUp(band_groups * sum.filters, kFractalRows) * kAccumulatorBytes;
  const int64_t channels = AlignUp(band_groups * sum.channels, kBlockBytes / call.x.elem_bytes);
  sum.band_bytes = CheckedProduct({channels, sum.taps, sum.row_bytes}, "weight");
  CheckedProduct({sum.counts[0], sum.band_bytes}, "weight");
  sum.dtype = call.x.dtype;
  return sum;
}

Fastest<Candidate> Try(const ConvCall& call, int64_t band_groups, bool packs_x, const Chip& chip) {
  const ConvCall banded = InBands(call, band_groups);
  const ConvMethod method = {false, packs_x, packs_x ? ChooseRowFold(banded) : kNoRowFold};
  const ConvTiling untiled = Untiled(banded, method), conv = Flattened(untiled);
  const WeightSumTiling sum = UncutSum(call, band_groups, method.fold);
  Sizes key = KeyOf(conv);
  key.insert(key.end(), {band_groups, sum.channels});
  auto found = Remembered(key, chip, [&] { return SearchWeightGradient(conv, sum, chip); });
  if (packs_x) {
    const Costs& costs = CostsOf(chip);
    const double start = chip.vector_cores * costs.vector_start;
    const double packing = PackedXBytes(untiled) / costs.pack_rate / chip.vector_cores;
    found.cycles += CanPackX(banded, method.fold, chip) ? packing : 2 * packing + start;
  }
  return {{band_groups, method, found.plan}, found.cycles};
}

Candidate Choose(const ConvCall& call, const Chip& chip) {
  const bool reads_in_place = IsChannelsLast(call.x) && !IsPlanar(call.x) && CubeCanRead(call);
  const int64_t most_groups = std::max<int64_t>(kMaxBandChannels / call.weight.sizes[1], 1);
  Fastest<Candidate> best;
  for (int64_t band_groups = 1; band_groups <= most_groups; ++band_groups) {
    if (call.groups % band_groups != 0) continue;
    if (reads_in_place) best.Offer(Try(call, band_groups, false, chip));
    best.Offer(Try(call, band_groups, true, chip));
  }
  if (!best.found()) {
    Refuse("dilation and weight's width are too large together for an NPU: the part of x under ",
           "one filter row must fit half of L1");
  }
  return best.plan;
}

std::string Describe(const WeightGradientTiling& t, int64_t band_groups) {
  const ConvTiling& conv = t.conv;
  return Text("weight_gradient: ", t.tiles / t.counts[0], " tiles, each in ", t.counts[0],
              " slices of the outputs, on ", conv.cores, " cube cores",
              conv.hf32 ? ", in HF32" : "",
              band_groups > 1 ? Text(", ", band_groups, " groups at a time") : "",  //
              "\n  tile: ", t.tile_cells, " taps of channel blocks x ", conv.tile_filters,
              " filters; ", conv.cube.l0c_slots, " x ", conv.cube.l0c_slot_bytes, " bytes of L0C",
              "\n  stage: ", conv.rows.tile_pooled, " x ", conv.cols.tile_pooled, " outputs, ",
              conv.stage_blocks, " of ", conv.blocks, " channel blocks, ", conv.stage_filter_rows,
              " of ", conv.rows.filter, " filter rows; ", conv.cube.l1_slots, " x ",
              conv.stage_bytes, " bytes of L1",  //
              "\n  step: ", conv.cube.step_elems, " terms of the sum per Mmad, in ",
              conv.cube.l0_slots, " slots");
}

std::string Describe(const WeightSumTiling& sum) {
  return Text("weight_sum: ", sum.slices, " slices in ", sum.pieces, " pieces of ",
              sum.piece_filters, " filters x ", sum.piece_channels, " channels x ", sum.piece_taps,
              " taps on ", sum.cores, " vector cores");
}

}  // namespace

WeightGradient::WeightGradient(Executor& executor, const ConvCall& forward, const TensorView& out,
                               BackwardPack& pack)
    : x_(forward.x.address), grad_(forward.out.address), out_(out.address) {
  const Chip& chip = executor.chip();
  if (forward.x.Elems() == 0) {
    sum_ = FitWeightSum(UncutSum(forward, 1, kNoRowFold), chip).plan;
    return;
  }
  const auto [band_groups, method, plan] = Choose(forward, chip);
  product_ = plan.product;
  sum_ = plan.sum;
  if (!method.packs_x) return;
  ConvCall banded = InBands(forward, band_groups);
  const ConvTiling conv = Untiled(banded, method);
  if (!CanPackX(banded, method.fold, chip)) banded.x = CopyToWorkspace(executor, banded.x);
  pack.tiling.x = PlanPack(banded, method.fold, conv, false, chip);
  pack.x = banded.x.address;
  x_ = pack.packed_x = executor.Reserve(PackedXBytes(conv));
}

void WeightGradient::Add(Executor& executor) const {
  DeviceAddress partial_sums = out_;
  if (sum_.slices > 0) {
    partial_sums =
        executor.Reserve(CheckedProduct({sum_.slices, sum_.counts[0], sum_.band_bytes}, "weight"));
    executor.Add([t = product_, groups = sum_.counts[1]] { return Describe(t, groups); },
                 LaunchWeightGradient, product_, x_, grad_, partial_sums);
  }
  executor.Add([t = sum_] { return Describe(t); }, LaunchWeightSum, sum_, partial_sums, out_);
}

}  // namespace ascend_ops
