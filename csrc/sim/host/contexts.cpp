#include "sim/include/exe_graph/runtime/tiling_context.h"

namespace gert {

int64_t Shape::GetShapeSize() const {
  int64_t size = 1;
  for (size_t i = 0; i < rank_; ++i) {
    if (__builtin_mul_overflow(size, extents_[i], &size)) return kInvalidDimValue;
  }
  return size;
}

const AnchorInstanceInfo* ComputeNodeInfo::Side::Group(size_t ir_index) const {
  return ir_index < groups.size() ? &groups[ir_index] : nullptr;
}

Tensor* ComputeNodeInfo::Side::At(size_t index) const {
  return index < tensors.size() ? tensors[index] : nullptr;
}

Tensor* ComputeNodeInfo::Side::At(size_t ir_index, size_t relative_index) const {
  const AnchorInstanceInfo* group = Group(ir_index);
  const bool exists = group && relative_index < group->GetInstanceNum();
  return exists ? At(group->GetInstanceStart() + relative_index) : nullptr;
}

void* TilingData::Expand(size_t size) {
  if (size_ > capacity_ || size > capacity_ - size_) return nullptr;
  size_ += size;
  return data_ + size_ - size;
}

}  // namespace gert
