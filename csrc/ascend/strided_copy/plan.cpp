// Merges a view's dimensions, and searches tiles for two kernels. One estimate of HBM bytes, L2
// requests and issue time picks the kernel, the tile, the cores, and whether loads bypass L2.
//
// plane.asc wins for long rows that are contiguous on both sides, and for large transposes, where
// odd pitches avoid bank conflicts. A transposed tile's width is the length of its reads, and its
// height that of its writes. On A2 and A3 a read that starts inside a 512-byte line costs about one
// line more, so ragged matrices get wide tiles, until their short writes saturate L2. Once the
// tensors outgrow L2, a core's tiles follow the destination, so that no half-written line is
// evicted.
//
// gather.asc wins for short rows, steps, negative and zero strides, 8-byte elements and many small
// matrices. It moves blocks, as on A2 and A3 Gather takes 5 elements a cycle, which is slower than
// memory, and has no form for bytes, while Gatherb takes 84 bytes. It loads the memory that each
// part of a tile spans, with short gaps included and long ones skipped. Elements of 4 and 8 bytes
// move as 2-byte pieces. All tiles have one shape, so one table of offsets serves them, which each
// core computes while its first tile loads.
//
// The vendor's list of calls for static tensors on the 950 lacks TransDataTo5HD. We use it there
// all the same, as its code needs no TPipe.
#include "ascend/strided_copy/plan.h"

#include <variant>

#include "ascend/strided_copy/planners.h"

namespace ascend_ops {
namespace {

using Tiling = std::variant<PlaneTiling, GatherTiling>;

// The view in pieces of elements, of at most this size.
CopyView InPieces(int64_t most_bytes, const TensorView& src, int64_t align_bytes) {
  const int64_t piece_bytes = std::min(src.elem_bytes, most_bytes);
  const int64_t pieces = src.elem_bytes / piece_bytes;
  const Sizes dst_strides = ContiguousStrides(src.sizes);
  LoopNest loops;
  for (int64_t dim = 0; dim < src.rank(); ++dim) {
    loops.push_back({src.sizes[dim], {src.strides[dim] * pieces, dst_strides[dim] * pieces}});
  }
  loops.push_back({pieces, {1, 1}});
  return {Merged(loops), piece_bytes, align_bytes};
}

Tiling Plan(const TensorView& src, const Chip& chip) {
  const int64_t align_bytes =
      LineAlignment(reinterpret_cast<intptr_t>(src.address.base) + src.address.offset_bytes);
  Sizes key = {src.elem_bytes, align_bytes};
  key.insert(key.end(), src.sizes.begin(), src.sizes.end());
  key.insert(key.end(), src.strides.begin(), src.strides.end());
  return Remembered(std::move(key), chip, [&] {
    // TransDataTo5HD takes up to 4 bytes, and a gather is as fast with 2 as with more.
    const auto planes = PlanPlanes(InPieces(4, src, align_bytes), chip);
    const auto gather = PlanGather(InPieces(2, src, align_bytes), chip);
    return gather.cycles < planes.cycles ? Tiling(gather.plan) : Tiling(planes.plan);
  });
}

}  // namespace

void AddStridedCopy(Executor& executor, const TensorView& src, const DeviceAddress& dst) {
  const Tiling plan = Plan(src, executor.chip());
  const auto add = [&](auto launch, const auto* tiling) {
    if (tiling)
      executor.Add([t = *tiling] { return Describe(t); }, launch, *tiling, src.address, dst);
  };
  add(LaunchPlaneCopy, std::get_if<PlaneTiling>(&plan));
  add(LaunchGather, std::get_if<GatherTiling>(&plan));
}

TensorView CopyToWorkspace(Executor& executor, const TensorView& src, bool keep_expanded) {
  TensorView distinct = src;
  for (int64_t dim = 0; dim < src.rank(); ++dim) {
    if (keep_expanded && src.strides[dim] == 0) distinct.sizes[dim] = 1;
  }
  TensorView copy = src;
  copy.address = executor.Reserve(CheckedProduct({distinct.Elems(), src.elem_bytes}, src.name));
  copy.strides = ContiguousStrides(distinct.sizes);
  for (int64_t dim = 0; dim < src.rank(); ++dim) {
    if (distinct.sizes[dim] == 1) copy.strides[dim] = 0;
  }
  AddStridedCopy(executor, distinct, copy.address);
  return copy;
}

}  // namespace ascend_ops
