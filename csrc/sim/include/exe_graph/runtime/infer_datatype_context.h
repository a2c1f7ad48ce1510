#pragma once

#include "exe_graph/runtime/extended_kernel_context.h"

namespace gert {

class InferDataTypeContext : public ExtendedKernelContext {
 public:
  using ExtendedKernelContext::ExtendedKernelContext;

  ge::DataType GetInputDataType(size_t index) const { return Of(Input(index)); }
  ge::DataType GetRequiredInputDataType(size_t ir_index) const { return Of(Input(ir_index, 0)); }
  ge::DataType GetOptionalInputDataType(size_t ir_index) const { return Of(Input(ir_index, 0)); }
  ge::DataType GetDynamicInputDataType(size_t ir_index, size_t relative_index) const {
    return Of(Input(ir_index, relative_index));
  }
  ge::DataType GetOutputDataType(size_t index) const { return Of(Output(index)); }
  ge::graphStatus SetOutputDataType(size_t index, ge::DataType datatype) {
    if (!Output(index)) return ge::GRAPH_FAILED;
    Output(index)->dtype_ = datatype;
    return ge::GRAPH_SUCCESS;
  }

 private:
  static ge::DataType Of(const Tensor* tensor) {
    return tensor ? tensor->GetDataType() : ge::DT_UNDEFINED;
  }
};

}  // namespace gert
