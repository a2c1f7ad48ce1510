// An operator's attributes, in the order of its definition. Each is bytes that the caller laid out.
#pragma once

#include <string>
#include <vector>

#include "exe_graph/runtime/tensor.h"

namespace gert {

// Its elements follow it in memory.
class ContinuousVector {
 public:
  size_t GetSize() const { return size_; }
  size_t GetCapacity() const { return size_; }
  const void* GetData() const { return this + 1; }

 private:
  size_t size_;
};

template <typename T>
class TypedContinuousVector : private ContinuousVector {
 public:
  using ContinuousVector::GetCapacity;
  using ContinuousVector::GetSize;
  const T* GetData() const { return static_cast<const T*>(ContinuousVector::GetData()); }
};

// The offset of each vector follows it in memory.
class ContinuousVectorVector {
 public:
  size_t GetSize() const { return size_; }
  const ContinuousVector* Get(size_t index) const {
    const char* start = reinterpret_cast<const char*>(this);
    return reinterpret_cast<const ContinuousVector*>(start + (&size_)[1 + index]);
  }

 private:
  size_t size_;
};

class RuntimeAttrs {
 public:
  size_t GetAttrNum() const { return values_.size(); }
  template <typename T>
  const T* GetAttrPointer(size_t index) const {
    return index < GetAttrNum() ? reinterpret_cast<const T*>(values_[index]) : nullptr;
  }
  const int64_t* GetInt(size_t index) const { return GetAttrPointer<int64_t>(index); }
  const float* GetFloat(size_t index) const { return GetAttrPointer<float>(index); }
  const bool* GetBool(size_t index) const { return GetAttrPointer<bool>(index); }
  const char* GetStr(size_t index) const { return GetAttrPointer<char>(index); }
  const TypedContinuousVector<int64_t>* GetListInt(size_t index) const {
    return GetAttrPointer<TypedContinuousVector<int64_t>>(index);
  }
  const TypedContinuousVector<float>* GetListFloat(size_t index) const {
    return GetAttrPointer<TypedContinuousVector<float>>(index);
  }
  const ContinuousVectorVector* GetListListInt(size_t index) const {
    return GetAttrPointer<ContinuousVectorVector>(index);
  }

 private:
  friend struct ascend_sim::HostCall;
  std::vector<const char*> values_;
};

}  // namespace gert
