// Small things that the vendor's headers bring along and programs rely on.
#pragma once

#include "ascend_sim/tensor_ref.h"
#include "ascendc/scalar.h"
#include "ascendc/sync.h"
#include "ascendc/system.h"

// Device builds compile these out.
#ifndef ASSERT
#define ASSERT(...)
#endif
#define ASCENDC_ASSERT(...)
#define ASCENDC_DEBUG_ASSERT(...)
#define KERNEL_LOG(...)
#define TRACE_START(...)
#define TRACE_STOP(...)

#ifndef likely
#define likely(condition) __builtin_expect(!!(condition), 1)
#endif
#ifndef unlikely
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#endif

// bisheng compiles once for each kind of core. Here a test of these would silently drop code.
#pragma GCC poison __DAV_CUBE__ __DAV_C220_CUBE__ __DAV_C310_CUBE__ SPLIT_CORE_CUBE
#pragma GCC poison __DAV_VEC__ __DAV_C220_VEC__ __DAV_C310_VEC__ SPLIT_CORE_VEC

namespace AscendC {

constexpr uint32_t DivCeil(uint32_t a, uint32_t b) { return (a + b - 1) / b; }
constexpr uint32_t AlignUp(uint32_t a, uint32_t b) { return DivCeil(a, b) * b; }
inline uint32_t Ceil(uint32_t a, uint32_t b) { return DivCeil(a, b); }
constexpr int32_t CeilDivision(int32_t a, int32_t b) { return b ? (a + b - 1) / b : 0; }

constexpr Hardware GetPhyType(TPosition pos) { return ascend_sim::BufferAt(pos); }

template <pipe_t src, pipe_t dst>
class TQueSync {
  static constexpr auto kEvent = static_cast<HardEvent>(ascend_sim::EventOf(src, dst));

 public:
  void SetFlag(int8_t id, ascend_sim::Site site = ascend_sim::Site()) {
    AscendC::SetFlag<kEvent>(id, site);
  }
  void WaitFlag(int8_t id, ascend_sim::Site site = ascend_sim::Site()) {
    AscendC::WaitFlag<kEvent>(id, site);
  }
};

}  // namespace AscendC

// The compiler's own forms.
inline void pipe_barrier(pipe_t pipe, ascend_sim::Site site = ascend_sim::Site()) {
  Barrier(pipe, site);
}
inline void set_flag(pipe_t src, pipe_t dst, event_t id,
                     ascend_sim::Site site = ascend_sim::Site()) {
  SetEvent("SetFlag", static_cast<AscendC::HardEvent>(ascend_sim::EventOf(src, dst)), id, site);
}
inline void wait_flag(pipe_t src, pipe_t dst, event_t id,
                      ascend_sim::Site site = ascend_sim::Site()) {
  WaitEvent("WaitFlag", static_cast<AscendC::HardEvent>(ascend_sim::EventOf(src, dst)), id, site);
}
inline int64_t get_block_idx() { return block_idx; }
inline int64_t get_block_num() { return block_num; }
inline int64_t get_subblockid() { return AscendC::GetSubBlockIdx(); }
inline int64_t get_subblockdim() { return AscendC::GetSubBlockNum(); }
inline int64_t clz(uint64_t value) { return AscendC::CountLeadingZero(value); }
inline void set_mask_count(ascend_sim::Site site = ascend_sim::Site()) {
  AscendC::SetMaskCount(site);
}
inline void set_mask_norm(ascend_sim::Site site = ascend_sim::Site()) {
  AscendC::SetMaskNorm(site);
}
inline void set_vector_mask(uint64_t high, uint64_t low,
                            ascend_sim::Site site = ascend_sim::Site()) {
  AscendC::SetVectorMask<uint16_t>(high, low, site);
}
inline void set_atomic_none(ascend_sim::Site site = ascend_sim::Site()) {
  AscendC::DisableDmaAtomic(site);
}
