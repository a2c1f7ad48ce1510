// Tiling data in plain C++, and a tiling key made of template arguments. Both sides include this.
#pragma once

#include "ascendc/host_api/tiling/template_argument.h"

struct ScaleTiling {
  uint32_t count;
  int32_t offset;
};

// clang-format off
ASCENDC_TPL_ARGS_DECL(Scale,
    ASCENDC_TPL_DATATYPE_DECL(T, C_DT_FLOAT, C_DT_INT32),
    ASCENDC_TPL_UINT_DECL(kFactor, ASCENDC_TPL_4_BW, ASCENDC_TPL_UI_MIX, 1, 2, 4, 100, 10,),
    ASCENDC_TPL_BOOL_DECL(kNegates, 0, 1));

ASCENDC_TPL_SEL(
    ASCENDC_TPL_ARGS_SEL(
        ASCENDC_TPL_KERNEL_TYPE_SEL(ASCENDC_TPL_AIV_ONLY),
        ASCENDC_TPL_DATATYPE_SEL(T, C_DT_FLOAT),
        ASCENDC_TPL_UINT_SEL(kFactor, ASCENDC_TPL_UI_RANGE, 1, 2, 4),
        ASCENDC_TPL_BOOL_SEL(kNegates, 0, 1)),
    ASCENDC_TPL_ARGS_SEL(
        ASCENDC_TPL_KERNEL_TYPE_SEL(ASCENDC_TPL_AIC_ONLY),
        ASCENDC_TPL_DATATYPE_SEL(T, C_DT_INT32),
        ASCENDC_TPL_UINT_SEL(kFactor, ASCENDC_TPL_UI_LIST, 10),
        ASCENDC_TPL_BOOL_SEL(kNegates, 1)));
// clang-format on
