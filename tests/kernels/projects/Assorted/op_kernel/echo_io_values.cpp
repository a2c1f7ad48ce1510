// Each tiling key reads the tiling data in another way.
#include "kernel_operator.h"

#define BY_POINTER 2

__aicore__ inline void Echo(const EchoTiling& outer, const Inner& inner, const int16_t* shorts,
                            GM_ADDR wholes, GM_ADDR real) {
  const int64_t values[] = {outer.whole, inner.flag, outer.letter, shorts[0],
                            shorts[1],   shorts[2],  outer.small};
  for (int i = 0; i < 7; ++i) ((__gm__ int64_t*)wholes)[i] = values[i];
  *(__gm__ float*)real = inner.real;
}

extern "C" __global__ __aicore__ void echo_io_values(GM_ADDR x, GM_ADDR wholes, GM_ADDR real,
                                                     GM_ADDR workspace, GM_ADDR tiling) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
  GET_TILING_DATA(data, tiling);
  if (TILING_KEY_IS(1)) {
    GET_TILING_DATA_MEMBER(EchoTiling, inner, inner, tiling);
    Echo(data, inner, data.inner.shorts, wholes, real);
  } else if (TILING_KEY_IS(BY_POINTER)) {
    KERNEL_TASK_TYPE(BY_POINTER, KERNEL_TYPE_AIC_ONLY);
    GET_TILING_DATA_PTR_WITH_STRUCT(EchoTiling, outer, tiling);
    COPY_TILING_WITH_STRUCT(Inner, &outer->inner, inner);
    COPY_TILING_WITH_ARRAY(int16_t, 3, outer->inner.shorts, shorts);
    Echo(*outer, *inner, *shorts, wholes, real);
  } else if (TILING_KEY_LIST(6, 7)) {
    GET_TILING_DATA_WITH_STRUCT(AddCustomTilingData, other, tiling);
    Echo({}, {0, {}, float(int(other.count))}, Inner{}.shorts, wholes, real);
  }
}
