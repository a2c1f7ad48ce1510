// LocalTensor, GlobalTensor and LocalMemAllocator.
#pragma once

#include "ascend_sim/tensor_ref.h"

#ifndef K_MAX_SHAPE_DIM
#define K_MAX_SHAPE_DIM 8
#endif

namespace AscendC {

enum class DataFormat : uint8_t { ND, NZ, NCHW, NC1HWC0, NHWC, NCDHW, NDC1HWC0, FRACTAL_Z_3D };

struct ShapeInfo {
  ShapeInfo() {}
  ShapeInfo(uint8_t rank, const uint32_t dims[], uint8_t originalRank,
            const uint32_t originalDims[], DataFormat format)
      : shapeDim(rank), originalShapeDim(originalRank), dataFormat(format) {
    for (int i = 0; i < rank && i < 8; ++i) shape[i] = dims[i];
    for (int i = 0; i < originalRank && i < 8; ++i) originalShape[i] = originalDims[i];
  }
  ShapeInfo(uint8_t rank, const uint32_t dims[], DataFormat format = DataFormat::ND)
      : ShapeInfo(rank, dims, rank, dims, format) {}
  uint8_t shapeDim = 0;
  uint8_t originalShapeDim = 0;
  uint32_t shape[8] = {};
  uint32_t originalShape[8] = {};
  DataFormat dataFormat = DataFormat::ND;
};

inline uint64_t GetShapeSize(const ShapeInfo& info) {
  uint64_t elems = 1;
  for (int i = 0; i < info.shapeDim; ++i) elems *= info.shape[i];
  return elems;
}

template <typename T>
class LocalTensor;

struct TBuffAddr {
  uint32_t dataLen = 0;
  uint32_t bufferAddr = 0;
  uint8_t logicPos = static_cast<uint8_t>(TPosition::MAX);
};

}  // namespace AscendC

namespace ascend_sim {

// Tensors are copied all the time, so they hold a shape by its number.
uint32_t NumberOfShape(const AscendC::ShapeInfo& shape, Site site);
const AscendC::ShapeInfo& ShapeOf(const TensorRef& tensor);

void DeclareStaticTensor(const TensorRef& tensor, Site site);
uint64_t PushUbArray(uint64_t bytes, Site site);
void PopUbArray(uint64_t address);
uint64_t LoadScalar(const TensorRef& tensor, Site site);
void StoreScalar(const TensorRef& tensor, uint64_t bits, Site site);
void CleanDataCache(Site site);

// An index that knows where it was written: operators cannot have default arguments.
struct PlacedIndex {
  template <typename Integer>
  PlacedIndex(Integer value, Site site = Site()) : value(value), site(site) {}
  uint64_t value;
  Site site;
};

template <typename T>
T LoadAs(const TensorRef& tensor, Site site) {
  return FromBits<T>(LoadScalar(tensor, site));
}

// What `tensor(index)` returns in place of a reference, so that the checker sees the access.
template <typename T>
struct Element {
  struct Nothing {};
  static constexpr bool kIs16BitFloat = std::is_same_v<T, half> || std::is_same_v<T, bfloat16_t>;

  operator T() const { return LoadAs<T>(tensor, site); }
  // C++ would not chain this to half's own conversion.
  operator std::conditional_t<kIs16BitFloat, float, Nothing>() const {
    return LoadAs<T>(tensor, site);
  }
  void operator=(const T& value) const { StoreScalar(tensor, BitsOf(value), site); }
  void operator=(const Element& other) const { *this = T(other); }
  void operator+=(const T& value) const { *this = T(T(*this) + value); }
  void operator-=(const T& value) const { *this = T(T(*this) - value); }
  void operator*=(const T& value) const { *this = T(T(*this) * value); }
  void operator/=(const T& value) const { *this = T(T(*this) / value); }
  TensorRef tensor;
  Site site;
};

// What `a + b` of two tensors gives. An operator cannot know the place of its call.
template <typename T>
struct Expression {
  using Tensor = AscendC::LocalTensor<T>;
  void (*call)(const Tensor&, const Tensor&, const Tensor&, const int32_t&);
  Tensor a, b;
};

template <typename T>
struct Comparison;

// How the API's own templates make a LocalTensor.
struct TensorAccess {
  template <typename Tensor>
  static Tensor Make(AscendC::TPosition position, uint64_t address, uint64_t bytes) {
    Tensor tensor;
    tensor.position_ = position;
    tensor.ref_ = {BufferAt(position), tensor.ref_.dtype, false, address, address, address + bytes};
    return tensor;
  }
};

// For an argument that may be absent. Both kinds of tensor convert to a TensorRef.
inline const TensorRef* PointerTo(const TensorRef& tensor) { return &tensor; }

}  // namespace ascend_sim

namespace AscendC {

template <typename T>
using PrimT = T;

enum class CacheMode : uint8_t { CACHE_MODE_DISABLE = 0, CACHE_MODE_NORMAL = 1 };
enum class CacheRwMode { READ = 1, WRITE = 2, RW = 3 };
enum class CacheLine : uint64_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum class DcciDst : uint64_t { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC };

template <typename T>
class LocalTensor {
 public:
  using PrimType = T;

  LocalTensor() {}
  LocalTensor(TPosition pos, uint32_t addr, uint32_t tileSize,
              ascend_sim::Site site = ascend_sim::Site())
      : LocalTensor(ascend_sim::TensorAccess::Make<LocalTensor>(pos, addr,
                                                                ascend_sim::BytesOf<T>(tileSize))) {
    ascend_sim::DeclareStaticTensor(ref_, site);
  }
  operator const ascend_sim::TensorRef&() const { return ref_; }

  void operator=(const ascend_sim::Expression<T>& value) {
    value.call(*this, value.a, value.b, GetSize());
  }
  template <typename U>
  void operator=(const ascend_sim::Comparison<U>& value) {
    value.WriteTo(*this);
  }

  LocalTensor operator[](const uint32_t offset) const {
    LocalTensor slice = *this;
    slice.ref_.address += ascend_sim::BytesOf<T>(offset);
    return slice;
  }

  template <typename U>
  LocalTensor<U> ReinterpretCast() const {
    LocalTensor<U> result;
    result.position_ = position_;
    result.ref_ = ref_;
    result.ref_.dtype = ascend_sim::DTypeOf<U>();
    return result;
  }

  T GetValue(const uint32_t index, ascend_sim::Site site = ascend_sim::Site()) const {
    return ascend_sim::LoadAs<T>((*this)[index].ref_, site);
  }
  template <typename U>
  void SetValue(const uint32_t index, const U value,
                ascend_sim::Site site = ascend_sim::Site()) const {
    ascend_sim::StoreScalar((*this)[index].ref_, ascend_sim::BitsOf(static_cast<T>(value)), site);
  }
  ascend_sim::Element<T> operator()(ascend_sim::PlacedIndex index) const {
    return {(*this)[index.value].ref_, index.site};
  }

  uint64_t GetPhyAddr(const uint32_t offset = 0) const { return (*this)[offset].ref_.address; }
  int32_t GetPosition() const { return static_cast<int32_t>(position_); }
  uint32_t GetLength() const { return ref_.end - ref_.address; }
  uint32_t GetSize() const { return GetLength() * 2 / ascend_sim::BytesOf<T>(2); }
  void SetSize(const uint32_t size) { ref_.end = ref_.address + ascend_sim::BytesOf<T>(size); }
  void SetBufferLen(uint32_t dataLen) { ref_.end = ref_.address + dataLen; }
  void SetAddr(const TBuffAddr& address) {
    *this = ascend_sim::TensorAccess::Make<LocalTensor>(static_cast<TPosition>(address.logicPos),
                                                        address.bufferAddr, address.dataLen);
  }
  template <typename U>
  void SetAddrWithOffset(LocalTensor<U>& src, uint32_t offset) {
    *this = src[offset].template ReinterpretCast<T>();
  }
  void SetShapeInfo(const ShapeInfo& shapeInfo, ascend_sim::Site site = ascend_sim::Site()) {
    ref_.shape = ascend_sim::NumberOfShape(shapeInfo, site);
  }
  ShapeInfo GetShapeInfo() const { return ascend_sim::ShapeOf(ref_); }

 private:
  template <typename>
  friend class LocalTensor;
  friend ascend_sim::TensorAccess;

  TPosition position_ = TPosition::MAX;
  ascend_sim::TensorRef ref_{Hardware::MAX, ascend_sim::DTypeOf<T>()};
};

template <typename T>
class GlobalTensor {
 public:
  using PrimType = T;

  GlobalTensor() {}
  operator const ascend_sim::TensorRef&() const { return ref_; }

  void SetGlobalBuffer(T* buffer) {
    ref_.address = ref_.begin = reinterpret_cast<uintptr_t>(buffer);
    ref_.end = ascend_sim::kNoEnd;
    ref_.bypasses_l2 = false;
  }
  void SetGlobalBuffer(T* buffer, uint64_t bufferSize) {
    SetGlobalBuffer(buffer);
    ref_.end = ref_.begin + ascend_sim::BytesOf<T>(bufferSize);
  }

  template <CacheRwMode = CacheRwMode::RW>
  void SetL2CacheHint(CacheMode mode) {
    ref_.bypasses_l2 = mode == CacheMode::CACHE_MODE_DISABLE;
  }

  GlobalTensor operator[](const uint64_t offset) const {
    GlobalTensor slice = *this;
    slice.ref_.address += ascend_sim::BytesOf<T>(offset);
    return slice;
  }

  T GetValue(const uint64_t offset, ascend_sim::Site site = ascend_sim::Site()) const {
    return ascend_sim::LoadAs<std::remove_cv_t<T>>((*this)[offset].ref_, site);
  }
  void SetValue(const uint64_t offset, T value, ascend_sim::Site site = ascend_sim::Site()) {
    ascend_sim::StoreScalar((*this)[offset].ref_, ascend_sim::BitsOf(value), site);
  }
  ascend_sim::Element<T> operator()(ascend_sim::PlacedIndex offset) const {
    return {(*this)[offset.value].ref_, offset.site};
  }

  const T* GetPhyAddr() const { return GetPhyAddr(0); }
  T* GetPhyAddr(const uint64_t offset) const {
    return reinterpret_cast<T*>((*this)[offset].ref_.address);
  }
  uint64_t GetSize() const {
    return ref_.end == ascend_sim::kNoEnd ? 0 : (ref_.end - ref_.address) / sizeof(T);
  }
  void SetShapeInfo(const ShapeInfo& shapeInfo, ascend_sim::Site site = ascend_sim::Site()) {
    ref_.shape = ascend_sim::NumberOfShape(shapeInfo, site);
  }
  ShapeInfo GetShapeInfo() const { return ascend_sim::ShapeOf(ref_); }

  template <typename U>
  GlobalTensor<U> ReinterpretCast() const {
    GlobalTensor<U> result;
    result.ref_ = ref_;
    result.ref_.dtype = ascend_sim::DTypeOf<U>();
    return result;
  }

 private:
  template <typename>
  friend class GlobalTensor;

  ascend_sim::TensorRef ref_{Hardware::GM, ascend_sim::DTypeOf<T>()};
};

template <typename T, CacheLine, DcciDst = DcciDst::CACHELINE_OUT>
void DataCacheCleanAndInvalid(const GlobalTensor<T>&, ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::CleanDataCache(site);
}

template <Hardware hard = Hardware::UB>
class LocalMemAllocator {
 public:
  uint32_t GetCurAddr() const { return head_; }

  template <TPosition pos, typename T>
  LocalTensor<T> Alloc(uint32_t tileSize, ascend_sim::Site site = ascend_sim::Site()) {
    static_assert(ascend_sim::BufferAt(pos) == hard, "this position is in another buffer");
    const LocalTensor<T> tensor(pos, head_, tileSize, site);
    head_ += ascend_sim::BytesOf<T>(tileSize);
    return tensor;
  }
  template <TPosition pos, typename T, uint32_t tileSize>
  LocalTensor<T> Alloc(ascend_sim::Site site = ascend_sim::Site()) {
    return Alloc<pos, T>(tileSize, site);
  }
  template <typename T>
  LocalTensor<T> Alloc(uint32_t tileSize, ascend_sim::Site site = ascend_sim::Site()) {
    return Alloc<kPositions[static_cast<int>(hard)], T>(tileSize, site);
  }
  template <typename T, uint32_t tileSize>
  LocalTensor<T> Alloc(ascend_sim::Site site = ascend_sim::Site()) {
    return Alloc<T>(tileSize, site);
  }

 private:
  static constexpr TPosition kPositions[] = {TPosition::GM, TPosition::VECCALC,  TPosition::A1,
                                             TPosition::A2, TPosition::B2,       TPosition::CO1,
                                             TPosition::C2, TPosition::C2PIPE2GM};
  uint32_t head_ = 0;
};

}  // namespace AscendC
