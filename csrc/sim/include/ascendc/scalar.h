// The scalar unit's bit counts and conversions.
#pragma once

#include "ascendc/elementwise.h"

namespace ascend_sim {

uint64_t CastScalar(DType to, DType from, AscendC::RoundMode mode, uint64_t bits, Site site);

}  // namespace ascend_sim

namespace AscendC {

template <int countValue>
int64_t GetBitCount(uint64_t valueIn) {
  static_assert(countValue == 0 || countValue == 1);
  return __builtin_popcountll(countValue ? valueIn : ~valueIn);
}
template <int countValue>
int64_t GetSFFValue(uint64_t valueIn) {
  static_assert(countValue == 0 || countValue == 1);
  return __builtin_ffsll(countValue ? valueIn : ~valueIn) - 1;
}
inline int64_t CountLeadingZero(uint64_t valueIn) {
  return valueIn ? __builtin_clzll(valueIn) : 64;
}
inline int64_t CountBitsCntSameAsSignBit(int64_t valueIn) {
  return valueIn == 0 || valueIn == -1 ? -1 : __builtin_clrsbll(valueIn);
}

template <typename T, typename U, RoundMode roundMode>
U Cast(T valueIn, ascend_sim::Site site = ascend_sim::Site()) {
  using namespace ascend_sim;
  return FromBits<U>(CastScalar(DTypeOf<U>(), DTypeOf<T>(), roundMode, BitsOf(valueIn), site));
}
inline float Cast(const bfloat16_t& value) { return value; }
inline bfloat16_t Cast(const float& value) { return value; }

// Their names before CANN 9.
template <int countValue>
int64_t ScalarGetCountOfValue(uint64_t valueIn) {
  return GetBitCount<countValue>(valueIn);
}
template <int countValue>
int64_t ScalarGetSFFValue(uint64_t valueIn) {
  return GetSFFValue<countValue>(valueIn);
}
inline int64_t ScalarCountLeadingZero(uint64_t valueIn) { return CountLeadingZero(valueIn); }
template <typename T, typename U, RoundMode roundMode>
U ScalarCast(T valueIn, ascend_sim::Site site = ascend_sim::Site()) {
  return Cast<T, U, roundMode>(valueIn, site);
}
inline float ToFloat(const bfloat16_t& value) { return value; }
inline bfloat16_t ToBfloat16(const float& value) { return value; }

}  // namespace AscendC
