// Reads aclTensors.
#pragma once

#include "aclnn/acl_meta.h"
#include "core/layout_checks.h"

namespace ascend_ops {

TensorView ReadTensor(const aclTensor* tensor, const char* name);

// Reads an output, which must be contiguous, hold `result` and overlap none of `others`.
TensorView ReadOutput(const aclTensor* out, const Result& result,
                      const std::vector<TensorView>& others);

}  // namespace ascend_ops
