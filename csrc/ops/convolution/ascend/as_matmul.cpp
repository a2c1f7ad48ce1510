// A 1 x 1 convolution with an NCHW result is weight (K, C) times each image (C, H W), which matmul
// takes as they lie. That saves the launch that packs them.
#include "ascend/host/operators.h"
#include "ops/convolution/ascend/pitches.h"
#include "ops/convolution/ascend/plan.h"

namespace ascend_ops {
namespace {

TensorView WithJoinedPixels(TensorView view) {
  view.strides = {view.strides[0], view.strides[1], PitchesOf(view).col / view.elem_bytes};
  view.sizes = {view.sizes[0], view.sizes[1], view.sizes[2] * view.sizes[3]};
  return view;
}

}  // namespace

bool IsMatmul(const ConvCall& call) {
  const ConvCall::Pair one = {1, 1};
  const Sizes& weight = call.weight.sizes;
  const bool is_pointwise = weight[2] * weight[3] == 1 && call.stride == one && call.groups == 1 &&
                            call.padding == std::array<int64_t, 4>{};
  // matmul's bias goes with the columns, which would be the pixels, and it has no HF32.
  const bool ends_simply = !call.bias && !call.residual && call.activation <= Activation::kRelu &&
                           call.pool == one && call.pool_stride == one && !call.choices;
  const TensorView& x = call.x;
  const bool joins_pixels =
      x.sizes[2] * x.sizes[3] > 1 && PitchesOf(x).row == x.sizes[3] * PitchesOf(x).col;
  return is_pointwise && ends_simply && joins_pixels &&
         !(call.fast_math && call.x.dtype == DType::kFloat32);
}

void AddAsMatmul(Executor& executor, ConvCall call) {
  call.out.Unsqueeze(4);
  call.weight.sizes.resize(2);
  call.weight.strides.resize(2);
  const TensorView images = WithJoinedPixels(call.x);
  Arguments::Argument arguments[3] = {};
  arguments[0].name = "a";
  arguments[0].tensor = &call.weight;
  arguments[1].name = "b";
  arguments[1].tensor = &images;
  arguments[0].kind = arguments[1].kind = ASCEND_OPS_ARGUMENT_TENSOR;
  arguments[2].name = "activation";
  arguments[2].kind = ASCEND_OPS_ARGUMENT_TEXT;
  arguments[2].text = kActivationNames[static_cast<int>(call.activation)];
  const Arguments::TensorReader read = [](const void* view, const char*) {
    return *static_cast<const TensorView*>(view);
  };
  AscendOperator::Named("matmul")
      .accept({arguments, std::size(arguments), read})
      .plan(executor, {WithJoinedPixels(call.out)});
}

}  // namespace ascend_ops
