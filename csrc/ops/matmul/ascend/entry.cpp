// What the Ascend kernels of matmul can take.
#include "ascend/host/operators.h"
#include "ops/matmul/ascend/plan.h"
#include "ops/matmul/layer.h"

namespace ascend_ops {
namespace {

template <typename Definition>
void CheckLimits(const Definition& call, const Results&) {
  RequireDType("a", call.a.dtype, kFloatDTypes);
}

template <typename Definition>
void Add(Executor& executor, Definition call, const Outputs& outputs) {
  AddMatmul(executor, std::move(call), outputs[0], std::is_same_v<Definition, ops::LinearLayer>);
}

const AscendOperator kMatmul("aclnnAscendOpsMatmul", CheckLimits<ops::Matmul>, Add<ops::Matmul>);
const AscendOperator kLinearLayer("aclnnAscendOpsLinearLayer", CheckLimits<ops::LinearLayer>,
                                  Add<ops::LinearLayer>);

}  // namespace
}  // namespace ascend_ops
