// An operator's definition. Each call only notes its arguments, as JSON, for load_project to read.
// Those that matter only to a graph, or to how CANN packages kernels, note nothing.
#pragma once

#include <iostream>
#include <list>

#include "register/op_impl_registry.h"

namespace ge {
class Operator;
}

namespace optiling {
using OP_CHECK_FUNC = ge::graphStatus (*)(const ge::Operator& op, ge::AscendString& result);
}

namespace ascend_sim {

struct Definitions;

std::string Json(const char* text);
std::string Json(int64_t number);
std::string Json(uint64_t number);
std::string Json(double number);
inline std::string Json(int number) { return Json(int64_t{number}); }
std::string JsonList(const std::vector<std::string>& items);

template <typename T>
std::string Json(const std::vector<T>& values) {
  std::vector<std::string> items;
  for (const T& value : values) {
    if constexpr (std::is_enum_v<T>) {
      items.push_back(Json(static_cast<int>(value)));
    } else {
      items.push_back(Json(value));
    }
  }
  return JsonList(items);
}

class JsonObject {
 public:
  void Set(const std::string& key, const std::string& json);
  std::string Text() const;

 private:
  std::vector<std::pair<std::string, std::string>> members_;
};

template <typename Self>
class Noting {
 protected:
  template <typename T>
  Self& Note(const char* key, const T& value) {
    notes_.Set(key, Json(value));
    return static_cast<Self&>(*this);
  }

  friend struct Definitions;
  JsonObject notes_;
};

}  // namespace ascend_sim

namespace ops {

enum Option { IGNORE, OPTIONAL, REQUIRED, DYNAMIC, VIRTUAL };
enum class FormatCheckOption : uint32_t { DEFAULT, STRICT };
enum class DependScope : uint32_t { ALL, TILING };
enum class FollowType : uint32_t { ALL, DTYPE, FORMAT, SHAPE };
enum class CommentSection : uint32_t {
  CATEGORY,
  BRIEF,
  CONSTRAINTS,
  RESTRICTIONS,
  SEE,
  THIRDPARTYFWKCOMPAT,
};
enum class ScalarType : uint32_t {
  UINT64,
  INT64,
  UINT32,
  INT32,
  UINT16,
  INT16,
  UINT8,
  INT8,
  FLOAT32,
  FLOAT16,
};

struct ScalarVar {
  template <typename Number>
  ScalarVar(ScalarType type, Number num) : json_(ascend_sim::JsonList({Of(int(type)), Of(num)})) {}
  friend std::string Json(const ScalarVar& scalar) { return scalar.json_; }

 private:
  template <typename Number>
  static std::string Of(Number num) {
    using Whole = std::conditional_t<std::is_signed_v<Number>, int64_t, uint64_t>;
    return ascend_sim::Json(std::conditional_t<std::is_integral_v<Number>, Whole, double>(num));
  }

  std::string json_;
};

class OpParamDef : public ascend_sim::Noting<OpParamDef> {
 public:
  explicit OpParamDef(const char* name);

  OpParamDef& ParamType(Option param_type);
  OpParamDef& DataType(std::vector<ge::DataType> types);
  OpParamDef& DataTypeList(std::vector<ge::DataType> types);
  OpParamDef& Format(std::vector<ge::Format> formats);
  OpParamDef& FormatList(std::vector<ge::Format> formats);
  OpParamDef& Follow(const char* paramName, FollowType ftype = FollowType::ALL);
  OpParamDef& ValueDepend(Option value_depend, DependScope scope = DependScope::ALL);
  OpParamDef& Scalar();
  OpParamDef& ScalarList();
  OpParamDef& To(ge::DataType type);
  OpParamDef& To(const char* name);
  OpParamDef& InitValue(uint64_t value);
  OpParamDef& InitValue(const ScalarVar& value);
  OpParamDef& InitValue(const std::vector<ScalarVar>& value);
  OpParamDef& OutputShapeDependOnCompute();

  // Every tensor reaches the kernel contiguous.
  OpParamDef& AutoContiguous() { return *this; }
  OpParamDef& IgnoreContiguous() { return *this; }
  OpParamDef& UnknownShapeFormat(const std::vector<ge::Format>&) { return *this; }
  OpParamDef& DataTypeForBinQuery(const std::vector<ge::DataType>&) { return *this; }
  OpParamDef& FormatForBinQuery(const std::vector<ge::Format>&) { return *this; }
  OpParamDef& Version(uint32_t) { return *this; }
  OpParamDef& Comment(const char*) { return *this; }
};

class OpAttrDef : public ascend_sim::Noting<OpAttrDef> {
 public:
  explicit OpAttrDef(const char* name);

  OpAttrDef& AttrType(Option attr_type);
  OpAttrDef& Bool();
  OpAttrDef& Bool(bool value);
  OpAttrDef& Float();
  OpAttrDef& Float(float value);
  OpAttrDef& Int();
  OpAttrDef& Int(int64_t value);
  OpAttrDef& String();
  OpAttrDef& String(const char* value);
  OpAttrDef& ListBool();
  OpAttrDef& ListBool(std::vector<bool> value);
  OpAttrDef& ListFloat();
  OpAttrDef& ListFloat(std::vector<float> value);
  OpAttrDef& ListInt();
  OpAttrDef& ListInt(std::vector<int64_t> value);
  OpAttrDef& ListListInt();
  OpAttrDef& ListListInt(std::vector<std::vector<int64_t>> value);

  OpAttrDef& Version(uint32_t) { return *this; }
  OpAttrDef& Comment(const char*) { return *this; }
};

}  // namespace ops

namespace ascend_sim {

// Naming a parameter again gives the same object.
class Parameters {
 public:
  Parameters();
  Parameters(const Parameters&);
  Parameters& operator=(const Parameters&);
  ~Parameters();

  ops::OpParamDef& Input(const char* name);
  ops::OpParamDef& Output(const char* name);

 private:
  friend struct Definitions;
  std::list<std::pair<std::string, ops::OpParamDef>> inputs_, outputs_;
};

}  // namespace ascend_sim

namespace ops {

class OpAICoreConfig : public ascend_sim::Parameters, public ascend_sim::Noting<OpAICoreConfig> {
 public:
  OpAICoreConfig() = default;
  OpAICoreConfig(const char* /*soc*/) {}

  OpAICoreConfig& ExtendCfgInfo(const char* key, const char* value);

  OpAICoreConfig& DynamicCompileStaticFlag(bool) { return *this; }
  OpAICoreConfig& DynamicFormatFlag(bool) { return *this; }
  OpAICoreConfig& DynamicRankSupportFlag(bool) { return *this; }
  OpAICoreConfig& DynamicShapeSupportFlag(bool) { return *this; }
  OpAICoreConfig& NeedCheckSupportFlag(bool) { return *this; }
  OpAICoreConfig& PrecisionReduceFlag(bool) { return *this; }
};

class OpAICoreDef {
 public:
  OpAICoreDef& SetTiling(gert::OpImplRegisterV2::TilingKernelFunc func);
  OpAICoreDef& AddConfig(const char* soc);
  OpAICoreDef& AddConfig(const char* soc, OpAICoreConfig& aicore_config);
  OpAICoreDef& LaunchWithZeroEleOutputTensors(bool launchFlag);

  OpAICoreDef& SetCheckSupport(optiling::OP_CHECK_FUNC) { return *this; }
  OpAICoreDef& SetOpSelectFormat(optiling::OP_CHECK_FUNC) { return *this; }
  OpAICoreDef& SetOpSupportInfo(optiling::OP_CHECK_FUNC) { return *this; }
  OpAICoreDef& SetOpSpecInfo(optiling::OP_CHECK_FUNC) { return *this; }

 private:
  friend class OpDef;
  friend struct ascend_sim::Definitions;
  ascend_sim::HostFunctions* functions_ = nullptr;
  ascend_sim::JsonObject configs_;
  bool launches_when_empty_ = false;
};

class OpDef : public ascend_sim::Parameters {
 public:
  explicit OpDef(const char* type);
  ~OpDef();

  OpAttrDef& Attr(const char* name);
  OpAICoreDef& AICore() { return core_; }
  OpDef& SetInferShape(gert::OpImplRegisterV2::InferShapeKernelFunc func);
  OpDef& SetInferDataType(gert::OpImplRegisterV2::InferDataTypeKernelFunc func);

  OpDef& SetInferShapeRange(gert::OpImplRegisterV2::InferShapeRangeKernelFunc) { return *this; }
  OpDef& FormatMatchMode(FormatCheckOption) { return *this; }
  OpDef& EnableFallBack() { return *this; }
  OpDef& Comment(CommentSection, const char*) { return *this; }

 private:
  friend struct ascend_sim::Definitions;
  std::list<std::pair<std::string, OpAttrDef>> attributes_;
  OpAICoreDef core_;
};

}  // namespace ops
