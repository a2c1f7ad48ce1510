#include "sim/host/definitions.h"

#include <cmath>
#include <stdexcept>

#include "sim/base/text.h"
#include "sim/host/tiling_data.h"

namespace ascend_sim {
namespace {

struct Registered {
  ops::OpDef* (*define)() = nullptr;
  std::map<std::string, ops::OpAICoreConfig (*)()> configs;
  HostFunctions functions;
};

std::map<std::string, Registered>& Registry() {
  static std::map<std::string, Registered> by_type;
  return by_type;
}

template <typename T>
T& Named(std::list<std::pair<std::string, T>>& items, const char* name) {
  for (auto& [key, item] : items) {
    if (key == name) return item;
  }
  return items.emplace_back(name, T(name)).second;
}

std::string DescribeTiling(const optiling::TilingDef& tiling) {
  std::vector<std::string> fields;
  for (const TilingField& field : LayoutOf(tiling).fields) {
    const std::string type = field.kind == 's'
                                 ? DescribeTiling(NestedTiling(tiling, field))
                                 : JsonString(field.kind + Text(8 * field.element_bytes));
    fields.push_back(JsonList({Json(field.name), type, Json(field.array_length)}));
  }
  JsonObject object;
  object.Set("name", Json(LayoutOf(tiling).name));
  object.Set("file", Json(LayoutOf(tiling).file));
  object.Set("bytes", Json(tiling.GetDataSize()));
  object.Set("fields", JsonList(fields));
  return object.Text();
}

}  // namespace

std::string Json(const char* text) { return JsonString(text ? text : ""); }
std::string Json(int64_t number) { return Text(number); }
std::string Json(uint64_t number) { return Text(number); }

std::string Json(double number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "Infinity" : "-Infinity";
  char text[32];
  std::snprintf(text, sizeof text, "%.16e", number);
  return text;
}

std::string JsonList(const std::vector<std::string>& items) {
  std::string text = "[";
  for (const std::string& item : items) text += text.size() > 1 ? "," + item : item;
  return text + "]";
}

// Of two equal keys, readers keep the last.
void JsonObject::Set(const std::string& key, const std::string& json) {
  members_.emplace_back(key, json);
}

std::string JsonObject::Text() const {
  std::string text = "{";
  for (const auto& [key, json] : members_) {
    text += (text.size() > 1 ? "," : "") + JsonString(key) + ":" + json;
  }
  return text + "}";
}

HostFunctions& FunctionsOf(const std::string& op_type) { return Registry()[op_type].functions; }

bool AddOperator(const char* op_type, ops::OpDef* (*define)()) {
  Registry()[op_type].define = define;
  return true;
}

bool AddConfig(const char* op_type, const char* soc, ops::OpAICoreConfig (*configure)()) {
  Registry()[op_type].configs[soc] = configure;
  return true;
}

Parameters::Parameters() = default;
Parameters::Parameters(const Parameters&) = default;
Parameters& Parameters::operator=(const Parameters&) = default;
Parameters::~Parameters() = default;
ops::OpParamDef& Parameters::Input(const char* name) { return Named(inputs_, name); }
ops::OpParamDef& Parameters::Output(const char* name) { return Named(outputs_, name); }

template <typename T>
std::string Definitions::Describe(const std::list<std::pair<std::string, T>>& named) {
  JsonObject object;
  for (const auto& [name, item] : named) object.Set(name, item.notes_.Text());
  return object.Text();
}

JsonObject Definitions::WithParameters(JsonObject object, const Parameters& parameters) {
  object.Set("inputs", Describe(parameters.inputs_));
  object.Set("outputs", Describe(parameters.outputs_));
  return object;
}

std::string Definitions::Describe(const ops::OpAICoreConfig& config) {
  return WithParameters(config.notes_, config).Text();
}

std::string Definitions::Describe(const std::string& type, ops::OpDef& definition) {
  for (const auto& [soc, configure] : Registry()[type].configs) {
    definition.core_.configs_.Set(soc, Describe(configure()));
  }
  const HostFunctions& functions = FunctionsOf(type);
  JsonObject object = WithParameters({}, definition);
  object.Set("attributes", Describe(definition.attributes_));
  object.Set("configs", definition.core_.configs_.Text());
  object.Set("launches_when_empty", Json(definition.core_.launches_when_empty_));
  object.Set("infers_shapes", Json(functions.infer_shape != nullptr));
  object.Set("infers_dtypes", Json(functions.infer_dtype != nullptr));
  object.Set("tiles", Json(functions.tile != nullptr));
  object.Set("inputs_read", Json(functions.inputs_read));
  object.Set("outputs_reshaped", Json(functions.outputs_reshaped));
  return object.Text();
}

std::string Definitions::Describe() {
  JsonObject operators, tilings, all;
  for (const auto& [type, registered] : Registry()) {
    if (registered.define) operators.Set(type, Describe(type, *registered.define()));
  }
  for (const auto& [key, tiling] : RegisteredTilingData()) {
    tilings.Set(key, DescribeTiling(*tiling));
  }
  all.Set("operators", operators.Text());
  all.Set("tilings", tilings.Text());
  return all.Text();
}

}  // namespace ascend_sim

namespace gert {

using Register = OpImplRegisterV2;

Register& Register::InferShape(InferShapeKernelFunc infer_shape_func) {
  functions_->infer_shape = infer_shape_func;
  return *this;
}

Register& Register::InferDataType(InferDataTypeKernelFunc infer_datatype_func) {
  functions_->infer_dtype = infer_datatype_func;
  return *this;
}

Register& Register::InferOutDataTypeSameWithFirstInput() {
  return InferDataType([](InferDataTypeContext* context) {
    for (size_t i = 0; i < context->GetComputeNodeOutputNum(); ++i) {
      context->SetOutputDataType(i, context->GetInputDataType(0));
    }
    return ge::GRAPH_SUCCESS;
  });
}

Register& Register::Tiling(TilingKernelFunc tiling_func, size_t) {
  functions_->tile = tiling_func;
  return *this;
}

Register& Register::InputsDataDependency(Indices inputs) {
  functions_->inputs_read.insert(functions_->inputs_read.end(), inputs);
  return *this;
}

Register& Register::OutputShapeDependOnCompute(Indices outputs) {
  functions_->outputs_reshaped = outputs;
  return *this;
}

}  // namespace gert

namespace ops {

using ascend_sim::Definitions;
using Param = OpParamDef;

Param::OpParamDef(const char*) {}
Param& Param::ParamType(Option param_type) { return Note("kind", int{param_type}); }
Param& Param::DataType(std::vector<ge::DataType> types) { return Note("dtypes", types); }
Param& Param::DataTypeList(std::vector<ge::DataType> types) { return Note("any_dtypes", types); }
Param& Param::Format(std::vector<ge::Format> formats) { return Note("formats", formats); }
Param& Param::FormatList(std::vector<ge::Format> formats) { return Note("any_formats", formats); }
Param& Param::ValueDepend(Option depend, DependScope) { return Note("is_read", depend != IGNORE); }
Param& Param::Scalar() { return Note("is_scalar", true); }
Param& Param::ScalarList() { return Scalar(); }
Param& Param::To(ge::DataType type) { return Note("to", int{type}); }
Param& Param::To(const char* name) { return Note("to", name); }
Param& Param::InitValue(uint64_t) { return InitValue(ScalarVar(ScalarType::UINT8, 0)); }
Param& Param::InitValue(const ScalarVar& value) { return InitValue(std::vector{value}); }
Param& Param::InitValue(const std::vector<ScalarVar>& value) { return Note("initial", value); }
Param& Param::OutputShapeDependOnCompute() { return Note("is_reshaped", true); }

Param& Param::Follow(const char* paramName, FollowType ftype) {
  if (ftype == FollowType::ALL || ftype == FollowType::DTYPE) Note("dtype_of", paramName);
  if (ftype == FollowType::ALL || ftype == FollowType::FORMAT) Note("format_of", paramName);
  if (ftype == FollowType::ALL || ftype == FollowType::SHAPE) Note("shape_of", paramName);
  return *this;
}

OpAttrDef::OpAttrDef(const char*) {}
OpAttrDef& OpAttrDef::AttrType(Option attr_type) { return Note("kind", int{attr_type}); }

#define ATTRIBUTE(Name, Value)                                 \
  OpAttrDef& OpAttrDef::Name() { return Note("type", #Name); } \
  OpAttrDef& OpAttrDef::Name(Value value) { return Name().Note("default", value); }

ATTRIBUTE(Bool, bool)
ATTRIBUTE(Float, float)
ATTRIBUTE(Int, int64_t)
ATTRIBUTE(String, const char*)
ATTRIBUTE(ListBool, std::vector<bool>)
ATTRIBUTE(ListFloat, std::vector<float>)
ATTRIBUTE(ListInt, std::vector<int64_t>)
ATTRIBUTE(ListListInt, std::vector<std::vector<int64_t>>)

OpAICoreConfig& OpAICoreConfig::ExtendCfgInfo(const char* key, const char* value) {
  return Note(key, value);
}

OpAICoreDef& OpAICoreDef::SetTiling(gert::OpImplRegisterV2::TilingKernelFunc func) {
  functions_->tile = func;
  return *this;
}

OpAICoreDef& OpAICoreDef::AddConfig(const char* soc) {
  OpAICoreConfig plain;
  return AddConfig(soc, plain);
}

OpAICoreDef& OpAICoreDef::AddConfig(const char* soc, OpAICoreConfig& aicore_config) {
  configs_.Set(soc, Definitions::Describe(aicore_config));
  return *this;
}

OpAICoreDef& OpAICoreDef::LaunchWithZeroEleOutputTensors(bool launchFlag) {
  launches_when_empty_ = launchFlag;
  return *this;
}

OpDef::OpDef(const char* type) { core_.functions_ = &ascend_sim::FunctionsOf(type); }
OpDef::~OpDef() = default;
OpAttrDef& OpDef::Attr(const char* name) { return ascend_sim::Named(attributes_, name); }

OpDef& OpDef::SetInferShape(gert::OpImplRegisterV2::InferShapeKernelFunc func) {
  core_.functions_->infer_shape = func;
  return *this;
}

OpDef& OpDef::SetInferDataType(gert::OpImplRegisterV2::InferDataTypeKernelFunc func) {
  core_.functions_->infer_dtype = func;
  return *this;
}

}  // namespace ops
