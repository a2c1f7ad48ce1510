#include "ops/strided_copy/plan.h"

#include <algorithm>

#include "aclnn/arithmetic.h"
#include "aclnn/loop_nest.h"
#include "ops/strided_copy/gather_plan.h"
#include "ops/strided_copy/plane_plan.h"

namespace ascend_ops {
namespace {

// The copy's loops over pieces of elements.
LoopNest LoopsOver(int64_t piece_bytes, const TensorView& src) {
  const int64_t pieces = src.elem_bytes / piece_bytes;
  const Sizes dst_strides = ContiguousStrides(src.sizes);
  LoopNest loops;
  for (int64_t dim = 0; dim < src.rank(); ++dim) {
    loops.push_back({src.sizes[dim], {src.strides[dim] * pieces, dst_strides[dim] * pieces}});
  }
  loops.push_back({pieces, {1, 1}});
  return Merged(loops);
}

template <typename Tiling>
void AddLaunch(Executor& executor, const Tiling& tiling,
               void (*launch)(const Tiling&, uint8_t*, uint8_t*, void*), const DeviceAddress& src,
               const DeviceAddress& dst) {
  executor.Add({[tiling] { return Describe(tiling); },
                [=](uint8_t* workspace, aclrtStream stream) {
                  launch(tiling, src.Resolve(workspace), dst.Resolve(workspace), stream);
                }});
}

}  // namespace

void AddStridedCopy(Executor& executor, const TensorView& src, const DeviceAddress& dst) {
  // TransDataTo5HD takes up to 4 bytes, and a gather is as fast with 2 as with more.
  const int64_t plane_bytes = std::min<int64_t>(src.elem_bytes, 4);
  const int64_t gather_bytes = std::min<int64_t>(src.elem_bytes, 2);
  if (const auto tiling = PlanPlanes(LoopsOver(plane_bytes, src), plane_bytes, executor.chip())) {
    AddLaunch(executor, *tiling, LaunchStridedCopy, src.address, dst);
  } else {
    AddLaunch(executor, PlanGather(LoopsOver(gather_bytes, src), gather_bytes, executor.chip()),
              LaunchGather, src.address, dst);
  }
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
