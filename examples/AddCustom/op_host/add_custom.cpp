// z = x + alpha * y, laid out as msopgen lays out a project.
#include "add_custom_tiling.h"
#include "register/op_def_registry.h"
#include "tiling/platform/platform_ascendc.h"

namespace optiling {

static ge::graphStatus TilingFunc(gert::TilingContext* context) {
  constexpr uint32_t kTileElems = 2048;
  const uint64_t total = context->GetInputShape(0)->GetStorageShape().GetShapeSize();
  const float alpha = *context->GetAttrs()->GetFloat(0);

  AddCustomTilingData tiling;
  tiling.set_totalElems(total);
  tiling.set_tileElems(kTileElems);
  tiling.set_alpha(alpha);
  gert::TilingData* raw = context->GetRawTilingData();
  tiling.SaveToBuffer(raw->GetData(), raw->GetCapacity());
  raw->SetDataSize(tiling.GetDataSize());

  const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
  const uint64_t tiles = (total + kTileElems - 1) / kTileElems;
  context->SetBlockDim(std::min<uint64_t>(tiles, platform.GetCoreNumAiv()));
  context->SetTilingKey(alpha == 1 ? 1 : 2);
  context->GetWorkspaceSizes(1)[0] = 0;
  return ge::GRAPH_SUCCESS;
}

}  // namespace optiling

namespace ge {

static graphStatus InferShape(gert::InferShapeContext* context) {
  if (*context->GetInputShape(0) != *context->GetInputShape(1)) return GRAPH_FAILED;
  *context->GetOutputShape(0) = *context->GetInputShape(0);
  return GRAPH_SUCCESS;
}

static graphStatus InferDataType(gert::InferDataTypeContext* context) {
  return context->SetOutputDataType(0, context->GetInputDataType(0));
}

}  // namespace ge

namespace ops {

class AddCustom : public OpDef {
 public:
  explicit AddCustom(const char* name) : OpDef(name) {
    const std::vector<ge::DataType> dtypes = {ge::DT_FLOAT16, ge::DT_FLOAT};
    const std::vector<ge::Format> formats = {ge::FORMAT_ND, ge::FORMAT_ND};
    Input("x").ParamType(REQUIRED).DataType(dtypes).Format(formats);
    Input("y").ParamType(REQUIRED).DataType(dtypes).Format(formats);
    Output("z").ParamType(REQUIRED).DataType(dtypes).Format(formats);
    Attr("alpha").AttrType(OPTIONAL).Float(1);
    SetInferShape(ge::InferShape).SetInferDataType(ge::InferDataType);
    AICore().SetTiling(optiling::TilingFunc);
    AICore().AddConfig("ascend910b").AddConfig("ascend910_93").AddConfig("ascend950");
  }
};

OP_ADD(AddCustom);

}  // namespace ops
