// Kernels whose order is easy to misjudge, for test_checker.py. `how` picks a variant.
#include "kernel_operator.h"
using namespace AscendC;

#define KERNEL(name, kind) __global__ kind void name(__gm__ int32_t* data, int how)

__aicore__ inline GlobalTensor<int32_t> Gm(__gm__ int32_t* address) {
  GlobalTensor<int32_t> tensor;
  tensor.SetGlobalBuffer(address);
  return tensor;
}
__aicore__ inline LocalTensor<int32_t> Ub(uint32_t index = 0) {
  return LocalTensor<int32_t>(TPosition::VECCALC, 4096 * index, 1024);
}
__aicore__ inline void Drain() { PipeBarrier<PIPE_ALL>(); }
__aicore__ inline void Clean(__gm__ int32_t* address) {
  DataCacheCleanAndInvalid<int32_t, CacheLine::SINGLE_CACHE_LINE>(Gm(address));
}
__aicore__ inline void Store(__gm__ int32_t* address, int32_t value, int count = 8) {
  Duplicate(Ub(), value, count);
  Drain();
  DataCopy(Gm(address), Ub(), count);  // the store
  Drain();
}
__aicore__ inline int32_t Load(__gm__ int32_t* address, int count = 8) {
  DataCopy(Ub(1), Gm(address), count);  // the load
  Drain();
  return Ub(1).GetValue(0);
}

KERNEL(untyped_barrier, __aicore__) {
  Store(data + 8 * GetBlockIdx(), GetBlockIdx() + 1);
  SyncAll();
  Store(data + 64 + 8 * GetBlockIdx(), Load(data + 8 * ((GetBlockIdx() + 1) % GetBlockNum())));
}

// Doubles data[0:8] into data[8:16], with waits that come before their sets.
KERNEL(early_wait, __vector__) {
  const auto add = [] { Add(Ub(1), Ub(), Ub(), 8); };
  if (how == 0 || how == 1) DataCopy(Ub(), Gm(data), 8);
  WaitFlag<HardEvent::MTE2_V>(0);  // the early wait
  WaitFlag<HardEvent::V_MTE3>(0);
  if (how == 1 || how == 3) add();
  if (how > 1) DataCopy(Ub(), Gm(data), 8);
  if (how == 4) Drain();
  if (how == 5) SetFlag<HardEvent::V_MTE2>(0), WaitFlag<HardEvent::V_MTE2>(0);
  if (how == 6) SetFlag<HardEvent::V_S>(0), WaitFlag<HardEvent::V_S>(0);
  for (int i = 0; how == 7 && i < 40; ++i) Duplicate(Ub(2), 0, 8);
  SetFlag<HardEvent::MTE2_V>(0);
  if (how == 8) SetFlag<HardEvent::V_MTE3>(0);
  if (how != 1) add();
  if (how != 8) SetFlag<HardEvent::V_MTE3>(0);
  DataCopy(Gm(data + 8), Ub(1), 8);
}

enum Poll { kScalar, kPointer, kCopy, kNoWait, kNeverCleaned, kUnordered, kNeverSet };

// Each block adds one to the tile of the block before it, or with `step` -1 of the one after.
__global__ __vector__ void relay(__gm__ int32_t* data, __gm__ int32_t* flags, Poll how, int step) {
  const int own = GetBlockIdx(), other = own - step;
  int32_t value = 0;
  if (other >= 0 && other < GetBlockNum()) {
    __gm__ int32_t* flag = flags + 16 * other;
    if (how == kScalar || how == kNeverCleaned) {
      while (Gm(flag).GetValue(0) == 0) Clean(flag);
    } else if (how == kPointer) {
      do Clean(flag);
      while (*static_cast<volatile __gm__ int32_t*>(flag) == 0);
    } else if (how == kNoWait) {
      Load(flag);
    } else {
      while (Load(flag) == 0) continue;
      Store(flag, 0);
    }
    value = Load(data + 256 * other, 256);
  }
  __gm__ int32_t* flag = flags + 16 * own;
  if (how == kUnordered) {
    Duplicate(Ub(), 1, 256);
    Drain();
    DataCopy(Gm(data + 256 * own), Ub(), 256);
    DataCopy(Gm(flag), Ub(), 8);
    return;
  }
  Store(data + 256 * own, value + 1, 256);
  if (how == kCopy || how == kNoWait) return Store(flag, 1);
  if (how == kNeverSet) return;
  *flag = 1;
  if (how != kNeverCleaned) Clean(flag);
}

// Three rounds in which every block passes its number on, with a barrier built on GM.
__global__ __vector__ void rotate(__gm__ int32_t* data, __gm__ int32_t* flags, bool counts) {
  const int own = GetBlockIdx(), blocks = GetBlockNum();
  int32_t value = own;
  for (int round = 1; round <= 3; ++round) {
    __gm__ int32_t* slots = data + 8 * blocks * (round - 1);
    Store(slots + 8 * own, value);
    if (counts) {
      SetAtomicAdd<int32_t>();
      Store(flags, 1);
      SetAtomicNone();
      while (Load(flags) < round * blocks) continue;
    } else {
      Store(flags + 8 * own, round);
      for (int arrived = 0; arrived < blocks;) {
        Load(flags, 8 * blocks);
        arrived = 0;
        for (int i = 0; i < blocks; ++i) arrived += Ub(1).GetValue(8 * i) >= round;
      }
    }
    value = Load(slots + 8 * ((own + 1) % blocks));
  }
}

// Reloading a value is no poll, and needs no flag.
KERNEL(reload, __vector__) {
  if (how && GetBlockIdx() == 0) Store(data, 1);
  int32_t sum = 0;
  for (int i = 0; i < (how ? 20 : 200); ++i) sum += Load(data);
  Store(data + 8 + 8 * GetBlockIdx(), sum);
}

KERNEL(stale_store, __vector__) {
  const int32_t first = Gm(data).GetValue(0);  // takes the line
  Store(data + (how == 2 ? 16 : 8), 5);
  if (how == 1) Clean(data);
  Gm(data).SetValue(3, first + 1);  // writes it back
  Clean(data);
}

KERNEL(masks, __vector__) {
  const auto fill = [](uint64_t mask = MASK_PLACEHOLDER) {
    Duplicate<int32_t, false>(Ub(), 1, mask, 1, 1, 8);  // under the register's mask
  };
  if (how == 0) Duplicate(Ub(), 0, 8, 1, 1, 8), fill();
  if (how == 1) SetVectorMask<int32_t>(8), fill(64);
  if (how == 2) SetVectorMask<int32_t>(8), Duplicate(Ub(), 0, 8), fill();
  if (how == 3) SetMaskCount(), Duplicate(Ub(), 0, 64, 2, 1, 8), SetMaskNorm();
  if (how < 4) ResetMask();
  if (how == 4) SetVectorMask<int32_t>(8), fill();
  if (how == 5) SetMaskCount(), SetVectorMask<int32_t, MaskMode::COUNTER>(8), fill();
  // The rest is as it should be.
  if (how == 6) SetVectorMask<int32_t>(8), fill(), fill(8), ResetMask(), fill();
  if (how == 7) Duplicate(Ub(), 0, 8, 1, 1, 8), fill(8), Duplicate(Ub(), 0, 8), fill();
}

KERNEL(primed_flags, __cube__) {
  TPipe pipe;
  if (how == 0) *data = pipe.AllocEventID<HardEvent::M_MTE1>();
  for (int id = 0; how == 1 && id < 3; ++id) {
    WaitFlag<HardEvent::M_MTE1>(id);
    SetFlag<HardEvent::M_MTE1>(id);
  }
  if (how == 2) SetFlag<HardEvent::M_MTE1>(0);
  if (how == 3) WaitFlag<HardEvent::M_MTE1>(2);
  const uint8_t padding[4] = {};
  if (how == 4) SetFmatrix(4, 4, padding, FmatrixMode::FMATRIX_RIGHT);
}
