// A tensor as an operator's host functions see it. Its origin and storage formats are one.
#pragma once

#include "exe_graph/runtime/storage_shape.h"
#include "graph/types.h"

namespace ascend_sim {
struct HostCall;
}

namespace gert {

struct StorageFormat {
 public:
  ge::Format GetOriginFormat() const { return format_; }
  ge::Format GetStorageFormat() const { return format_; }

 private:
  friend struct ascend_sim::HostCall;
  ge::Format format_ = ge::FORMAT_ND;
};

class CompileTimeTensorDesc {
 public:
  ge::DataType GetDataType() const { return dtype_; }
  const StorageFormat& GetFormat() const { return format_; }
  ge::Format GetOriginFormat() const { return format_.GetOriginFormat(); }
  ge::Format GetStorageFormat() const { return format_.GetStorageFormat(); }

 private:
  friend struct ascend_sim::HostCall;
  friend class InferDataTypeContext;
  ge::DataType dtype_ = ge::DT_UNDEFINED;
  StorageFormat format_;
};

class Tensor : public CompileTimeTensorDesc {
 public:
  int64_t GetShapeSize() const { return GetStorageShape().GetShapeSize(); }
  size_t GetSize() const { return ge::GetSizeInBytes(GetShapeSize(), GetDataType()); }
  const StorageShape& GetShape() const { return shape_; }
  const Shape& GetOriginShape() const { return shape_.GetOriginShape(); }
  const Shape& GetStorageShape() const { return shape_.GetStorageShape(); }
  // On the device, and so not to be read, unless the input is declared ValueDepend.
  const void* GetAddr() const { return data_; }
  template <typename T>
  const T* GetData() const {
    return static_cast<const T*>(data_);
  }

 private:
  friend struct ascend_sim::HostCall;
  friend class InferShapeContext;
  StorageShape shape_;
  const void* data_ = nullptr;
};

}  // namespace gert
