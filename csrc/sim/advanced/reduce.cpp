#include "sim/include/ascendc/advanced/reduce.h"

#include "sim/advanced/work_sizes.h"
#include "sim/include/ascendc/rearrange.h"

namespace ascend_sim {
namespace {

using AscendC::HardEvent;
using AscendC::ReduceType;
using Op = VectorOp;

// No call multiplies across lanes, so the scalar unit takes the last eight factors.
void MultiplyRows(VectorUnit& unit, const TensorRef& dst, const Matrix& src) {
  const uint64_t lanes = ElemsPerRepeat(DType::kFloat);
  const Matrix product = Row(unit.Take(DType::kFloat, lanes), lanes);
  for (uint64_t row = 0; row < src.rows; ++row) {
    unit.Fill(product, 1);
    for (uint64_t column = 0; column < src.columns; column += lanes)
      unit.Apply(Op::kMul, product.Columns(0, std::min(lanes, src.columns - column)), product,
                 src.Rows(row, 1).Columns(column, lanes));
    for (uint64_t kept = lanes / 2; kept >= kBlockFloats; kept /= 2)
      unit.Apply(Op::kMul, product.Columns(0, kept), product, product.Columns(kept, kept));
    unit.Fence(HardEvent::V_S);
    float result = 1;
    for (uint64_t lane = 0; lane < kBlockFloats; ++lane)
      result *= unit.Load(Advanced(product.start, lane));
    StoreScalar(Advanced(dst, row), BitsOf(result), unit.site());
    unit.Fence(HardEvent::S_V);
  }
}

void ReduceRowsOfBytes(VectorUnit& unit, ReduceType type, const TensorRef& dst, const Matrix& src) {
  const Matrix wide = Row(unit.Take(DType::kHalf, src.columns), src.columns);
  const TensorRef results = unit.Take(DType::kHalf, src.rows);
  for (uint64_t row = 0; row < src.rows; ++row) {
    unit.Move(wide, src.Rows(row, 1));
    unit.ReduceRows(type, Advanced(results, row), wide, wide);
  }
  unit.Move(Row(dst, src.rows), Row(results, src.rows));
}

// A tree, as the vendor's page has it: first each repeat, and then their sums.
void SumRow(VectorUnit& unit, const TensorRef& dst, Matrix row, const TensorRef& sums) {
  const uint64_t lanes = ElemsPerRepeat(row.start.dtype);
  while (row.columns > lanes) {
    const uint64_t whole = row.columns / lanes, tail = row.columns % lanes;
    unit.ReduceRows(ReduceType::SUM, sums, Dense(row.start, whole, lanes), row);
    if (tail)
      unit.ReduceRows(ReduceType::SUM, Advanced(sums, whole), row.Columns(whole * lanes, tail),
                      row);
    row = Row(sums, whole + (tail > 0));
  }
  unit.ReduceRows(ReduceType::SUM, dst, row, row);
}

// Between floats whose rows are padded to 8, and their transpose. TransDataTo5HD makes rows of 16,
// so we give it each of 8 rows twice, and send the second halves to `junk`.
void Transpose(VectorUnit& unit, const Matrix& rows, const Matrix& columns, bool goes_back,
               const TensorRef& junk) {
  const uint64_t blocks = rows.columns / kBlockFloats;
  for (uint64_t first = 0; first < rows.rows; first += kBlockFloats) {
    for (uint64_t block = 0; block < blocks; block += UINT8_MAX) {
      BlockList dst, src;
      const uint64_t column = block * kBlockFloats;
      for (uint64_t i = 0; i < kBlockFloats; ++i) {
        const bool exists = first + i < rows.rows;
        const TensorRef in_rows =
            Advanced(rows.start, (exists ? first + i : first) * rows.pitch + column);
        const TensorRef in_columns = Advanced(columns.start, (column + i) * columns.pitch + first);
        const TensorRef spare = Advanced(junk, i * (goes_back ? rows.pitch : columns.pitch));
        src.blocks[i] = src.blocks[i + kBlockFloats] = goes_back ? in_columns : in_rows;
        dst.blocks[2 * i] = goes_back ? in_rows : in_columns;
        dst.blocks[2 * i + 1] = spare;
      }
      const uint8_t repeats = std::min<uint64_t>(UINT8_MAX, blocks - block);
      const uint16_t along = repeats > 1, down = along * columns.pitch;
      TransposeBlocks(dst, src,
                      {false, false, repeats, goes_back ? along : down, goes_back ? down : along},
                      unit.site());
      unit.Barrier();
    }
  }
}

void AddDown(VectorUnit& unit, const Matrix& dst, const Matrix& src) {
  unit.Move(dst.Rows(0, 1), src);
  for (uint64_t row = 1; row < dst.rows; ++row)
    unit.Apply(Op::kAdd, dst.Rows(row, 1), dst.Rows(row - 1, 1), src.Rows(row, 1));
}

}  // namespace

void ReduceAxis(const AxisReduction& op, const TensorRef* work, Site site) {
  VectorUnit unit(op.name, site);
  if (!unit.RunsOn2201()) return;
  const std::string_view name = op.name;
  const DType dtype = op.src.dtype;
  const bool takes_max = name == "ReduceMax" || name == "ReduceAny",
             takes_min = name == "ReduceMin" || name == "ReduceAll";
  const bool is_logical = name == "ReduceAny" || name == "ReduceAll";
  Call& call = unit.call();
  call.RequireDType(
      dtype, DTypes{DType::kFloat} |
                 DTypes{is_logical ? DType::kUInt8 : DType::kHalf}.If(takes_max || takes_min));
  call.RequireRange("srcShape[0]", op.shape[0], 1, UINT32_MAX);
  call.RequireRange("srcShape[1]", op.shape[1], 1, UINT32_MAX);
  const Matrix src = Dense(op.src, op.shape[0], op.shape[1]);
  call.RequireSupport(op.is_padded || src.pitch == src.columns,
                      "rows must be padded to 32 B, with srcInnerPad true");
  const Matrix dst = Row(op.dst, op.is_along_rows ? src.rows : src.columns);
  unit.Declare("src", op.src, (src.rows - 1) * src.pitch + src.columns);
  unit.Declare("dst", op.dst, dst.columns);
  unit.Share("dst", "src", Sharing::kForbidden);
  unit.OpenWork(work, ReduceWork(name, op.is_along_rows, op.reuses_source, src.rows, src.columns,
                                 BytesPerElement(dtype)));

  const ReduceType type = takes_max   ? ReduceType::MAX
                          : takes_min ? ReduceType::MIN
                                      : ReduceType::SUM;
  if (!op.is_along_rows) {
    const uint64_t rows = CeilDiv(src.rows, 2);
    const Matrix folds =
        op.reuses_source ? src : Dense(unit.Take(dtype, rows * src.pitch), rows, src.columns);
    const auto pairs = [](const Matrix& bytes) {
      return Dense(As(DType::kUInt16, bytes.start), bytes.rows, CeilDiv(bytes.columns, 2));
    };
    if (dtype == DType::kUInt8) {
      unit.ReduceColumns(takes_max ? Op::kOr : Op::kAnd, pairs(dst).start, pairs(src),
                         pairs(folds));
    } else {
      unit.ReduceColumns(takes_max              ? Op::kMax
                         : takes_min            ? Op::kMin
                         : name == "ReduceProd" ? Op::kMul
                                                : Op::kAdd,
                         op.dst, src, folds);
    }
  } else if (dtype == DType::kUInt8) {
    ReduceRowsOfBytes(unit, type, op.dst, src);
  } else if (name == "ReduceProd") {
    MultiplyRows(unit, op.dst, src);
  } else {
    const uint64_t width = unit.WorkLeft() / src.rows / kRepeatBytes * ElemsPerRepeat(dtype);
    unit.ReduceRows(
        type, op.dst, src,
        op.reuses_source ? src : Dense(unit.Take(dtype, src.rows * width), src.rows, width));
  }
  if (name == "ReduceMean")
    unit.Apply(Op::kMul, dst, dst, 1. / (op.is_along_rows ? src.columns : src.rows));
  if (op.reuses_source) unit.Spoil(op.src, (src.rows - 1) * src.pitch + src.columns);
}

void SumRows(const TensorRef& dst, const TensorRef& src, AscendC::SumParams shape, bool takes_mean,
             DType sum_dtype, const TensorRef* work, Site site) {
  VectorUnit unit(takes_mean ? "Mean" : "Sum", site);
  if (!unit.RunsOn2201()) return;
  Call& call = unit.call();
  call.RequireDType(src.dtype, {DType::kHalf, DType::kFloat});
  call.RequireDType(sum_dtype, {src.dtype, DType::kFloat});
  call.RequireRange("n", shape.n, 1, shape.inner);
  call.Require(shape.inner % ElemsPerBlock(src.dtype) == 0, "inner is ", shape.inner,
               ", and a row must be a multiple of 32 B");
  unit.Declare("src", src, uint64_t{shape.outter} * shape.inner);
  unit.Declare("dst", dst, shape.outter);
  unit.Share("dst", "src", Sharing::kForbidden);
  WorkBytes bytes =
      SumWork(shape.n, BytesPerElement(src.dtype), takes_mean, BytesPerElement(sum_dtype));
  const uint64_t repeats = CeilDiv(shape.n, ElemsPerRepeat(sum_dtype));
  const bool widens = sum_dtype != src.dtype;
  // The vendor's size for Mean has a byte for each repeat's sum, where it needs an element.
  if (!widens)
    bytes.most = std::max(bytes.most, RoundUp(repeats * BytesPerElement(sum_dtype), kBlockBytes));
  unit.OpenWork(work, bytes);

  const Matrix rows{src, shape.outter, shape.n, shape.inner}, results = Row(dst, shape.outter);
  if (widens) {
    const Matrix wide = Row(unit.Take(sum_dtype, shape.n), shape.n), mean = wide.Columns(0, 1);
    const Matrix narrow = Row(unit.Take(dst.dtype, 1), 1);
    for (uint64_t row = 0; row < rows.rows; ++row) {
      unit.Move(wide, rows.Rows(row, 1));
      unit.ReduceRows(ReduceType::SUM, mean.start, wide, wide);
      unit.Apply(Op::kMul, mean, mean, 1. / shape.n);
      unit.Move(narrow, mean);
      unit.Pack(Advanced(dst, row), narrow);
    }
    return;
  }
  if (repeats == 1) {
    unit.ReduceRows(ReduceType::SUM, dst, rows, rows);
  } else {
    const TensorRef sums = unit.Take(sum_dtype, repeats);
    for (uint64_t row = 0; row < rows.rows; ++row)
      SumRow(unit, Advanced(dst, row), rows.Rows(row, 1), sums);
  }
  if (takes_mean) unit.Apply(Op::kMul, results, results, 1. / shape.n);
}

void RunningSums(const TensorRef& dst, const TensorRef& last_row, const TensorRef& src,
                 const AscendC::CumSumConfig& config, AscendC::CumSumInfo shape,
                 const TensorRef* work, Site site) {
  VectorUnit unit("CumSum", site);
  if (!unit.RunsOn2201()) return;
  Call& call = unit.call();
  call.RequireDType(src.dtype, {DType::kHalf, DType::kFloat});
  call.RequireRange("outter", shape.outter, 1, UINT32_MAX);
  call.Require(shape.inner > 0 && shape.inner % ElemsPerBlock(src.dtype) == 0, "inner is ",
               shape.inner, ", and a row must be a multiple of 32 B");
  const Matrix from = Dense(src, shape.outter, shape.inner),
               to = Dense(dst, shape.outter, shape.inner);
  unit.Declare("src", src, from.rows * from.pitch);
  unit.Declare("dst", dst, from.rows * from.pitch);
  unit.Share("dst", "src", Sharing::kAllowed);
  if (config.outputLastRow) unit.Declare("lastRowTensor", last_row, shape.inner);
  unit.OpenWork(work,
                CumSumWork(from.rows, from.columns, BytesPerElement(src.dtype), config.isLastAxis));

  if (config.isLastAxis) {
    const uint64_t step =
        std::min(RoundUp(from.rows, kBlockFloats),
                 unit.WorkLeft() / (3 * from.columns * kBlockBytes) * kBlockFloats);
    const TensorRef wide = unit.Take(DType::kFloat, step * from.columns),
                    junk = unit.Take(DType::kFloat, step * from.columns);
    const Matrix columns = Dense(unit.Take(DType::kFloat, step * from.columns), from.columns, step);
    for (uint64_t first = 0; first < from.rows; first += step) {
      const uint64_t rows = std::min(step, from.rows - first);
      const Matrix part = Dense(wide, rows, from.columns), used = columns.Columns(0, rows);
      unit.Move(part, from.Rows(first, rows));
      Transpose(unit, part, columns, false, junk);
      AddDown(unit, used, used);
      Transpose(unit, Dense(wide, RoundUp(rows, kBlockFloats), from.columns), columns, true, junk);
      unit.Move(to.Rows(first, rows), part);
    }
  } else if (src.dtype == DType::kFloat) {
    AddDown(unit, to, from);
  } else {
    const Matrix wide =
        Dense(unit.Take(DType::kFloat, from.rows * from.columns), from.rows, from.columns);
    unit.Move(wide, from);
    AddDown(unit, wide, wide);
    unit.Move(to, wide);
  }
  if (config.outputLastRow) unit.Move(Row(last_row, to.columns), to.Rows(to.rows - 1, 1));
}

}  // namespace ascend_sim
