// Tensors and scalars with their types erased, as the API's templates hand them to the library.
#pragma once

#include "ascend_sim/language.h"

namespace AscendC {

// Two share a byte. A call that the simulator lacks for it is an `unsupported` finding.
struct int4b_t {
  int4b_t(int = 0) {}
};

enum class TPosition : uint8_t {
  GM,
  A1,
  A2,
  B1,
  B2,
  C1,
  C2,
  CO1,
  CO2,
  VECIN,
  VECOUT,
  VECCALC,
  LCM = VECCALC,
  SPM,
  TSCM,
  C2PIPE2GM,
  C2PIPE2LOCAL,
  MAX,
};
using QuePosition = TPosition;

enum class Hardware : uint8_t { GM, UB, L1, L0A, L0B, L0C, BIAS, FIXBUF, MAX };

}  // namespace AscendC

namespace ascend_sim {

using Buffer = AscendC::Hardware;

constexpr Buffer BufferAt(AscendC::TPosition position) {
  constexpr Buffer kBuffers[] = {Buffer::GM,  Buffer::L1, Buffer::L0A,    Buffer::L1,
                                 Buffer::L0B, Buffer::L1, Buffer::BIAS,   Buffer::L0C,
                                 Buffer::GM,  Buffer::UB, Buffer::UB,     Buffer::UB,
                                 Buffer::GM,  Buffer::L1, Buffer::FIXBUF, Buffer::MAX};
  return position < AscendC::TPosition::MAX ? kBuffers[static_cast<int>(position)] : Buffer::MAX;
}

enum class DType : uint8_t {
  kInt8,
  kUInt8,
  kInt16,
  kUInt16,
  kHalf,
  kBFloat16,
  kInt32,
  kUInt32,
  kFloat,
  kInt64,
  kUInt64,
  kDouble,
  kInt4,
  kOther,
};

template <typename Qualified>
constexpr DType DTypeOf() {
  using T = std::remove_cv_t<Qualified>;
  constexpr bool kSigned = std::is_signed_v<T>;
  if (std::is_same_v<T, half>) return DType::kHalf;
  if (std::is_same_v<T, bfloat16_t>) return DType::kBFloat16;
  if (std::is_same_v<T, float>) return DType::kFloat;
  if (std::is_same_v<T, double>) return DType::kDouble;
  if (std::is_same_v<T, AscendC::int4b_t>) return DType::kInt4;
  if (!std::is_integral_v<T>) return DType::kOther;
  if (sizeof(T) == 1) return kSigned ? DType::kInt8 : DType::kUInt8;
  if (sizeof(T) == 2) return kSigned ? DType::kInt16 : DType::kUInt16;
  if (sizeof(T) == 4) return kSigned ? DType::kInt32 : DType::kUInt32;
  return kSigned ? DType::kInt64 : DType::kUInt64;
}

template <typename T>
constexpr uint64_t BytesOf(uint64_t elems) {
  return std::is_same_v<T, AscendC::int4b_t> ? elems / 2 : elems * sizeof(T);
}

template <typename T>
uint64_t BitsOf(const T& scalar) {
  uint64_t bits = 0;
  __builtin_memcpy(&bits, &scalar, sizeof scalar);
  return bits;
}

template <typename T>
T FromBits(uint64_t bits) {
  T value;
  __builtin_memcpy(static_cast<void*>(&value), &bits, sizeof value);
  return value;
}

inline constexpr uint64_t kNoEnd = ~uint64_t{0};

struct TensorRef {
  Buffer buffer = Buffer::MAX;
  DType dtype = DType::kOther;
  bool bypasses_l2 = false;
  uint64_t address = 0;  // an offset in an on-chip buffer, or a host address in GM
  // The tensor that this is a slice of.
  uint64_t begin = 0;
  uint64_t end = kNoEnd;
  uint32_t shape = 0;  // from SetShapeInfo
};

}  // namespace ascend_sim
