#include "kernel_operator.h"

extern "C" __global__ __aicore__ void positives(GM_ADDR x, GM_ADDR y, GM_ADDR shape_out,
                                                GM_ADDR workspace, GM_ADDR tiling) {
  GET_TILING_DATA(data, tiling);
  uint64_t kept = 0;
  for (uint32_t i = 0; i < data.count; ++i) {
    if (((__gm__ float*)x)[i] > 0) ((__gm__ float*)y)[kept++] = ((__gm__ float*)x)[i];
  }
  ((__gm__ uint64_t*)shape_out)[0] = 0x80000000 | 1;
  ((__gm__ uint64_t*)shape_out)[1] = kept;
}
