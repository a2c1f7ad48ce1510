// Named as in examples/AddCustom, but it subtracts.
#include "kernel_operator.h"

extern "C" __global__ __aicore__ void add_custom(GM_ADDR x, GM_ADDR y, GM_ADDR z, GM_ADDR workspace,
                                                 GM_ADDR tiling) {
  GET_TILING_DATA(data, tiling);
#if ORIG_DTYPE_Y == DT_INT16 && FORMAT_X == FORMAT_ND
  constexpr int kExtra = 1000;
#else
  constexpr int kExtra = 0;
#endif
  for (uint32_t i = 0; i < data.count; ++i) {
    ((__gm__ DTYPE_Z*)z)[i] = ((__gm__ DTYPE_X*)x)[i] - ((__gm__ DTYPE_Y*)y)[i] + kExtra;
  }
}
