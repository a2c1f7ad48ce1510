// The kernels of the two public convolutions.
#include "cpu/kernel.h"
#include "cpu/memory.h"
#include "ops/convolution/cpu/conv.h"
#include "ops/convolution/cpu/terms.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {
namespace {

template <typename Definition>
bool Compute(const Definition& checked, const Outputs& outputs, int threads) {
  if (!IsFloatType(checked.x.dtype)) return false;
  ConvCall call = CallOf(checked, outputs[0], threads);
  const std::vector<float> arrays = FillEpilogue(call, FilterValues::Of(checked.bias));
  AdviseHugePages(call.out, outputs[0].Elems() * outputs[0].elem_bytes);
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

ASCEND_OPS_CPU_KERNEL(ops::Conv2d::kName, ops::Conv2d, Plain);
ASCEND_OPS_CPU_KERNEL("plan of conv2d", ops::Conv2d, PlainPlan);
ASCEND_OPS_CPU_KERNEL(ops::Conv2dMaxPool::kName, ops::Conv2dMaxPool, Pooled);
ASCEND_OPS_CPU_KERNEL("plan of fused_conv2d_maxpool", ops::Conv2dMaxPool, PooledPlan);

}  // namespace
}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
