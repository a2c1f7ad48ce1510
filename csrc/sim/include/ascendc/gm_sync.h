// Synchronisation between cores through words in GM, and scalar accesses that pass by the cache.
#pragma once

#include "ascendc/tensor.h"

namespace ascend_sim {

struct SyncSpace {
  const TensorRef &gm, &ub;
};

// Waits until the flag is not `value`, and makes it that.
void FlipFlag(const char* name, SyncSpace space, bool vector_cores_only, int32_t block,
              int32_t event, int32_t value, Site site);
void MeetInGm(SyncSpace space, bool vector_cores_only, int32_t cores, Site site);
void StartTurns(SyncSpace space, Site site);
void AwaitTurn(SyncSpace space, Site site);
void EndTurn(SyncSpace space, Site site);

uint64_t LoadUncached(const TensorRef& element, Site site);
void StoreUncached(const TensorRef& element, uint64_t bits, Site site);

}  // namespace ascend_sim

namespace AscendC {

template <bool isAIVOnly = true>
void IBSet(const GlobalTensor<int32_t>& gmWorkspace, const LocalTensor<int32_t>& ubWorkspace,
           int32_t blockIdx, int32_t eventID, ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::FlipFlag("IBSet", {gmWorkspace, ubWorkspace}, isAIVOnly, blockIdx, eventID, 1, site);
}

template <bool isAIVOnly = true>
void IBWait(const GlobalTensor<int32_t>& gmWorkspace, const LocalTensor<int32_t>& ubWorkspace,
            int32_t blockIdx, int32_t eventID, ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::FlipFlag("IBWait", {gmWorkspace, ubWorkspace}, isAIVOnly, blockIdx, eventID, 0, site);
}

template <bool isAIVOnly = true>
void SyncAll(const GlobalTensor<int32_t>& gmWorkspace, const LocalTensor<int32_t>& ubWorkspace,
             const int32_t usedCores = 0, ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::MeetInGm({gmWorkspace, ubWorkspace}, isAIVOnly, usedCores, site);
}

#define ASCEND_SIM_TURNS(Name, step)                                                      \
  inline void Name(GlobalTensor<int32_t>& gmWorkspace, LocalTensor<int32_t>& ubWorkspace, \
                   ascend_sim::Site site = ascend_sim::Site()) {                          \
    ascend_sim::step({gmWorkspace, ubWorkspace}, site);                                   \
  }
ASCEND_SIM_TURNS(InitDetermineComputeWorkspace, StartTurns)
ASCEND_SIM_TURNS(WaitPreBlock, AwaitTurn)
ASCEND_SIM_TURNS(NotifyNextBlock, EndTurn)
#undef ASCEND_SIM_TURNS

template <typename T>
T ReadGmByPassDCache(T* addr, ascend_sim::Site site = ascend_sim::Site()) {
  GlobalTensor<T> element;
  element.SetGlobalBuffer(addr);
  return ascend_sim::FromBits<T>(LoadUncached(element, site));
}

template <typename T>
void WriteGmByPassDCache(T* addr, T value, ascend_sim::Site site = ascend_sim::Site()) {
  GlobalTensor<T> element;
  element.SetGlobalBuffer(addr);
  StoreUncached(element, ascend_sim::BitsOf(value), site);
}

enum class MemDsbT { ALL, DDR, UB, SEQ };

// The simulated scalar unit ends each access before the next.
template <MemDsbT>
void DataSyncBarrier() {}

}  // namespace AscendC
