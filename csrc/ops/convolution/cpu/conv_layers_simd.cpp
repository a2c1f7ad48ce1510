// The steps of a chain in which channels mix: convolutions of every kind, and linear layers.
#include "ops/convolution/cpu/conv.h"
#include "ops/convolution/cpu/frozen.h"
#include "ops/convolution/cpu/terms.h"
#include "ops/convolution/layers.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {
namespace {

struct CpuConvLayer : ops::ConvLayer {
  using ConvLayer::ConvLayer;

  // Unless 0, the weights never change, and this number is theirs alone.
  int64_t frozen = Int("frozen", 0);
};

LayerRun PlanConvolution(const CpuConvLayer& layer, const TensorView& out, FrozenStore& store) {
  if (!IsFloatType(layer.x.dtype) || layer.filters != 0) {
    Refuse("weight must be plain float16, bfloat16 or float32 on the CPU");
  }
  // Each group of a layer that spreads is a convolution of all of x.
  const int64_t count = layer.spread[0] * layer.spread[1];
  std::vector<PlannedCall> parts(count, PlannedCall(layer, out));
  for (int64_t i = 0; i < count; ++i) {
    ConvCall& call = parts[i].call;
    ConvProblem& problem = call.problem;
    problem.groups /= count;
    problem.frozen = layer.frozen != 0;
    if (problem.frozen) call.frozen = store.Get<FrozenFilters>(layer.frozen, i);
    SpreadOut(call, layer.spread, i);
    const int64_t first = i * problem.filters();
    call.weight =
        static_cast<const char*>(call.weight) + first * problem.weight.image * layer.x.elem_bytes;
    if (FilterValues& bias = parts[i].bias; bias.data) {
      bias.data =
          static_cast<const char*>(bias.data) + first * bias.stride * layer.bias->elem_bytes;
    }
  }
  return [parts = std::move(parts)](const ChainRun& run) {
    for (const PlannedCall& part : parts) part.With(run, RunConvolution);
  };
}

ASCEND_OPS_CPU_LAYER(CpuConvLayer, /*writes_views=*/true, PlanConvolution);

}  // namespace
}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
