// `dst = a + b` and its like, on all of dst.
#pragma once

#include "ascendc/elementwise.h"

namespace AscendC {

#define ASCEND_SIM_OPERATOR(symbol, Name)                                                       \
  template <typename T>                                                                         \
  ascend_sim::Expression<T> operator symbol(const LocalTensor<T>& a, const LocalTensor<T>& b) { \
    return {Name<T>, a, b};                                                                     \
  }
ASCEND_SIM_OPERATOR(+, Add)
ASCEND_SIM_OPERATOR(-, Sub)
ASCEND_SIM_OPERATOR(*, Mul)
ASCEND_SIM_OPERATOR(/, Div)
ASCEND_SIM_OPERATOR(&, And)
ASCEND_SIM_OPERATOR(|, Or)
#undef ASCEND_SIM_OPERATOR

}  // namespace AscendC
