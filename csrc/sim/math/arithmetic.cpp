#include "sim/math/arithmetic.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "sim/math/convert.h"
#include "sim/math/visit_type.h"

namespace ascend_sim {
namespace {

// NaN wins, and +0 is greater than -0.
float Greater(float a, float b) {
  const float both = BitCast<float>(BitCast<uint32_t>(a) & BitCast<uint32_t>(b));
  const float ordered = a == b ? both : a > b ? a : b;
  return a != a ? a : ordered;
}

template <typename T>
void AddElements(uint8_t* to, const uint8_t* from, uint64_t bytes, bool saturates) {
  for (uint64_t i = 0; i < bytes; i += sizeof(T)) {
    T a, b;
    std::memcpy(&a, to + i, sizeof a);
    std::memcpy(&b, from + i, sizeof b);
    a += b;
    if constexpr (std::is_class_v<T>) {
      const float sum = a;
      Narrow(DTypeOf<T>(), &sum, &a, 1, saturates);
    }
    std::memcpy(to + i, &a, sizeof a);
  }
}

template <typename T>
void ApplyToType(VectorOp op, const void* first, const void* second, void* result, uint64_t count) {
  const auto apply = [&](auto function) {
    for (uint64_t i = 0; i < count; ++i) {
      const int64_t a = static_cast<const T*>(first)[i], b = static_cast<const T*>(second)[i];
      static_cast<T*>(result)[i] = static_cast<T>(function(a, b));
    }
  };
  switch (op) {
    case VectorOp::kAdd:
      return apply([](uint64_t a, uint64_t b) { return a + b; });
    case VectorOp::kSub:
      return apply([](uint64_t a, uint64_t b) { return a - b; });
    case VectorOp::kMul:
      return apply([](uint64_t a, uint64_t b) { return a * b; });
    case VectorOp::kMax:
      return apply([](int64_t a, int64_t b) { return std::max(a, b); });
    case VectorOp::kMin:
      return apply([](int64_t a, int64_t b) { return std::min(a, b); });
    case VectorOp::kAnd:
      return apply([](int64_t a, int64_t b) { return a & b; });
    case VectorOp::kOr:
      return apply([](int64_t a, int64_t b) { return a | b; });
    case VectorOp::kNot:
      return apply([](int64_t a, int64_t) { return ~a; });
    case VectorOp::kAbs:
      return apply([](int64_t a, int64_t) { return a < 0 ? -static_cast<uint64_t>(a) : a; });
    case VectorOp::kRelu:
      return apply([](int64_t a, int64_t) { return std::max<int64_t>(a, 0); });
    case VectorOp::kShiftRight:
      return apply([](int64_t a, int64_t b) { return a >> std::min<int64_t>(b, 63); });
    case VectorOp::kShiftLeft:
      return apply([](uint64_t a, int64_t b) {
        // The vendor's signed shift keeps the sign bit.
        constexpr uint64_t kSign = uint64_t{std::is_signed_v<T>} << (sizeof(T) * 8 - 1);
        return b > int64_t{sizeof(T) * 8} ? 0 : (a << b & ~kSign) | (a & kSign);
      });
    default:
      __builtin_trap();
  }
}

}  // namespace

void ApplyToFloats(VectorOp op, const float* first, const float* second, float* out,
                   uint64_t count) {
  const auto apply = [&](auto function) {
    for (uint64_t i = 0; i < count; ++i) out[i] = function(first[i], second[i]);
  };
  switch (op) {
    case VectorOp::kAdd:
      return apply([](float a, float b) { return a + b; });
    case VectorOp::kSub:
      return apply([](float a, float b) { return a - b; });
    case VectorOp::kMul:
      return apply([](float a, float b) { return a * b; });
    case VectorOp::kDiv:
      return apply([](float a, float b) { return a / b; });
    case VectorOp::kMax:
      return apply([](float a, float b) { return Greater(a, b); });
    case VectorOp::kMin:
      return apply([](float a, float b) { return -Greater(-a, -b); });
    case VectorOp::kAbs:
      return apply([](float a, float) { return std::fabs(a); });
    case VectorOp::kRelu:
      return apply([](float a, float) { return Greater(a, 0); });
    case VectorOp::kLeakyRelu:
      return apply([](float a, float slope) { return a * (a < 0 ? slope : 1); });
    case VectorOp::kAddRelu:
      return apply([](float a, float b) { return Greater(a + b, 0); });
    case VectorOp::kSubRelu:
      return apply([](float a, float b) { return Greater(a - b, 0); });
    case VectorOp::kExp:
      return apply([](float a, float) { return std::exp(a); });
    case VectorOp::kLn:
      return apply([](float a, float) { return std::log(a); });
    case VectorOp::kSqrt:
      return apply([](float a, float) { return std::sqrt(a); });
    case VectorOp::kRsqrt:
      return apply([](float a, float) { return 1 / std::sqrt(a); });
    case VectorOp::kReciprocal:
      return apply([](float a, float) { return 1 / a; });
    default:
      __builtin_trap();
  }
}

void ApplyToIntegers(VectorOp op, DType dtype, const void* a, const void* b, void* out,
                     uint64_t count) {
  VisitType(dtype, [&](auto type) {
    using T = decltype(type);
    if constexpr (std::is_integral_v<T>) ApplyToType<T>(op, a, b, out, count);
  });
}

void CombineInPlace(VectorOp op, DType dtype, uint8_t* to, const uint8_t* from, uint64_t bytes,
                    bool saturates) {
  VisitType(dtype, [&](auto type) {
    using T = decltype(type);
    if (op != VectorOp::kAdd) {
      for (uint64_t at = 0; at + sizeof(T) <= bytes; at += sizeof(T)) {
        T old, offered;
        std::memcpy(&old, to + at, sizeof old);
        std::memcpy(&offered, from + at, sizeof offered);
        const bool stays = old != old || (op == VectorOp::kMax ? old >= offered : old <= offered);
        if (!stays) std::memcpy(to + at, &offered, sizeof offered);
      }
    } else if constexpr (std::is_integral_v<T>) {
      AddElements<std::make_unsigned_t<T>>(to, from, bytes, saturates);  // so that it wraps
    } else {
      AddElements<T>(to, from, bytes, saturates);
    }
  });
}

}  // namespace ascend_sim
