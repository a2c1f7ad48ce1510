// Reads aclTensors.
#pragma once

#include "aclnn/acl_meta.h"
#include "core/layout_checks.h"

namespace ascend_ops {

TensorView ReadTensor(const aclTensor* tensor, const char* name);

// Reads an output, which must be contiguous, hold `result` and overlap none of `others`. One that
// `may_be_left_out` may be null if its shape is (0,).
TensorView ReadOutput(const aclTensor* out, const Result& result,
                      const std::vector<TensorView>& others, bool may_be_left_out);

}  // namespace ascend_ops
