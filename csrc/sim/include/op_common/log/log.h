// The logging and checking macros of CANN's operator libraries. Errors go to standard error, from
// where load_project quotes them. The other levels are off, as they are by default in CANN.
#pragma once

#include <cinttypes>
#include <sstream>
#include <string>

#include "base/alog_pub.h"
#include "base/err_msg.h"
#include "exe_graph/runtime/shape.h"
#include "graph/error_codes.h"
#include "graph/types.h"
#include "op_common/op_host/util/opbase_export.h"

namespace Ops::Base {

std::string ToString(ge::DataType type);
std::string ToString(ge::Format format);
std::string ToString(const gert::Shape& shape);

}  // namespace Ops::Base

namespace ascend_sim {

void LogError(const char* file, int line, const char* format, ...);

template <typename... Details>
void LogInvalid(const char* file, int line, const char* what, const Details&... details) {
  std::ostringstream text;
  ((text << ": " << details), ...);
  LogError(file, line, "invalid %s%s", what, text.str().c_str());
}

}  // namespace ascend_sim

#define unlikely(x) __builtin_expect((x), 0)
#define likely(x) __builtin_expect((x), 1)

#define OP_LOGE(opName, ...) ::ascend_sim::LogError(__FILE__, __LINE__, __VA_ARGS__)
#define OP_LOGE_WITHOUT_REPORT OP_LOGE
#define OP_LOGD(opName, ...) (true ? void() : ::ascend_sim::LogError("", 0, "" __VA_ARGS__))
#define OP_LOGI OP_LOGD
#define OP_LOGW OP_LOGD

#define D_OP_LOGD OP_LOGD
#define D_OP_LOGI OP_LOGD
#define D_OP_LOGW OP_LOGD
#define D_OP_LOGE OP_LOGE
#define OpLogSub(moduleId, level, opInfo, ...) \
  ((level) == DLOG_ERROR ? ::ascend_sim::LogError(__FILE__, __LINE__, __VA_ARGS__) : void())

#define OP_CHECK_IF(condition, log, return_expr) \
  do {                                           \
    if (condition) {                             \
      log;                                       \
      return_expr;                               \
    }                                            \
  } while (false)

#define OP_CHECK_NULL_WITH_CONTEXT(context, ptr) \
  OP_CHECK_IF((ptr) == nullptr, OP_LOGE(context, "%s is null", #ptr), return ge::GRAPH_FAILED)

// Each takes the operator, what is wrong, the value found, and the value wanted or a reason.
#define ASCEND_SIM_INVALID(what, op, ...) \
  ::ascend_sim::LogInvalid(__FILE__, __LINE__, what, __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_SHAPE(...) ASCEND_SIM_INVALID("shape", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_ATTR(...) ASCEND_SIM_INVALID("attribute", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_ATTR_SIZE(...) ASCEND_SIM_INVALID("length", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT(...) ASCEND_SIM_INVALID("input", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_SHAPESIZE(...) ASCEND_SIM_INVALID("size", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_FORMAT(...) ASCEND_SIM_INVALID("format", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_DTYPE(...) ASCEND_SIM_INVALID("dtype", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPE(...) ASCEND_SIM_INVALID("shape", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPE_WITH_REASON(...) ASCEND_SIM_INVALID("shape", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPES_WITH_REASON(...) ASCEND_SIM_INVALID("shapes", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIM(...) ASCEND_SIM_INVALID("rank", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIM_WITH_REASON(...) ASCEND_SIM_INVALID("rank", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIMS_WITH_REASON(...) ASCEND_SIM_INVALID("ranks", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZE(...) ASCEND_SIM_INVALID("size", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZE_WITH_REASON(...) ASCEND_SIM_INVALID("size", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZES_WITH_REASON(...) ASCEND_SIM_INVALID("sizes", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMAT(...) ASCEND_SIM_INVALID("format", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMAT_WITH_REASON(...) ASCEND_SIM_INVALID("format", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMATS_WITH_REASON(...) ASCEND_SIM_INVALID("formats", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_DTYPE(...) ASCEND_SIM_INVALID("dtype", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_DTYPE_WITH_REASON(...) ASCEND_SIM_INVALID("dtype", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_DTYPES_WITH_REASON(...) ASCEND_SIM_INVALID("dtypes", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_TENSORNUM(...) ASCEND_SIM_INVALID("count", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_TENSORNUMS_WITH_REASON(...) ASCEND_SIM_INVALID("counts", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUE(...) ASCEND_SIM_INVALID("value", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_LISTSIZE(...) ASCEND_SIM_INVALID("length", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUE_WITH_REASON(...) ASCEND_SIM_INVALID("value", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUES_WITH_REASON(...) ASCEND_SIM_INVALID("values", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_STRIDE(...) ASCEND_SIM_INVALID("stride", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_ARGUMENT_WITH_REASON(...) ASCEND_SIM_INVALID("argument", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_LISTSIZE_WITH_REASON(...) ASCEND_SIM_INVALID("length", __VA_ARGS__)
