#include "sim/include/ascendc/sort.h"

#include <algorithm>
#include <numeric>

#include "sim/api/vector_operand.h"
#include "sim/math/convert.h"

namespace ascend_sim {
namespace {

constexpr uint64_t kIndexBytes = sizeof(uint32_t);
constexpr int64_t kLongestList = 4095;

// The vendor gives NaN no place. We put it first.
bool ComesBefore(DType dtype, const uint8_t* first, const uint8_t* second) {
  float a, b;
  Widen(dtype, first, &a, 1);
  Widen(dtype, second, &b, 1);
  return b == b && !(a <= b);
}

}  // namespace

void SortGroups(const TensorRef& dst, const TensorRef& scores, const TensorRef& indices,
                int32_t repeats, Site site) {
  Call call("Sort32", site);
  if (!call.RunsOnVector()) return;
  call.RequireDType(dst.dtype, {DType::kHalf, DType::kFloat});
  call.RequirePlace({"dst", dst}, {Buffer::UB});
  call.RequirePlace({"src0", scores}, {Buffer::UB});
  call.RequirePlace({"src1", indices}, {Buffer::UB});
  call.RequireRange("repeatTime", repeats, 0, UINT8_MAX);
  if (repeats == 0) return SkipEmptyCall(call);
  const uint64_t count = repeats * kRecordsPerSort, score_bytes = BytesPerElement(dst.dtype);
  const auto groups = [&](uint64_t elem_bytes) {
    const uint64_t bytes = kRecordsPerSort * elem_bytes;
    return Region{0, bytes, {static_cast<uint64_t>(repeats), bytes}};
  };
  Memory to = call.Write({"dst", dst}, groups(kRecordBytes));
  const Memory values = call.Read({"src0", scores}, groups(score_bytes));
  const Memory numbers = call.Read({"src1", indices}, groups(kIndexBytes));
  const Span written{dst.address, dst.address + count * kRecordBytes};
  call.Require(!written.Overlaps({scores.address, scores.address + count * score_bytes}) &&
                   !written.Overlaps({indices.address, indices.address + count * kIndexBytes}),
               "dst overlaps a source");
  call.instruction.vector = {static_cast<uint64_t>(repeats), count};
  if (!call.Issue(InstructionKind::kRearrange, PIPE_V)) return;
  for (uint64_t first = 0; first < count; first += kRecordsPerSort) {
    uint64_t order[kRecordsPerSort];
    std::iota(order, std::end(order), first);
    std::stable_sort(order, std::end(order), [&](uint64_t a, uint64_t b) {
      return ComesBefore(dst.dtype, values.data + a * score_bytes, values.data + b * score_bytes);
    });
    for (const uint64_t at : order) {
      FillElements(to, 0, 1, kRecordBytes);
      CopyBytes(to, values + at * score_bytes, score_bytes);
      CopyBytes(to + kIndexBytes, numbers + at * kIndexBytes, kIndexBytes);
      to = to + kRecordBytes;
    }
  }
}

void MergeSorted(const TensorRef& dst, const TensorRef (&lists)[4],
                 const AscendC::MrgSort4Info& params, Site site) {
  static constexpr const char* kNames[] = {"src1", "src2", "src3", "src4"};
  Call call("MrgSort", site);
  if (!call.RunsOnVector()) return;
  call.RequireDType(dst.dtype, {DType::kHalf, DType::kFloat});
  call.RequirePlace({"dst", dst}, {Buffer::UB});
  call.Require(params.validBit == 3 || params.validBit == 7 || params.validBit == 15,
               "validBit is ", params.validBit, ", not 3, 7 or 15");
  const int list_count = __builtin_popcount(params.validBit);
  const uint16_t* lengths = params.elementLengths;
  const uint64_t repeats = params.repeatTimes;
  const uint64_t repeat_bytes = std::accumulate(lengths, lengths + list_count, 0) * kRecordBytes;
  if (repeats == 0 || repeat_bytes == 0) return SkipEmptyCall(call);

  Memory sources[4];
  for (int i = 0; i < list_count; ++i) {
    call.RequireRange("an element length", lengths[i], 0, kLongestList);
    if (lengths[i] == 0) continue;
    const uint64_t bytes = lengths[i] * kRecordBytes;
    call.Require(repeats == 1 ||
                     (list_count == 4 && !params.ifExhaustedSuspension &&
                      lengths[i] == lengths[0] && lists[i].address == lists[0].address + i * bytes),
                 "repeatTimes is ", repeats,
                 ", which needs four lists of one length, end to end, and no suspension");
    call.RequireBuffer({kNames[i], lists[i]}, {Buffer::UB});
    call.RequireAlignment({kNames[i], lists[i]}, kRecordBytes);
    sources[i] = call.Read({kNames[i], lists[i]}, {0, bytes, {repeats, repeat_bytes}});
  }

  // How much is written depends on the scores.
  std::vector<Memory> merged;
  auto& taken = call.core.registers.merged_counts;
  for (uint64_t repeat = 0; repeat < repeats; ++repeat) {
    taken = {};
    const auto head = [&](int i) {
      return sources[i] + (repeat * repeat_bytes + taken[i] * kRecordBytes);
    };
    for (uint64_t left = repeat_bytes / kRecordBytes; left > 0; --left) {
      int best = -1;
      for (int i = 0; i < list_count; ++i) {
        if (taken[i] == lengths[i]) continue;
        if (best < 0 || ComesBefore(dst.dtype, head(i).data, head(best).data)) best = i;
      }
      merged.push_back(head(best));
      if (++taken[best] == lengths[best] && params.ifExhaustedSuspension) break;
    }
  }
  const uint64_t bytes = merged.size() * kRecordBytes;
  for (const Operand& source : call.instruction.operands) {
    call.Require(!Span{dst.address, dst.address + bytes}.Overlaps(
                     {source.region.offset, source.region.End()}),
                 "dst overlaps a source");
  }
  const Memory to = call.Write({"dst", dst}, {0, bytes});
  call.instruction.vector = {CeilDiv(merged.size(), kRecordsPerSort), merged.size()};
  if (!call.Issue(InstructionKind::kRearrange, PIPE_V)) return;
  for (size_t i = 0; i < merged.size(); ++i)
    CopyBytes(to + i * kRecordBytes, merged[i], kRecordBytes);
}

uint16_t MergedCount(int list, Site site) {
  return SetRegisters("GetMrgSortResult", site).merged_counts[list];
}

}  // namespace ascend_sim
