#include <cstdlib>
#include <stdexcept>

#include "register/op_def_registry.h"
#include "register/tilingdata_base.h"
#include "tiling/platform/platform_ascendc.h"

namespace optiling {

constexpr int kListLength = 3;

BEGIN_TILING_DATA_DEF(Inner)
TILING_DATA_FIELD_DEF(uint8_t, flag);
TILING_DATA_FIELD_DEF_ARR(int16_t, kListLength, shorts);
TILING_DATA_FIELD_DEF(float, real);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(InnerOp, Inner)

BEGIN_TILING_DATA_DEF(EchoTiling)
TILING_DATA_FIELD_DEF(uint8_t, letter);
TILING_DATA_FIELD_DEF_STRUCT(Inner, inner);
TILING_DATA_FIELD_DEF(uint16_t, small);
TILING_DATA_FIELD_DEF(int64_t, whole);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(EchoIOValues, EchoTiling)

// Named as in examples/AddCustom, with other fields.
BEGIN_TILING_DATA_DEF(AddCustomTilingData)
TILING_DATA_FIELD_DEF(uint32_t, count);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(AddCustom, AddCustomTilingData)
REGISTER_TILING_DATA_CLASS(Positives, AddCustomTilingData)
REGISTER_TILING_DATA_CLASS(Faulty, AddCustomTilingData)
REGISTER_TILING_DATA_CLASS(EchoIOValues_7, AddCustomTilingData)

static ge::graphStatus Save(gert::TilingContext* context, TilingDef& tiling) {
  gert::TilingData* raw = context->GetRawTilingData();
  tiling.SaveToBuffer(raw->GetData(), raw->GetCapacity());
  raw->SetDataSize(tiling.GetDataSize());
  return context->SetBlockDim(1);
}

static ge::graphStatus TileByCount(gert::TilingContext* context) {
  AddCustomTilingData tiling;
  tiling.set_count(context->GetInputShape(0)->GetOriginShape().GetShapeSize());
  return Save(context, tiling);
}

static ge::graphStatus TileEcho(gert::TilingContext* context) {
  const gert::RuntimeAttrs& attrs = *context->GetAttrs();
  const int64_t key = *attrs.GetInt(0);
  context->SetTilingKey(key);
  if (key == 7) return TileByCount(context);
  EchoTiling tiling;
  tiling.set_whole(*attrs.GetInt(1));
  tiling.inner.set_real(*attrs.GetFloat(2));
  tiling.inner.set_flag(*attrs.GetBool(3));
  tiling.set_letter(std::strlen(attrs.GetStr(4)));
  const auto* list = attrs.GetListInt(5);
  for (size_t i = 0; i < list->GetSize(); ++i) tiling.inner.get_shorts()[i] = list->GetData()[i];
  const auto* lists = attrs.GetListListInt(6);
  const auto* last = lists->Get(lists->GetSize() - 1);
  tiling.set_small(static_cast<const int64_t*>(last->GetData())[last->GetSize() - 1] +
                   attrs.GetListFloat(7)->GetData()[1] +
                   attrs.GetAttrPointer<gert::TypedContinuousVector<bool>>(8)->GetData()[1]);
  EchoTiling copy = tiling;
  return Save(context, copy);
}

// A block for each of the list's tensors, with a row of the workspace each.
static ge::graphStatus TileSum(gert::TilingContext* context) {
  const size_t count = context->GetIrInputInstanceInfo(1)->GetInstanceNum();
  const bool has_bias = context->GetOptionalInputShape(0);
  if (context->GetInputShape(has_bias) != context->GetDynamicInputShape(1, 0)) std::abort();
  const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
  const bool forgets = *context->GetAttrs()->GetBool(0);
  context->GetWorkspaceSizes(1)[0] = (forgets ? 0 : platform.GetLibApiWorkSpaceSize()) + 64 * count;
  context->SetScheduleMode(1);
  return context->SetBlockDim(count);
}

static int Recurse(volatile int depth) { return depth < 0 ? 0 : Recurse(depth + 1) + 1; }

static ge::graphStatus TileFaultily(gert::TilingContext* context) {
  const std::string fault = context->GetAttrs()->GetStr(0);
  volatile int turns = 0;
  if (fault == "null") return context->GetInputShape(5)->GetOriginShape().GetDimNum();
  if (fault == "throw") return std::vector<int>().at(3);
  if (fault == "recurse") return Recurse(0);
  if (fault == "values") return context->GetInputTensor(0)->GetData<float>()[1];
  if (fault == "exit") std::exit(0);
  if (fault == "fail") return ge::GRAPH_FAILED;
  while (fault == "loop") turns = 0;
  TileByCount(context);
  if (fault == "print") std::printf("tiled\n");
  if (fault == "blocks") context->SetBlockDim(0);
  if (fault == "key") context->SetTilingKey(5);
  if (fault == "size") context->GetRawTilingData()->SetDataSize(1 << 30);
  if (fault == "unsized") context->GetRawTilingData()->SetDataSize(0);
  if (fault == "workspace") context->GetWorkspaceSizes(1)[0] = -1;
  if (fault == "atomic") context->SetNeedAtomic(true);
  return ge::GRAPH_SUCCESS;
}

}  // namespace optiling

namespace ops {

struct AddCustom : OpDef {
  explicit AddCustom(const char* name) : OpDef(name) {
    Input("x").DataType({ge::DT_FLOAT, ge::DT_FLOAT, ge::DT_INT32});
    Input("y").DataType({ge::DT_FLOAT, ge::DT_FLOAT, ge::DT_INT16});
    Output("z").DataType({ge::DT_FLOAT, ge::DT_INT32, ge::DT_INT64});
    AICore().SetTiling(optiling::TileByCount).AddConfig("ascend910b");
  }
};
OP_ADD(AddCustom);

struct EchoIOValues : OpDef {
  explicit EchoIOValues(const char* name) : OpDef(name) {
    Input("x").DataType({ge::DT_FLOAT});
    Output("wholes").DataType({ge::DT_INT64});
    Output("real").DataType({ge::DT_FLOAT});
    Attr("key").AttrType(REQUIRED).Int();
    Attr("whole").AttrType(OPTIONAL).Int(-5);
    Attr("real").AttrType(OPTIONAL).Float(0.1);
    Attr("flag").AttrType(OPTIONAL).Bool(true);
    Attr("text").AttrType(OPTIONAL).String("a\"b");
    Attr("shorts").AttrType(OPTIONAL).ListInt({1, 2});
    Attr("lists").AttrType(OPTIONAL).ListListInt({{}, {8, 100}});
    Attr("reals").AttrType(OPTIONAL).ListFloat({0, 20});
    Attr("flags").AttrType(OPTIONAL).ListBool({false, true});
    SetInferShape([](gert::InferShapeContext* context) {
      *context->GetOutputShape(0) = {*context->GetAttrs()->GetInt(0) < 0 ? -1 : 7};
      return ge::GRAPH_SUCCESS;
    });
    AICore().SetTiling(optiling::TileEcho).AddConfig("ascend910b");
  }
};
OP_ADD(EchoIOValues);

struct SumList : OpDef {
  explicit SumList(const char* name) : OpDef(name) {
    Input("bias").ParamType(OPTIONAL).DataType({ge::DT_FLOAT});
    Input("terms").ParamType(DYNAMIC).DataType({ge::DT_FLOAT});
    Output("sum").Follow("terms");
    Attr("forgets_system_workspace").AttrType(OPTIONAL).Bool(false);
    AICore().SetTiling(optiling::TileSum).AddConfig("ascend910b");
  }
};
OP_ADD(SumList);

struct Positives : OpDef {
  explicit Positives(const char* name) : OpDef(name) {
    Input("x").DataType({ge::DT_FLOAT});
    Output("y").Follow("x").OutputShapeDependOnCompute();
    AICore().SetTiling(optiling::TileByCount).AddConfig("ascend910b");
  }
};
OP_ADD(Positives);

struct Faulty : OpDef {
  explicit Faulty(const char* name) : OpDef(name) {
    Input("x").DataType({ge::DT_FLOAT});
    Output("y").Follow("x").InitValue({ScalarType::FLOAT32, 2.5});
    Attr("fault").String();
    AICore().SetTiling(optiling::TileFaultily).AddConfig("ascend910b");
  }
};
OP_ADD(Faulty);

}  // namespace ops
