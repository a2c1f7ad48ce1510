#include "bindings/aclnn/descriptors.h"

#include <algorithm>
#include <memory>

#include "aclnn_ascend_ops.h"
#include "core/arithmetic.h"

namespace ascend_ops {
namespace {

template <typename Getter>
Sizes ReadSizes(const aclTensor* tensor, Getter getter, const char* call) {
  int64_t* values = nullptr;
  uint64_t count = 0;
  CheckRuntime(getter(tensor, &values, &count), call);
  const std::unique_ptr<int64_t[]> owner(values);
  return Sizes(values, values + count);
}

void RequirePlainFormat(const aclTensor* tensor, const char* name) {
  aclFormat format = ACL_FORMAT_ND;
  CheckRuntime(aclGetFormat(tensor, &format), "aclGetFormat");
  for (aclFormat plain :
       {ACL_FORMAT_ND, ACL_FORMAT_NCHW, ACL_FORMAT_NHWC, ACL_FORMAT_NCL, ACL_FORMAT_NCDHW}) {
    if (format == plain) return;
  }
  Refuse(name, " must be in a plain format such as ND or NCHW, got aclFormat ", format);
}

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
  if (view.rank() > ASCEND_OPS_MAX_RANK) {
    Refuse(name, " must have at most ", ASCEND_OPS_MAX_RANK, " dimensions, got ", view.rank());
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

TensorView ReadTensor(const aclTensor* tensor, const char* name) {
  NotNull(reinterpret_cast<const char*>(tensor), name);
  RequirePlainFormat(tensor, name);

  TensorView view{};
  view.name = name;
  aclDataType dtype = ACL_DT_UNDEFINED;
  CheckRuntime(aclGetDataType(tensor, &dtype), "aclGetDataType");
  view.dtype = static_cast<DType>(dtype);
  view.sizes = ReadSizes(tensor, aclGetViewShape, "aclGetViewShape");
  view.strides = ReadSizes(tensor, aclGetViewStrides, "aclGetViewStrides");
  int64_t offset_elems = 0;
  CheckRuntime(aclGetViewOffset(tensor, &offset_elems), "aclGetViewOffset");
  if (CheckLayout(view, offset_elems) > 0) {
    void* base = nullptr;
    CheckRuntime(aclGetRawTensorAddr(tensor, &base), "aclGetRawTensorAddr");
    if (base == nullptr) throw Failure{kNullArgument, Text(name, "'s data must not be null")};
    view.address = {static_cast<uint8_t*>(base),
                    CheckedProduct({offset_elems, view.elem_bytes}, name)};
  }
  return view;
}

TensorView ReadOutput(const aclTensor* out, const Result& result,
                      const std::vector<TensorView>& others) {
  TensorView view = ReadTensor(out, "out");
  RequireHolds(view, result);
  RequireContiguousAndApart(view, others);
  return view;
}

}  // namespace ascend_ops
