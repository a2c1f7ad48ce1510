// In the style of CANN's operator libraries, with the functions registered apart.
#include "../op_kernel/scale_tiling.h"
#include "log/log.h"
#include "register/op_def_registry.h"
#include "util/const_util.h"
#include "util/platform_util.h"

namespace {

struct CompileInfo {
  uint32_t cores;
};

ge::graphStatus Parse(gert::TilingParseContext* context) {
  context->GetCompiledInfo<CompileInfo>()->cores = Ops::Base::GetAivCoreNum(context);
  return ge::GRAPH_SUCCESS;
}

ge::graphStatus Tile(gert::TilingContext* context) {
  auto* tiling = context->GetTilingData<ScaleTiling>();
  OP_CHECK_NULL_WITH_CONTEXT(context, tiling);
  tiling->count = context->GetInputTensor(0)->GetShapeSize();
  const uint32_t cores = context->GetCompileInfo<CompileInfo>()->cores;
  OP_CHECK_IF(tiling->count > cores, OP_LOGE(context, "more elements than %u cores", cores),
              return ge::GRAPH_FAILED);
  if (!Ops::Base::GetConstInt(context, 1, tiling->offset)) return ge::GRAPH_FAILED;
  const int64_t factor = *context->GetAttrs()->GetInt(0);
  ASCENDC_TPL_SEL_PARAM(context, context->GetInputDesc(0)->GetDataType(), std::abs(factor),
                        factor < 0);
  return context->SetBlockDim(1);
}

}  // namespace

IMPL_OP_OPTILING(Scale).Tiling(Tile).TilingParse<CompileInfo>(Parse);

namespace ops {

struct Scale : OpDef {
  explicit Scale(const char* name) : OpDef(name) {
    Input("x").DataTypeList({ge::DT_FLOAT16});
    Input("offset").DataTypeList({ge::DT_INT32, ge::DT_INT64}).ValueDepend(REQUIRED);
    Output("x").Follow("x");
    Attr("factor").Int();
    OpAICoreConfig config;
    config.Input("x").DataType({ge::DT_FLOAT, ge::DT_INT32});
    config.ExtendCfgInfo("opFile.value", "scale_in_place");
    config.ExtendCfgInfo("opInterface.value", "scale_kernel");
    AICore().AddConfig("ascend910b", config);
  }
};
OP_ADD(Scale);

}  // namespace ops
