// What the device compiler provides without any #include. Every .asc file starts with this.
// `__global__`, `__vector__`, `__cube__`, `__mix__` and `<<<>>>` are left to the translation.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ascend_sim/float16.h"
#include "ascend_sim/launch.h"

#if __NPU_ARCH__ == 3510
#define __CCE_AICORE__ 310
#else
#define __CCE_AICORE__ 220
#endif

#ifndef __aicore__
#define __aicore__
#endif
#define __host__
#define __gm__
#define __ubuf__
#define __cbuf__
#define __ca__
#define __cb__
#define __cc__
#define __fbuf__
#define __host_aicore__
#define __forceinline__ inline

using half = ascend_sim::Half;
using bfloat16_t = ascend_sim::BFloat16;
using float16_t = half;
using float32_t = float;

enum pipe_t { PIPE_S, PIPE_V, PIPE_M, PIPE_MTE1, PIPE_MTE2, PIPE_MTE3, PIPE_FIX, PIPE_ALL };

enum event_t {
  EVENT_ID0,
  EVENT_ID1,
  EVENT_ID2,
  EVENT_ID3,
  EVENT_ID4,
  EVENT_ID5,
  EVENT_ID6,
  EVENT_ID7,
};

// The scalar unit's own functions. As templates they give way to the C library's and a program's.
extern "C" double sqrt(double) noexcept;
template <typename = void>
float sqrt(float value) {
  return __builtin_sqrtf(value);
}
template <typename... T, typename Result = std::common_type_t<T...>>
constexpr auto abs(T... value) -> std::enable_if_t<sizeof...(T) == 1, Result> {
  return ((value <= 0 ? 0 - value : value), ...);
}
template <typename... T, typename Result = std::common_type_t<T...>>
constexpr auto min(T... values) -> std::enable_if_t<sizeof...(T) == 2, Result> {
  const Result both[] = {static_cast<Result>(values)...};
  return both[both[1] < both[0]];
}
template <typename... T, typename Result = std::common_type_t<T...>>
constexpr auto max(T... values) -> std::enable_if_t<sizeof...(T) == 2, Result> {
  const Result both[] = {static_cast<Result>(values)...};
  return both[both[0] < both[1]];
}

enum QuantMode_t {
  NoQuant,
  F322F16,
  F322BF16,
  DEQF16,
  VDEQF16,
  QF322B8_PRE,
  VQF322B8_PRE,
  REQ8,
  VREQ8,
  QF322FP8_PRE,
  VQF322FP8_PRE,
  QF322HIF8_PRE,
  VQF322HIF8_PRE,
  QF322HIF8_PRE_HYBRID,
  VQF322HIF8_PRE_HYBRID,
  QS322BF16_PRE,
  VQS322BF16_PRE,
  QF322F16_PRE,
  VQF322F16_PRE,
  QF322BF16_PRE,
  VQF322BF16_PRE,
  QF322F32_PRE,
  VQF322F32_PRE,
};

namespace ascend_sim {

enum class CoreProperty { kBlock, kBlockCount, kIndex, kSubBlock, kSubBlockCount, kIsCube };

int64_t Query(CoreProperty property);

// An object and not a macro, so that programs may use the same name for their own variables.
template <CoreProperty property>
struct BuiltInVariable {
  operator int64_t() const { return Query(property); }
};

}  // namespace ascend_sim

inline constexpr ascend_sim::BuiltInVariable<ascend_sim::CoreProperty::kBlock> block_idx;
inline constexpr ascend_sim::BuiltInVariable<ascend_sim::CoreProperty::kBlockCount> block_num;
