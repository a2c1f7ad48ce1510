// Host code outside op_host/, which tiles in steps and with the high-level API's functions.
#include "graph/operator_reg.h"
#include "op_host/tiling_base_class.h"
#include "register/op_def_registry.h"
#include "tiling/activation/softmax_tiling.h"
#include "toolchain/slog.h"

namespace ge {
REG_OP(RowSoftmax).INPUT(x, TensorType({DT_FLOAT})).OP_END_FACTORY_REG(RowSoftmax)
}

namespace optiling {

BEGIN_TILING_DATA_DEF(RowSoftmaxTiling)
TILING_DATA_FIELD_DEF(uint32_t, work_bytes)
TILING_DATA_FIELD_DEF_STRUCT(SoftMaxTiling, softmax)
END_TILING_DATA_DEF
REGISTER_TILING_DATA_CLASS(RowSoftmax, RowSoftmaxTiling)

class Steps : public Ops::Base::TilingBaseClass {
  using TilingBaseClass::TilingBaseClass;
  using Status = ge::graphStatus;

  Status GetShapeAttrsInfo() override {
    const gert::Shape& x = context_->GetInputShape(0)->GetStorageShape();
    shape_ = ge::Shape({x[0], x[1]});
    return ge::GRAPH_SUCCESS;
  }
  Status GetPlatformInfo() override { return context_->SetBlockDim(1); }
  bool IsCapable() override {
    if (shape_.GetDim(1) % 8 == 0) return true;
    DlogRecord(OP, DLOG_ERROR, "a row of %ld is no multiple of 8", shape_.GetDim(1));
    return false;
  }
  Status DoOpTiling() override {
    tiling_.set_work_bytes(AscendC::GetSoftMaxMinTmpSize(shape_, sizeof(float), false));
    return ge::GRAPH_SUCCESS;
  }
  Status DoLibApiTiling() override {
    AscendC::SoftMaxTilingFunc(shape_, sizeof(float), tiling_.get_work_bytes(), tiling_.softmax);
    return ge::GRAPH_SUCCESS;
  }
  Status GetWorkspaceSize() override { return ge::GRAPH_SUCCESS; }
  Status PostTiling() override {
    gert::TilingData& raw = *context_->GetRawTilingData();
    tiling_.SaveToBuffer(raw.GetData(), raw.GetCapacity());
    raw.SetDataSize(tiling_.GetDataSize());
    return ge::GRAPH_SUCCESS;
  }
  uint64_t GetTilingKey() const override { return 3; }

  ge::Shape shape_;
  RowSoftmaxTiling tiling_;
};

}  // namespace optiling

namespace ops {

struct RowSoftmax : OpDef {
  explicit RowSoftmax(const char* name) : OpDef(name) {
    Input("x").DataType({ge::DT_FLOAT});
    Output("y").Follow("x");
    AICore().SetTiling([](auto* context) { return optiling::Steps(context).DoTiling(); });
    AICore().AddConfig("ascend910b");
  }
};
OP_ADD(RowSoftmax);

struct CopyBlocks : OpDef {
  explicit CopyBlocks(const char* name) : OpDef(name) {
    Input("x").DataType({ge::DT_FLOAT});
    Output("y").Follow("x");
    Attr("count").Int();
    AICore().SetTiling([](gert::TilingContext* context) {
      *context->GetTilingData<int64_t>() = *context->GetAttrs()->GetInt(0);
      return context->SetBlockDim(1);
    });
    AICore().AddConfig("ascend910b");
  }
};
OP_ADD(CopyBlocks);

}  // namespace ops
