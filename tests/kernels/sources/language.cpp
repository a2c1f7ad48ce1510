// What public kernels write beyond the everyday calls, for test_language.py.
#include "basic_api/kernel_operator_vec_binary_intf.h"
#include "c_api/asc_simd.h"
#include "lib/activation/gelu.h"
#include "lib/math/kernel_operator_tanh_intf.h"

using AscendC::GlobalTensor, AscendC::LocalTensor, AscendC::TPosition;

#define KERNEL(name, T) __global__ __vector__ void name(__gm__ T* data, int how)

template <typename T>
__aicore__ __forceinline__ GlobalTensor<T> Gm(__gm__ T* address) {
  GlobalTensor<T> tensor;
  tensor.SetGlobalBuffer(address);
  return tensor;
}

__aicore__ inline void Drain() { AscendC::PipeBarrier<PIPE_ALL>(); }

using Tensor = LocalTensor<float>;
using Binary = void(const Tensor&, const Tensor&, const Tensor&, const int32_t&);
template <Binary* call>
__aicore__ inline void Through(Tensor y, Tensor x) {
  call(y, x, x[64], 64);
}

constexpr AscendC::TQueConfig kConfig = {.bufferNumber = 1};

// From 128 floats to the 128 after them.
KERNEL(small_gaps, float) {
  AscendC::TPipe pipe;
  AscendC::TQue<TPosition::VECIN, 1, &kConfig> queue;
  AscendC::TBuf<> buffer;
  pipe.InitBuffer(queue, 1, 512);
  pipe.InitBuffer(buffer, 512);
  Tensor x = queue.AllocTensor<float>(), y = buffer.AllocTensor<float>();
  DataCopy(x, Gm(data), 128);
  Duplicate<float>(y, 0, 128);  // C++17 does not look for a template by its arguments
  Drain();
  uint64_t kept = 0;
  if (unlikely(how == 0)) y.SetValue(0, sqrt(x.GetValue(9)));
  if (how == 1) PairReduceSum<float>(y, x, 2, 64, 1, 1, 8);
  if (how == 2) GatherMask(y, x, 2, false, 0, {1, 2, 8, 0}, kept), Drain(), y(64) = kept;
  if (how == 3) Through<AscendC::Sub<float>>(y, x);
  if (how == 4) {
    AscendC::SetMaskCount();
    AscendC::SetVectorMask<float, AscendC::MaskMode::COUNTER>(100);
    Copy<float, false>(y, x, AscendC::MASK_PLACEHOLDER, 1, {1, 1, 8, 8});
    AscendC::SetMaskNorm();
    AscendC::ResetMask();
  }
  if (how == 5) {
    Tensor stack;
    PopStackBuffer<float, TPosition::LCM>(stack);
    stack.SetSize(128);
    stack = x * x;
    Drain();
    y = stack + x;
  }
  if (how == 6) {
    const uint32_t extents[] = {8, 16};
    x.SetShapeInfo(AscendC::ShapeInfo(2, extents));
    y(0) = GetShapeSize(x.GetShapeInfo()) + x.GetShapeInfo().shape[1];
  }
  if (how == 7) {
    Tensor twice;
    PopStackBuffer<float, TPosition::LCM>(twice);
    Duplicate(twice, 70.f, 128);
    LocalTensor<uint8_t> bits = twice[128].ReinterpretCast<uint8_t>();
    Drain();
    bits = x < twice;
    Drain();
    Select(y, bits, x, -1.f, AscendC::SELMODE::VSEL_TENSOR_SCALAR_MODE, 128);
  }
  if (how == 8) {
    const LocalTensor<half> halves = x.ReinterpretCast<half>();
    halves(0) = half(1.5);
    halves(1) = halves(0);
    const half second = halves(1);
    y(0) = float(halves(0)) + halves(1) * 2 + second;
  }
  Drain();
  DataCopy(Gm(data + 128), y, 128);
  buffer.FreeTensor(y);
  queue.FreeTensor(x);
}

enum Order { kFlags, kBarrier, kTurns, kUncached, kNone };

// Each block appends its number, as a digit, to the number in data[0].
KERNEL(in_order, int32_t) {
  LocalTensor<int32_t> number(TPosition::VECCALC, 0, 8), space(TPosition::VECCALC, 32, 64);
  GlobalTensor<int32_t> flags = Gm(data + 64);
  const int own = AscendC::GetBlockIdx(), last = AscendC::GetBlockNum() - 1;
  if (how == kTurns) InitDetermineComputeWorkspace(flags, space);
  for (int round = 0; round < (how == kTurns ? 2 : 1); ++round) {
    // The last block goes first, so that the others must really wait.
    if (how == kFlags && own < last) IBWait(flags, space, own + 1, 1);
    for (int i = own; how == kBarrier && i < last; ++i) SyncAll(flags, space);
    while (how == kUncached && own < last && !AscendC::ReadGmByPassDCache(data + 65 + own))
      continue;
    if (how == kTurns) WaitPreBlock(flags, space);
    DataCopy(number, Gm(data), 8);
    Drain();
    number(0) = 10 * number(0) + own + 1;
    Drain();
    DataCopy(Gm(data), number, 8);
    Drain();
    if (how == kFlags) IBSet(flags, space, own, 1);
    for (int i = 0; how == kBarrier && i < own; ++i) SyncAll(flags, space);
    if (how == kUncached) AscendC::WriteGmByPassDCache(data + 64 + own, 1);
    if (how == kTurns) NotifyNextBlock(flags, space);
  }
}

KERNEL(message, int32_t) {
  if (AscendC::GetBlockIdx() == how) {
    AscendC::WriteGmByPassDCache(data + 1, 7);
    AscendC::DataSyncBarrier<AscendC::MemDsbT::DDR>();
    return AscendC::WriteGmByPassDCache(data, 1);
  }
  while (!AscendC::ReadGmByPassDCache(data)) continue;
  AscendC::WriteGmByPassDCache(data + 2, 2 * AscendC::ReadGmByPassDCache(data + 1));
}

KERNEL(neighbours, int32_t) {
  __gm__ int32_t* own = data + AscendC::GetBlockIdx();
  how ? AscendC::WriteGmByPassDCache(own, 7) : Gm(own).SetValue(0, 7);
}

// data[128:256] = |2 (x - 3)| + x, of the 128 floats before.
KERNEL(c_api, float) {
  asc_init();
  __ubuf__ float x[128];
  __ubuf__ float rows[2][64];
  __ubuf__ float* y = rows[0];
  asc_copy_gm2ub(x, data, 1, 16, 0, 0);
  asc_sync_notify(PIPE_MTE2, PIPE_V, EVENT_ID0);
  if (how != 1) asc_sync_wait(PIPE_MTE2, PIPE_V, EVENT_ID0);
  asc_sub_scalar_sync(y, x, 3, sizeof rows / sizeof(float));
  asc_set_vector_mask(0, ~uint64_t{0});
  asc_mul_scalar(y, y, 2, 2, 1, 1, 8, 8);
  asc_sync_pipe(PIPE_V);
  asc_abs_sync(y, y, 128);
  asc_add_sync(y, y, x, 128);
  asc_copy_ub2gm_sync(data + 128, y, how == 3 ? 500 : 512);
  if (how == 2) {
    __ubuf__ float too_many[49152];
    asc_duplicate(too_many, 0, 8);
  }
}
