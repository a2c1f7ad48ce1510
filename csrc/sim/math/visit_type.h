// From a DType back to its C++ type.
#pragma once

#include "sim/include/ascend_sim/tensor_ref.h"

namespace ascend_sim {

// Calls `visit` with a value of the type. Nothing computes in uint64_t, double or kOther.
template <typename Visitor>
void VisitType(DType dtype, Visitor visit) {
  switch (dtype) {
    case DType::kInt8:
      return visit(int8_t{});
    case DType::kUInt8:
      return visit(uint8_t{});
    case DType::kInt16:
      return visit(int16_t{});
    case DType::kUInt16:
      return visit(uint16_t{});
    case DType::kUInt32:
      return visit(uint32_t{});
    case DType::kInt32:
      return visit(int32_t{});
    case DType::kInt64:
      return visit(int64_t{});
    case DType::kHalf:
      return visit(Half{});
    case DType::kBFloat16:
      return visit(BFloat16{});
    default:
      return visit(float{});
  }
}

}  // namespace ascend_sim
