// How the high-level API declares its calls. The library does all of their work.
#pragma once

#include "ascendc/tensor.h"

#define ASCEND_SIM_UNPACK(...) __VA_ARGS__
#define ASCEND_SIM_SITE ascend_sim::Site site = ascend_sim::Site()

// Declares a call twice: with sharedTmpBuffer between `before` and `after`, and without it. The
// body knows it as `work`, which is null for the UB that the TPipe has left. Every list is in
// parentheses, and `after` ends with a comma unless empty.
#define ASCEND_SIM_WITH_WORK(types, Name, before, after, ...)                      \
  template <ASCEND_SIM_UNPACK types>                                               \
  void Name(ASCEND_SIM_UNPACK before, const LocalTensor<uint8_t>& sharedTmpBuffer, \
            ASCEND_SIM_UNPACK after ASCEND_SIM_SITE) {                             \
    using namespace ascend_sim;                                                    \
    const TensorRef* work = PointerTo(sharedTmpBuffer);                            \
    __VA_ARGS__;                                                                   \
  }                                                                                \
  template <ASCEND_SIM_UNPACK types>                                               \
  void Name(ASCEND_SIM_UNPACK before, ASCEND_SIM_UNPACK after ASCEND_SIM_SITE) {   \
    using namespace ascend_sim;                                                    \
    const TensorRef* work = nullptr;                                               \
    __VA_ARGS__;                                                                   \
  }
