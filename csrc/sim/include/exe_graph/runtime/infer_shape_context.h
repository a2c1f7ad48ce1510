#pragma once

#include "exe_graph/runtime/extended_kernel_context.h"

namespace gert {

class InferShapeContext : public ascend_sim::TensorContext<Shape> {
 public:
  using TensorContext::TensorContext;

  Shape* GetOutputShape(size_t index) {
    return Output(index) ? &Output(index)->shape_.MutableOriginShape() : nullptr;
  }
};

}  // namespace gert
