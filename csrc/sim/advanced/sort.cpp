#include "sim/include/ascendc/advanced/sort.h"

#include <cmath>

#include "sim/advanced/work_sizes.h"

namespace ascend_sim {
namespace {

using Op = VectorOp;

uint64_t ElemsPerRecord(DType dtype) { return kRecordBytes / BytesPerElement(dtype); }

// Sorts into `records`, then merges back and forth with `other`. Returns the one that has the
// result.
TensorRef SortAndMerge(VectorUnit& unit, TensorRef records, TensorRef other,
                       const TensorRef& scores, const TensorRef& indices, uint64_t count) {
  SortGroups(records, scores, indices, count / kRecordsPerSort, unit.site());
  unit.Barrier();
  const auto at = [](const TensorRef& list, uint64_t record) {
    return Advanced(list, record * ElemsPerRecord(list.dtype));
  };
  for (uint64_t run = kRecordsPerSort; run < count; run *= 4, std::swap(records, other)) {
    const auto merge = [&](uint64_t first, uint64_t records_each, uint16_t repeats) {
      uint16_t lengths[4];
      for (uint64_t i = 0; i < 4; ++i)
        lengths[i] = std::min(run, records_each - std::min(records_each, i * run));
      MergeSorted(at(other, first),
                  {at(records, first), at(records, first + run), at(records, first + 2 * run),
                   at(records, first + 3 * run)},
                  {lengths, false, 15, repeats}, unit.site());
    };
    const uint64_t whole = count / (4 * run), tail = count % (4 * run);
    if (whole) merge(0, 4 * run, whole);
    if (tail) merge(count - tail, tail, 1);
    unit.Barrier();
  }
  return records;
}

// The first `count` of each of `rows` lists, which lie `pitch` records apart.
void Split(VectorUnit& unit, const TensorRef& scores, const TensorRef& indices,
           const TensorRef& records, uint64_t rows, uint64_t count, uint64_t pitch) {
  constexpr uint8_t kEven = 1, kOdd = 2, kEveryFourth = 3;
  const uint64_t elems = ElemsPerRecord(records.dtype);
  unit.Compact(scores, {records, rows, count * elems, pitch * elems},
               elems == 2 ? kEven : kEveryFourth);
  unit.Compact(indices, {As(indices.dtype, records), rows, count * 2, pitch * 2}, kOdd);
}

}  // namespace

void SortAll(const TensorRef& dst, const TensorRef& scores, const TensorRef& indices,
             const TensorRef& work, int32_t repeats, Site site) {
  VectorUnit unit("Sort", site);
  if (!unit.Runs()) return;
  unit.call().RequireDType(dst.dtype, {DType::kHalf, DType::kFloat});
  unit.call().RequireRange("repeatTime", repeats, 0, UINT8_MAX);
  const uint64_t count = repeats * kRecordsPerSort, elems = count * ElemsPerRecord(dst.dtype);
  if (count == 0) return;
  const TensorRef sorted = SortAndMerge(unit, dst, work, scores, indices, count);
  unit.Move(Row(dst, elems), Row(sorted, elems));
}

void SplitRecords(const TensorRef& scores, const TensorRef& indices, const TensorRef& records,
                  int32_t repeats, Site site) {
  VectorUnit unit("Extract", site);
  if (!unit.Runs()) return;
  unit.call().RequireDType(scores.dtype, {DType::kHalf, DType::kFloat});
  unit.call().RequireRange("repeatTime", repeats, 0, UINT8_MAX);
  Split(unit, scores, indices, records, repeats, kRecordsPerSort, kRecordsPerSort);
}

void TopOfRows(const TopKCall& op, const TensorRef* work, Site site) {
  VectorUnit unit("TopK", site);
  if (!unit.RunsOn2201()) return;
  Call& call = unit.call();
  const DType dtype = op.src.dtype;
  call.RequireDType(dtype, {DType::kHalf, DType::kFloat});
  call.RequireRange("outter", op.shape.outter, 1, INT32_MAX);
  call.RequireRange("inner", op.shape.inner, kRecordsPerSort, op.is_small ? kRecordsPerSort : 4096);
  call.Require(op.shape.inner % kRecordsPerSort == 0, "inner is ", op.shape.inner,
               ", not a multiple of 32");
  call.RequireRange("n", op.shape.n, 1, op.shape.inner);
  call.RequireRange("k", op.k, 1, op.shape.n);
  call.Require(!op.is_small || !op.finished, "TOPK_NSMALL has no isHasfinish");
  const uint64_t rows = op.shape.outter, inner = op.shape.inner, k = op.k,
                 step = op.is_small ? rows : 1;
  const Matrix values = op.is_small ? Row(op.values, rows * k) : Dense(op.values, rows, k);
  const Matrix indices = op.is_small ? Row(op.indices, rows * k) : Dense(op.indices, rows, k);
  unit.Declare("src", op.src, rows * inner);
  unit.Declare("dstValueLocal", op.values, (values.rows - 1) * values.pitch + values.columns);
  unit.Declare("dstIndexLocal", op.indices, (indices.rows - 1) * indices.pitch + indices.columns);
  if (op.src_indices) unit.Declare("srcIndexLocal", *op.src_indices, step * inner);
  for (const char* dst : {"dstValueLocal", "dstIndexLocal"}) {
    for (const char* src : {"src", "srcIndexLocal"}) unit.Share(dst, src, Sharing::kForbidden);
  }
  unit.OpenWork(work, TopKWork(rows, inner, op.src_indices, op.is_small, op.takes_largest));

  const TensorRef records = unit.Take(dtype, step * inner * ElemsPerRecord(dtype));
  const Matrix numbers =
      Dense(op.src_indices ? *op.src_indices : unit.Take(DType::kInt32, step * inner), step, inner);
  if (!op.src_indices) {
    unit.Count(numbers.Rows(0, 1), 0);
    unit.Move(numbers.Rows(1, step - 1), Row(numbers.start, inner));
  }
  // In that mode the buffer has no room for a copy, and the padding is written in src.
  const bool is_in_place = op.is_small && op.takes_largest;
  const TensorRef other =
      is_in_place ? op.src
                  : unit.Take(dtype, step * inner * (op.is_small ? 1 : ElemsPerRecord(dtype)));
  const Matrix scores = Dense(other, step, inner);
  const TensorRef unsigned_numbers = As(DType::kUInt32, numbers.start);
  for (uint64_t row = 0; row < rows; row += step) {
    const Matrix given = Dense(op.src, rows, inner).Rows(row, step);
    op.takes_largest ? unit.Move(scores, given) : unit.Apply(Op::kMul, scores, given, -1);
    unit.FillEnds(scores, op.shape.n, -INFINITY);
    for (uint64_t first = 0; op.is_small && first < rows; first += UINT8_MAX) {
      SortGroups(Advanced(records, first * inner * ElemsPerRecord(dtype)),
                 Advanced(other, first * inner), Advanced(unsigned_numbers, first * inner),
                 std::min<uint64_t>(UINT8_MAX, rows - first), site);
      unit.Barrier();
    }
    const TensorRef sorted =
        op.is_small ? records : SortAndMerge(unit, records, other, other, unsigned_numbers, inner);
    Split(unit, values.Rows(row, 1).start, indices.Rows(row, 1).start, sorted, step, k, inner);
  }
  if (!op.takes_largest) unit.Apply(Op::kMul, values, values, -1);
  if (op.finished) unit.Fence(AscendC::HardEvent::V_S);
  for (uint64_t row = 0; op.finished && row < rows; ++row) {
    if (unit.Load(Advanced(*op.finished, row))) unit.Fill(indices.Rows(row, 1), op.shape.n);
  }
}

}  // namespace ascend_sim
