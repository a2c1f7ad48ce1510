// The two stages of any operator. Every other entry point leads here.
#include <memory>

#include "aclnn_ascend_ops.h"
#include "ascend/host/operators.h"
#include "bindings/aclnn/descriptors.h"
#include "bindings/aclnn/planned.h"
#include "core/arithmetic.h"

using namespace ascend_ops;

namespace {

const char* NameOr(const char* name) { return name ? name : "aclnnAscendOpsCall"; }

// Also lists the tensors among the arguments.
AcceptedCall Accept(const AscendOperator& op, const aclnnAscendOpsArgument* arguments,
                    uint64_t argument_count, uint64_t result_count,
                    std::vector<TensorView>& tensors) {
  const Arguments::TensorReader read = [&](const void* tensor, const char* name) {
    return tensors.emplace_back(ReadTensor(static_cast<const aclTensor*>(tensor), name));
  };
  AcceptedCall call = op.accept({arguments, argument_count, read});
  if (result_count != call.results.size()) {
    Refuse("the count of outputs must be ", call.results.size(), ", got ", result_count);
  }
  for (const Result& result : call.results) {
    if (result.sizes.size() > ASCEND_OPS_MAX_RANK) Refuse("the result has too many dimensions");
    int64_t bytes = ElemBytes(result.dtype);
    if (std::count(result.sizes.begin(), result.sizes.end(), 0) > 0) continue;
    for (const int64_t size : result.sizes) bytes = CheckedProduct({bytes, size}, "the result");
  }
  return call;
}

}  // namespace

aclnnStatus aclnnAscendOpsCallInferShape(const char* name, const aclnnAscendOpsArgument* arguments,
                                         uint64_t argumentCount, aclnnAscendOpsResult* results,
                                         uint64_t resultCount) {
  return Guarded(NameOr(name), [&] {
    std::vector<TensorView> tensors;
    const AscendOperator& op = AscendOperator::Named(name);
    aclnnAscendOpsResult* next = &NotNull(results, "results");
    for (const Result& result :
         Accept(op, arguments, argumentCount, resultCount, tensors).results) {
      next->shape.rank = result.sizes.size();
      std::copy(result.sizes.begin(), result.sizes.end(), next->shape.dims);
      next++->dtype = static_cast<aclDataType>(result.dtype);
    }
  });
}

aclnnStatus aclnnAscendOpsCallGetWorkspaceSize(const char* name,
                                               const aclnnAscendOpsArgument* arguments,
                                               uint64_t argumentCount, aclTensor* const* outs,
                                               uint64_t outCount, uint64_t* workspaceSize,
                                               aclOpExecutor** executor) {
  return Guarded(NameOr(name), [&] {
    NotNull(executor, "executor") = nullptr;
    NotNull(workspaceSize, "workspaceSize") = 0;
    const AscendOperator& op = AscendOperator::Named(name);
    const auto plan = std::make_shared<Executor>();
    std::vector<TensorView> tensors;
    const AcceptedCall call = Accept(op, arguments, argumentCount, outCount, tensors);
    aclTensor* const* next = &NotNull(outs, "outs");
    for (const Result& result : call.results) {
      tensors.push_back(ReadOutput(*next++, result, tensors, outCount > 1));
    }
    const Outputs outputs(tensors.end() - outCount, tensors.end());
    if (std::any_of(outputs.begin(), outputs.end(), std::mem_fn(&TensorView::Elems))) {
      plan->BeginStep(0);
      call.plan(*plan, outputs);
    }
    *workspaceSize = plan->workspace_bytes();
    *executor = (new Planned{op.name, op.label, plan})->handle();
  });
}

aclnnStatus aclnnAscendOpsCall(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                               aclrtStream stream) {
  const std::unique_ptr<Planned> planned(Planned::From(executor));
  return Guarded(NameOr(planned ? planned->name : nullptr), [&] {
    const LaunchMemory memory{static_cast<uint8_t*>(workspace),
                              NotNull(planned.get(), "executor").slots};
    planned->executor->Run(memory, workspaceSize, stream);
  });
}

const char* aclnnAscendOpsGetLastError(void) { return LastError().c_str(); }

const char* aclnnAscendOpsDescribePlan(aclOpExecutor* executor) {
  Planned* planned = Planned::From(executor);
  if (planned == nullptr) return "";
  if (planned->description.empty()) planned->description = planned->executor->Describe();
  return planned->description.c_str();
}

const char* aclnnAscendOpsExecutorLabel(aclOpExecutor* executor) {
  return executor ? Planned::From(executor)->label : "";
}

void aclnnAscendOpsDestroyExecutor(aclOpExecutor* executor) { delete Planned::From(executor); }
