// The two 16-bit floating-point formats, as scalars.
#pragma once

#include <cstdint>
#include <type_traits>

namespace ascend_sim {

#if defined(__has_builtin)
#if __has_builtin(__builtin_bit_cast)
#define ASCEND_SIM_HAS_BIT_CAST
#endif
#endif

template <typename To, typename From>
constexpr To BitCast(From from) {
#ifdef ASCEND_SIM_HAS_BIT_CAST
  return __builtin_bit_cast(To, from);
#else
  To to{};
  __builtin_memcpy(&to, &from, sizeof to);
  return to;
#endif
}

// Drops the low `shift` bits, rounding to nearest and ties to even.
constexpr uint32_t ShiftToNearestEven(uint32_t value, int shift) {
  return (value + (1u << (shift - 1)) - 1 + (value >> shift & 1)) >> shift;
}

inline constexpr uint16_t kNaN16 = 0x7FFF;

template <typename = void>
struct HalfFormat {
  static constexpr uint16_t Encode(float value) {
    const uint32_t sign = BitCast<uint32_t>(value) >> 16 & 0x8000;
    const uint32_t magnitude = BitCast<uint32_t>(value) & 0x7FFFFFFF;
    const int exponent = static_cast<int>(magnitude >> 23) - 127;
    if (magnitude > 0x7F800000) return kNaN16;
    if (exponent > 15) return sign | 0x7C00;
    if (exponent < -25) return sign;
    if (exponent >= -14) return sign | ShiftToNearestEven(magnitude - (112u << 23), 13);
    return sign | ShiftToNearestEven((magnitude & 0x7FFFFF) | 0x800000, -1 - exponent);
  }

  static constexpr float Decode(uint16_t bits) {
    const uint32_t magnitude = bits & 0x7FFFu;
    const uint32_t rebias = magnitude >= 0x7C00 ? 224u << 23 : 112u << 23;
    const float value = magnitude < 0x400 ? static_cast<float>(magnitude) * 0x1p-24f
                                          : BitCast<float>((magnitude << 13) + rebias);
    return bits & 0x8000 ? -value : value;
  }
};

template <typename = void>
struct BFloat16Format {
  static constexpr uint16_t Encode(float value) {
    const uint32_t bits = BitCast<uint32_t>(value);
    return (bits & 0x7FFFFFFF) > 0x7F800000 ? kNaN16 : ShiftToNearestEven(bits, 16);
  }

  static constexpr float Decode(uint16_t bits) { return BitCast<float>(uint32_t{bits} << 16); }
};

template <typename Format>
class Float16 {
 public:
  Float16() = default;
  template <typename Number, typename = std::enable_if_t<std::is_arithmetic_v<Number>>>
  constexpr Float16(Number value) : bits_(Format::Encode(static_cast<float>(value))) {}
  constexpr operator float() const { return Format::Decode(bits_); }

  constexpr Float16 operator-() const { return -float(*this); }
  constexpr Float16& operator+=(float other) { return *this = float(*this) + other; }
  constexpr Float16& operator-=(float other) { return *this = float(*this) - other; }
  constexpr Float16& operator*=(float other) { return *this = float(*this) * other; }
  constexpr Float16& operator/=(float other) { return *this = float(*this) / other; }

 private:
  uint16_t bits_;
};

using Half = Float16<HalfFormat<>>;
using BFloat16 = Float16<BFloat16Format<>>;

}  // namespace ascend_sim
