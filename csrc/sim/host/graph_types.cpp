#include "sim/include/graph/tensor.h"
#include "sim/include/graph/utils/type_utils.h"

namespace ge {

int GetSizeByDataType(DataType data_type) {
  switch (data_type) {
      // clang-format off
    case DT_UINT1:
      return kDataTypeSizeBitOffset + 1;
    case DT_INT2: case DT_UINT2:
      return kDataTypeSizeBitOffset + 2;
    case DT_INT4: case DT_FLOAT4_E2M1: case DT_FLOAT4_E1M2: case DT_HIFLOAT4:
      return kDataTypeSizeBitOffset + 4;
    case DT_FLOAT6_E3M2: case DT_FLOAT6_E2M3:
      return kDataTypeSizeBitOffset + 6;
    case DT_BOOL: case DT_INT8: case DT_UINT8: case DT_QINT8: case DT_QUINT8:
    case DT_DUAL_SUB_INT8: case DT_DUAL_SUB_UINT8:
    case DT_HIFLOAT8: case DT_FLOAT8_E5M2: case DT_FLOAT8_E4M3FN: case DT_FLOAT8_E8M0:
      return 1;
    case DT_FLOAT16: case DT_BF16: case DT_INT16: case DT_UINT16: case DT_QINT16: case DT_QUINT16:
      return 2;
    case DT_FLOAT: case DT_INT32: case DT_UINT32: case DT_QINT32: case DT_COMPLEX32:
      return 4;
    case DT_DUAL:
      return 5;
    case DT_DOUBLE: case DT_INT64: case DT_UINT64: case DT_COMPLEX64: case DT_RESOURCE:
    case DT_VARIANT:
      return 8;
    case DT_COMPLEX128:
      return 16;
    default:
      return -1;
      // clang-format on
  }
}

int64_t GetSizeInBytes(int64_t element_count, DataType data_type) {
  const int size = GetSizeByDataType(data_type);
  if (element_count < 0 || size < 0) return -1;
  if (size < kDataTypeSizeBitOffset) return element_count * size;
  return (element_count * (size - kDataTypeSizeBitOffset) + 7) / 8;
}

const char_t* GetFormatName(Format format) {
#define NAME(name, number) \
  if (format == number) return #name;
  ASCEND_SIM_GE_FORMATS(NAME)
#undef NAME
  return "UNKNOWN";
}

std::string TypeUtils::DataTypeToSerialString(DataType data_type) {
#define NAME(name, number) \
  if (data_type == number) return "DT_" #name;
  ASCEND_SIM_GE_DTYPES(NAME)
#undef NAME
  return "UNDEFINED";
}

bool TypeUtils::GetDataTypeLength(DataType data_type, uint32_t& length) {
  if (GetSizeByDataType(data_type) < 0) return false;
  length = GetSizeByDataType(data_type);
  return true;
}

graphStatus Shape::SetDim(size_t idx, int64_t value) {
  if (idx >= dims_.size()) return GRAPH_FAILED;
  dims_[idx] = value;
  return GRAPH_SUCCESS;
}

int64_t Shape::GetShapeSize() const {
  int64_t size = !dims_.empty();
  for (const int64_t dim : dims_) {
    if (dim == UNKNOWN_DIM || dim == UNKNOWN_DIM_NUM) return UNKNOWN_DIM;
    size *= dim;
  }
  return size;
}

}  // namespace ge
