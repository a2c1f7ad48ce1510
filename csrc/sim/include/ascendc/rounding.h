// Rounding that comes with Matmul's headers, and that kernels use for their own ends.
#pragma once

#include <cstdint>

namespace AscendC {

template <typename T>
constexpr T AlignDown(T num1, T num2) {
  return num2 ? num1 / num2 * num2 : 0;
}
template <typename T>
constexpr T Align(T num1, T num2) {
  return AlignDown<T>(num1 + num2 - 1, num2);
}
template <typename T>
T Ceil(T num1, T num2) {
  return (num1 + num2 - 1) / num2;
}
template <typename T>
T CeilAlign(T num1, T num2) {
  return Align(num1, num2);
}

// The vendor's take 16 bits, and cut larger numbers short.
inline uint16_t CeilDiv(uint16_t num1, uint16_t num2) { return Ceil<int>(num1, num2); }
inline uint16_t CeilAlign(uint16_t num1, uint16_t num2) { return Align<int>(num1, num2); }

}  // namespace AscendC
