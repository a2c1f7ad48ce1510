#include "sim/include/ascendc/advanced/norm.h"

#include "sim/advanced/formula.h"
#include "sim/advanced/work_sizes.h"

namespace ascend_sim {
namespace {

using AscendC::ReduceType;
using Op = VectorOp;

// With the gamma and beta of the rows from `first` on, which the scalar unit reads.
void ScaleEachRow(VectorUnit& unit, const NormCall& op, const Matrix& x, uint64_t first,
                  uint64_t period) {
  for (uint64_t row = 0; row < x.rows; ++row) {
    const Matrix own = x.Rows(row, 1);
    unit.Apply(Op::kMul, own, own, unit.Load(Advanced(*op.gamma, (first + row) % period)));
    unit.Apply(Op::kAdd, own, own, unit.Load(Advanced(*op.beta, (first + row) % period)));
  }
}

// Some rows at a time, in float.
class RowNorm {
 public:
  RowNorm(VectorUnit& unit, const NormCall& op, bool is_basic_block)
      : unit_(unit),
        op_(op),
        sums_padding_(op.kind == NormKind::kLayer || op.kind == NormKind::kGroup || is_basic_block),
        width_(op.channels * op.pitch) {
    const bool is_half = op.dst.dtype == DType::kHalf;
    const bool has_half_gamma = (op.gamma && op.gamma->dtype == DType::kHalf) ||
                                (op.beta && op.beta->dtype == DType::kHalf);
    const uint64_t spare_width =
        op.kind == NormKind::kGiven && !has_half_gamma ? kBlockFloats : width_;
    const uint64_t row_floats = spare_width + kBlockFloats + is_half * width_;
    step_ = std::clamp<uint64_t>(unit.WorkLeft() / sizeof(float) / row_floats, 1, op.rows);
    spare_ = Dense(unit.Take(DType::kFloat, step_ * spare_width), step_, spare_width);
    small_ = unit.Take(DType::kFloat, step_ * kBlockFloats);
    if (is_half) wide_ = unit.Take(DType::kFloat, step_ * width_);
  }

  void Run() {
    for (first_ = 0; first_ < op_.rows; first_ += step_) {
      rows_ = std::min(step_, op_.rows - first_);
      const Matrix x = op_.dst.dtype == DType::kHalf ? Dense(wide_, rows_, width_) : Own(op_.dst);
      unit_.Move(x, Own(op_.src));
      if (op_.residual) {
        unit_.Apply(Op::kMul, x, x, op_.alpha);
        unit_.Apply(Op::kAdd, x, x, Widened(Own(*op_.residual)));
      }
      if (op_.kind != NormKind::kRms) unit_.Apply(Op::kSub, x, x, Statistic(op_.mean, x, false));
      const Matrix deviation = Statistic(op_.variance, x, true);
      unit_.Apply(Op::kAdd, deviation, deviation, op_.epsilon);
      unit_.Apply(Op::kSqrt, deviation, deviation);
      const Matrix rstd = Blocks(small_, rows_);
      unit_.Fill(rstd, 1);
      unit_.Apply(Op::kDiv, rstd, rstd, deviation);
      if (op_.rstd) unit_.Pack(Advanced(*op_.rstd, first_), rstd);
      unit_.Apply(Op::kMul, x, x, rstd);
      if (op_.kind == NormKind::kGroup) {
        ScaleEachRow(unit_, op_, Channels(x), first_ * op_.channels, op_.groups * op_.channels);
      } else {
        if (op_.gamma) unit_.Apply(Op::kMul, x, x, Widened(Row(*op_.gamma, width_)));
        if (op_.beta) unit_.Apply(Op::kAdd, x, x, Widened(Row(*op_.beta, width_)));
      }
      unit_.Move(Own(op_.dst), x);
    }
  }

 private:
  Matrix Own(const TensorRef& tensor) const {
    return Dense(tensor, op_.rows, width_).Rows(first_, rows_);
  }
  Matrix Channels(const Matrix& x) const { return Dense(x.start, rows_ * op_.channels, op_.pitch); }
  Matrix Widened(const Matrix& values) {
    if (values.start.dtype == DType::kFloat) return values;
    const Matrix wide{spare_.start, values.rows, values.columns, values.pitch};
    unit_.Move(wide, values);
    return wide;
  }

  // The mean of x or of its squares, as a block for each row. It goes to `tensor`, if there is one.
  Matrix Statistic(const TensorRef* tensor, const Matrix& x, bool squares) {
    const uint64_t room_rows = spare_.Bytes() / kBlockBytes;
    if (op_.kind == NormKind::kGiven)
      return unit_.Spread(spare_.start, room_rows, Advanced(*tensor, first_), rows_);
    const Matrix folds = spare_.Rows(0, rows_);
    if (op_.kind == NormKind::kGroup && squares) unit_.FillEnds(Channels(x), op_.columns, 0);
    if (squares) unit_.Apply(Op::kMul, folds, x, x);
    unit_.ReduceRows(ReduceType::SUM, small_,
                     (squares ? folds : x).Columns(0, sums_padding_ ? width_ : op_.columns), folds);
    const Matrix mean = unit_.Spread(spare_.start, room_rows, small_, rows_);
    unit_.Apply(Op::kMul, mean, mean, 1. / (op_.channels * op_.columns));
    if (!tensor) return mean;
    const Matrix narrow =
        tensor->dtype == DType::kHalf ? Blocks(As(DType::kHalf, small_), rows_) : mean;
    unit_.Move(narrow, mean);
    unit_.Pack(Advanced(*tensor, first_), narrow);
    return mean;
  }

  VectorUnit& unit_;
  const NormCall& op_;
  bool sums_padding_;  // where the vendor's code does
  uint64_t width_, step_, first_ = 0, rows_ = 0;
  Matrix spare_;
  TensorRef small_, wide_;
};

void NormalizeColumns(VectorUnit& unit, const NormCall& op) {
  const uint64_t granule = ElemsPerBlock(op.dst.dtype);
  const uint64_t step =
      std::min(op.columns, unit.WorkLeft() / sizeof(float) / (2 * op.rows + 1) / granule * granule);
  const TensorRef wide = unit.Take(DType::kFloat, op.rows * step),
                  spare = unit.Take(DType::kFloat, op.rows * step);
  const TensorRef statistic = unit.Take(DType::kFloat, step);
  for (uint64_t first = 0; first < op.columns; first += step) {
    const uint64_t columns = std::min(step, op.columns - first);
    const Matrix x = Dense(wide, op.rows, columns), folds = Dense(spare, op.rows, columns),
                 mean = Row(statistic, columns);
    const auto average = [&](const Matrix& values, const TensorRef& output) {
      unit.ReduceColumns(Op::kAdd, statistic, values, folds);
      unit.Apply(Op::kMul, mean, mean, 1. / op.rows);
      unit.Move(Row(Advanced(output, first), columns), mean);
    };
    unit.Move(x, Dense(op.src, op.rows, op.columns).Columns(first, columns));
    average(x, *op.mean);
    unit.Apply(Op::kSub, x, x, mean);
    unit.Apply(Op::kMul, folds, x, x);
    average(folds, *op.variance);
    unit.Apply(Op::kAdd, mean, mean, op.epsilon);
    unit.Apply(Op::kSqrt, mean, mean);
    unit.Apply(Op::kDiv, x, x, mean);
    ScaleEachRow(unit, op, x, 0, op.rows);
    unit.Move(Dense(op.dst, op.rows, op.columns).Columns(first, columns), x);
  }
}

void CheckShape(Call& call, const NormCall& op, NormPromises promises) {
  call.Require(op.rows > 0 && op.columns > 0 && op.channels > 0,
               "the shape is empty. Pass a tiling that the host has filled");
  call.RequireRange("a row's length", op.columns, 1, op.pitch);
  call.Require(op.pitch % ElemsPerBlock(op.dst.dtype) == 0, "a row has ", op.pitch,
               " elements, and must be padded to a multiple of 32 B");
  if (op.kind == NormKind::kDeep) call.RequireRange("hLength", op.pitch, 1, kLongestDeepNormRow);
  call.Require(promises.rows == -1 || promises.rows == static_cast<int64_t>(op.rows),
               "config's aLength is ", promises.rows, ", and para's is ", op.rows);
  call.Require(!promises.is_basic_block || SuitsBasicBlocks(op.rows, op.pitch),
               "isBasicBlock does not suit ", op.rows, " rows of ", op.pitch,
               ". They come in eights, and hold a multiple of 64 below 2048");
  call.Require(!promises.is_basic_block || op.kind != NormKind::kDeep || op.columns == op.pitch,
               "with isBasicBlock a row cannot be padded");
}

}  // namespace

void Norm(const NormCall& op, NormPromises promises, const TensorRef* work, Site site) {
  static constexpr const char* kNames[] = {"LayerNorm", "LayerNorm", "Normalize", "RmsNorm",
                                           "DeepNorm",  "GroupNorm", "BatchNorm"};
  VectorUnit unit(kNames[static_cast<int>(op.kind)], site);
  if (!unit.RunsOn2201()) return;
  Call& call = unit.call();
  const DType dtype = op.dst.dtype;
  call.RequireDType(dtype, kFloats);
  CheckShape(call, op, promises);
  const uint64_t width = op.channels * op.pitch;
  const bool is_batch = op.kind == NormKind::kBatch,
             is_separate = op.kind == NormKind::kLayerWithRstd || op.kind == NormKind::kGiven;
  const uint64_t scales = is_batch                      ? op.rows
                          : op.kind == NormKind::kGroup ? op.groups * op.channels
                                                        : width;
  const auto declare = [&](const char* name, const TensorRef* tensor, uint64_t elems) {
    if (!tensor) return;
    call.RequireDType(tensor->dtype, {dtype, DType::kFloat});
    unit.Declare(name, *tensor, elems);
    unit.Share("output", name, Sharing::kForbidden);
  };
  unit.Declare("inputX", op.src, op.rows * width);
  unit.Declare("output", op.dst, op.rows * width);
  unit.Share(
      "output", "inputX",
      is_separate || (op.residual && !op.reuses_source) ? Sharing::kForbidden : Sharing::kAllowed);
  declare("gx", op.residual, op.rows * width);
  declare("gamma", op.gamma, scales);
  declare("beta", op.beta, scales);
  declare("the mean", op.mean, is_batch ? width : op.rows);
  declare("the variance", op.variance, is_batch ? width : op.rows);
  declare("rstd", op.rstd, op.rows);
  for (const char* statistic : {"the mean", "the variance", "rstd"})
    unit.Share(statistic, "inputX", Sharing::kForbidden);
  const DType gamma_type = op.kind == NormKind::kGiven && op.gamma ? op.gamma->dtype
                           : op.kind == NormKind::kGiven           ? DType::kFloat
                                                                   : dtype;
  unit.OpenWork(work, NormWork(op.kind, op.rows, width, BytesPerElement(dtype),
                               BytesPerElement(gamma_type), op.reuses_source));
  if (is_batch || op.kind == NormKind::kGroup) unit.Fence(AscendC::HardEvent::V_S);
  is_batch ? NormalizeColumns(unit, op) : RowNorm(unit, op, promises.is_basic_block).Run();
  if (op.reuses_source && dtype == DType::kFloat && op.src.address != op.dst.address)
    unit.Spoil(op.src, op.rows * width);
}

void UpdateMoments(Moments out, Moments in, const TensorRef& x, bool reuses_source,
                   bool copies_rest, const AscendC::WelfordUpdateParam& para, const TensorRef* work,
                   Site site) {
  VectorUnit unit("WelfordUpdate", site);
  if (!unit.RunsOn2201()) return;
  unit.call().RequireDType(out.mean.dtype, {DType::kFloat});
  unit.call().RequireDType(x.dtype, kFloats);
  unit.call().RequireRange("rnLength", para.rnLength, 1, 1);
  unit.call().RequireRange("abComputeLength", para.abComputeLength, 1, para.abLength);
  unit.call().Require(para.abLength % ElemsPerBlock(x.dtype) == 0, "abLength is ", para.abLength,
                      ", and must make a multiple of 32 B");
  const uint64_t count = para.abComputeLength, kept = copies_rest ? para.abLength : count;
  const bool spoils_x = reuses_source && x.dtype == DType::kFloat;
  unit.Declare("inputX", x, count);
  unit.Declare("inputMean", in.mean, kept);
  unit.Declare("inputVariance", in.variance, kept);
  unit.Declare("outputMean", out.mean, kept);
  unit.Declare("outputVariance", out.variance, kept);
  unit.Share("outputMean", "inputX", Sharing::kForbidden);
  unit.Share("outputVariance", "inputX", Sharing::kForbidden);
  // The page rules these out, but the vendor's own operators update in place. Only when it works in
  // inputX does its code read the old mean after writing the new.
  unit.Share("outputMean", "inputMean", spoils_x ? Sharing::kForbidden : Sharing::kAllowed);
  unit.Share("outputVariance", "inputVariance", Sharing::kAllowed);
  unit.OpenWork(work, WelfordUpdateWork(para.abLength, BytesPerElement(x.dtype), reuses_source));
  if (kept > count) {
    const uint64_t first = count / kBlockFloats * kBlockFloats;
    const auto rest = [&](const TensorRef& all) { return Row(Advanced(all, first), kept - first); };
    unit.Move(rest(out.mean), rest(in.mean));
    unit.Move(rest(out.variance), rest(in.variance));
  }
  // The variance first, as the new mean may replace the old.
  for (const bool is_mean : {false, true}) {
    Formula formula;
    const Value value = formula.Read(x).Convert(DType::kFloat), old_mean = formula.Read(in.mean);
    const Value distance = value - old_mean, mean = distance * para.nRec + old_mean;
    formula.Run(unit, is_mean ? out.mean : out.variance,
                is_mean ? mean : (value - mean) * distance + formula.Read(in.variance), count);
  }
  if (spoils_x) unit.Spoil(x, count);
}

void JoinMoments(Moments out, Moments in, const TensorRef* counts,
                 const AscendC::WelfordFinalizePara& para, const TensorRef* work, Site site) {
  VectorUnit unit("WelfordFinalize", site);
  if (!unit.RunsOn2201()) return;
  const uint64_t count = para.abLength, lanes = ElemsPerRepeat(DType::kFloat);
  unit.call().Require(count > 0 && count % kBlockFloats == 0, "abLength is ", count,
                      ", and must make a multiple of 32 B");
  unit.call().Require(counts || para.tailCount > 0 || para.tailCountLength == 0,
                      "with a tailCount of 0, tailCountLength must be 0");
  unit.call().Require(counts || para.headCountLength + para.tailCountLength == count,
                      "headCountLength and tailCountLength must add up to abLength");
  unit.Declare("inputMean", in.mean, count);
  unit.Declare("inputVariance", in.variance, count);
  if (counts) unit.Declare("counts", *counts, count);
  unit.Declare("outputMean", out.mean, 1);
  unit.Declare("outputVariance", out.variance, 1);
  for (const char* output : {"outputMean", "outputVariance"}) {
    for (const char* input : {"inputMean", "inputVariance", "counts"})
      unit.Share(output, input, Sharing::kForbidden);
  }
  unit.OpenWork(work, WelfordFinalizeWork(count));
  const bool is_even = !counts && para.tailCountLength == 0;
  const Matrix weights = Row(unit.Take(DType::kFloat, lanes), lanes),
               terms = Row(unit.Take(DType::kFloat, lanes), lanes);
  const Matrix sums = Row(unit.Take(DType::kFloat, lanes), lanes);
  const TensorRef block = unit.Take(DType::kFloat, kBlockFloats);
  for (const bool is_mean : {true, false}) {
    unit.Fill(sums, 0);
    for (uint64_t first = 0; first < count; first += lanes) {
      const uint64_t n = std::min(lanes, count - first);
      const Matrix term = terms.Columns(0, n), means = Row(Advanced(in.mean, first), n);
      if (counts) {
        unit.Move(weights.Columns(0, n), Row(Advanced(*counts, first), n));
      } else {
        unit.Fill(weights, is_even ? para.rnLength : para.tailCount);
        if (!is_even && first < para.headCountLength)
          unit.Fill(weights.Columns(0, std::min(n, para.headCountLength - first)), para.headCount);
      }
      if (!is_mean) {
        unit.Apply(Op::kSub, term, means, Blocks(block, 1));
        unit.Apply(Op::kMul, term, term, term);
      }
      unit.Apply(Op::kMul, term, is_mean ? means : term, weights);
      if (!is_mean) unit.Apply(Op::kAdd, term, term, Row(Advanced(in.variance, first), n));
      unit.Apply(Op::kAdd, sums.Columns(0, n), sums, term);
    }
    unit.Apply(Op::kMul, sums, sums,
               is_mean && is_even ? double{para.abRec} / para.rnLength : para.rRec);
    unit.ReduceRows(ReduceType::SUM, is_mean ? out.mean : out.variance, sums, sums);
    if (is_mean) unit.Spread(block, 1, out.mean, 1);
  }
}

}  // namespace ascend_sim
