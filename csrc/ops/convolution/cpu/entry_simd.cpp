// The kernels of the convolutions' forward operators.
#include "cpu/kernel.h"
#include "cpu/memory.h"
#include "ops/convolution/cpu/choose.h"
#include "ops/convolution/cpu/conv.h"
#include "ops/convolution/cpu/terms.h"
#include "ops/convolution/training.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {
namespace {

template <typename Definition>
bool Compute(const Definition& checked, const Outputs& outputs, int threads) {
  if (!IsFloatType(checked.x.dtype)) return false;
  ConvCall call = CallOf(checked, outputs[0], threads);
  if constexpr (std::is_same_v<Definition, ops::Conv2dWithChoices>) {
    if (checked.Codes() > INT32_MAX) return false;
    const auto data = [](const TensorView& x) { return x.Elems() ? x.address.Resolve() : nullptr; };
    call.kept = {data(outputs[1]), outputs[1].elem_bytes,
                 reinterpret_cast<float*>(data(outputs[2]))};
    call.problem.chooses = call.kept.choices || call.kept.sums;
    if (checked.Places() > Doubts::kMostPlaces) call.problem.largest_tile = 0;
  }
  const std::vector<float> arrays = FillEpilogue(call, FilterValues::Of(checked.bias));
  for (const TensorView& out : outputs)
    AdviseHugePages(out.address.Resolve(), out.Elems() * out.elem_bytes);
  RunConvolution(call);
  return true;
}

// For tests: leaves the plan, as JSON, where an error's message would be.
template <typename Definition>
bool ShowPlan(const Definition& call, const Outputs& outputs, int threads) {
  LastError() = DescribeConvolution(CallOf(call, outputs[0], threads));
  return true;
}

constexpr auto Plain = Compute<ops::Conv2d>, PlainPlan = ShowPlan<ops::Conv2d>;
constexpr auto Pooled = Compute<ops::Conv2dMaxPool>, PooledPlan = ShowPlan<ops::Conv2dMaxPool>;
constexpr auto Chosen = Compute<ops::Conv2dWithChoices>;

ASCEND_OPS_CPU_KERNEL(ops::Conv2dWithChoices::kName, ops::Conv2dWithChoices, Chosen);
ASCEND_OPS_CPU_KERNEL(ops::Conv2d::kName, ops::Conv2d, Plain);
ASCEND_OPS_CPU_KERNEL("plan of conv2d", ops::Conv2d, PlainPlan);
ASCEND_OPS_CPU_KERNEL(ops::Conv2dMaxPool::kName, ops::Conv2dMaxPool, Pooled);
ASCEND_OPS_CPU_KERNEL("plan of fused_conv2d_maxpool", ops::Conv2dMaxPool, PooledPlan);

}  // namespace
}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
