// Checks the views that callers describe.
#pragma once

#include "core/definition.h"

namespace ascend_ops {

inline constexpr int64_t kMaxRank = 64;

// Checks a view's dtype, sizes and strides, and returns the bytes that it spans. It also sets
// `elem_bytes`, and gives dimensions of size 1 the stride 0.
int64_t CheckLayout(TensorView& view, int64_t offset);

void RequireHolds(const TensorView& out, const Result& result);
void RequireContiguousAndApart(const TensorView& out, const std::vector<TensorView>& others);

}  // namespace ascend_ops
