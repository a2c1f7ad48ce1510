#include "sim/include/ascendc/elementwise.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "sim/api/vector_operand.h"
#include "sim/include/ascendc/scalar.h"
#include "sim/math/arithmetic.h"
#include "sim/math/convert.h"

namespace ascend_sim {
namespace {

using AscendC::RoundMode;

// Few enough that the working space stays in the host's first-level cache.
constexpr uint64_t kRepeatsAtOnce = 8;
constexpr uint64_t kMostElems = kRepeatsAtOnce * kRepeatBytes / 2;
constexpr int64_t kMostCopyRepeatStride = 4095;

using Op = VectorOp;
using Ops = EnumSet<Op>;

constexpr Ops kFunctions = {Op::kExp, Op::kLn, Op::kSqrt, Op::kRsqrt, Op::kReciprocal};
constexpr Ops kBitwise = {Op::kAnd, Op::kOr, Op::kNot};
constexpr Ops kShifts = {Op::kShiftLeft, Op::kShiftRight};
constexpr Ops kReadsDst = {Op::kMultiplyAdd, Op::kScaleAdd, Op::kScaleAddRelu};
constexpr Ops kMoves = {Op::kCopy, Op::kDuplicate};
constexpr Ops kSumsAndExtremes = {Op::kAdd, Op::kSub, Op::kMax, Op::kMin};

DTypes TypesOn2201(Op op) {
  constexpr Ops kOnlyFloats = {Op::kAddRelu, Op::kSubRelu, Op::kDiv, Op::kAbs, Op::kLeakyRelu};
  if ((kFunctions | kReadsDst | kOnlyFloats).Has(op)) return {DType::kHalf, DType::kFloat};
  if (op == Op::kRelu) return {DType::kHalf, DType::kInt32, DType::kFloat};
  if (kBitwise.Has(op)) return {DType::kInt16, DType::kUInt16};
  if (kShifts.Has(op)) return {DType::kInt16, DType::kUInt16, DType::kInt32, DType::kUInt32};
  if (kMoves.Has(op)) return k16And32BitTypes;
  return {DType::kInt16, DType::kHalf, DType::kInt32, DType::kFloat};
}

// Of those that dav-3510 adds, the ones that the simulator has.
DTypes MoreTypesOn3510(Op op, bool has_src1, bool is_count_form) {
  constexpr DTypes kLong = {DType::kInt64}, kBFloat = {DType::kBFloat16};
  const DTypes unsigned_types = DTypes{DType::kUInt16, DType::kUInt32}.If(has_src1);
  const auto counted = [&](DTypes types) { return types.If(is_count_form); };
  if (kSumsAndExtremes.Has(op)) return kBFloat | unsigned_types | counted(kByteTypes | kLong);
  if (op == Op::kMul) return kBFloat | unsigned_types | counted(kLong);
  if (op == Op::kMultiplyAdd) return kBFloat.If(!has_src1);
  if (op == Op::kAbs)
    return DTypes{DType::kInt16, DType::kInt32} | counted({DType::kInt8, DType::kInt64});
  if (op == Op::kRelu || op == Op::kIndex) return counted(kLong);
  if (kBitwise.Has(op)) return DTypes{DType::kInt32, DType::kUInt32} | counted(kByteTypes | kLong);
  if (kMoves.Has(op)) return counted(kByteTypes | kLong | DTypes{DType::kUInt64});
  return {};
}

bool Dequantizes(DType to, DType from) { return to == DType::kHalf && from == DType::kInt32; }

void CheckConversion(Call& call, const ElementwiseCall& op) {
  const DType from = op.src0->dtype;
  if (std::string_view(op.name) == "AddDeqRelu") {
    call.RequireDType(op.dst->dtype, {DType::kHalf});
    call.RequireDType(from, {DType::kInt32});
  } else if (op.op == Op::kMul) {
    call.RequireDType(op.dst->dtype, kByteTypes);
    call.RequireDType(from, {DType::kHalf});
  } else {
    call.RequireDType(op.dst->dtype, {from == DType::kFloat ? DType::kHalf : DType::kInt8});
    call.RequireDType(from, {DType::kInt16, DType::kHalf, DType::kFloat});
  }
}

void CheckCast(Call& call, DType to, DType from, RoundMode mode) {
  constexpr unsigned kNone = 1, kDirected = 0b111110, kOdd = 1 << 6;  // by RoundMode
  static constexpr const char* kModeNames[] = {"NONE",  "RINT",  "FLOOR", "CEIL",
                                               "ROUND", "TRUNC", "ODD"};
  static constexpr struct {
    DType from;
    DTypes to;
    unsigned modes;
    bool is_3510_only = false;
  } kCasts[] = {
      {DType::kInt8, {DType::kHalf}, kNone},
      {DType::kUInt8, {DType::kHalf}, kNone},
      {DType::kInt16, {DType::kHalf}, kNone | kDirected},
      {DType::kInt16, {DType::kFloat}, kNone},
      {DType::kHalf, kByteTypes, kNone | kDirected},
      {DType::kHalf, {DType::kInt16, DType::kInt32}, kDirected},
      {DType::kHalf, {DType::kFloat}, kNone},
      {DType::kBFloat16, {DType::kInt32}, kDirected},
      {DType::kBFloat16, {DType::kFloat}, kNone},
      {DType::kInt32, {DType::kInt16, DType::kInt64}, kNone},
      {DType::kInt32, {DType::kFloat}, kNone | kDirected},
      {DType::kFloat, {DType::kInt16, DType::kInt32, DType::kInt64}, kDirected},
      {DType::kFloat, {DType::kHalf}, kNone | kDirected | kOdd},
      {DType::kFloat, {DType::kBFloat16, DType::kFloat}, kDirected},
      {DType::kInt64, {DType::kInt32}, kNone},
      {DType::kInt64, {DType::kFloat}, kDirected},
      {DType::kInt8, {DType::kInt16, DType::kInt32}, kNone, true},
      {DType::kUInt8, {DType::kUInt16, DType::kUInt32}, kNone, true},
      {DType::kInt16, {DType::kUInt8, DType::kInt32, DType::kUInt32}, kNone, true},
      {DType::kUInt16, {DType::kUInt8, DType::kUInt32}, kNone, true},
      {DType::kInt32, {DType::kUInt8, DType::kUInt16}, kNone, true},
      {DType::kUInt32, {DType::kUInt8, DType::kInt16, DType::kUInt16}, kNone, true},
      {DType::kHalf, {DType::kBFloat16}, kDirected, true},
      {DType::kBFloat16, {DType::kHalf}, kDirected, true},
  };
  call.instruction.dtype = from;
  call.RequireRange("roundMode", static_cast<int>(mode), 0, std::size(kModeNames) - 1);
  if (Dequantizes(to, from)) return;
  for (const auto& cast : kCasts) {
    if (cast.from != from || !cast.to.Has(to) || (cast.is_3510_only && !call.Is3510())) continue;
    call.Require(cast.modes >> static_cast<int>(mode) & 1, "from ", Name(from), " to ", Name(to),
                 " there is no CAST_", kModeNames[static_cast<int>(mode)],
                 ", and the chip would silently do nothing. Use ",
                 cast.modes == kNone ? "CAST_NONE" : "CAST_RINT");
    return;
  }
  call.Fail(FindingKind::kUnsupported, "the simulated ", call.arch.name, " has no Cast from ",
            Name(from), " to ", Name(to));
}

void CheckArguments(Call& call, const ElementwiseCall& op, const Lanes& lanes) {
  const DType dtype = op.dst->dtype;
  call.RequirePlace({"dst", *op.dst}, {Buffer::UB});
  if (op.src0) call.RequirePlace({op.src1 ? "src0" : "src", *op.src0}, {Buffer::UB});
  if (op.src1) call.RequirePlace({"src1", *op.src1}, {Buffer::UB});
  call.Require(!op.src0 || !Dequantizes(dtype, op.src0->dtype) || call.core.registers.dequant_scale,
               "from int32_t to half the result is scaled. Call SetDeqScale first");
  if (op.converts) return CheckConversion(call, op);
  if (op.op == Op::kCast) return CheckCast(call, dtype, op.src0->dtype, op.rounding);
  const DTypes more = MoreTypesOn3510(op.op, op.src1, lanes.is_count_form).If(call.Is3510());
  call.RequireDType(dtype, TypesOn2201(op.op) | more);
  if (op.op == Op::kMultiplyAdd) {
    call.RequireDType(op.src0->dtype,
                      DTypes{dtype} | DTypes{DType::kHalf}.If(dtype == DType::kFloat));
  } else if (kShifts.Has(op.op)) {
    const int64_t bits = BytesPerElement(dtype) * 8;
    call.RequireRange("scalarValue", op.scalar, 0,
                      call.Is3510() ? (int64_t{1} << (bits - 1)) - 1 : bits);
  } else if (op.op == Op::kCopy) {
    call.RequireRange("dstRepeatSize", lanes.dst.repeat, 0, kMostCopyRepeatStride);
    call.RequireRange("srcRepeatSize", lanes.src0.repeat, 0, kMostCopyRepeatStride);
  }
}

// The vendor lets these carry a running result in src1 from one repeat to the next.
bool MayAccumulate(const ElementwiseCall& op, const Lanes& lanes) {
  return (kSumsAndExtremes.Has(op.op) || op.op == Op::kMul) && op.dst->dtype != DType::kInt16 &&
         (lanes.dst.repeat == 0 || lanes.src1.repeat == 0);
}

// Clears the shadow of each result whose source element is not wholly initialised.
void InheritShadow(uint8_t* out, uint64_t out_elem_bytes, const uint8_t* in, uint64_t in_elem_bytes,
                   uint64_t count) {
  if (AllInitialized(in, count * in_elem_bytes)) return;
  for (uint64_t i = 0; i < count; ++i) {
    if (AllInitialized(in + i * in_elem_bytes, in_elem_bytes)) continue;
    std::memset(out + i * out_elem_bytes, kNeverWritten, out_elem_bytes);
  }
}

class Evaluator {
 public:
  Evaluator(Call& call, const ElementwiseCall& op)
      : op_(op),
        dtype_(op.dst->dtype),
        src_dtype_(op.src0 ? op.src0->dtype : dtype_),
        // On dav-3510 the mode covers bfloat16 only in conversions.
        saturates_(call.core.registers.saturates &&
                   (dtype_ != DType::kBFloat16 || op.op == Op::kCast)),
        flushes_((op.op == Op::kDiv || kFunctions.Has(op.op)) && call.Is3510()),
        // Only dav-3510's pages say that a multiply-add is fused.
        fuses_(kReadsDst.Has(op.op) && op.src1 && call.Is3510()),
        scale_(call.core.registers.dequant_scale.value_or(1)),
        scalars_(call.Scratch(4, kRepeatsAtOnce * kRepeatBytes)) {
    if (op.src1) return;
    const uint64_t bytes = std::min(kRepeatsAtOnce, call.instruction.vector.repeats) * kRepeatBytes;
    FillElements(scalars_, op.scalar, BytesPerElement(src_dtype_), bytes);
  }

  Memory scalars() const { return scalars_; }

  // `sum` is what a multiply-add adds to. Returns the results, which may be `out` or an argument.
  Memory Evaluate(Memory a, Memory b, Memory sum, Memory out, uint64_t count) {
    if (kMoves.Has(op_.op)) return a;
    if (op_.converts || Dequantizes(dtype_, src_dtype_)) {
      EvaluateAndConvert(a, b, out, count);
    } else if (op_.op == Op::kScaleAdd || op_.op == Op::kScaleAddRelu) {
      EvaluateFloats(a, sum, b, out, count);
    } else if (op_.op == Op::kCast) {
      Convert(dtype_, src_dtype_, op_.rounding, a.data, out.data, count, saturates_);
    } else if (IsFloat(dtype_)) {
      EvaluateFloats(a, b, sum, out, count);
    } else {
      ApplyToIntegers(Arithmetic(), dtype_, a.data, b.data, out.data, count);
    }
    if (out.shadow) TrackShadow(a, b, sum, out, count);
    return out;
  }

 private:
  Op Arithmetic() const {
    if (op_.op == Op::kScaleAddRelu) return Op::kAddRelu;
    return op_.op == Op::kIndex || kReadsDst.Has(op_.op) ? Op::kAdd : op_.op;
  }

  void EvaluateAndConvert(Memory a, Memory b, Memory out, uint64_t count) {
    float x[kMostElems], y[kMostElems];
    Convert(DType::kFloat, src_dtype_, RoundMode::CAST_RINT, a.data, x, count, false);
    if (op_.converts) {
      Convert(DType::kFloat, src_dtype_, RoundMode::CAST_RINT, b.data, y, count, false);
      ApplyToFloats(op_.op == Op::kAddRelu ? Op::kAdd : op_.op, x, y, x, count);
    }
    for (uint64_t i = 0; src_dtype_ == DType::kInt32 && i < count; ++i) x[i] *= scale_;
    if (op_.op == Op::kAddRelu) ApplyToFloats(Op::kRelu, x, x, x, count);
    Convert(dtype_, DType::kFloat, RoundMode::CAST_RINT, x, out.data, count, saturates_);
  }

  // Float holds enough digits that rounding a half's result twice changes nothing.
  void EvaluateFloats(Memory a, Memory b, Memory sum, Memory out, uint64_t count) {
    float x[kMostElems], y[kMostElems];
    Widen(src_dtype_, a.data, x, count);
    Widen(src_dtype_, b.data, y, count);
    if (fuses_) {
      float z[kMostElems];
      Widen(dtype_, sum.data, z, count);
      for (uint64_t i = 0; i < count; ++i) x[i] = std::fma(x[i], y[i], z[i]);
      if (op_.op == Op::kScaleAddRelu) ApplyToFloats(Op::kRelu, x, x, x, count);
      return Narrow(dtype_, x, out.data, count, saturates_);
    }
    if (kReadsDst.Has(op_.op)) {
      ApplyToFloats(Op::kMul, x, y, x, count);
      Narrow(dtype_, x, out.data, count, saturates_);
      Widen(dtype_, out.data, x, count);
      Widen(dtype_, sum.data, y, count);
    }
    Flush(x, count);
    Flush(y, count);
    ApplyToFloats(Arithmetic(), x, y, x, count);
    Flush(x, count);
    Narrow(dtype_, x, out.data, count, saturates_);
  }

  // On dav-3510, Div and the functions take subnormal numbers for zero.
  void Flush(float* values, uint64_t count) const {
    const float least = dtype_ == DType::kHalf ? 0x1p-14f : 0x1p-126f;
    for (uint64_t i = 0; flushes_ && i < count; ++i) {
      if (std::fabs(values[i]) < least) values[i] *= 0;
    }
  }

  void TrackShadow(Memory a, Memory b, Memory sum, Memory out, uint64_t count) const {
    const uint64_t elem_bytes = BytesPerElement(dtype_);
    if (op_.op == Op::kAnd) {
      // Masking with zeros is a way to drop padding.
      for (uint64_t i = 0; i < count * elem_bytes; ++i) {
        const bool has_a = a.shadow[i] == kInitialized, has_b = b.shadow[i] == kInitialized;
        const bool is_known = (has_a && (has_b || a.data[i] == 0)) || (has_b && b.data[i] == 0);
        out.shadow[i] = is_known ? kInitialized : kNeverWritten;
      }
      return;
    }
    SetShadow(out, kInitialized, count * elem_bytes);
    InheritShadow(out.shadow, elem_bytes, a.shadow, BytesPerElement(src_dtype_), count);
    if (op_.src1)
      InheritShadow(out.shadow, elem_bytes, b.shadow, BytesPerElement(src_dtype_), count);
    if (sum.shadow) InheritShadow(out.shadow, elem_bytes, sum.shadow, elem_bytes, count);
  }

  const ElementwiseCall& op_;
  DType dtype_;
  DType src_dtype_;
  bool saturates_;
  bool flushes_;
  bool fuses_;
  float scale_;
  Memory scalars_;
};

// The position of each active lane among all the call's lanes, in dst's type.
Memory LaneIndices(DType dtype, const Pass& pass, uint64_t first_repeat, uint64_t repeats,
                   Memory out) {
  const uint64_t elem_bytes = BytesPerElement(dtype);
  int32_t indices[kMostElems];
  uint64_t count = 0;
  for (uint64_t repeat = first_repeat; repeat < first_repeat + repeats; ++repeat) {
    for (const Span& run : pass.lanes) {
      for (uint64_t lane = run.begin; lane < run.end; ++lane) {
        indices[count++] = (pass.first_repeat + repeat) * (kRepeatBytes / elem_bytes) + lane;
      }
    }
  }
  Convert(dtype, DType::kInt32, RoundMode::CAST_RINT, indices, out.data, count, false);
  SetShadow(out, kInitialized, count * elem_bytes);
  return out;
}

struct PassOperands {
  const Pass& pass;
  VectorOperand dst;
  std::optional<VectorOperand> src0 = {}, src1 = {};
  bool is_sequential = false;  // later repeats may read what earlier ones wrote
};

PassOperands NameOperands(Call& call, const ElementwiseCall& op, Lanes lanes, const Pass& pass,
                          uint64_t widest_bytes) {
  if (lanes.is_count_form && op.src0) {
    lanes.dst.repeat = lanes.dst.repeat * BytesPerElement(op.dst->dtype) / widest_bytes;
    lanes.src0.repeat = lanes.src0.repeat * BytesPerElement(op.src0->dtype) / widest_bytes;
    lanes.src1.repeat = lanes.src0.repeat;
  }
  PassOperands operands{pass, {call, {"dst", *op.dst}, 0, pass, lanes.dst}};
  if (op.src0)
    operands.src0.emplace(call, Argument{op.src1 ? "src0" : "src", *op.src0}, 1, pass, lanes.src0);
  if (op.src1) operands.src1.emplace(call, Argument{"src1", *op.src1}, 2, pass, lanes.src1);
  operands.is_sequential = kReadsDst.Has(op.op) && operands.dst.Crosses(operands.dst);
  for (const auto* source : {&operands.src0, &operands.src1}) {
    if (!*source || !operands.dst.Crosses(**source)) continue;
    operands.is_sequential = true;
    if (!call.settings.check) continue;
    operands.dst.CheckOverlap(call, **source, source == &operands.src1 && MayAccumulate(op, lanes),
                              op.op == Op::kCast || op.converts);
  }
  return operands;
}

// In counter mode Copy keeps its repeats, and the count is that of each.
void CopyRows(Call& call, const ElementwiseCall& op, const Lanes& lanes) {
  auto& mask = call.core.registers.mask;
  if (lanes.sets_mask) mask = {lanes.mask.bits ? lanes.mask.bits[0] : lanes.mask.leading, 0};
  const uint64_t elem_bytes = BytesPerElement(op.dst->dtype);
  call.RequireRange("the mask's count", mask[0], 0, call.arch.ub_bytes / elem_bytes);
  if (mask[0] == 0 || lanes.repeats == 0) return SkipEmptyCall(call);
  const Pass pass{0, lanes.repeats, {{0, mask[0]}}};
  const VectorOperand dst(call, {"dst", *op.dst}, 0, pass, lanes.dst);
  const VectorOperand src(call, {"src", *op.src0}, 1, pass, lanes.src0);
  if (dst.Crosses(src)) dst.CheckOverlap(call, src, false, false);
  call.instruction.vector = {pass.repeats * CeilDiv(mask[0] * elem_bytes, kRepeatBytes),
                             pass.repeats * mask[0]};
  if (!call.Issue(InstructionKind::kRearrange, PIPE_V)) return;
  for (uint64_t repeat = 0; repeat < pass.repeats; ++repeat)
    dst.Store(repeat, 1, src.Load(repeat, 1, call.Scratch(0, mask[0] * elem_bytes)));
}

}  // namespace

void Elementwise(const ElementwiseCall& op, const Lanes& lanes, Site site) {
  if (op.op == Op::kCast && (op.dst->dtype == DType::kInt4 || op.src0->dtype == DType::kInt4))
    return CastInt4(op, lanes, site);
  Call call(op.name, site);
  if (!call.RunsOnVector()) return;
  CheckArguments(call, op, lanes);
  if (op.op == Op::kCopy && !lanes.is_count_form && call.core.registers.mask_counts)
    return CopyRows(call, op, lanes);
  const uint64_t widest_bytes =
      std::max(BytesPerElement(op.dst->dtype), BytesPerElement(call.instruction.dtype));
  const std::vector<Pass> passes = ResolvePasses(call, lanes, widest_bytes);
  if (passes.empty()) return;
  std::vector<PassOperands> all_operands;
  for (const Pass& pass : passes)
    all_operands.push_back(NameOperands(call, op, lanes, pass, widest_bytes));
  if (!call.Issue(InstructionKind::kElementwise, PIPE_V)) return;

  Evaluator evaluator(call, op);
  const auto scratch = [&](int index) {
    return call.Scratch(index, kRepeatsAtOnce * kRepeatBytes);
  };
  const Memory a_space = scratch(0), b_space = scratch(1), out_space = scratch(2);
  for (const auto& [pass, dst, src0, src1, is_sequential] : all_operands) {
    const uint64_t step = is_sequential ? 1 : kRepeatsAtOnce,
                   lanes_per_repeat = pass.LanesPerRepeat();
    for (uint64_t first = 0; first < pass.repeats; first += step) {
      const uint64_t repeats = std::min(step, pass.repeats - first);
      Memory a = src0 ? src0->Load(first, repeats, a_space) : evaluator.scalars();
      const Memory b = src1 ? src1->Load(first, repeats, b_space) : evaluator.scalars();
      const Memory sum = kReadsDst.Has(op.op) ? dst.Load(first, repeats, scratch(3)) : Memory{};
      if (op.op == Op::kIndex) a = LaneIndices(op.dst->dtype, pass, first, repeats, a_space);
      dst.Store(first, repeats,
                evaluator.Evaluate(a, b, sum, out_space, repeats * lanes_per_repeat));
    }
  }
}

uint64_t CastScalar(DType to, DType from, RoundMode mode, uint64_t bits, Site site) {
  Call call("Cast", site);
  call.RequireDType(to, {DType::kHalf, DType::kInt32});
  call.RequireDType(from, {DType::kFloat});
  call.RequireSupport(to == DType::kHalf
                          ? mode == RoundMode::CAST_ODD
                          : mode >= RoundMode::CAST_RINT && mode <= RoundMode::CAST_ROUND,
                      "a scalar goes to half with CAST_ODD, and to int32_t with CAST_RINT, "
                      "CAST_FLOOR, CAST_CEIL or CAST_ROUND");
  uint64_t result = 0;
  Convert(to, from, mode, &bits, &result, 1, call.core.registers.saturates);
  return result;
}

}  // namespace ascend_sim

void AscendC::SetDeqScale(half scale, ascend_sim::Site site) {
  SetRegisters("SetDeqScale", site).dequant_scale = scale;
}
