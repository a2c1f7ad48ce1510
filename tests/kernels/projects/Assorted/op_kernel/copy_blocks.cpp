#include "kernel_operator.h"
using namespace AscendC;

__global__ __aicore__ void copy_blocks(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {
  GET_TILING_DATA_WITH_STRUCT(int64_t, count, tiling);
  GlobalTensor<float> from, to;
  from.SetGlobalBuffer((__gm__ float*)x);
  to.SetGlobalBuffer((__gm__ float*)y);
  const LocalTensor<float> tile(TPosition::VECCALC, 0, count);
  DataCopy(tile, from, count);
  PipeBarrier<PIPE_ALL>();
  DataCopy(to, tile, count);
}
