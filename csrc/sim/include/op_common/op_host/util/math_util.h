// Rounding for tiling functions. A divisor of 0 leaves a quotient as it is, and aligns to 0.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

namespace Ops::Base {

template <typename T>
T FloorDiv(T x, T y) {
  static_assert(std::is_integral_v<T>);
  return x / (y ? y : 1);
}

template <typename T>
T CeilDiv(T x, T y) {
  return FloorDiv(x, y) + (y && x % y && (x > 0) == (y > 0));
}

template <typename T>
T FloorAlign(T x, T align) {
  return FloorDiv(x, align) * align;
}

template <typename T>
T CeilAlign(T x, T align) {
  T aligned;
  const bool overflows = __builtin_mul_overflow(CeilDiv(x, align), align, &aligned);
  return overflows ? std::numeric_limits<T>::max() : aligned;
}

template <typename T>
bool IsFloatEqual(T a, T b) {
  return a == b || std::fabs(a - b) <= std::numeric_limits<T>::epsilon();
}

}  // namespace Ops::Base
