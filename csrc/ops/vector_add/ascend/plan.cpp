// What the Ascend kernel of vector_add can take, and its plan.
//
// Tiles cover the two innermost merged dimensions. bfloat16, mixed dtypes and a scaled float16 are
// added in float32. When the three tensors outgrow L2, inputs that are read once bypass it. An
// operand whose innermost stride is neither 0 nor 1 is first copied into the workspace. So is one
// whose broadcast would leave thousands of tiny tiles, such as (3,) against (1000000, 3).
//
// The operands lie in different bank groups of UB. On A2 and A3 cores start one after another, so a
// small add uses few: their number grows with the square root of the work.
#include <algorithm>
#include <cfloat>
#include <cmath>

#include "ascend/host/capacity.h"
#include "ascend/host/costs.h"
#include "ascend/host/loop_nest.h"
#include "ascend/host/operators.h"
#include "ascend/strided_copy/plan.h"
#include "core/arithmetic.h"
#include "ops/vector_add/ascend/tiling.h"
#include "ops/vector_add/op.h"

namespace ascend_ops {
namespace {

// Rows of this many elements start on a block in every dtype.
constexpr int64_t kPitchUnitElems = 16;
// Cutting a long row at multiples of this keeps its copies aligned in GM.
constexpr int64_t kCutUnitElems = 256;
// Tiles smaller than this cost more to issue than to move.
constexpr int64_t kSmallTileBytes = 3072;
// A launch takes about as long as this many tiles on each core.
constexpr int64_t kTilesPerLaunch = 12;
// Addresses this far apart are in the same bank group of UB.
constexpr int64_t kBankRowBytes = 2 * kRepeatBytes;
// A block for each of a column's values, after the values themselves.
constexpr int64_t kSpreadColumnBytes = kColumnBytes + (kMaxRepeats + 1) * kBlockBytes;

// A checked call. The operands have out's sizes, with strides of 0 where they are broadcast.
struct VectorAddCall {
  std::optional<TensorView> operands[2];  // `number` stands in for a missing one
  double number;
  double alpha;
  TensorView out;  // not empty
};

// Rounds to nearest even in a format with these significant bits and this range of exponents.
float RoundToFormat(float value, int bits, int min_exponent, int max_exponent) {
  if (value == 0 || !std::isfinite(value)) return value;
  const int last_bit = std::max(std::ilogb(value), min_exponent) - (bits - 1);
  const double rounded = std::ldexp(std::nearbyint(std::ldexp(double{value}, -last_bit)), last_bit);
  const bool overflows = std::abs(rounded) >= std::ldexp(1.0, max_exponent + 1);
  return overflows ? std::copysign(INFINITY, value) : static_cast<float>(rounded);
}

// As torch does, a number takes out's dtype before it is used. Integers wrap.
AddNumber ToNumber(double value, DType dtype) {
  if (dtype == DType::kInt32) {
    return {0, static_cast<int32_t>(static_cast<int64_t>(std::fmod(value, 0x1p32)))};
  }
  const float real = static_cast<float>(value);
  if (dtype == DType::kFloat16) return {RoundToFormat(real, 11, -14, 15), 0};
  if (dtype == DType::kBFloat16) return {RoundToFormat(real, 8, -126, 127), 0};
  return {real, 0};
}

LoopNest LoopsOf(const VectorAddCall& call) {
  const Sizes out_strides = ContiguousStrides(call.out.sizes);
  LoopNest loops;
  for (int64_t dim = 0; dim < call.out.rank(); ++dim) {
    const auto stride = [&](int i) {
      return call.operands[i] ? call.operands[i]->strides[dim] : 0;
    };
    loops.push_back({call.out.sizes[dim], {stride(0), stride(1), out_strides[dim]}});
  }
  return Merged(loops);
}

// The kernel reads runs of neighbours, so an operand's innermost moving dimension must be one.
bool HasUnitInnerStride(const TensorView& operand) {
  const auto inner = std::find_if(operand.strides.rbegin(), operand.strides.rend(),
                                  [](int64_t stride) { return stride != 0; });
  return inner == operand.strides.rend() || *inner == 1;
}

bool IsFlat(const TensorView& operand) {
  return operand.IsContiguous() ||
         std::count(operand.strides.begin(), operand.strides.end(), 0) == operand.rank();
}

OperandKind KindOf(int64_t row_stride, int64_t col_stride, int64_t rows) {
  if (col_stride == 0) return row_stride == 0 ? OperandKind::kSingle : OperandKind::kColumn;
  return row_stride == 0 && rows > 1 ? OperandKind::kRow : OperandKind::kMatrix;
}

bool HasWholeRows(const AddOperand& operand) {
  return operand.kind == OperandKind::kMatrix || operand.kind == OperandKind::kRow;
}

// float16 sums are rounded once either way, so they need float32 only around a conversion.
DType SumDType(const VectorAddCall& call, DType dtype) {
  if (dtype != DType::kFloat16) return dtype == DType::kInt32 ? dtype : DType::kFloat32;
  for (const auto& operand : call.operands) {
    if (operand && operand->dtype != call.out.dtype) return DType::kFloat32;
  }
  return call.alpha == 1 ? dtype : DType::kFloat32;
}

// Places the buffers for tiles of this size, and returns the bytes of UB that they take. A repeat
// reads half of the bank groups for a, and must find b in the other half.
int64_t LayOutUb(VectorAddTiling& tiling, int64_t tile_elems, int64_t out_elem_bytes) {
  int64_t used_bytes = 0;
  const auto take = [&](int64_t bytes) { return (used_bytes += bytes) - bytes; };
  const auto size_of = [&](int64_t elem_bytes) {
    return AlignUp(tile_elems * elem_bytes, kBankRowBytes);
  };
  for (AddOperand& operand : tiling.operands) {
    const bool whole_rows = HasWholeRows(operand);
    operand.slot_bytes = whole_rows ? size_of(operand.elem_bytes) : kColumnBytes;
    operand.slot_address = take(2 * operand.slot_bytes);
    operand.work_bytes =
        whole_rows ? (operand.converted ? size_of(sizeof(float)) : 0) : kSpreadColumnBytes;
    operand.work_address = take(operand.work_bytes);
    take(kRepeatBytes);
  }
  if (tiling.largest_b > 0) {
    tiling.clamped_bytes =
        HasWholeRows(tiling.operands[1]) ? size_of(sizeof(float)) : kSpreadColumnBytes;
    tiling.clamped_address = take(tiling.clamped_bytes);
  }
  tiling.out_slot_bytes = size_of(out_elem_bytes);
  tiling.sum_address = take(tiling.dtype == tiling.sum_dtype ? 0 : 2 * tiling.out_slot_bytes);
  tiling.out_address = take(2 * tiling.out_slot_bytes);
  return used_bytes;
}

int64_t LargestTileElems(VectorAddTiling tiling, int64_t out_elem_bytes, const Chip& chip) {
  const int64_t fixed_bytes = LayOutUb(tiling, 0, out_elem_bytes);
  const int64_t unit_bytes = LayOutUb(tiling, kCutUnitElems, out_elem_bytes) - fixed_bytes;
  return (UsableUbBytes(chip.arch) - fixed_bytes) / unit_bytes * kCutUnitElems;
}

// Whether broadcasting or gaps would leave so many small tiles that it pays to copy the operands
// into out's shape first.
bool HasManySmallTiles(const VectorAddCall& call, const Chip& chip) {
  LoopNest loops = LoopsOf(call);
  const int64_t cols = TakeInnermost(loops).size;
  const int64_t tile_elems = cols * std::min<int64_t>(TakeInnermost(loops).size, kMaxRepeats);
  return tile_elems * call.out.elem_bytes < kSmallTileBytes &&
         call.out.Elems() / tile_elems > kTilesPerLaunch * chip.vector_cores;
}

VectorAddTiling PlanVectorAdd(const VectorAddCall& call, const Chip& chip) {
  LoopNest loops = LoopsOf(call);
  const Loop cols = TakeInnermost(loops);
  const Loop rows = TakeInnermost(loops);

  VectorAddTiling tiling{};
  tiling.dtype = call.out.dtype;
  tiling.sum_dtype = SumDType(call, tiling.dtype);
  tiling.number = ToNumber(call.number, tiling.dtype);
  tiling.alpha = ToNumber(call.alpha, tiling.dtype);
  tiling.scaled = call.alpha != 1;
  // float16 products are far from float32's limit.
  if (const double gain = std::abs(tiling.alpha.real);
      gain > 1 && tiling.dtype != DType::kFloat16) {
    tiling.largest_b = FLT_MAX / gain;
    if (tiling.largest_b * gain > FLT_MAX) tiling.largest_b = std::nextafter(tiling.largest_b, 0.f);
  }

  // Once the tensors outgrow L2, an input that is read once would only evict out's dirty lines.
  const int64_t elems = call.out.Elems();
  const bool outgrows_l2 = elems * call.out.elem_bytes > static_cast<int64_t>(chip.l2_bytes) / 3;
  bool broadcast = false;
  for (int i = 0; i < 2; ++i) {
    AddOperand& operand = tiling.operands[i];
    operand.kind = OperandKind::kNumber;
    if (const auto& tensor = call.operands[i]) {
      operand.kind = KindOf(rows.strides[i], cols.strides[i], rows.size);
      operand.dtype = tensor->dtype;
      operand.elem_bytes = tensor->elem_bytes;
      operand.pitch_bytes = rows.strides[i] * tensor->elem_bytes;
      operand.converted = operand.dtype != tiling.sum_dtype || operand.dtype != tiling.dtype;
      operand.bypass_l2 = outgrows_l2 && operand.kind == OperandKind::kMatrix &&
                          std::all_of(loops.begin(), loops.end(),
                                      [&](const Loop& loop) { return loop.strides[i] != 0; });
    }
    broadcast |= operand.kind != OperandKind::kMatrix;
  }

  // The same number of tiles for every core, each as large as that allows.
  const int64_t largest_elems = LargestTileElems(tiling, call.out.elem_bytes, chip);
  const Costs& costs = CostsOf(chip);
  int64_t cores = VectorCoresFor(chip, 3 * elems * call.out.elem_bytes / costs.add_rate,
                                 Trips(loops) * (costs.add_plane + rows.size * costs.add_row));
  // A plain sum waits only for HBM, so cores beyond those that keep it busy just delay the start.
  const auto streams = [](const AddOperand& each) { return each.bypass_l2 && !each.converted; };
  if (rows.size == 1 && !tiling.scaled && streams(tiling.operands[0]) &&
      streams(tiling.operands[1])) {
    cores = std::min(cores, CoresToFeedHbm(chip));
  }
  const int64_t core_elems = CeilDiv(elems, cores);
  const int64_t target_elems = AlignUp(EvenPart(core_elems, largest_elems), kCutUnitElems);

  int64_t widest_cols = target_elems;
  if (broadcast && rows.size > 1 && cols.size < target_elems / 2) {
    widest_cols = kMaxBroadcastPitchBytes / sizeof(float);
  }
  const int64_t tile_cols = cols.size <= widest_cols
                                ? cols.size
                                : AlignUp(EvenPart(cols.size, widest_cols), kCutUnitElems);
  tiling.pitch_elems = AlignUp(tile_cols, kPitchUnitElems);
  int64_t tallest_rows = std::min<int64_t>(target_elems / tiling.pitch_elems, kMaxRepeats);
  if (broadcast && tiling.pitch_elems * sizeof(float) > kMaxBroadcastPitchBytes) tallest_rows = 1;
  const int64_t tile_rows = EvenPart(rows.size, tallest_rows);

  LayOutUb(tiling, tile_rows * tiling.pitch_elems, call.out.elem_bytes);
  tiling.grid = MakeGrid(
      loops, rows, cols, tile_rows, tile_cols,
      {tiling.operands[0].elem_bytes, tiling.operands[1].elem_bytes, call.out.elem_bytes}, cores);
  return tiling;
}

std::string Describe(const AddOperand& operand) {
  constexpr const char* kKinds[] = {"matrix", "row", "column", "single", "number"};
  return Text(kKinds[static_cast<int>(operand.kind)], operand.converted ? " (converted)" : "",
              operand.bypass_l2 ? " (past L2)" : "");
}

void AddVectorAdd(Executor& executor, VectorAddCall call) {
  const bool flatten = HasManySmallTiles(call, executor.chip());
  DeviceAddress addresses[2];
  for (int i = 0; i < 2; ++i) {
    auto& operand = call.operands[i];
    if (operand && (flatten ? !IsFlat(*operand) : !HasUnitInnerStride(*operand))) {
      operand = CopyToWorkspace(executor, *operand, !flatten);
    }
    // A number's address is never read, but a launch takes one.
    addresses[i] = operand ? operand->address : call.out.address;
  }
  const VectorAddTiling tiling = PlanVectorAdd(call, executor.chip());
  const auto describe = [tiling] {
    return Text("vector_add: ", Describe(tiling.operands[0]), " + ", Describe(tiling.operands[1]),
                ", ", Describe(tiling.grid));
  };
  executor.Add(describe, LaunchVectorAdd, tiling, addresses[0], addresses[1], call.out.address);
}

constexpr std::initializer_list<DType> kDTypes = {DType::kFloat16, DType::kBFloat16,
                                                  DType::kFloat32, DType::kInt32};

// A number does, and so does a 0-D tensor of a dtype that the kernel lacks, like torch.tensor(2).
bool GoesByValue(const Operand& operand) {
  return !operand.tensor ||
         (operand.has_value && std::count(kDTypes.begin(), kDTypes.end(), operand.dtype) == 0);
}

void CheckLimits(const ops::VectorAdd& call, const Results& results) {
  RequireDType("the result", results[0].dtype, kDTypes);
  if (GoesByValue(call.b) && !call.a.tensor) Refuse("a or b must be a tensor on the device");
  if (GoesByValue(call.b) || !GoesByValue(call.a)) RequireDType("a", call.a.dtype, kDTypes);
  if (!GoesByValue(call.b)) RequireDType("b", call.b.dtype, kDTypes);
}

void Plan(Executor& executor, ops::VectorAdd call, const Outputs& outputs) {
  VectorAddCall add{{}, 0, call.alpha.real, outputs[0]};
  for (int i : {0, 1}) {
    Operand& operand = i == 0 ? call.a : call.b;
    // An integer wraps as in torch, before a double can round it.
    const bool wraps = add.out.dtype == DType::kInt32 && operand.category() < Category::kFloat;
    if (GoesByValue(operand)) {
      add.number = wraps ? static_cast<int32_t>(operand.integer) : operand.real;
    } else {
      add.operands[i] = std::move(operand.tensor);
    }
  }
  AddVectorAdd(executor, std::move(add));
}

const AscendOperator kVectorAdd("aclnnAscendOpsVectorAdd", CheckLimits, Plan);

}  // namespace
}  // namespace ascend_ops
