// What the Ascend kernels of fused_conv2d_maxpool can take.
#include "ascend/host/operators.h"
#include "ops/convolution/ascend/plan.h"

namespace ascend_ops {
namespace {

// The widths of Load3D's fields.
constexpr int64_t kMaxFilter = 255;
constexpr int64_t kMaxStride = 63;
constexpr int64_t kMaxDilation = 255;

void CheckLimits(const ConvCall& call, const Results&) {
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

const AscendOperator kConv2dMaxPool("aclnnAscendOpsConv2dMaxPool", CheckLimits, AddConv2dMaxPool);

}  // namespace
}  // namespace ascend_ops
