// Reads an input of 32-bit or 64-bit integers that is declared ValueDepend.
#pragma once

#include "exe_graph/runtime/infer_shape_context.h"
#include "exe_graph/runtime/tiling_context.h"
#include "op_common/log/log.h"

namespace ascend_sim {

// False for a null tensor, or another dtype.
bool ReadIntegers(const gert::Tensor* tensor, gert::Shape& values);

}  // namespace ascend_sim

namespace Ops::Base {

template <typename T>
bool GetValueToShape(const gert::Tensor* constTensor, gert::Shape& shape) {
  shape.SetScalar();
  for (int64_t i = 0; i < constTensor->GetShapeSize(); ++i) {
    shape.AppendDim(constTensor->GetData<T>()[i]);
  }
  return true;
}

template <typename Context>
bool GetConstIntToShape(const Context* context, int64_t inputIdx, gert::Shape& shape) {
  return ascend_sim::ReadIntegers(context->GetInputTensor(inputIdx), shape);
}

template <typename Context, typename T>
bool GetConstInt(const Context* context, int64_t inputIdx, T& value) {
  gert::Shape values;
  if (!GetConstIntToShape(context, inputIdx, values) || values.IsScalar()) return false;
  value = static_cast<T>(values[0]);
  return true;
}

}  // namespace Ops::Base
