// Rounding of non-negative integers, for the kernels of CANN's operator libraries.
#pragma once

#include <cstdint>

namespace Ops::Base {

template <typename T>
T FloorDiv(T a, T b) {
  return a / b;
}

template <typename T>
T CeilDiv(T a, T b) {
  return (uint64_t(a) + uint64_t(b) - 1) / uint64_t(b);
}

template <typename T>
T FloorAlign(T a, T b) {
  return FloorDiv(a, b) * b;
}

template <typename T>
T CeilAlign(T a, T b) {
  return uint64_t(CeilDiv(a, b)) * uint64_t(b);
}

}  // namespace Ops::Base
