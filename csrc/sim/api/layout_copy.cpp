#include "sim/include/ascendc/layout_copy.h"

#include "sim/core/call.h"
#include "sim/include/ascendc/queue.h"

namespace ascend_sim {
namespace {

constexpr uint64_t kRowsPerCopy = 4095;

// Rows of `elems` each, whose starts lie the given numbers of elements apart.
void CopyRows(const TensorRef& dst, uint64_t dst_pitch, const TensorRef& src, uint64_t src_pitch,
              uint64_t rows, uint64_t elems, Site site) {
  const uint64_t elem_bytes = BytesPerElement(src.dtype), bytes = elems * elem_bytes;
  const auto gap = [&](const TensorRef& tensor, uint64_t pitch) {
    return tensor.buffer == Buffer::GM
               ? pitch * elem_bytes - bytes
               : pitch * elem_bytes / kBlockBytes - CeilDiv(bytes, kBlockBytes);
  };
  for (uint64_t row = 0; row < rows; row += kRowsPerCopy) {
    const AscendC::DataCopyExtParams params(std::min(kRowsPerCopy, rows - row), bytes,
                                            gap(src, src_pitch), gap(dst, dst_pitch), 0);
    const TensorRef to = Advanced(dst, row * dst_pitch), from = Advanced(src, row * src_pitch);
    if (dst.buffer == Buffer::GM) {
      CopyOutUnaligned(to, from, {params, AscendC::PaddingMode::Normal}, site);
    } else {
      CopyInPadded(to, from, {params, AscendC::PaddingMode::Normal}, {}, site);
    }
  }
}

// Where a slice's bursts start, in elements.
std::vector<uint64_t> BurstStarts(Call& call, const TensorRef& tensor,
                                  const AscendC::SliceInfo* slices, uint32_t rank) {
  std::vector<uint64_t> starts = {0};
  uint64_t pitch = 1;
  for (uint32_t dim = 0; dim < rank; ++dim) {
    const AscendC::SliceInfo& slice = slices[dim];
    const uint64_t extent = slice.shapeValue ? slice.shapeValue : ShapeOf(tensor).shape[dim];
    call.RequireRange("burstLen", slice.burstLen, 1, dim == 0 ? UINT16_MAX : 1);
    call.RequireRange("endIndex", slice.endIndex, slice.startIndex,
                      static_cast<int64_t>(extent) - 1);
    const uint64_t burst =
        dim == 0 ? slice.burstLen * kBlockBytes / BytesPerElement(tensor.dtype) : 1;
    const uint64_t step = burst + slice.stride, span = slice.endIndex - slice.startIndex + 1;
    call.Require((span + slice.stride) % step == 0, "dimension ", dim,
                 " of a slice does not end with a whole burst");
    call.Require(starts.size() * ((span + slice.stride) / step) <= call.arch.ub_bytes / kBlockBytes,
                 "the slice is larger than UB");
    std::vector<uint64_t> more;
    for (uint64_t at = slice.startIndex; at <= slice.endIndex; at += step) {
      for (const uint64_t start : starts) more.push_back(start + at * pitch);
    }
    starts = std::move(more);
    pitch *= extent;
  }
  return starts;
}

}  // namespace

void CopyFromNz(const TensorRef& dst, const TensorRef& src, const AscendC::Nz2NdParamsFull& params,
                Site site) {
  Call call("DataCopy", site);
  call.RequirePlace({"src", src}, {Buffer::UB});
  if (!call.RunsOnVector(PIPE_MTE3)) return;
  call.RequireDType(src.dtype, k16And32BitTypes);
  call.RequireRange("ndNum", params.ndNum, 0, 4095);
  call.RequireRange("nValue", params.nValue, 1, 8192);
  call.RequireRange("dValue", params.dValue, 1, 8192);
  call.RequireRange("srcNStride", params.srcNStride, 0, 4096);
  call.RequireRange("dstDStride", params.dstDStride, kFractalRows, UINT16_MAX);
  call.Require(params.dValue % kFractalRows == 0, "dValue is ", params.dValue,
               ", not a multiple of 16");
  for (uint64_t matrix = 0; matrix < params.ndNum; ++matrix) {
    for (uint64_t column = 0; column < params.dValue; column += kFractalRows) {
      CopyRows(Advanced(dst, matrix * params.dstNdMatrixStride + column), params.dstDStride,
               Advanced(src, matrix * params.srcNdMatrixStride * 256 + column * params.srcNStride),
               kFractalRows, params.nValue, kFractalRows, site);
    }
  }
}

void CopySlices(const TensorRef& dst, const TensorRef& src, const AscendC::SliceInfo* dst_slices,
                const AscendC::SliceInfo* src_slices, uint32_t rank, Site site) {
  Call call("DataCopy", site);
  call.RequireBuffer({"dst", dst}, {src.buffer == Buffer::GM ? Buffer::UB : Buffer::GM});
  if (!call.RunsOnVector(dst.buffer == Buffer::GM ? PIPE_MTE3 : PIPE_MTE2)) return;
  call.RequireDType(src.dtype, kTypesTo64Bits);
  call.RequireRange("dimValue", rank, 1, 8);
  const auto to = BurstStarts(call, dst, dst_slices, rank),
             from = BurstStarts(call, src, src_slices, rank);
  call.Require(to.size() == from.size() && dst_slices[0].burstLen == src_slices[0].burstLen,
               "the two slices must have as many bursts, of one length");
  const uint64_t elems = src_slices[0].burstLen * kBlockBytes / BytesPerElement(src.dtype);
  for (size_t i = 0; i < to.size(); ++i)
    CopyElements(Advanced(dst, to[i]), Advanced(src, from[i]), elems, site);
}

void FillGlobal(const TensorRef& dst, uint64_t count, uint64_t bits, bool ends_with_barrier,
                Site site) {
  Call call(ends_with_barrier ? "Fill" : "InitOutput", site);
  if (!call.RunsOnVector(PIPE_MTE3)) return;
  call.RequireDType(dst.dtype, k16And32BitTypes);
  TensorRef stack = FreeUb(site);
  stack.dtype = dst.dtype;
  const uint64_t most_bytes = UINT8_MAX * (ends_with_barrier ? kRepeatBytes : kBlockBytes);
  const uint64_t step = std::min(stack.end - stack.begin, most_bytes) / BytesPerElement(dst.dtype);
  if (step == 0) call.Fail(FindingKind::kCapacity, "this needs some UB that the TPipe has left");
  Elementwise({"Duplicate", VectorOp::kDuplicate, &stack, nullptr, nullptr, bits},
              Lanes::Count(step), site);
  Fence("SetFlag", AscendC::HardEvent::V_MTE3, site);
  for (uint64_t done = 0; done < count; done += step) {
    const uint64_t elems = std::min(step, count - done);
    CopyRows(Advanced(dst, done), elems, stack, RoundUp(elems, kBlockBytes), 1, elems, site);
  }
  if (ends_with_barrier) Barrier(PIPE_MTE3, site);
}

}  // namespace ascend_sim
