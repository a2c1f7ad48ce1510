// Words the parameters of an entry point with a fixed signature as a call of any operator.
#pragma once

#include <vector>

#include "aclnn/opdev/common_types.h"
#include "aclnn_ascend_ops.h"
#include "bindings/aclnn/report.h"
#include "core/activation.h"
#include "core/status.h"

// Every second stage is the same.
#define ASCEND_OPS_SECOND_STAGE(name)                                                   \
  aclnnStatus name(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,    \
                   aclrtStream stream) {                                                \
    return ascend_ops::ReportedSecondStage(workspace, workspaceSize, executor, stream); \
  }

namespace ascend_ops {

class NamedCall {
 public:
  explicit NamedCall(const char* name) : name_(name) {}

  NamedCall& Tensor(const char* name, const aclTensor* tensor) {
    Add(name, ASCEND_OPS_ARGUMENT_TENSOR).tensor = tensor;
    return *this;
  }
  NamedCall& Bool(const char* name, bool value) {
    Add(name, ASCEND_OPS_ARGUMENT_BOOL).integer = value;
    return *this;
  }
  NamedCall& Int(const char* name, int64_t value) {
    Add(name, ASCEND_OPS_ARGUMENT_INT).integer = value;
    return *this;
  }
  NamedCall& Real(const char* name, double value) {
    Add(name, ASCEND_OPS_ARGUMENT_REAL).real = value;
    return *this;
  }
  NamedCall& Text(const char* name, const char* text) {
    Add(name, ASCEND_OPS_ARGUMENT_TEXT).text = text;
    return *this;
  }
  NamedCall& Ints(const char* name, const int64_t* values, uint64_t count) {
    aclnnAscendOpsArgument& argument = Add(name, ASCEND_OPS_ARGUMENT_INTS);
    argument.integers = values;
    argument.count = count;
    return *this;
  }
  // CANN has no C function that reads an array's values.
  NamedCall& Ints(const char* name, const aclIntArray* values) {
    return values ? Ints(name, values->GetData(), values->Size()) : Missing(name);
  }
  // A value of the enum `type`, whose enumerators stand for `names`.
  template <size_t kCount>
  NamedCall& Code(const char* name, int64_t code, const char* type,
                  const char* const (&names)[kCount]) {
    if (static_cast<uint64_t>(code) < kCount) return Text(name, names[code]);
    return Failing({kBadArgument, ascend_ops::Text(name, " must be an ", type, ", got ", code)});
  }
  NamedCall& ActivationCode(int64_t code) {
    return Code("activation", code, "aclnnAscendOpsActivation", kActivationNames);
  }
  NamedCall& Pool(const aclIntArray* size, const aclIntArray* stride, const aclIntArray* padding,
                  bool ceil_mode) {
    return Ints("pool", size)
        .Ints("pool_stride", stride)
        .Ints("pool_padding", padding)
        .Bool("ceil_mode", ceil_mode);
  }
  // For operators whose result has the dtype that the caller gives `out`.
  NamedCall& DTypeOf(const aclTensor* out) {
    aclDataType dtype = ACL_DT_UNDEFINED;
    if (out && aclGetDataType(out, &dtype) == 0) {
      Add("out_dtype", ASCEND_OPS_ARGUMENT_DTYPE).dtype = dtype;
    }
    return *this;
  }
  NamedCall& Failing(Failure failure) {
    failure_ = std::move(failure);
    return *this;
  }
  NamedCall& Missing(const char* name) {
    return Failing({kNullArgument, ascend_ops::Text(name, " must not be null")});
  }

  aclnnStatus InferShape(aclnnAscendOpsShape* shape) {
    if (shape == nullptr) Missing("shape");
    aclnnAscendOpsResult result;
    const aclnnStatus status = InferResults(&result, 1);
    if (status == kSuccess) *shape = result.shape;
    return status;
  }

  aclnnStatus InferResults(aclnnAscendOpsResult* results, uint64_t count) const {
    if (failure_.status) return Reported(Record(name_, failure_));
    return Documented(
        aclnnAscendOpsCallInferShape(name_, arguments_.data(), arguments_.size(), results, count));
  }

  aclnnStatus Plan(aclTensor* out, uint64_t* workspace_bytes, aclOpExecutor** executor) const {
    return Plan(&out, 1, workspace_bytes, executor);
  }

  aclnnStatus Plan(aclTensor* const* outs, uint64_t count, uint64_t* workspace_bytes,
                   aclOpExecutor** executor) const {
    if (failure_.status) {
      if (workspace_bytes) *workspace_bytes = 0;
      if (executor) *executor = nullptr;
      return Reported(Record(name_, failure_));
    }
    return Documented(aclnnAscendOpsCallGetWorkspaceSize(
        name_, arguments_.data(), arguments_.size(), outs, count, workspace_bytes, executor));
  }

 private:
  // These entry points have three codes of failure.
  static aclnnStatus Documented(Status status) {
    return Reported(status == kUnsupportedDType ? kBadArgument
                    : status == kOutOfMemory    ? kRuntimeFailure
                                                : status);
  }

  aclnnAscendOpsArgument& Add(const char* name, aclnnAscendOpsArgumentKind kind) {
    aclnnAscendOpsArgument& argument = arguments_.emplace_back();
    argument.name = name;
    argument.kind = kind;
    return argument;
  }

  const char* name_;
  std::vector<aclnnAscendOpsArgument> arguments_;
  Failure failure_ = {kSuccess, {}};
};

}  // namespace ascend_ops
