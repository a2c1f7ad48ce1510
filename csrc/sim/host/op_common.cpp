// The helpers that CANN's operator libraries share.
#include <cstdarg>

#include "sim/base/text.h"
#include "sim/include/graph/utils/type_utils.h"
#include "sim/include/op_common/op_host/infershape_broadcast_util.h"
#include "sim/include/op_common/op_host/infershape_elewise_util.h"
#include "sim/include/op_common/op_host/tiling_base_util.h"
#include "sim/include/op_common/op_host/util/const_util.h"
#include "sim/include/op_common/op_host/util/platform_util.h"
#include "sim/include/op_common/op_host/util/shape_util.h"

namespace ascend_sim {

void LogError(const char* file, int line, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  std::fprintf(stderr, "%s:%d: ", file, line);
  std::vfprintf(stderr, format, arguments);
  std::fputc('\n', stderr);
  va_end(arguments);
}

bool ReadIntegers(const gert::Tensor* tensor, gert::Shape& values) {
  switch (tensor ? tensor->GetDataType() : ge::DT_UNDEFINED) {
    case ge::DT_INT32:
      return Ops::Base::GetValueToShape<int32_t>(tensor, values);
    case ge::DT_UINT32:
      return Ops::Base::GetValueToShape<uint32_t>(tensor, values);
    case ge::DT_INT64:
    case ge::DT_UINT64:
      return Ops::Base::GetValueToShape<int64_t>(tensor, values);
    default:
      return false;
  }
}

}  // namespace ascend_sim

namespace Ops::Base {
namespace {

const platform_ascendc::PlatformAscendC kPlatform(nullptr);

}  // namespace

std::string ToString(ge::DataType type) { return ge::TypeUtils::DataTypeToSerialString(type); }
std::string ToString(ge::Format format) { return ge::GetFormatName(format); }

std::string ToString(const gert::Shape& shape) {
  std::string text = "[";
  for (size_t i = 0; i < shape.GetDimNum(); ++i) text += ascend_sim::Text(i ? ", " : "", shape[i]);
  return text + "]";
}

uint32_t GetAivCoreNum(AnyContext) { return kPlatform.GetCoreNumAiv(); }
uint32_t GetAicCoreNum(AnyContext) { return kPlatform.GetCoreNumAic(); }
uint32_t GetWorkspaceSize(AnyContext) { return kPlatform.GetLibApiWorkSpaceSize(); }
bool IsRegbaseSocVersion(AnyContext) { return kPlatform.GetCurNpuArch() == NpuArch::DAV_3510; }

uint32_t GetUbSize(AnyContext) {
  uint64_t bytes = 0;
  kPlatform.GetCoreMemSize(platform_ascendc::CoreMemType::UB, bytes);
  return bytes;
}

const gert::Shape& EnsureNotScalar(const gert::Shape& inShape) {
  static const gert::Shape one = {1};
  return inShape.IsScalar() ? one : inShape;
}

void SetUnknownShape(int64_t rank, gert::Shape& shape) {
  shape.SetScalar();
  while (rank-- > 0) shape.AppendDim(ge::UNKNOWN_DIM);
}

bool IsUnknownShape(const gert::Shape& shape) {
  return std::count(&shape[0], &shape[0] + shape.GetDimNum(), ge::UNKNOWN_DIM);
}

bool BroadcastShape(const std::vector<const gert::Shape*>& inShapes, gert::Shape* outShape) {
  std::vector<int64_t> reversed;
  for (const gert::Shape* shape : inShapes) {
    if (!shape) return false;
    const size_t rank = shape->GetDimNum();
    reversed.resize(std::max(reversed.size(), rank), 1);
    for (size_t i = 0; i < rank; ++i) {
      const int64_t extent = (*shape)[rank - 1 - i];
      if (reversed[i] == 1) reversed[i] = extent;
      if (extent == 1 || extent == reversed[i]) continue;
      std::fprintf(stderr, "%s does not broadcast\n", ToString(*shape).c_str());
      return false;
    }
  }
  outShape->SetScalar();
  for (size_t i = reversed.size(); i-- > 0;) outShape->AppendDim(reversed[i]);
  return true;
}

bool BroadcastShape(const gert::Shape* in1Shape, const gert::Shape* in2Shape,
                    gert::Shape* outShape) {
  return BroadcastShape({in1Shape, in2Shape}, outShape);
}

ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context, size_t inputNum) {
  std::vector<const gert::Shape*> shapes;
  for (size_t i = 0; i < inputNum; ++i) shapes.push_back(context->GetInputShape(i));
  gert::Shape* result = context->GetOutputShape(0);
  return result && inputNum && BroadcastShape(shapes, result) ? ge::GRAPH_SUCCESS
                                                              : ge::GRAPH_FAILED;
}

ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context) {
  return InferShape4Broadcast(context, 2);
}

ge::graphStatus InferShape4Elewise(gert::InferShapeContext* context) {
  return InferShape4Broadcast(context, 1);
}

}  // namespace Ops::Base
