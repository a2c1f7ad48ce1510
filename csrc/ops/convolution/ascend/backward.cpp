// The launches of conv2d_backward, each of which is left out unless a wanted gradient needs it:
//
//   grad -> route.h -> the sums' gradient -+-> convolutions with the turned weight -> x's gradient
//   x, weight -> packing ------------------+-> products with x -> their sum -> the weight's
#include "ops/convolution/ascend/backward.h"

#include "ascend/host/costs.h"
#include "ops/convolution/ascend/route.h"

namespace ascend_ops {
namespace {

ConvCall WithoutEnding(const ops::Convolution& call, const TensorView& out) {
  ConvCall plain = {call, out};
  plain.activation = Activation::kNone;
  plain.pool = plain.pool_stride = {1, 1};
  plain.pool_padding = {0, 0};
  plain.pooled_sizes = plain.conv_sizes;
  return plain;
}

std::string Describe(const BackwardPackTiling& pack) {
  return Text("backward_pack: ", pack.x.x_items, " parts of x and ", pack.weight.weight_items,
              " of the turned weight on ", pack.x.cores, " vector cores",
              pack.x.fold.filter_rows > 1 ? "\n  the filter's rows become channels" : "",
              pack.cleared_bytes > 0
                  ? Text("\n  clears ", pack.cleared_bytes, " bytes for the gradient of x")
                  : "");
}

void AddPack(Executor& executor, const BackwardPack& pack) {
  BackwardPackTiling tiling = pack.tiling;
  if (tiling.x.x_items + tiling.weight.weight_items == 0) return;
  const Chip& chip = executor.chip();
  const uint32_t clearing = VectorCoresFor(chip, tiling.cleared_bytes / CostsOf(chip).pack_rate);
  tiling.x.cores = tiling.weight.cores = std::max({tiling.x.cores, tiling.weight.cores, clearing});
  tiling.x.slot_bytes = tiling.weight.slot_bytes =
      std::max(tiling.x.slot_bytes, tiling.weight.slot_bytes);
  executor.Add([tiling] { return Describe(tiling); }, LaunchBackwardPack, tiling, pack.x,
               pack.weight, pack.packed_x, pack.turned_weight, pack.cleared);
}

}  // namespace

void AddConvBackward(Executor& executor, ops::Conv2dBackward call, const Outputs& outputs) {
  const TensorView grad = AddSumsGradient(executor, call, outputs);
  if (!call.wants_x && !call.wants_weight) return;
  const ConvCall forward = WithoutEnding(call, grad);
  const DeviceAddress any = call.weight.address;
  BackwardPack pack = {{}, any, any, any, any, any};
  pack.tiling.dtype = call.x.dtype;
  std::optional<InputGradient> of_x;
  std::optional<WeightGradient> of_weight;
  if (outputs[0].Elems() > 0) of_x.emplace(executor, forward, outputs[0], pack);
  if (call.wants_weight) of_weight.emplace(executor, forward, outputs[1], pack);
  AddPack(executor, pack);
  // In this order the packed x is still in L2 for its reader, and so is x's gradient for the next.
  if (of_weight) of_weight->Add(executor);
  if (of_x) of_x->Add(executor);
}

}  // namespace ascend_ops
