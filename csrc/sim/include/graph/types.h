// The graph engine's dtypes and formats, for an operator's host side.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "graph/c_types.h"

namespace ge {

using char_t = char;
using float32_t = float;
using float64_t = double;

inline constexpr int64_t UNKNOWN_DIM = -1;
inline constexpr int64_t UNKNOWN_DIM_NUM = -2;
inline const std::vector<int64_t> UNKNOWN_SHAPE = {UNKNOWN_DIM};
inline const std::vector<int64_t> UNKNOWN_RANK = {UNKNOWN_DIM_NUM};
inline constexpr int32_t kDataTypeSizeBitOffset = 1000;

#define ASCEND_SIM_ENUMERATOR(name, number) DT_##name = number,
enum DataType { ASCEND_SIM_GE_DTYPES(ASCEND_SIM_ENUMERATOR) };
#undef ASCEND_SIM_ENUMERATOR

#define ASCEND_SIM_ENUMERATOR(name, number) FORMAT_##name = number,
enum Format { ASCEND_SIM_GE_FORMATS(ASCEND_SIM_ENUMERATOR) };
#undef ASCEND_SIM_ENUMERATOR

// In bytes. A dtype of less than a byte gives its bits plus kDataTypeSizeBitOffset, and one without
// a size gives -1.
int GetSizeByDataType(DataType data_type);
int64_t GetSizeInBytes(int64_t element_count, DataType data_type);

const char_t* GetFormatName(Format format);
inline int32_t GetPrimaryFormat(int32_t format) { return format & 0xFF; }
inline int32_t GetSubFormat(int32_t format) { return format >> 8 & 0xFFFF; }

}  // namespace ge
