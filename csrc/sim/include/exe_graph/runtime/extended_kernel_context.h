// What every host function can ask about a call. An `index` counts the tensors that were passed,
// and an `ir_index` the inputs of the definition, so they differ after an optional or dynamic one.
#pragma once

#include "exe_graph/runtime/runtime_attrs.h"
#include "graph/error_codes.h"

namespace gert {

class AnchorInstanceInfo {
 public:
  AnchorInstanceInfo(uint32_t instance_start, uint32_t instantiation_num)
      : start_(instance_start), count_(instantiation_num) {}
  size_t GetInstanceStart() const { return start_; }
  size_t GetInstanceNum() const { return count_; }

 private:
  uint32_t start_, count_;
};

class ComputeNodeInfo {
 public:
  const ge::char_t* GetNodeType() const { return type_; }
  const ge::char_t* GetNodeName() const { return type_; }
  size_t GetIrInputsNum() const { return inputs_.groups.size(); }
  size_t GetIrOutputsNum() const { return outputs_.groups.size(); }
  size_t GetInputsNum() const { return inputs_.tensors.size(); }
  size_t GetOutputsNum() const { return outputs_.tensors.size(); }
  const AnchorInstanceInfo* GetInputInstanceInfo(size_t ir_index) const {
    return inputs_.Group(ir_index);
  }
  const AnchorInstanceInfo* GetOutputInstanceInfo(size_t ir_index) const {
    return outputs_.Group(ir_index);
  }
  const CompileTimeTensorDesc* GetInputTdInfo(size_t index) const { return inputs_.At(index); }
  const CompileTimeTensorDesc* GetOutputTdInfo(size_t index) const { return outputs_.At(index); }
  const RuntimeAttrs* GetAttrs() const { return &attrs_; }

 private:
  friend struct ascend_sim::HostCall;
  friend class ExtendedKernelContext;

  // Each accessor gives null for what is not there.
  struct Side {
    const AnchorInstanceInfo* Group(size_t ir_index) const;
    Tensor* At(size_t index) const;
    Tensor* At(size_t ir_index, size_t relative_index) const;
    std::vector<AnchorInstanceInfo> groups;
    std::vector<Tensor*> tensors;
  };

  const char* type_ = "";
  Side inputs_, outputs_;
  RuntimeAttrs attrs_;
};

class ExtendedKernelContext {
 public:
  explicit ExtendedKernelContext(const ComputeNodeInfo* node) : node_(node) {}

  const ComputeNodeInfo* GetComputeNodeInfo() const { return node_; }
  const ge::char_t* GetNodeType() const { return node_->GetNodeType(); }
  const ge::char_t* GetNodeName() const { return node_->GetNodeName(); }
  const RuntimeAttrs* GetAttrs() const { return node_->GetAttrs(); }
  size_t GetComputeNodeInputNum() const { return node_->GetInputsNum(); }
  size_t GetComputeNodeOutputNum() const { return node_->GetOutputsNum(); }
  const AnchorInstanceInfo* GetIrInputInstanceInfo(size_t ir_index) const {
    return node_->GetInputInstanceInfo(ir_index);
  }
  const AnchorInstanceInfo* GetIrOutputInstanceInfo(size_t ir_index) const {
    return node_->GetOutputInstanceInfo(ir_index);
  }

  const CompileTimeTensorDesc* GetInputDesc(size_t index) const { return Input(index); }
  const CompileTimeTensorDesc* GetOutputDesc(size_t index) const { return Output(index); }
  const CompileTimeTensorDesc* GetRequiredInputDesc(size_t ir_index) const {
    return Input(ir_index, 0);
  }
  const CompileTimeTensorDesc* GetOptionalInputDesc(size_t ir_index) const {
    return Input(ir_index, 0);
  }
  const CompileTimeTensorDesc* GetDynamicInputDesc(size_t ir_index, size_t relative_index) const {
    return Input(ir_index, relative_index);
  }

 protected:
  const Tensor* Input(size_t index) const { return node_->inputs_.At(index); }
  const Tensor* Input(size_t ir_index, size_t relative_index) const {
    return node_->inputs_.At(ir_index, relative_index);
  }
  Tensor* Output(size_t index) const { return node_->outputs_.At(index); }

 private:
  const ComputeNodeInfo* node_;
};

}  // namespace gert

namespace ascend_sim {

// What shape inference and tiling share. They differ in the type that they give a shape.
template <typename Shape>
class TensorContext : public gert::ExtendedKernelContext {
  using Tensor = gert::Tensor;

 public:
  using ExtendedKernelContext::ExtendedKernelContext;

  const Tensor* GetInputTensor(size_t index) const { return Input(index); }
  const Tensor* GetRequiredInputTensor(size_t ir_index) const { return Input(ir_index, 0); }
  const Tensor* GetOptionalInputTensor(size_t ir_index) const { return Input(ir_index, 0); }
  const Tensor* GetDynamicInputTensor(size_t ir_index, size_t relative_index) const {
    return Input(ir_index, relative_index);
  }

  const Shape* GetInputShape(size_t index) const { return ShapeOf(Input(index)); }
  const Shape* GetRequiredInputShape(size_t ir_index) const { return ShapeOf(Input(ir_index, 0)); }
  const Shape* GetOptionalInputShape(size_t ir_index) const { return ShapeOf(Input(ir_index, 0)); }
  const Shape* GetDynamicInputShape(size_t ir_index, size_t relative_index) const {
    return ShapeOf(Input(ir_index, relative_index));
  }

 protected:
  static const Shape* ShapeOf(const Tensor* tensor) {
    if constexpr (std::is_same_v<Shape, gert::Shape>) {
      return tensor ? &tensor->GetOriginShape() : nullptr;
    } else {
      return tensor ? &tensor->GetShape() : nullptr;
    }
  }
};

}  // namespace ascend_sim
