#include "sim/include/ascendc/advanced/softmax.h"

#include <cmath>

#include "sim/advanced/work_sizes.h"

namespace ascend_sim {
namespace {

using AscendC::ReduceType;
using AscendC::SoftMaxShapeInfo;
using Kind = SoftMaxKind;
using Op = VectorOp;

constexpr uint64_t kFoldFloats = 64;

void RequireWholeBlocks(Call& call, SoftMaxShapeInfo shape, DType dtype) {
  call.Require(shape.srcK % ElemsPerBlock(dtype) == 0, "srcK is ", shape.srcK,
               ", and a row must be a multiple of 32 B");
}

// From the argument, or else from SetShapeInfo.
SoftMaxShapeInfo CheckedShape(Call& call, SoftMaxShapeInfo shape, const TensorRef& src) {
  if (shape.srcM == 0 || shape.srcK == 0) {
    const AscendC::ShapeInfo& info = ShapeOf(src);
    call.Require(info.shapeDim > 0 && info.originalShapeDim > 0,
                 "there is no shape. Pass softmaxShapeInfo, or call SetShapeInfo on src");
    shape = {1, info.shape[info.shapeDim - 1], 1, info.originalShape[info.originalShapeDim - 1]};
    for (int i = 0; i + 1 < info.shapeDim; ++i) shape.srcM *= info.shape[i];
    shape.oriSrcM = shape.srcM;
  }
  call.RequireRange("oriSrcK", shape.oriSrcK, 1, shape.srcK);
  RequireWholeBlocks(call, shape, src.dtype);
  return shape;
}

// Some rows at a time. The padding of a row is left out of its sum and its maximum, and otherwise
// computed like the rest.
class Batches {
 public:
  Batches(VectorUnit& unit, const SoftMaxCall& op, SoftMaxShapeInfo shape, bool is_packed,
          uint64_t most_rows)
      : unit_(unit), op_(op), shape_(shape), is_packed_(is_packed), most_rows_(most_rows) {
    fold_ = unit.Take(DType::kFloat, most_rows * kFoldFloats);
    packed_ = unit.Take(DType::kFloat, most_rows * kBlockFloats);
    const int copies =
        op.src.dtype == DType::kHalf ? (op.kind >= Kind::kGrad ? 3 : 1) : op.kind >= Kind::kGrad;
    wide_ = unit.Take(DType::kFloat, copies * most_rows * shape.srcK);
  }

  void Run(uint64_t first, uint64_t rows) {
    first_ = first, rows_ = rows;
    if (op_.kind >= Kind::kGrad) return Gradient();
    const Matrix x = Widened(op_.src, 0), y = op_.dst.dtype == DType::kHalf ? x : Own(op_.dst);
    unit_.Apply(Op::kSub, y, x,
                op_.kind == Kind::kSimple ? Load(*op_.in_max, 0) : AsBlocks(Maximum(x)));
    unit_.Apply(Op::kExp, y, y);
    const Matrix sum =
        op_.kind == Kind::kSimple ? Load(*op_.in_sum, 0) : Reduce(ReduceType::SUM, y);
    if (op_.kind == Kind::kFlashUpdate) unit_.Apply(Op::kAdd, sum, sum, Load(*op_.sum, 1));
    if (op_.sum) Store(*op_.sum, sum);
    if (op_.kind != Kind::kFlash && op_.kind != Kind::kFlashUpdate)
      unit_.Apply(Op::kDiv, y, y, sum);
    if (op_.kind == Kind::kLog) {
      unit_.Apply(Op::kLn, y, y);
      unit_.Apply(Op::kMul, y, y, M_LOG10E);
    }
    unit_.Move(Own(op_.dst), y);
  }

 private:
  Matrix Own(const TensorRef& tensor) const {
    return Dense(tensor, shape_.srcM, shape_.srcK).Rows(first_, rows_);
  }
  Matrix Wide(int copy) const {
    return Dense(Advanced(wide_, copy * most_rows_ * shape_.srcK), rows_, shape_.srcK);
  }
  Matrix Widened(const TensorRef& tensor, int copy) {
    if (tensor.dtype == DType::kFloat) return Own(tensor);
    unit_.Move(Wide(copy), Own(tensor));
    return Wide(copy);
  }

  // A statistic has a block for each row, or else one element.
  Matrix Statistic(const TensorRef& tensor, uint64_t first) const {
    return is_packed_ ? Row(Advanced(tensor, first), rows_)
                      : Blocks(tensor, first + rows_).Rows(first, rows_);
  }
  Matrix Load(const TensorRef& tensor, int slot) {
    const Matrix to = Statistic(Advanced(fold_, slot * most_rows_ * kBlockFloats), 0);
    unit_.Move(to, Statistic(tensor, first_));
    return to;
  }
  void Store(const TensorRef& tensor, const Matrix& values) {
    unit_.Move(Statistic(tensor, first_), values);
  }
  Matrix Spread() {
    return unit_.Spread(fold_, most_rows_ * kFoldFloats / kBlockFloats, packed_, rows_);
  }
  Matrix AsBlocks(const Matrix& statistic) { return is_packed_ ? Spread() : statistic; }
  Matrix Reduce(ReduceType type, const Matrix& values) {
    unit_.ReduceRows(type, packed_, values.Columns(0, shape_.oriSrcK),
                     Dense(fold_, rows_, kFoldFloats));
    return is_packed_ ? Row(packed_, rows_) : Spread();
  }

  // An update also scales the old sum, and leaves it in `sum`.
  Matrix Maximum(const Matrix& x) {
    const Matrix max = Reduce(ReduceType::MAX, x);
    if (op_.kind == Kind::kFlashUpdate) {
      if (op_.reduce_max) Store(*op_.reduce_max, max);
      const Matrix scale = Load(*op_.in_max, 1);
      unit_.Apply(Op::kMax, max, max, scale);
      unit_.Apply(Op::kSub, scale, scale, max);
      unit_.Apply(Op::kExp, scale, scale);
      Store(*op_.exp_max, scale);
      unit_.Apply(Op::kMul, scale, scale, Load(*op_.in_sum, 2));
      Store(*op_.sum, scale);
    }
    if (op_.max) Store(*op_.max, max);
    return max;
  }

  void Gradient() {
    const Matrix y = Widened(op_.src, 1), grad = Widened(*op_.in_sum, 2), product = Wide(0);
    unit_.Apply(Op::kMul, product, y, grad);
    const Matrix sum = Reduce(ReduceType::SUM, product);
    if (op_.kind == Kind::kGradFront) return Store(op_.dst, sum);
    unit_.Apply(Op::kSub, product, grad, sum);
    const Matrix result = op_.dst.dtype == DType::kHalf ? product : Own(op_.dst);
    unit_.Apply(Op::kMul, result, product, y);
    unit_.Move(Own(op_.dst), result);
  }

  VectorUnit& unit_;
  const SoftMaxCall& op_;
  SoftMaxShapeInfo shape_;
  bool is_packed_;
  uint64_t most_rows_, first_ = 0, rows_ = 0;
  TensorRef fold_, packed_, wide_;
};

}  // namespace

void SoftMaxRows(const SoftMaxCall& op, const TensorRef* work, Site site) {
  static constexpr const char* kNames[] = {"SoftMax",         "LogSoftMax",     "SimpleSoftMax",
                                           "SoftmaxFlashV2",  "SoftmaxFlashV2", "SoftmaxGrad",
                                           "SoftmaxGradFront"};
  VectorUnit unit(kNames[static_cast<int>(op.kind)], site);
  if (!unit.RunsOn2201()) return;
  Call& call = unit.call();
  const DType dtype = op.src.dtype;
  call.RequireDType(dtype, kFloats);
  call.RequireSupport(!op.is_nz, "the simulator lacks isDataFormatNZ");
  SoftMaxShapeInfo shape = CheckedShape(call, op.shape, op.src);
  const uint64_t m = shape.srcM, k = shape.srcK;
  const bool is_flash = op.kind == Kind::kFlash || op.kind == Kind::kFlashUpdate;
  const bool is_packed =
      is_flash && op.config.mode == AscendC::SoftmaxMode::SOFTMAX_OUTPUT_WITHOUT_BRC;
  if (op.config.oriSrcM && op.config.oriSrcK) {
    call.Require(op.config.oriSrcK == shape.oriSrcK, "config's oriSrcK is ", op.config.oriSrcK,
                 ", and the shape's is ", shape.oriSrcK);
  } else if (op.is_basic_block) {
    call.Require(SuitsBasicBlocks(m, k) && k >= ElemsPerRepeat(dtype),
                 "isBasicBlock does not suit ", m, " rows of ", k,
                 ". They come in eights, and hold a multiple of 64, from 256 B and below 2048");
    call.RequireSupport(shape.oriSrcK == k || !(is_packed || op.kind == Kind::kGradFront),
                        "the simulator lacks isBasicBlock with padded rows in this form");
    // The vendor's code for basic blocks does not know the padding from the rest.
    shape.oriSrcK = k;
  }
  call.Require(!op.reduce_max || is_packed,
               "with outReduceMax the mode must be SOFTMAX_OUTPUT_WITHOUT_BRC");
  if (op.reduce_max) call.RequireDType(op.reduce_max->dtype, {dtype});

  unit.Declare("src", op.src, m * k);
  unit.Declare("dst", op.dst, m * (op.kind == Kind::kGradFront ? ElemsPerBlock(dtype) : k));
  unit.Share("dst", "src", op.kind == Kind::kLog ? Sharing::kForbidden : Sharing::kAllowed);
  DType statistic_type = dtype;
  const auto declare = [&](const char* name, const TensorRef* tensor) {
    if (!tensor) return;
    call.RequireDType(tensor->dtype, {dtype, DType::kFloat});
    if (tensor->dtype != dtype) statistic_type = tensor->dtype;
    unit.Declare(name, *tensor,
                 m * (op.kind >= Kind::kGrad ? k
                      : is_packed            ? 1
                                             : ElemsPerBlock(tensor->dtype)));
  };
  declare("sumTensor", op.sum);
  declare("maxTensor", op.max);
  if (op.kind != Kind::kFlash) {
    declare(op.kind >= Kind::kGrad ? "gradTensor" : "inSumTensor", op.in_sum);
    declare("inMaxTensor", op.in_max);
    declare("expMaxTensor", op.exp_max);
    declare("outReduceMax", op.reduce_max);
  }

  const uint64_t row_bytes = SoftMaxRowBytes(op.kind, k, BytesPerElement(dtype),
                                             BytesPerElement(is_flash ? statistic_type : dtype));
  // Packed statistics start on a block.
  const uint64_t granule = is_packed ? std::min(m, ElemsPerBlock(dtype)) : 1;
  unit.OpenWork(work, {granule * row_bytes, m * row_bytes});
  if (m == 0) return;
  const uint64_t fit = unit.WorkLeft() / row_bytes, step = fit >= m ? m : fit / granule * granule;
  Batches batches(unit, op, shape, is_packed, step);
  for (uint64_t first = 0; first < m; first += step) batches.Run(first, std::min(step, m - first));
}

bool ReplaceRows(const TensorRef& rows, const TensorRef& max, uint32_t from_bits, double to,
                 bool is_nz, bool is_packed, SoftMaxShapeInfo shape, Site site) {
  VectorUnit unit("AdjustSoftMaxRes", site);
  if (!unit.RunsOn2201()) return false;
  unit.call().RequireDType(rows.dtype, kFloats);
  unit.call().RequireDType(max.dtype, kFloats);
  unit.call().RequireSupport(!is_nz, "the simulator lacks isDataFormatNZ");
  RequireWholeBlocks(unit.call(), shape, rows.dtype);
  if (max.dtype == DType::kHalf) from_bits &= UINT16_MAX;
  const uint64_t pitch = is_packed ? 1 : ElemsPerBlock(max.dtype);
  unit.Declare("softMaxRes", rows, uint64_t{shape.srcM} * shape.srcK);
  unit.Declare("maxTensor", max, shape.srcM * pitch);
  unit.Fence(AscendC::HardEvent::V_S);
  bool has_replaced = false;
  for (uint64_t row = 0; row < shape.srcM; ++row) {
    if (LoadScalar(Advanced(max, row * pitch), site) != from_bits) continue;
    unit.Fill(Row(Advanced(rows, row * shape.srcK), shape.srcK), to);
    has_replaced = true;
  }
  return has_replaced;
}

}  // namespace ascend_sim
