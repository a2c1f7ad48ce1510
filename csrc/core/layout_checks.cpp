#include "core/layout_checks.h"

#include "core/arithmetic.h"

namespace ascend_ops {
namespace {

// From the first element to the end of the last.
int64_t SpanBytes(const TensorView& view) {
  if (view.Elems() == 0) return 0;
  int64_t elems = 1;
  for (int64_t dim = 0; dim < view.rank(); ++dim) {
    elems += CheckedProduct({view.sizes[dim] - 1, view.strides[dim]}, view.name);
  }
  return CheckedProduct({elems, view.elem_bytes}, view.name);
}

bool Overlap(const TensorView& a, const TensorView& b) {
  const auto start = [](const TensorView& view) {
    return reinterpret_cast<uintptr_t>(view.address.base) + view.address.offset_bytes;
  };
  return std::max(start(a), start(b)) < std::min(start(a) + SpanBytes(a), start(b) + SpanBytes(b));
}

bool AnyNegative(const Sizes& values) {
  return std::any_of(values.begin(), values.end(), [](int64_t value) { return value < 0; });
}

}  // namespace

int64_t CheckLayout(TensorView& view, int64_t offset) {
  const char* name = view.name;
  view.elem_bytes = FactsOf(view.dtype, name).bytes;
  if (view.rank() > kMaxRank) {
    Refuse(name, " must have at most ", kMaxRank, " dimensions, got ", view.rank());
  }
  if (view.strides.size() != view.sizes.size() || AnyNegative(view.sizes) ||
      AnyNegative(view.strides) || offset < 0) {
    Refuse(name, " must have one stride per dimension and no negative size, stride or offset, got ",
           "shape ", view.sizes, ", strides ", view.strides, " and offset ", offset);
  }
  for (int64_t dim = 0; dim < view.rank(); ++dim) {
    CheckedProduct({view.sizes[dim]}, name);
    // Such a stride is never followed, so it may be anything; the planners multiply it.
    if (view.sizes[dim] == 1) view.strides[dim] = 0;
  }
  return SpanBytes(view);
}

void RequireHolds(const TensorView& out, const Result& result) {
  if (out.sizes != result.sizes) {
    Refuse("out must have shape ", result.sizes, ", got ", out.sizes);
  }
  if (out.dtype != result.dtype) {
    Refuse("out must have dtype ", FactsOf(result.dtype).name, ", got ", FactsOf(out.dtype).name);
  }
}

void RequireContiguousAndApart(const TensorView& out, const std::vector<TensorView>& others) {
  if (!out.IsContiguous()) Refuse("out must be contiguous, got strides ", out.strides);
  for (const TensorView& other : others) {
    if (Overlap(out, other)) Refuse("out must not overlap ", other.name);
  }
}

}  // namespace ascend_ops
