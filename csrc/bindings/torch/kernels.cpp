// Gives every operator under torch.ops.ascend_ops its kernels for torch_npu's tensors.
//
// torch_npu's EXEC_NPU_CMD ignores the first stage's status or runs it in the queue, and finds
// operators only through a variable read at start-up. So we link both stages, check the first on
// the calling thread and queue only the second, which keeps task-queue order without draining it.
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/empty.h>
#include <c10/core/DeviceGuard.h>
#include <c10/core/GradMode.h>
#include <torch/library.h>

#include <algorithm>

#include "bindings/torch/call.h"
#include "bindings/torch/op_plugin.h"
#include "private/ascend_ops_chain.h"

namespace ascend_ops::npu {
namespace {

void Check(aclnnStatus status) {
  TORCH_CHECK_NOT_IMPLEMENTED(status != ACL_ERROR_UNSUPPORTED_DATA_TYPE,
                              aclnnAscendOpsGetLastError());
  TORCH_CHECK(status == 0, aclnnAscendOpsGetLastError());
}

// A boxed dtype is an int, which only the schema tells apart.
bool IsDType(const c10::Argument& parameter) {
  const c10::TypePtr& type = parameter.real_type();
  const auto* optional = type->castRaw<c10::OptionalType>();
  return (optional ? optional->getElementType() : type)->kind() == c10::ScalarTypeType::Kind;
}

// `first_stage` takes the places for the workspace's size and the executor.
template <typename FirstStage>
void Launch(at::Device device, const FirstStage& first_stage) {
  // This also makes the stream's share of the cores the one that the planner sees.
  const aclrtStream stream = op_plugin::CurrentStream();
  uint64_t workspace_bytes = 0;
  aclOpExecutor* planned = nullptr;
  Check(first_stage(&workspace_bytes, &planned));
  // Freed here if the second stage never runs: no memory, or a queue that has failed.
  using Executor = std::unique_ptr<aclOpExecutor, decltype(&aclnnAscendOpsDestroyExecutor)>;
  const auto executor = std::make_shared<Executor>(planned, aclnnAscendOpsDestroyExecutor);

  // The allocator hands a freed block only to later work on the same stream. So the workspace must
  // live until the launch is in the queue, or another thread's work could get in front, and no
  // longer.
  const at::Tensor workspace = workspace_bytes ? at::empty(static_cast<int64_t>(workspace_bytes),
                                                           at::device(device).dtype(at::kByte))
                                               : at::Tensor();
  void* address = workspace_bytes ? workspace.mutable_data_ptr() : nullptr;
  op_plugin::Enqueue(aclnnAscendOpsExecutorLabel(planned), stream, [=] {
    Check(aclnnAscendOpsCall(address, workspace_bytes, executor->release(), stream));
    return 0;
  });
}

void Launch(const char* name, const Call& call, const std::vector<aclTensor*>& outs) {
  Launch(call.first().device(), [&](uint64_t* workspace_bytes, aclOpExecutor** executor) {
    return aclnnAscendOpsCallGetWorkspaceSize(name, call.arguments.data(), call.arguments.size(),
                                              outs.data(), outs.size(), workspace_bytes, executor);
  });
}

at::Tensor Copy(const at::Tensor& view) {
  Call call("transpose");
  call.Add("x", view);
  for (const char* dim : {"dim0", "dim1"}) call.Add(dim, 0);
  const at::Tensor out = at::empty(view.sizes(), view.options());
  Launch("transpose", call, {call.Describe(out)});
  return out;
}

// The results are new and contiguous.
void Run(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const c10::FunctionSchema& schema = op.schema();
  const char* name = schema.name().c_str() + schema.name().rfind(':') + 1;
  const size_t count = schema.arguments().size();
  Call call(name);
  for (size_t i = 0; i < count; ++i) {
    const c10::Argument& parameter = schema.arguments()[i];
    const c10::IValue& value = torch::jit::peek(*stack, i, count);
    if (value.isInt() && IsDType(parameter)) {
      call.AddDType(parameter.name().c_str(), value.toScalarType());
    } else {
      call.Add(parameter.name().c_str(), value);
    }
  }
  std::vector<aclnnAscendOpsResult> results(schema.returns().size());
  Check(aclnnAscendOpsCallInferShape(name, call.arguments.data(), count, results.data(),
                                     results.size()));

  const c10::DeviceGuard guard(call.first().device());
  call.UndoInternalFormats(Copy);
  std::vector<at::Tensor> outs;
  std::vector<aclTensor*> descriptors;
  for (const auto& [shape, dtype] : results) {
    outs.push_back(at::empty(at::IntArrayRef(shape.dims, shape.rank),
                             call.first().options().dtype(call.ScalarTypeOf(dtype))));
    descriptors.push_back(call.Describe(outs.back()));
  }
  Launch(name, call, descriptors);
  torch::jit::drop(*stack, count);
  stack->insert(stack->end(), outs.begin(), outs.end());
}

aclnnAscendOpsSlot SlotOf(const at::Tensor& tensor, at::Device device) {
  TORCH_CHECK(tensor.device() == device, "chain: every tensor must be on ", device, ", got ",
              tensor.device());
  if (tensor.numel() == 0) return {nullptr, 0};
  int64_t elems = 1;
  for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
    elems += (tensor.size(dim) - 1) * tensor.stride(dim);
  }
  return {const_cast<void*>(tensor.const_data_ptr()), elems * tensor.element_size()};
}

void RunChain(c10::string_view text, at::TensorList inputs, at::TensorList outputs) {
  const at::Device device = outputs.at(0).device();
  const c10::DeviceGuard guard(device);
  std::vector<at::Tensor> copies;  // which must live until the launches are in the queue
  std::vector<aclnnAscendOpsSlot> slots;
  for (const at::Tensor& input : inputs) {
    slots.push_back(SlotOf(input, device));
    if (input.numel() == 0 || HasPlainFormat(input)) continue;
    slots.back() =
        SlotOf(copies.emplace_back(InPlainFormat(input, "chain: an input", Copy)), device);
  }
  for (const at::Tensor& output : outputs) {
    slots.push_back(SlotOf(output, device));
    TORCH_CHECK(output.is_non_overlapping_and_dense() && HasPlainFormat(output),
                "chain: an output must be dense and in a plain format, got strides ",
                output.strides());
  }
  Launch(device, [&](uint64_t* workspace_bytes, aclOpExecutor** executor) {
    return aclnnAscendOpsChainGetWorkspaceSize(std::string(text).c_str(), slots.data(),
                                               slots.size(), inputs.size(), workspace_bytes,
                                               executor);
  });
}

bool NeedsDerivative(const c10::IValue& argument) {
  if (!argument.isTensor() || !argument.toTensor().defined()) return false;
  const at::Tensor& tensor = argument.toTensor();
  return (c10::GradMode::is_enabled() && tensor.requires_grad()) || tensor._fw_grad(0).defined();
}

// The derivatives are written in Python. A call that needs none stays out of it, which saves about
// a third of its time on the host.
void Autograd(const c10::OperatorHandle& op, c10::DispatchKeySet keys, torch::jit::Stack* stack) {
  if (std::any_of(stack->end() - op.schema().arguments().size(), stack->end(), NeedsDerivative)) {
    return op.callBoxedForDispatchKey(c10::DispatchKey::Autograd, *stack);
  }
  const at::AutoDispatchBelowAutograd below_autograd;
  op.redispatchBoxed(keys & c10::after_autograd_keyset, stack);
}

}  // namespace

// For ascend_ops/_backends/chain.py alone.
TORCH_LIBRARY(ascend_ops_private, library) {
  library.def("chain(str text, Tensor[] inputs, Tensor(a!)[] outputs) -> ()");
  library.impl("chain", c10::DispatchKey::PrivateUse1, TORCH_FN(RunChain));
  library.impl("chain", c10::DispatchKey::AutogradPrivateUse1,
               torch::CppFunction::makeFallthrough());
}

TORCH_LIBRARY_FRAGMENT(ascend_ops, library) {
  for (const c10::OperatorName& op : c10::Dispatcher::singleton().getAllOpNames()) {
    if (op.getNamespace() != "ascend_ops") continue;
    const std::string name = c10::toString(op);
    library.impl(name.c_str(), torch::dispatch(c10::DispatchKey::PrivateUse1,
                                               torch::CppFunction::makeFromBoxedFunction<&Run>()));
    library.impl(name.c_str(),
                 torch::dispatch(c10::DispatchKey::AutogradPrivateUse1,
                                 torch::CppFunction::makeFromBoxedFunction<&Autograd>()));
  }
}

}  // namespace ascend_ops::npu
