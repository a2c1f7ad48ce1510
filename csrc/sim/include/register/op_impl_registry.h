// Registers an operator's host functions apart from its definition.
#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_set>

#include "exe_graph/runtime/infer_datatype_context.h"
#include "exe_graph/runtime/infer_shape_context.h"
#include "exe_graph/runtime/infer_shape_range_context.h"
#include "exe_graph/runtime/tiling_context.h"
#include "exe_graph/runtime/tiling_parse_context.h"
#include "graph/ascend_string.h"

using UINT32 = uint32_t;

namespace ascend_sim {

struct HostFunctions {
  ge::graphStatus (*infer_shape)(gert::InferShapeContext*) = nullptr;
  ge::graphStatus (*infer_dtype)(gert::InferDataTypeContext*) = nullptr;
  ge::graphStatus (*tile)(gert::TilingContext*) = nullptr;
  ge::graphStatus (*parse)(gert::TilingParseContext*) = nullptr;
  void* (*new_compile_info)() = nullptr;
  std::vector<int32_t> inputs_read;       // whose values the host gets
  std::vector<int32_t> outputs_reshaped;  // whose shapes the kernel gives
};

HostFunctions& FunctionsOf(const std::string& op_type);

}  // namespace ascend_sim

namespace gert {

enum TilingPlacement { TILING_ON_HOST, TILING_ON_AICPU };

class OpImplRegisterV2 {
  using Self = OpImplRegisterV2;
  using Indices = std::initializer_list<int32_t>;

 public:
  using InferShapeKernelFunc = UINT32 (*)(InferShapeContext*);
  using InferShapeRangeKernelFunc = UINT32 (*)(InferShapeRangeContext*);
  using InferDataTypeKernelFunc = UINT32 (*)(InferDataTypeContext*);
  using TilingKernelFunc = UINT32 (*)(TilingContext*);
  using TilingParseFunc = UINT32 (*)(TilingParseContext*);

  explicit OpImplRegisterV2(const ge::char_t* op_type)
      : functions_(&ascend_sim::FunctionsOf(op_type)) {}

  Self& InferShape(InferShapeKernelFunc infer_shape_func);
  Self& InferShapeRange(InferShapeRangeKernelFunc) { return *this; }
  Self& InferDataType(InferDataTypeKernelFunc infer_datatype_func);
  Self& InferOutDataTypeSameWithFirstInput();
  Self& Tiling(TilingKernelFunc tiling_func, size_t max_tiling_data_size = 2048);
  template <typename T>
  Self& TilingParse(TilingParseFunc tiling_parse_func) {
    functions_->parse = tiling_parse_func;
    functions_->new_compile_info = []() -> void* { return new T(); };
    return *this;
  }
  Self& InputsDataDependency(Indices inputs);
  Self& TilingInputsDataDependency(Indices inputs, std::initializer_list<TilingPlacement> = {}) {
    return InputsDataDependency(inputs);
  }
  Self& OutputShapeDependOnCompute(Indices outputs);

 private:
  ascend_sim::HostFunctions* functions_;
};

}  // namespace gert

#define ASCEND_SIM_PASTE_(a, b) a##b
#define ASCEND_SIM_PASTE(a, b) ASCEND_SIM_PASTE_(a, b)

#define IMPL_OP(op_type)                                                  \
  static gert::OpImplRegisterV2 ASCEND_SIM_PASTE(op_impl_, __COUNTER__) = \
      gert::OpImplRegisterV2(#op_type)
#define IMPL_OP_INFERSHAPE(op_type) IMPL_OP(op_type)
#define IMPL_OP_OPTILING(op_type) IMPL_OP(op_type)
