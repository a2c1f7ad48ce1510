#include "sim/include/ascendc/advanced/quantize.h"

#include "sim/advanced/formula.h"
#include "sim/advanced/work_sizes.h"

namespace ascend_sim {
namespace {

using AscendC::RoundMode;

// With the factor's elements from `first` on, in x's type.
Value Apply(VectorOp op, Value x, const Factor& factor, uint64_t first = 0) {
  if (!factor.tensor) return x.Apply(op, factor.value);
  return x.Apply(op, x.formula->Read(Advanced(*factor.tensor, first)).Convert(x.dtype));
}

void Declare(VectorUnit& unit, const char* name, const Factor& factor) {
  if (factor.tensor) unit.Declare(name, *factor.tensor, factor.count);
}

void ExpectWholeBlocks(VectorUnit& unit, uint32_t count) {
  unit.Expect(count % kBlockBytes == 0, "there are ", count,
              " elements of int8_t, and this call's page asks for a multiple of 32 B");
}

}  // namespace

// In half, whatever the source's type.
void Quantize(const TensorRef& dst, const TensorRef& src, Factor scale, Factor offset,
              uint32_t count, const TensorRef* work, Site site) {
  VectorUnit unit("AscendQuant", site);
  if (!unit.RunsOn2201()) return;
  Call& call = unit.call();
  call.RequireDType(src.dtype, {DType::kHalf, DType::kFloat});
  const uint64_t columns = scale.tensor ? scale.count : count;
  call.Require(columns > 0 && count % columns == 0 && (!offset.tensor || offset.count == columns),
               "calCount must be a multiple of scaleCount, and offsetCount equal to that");
  call.Require(!scale.tensor || columns % kBlockBytes == 0, "scaleCount is ", columns,
               ", not a multiple of 32");
  ExpectWholeBlocks(unit, count);
  unit.Declare("dst", dst, count);
  unit.Declare("src", src, count);
  Declare(unit, "scaleTensor", scale);
  Declare(unit, "offsetTensor", offset);
  unit.Share("dst", "src", Sharing::kAllowed);
  unit.OpenWork(work, QuantWork(count));
  for (uint64_t first = 0; first < count; first += columns) {
    Formula formula;
    const Value x = formula.Read(Advanced(src, first)).Convert(DType::kHalf);
    const Value result = Apply(VectorOp::kAdd, Apply(VectorOp::kMul, x, scale), offset);
    formula.Run(unit, Advanced(dst, first), result.Convert(DType::kInt8, RoundMode::CAST_RINT),
                columns);
  }
}

void Dequantize(const TensorRef& dst, const TensorRef& src, Factor scale,
                AscendC::DequantParams shape, AscendC::DeQuantMode mode, const TensorRef* work,
                Site site) {
  VectorUnit unit("AscendDequant", site);
  if (!unit.RunsOn2201()) return;
  Call& call = unit.call();
  call.RequireDType(dst.dtype, {DType::kHalf, DType::kBFloat16, DType::kFloat});
  if (scale.tensor)
    call.RequireDType(scale.tensor->dtype, {DType::kBFloat16, DType::kFloat, DType::kUInt64});
  call.Require(
      (dst.dtype == DType::kHalf) == (scale.tensor && scale.tensor->dtype == DType::kUInt64),
      "a dst of half goes with a deqScale tensor of uint64_t, and each only with the other");
  call.RequireRange("calCount", shape.calCount, 1,
                    scale.tensor ? std::min(shape.n, scale.count) : shape.n);
  call.Require(shape.n % ElemsPerBlock(src.dtype) == 0, "n is ", shape.n,
               ", and a row must be a multiple of 32 B");
  if (mode == AscendC::DeQuantMode::DEQUANT_WITH_SINGLE_ROW && shape.m == 1 &&
      shape.calCount % ElemsPerBlock(dst.dtype) == 0 && shape.n % shape.calCount == 0)
    shape = {shape.n / shape.calCount, shape.calCount, shape.calCount};
  const Matrix from = Dense(src, shape.m, shape.n), to = Dense(dst, shape.m, shape.n);
  if (shape.m == 0) return;
  scale.count = shape.calCount;
  unit.Declare("dst", dst, (to.rows - 1) * to.pitch + shape.calCount);
  unit.Declare("src", src, from.rows * from.pitch);
  Declare(unit, "deqScale", scale);
  unit.Share("dst", "src", Sharing::kForbidden);
  unit.OpenWork(work, DequantWork(shape.m, shape.n));
  const Matrix scales = Row(unit.Take(DType::kFloat, shape.calCount), shape.calCount);
  if (!scale.tensor) {
    unit.Fill(scales, scale.value);
  } else if (scale.tensor->dtype == DType::kUInt64) {
    // The float is in the lower half.
    unit.Compact(scales.start, Row(As(DType::kFloat, *scale.tensor), 2 * scales.columns), 1);
  } else {
    unit.Move(scales, Row(*scale.tensor, scales.columns));
  }
  const uint64_t step = std::min(from.rows, unit.WorkLeft() / sizeof(float) / from.pitch);
  const TensorRef wide = unit.Take(DType::kFloat, step * from.pitch);
  for (uint64_t first = 0; first < from.rows; first += step) {
    const Matrix x = Dense(wide, std::min(step, from.rows - first), shape.calCount);
    unit.Move(x, from.Rows(first, x.rows));
    unit.Apply(VectorOp::kMul, x, x, scales);
    unit.Move(to.Rows(first, x.rows).Columns(0, x.columns), x);
  }
}

void ExpandWeights(const TensorRef& dst, const TensorRef& src, Factor scale, Factor offset,
                   uint32_t count, uint32_t k, bool is_transposed, const TensorRef* work,
                   Site site) {
  VectorUnit unit("AscendAntiQuant", site);
  if (!unit.RunsOn2201()) return;
  Call& call = unit.call();
  call.RequireDType(src.dtype, {DType::kInt8});
  call.RequireDType(dst.dtype, {DType::kHalf, DType::kBFloat16});
  call.RequireSupport(!is_transposed || !scale.tensor,
                      "the simulator lacks isTranspose with tensors of scales");
  call.Require(k > 0 && count % k == 0, "k is ", k, ", which does not divide src's ", count,
               " elements");
  call.Require(!is_transposed || k % kBlockBytes == 0, "k is ", k,
               ", and isTranspose needs a multiple of 32");
  ExpectWholeBlocks(unit, count);
  const uint64_t columns = scale.tensor ? count / k : count,
                 groups = scale.tensor && columns ? scale.count / columns : 1;
  call.Require(!scale.tensor || (groups > 0 && groups * columns == scale.count && k % groups == 0 &&
                                 offset.count == scale.count),
               "scale and offset must have a row of ", columns, " for each group of src's rows");
  unit.Declare("dst", dst, count);
  unit.Declare("src", src, count);
  Declare(unit, "scale", scale);
  Declare(unit, "offset", offset);
  unit.Share("dst", "src", Sharing::kForbidden);
  unit.OpenWork(work, AntiQuantWork(count, k, scale.count, dst.dtype == DType::kHalf));
  for (uint64_t row = 0; row * columns < count; ++row) {
    Formula formula;
    Value x = formula.Read(Advanced(src, row * columns)).Convert(DType::kHalf);
    if (dst.dtype != DType::kHalf) x = x.Convert(DType::kFloat);
    const uint64_t first = row / (k / groups) * columns;
    x = Apply(VectorOp::kMul, Apply(VectorOp::kAdd, x, offset, first), scale, first);
    formula.Run(unit, Advanced(dst, row * columns),
                x.dtype == dst.dtype ? x : x.Convert(dst.dtype, RoundMode::CAST_RINT), columns);
  }
}

}  // namespace ascend_sim
