#pragma once

#include <string>

#include "graph/ascend_string.h"
#include "graph/types.h"

namespace ge {

struct TypeUtils {
  static bool GetDataTypeLength(DataType data_type, uint32_t& length);
  static std::string DataTypeToSerialString(DataType data_type);
  static std::string FormatToSerialString(Format format) { return GetFormatName(format); }
  static AscendString DataTypeToAscendString(const DataType& data_type) {
    return DataTypeToSerialString(data_type).c_str();
  }
  static AscendString FormatToAscendString(const Format& format) { return GetFormatName(format); }
};

}  // namespace ge
