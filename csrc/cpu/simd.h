// The SIMD abstraction: the compiler's own vector types, plus the few operations they lack.
//
// Only files named *_simd.cpp include it. Each is compiled once per instruction set, with
// ASCEND_OPS_ISA naming the namespace and one ASCEND_OPS_ISA_<NAME> macro defined.
#pragma once

#include <cstring>
#include <type_traits>
#include <utility>

#include "cpu/types.h"

#if defined(ASCEND_OPS_ISA_AVX512) || defined(ASCEND_OPS_ISA_AVX2)
#include <immintrin.h>
#elif defined(ASCEND_OPS_ISA_NEON)
#include <arm_neon.h>
#endif

#define ASCEND_OPS_INLINE inline __attribute__((always_inline))
#define ASCEND_OPS_INLINE_LAMBDA __attribute__((always_inline))
// Full unrolling is what keeps an array of vectors in registers.
#define ASCEND_OPS_UNROLL _Pragma("GCC unroll 16")

namespace ascend_ops::cpu::ASCEND_OPS_ISA {

#if defined(ASCEND_OPS_ISA_AVX512)
constexpr int kLanes = 16, kRegisters = 32;
#elif defined(ASCEND_OPS_ISA_AVX2)
constexpr int kLanes = 8, kRegisters = 16;
#elif defined(ASCEND_OPS_ISA_NEON)
constexpr int kLanes = 4, kRegisters = 32;
#else
constexpr int kLanes = 4, kRegisters = 16;
#endif

#if defined(ASCEND_OPS_ISA_AVX512)
constexpr bool kHasMasks = true, kMayHavePairs = true;
#else
constexpr bool kHasMasks = false, kMayHavePairs = false;
#endif

template <int kValue>
constexpr std::integral_constant<int, kValue> kConstant{};

template <typename T, int kCount>
struct VectorOf {
  typedef T Type __attribute__((vector_size(sizeof(T) * kCount)));
};
template <typename T, int kCount = kLanes>
using Vector = typename VectorOf<T, kCount>::Type;

using Floats = Vector<float>;
using Words = Vector<uint32_t>;
using Shorts = Vector<uint16_t>;
using Bytes = Vector<uint8_t>;

template <typename V>
ASCEND_OPS_INLINE V LoadBits(const void* from) {
  V value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <typename V>
ASCEND_OPS_INLINE void StoreBits(void* to, V value) {
  std::memcpy(to, &value, sizeof value);
}

// Subtracting zero, unlike adding it, keeps the sign of -0. It compiles to a plain broadcast.
ASCEND_OPS_INLINE Floats Splat(float value) { return value - Floats{}; }

// Hides where a pointer came from. In a loop that is short of registers, the compiler would
// otherwise compute it again on every step, or keep many offsets of it on the stack.
template <typename T>
ASCEND_OPS_INLINE T* Opaque(T* pointer) {
  asm volatile("" : "+r"(pointer));
  return pointer;
}

// Has a value made here and kept in a register, rather than at each use.
ASCEND_OPS_INLINE Floats InRegister(Floats value) {
#if defined(ASCEND_OPS_ISA_AVX512) || defined(ASCEND_OPS_ISA_AVX2)
  asm volatile("" : "+v"(value));
#endif
  return value;
}

template <int... kLane>
ASCEND_OPS_INLINE Words LaneNumbers(std::integer_sequence<int, kLane...>) {
  return Words{kLane...};
}
ASCEND_OPS_INLINE Words LaneNumbers() {
  return LaneNumbers(std::make_integer_sequence<int, kLanes>());
}

// Lane i takes values[lanes[i]], which is in the same aligned group of kNearbyLanes.
constexpr int kNearbyLanes = kLanes == 16 ? 16 : 4;
ASCEND_OPS_INLINE Floats PermutedNearby(Floats values, Words lanes) {
#if defined(ASCEND_OPS_ISA_AVX512)
  return _mm512_maskz_permutexvar_ps(0xffff, (__m512i)lanes, values);
#elif defined(ASCEND_OPS_ISA_AVX2)
  return _mm256_permutevar_ps(values, (__m256i)lanes);
#elif defined(ASCEND_OPS_ISA_NEON)
  return (Floats)vqtbl1q_u8((uint8x16_t)values, (uint8x16_t)(lanes * 0x04040404 + 0x03020100));
#else
  return Floats{values[lanes[0]], values[lanes[1]], values[lanes[2]], values[lanes[3]]};
#endif
}

// a * b + c, fused wherever the instruction set can.
ASCEND_OPS_INLINE Floats MulAdd(Floats a, Floats b, Floats c) {
#if defined(ASCEND_OPS_ISA_AVX512)
  return _mm512_fmadd_ps(a, b, c);
#elif defined(ASCEND_OPS_ISA_AVX2)
  return _mm256_fmadd_ps(a, b, c);
#elif defined(ASCEND_OPS_ISA_NEON)
  return vfmaq_f32(c, a, b);
#else
  return a * b + c;
#endif
}
ASCEND_OPS_INLINE Words MulAdd(Words a, Words b, Words c) { return a * b + c; }

// Adds a * b to a sum, in its turn. Left to itself, the compiler interleaves the steps of an
// unrolled loop until it runs out of registers.
ASCEND_OPS_INLINE void Accumulate(Floats& sum, Floats a, Floats b) {
#if defined(ASCEND_OPS_ISA_AVX512) || defined(ASCEND_OPS_ISA_AVX2)
  Floats value = sum;
  asm volatile("vfmadd231ps %2, %1, %0" : "+v"(value) : "v"(a), "v"(b));
  sum = value;
#else
  sum = MulAdd(a, b, sum);
#endif
}

// These two are only for where kMayHavePairs and MultipliesPairs(), and take subnormal numbers for
// 0. As assembly they need no build of their own.
//
// Each lane of a and b is two bfloat16. Adds both products to c.
ASCEND_OPS_INLINE Floats MulAddPairs([[maybe_unused]] Floats a, [[maybe_unused]] Floats b,
                                     Floats c) {
#if defined(ASCEND_OPS_ISA_AVX512)
  asm volatile("vdpbf16ps %2, %1, %0" : "+v"(c) : "v"(a), "v"(b));
#endif
  return c;
}

ASCEND_OPS_INLINE Shorts NarrowNormals([[maybe_unused]] Floats value) {
  Shorts bits{};
#if defined(ASCEND_OPS_ISA_AVX512)
  asm("vcvtneps2bf16 %1, %0" : "=v"(bits) : "v"(value));
#endif
  return bits;
}

// A value that is NaN stays so.
ASCEND_OPS_INLINE Floats AtLeast(Floats value, Floats least) {
#if defined(ASCEND_OPS_ISA_AVX512)
  return _mm512_maskz_max_ps(0xffff, least, value);
#elif defined(ASCEND_OPS_ISA_AVX2)
  return _mm256_max_ps(least, value);
#else
  return least > value ? least : value;
#endif
}

ASCEND_OPS_INLINE Floats AtMost(Floats value, Floats most) {
#if defined(ASCEND_OPS_ISA_AVX512)
  return _mm512_maskz_min_ps(0xffff, most, value);
#elif defined(ASCEND_OPS_ISA_AVX2)
  return _mm256_min_ps(most, value);
#else
  return most < value ? most : value;
#endif
}

// The larger value, or NaN if either is.
ASCEND_OPS_INLINE Floats Max(Floats a, Floats b) {
#if defined(ASCEND_OPS_ISA_AVX512)
  return _mm512_mask_max_ps(a, _mm512_cmp_ps_mask(a, a, _CMP_ORD_Q), a, b);
#elif defined(ASCEND_OPS_ISA_AVX2)
  return _mm256_or_ps(_mm256_max_ps(a, b), _mm256_cmp_ps(a, a, _CMP_UNORD_Q));
#elif defined(ASCEND_OPS_ISA_NEON)
  return vmaxq_f32(a, b);
#else
  return (Floats)((Words)(a > b ? a : b) | (Words)(a != a));
#endif
}

// Takes the result of a comparison.
ASCEND_OPS_INLINE bool Any(Vector<int32_t> holds) {
#if defined(ASCEND_OPS_ISA_AVX512)
  return _mm512_test_epi32_mask((__m512i)holds, (__m512i)holds) != 0;
#elif defined(ASCEND_OPS_ISA_AVX2)
  return _mm256_movemask_ps((__m256)holds) != 0;
#else
  bool found = false;
  for (int lane = 0; lane < kLanes; ++lane) found |= holds[lane] != 0;
  return found;
#endif
}

ASCEND_OPS_INLINE bool AnyNan(Floats value) { return Any(value != value); }

inline float Total(Floats value) {
  float total = 0;
  for (int lane = 0; lane < kLanes; ++lane) total += value[lane];
  return total;
}

// For values below 256.
ASCEND_OPS_INLINE Bytes NarrowToBytes(Words words) {
#if defined(ASCEND_OPS_ISA_AVX512)
  return (Bytes)_mm512_maskz_cvtepi32_epi8(0xffff, (__m512i)words);
#elif defined(ASCEND_OPS_ISA_AVX2)
  const __m128i shorts = _mm_packus_epi32(_mm256_castsi256_si128((__m256i)words),
                                          _mm256_extracti128_si256((__m256i)words, 1));
  return (Bytes)_mm_cvtsi128_si64(_mm_packus_epi16(shorts, shorts));
#else
  return __builtin_convertvector(words, Bytes);
#endif
}

ASCEND_OPS_INLINE Words WidenBytes(Bytes bytes) {
#if defined(ASCEND_OPS_ISA_AVX512)
  return (Words)_mm512_maskz_cvtepu8_epi32(0xffff, (__m128i)bytes);
#elif defined(ASCEND_OPS_ISA_AVX2)
  return (Words)_mm256_cvtepu8_epi32(_mm_cvtsi64_si128((int64_t)bytes));
#else
  return __builtin_convertvector(bytes, Words);
#endif
}

// Reads `count` <= kLanes lanes, and no byte past them. The other lanes are zero.
template <typename V>
ASCEND_OPS_INLINE V LoadFirstBits(const void* from, int64_t count) {
  constexpr int kLaneBytes = sizeof(V) / kLanes;
#if defined(ASCEND_OPS_ISA_AVX512)
  const __mmask16 mask = (1u << count) - 1;
  if constexpr (kLaneBytes == 4) return (V)_mm512_maskz_loadu_epi32(mask, from);
  if constexpr (kLaneBytes == 2) return (V)_mm256_maskz_loadu_epi16(mask, from);
#else
#if defined(ASCEND_OPS_ISA_AVX2)
  if constexpr (kLaneBytes == 4) {
    const auto mask = Words{0, 1, 2, 3, 4, 5, 6, 7} < static_cast<uint32_t>(count);
    return (V)_mm256_maskload_ps(static_cast<const float*>(from), (__m256i)mask);
  }
#endif
  if (count == kLanes) return LoadBits<V>(from);
  V value{};
  ASCEND_OPS_UNROLL
  for (int lane = 0; lane < kLanes - 1; ++lane) {
    using Lane = std::decay_t<decltype(value[0])>;
    if (lane < count) {
      value[lane] = LoadBits<Lane>(static_cast<const char*>(from) + lane * kLaneBytes);
    }
  }
  return value;
#endif
}

// Writes `count` <= kLanes lanes, and no byte past them.
template <typename V>
ASCEND_OPS_INLINE void StoreFirstBits(void* to, V value, int64_t count) {
  constexpr int kLaneBytes = sizeof(V) / kLanes;
#if defined(ASCEND_OPS_ISA_AVX512)
  const __mmask16 mask = (1u << count) - 1;
  if constexpr (kLaneBytes == 4) _mm512_mask_storeu_epi32(to, mask, (__m512i)value);
  if constexpr (kLaneBytes == 2) _mm256_mask_storeu_epi16(to, mask, (__m256i)value);
#else
  if (count == kLanes) return StoreBits(to, value);
  ASCEND_OPS_UNROLL
  for (int lane = 0; lane < kLanes - 1; ++lane) {
    if (lane < count) StoreBits(static_cast<char*>(to) + lane * kLaneBytes, value[lane]);
  }
#endif
}

// How each element type lies in memory (Bits), and converts to and from what we compute with.
// Narrowing rounds to nearest, ties to even.
template <typename T>
struct Format {
  using Bits = Vector<T>;
  static ASCEND_OPS_INLINE Bits Widen(Bits bits) { return bits; }
  static ASCEND_OPS_INLINE Bits Narrow(Bits value) { return value; }
};

ASCEND_OPS_INLINE Words ZeroExtend(Shorts bits) {
#if defined(ASCEND_OPS_ISA_AVX512)
  return (Words)_mm512_maskz_cvtepu16_epi32(0xffff, (__m256i)bits);
#elif defined(ASCEND_OPS_ISA_AVX2)
  return (Words)_mm256_cvtepu16_epi32((__m128i)bits);
#else
  return __builtin_convertvector(bits, Words);
#endif
}

template <>
struct Format<BFloat16> {
  using Bits = Shorts;
  static ASCEND_OPS_INLINE Floats Widen(Shorts bits) { return (Floats)(ZeroExtend(bits) << 16); }
  static ASCEND_OPS_INLINE Shorts Narrow(Floats value) {
    const Words bits = (Words)value;
    const Words rounded = (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
    const Words result = value == value ? rounded : Words{} + 0x7fc0;
#if defined(ASCEND_OPS_ISA_AVX512)
    return (Shorts)_mm512_maskz_cvtepi32_epi16(0xffff, (__m512i)result);
#else
    return __builtin_convertvector(result, Shorts);
#endif
  }
};

template <>
struct Format<Half> {
  using Bits = Shorts;
  static ASCEND_OPS_INLINE Floats Widen(Shorts bits) {
#if defined(ASCEND_OPS_ISA_AVX512)
    return _mm512_maskz_cvtph_ps(0xffff, (__m256i)bits);
#elif defined(ASCEND_OPS_ISA_AVX2)
    return _mm256_cvtph_ps((__m128i)bits);
#elif defined(ASCEND_OPS_ISA_NEON)
    return vcvt_f32_f16((float16x4_t)bits);
#else
    const Words wide = ZeroExtend(bits), magnitude = wide & 0x7fff;
    const Words normal = (magnitude << 13) + (112 << 23), not_finite = normal + (112 << 23);
    // 0.5 has an ulp of 2^-24, the step of subnormal halves.
    const Words subnormal = (Words)((Floats)(magnitude + (126 << 23)) - 0.5f);
    const Words result = magnitude < 0x400 ? subnormal : magnitude < 0x7c00 ? normal : not_finite;
    return (Floats)(result | ((wide & 0x8000) << 16));
#endif
  }
  static ASCEND_OPS_INLINE Shorts Narrow(Floats value) {
#if defined(ASCEND_OPS_ISA_AVX512)
    return (Shorts)_mm512_maskz_cvtps_ph(0xffff, value, _MM_FROUND_TO_NEAREST_INT);
#elif defined(ASCEND_OPS_ISA_AVX2)
    return (Shorts)_mm256_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT);
#elif defined(ASCEND_OPS_ISA_NEON)
    return (Shorts)vcvt_f16_f32(value);
#else
    const Words bits = (Words)value, magnitude = bits & 0x7fffffff;
    const Words normal = (magnitude - (112 << 23) + 0xfff + ((magnitude >> 13) & 1)) >> 13;
    const Words subnormal = (Words)((Floats)magnitude + 0.5f) - (126 << 23);
    const Words not_finite = value == value ? Words{} + 0x7c00 : Words{} + 0x7e00;
    const Words finite = magnitude < (113 << 23) ? subnormal : normal;
    const Words result = magnitude < (143 << 23) ? finite : not_finite;
    return __builtin_convertvector(result | ((bits >> 16) & 0x8000), Shorts);
#endif
  }
};

template <typename T>
ASCEND_OPS_INLINE auto Load(const T* from) {
  return Format<T>::Widen(LoadBits<typename Format<T>::Bits>(from));
}

template <typename T>
ASCEND_OPS_INLINE auto LoadFirst(const T* from, int64_t count) {
  return Format<T>::Widen(LoadFirstBits<typename Format<T>::Bits>(from, count));
}

template <int kFirst, typename V, int... kLane>
ASCEND_OPS_INLINE V EveryOther(V a, V b, std::integer_sequence<int, kLane...>) {
#if defined(__clang__)
  return __builtin_shufflevector(a, b, (2 * kLane + kFirst)...);
#else
  return __builtin_shuffle(a, b, decltype(a == b){(2 * kLane + kFirst)...});
#endif
}

// The even (kFirst = 0) or odd lanes of a, and then of b.
template <int kFirst, typename V>
ASCEND_OPS_INLINE V EveryOther(V a, V b) {
#if defined(ASCEND_OPS_ISA_AVX2)
  // The compiler would take twice the shuffles across halves, which are slow on AMD's cores.
  if constexpr (sizeof(V) == sizeof(Floats)) {
    const __m256 mixed = _mm256_shuffle_ps((__m256)a, (__m256)b, kFirst ? 0xdd : 0x88);
    return (V)_mm256_permute4x64_pd((__m256d)mixed, 0xd8);
  }
#endif
  return EveryOther<kFirst>(a, b, std::make_integer_sequence<int, kLanes>());
}

// The first `count` >= 1 lanes from elements `stride` apart.
template <typename T>
ASCEND_OPS_INLINE Floats LoadStrided(const T* from, int64_t stride, int64_t count) {
  if (stride == 1) return LoadFirst(from, count);
  if (stride == 2) {
    const int64_t span = 2 * count - 1;
    if (span <= kLanes) return EveryOther<0>(LoadFirst(from, span), Floats{});
    return EveryOther<0>(Load(from), LoadFirst(from + kLanes, span - kLanes));
  }
  T gathered[kLanes] = {};
  for (int64_t lane = 0; lane < count; ++lane) gathered[lane] = from[lane * stride];
  return Load(gathered);
}

template <typename T, typename V>
ASCEND_OPS_INLINE void Store(T* to, V value) {
  StoreBits(to, Format<T>::Narrow(value));
}

template <typename T, typename V>
ASCEND_OPS_INLINE void StoreFirst(T* to, V value, int64_t count) {
  StoreFirstBits(to, Format<T>::Narrow(value), count);
}

// Start loading the line `ahead_bytes` past `base`, which may lie outside any object.
ASCEND_OPS_INLINE void PrefetchToL1(const void* base, int64_t ahead_bytes) {
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(base) + ahead_bytes),
                     0, 3);
}
ASCEND_OPS_INLINE void PrefetchToL2(const void* base, int64_t ahead_bytes) {
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(base) + ahead_bytes),
                     0, 2);
}

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
