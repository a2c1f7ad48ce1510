// What the Ascend kernels of the convolutions and the layers can take.
#include "ascend/host/operators.h"
#include "ops/convolution/ascend/backward.h"
#include "ops/convolution/ascend/pitches.h"
#include "ops/convolution/ascend/plan.h"
#include "ops/convolution/layers.h"
#include "ops/convolution/training.h"

namespace ascend_ops {
namespace {

// The widths of Load3D's fields.
constexpr int64_t kMaxFilter = 255;
constexpr int64_t kMaxStride = 63;
constexpr int64_t kMaxDilation = 255;

template <typename Definition>
void CheckLimits(const Definition& call, const Results&) {
  const auto require_at_most = [](const char* name, const ConvCall::Pair& values, int64_t most) {
    ConvCall::RequireInRange(name, values, 1, most, " on an NPU");
  };
  RequireDType("x", call.x.dtype, kFloatDTypes);
  require_at_most("stride", call.stride, kMaxStride);
  require_at_most("dilation", call.dilation, kMaxDilation);
  require_at_most("pool", call.pool, kMaxPoolPixels);
  require_at_most("pool_stride", call.pool_stride, INT32_MAX);
  require_at_most("weight's height and width", {call.weight.sizes[2], call.weight.sizes[3]},
                  kMaxFilter);
  if (call.pool[0] * call.pool[1] > kMaxPoolPixels) {
    Refuse("pool must cover at most ", kMaxPoolPixels, " pixels on an NPU, got ",
           Sizes{call.pool[0], call.pool[1]});
  }
}

bool IsGlobal(const ops::AverageLayer& call) {
  return call.padding == std::array<int64_t, 4>{} && call.weight.sizes[2] == call.x.sizes[2] &&
         call.weight.sizes[3] == call.x.sizes[3];
}

void CheckAverage(const ops::AverageLayer& call, const Results& results) {
  IsGlobal(call) ? RequireDType("x", call.x.dtype, kFloatDTypes) : CheckLimits(call, results);
}

template <typename Definition>
void AddOperator(Executor& executor, Definition call, const Outputs& outputs) {
  ConvCall whole = {std::move(call), outputs[0]};
  if constexpr (std::is_same_v<Definition, ops::Conv2dWithChoices>) {
    if (outputs[1].Elems() > 0) whole.choices = outputs[1];
    if (outputs[2].Elems() > 0) whole.sums = outputs[2];
  }
  (IsMatmul(whole) ? AddAsMatmul : AddConvolution)(executor, std::move(whole));
}

void AddConvLayer(Executor& executor, ops::ConvLayer call, const Outputs& outputs) {
  const int64_t packed_rows = call.filters > 0 ? call.folded_rows : 0;
  AddConvolution(executor, {call, outputs[0], packed_rows, {}, call.spread, call.scratch_bytes});
}

void AddChannelLayer(Executor& executor, ops::ChannelLayer call, const Outputs& outputs) {
  ChannelWork work{};
  if (call.taps) {
    // As (N, C, R, S), whose pixels must be evenly spaced.
    TensorView taps = *call.taps;
    taps.SwapDims(2, 3);
    taps.SwapDims(1, 2);
    if (!IsChannelsLast(taps) || PitchesOf(taps).row != taps.sizes[3] * PitchesOf(taps).col) {
      taps = CopyToChannelsLast(executor, taps);
    }
    call.weight.address = taps.address;
    work.window = Window::kWeighted;
    work.weight_elem_bytes = taps.elem_bytes;
    work.weight_tap_bytes = PitchesOf(taps).col;
    work.weight_image_bytes = taps.sizes[0] > 1 ? PitchesOf(taps).image : 0;
  } else {
    call.weight.address = call.x.address;
    if (call.bias || call.stride != ConvCall::Pair{1, 1}) work.window = Window::kAdded;
  }
  const ConvCall::Pair upsample = call.upsample;
  AddConvolution(executor, {std::move(call), outputs[0], 0, work, upsample});
}

void AddAverageLayer(Executor& executor, ops::AverageLayer call, const Outputs& outputs) {
  if (IsGlobal(call) && IsChannelsLast(outputs[0])) return AddMean(executor, call.x, outputs[0]);
  ChannelWork work{};
  work.window = Window::kAveraged;
  for (const int dim : {0, 1}) {
    const int64_t counted_padding = call.count_include_pad ? call.padding[2 * dim] : 0;
    work.counted_begin[dim] = -counted_padding;
    work.counted_end[dim] = call.x.sizes[2 + dim] + counted_padding;
  }
  call.weight.address = call.x.address;
  AddConvolution(executor, {std::move(call), outputs[0], 0, work});
}

const AscendOperator kConv2d("aclnnAscendOpsConv2d", CheckLimits<ops::Conv2d>,
                             AddOperator<ops::Conv2d>);
const AscendOperator kConv2dMaxPool("aclnnAscendOpsConv2dMaxPool", CheckLimits<ops::Conv2dMaxPool>,
                                    AddOperator<ops::Conv2dMaxPool>);
const AscendOperator kConv2dWithChoices("aclnnAscendOpsConv2dWithChoices",
                                        CheckLimits<ops::Conv2dWithChoices>,
                                        AddOperator<ops::Conv2dWithChoices>);
const AscendOperator kConv2dBackward("aclnnAscendOpsConv2dBackward",
                                     CheckLimits<ops::Conv2dBackward>, AddConvBackward);
const AscendOperator kConvLayer("aclnnAscendOpsConvLayer", CheckLimits<ops::ConvLayer>,
                                AddConvLayer);
const AscendOperator kChannelLayer("aclnnAscendOpsChannelLayer", CheckLimits<ops::ChannelLayer>,
                                   AddChannelLayer);
const AscendOperator kAverageLayer("aclnnAscendOpsAverageLayer", CheckAverage, AddAverageLayer);

}  // namespace
}  // namespace ascend_ops
