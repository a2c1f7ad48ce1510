// matmul's planner. It estimates the time of each combination that fits the chip's buffers, from
// ascend/host/costs.h, and keeps the least. The estimate has been compared with our timing model
// only.
//
//   a - Nd2Nz - L1 - L0A -+                       +- out                            direct
//                         +- Mmad - L0C - Fixpipe +- ring in GM -+                  gm
//   b - Nd2Nz - L1 - L0B -+                       +- UB ---------+- vector - out    ub
//                                                 +- workspace --+                  second-launch
//
// A tile of the result (Huawei's baseM x baseN) stays in L0C for its whole sum. A stage is the part
// of K that fills one L1 slot, and a step (baseK) the part that one Mmad takes. A batch that shares
// b becomes more rows of a. A view is copied first only if neither of its last two dimensions has a
// unit stride, or if more than four batch dimensions cannot be merged.
//
// - Tile, and the cores used: Larger tiles load less for each product. The tiles should also fill
//   the last round of cores.
// - L0C slots: Two if they fit. With one, the unit flag lets Fixpipe follow the last Mmad fractal
//   by fractal.
// - Stage and L1 slots: A copy costs by the 512-byte lines of L2 that it touches, so rows should be
//   whole lines. Shorter stages start sooner. There are 2 to 6 slots. If a tile's stages go round
//   them evenly, an operand that the next tile shares is not copied again.
// - Step: What half of L0A and L0B hold.
// - Window: Cores take tiles in turn, down the columns of a window of 4 tile rows, so those rows of
//   a stay in L2. Odd windows run backwards, and so begin with the part of b that is still there.
//   The window grows if b is too large to stay.
// - Stagger: Cores that share an operand start their sums at different stages, since L2 is slow to
//   serve one line to many at once.
// - L2 policy: When the tensors outgrow L2, an operand that is read only once bypasses it.
// - Packing: An operand that is read often, but whose rows are misaligned, straddle lines or lie
//   over 65,535 elements apart, is first copied into aligned panels in the workspace.
// - Slices: If there are fewer tiles than cores, K is cut. A second launch adds the slices in a
//   fixed order, so results repeat bit for bit.
//
// The routes, which examples/matmul_relu.py compares, are used for:
//
// - direct: Calls without ReLU. A bias goes through the bias table; a 16-bit one is first widened
//   by a small launch, so small calls take one of the next two instead.
// - gm: ReLU on A2 and A3. Fixpipe has a ReLU, but Huawei documents no rule for NaN in it.
// - ub: The same on the 950, whose Fixpipe sends half a tile to each vector core. Also for a result
//   with misaligned rows, which that Fixpipe stores slowly.
// - second-launch: A sliced K.
#include "ops/matmul/ascend/plan.h"

#include "ascend/strided_copy/plan.h"

namespace ascend_ops {
namespace {

// A smaller piece costs more in instructions than a further core saves.
constexpr int64_t kMinPieceElems = 512;

int64_t FromEnd(const Sizes& values, size_t place) { return values[values.size() - place]; }

TensorView Broadcast(TensorView operand, const Sizes& batch) {
  const size_t missing = batch.size() + 2 - operand.rank();
  operand.strides.insert(operand.strides.begin(), missing, 0);
  operand.sizes.insert(operand.sizes.begin(), missing, 1);
  for (size_t dim = 0; dim < batch.size(); ++dim) {
    if (operand.sizes[dim] == 1) operand.strides[dim] = 0;
    operand.sizes[dim] = batch[dim];
  }
  return operand;
}

// The batch's loops, and last the rows of a. Matrices that share b join those rows if they can.
LoopNest BatchAndRows(const MatmulCall& call) {
  const TensorView a = Broadcast(call.a, call.batch), b = Broadcast(call.b, call.batch);
  LoopNest loops;
  for (size_t dim = 0; dim <= call.batch.size(); ++dim) {
    loops.push_back({a.sizes[dim], {a.strides[dim], dim < call.batch.size() ? b.strides[dim] : 0}});
  }
  loops = Merged(loops);
  if (loops.empty() || loops.back().strides[1] != 0) loops.push_back(kSingleTrip);
  return loops;
}

// Nothing if neither the lines nor the sum run along memory.
std::optional<MatmulOperand> LayoutOf(const TensorView& view, int64_t lines, int64_t line_stride) {
  const int64_t k = view.sizes.back(), k_stride = view.strides.back();
  MatmulOperand operand{};
  operand.rows_are_lines = k == 1 ? line_stride != 1 : k_stride == 1;
  operand.col_step_elems = 1;
  operand.pitch_elems = operand.rows_are_lines ? line_stride : k_stride;
  if (!operand.rows_are_lines && lines > 1 && line_stride != 1) return std::nullopt;
  return operand;
}

// All of a tiling that the operands decide. Those that the cube core cannot read are copied first.
MatmulTiling Untiled(Executor& executor, MatmulCall& call) {
  LoopNest loops = BatchAndRows(call);
  const Loop rows = TakeInnermost(loops);
  const auto a = LayoutOf(call.a, rows.size, rows.strides[0]);
  const auto b = LayoutOf(call.b, FromEnd(call.b.sizes, 2), FromEnd(call.b.strides, 2));
  if (loops.size() > kMaxBatchRank) {
    call.a = CopyToWorkspace(executor, Broadcast(call.a, call.batch));
    // One matrix needs no copy, and a packed one must not get one.
    if (call.b.rank() > 2) call.b = CopyToWorkspace(executor, Broadcast(call.b, call.batch));
    return Untiled(executor, call);
  }
  if (!a || !b) {
    if (!a) call.a = CopyToWorkspace(executor, call.a);
    if (!b) call.b = CopyToWorkspace(executor, call.b);
    return Untiled(executor, call);
  }

  MatmulTiling tiling{};
  tiling.m = rows.size;
  tiling.n = FromEnd(call.b.sizes, 2);
  tiling.k = call.a.sizes.back();
  tiling.a = *a;
  tiling.b = *b;
  tiling.batches = Trips(loops);
  tiling.batch_rank = loops.size();
  for (size_t dim = 0; dim < loops.size(); ++dim) {
    tiling.batch_counts[dim] = loops[dim].size;
    tiling.a.batch_step_bytes[dim] = loops[dim].strides[0] * call.a.elem_bytes;
    tiling.b.batch_step_bytes[dim] = loops[dim].strides[1] * call.b.elem_bytes;
  }
  tiling.dtype = call.a.dtype;
  return tiling;
}

// Float32 matrices, one after the other, that add up to the product. There may be none.
struct Sums {
  DeviceAddress address;
  int64_t slices;
  int64_t rows;
  int64_t cols;
};

void AddFinish(Executor& executor, const char* purpose, const Sums& sums,
               const MatmulEnding& ending, const DeviceAddress& bias, const DeviceAddress& out) {
  const int64_t cores = executor.chip().vector_cores;
  const int64_t room_elems = kFinishSlotBytes / sizeof(float) / std::max<int64_t>(sums.slices, 1);
  const int64_t piece_elems =
      std::min(room_elems, std::max(kMinPieceElems, CeilDiv(sums.rows * sums.cols, cores)));
  const int64_t most_cols = std::min<int64_t>(piece_elems, kMaxTileSide) / kFractalRows;
  const int64_t lanes = EvenPart(CeilDiv(sums.cols, kFractalRows), most_cols) * kFractalRows;
  const int64_t piece_rows = std::min<int64_t>(kMaxRepeats, piece_elems / lanes);

  MatmulFinishTiling tiling{};
  tiling.grid = MakeGrid(
      {}, {sums.rows, {sums.cols, sums.cols, 0}}, {sums.cols, {1, 1, 1}}, piece_rows, lanes,
      {sizeof(float), ElemBytes(ending.out_dtype), ElemBytes(ending.bias_dtype)}, cores);
  tiling.ending = ending;
  tiling.slice_bytes = sums.rows * sums.cols * sizeof(float);
  tiling.slices = sums.slices;
  executor.Add([=] { return Text("matmul_finish: ", purpose, ", in ", Describe(tiling.grid)); },
               LaunchMatmulFinish, tiling, sums.address, bias, out);
}

// The bias table takes float32.
DeviceAddress WidenBias(Executor& executor, const MatmulTiling& tiling, const DeviceAddress& bias) {
  MatmulEnding widening{};
  widening.out_dtype = DType::kFloat32;
  widening.bias_dtype = tiling.ending.bias_dtype;
  widening.has_bias = true;
  const DeviceAddress wide = executor.Reserve(tiling.n * sizeof(float));
  AddFinish(executor, "widens the bias", {wide, 0, 1, tiling.n}, widening, bias, wide);
  return wide;
}

}  // namespace

void AddMatmul(Executor& executor, MatmulCall call, const TensorView& out, bool b_is_in_fractals) {
  const PinnedChoices pinned = ReadPinnedChoices();
  const int64_t n = FromEnd(call.b.sizes, 2), all_rows = out.Elems() / n;
  MatmulEnding ending{};
  ending.out_pitch_bytes = n * out.elem_bytes;
  ending.out_dtype = out.dtype;
  ending.activation = call.activation;
  // A missing bias is never read, but a launch takes an address.
  DeviceAddress bias = out.address;
  if (call.bias) {
    ending.has_bias = true;
    ending.bias_dtype = call.bias->dtype;
    bias = (call.bias->IsContiguous() ? *call.bias : CopyToWorkspace(executor, *call.bias)).address;
  }
  if (call.a.sizes.back() == 0) {
    return AddFinish(executor, "K is 0, so the sums are zeros", {out.address, 0, all_rows, n},
                     ending, bias, out.address);
  }

  const Chip& chip = executor.chip();
  MatmulTiling untiled = Untiled(executor, call);
  untiled.ending = ending;
  if (b_is_in_fractals) {
    untiled.b.is_in_fractals = untiled.b.rows_are_lines = true;
    untiled.b.pitch_elems = kBlockBytes / call.b.elem_bytes;
    untiled.b.col_step_elems = AlignUp(n, kFractalRows);
  }
  const auto search = [&] { return SearchTiles(untiled, pinned, chip); };
  MatmulTiling tiling = pinned.any ? search() : Remembered(KeyOf(untiled), chip, search);
  const auto describe = [=, is_pinned = pinned.any] {
    return Describe(tiling, chip) +
           (is_pinned ? Text("\n  some of these choices are pinned by ", kMatmulPlanVariable) : "");
  };
  DeviceAddress a = call.a.address, b = call.b.address;
  if (tiling.a.is_packed)
    a = AddPacking(executor, "a", tiling, tiling.a, tiling.m, tiling.tile_m, a);
  if (tiling.b.is_packed)
    b = AddPacking(executor, "b", tiling, tiling.b, tiling.n, tiling.tile_n, b);

  if (IsFused(tiling.route)) {
    const int64_t ring_bytes = tiling.hand_over_slots * tiling.buffers.l0c_slot_bytes;
    const DeviceAddress rings = tiling.route == MatmulRoute::kThroughGm
                                    ? executor.Reserve(tiling.cores * ring_bytes)
                                    : out.address;
    return executor.Add(describe, LaunchMatmulFused, tiling, a, b, bias, rings, out.address);
  }

  DeviceAddress dst = out.address;
  if (tiling.route == MatmulRoute::kSecondLaunch) {
    dst = executor.Reserve(CheckedProduct({tiling.slices, all_rows, n, sizeof(float)}, "out"));
  } else if (ending.has_bias && ending.bias_dtype != DType::kFloat32) {
    bias = WidenBias(executor, tiling, bias);
  }
  executor.Add(describe, LaunchMatmul, tiling, a, b, bias, dst);
  if (tiling.route == MatmulRoute::kSecondLaunch) {
    AddFinish(executor, "makes the result from the sums", {dst, tiling.slices, all_rows, n},
              tiling.ending, bias, out.address);
  }
}

}  // namespace ascend_ops
