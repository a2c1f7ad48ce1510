#include "bindings/aclnn/descriptors.h"

#include <memory>

#include "aclnn_ascend_ops.h"
#include "core/arithmetic.h"

namespace ascend_ops {
namespace {

static_assert(kMaxRank == ASCEND_OPS_MAX_RANK);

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

}  // namespace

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
                      const std::vector<TensorView>& others, bool may_be_left_out) {
  if (out == nullptr && may_be_left_out && result.sizes == Sizes{0}) {
    return {"out", result.dtype, ElemBytes(result.dtype), result.sizes, {1}, {}};
  }
  TensorView view = ReadTensor(out, "out");
  RequireHolds(view, result);
  RequireContiguousAndApart(view, others);
  return view;
}

}  // namespace ascend_ops
