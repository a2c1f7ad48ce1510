#include "sim/advanced/vector_unit.h"

#include <cstring>

#include "sim/include/ascendc/queue.h"
#include "sim/include/ascendc/rearrange.h"
#include "sim/math/convert.h"

namespace ascend_sim {
namespace {

using AscendC::ReduceType;
using AscendC::RoundMode;

constexpr uint64_t kMostRepeats = UINT8_MAX;
constexpr auto kOnlyValue = AscendC::ReduceOrder::ORDER_ONLY_VALUE;

uint64_t PitchBlocks(const Matrix& matrix) {
  return matrix.pitch / ElemsPerBlock(matrix.start.dtype);
}

}  // namespace

const char* Name(VectorOp op, bool has_scalar) {
  static constexpr const char* kNames[] = {
      "Add",        "Sub",       "Mul",         "Div",
      "Max",        "Min",       "And",         "Or",
      "Not",        "Abs",       "Relu",        "LeakyRelu",
      "AddRelu",    "SubRelu",   "Exp",         "Ln",
      "Sqrt",       "Rsqrt",     "Reciprocal",  "ShiftLeft",
      "ShiftRight", "MulAddDst", "FusedMulAdd", "MulAddRelu",
      "Cast",       "Copy",      "Duplicate",   "CreateVecIndex"};
  static constexpr const char* kWithScalar[] = {"Adds", "", "Muls", "", "Maxs", "Mins"};
  static_assert(std::size(kNames) == static_cast<int>(VectorOp::kIndex) + 1);
  return (has_scalar && op <= VectorOp::kMin ? kWithScalar : kNames)[static_cast<int>(op)];
}

uint64_t ScalarBits(DType dtype, double value) {
  if (!IsFloat(dtype))
    return static_cast<int64_t>(value) & (~uint64_t{0} >> (64 - 8 * BytesPerElement(dtype)));
  const float narrow = value;
  uint64_t bits = 0;
  Narrow(dtype, &narrow, &bits, 1, false);
  return bits;
}

VectorUnit::VectorUnit(const char* name, Site site)
    : name_(name), site_(site), call_(name, site), runs_(call_.RunsOnVector()) {
  if (runs_ && call_.core.registers.mask_counts) SetMaskMode(false, site);
}

VectorUnit::~VectorUnit() {
  if (!runs_) return;
  AscendC::ResetMask(site_);
  // The vendor's code may write parts of it that ours does not.
  Spoil({Buffer::UB, DType::kUInt8, false, spoiled_.begin, spoiled_.begin, spoiled_.end},
        spoiled_.end - spoiled_.begin);
}

void VectorUnit::Spoil(const TensorRef& tensor, uint64_t elems) {
  const uint64_t bytes = elems * BytesPerElement(tensor.dtype);
  if (bytes > 0 && call_.settings.compute)
    FillJunk(call().Write({"a tensor", tensor}, {0, bytes}), bytes);
}

Call& VectorUnit::call() {
  call_.instruction.name = name_;
  return call_;
}

bool VectorUnit::RunsOn2201() {
  call().RequireSupport(!runs_ || !call_.Is3510(), "the simulator has this call only for dav-2201");
  return runs_;
}

void VectorUnit::Declare(const char* name, const TensorRef& tensor, uint64_t elems) {
  call().RequirePlace({name, tensor}, {Buffer::UB});
  const uint64_t bytes = elems * BytesPerElement(tensor.dtype);
  if (bytes > 0) call_.Read({name, tensor}, {0, bytes});
  arguments_.push_back({name, {tensor.address, tensor.address + bytes}});
}

Span VectorUnit::BytesOf(const char* name) const {
  for (const Declared& argument : arguments_) {
    if (std::strcmp(argument.name, name) == 0) return argument.bytes;
  }
  return {0, 0};
}

void VectorUnit::Share(const char* written, const char* read, Sharing sharing) {
  const Span a = BytesOf(written), b = BytesOf(read);
  if (!a.Overlaps(b)) return;
  constexpr const char* kRule = ", which this call's page rules out. Use a separate tensor";
  call().Require(sharing != Sharing::kForbidden, written, " overlaps ", read, kRule);
  call_.Require(a.begin == b.begin, written, " and ", read,
                " overlap in part. They must be the same or apart");
  Expect(sharing == Sharing::kAllowed, written, " overlaps ", read, kRule);
}

void VectorUnit::OpenWork(const TensorRef* buffer, WorkBytes bytes) {
  if (bytes.most == 0 && bytes.least == 0) return;
  work_ = As(DType::kUInt8, buffer ? *buffer : FreeUb(site_));
  call().RequirePlace({"sharedTmpBuffer", work_}, {Buffer::UB});
  work_.end = std::max(work_.address, std::min<uint64_t>(work_.end, call_.arch.ub_bytes));
  if (WorkLeft() < bytes.least) {
    call_.Fail(
        call_.Is3510() ? FindingKind::kUnsupported : FindingKind::kCapacity,
        buffer ? "sharedTmpBuffer has "
               : "without sharedTmpBuffer it works in the UB that the TPipe has left, which is ",
        WorkLeft(), " B, and the call needs ", bytes.least, " B or more");
  }
  spoiled_ = {work_.address,
              work_.address + std::min(WorkLeft(), std::max(bytes.least, bytes.most))};
  for (const Declared& argument : arguments_) {
    call_.Require(!argument.bytes.Overlaps(spoiled_), "sharedTmpBuffer overlaps ", argument.name);
    if (argument.bytes.begin >= spoiled_.end) work_.end = std::min(work_.end, argument.bytes.begin);
  }
  // More than the most is never touched.
  work_.end = std::min(work_.end, RoundUp(spoiled_.end, kBlockBytes));
}

TensorRef VectorUnit::Take(DType dtype, uint64_t elems) {
  const uint64_t bytes = RoundUp(elems * BytesPerElement(dtype), kBlockBytes);
  call().RequireSupport(bytes <= RoundUp(WorkLeft(), kBlockBytes),
                        "the simulator needs a larger sharedTmpBuffer for this shape");
  const TensorRef taken = As(dtype, work_);
  work_.address = std::min(work_.address + bytes, work_.end);
  return taken;
}

void VectorUnit::Issue(VectorOp op, const Matrix& dst, const Matrix* a, const Matrix* b,
                       double scalar) {
  if (dst.rows == 0 || dst.columns == 0) return;
  const DType from = a ? a->start.dtype : dst.start.dtype;
  const uint64_t lanes = std::min(ElemsPerRepeat(from), ElemsPerRepeat(dst.start.dtype));
  const bool rounds =
      op == VectorOp::kCast && BytesPerElement(from) > BytesPerElement(dst.start.dtype);
  const Matrix* const operands[] = {&dst, a, b};
  const auto spreads = [&](const Matrix* m) {
    return m && m->is_spread && dst.columns > m->columns;
  };
  const auto issue = [&](uint64_t row, uint64_t column, const Lanes& shape) {
    TensorRef at[3];
    for (int i = 0; i < 3; ++i) {
      if (operands[i]) at[i] = operands[i]->Rows(row, 1).Columns(column, 1).start;
    }
    Elementwise({Name(op, !b), op, &at[0], a ? &at[1] : nullptr, b ? &at[2] : nullptr,
                 ScalarBits(from, scalar), rounds ? RoundMode::CAST_RINT : RoundMode::CAST_NONE},
                shape, site_);
  };
  const auto repeats = [&](uint64_t mask, uint64_t count, bool goes_down) {
    VectorStride strides[3];
    for (int i = 0; i < 3; ++i) {
      if (!operands[i]) continue;
      const uint64_t along =
          spreads(operands[i]) ? 0 : lanes / ElemsPerBlock(operands[i]->start.dtype);
      strides[i] = {!spreads(operands[i]),
                    static_cast<uint16_t>(goes_down ? PitchBlocks(*operands[i]) : along)};
    }
    return Lanes::Repeats(true, mask, count, strides[0], strides[1], strides[2]);
  };
  bool is_flat = true, has_spread = false, fits_strides = true;
  for (const Matrix* m : operands) {
    if (!m) continue;
    has_spread |= spreads(m);
    is_flat &= !spreads(m) && (dst.rows == 1 || m->pitch == dst.columns);
    fits_strides &= PitchBlocks(*m) <= UINT8_MAX;
  }
  if (is_flat) {
    issue(0, 0, Lanes::Count(dst.rows * dst.columns));
  } else if (fits_strides && CeilDiv(dst.columns, lanes) < dst.rows) {
    for (uint64_t row = 0; row < dst.rows; row += kMostRepeats) {
      for (uint64_t column = 0; column < dst.columns; column += lanes)
        issue(row, column,
              repeats(std::min(lanes, dst.columns - column), std::min(kMostRepeats, dst.rows - row),
                      true));
    }
  } else {
    for (uint64_t row = 0; row < dst.rows; ++row) {
      if (!has_spread) issue(row, 0, Lanes::Count(dst.columns));
      for (uint64_t column = 0; has_spread && column < dst.columns;) {
        const uint64_t mask = std::min(lanes, dst.columns - column);
        const uint64_t count = std::min(kMostRepeats, (dst.columns - column) / mask);
        issue(row, column, repeats(mask, count, false));
        column += mask * count;
      }
    }
  }
  Barrier();
}

void VectorUnit::Apply(VectorOp op, const Matrix& dst, const Matrix& a, const Matrix& b) {
  Issue(op, dst, &a, &b, 0);
}

void VectorUnit::Apply(VectorOp op, const Matrix& dst, const Matrix& a, double scalar) {
  Issue(op, dst, &a, nullptr, scalar);
}

void VectorUnit::Fill(const Matrix& dst, double value) {
  Issue(VectorOp::kDuplicate, dst, nullptr, nullptr, value);
}

void VectorUnit::Count(const Matrix& row, double first) {
  Issue(VectorOp::kIndex, row, nullptr, nullptr, first);
}

void VectorUnit::FillEnds(const Matrix& dst, uint64_t first, double value) {
  const DType dtype = dst.start.dtype;
  const uint64_t per_block = ElemsPerBlock(dtype), whole = RoundUp(first, per_block);
  const uint64_t bits[] = {(uint64_t{1} << per_block) - (uint64_t{1} << first % per_block), 0};
  const uint64_t step = PitchBlocks(dst) <= UINT8_MAX ? kMostRepeats : 1;
  for (uint64_t row = 0; whole != first && row < dst.rows; row += step) {
    const TensorRef at = Advanced(dst.start, row * dst.pitch + whole - per_block);
    Elementwise(
        {"Duplicate", VectorOp::kDuplicate, &at, nullptr, nullptr, ScalarBits(dtype, value)},
        Lanes::Repeats(true, bits, std::min(step, dst.rows - row),
                       {1, static_cast<uint8_t>(PitchBlocks(dst))}),
        site_);
  }
  if (whole != first) Barrier();
  if (whole < dst.columns) Fill(dst.Columns(whole, dst.columns - whole), value);
}

void VectorUnit::Move(const Matrix& dst, const Matrix& src) {
  if (dst.start.dtype != src.start.dtype) return Apply(VectorOp::kCast, dst, src);
  if (dst.start.address != src.start.address || (dst.rows > 1 && dst.pitch != src.pitch))
    Apply(VectorOp::kCopy, dst, src);
}

void VectorUnit::ReduceRows(ReduceType type, const TensorRef& dst, const Matrix& src,
                            const Matrix& work) {
  const uint64_t lanes = ElemsPerRepeat(src.start.dtype);
  const VectorOp op = type == ReduceType::SUM   ? VectorOp::kAdd
                      : type == ReduceType::MAX ? VectorOp::kMax
                                                : VectorOp::kMin;
  Matrix folded = src;
  // In place, halving keeps a sum's error small. A narrow `work` takes one repeat after another.
  while (folded.columns > lanes) {
    const uint64_t kept =
        std::min(RoundUp(CeilDiv(folded.columns, 2), lanes), work.columns / lanes * lanes);
    const Matrix to{work.start, src.rows, kept, work.pitch};
    Move(to, folded);
    for (uint64_t column = kept; column < folded.columns; column += kept) {
      const uint64_t count = std::min(kept, folded.columns - column);
      Apply(op, to.Columns(0, count), to, folded.Columns(column, count));
    }
    folded = to;
  }
  for (uint64_t row = 0; row < src.rows; row += kMostRepeats) {
    const int32_t rows = std::min(kMostRepeats, src.rows - row);
    ReduceParts(
        {"ReduceRepeat", type, Advanced(dst, row), folded.Rows(row, rows).start, kOnlyValue},
        Part::kRepeat,
        {true, folded.columns, rows, 1, 1, static_cast<int32_t>(PitchBlocks(folded))}, site_);
  }
  Barrier();
}

void VectorUnit::ReduceColumns(VectorOp op, const TensorRef& dst, const Matrix& src,
                               const Matrix& work) {
  Matrix folded = src;
  while (folded.rows > 1) {
    const uint64_t pairs = folded.rows / 2, kept = folded.rows - pairs;
    const Matrix to =
        kept == 1 ? Row(dst, src.columns) : Matrix{work.start, kept, src.columns, work.pitch};
    Apply(op, to.Rows(0, pairs), folded, folded.Rows(kept, pairs));
    if (kept > pairs) Move(to.Rows(pairs, 1), folded.Rows(pairs, 1));
    folded = to;
  }
  Move(Row(dst, src.columns), folded);
}

Matrix VectorUnit::Spread(const TensorRef& dst, uint64_t room_rows, const TensorRef& values,
                          uint64_t rows) {
  constexpr uint64_t kRowsEach = 8,
                     kMostRows = 254 * kRowsEach;  // so that every call starts a block
  const Matrix spread = Blocks(dst, rows);
  const uint64_t by_brcb =
      values.address % kBlockBytes
          ? 0
          : std::min(RoundUp(rows, kRowsEach), room_rows / kRowsEach * kRowsEach);
  for (uint64_t row = 0; row < by_brcb; row += kMostRows) {
    BroadcastToBlocks(spread.Rows(row, 1).start, Advanced(values, row),
                      std::min(kMostRows, by_brcb - row) / kRowsEach, {}, site_);
  }
  // Brcb writes eight blocks. For one alone, take the maximum of one lane again and again.
  for (uint64_t row = by_brcb; row < rows; ++row) {
    TensorRef block = Advanced(values, row);
    const uint64_t lane[] = {
        uint64_t{1} << block.address % kBlockBytes / BytesPerElement(block.dtype), 0};
    block.address -= block.address % kBlockBytes;
    ReduceParts({"ReduceRepeat", ReduceType::MAX, spread.Rows(row, 1).start, block, kOnlyValue},
                Part::kRepeat, {true, lane, static_cast<int32_t>(spread.columns), 1, 1, 0}, site_);
  }
  Barrier();
  return spread;
}

void VectorUnit::Pack(const TensorRef& dst, const Matrix& spread) {
  ReduceRows(ReduceType::MAX, dst, spread.Columns(0, 1), spread);
}

void VectorUnit::Compact(const TensorRef& dst, const Matrix& src, uint8_t pattern) {
  GatherByBits(dst, src.start, nullptr, pattern, true, src.columns,
               {1, static_cast<uint16_t>(src.rows), static_cast<uint16_t>(PitchBlocks(src)), 0},
               site_);
  Barrier();
}

void VectorUnit::Fence(AscendC::HardEvent event) { ascend_sim::Fence(name_, event, site_); }

double VectorUnit::Load(const TensorRef& element) {
  const uint64_t bits = LoadScalar(element, site_);
  if (!IsFloat(element.dtype)) return bits;
  float value;
  Widen(element.dtype, &bits, &value, 1);
  return value;
}

}  // namespace ascend_sim
