// Which core this is, the control registers, and hints.
#pragma once

#include "ascendc/constants.h"
#include "ascendc/elementwise.h"

#define GM_ADDR uint8_t*

#define ASCEND_IS_AIC (g_coreType == AscendC::AIC)
#define ASCEND_IS_AIV (g_coreType == AscendC::AIV)
#define ASCEND_IS_NOT_AIC (g_coreType != AscendC::AIC)
#define ASCEND_IS_NOT_AIV (g_coreType != AscendC::AIV)

inline constexpr ascend_sim::BuiltInVariable<ascend_sim::CoreProperty::kIsCube> g_coreType;

namespace ascend_sim {

void SetSaturation(bool saturates, Site site);
// A null `op` keeps the present one.
void SetAtomic(const char* name, const VectorOp* op, DType dtype, Site site);

}  // namespace ascend_sim

namespace AscendC {

void InitSocState(ascend_sim::Site site = ascend_sim::Site());
int64_t GetSystemCycle(ascend_sim::Site site = ascend_sim::Site());
void DisableDmaAtomic(ascend_sim::Site site = ascend_sim::Site());

inline constexpr int32_t AIV = 0;
inline constexpr int32_t AIC = 1;

inline int64_t GetBlockIdx() { return Query(ascend_sim::CoreProperty::kIndex); }
inline int64_t GetBlockNum() { return Query(ascend_sim::CoreProperty::kBlockCount); }
inline int64_t GetSubBlockIdx() { return Query(ascend_sim::CoreProperty::kSubBlock); }
inline int64_t GetSubBlockNum() { return Query(ascend_sim::CoreProperty::kSubBlockCount); }
inline int64_t GetTaskRatio() { return GetSubBlockNum(); }
inline int64_t GetTaskRation() { return GetSubBlockNum(); }
constexpr int16_t GetDataBlockSizeInBytes() { return ONE_BLK_SIZE; }

struct AscendCUtils {
  static constexpr int32_t GetC0Count(int32_t dtypeSize) { return DEFAULT_C0_SIZE / dtypeSize; }
  static void SetOverflow(uint64_t ctrlValue, ascend_sim::Site site = ascend_sim::Site()) {
    ascend_sim::SetSaturation(ctrlValue != 1, site);
  }
  template <typename T, bool isSetMask = true>
  static void SetMask(int32_t len, ascend_sim::Site site = ascend_sim::Site()) {
    if (isSetMask) SetVectorMask<T>(len, site);
  }
  template <typename T, bool isSetMask = true>
  static void SetMask(uint64_t maskHigh, uint64_t maskLow,
                      ascend_sim::Site site = ascend_sim::Site()) {
    if (isSetMask) SetVectorMask<T>(maskHigh, maskLow, site);
  }
  static void ResetMask(ascend_sim::Site site = ascend_sim::Site()) { AscendC::ResetMask(site); }
};

#define ASCEND_SIM_SET_ATOMIC(Name, operation)                         \
  template <typename T>                                                \
  void Name(ascend_sim::Site site = ascend_sim::Site()) {              \
    const auto op = ascend_sim::VectorOp::operation;                   \
    ascend_sim::SetAtomic(#Name, &op, ascend_sim::DTypeOf<T>(), site); \
  }
ASCEND_SIM_SET_ATOMIC(SetAtomicAdd, kAdd)
ASCEND_SIM_SET_ATOMIC(SetAtomicMax, kMax)
ASCEND_SIM_SET_ATOMIC(SetAtomicMin, kMin)
#undef ASCEND_SIM_SET_ATOMIC
template <typename T>
void SetAtomicType(ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::SetAtomic("SetAtomicType", nullptr, ascend_sim::DTypeOf<T>(), site);
}
inline void SetAtomicNone(ascend_sim::Site site = ascend_sim::Site()) { DisableDmaAtomic(site); }

enum class EngineType : int32_t { AIC = 1, AIV = 2 };

template <EngineType engine, auto function, typename... Arguments>
void Async(Arguments... arguments) {
  if (ASCEND_IS_AIC == (engine == EngineType::AIC)) function(arguments...);
}

// Hints, and marks for the vendor's profiler and its SuperKernel. None changes a result.
inline void ICachePreLoad(int64_t) {}
inline int64_t GetICachePreloadStatus() { return 0; }
template <typename T>
void DataCachePreload(const GlobalTensor<uint64_t>&, T) {}
inline void MetricsProfStart() {}
inline void MetricsProfStop() {}
inline void PrintTimeStamp(uint32_t) {}
template <pipe_t = PIPE_MTE3, pipe_t = PIPE_FIX>
void SetNextTaskStart() {}
inline void WaitPreTaskEnd() {}

}  // namespace AscendC
