// The high-level Matmul API. ASCENDC_CUBE_ONLY, if it is defined first, makes it run on the cube
// core that calls it. Otherwise the vector cores call it, and their cube core serves them.
#pragma once

#include "ascendc/matmul/classes.h"
#include "ascendc/rounding.h"
#include "kernel_operator.h"

namespace ascend_sim::matmul {

// Each object may be followed by its tiling.
inline void InitAll(Site) {}
template <class Matmul>
void InitAll(Site, Matmul&) {}
template <class Matmul, class... Rest>
void InitAll(Site site, Matmul& object, const void* tiling, Rest&&... rest) {
  object.Init(static_cast<const TCubeTiling*>(tiling), nullptr, site);
  InitAll(site, rest...);
}

template <class... Arguments>
constexpr int CountObjects(Arguments&&...) {
  return (sizeof...(Arguments) + 1) / 2;
}

}  // namespace ascend_sim::matmul

namespace AscendC {

ASCEND_SIM_MATMUL_TEMPLATE
#ifdef ASCENDC_CUBE_ONLY
using Matmul = MatmulImpl<A_TYPE, B_TYPE, C_TYPE, BIAS_TYPE, MM_CFG, MM_CB, MATMUL_POLICY>;
#else
using Matmul = MatmulClient<A_TYPE, B_TYPE, C_TYPE, BIAS_TYPE, MM_CFG, MM_CB, MATMUL_POLICY>;
#endif

}  // namespace AscendC

// Either way, the kind of core that does not call the objects leaves the function here.
#ifdef ASCENDC_CUBE_ONLY
#define REGIST_MATMUL_OBJ(tpipe, workspace, ...) \
  if ASCEND_IS_AIV                               \
    return;                                      \
  ::ascend_sim::matmul::InitAll(::ascend_sim::Site(), __VA_ARGS__)
#else
#define REGIST_MATMUL_OBJ(tpipe, workspace, ...)                   \
  const ::ascend_sim::matmul::Session matmul_session_(             \
      workspace, ::ascend_sim::matmul::CountObjects(__VA_ARGS__)); \
  if ASCEND_IS_AIC                                                 \
    return;                                                        \
  ::ascend_sim::matmul::InitAll(::ascend_sim::Site(), __VA_ARGS__)
#endif
#define REGIST_MATMUL_OBJ_STATIC REGIST_MATMUL_OBJ
