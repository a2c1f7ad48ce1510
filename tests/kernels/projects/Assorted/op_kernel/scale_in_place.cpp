#include "kernel_operator.h"
#include "scale_tiling.h"

template <typename T, uint32_t kFactor, bool kNegates>
__global__ __aicore__ void scale_kernel(GM_ADDR x, GM_ADDR offset, GM_ADDR x_ref, GM_ADDR workspace,
                                        GM_ADDR tiling) {
  GET_TILING_DATA(data, tiling);
  REGISTER_TILING_DEFAULT(ScaleTiling);
  static_assert(std::is_same_v<T, DTYPE_X_REF>);
  for (uint32_t i = 0; i < data.count; ++i) {
    const T scaled = ((__gm__ T*)x)[i] * T(kFactor);
    ((__gm__ T*)x_ref)[i] = (kNegates ? -scaled : scaled) + data.offset;
  }
}
