// A dynamic input or output. In GM, in words of 8 B: the offset in bytes of the addresses; for each
// tensor a word of its rank and index, and its shape; and the addresses.
#pragma once

#include "ascendc/debug.h"

namespace AscendC {

template <typename T>
class TensorDesc {
 public:
  void SetShapeAddr(uint64_t* shapePtr) { shape_ = shapePtr; }
  uint64_t GetDim() { return rank_; }
  uint64_t GetIndex() { return index_; }
  uint64_t GetShape(uint32_t offset) { return shape_[offset]; }
  T* GetDataPtr() { return data_; }
  GlobalTensor<T> GetDataObj() {
    uint64_t elems = 1;
    for (uint32_t i = 0; i < rank_; ++i) elems *= shape_[i];
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(data_, elems);
    return tensor;
  }

 private:
  friend class ListTensorDesc;
  uint32_t rank_ = 0, index_ = 0;
  uint64_t* shape_ = nullptr;
  T* data_ = nullptr;
};

class ListTensorDesc {
  using Site = ascend_sim::Site;

 public:
  ListTensorDesc() {}
  ListTensorDesc(void* data, uint32_t = 0, uint32_t = 0) { Init(data); }
  void Init(void* data, uint32_t = 0, uint32_t = 0) { words_ = static_cast<uint64_t*>(data); }

  // The first tensor's index is 0, so its place may hold the count.
  uint32_t GetSize() {
    const uint32_t count = words_[1] >> 32;
    return count ? count : ((Addresses() - WordsEach())[0] >> 32) + 1;
  }
  template <typename T>
  T* GetDataPtr(uint32_t index, Site site = Site()) {
    ascend_sim::Assert(site, "index < GetSize()", index < GetSize());
    return reinterpret_cast<T*>(Addresses()[index]);
  }
  template <typename T>
  void GetDesc(TensorDesc<T>& desc, uint32_t index, Site site = Site()) {
    desc.data_ = GetDataPtr<T>(index, site);
    desc.rank_ = Rank();
    desc.index_ = index;
    for (uint32_t i = 0; i < Rank(); ++i) desc.shape_[i] = words_[2 + index * WordsEach() + i];
  }

 private:
  uint32_t Rank() const { return words_[1]; }
  uint32_t WordsEach() const { return Rank() ? 1 + Rank() : 2; }
  const uint64_t* Addresses() const { return words_ + words_[0] / sizeof(uint64_t); }

  const uint64_t* words_ = nullptr;
};

}  // namespace AscendC
