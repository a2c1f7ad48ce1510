// Copies all but the last element.
#include "kernel_operator.h"

extern "C" __global__ __aicore__ void faulty(GM_ADDR x, GM_ADDR y, GM_ADDR workspace,
                                             GM_ADDR tiling) {
  GET_TILING_DATA(data, tiling);
  for (uint32_t i = 0; i + 1 < data.count; ++i) ((__gm__ float*)y)[i] = ((__gm__ float*)x)[i];
}
