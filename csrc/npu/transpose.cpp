#include "npu/two_stage.h"

namespace ascend_ops::npu {
namespace {

at::Tensor Transpose(const at::Tensor& x, int64_t dim0, int64_t dim1) {
  CheckInput("transpose", "x", x, "x", x);
  TORCH_CHECK_NOT_IMPLEMENTED(
      x.itemsize() <= 8,
      "transpose: x must have elements of 1, 2, 4 or 8 bytes for the Ascend kernel, got torch.",
      c10::getDtypeNames(x.scalar_type()).first);
  return Run(ASCEND_OPS_STAGES(aclnnAscendOpsTranspose), x.options(), x, dim0, dim1);
}

}  // namespace

TORCH_LIBRARY_IMPL(ascend_ops, PrivateUse1, library) {
  library.impl("transpose", TORCH_FN(Transpose));
}

}  // namespace ascend_ops::npu
