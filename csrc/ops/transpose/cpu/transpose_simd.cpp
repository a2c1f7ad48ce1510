#include "cpu/layer.h"
#include "cpu/strided_copy.h"
#include "ops/transpose/op.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {
namespace {

bool Transpose(const ops::Transpose& call, const Outputs& outputs, int threads) {
  if (call.x.elem_bytes > kWidestElemBytes) return false;
  StridedCopy(call.x, outputs[0].address.Resolve(), threads);
  return true;
}

LayerRun PlanTranspose(const ops::Transpose& call, const TensorView& out, FrozenStore&) {
  if (call.x.elem_bytes > kWidestElemBytes) Refuse("x must have elements of at most 8 bytes");
  return [planned = call.x, planned_out = out.address.Resolve()](const ChainRun& run) {
    TensorView x = planned;
    uint8_t* to = planned_out;
    run.Resolve(x.address.base);
    run.Resolve(to);
    StridedCopy(x, to, run.threads);
  };
}

ASCEND_OPS_CPU_KERNEL(ops::Transpose::kName, ops::Transpose, Transpose);
ASCEND_OPS_CPU_LAYER(ops::Transpose, /*writes_views=*/false, PlanTranspose);

}  // namespace
}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
