#include "sim/include/ascendc/advanced/layout.h"

#include "sim/advanced/functions.h"
#include "sim/advanced/work_sizes.h"
#include "sim/include/ascendc/rearrange.h"
#include "sim/include/ascendc/select.h"

namespace ascend_sim {
namespace {

using AscendC::RoundMode;
using Op = VectorOp;

constexpr DTypes kPaddedTypes =
    kFloats | DTypes{DType::kInt16, DType::kUInt16, DType::kInt32, DType::kUInt32};

void SpreadColumn(VectorUnit& unit, const TensorRef& dst, const TensorRef& src, uint64_t rows,
                  uint64_t columns) {
  const uint64_t per_block = ElemsPerBlock(dst.dtype), pitch = RoundUp(columns, per_block);
  const uint64_t staged = pitch == columns ? 0 : pitch;
  const uint64_t fit = unit.WorkLeft() / BytesPerElement(dst.dtype) / (per_block + staged);
  // So that every batch starts on a block.
  const uint64_t step = fit >= RoundUp(rows, 8) ? RoundUp(rows, 8) : fit / per_block * per_block;
  const TensorRef blocks = unit.Take(dst.dtype, step * per_block),
                  padded = unit.Take(dst.dtype, step * staged);
  for (uint64_t first = 0; first < rows; first += step) {
    const TensorRef to = Advanced(dst, first * columns);
    const Matrix part = Dense(staged ? padded : to, std::min(step, rows - first), columns);
    unit.Move(part, unit.Spread(blocks, step, Advanced(src, first), part.rows));
    if (staged) unit.Compact(to, part);
  }
}

void DeclareMasked(VectorUnit& unit, const MaskedRows& op) {
  unit.call().RequireDType(op.dst.dtype, kFloats);
  const uint64_t rows = op.shape.firstAxis;
  unit.Declare("dst", op.dst, rows * op.shape.srcLastAxis);
  unit.Declare("src", op.src, rows * op.shape.srcLastAxis);
  unit.Declare("mask", op.mask, rows * op.shape.maskLastAxis);
  unit.Share("dst", "src", Sharing::kAllowed);
}

// The vendor's code squeezes the padding out of a mask where it lies.
void SpoilMask(VectorUnit& unit, const MaskedRows& op) {
  unit.Spoil(op.mask, uint64_t{op.shape.firstAxis} * op.shape.maskLastAxis);
}

// `function` gets each element as a float, and its mask's element. Rows that lie alike make one.
template <typename Function>
void ApplyMasked(VectorUnit& unit, const MaskedRows& op, Function function) {
  const uint64_t columns = op.shape.srcLastAxis, pitch = op.shape.maskLastAxis;
  const uint64_t step = columns == pitch ? op.shape.firstAxis : 1;
  for (uint64_t row = 0; row < op.shape.firstAxis; row += step) {
    Formula formula;
    const Value x = formula.Read(Advanced(op.src, row * columns)).Convert(DType::kFloat);
    const Value result = function(x, formula.Read(Advanced(op.mask, row * pitch)));
    formula.Run(unit, Advanced(op.dst, row * columns),
                op.dst.dtype == DType::kHalf ? result.Convert(DType::kHalf) : result,
                step * columns);
  }
}

}  // namespace

void BroadcastAxis(const TensorRef& dst, const TensorRef& src, const uint32_t* dst_shape,
                   const uint32_t* src_shape, int rank, int axis, const TensorRef* work,
                   Site site) {
  VectorUnit unit("Broadcast", site);
  if (!unit.RunsOn2201()) return;
  Call& call = unit.call();
  call.RequireDType(dst.dtype, kByteTypes | kFloats);
  call.RequireRange("dim", rank, 1, 2);
  call.RequireRange("axis", axis, 0, rank - 1);
  const uint64_t rows = dst_shape[0], columns = rank == 2 ? dst_shape[1] : 1;
  const uint64_t elems = uint64_t{src_shape[0]} * (rank == 2 ? src_shape[1] : 1);
  const bool is_plain = elems == 1 || elems == rows * columns;
  call.Require(
      is_plain || (rank == 2 && src_shape[axis] == 1 && src_shape[1 - axis] == dst_shape[1 - axis]),
      "srcShape must be dstShape with 1 on axis ", axis);
  call.Require(is_plain || axis == 1 || columns % ElemsPerBlock(dst.dtype) == 0, "a row of ",
               columns, " is no multiple of 32 B, as axis 0 needs");
  unit.Declare("dst", dst, rows * columns);
  unit.Declare("src", src, elems);
  unit.Share("dst", "src", Sharing::kForbidden);
  if (rows * columns == 0) return;
  const bool has_bytes = kByteTypes.Has(dst.dtype);
  // The vendor's code repeats a row without a buffer.
  if (has_bytes || axis == 1)
    unit.OpenWork(work, BroadcastWork(elems, rows, columns, BytesPerElement(dst.dtype)));
  const TensorRef from = has_bytes ? unit.Take(DType::kHalf, elems) : src,
                  to = has_bytes ? unit.Take(DType::kHalf, rows * columns) : dst;
  unit.Move(Row(from, elems), Row(src, elems));
  if (elems == rows * columns) {
    unit.Move(Row(to, elems), Row(from, elems));
  } else if (elems == 1) {
    unit.Fence(AscendC::HardEvent::V_S);
    unit.Fill(Row(to, rows * columns), unit.Load(from));
  } else if (axis == 0) {
    unit.Move(Dense(to, rows, columns), Row(from, columns));
  } else {
    SpreadColumn(unit, to, from, rows, columns);
  }
  unit.Move(Row(dst, rows * columns), Row(to, rows * columns));
}

void PadRows(const TensorRef& dst, const TensorRef& src, AscendC::PadParams params,
             const PadTiling& tiling, const TensorRef* work, Site site) {
  VectorUnit unit("Pad", site);
  if (!unit.RunsOn2201()) return;
  Call& call = unit.call();
  call.RequireDType(dst.dtype, kPaddedTypes);
  const uint64_t width = tiling.srcWidth, elem_bytes = BytesPerElement(dst.dtype);
  const Matrix to = Dense(dst, tiling.srcHeight, RoundUp(width, ElemsPerBlock(dst.dtype)));
  const bool is_aligned = to.columns == width;
  call.RequireRange("the original width", tiling.srcOriWidth, 1, width);
  call.RequireRange("leftPad", params.leftPad, 0, to.columns - width);
  const uint64_t end = params.leftPad + (is_aligned ? tiling.srcOriWidth : width);
  call.RequireRange("rightPad", params.rightPad, is_aligned,
                    std::min(to.columns - end, ElemsPerBlock(dst.dtype) - 1));
  call.RequireSupport(end + params.rightPad == to.columns,
                      "the vendor does not say what follows the padding");
  unit.Declare("dst", dst, to.rows * to.columns);
  unit.Declare("src", src, to.rows * width);
  unit.Share("dst", "src", is_aligned ? Sharing::kAllowed : Sharing::kForbidden);
  unit.OpenWork(work, PadWork(to.rows * width));
  if (is_aligned) unit.Move(to, Dense(src, to.rows, width));
  const uint64_t step = unit.WorkLeft() / kRepeatBytes * ElemsPerRepeat(DType::kInt32);
  for (uint64_t first = 0; !is_aligned && first < end; first += step) {
    VectorUnit::Lease lease(unit);
    const Matrix offsets = Row(unit.Take(DType::kInt32, step), std::min(step, end - first));
    unit.Count(offsets, static_cast<double>(first) - params.leftPad);
    unit.Apply(Op::kMax, offsets, offsets, 0);
    unit.Apply(Op::kMul, offsets, offsets, elem_bytes);
    for (uint64_t row = 0; row < to.rows; ++row) {
      GatherElements(to.Rows(row, 1).Columns(first, 1).start, src,
                     As(DType::kUInt32, offsets.start), row * width * elem_bytes,
                     Lanes::Count(offsets.columns), site);
    }
    unit.Barrier();
  }
  unit.Fill(to.Columns(0, params.leftPad), params.padValue);
  unit.FillEnds(to, end, params.padValue);
}

void TrimRows(const TensorRef& dst, const TensorRef& src, AscendC::UnPadParams params,
              const UnPadTiling& tiling, const TensorRef* work, Site site) {
  VectorUnit unit("UnPad", site);
  if (!unit.RunsOn2201()) return;
  Call& call = unit.call();
  call.RequireDType(dst.dtype, kPaddedTypes);
  const Matrix from = Dense(src, tiling.srcHeight, tiling.srcWidth);
  call.Require(from.pitch == from.columns && from.columns > 0, "a row of ", from.columns,
               " is no multiple of 32 B");
  call.RequireRange("rightPad", params.rightPad, 1, ElemsPerBlock(dst.dtype) - 1);
  const Matrix kept = from.Columns(0, from.columns - params.rightPad);
  unit.Declare("dst", dst, kept.rows * kept.columns);
  unit.Declare("src", src, from.rows * from.columns);
  unit.OpenWork(work, PadWork(from.rows * from.columns));
  unit.Compact(dst, kept);
}

void CountFrom(const TensorRef& dst, double first, double step, int32_t count, Site site) {
  VectorUnit unit("Arange", site);
  if (!unit.Runs()) return;
  unit.call().RequireDType(dst.dtype, kFloats | DTypes{DType::kInt16, DType::kInt32});
  unit.call().RequireRange("count", count, 1, INT32_MAX);
  unit.call().Require(step >= 0, "diffValue cannot be negative");
  unit.Declare("dst", dst, count);
  const Matrix row = Row(dst, count);
  unit.Count(row, 0);
  unit.Apply(Op::kMul, row, row, step);
  unit.Apply(Op::kAdd, row, row, first);
}

void SelectByBytes(const MaskedRows& op, double scalar, bool set_takes_scalar, bool reuses_mask,
                   const TensorRef* work, Site site) {
  VectorUnit unit("Select", site);
  if (!unit.RunsOn2201()) return;
  Call& call = unit.call();
  call.RequireDType(op.mask.dtype, kByteTypes | DTypes{DType::kInt16, DType::kUInt16, DType::kInt32,
                                                       DType::kUInt32});
  call.RequireRange("srcLastAxis", op.shape.srcLastAxis, 1, op.shape.maskLastAxis);
  call.Require(
      op.shape.srcLastAxis % ElemsPerBlock(op.src.dtype) == 0 &&
          op.shape.maskLastAxis % std::max<uint64_t>(16, ElemsPerBlock(op.mask.dtype)) == 0,
      "rows must be multiples of 32 B, and the mask's of 16 elements too");
  DeclareMasked(unit, op);
  unit.OpenWork(work, SelectWork(uint64_t{op.shape.firstAxis} * op.shape.srcLastAxis));
  ApplyMasked(unit, op, [&](Value x, Value mask) {
    const uint64_t bytes = BytesPerElement(mask.dtype);
    if (bytes == 1) mask = mask.As(DType::kUInt8).Convert(DType::kHalf).Convert(DType::kFloat);
    if (bytes == 2) mask = mask.As(DType::kInt16).Convert(DType::kFloat);
    const Value is_set = functions::IsNonZero(mask.As(DType::kInt32)), other = x.Constant(scalar);
    return set_takes_scalar ? Where(is_set, other, x) : Where(is_set, x, other);
  });
  if (reuses_mask && op.shape.srcLastAxis != op.shape.maskLastAxis) SpoilMask(unit, op);
}

void DropElements(MaskedRows op, float kept_share, uint32_t mode, const TensorRef* work,
                  Site site) {
  VectorUnit unit("DropOut", site);
  if (!unit.RunsOn2201()) return;
  Call& call = unit.call();
  auto& [rows, columns, pitch] = op.shape;
  call.RequireRange("dropOutMode", mode, 0, AscendC::DROPOUT_MODE_BIT_MISALIGN);
  call.Require(kept_share > 0 && kept_share < 1, "keepProb must lie in (0, 1)");
  call.RequireRange("firstAxis", rows, 1, UINT32_MAX);
  const bool has_bits = mode ? mode >= AscendC::DROPOUT_MODE_BIT_ALIGN : columns > pitch;
  const uint32_t per_byte = has_bits ? 8 : 1;
  const bool is_padded = mode ? mode == AscendC::DROPOUT_MODE_BYTE_MISALIGN ||
                                    mode == AscendC::DROPOUT_MODE_BIT_MISALIGN
                              : columns != uint64_t{per_byte} * pitch;
  call.RequireRange("srcLastAxis", columns, 1, uint64_t{per_byte} * pitch);
  call.RequireRange("firstAxis * srcLastAxis", uint64_t{rows} * columns, 1, UINT32_MAX);
  const uint32_t count = rows * columns;
  if (is_padded) {
    call.Require(columns % (2 * per_byte) == 0 && pitch % (rows > 1 ? kBlockBytes : 2) == 0,
                 "a padded row of the mask must be a multiple of 32 B, with an even number of "
                 "bytes in use");
  } else {
    // These modes take the mask as one run, whatever maskLastAxis says.
    op.shape = {1, count, static_cast<uint32_t>(CeilDiv(count, per_byte))};
  }
  DeclareMasked(unit, op);
  unit.OpenWork(work, DropOutWork(count));
  if (has_bits) {
    for (uint64_t row = 0; row < rows; ++row) {
      const TensorRef bits = Advanced(op.mask, row * pitch);
      SelectLanes(Advanced(op.dst, row * columns), &bits, Advanced(op.src, row * columns), 0,
                  AscendC::SELMODE::VSEL_TENSOR_SCALAR_MODE, Lanes::Count(columns), site);
    }
    unit.Barrier();
    unit.Apply(Op::kMul, Row(op.dst, count), Row(op.dst, count), 1. / kept_share);
  } else {
    ApplyMasked(unit, op, [&](Value x, Value mask) {
      return x * mask.Convert(DType::kHalf).Convert(DType::kFloat) * (1. / kept_share);
    });
  }
  if (is_padded) SpoilMask(unit, op);
}

}  // namespace ascend_sim
