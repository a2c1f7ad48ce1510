#include "kernel_operator.h"
using namespace AscendC;

__global__ __aicore__ void row_softmax(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {
  GET_TILING_DATA(data, tiling);
  if (!TILING_KEY_IS(3)) return;
  const uint32_t m = data.softmax.srcM, k = data.softmax.srcK;
  TPipe pipe;
  TBuf<> rows, work;
  pipe.InitBuffer(rows, m * k * sizeof(float));
  pipe.InitBuffer(work, data.work_bytes);
  GlobalTensor<float> from, to;
  from.SetGlobalBuffer((__gm__ float*)x);
  to.SetGlobalBuffer((__gm__ float*)y);
  const LocalTensor<float> tile = rows.Get<float>();
  DataCopy(tile, from, m * k);
  PipeBarrier<PIPE_ALL>();
  SoftMax(tile, tile, work.Get<uint8_t>(), data.softmax, {m, k, m, k});
  PipeBarrier<PIPE_ALL>();
  DataCopy(to, tile, m * k);
}
