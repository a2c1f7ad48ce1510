// A tiling key as a kernel's template arguments. The host packs them into the key, the first in the
// lowest bits, and load_project unpacks them from the declarations that the kernel's scan shows.
#pragma once

#include <cstdint>

#define ASCENDC_TPL_AIV_ONLY 0
#define ASCENDC_TPL_AIC_ONLY 1
#define ASCENDC_TPL_MIX_AIV_1_0 4
#define ASCENDC_TPL_MIX_AIC_1_0 5
#define ASCENDC_TPL_MIX_AIC_1_1 6
#define ASCENDC_TPL_MIX_AIC_1_2 7

#define ASCENDC_TPL_1_BW 1
#define ASCENDC_TPL_2_BW 2
#define ASCENDC_TPL_4_BW 4
#define ASCENDC_TPL_8_BW 8

#define ASCENDC_TPL_UI_RANGE 0
#define ASCENDC_TPL_UI_LIST 1
#define ASCENDC_TPL_UI_MIX 2

#define ASCENDC_TPL_INPUT(index) (100000000 + (index))
#define ASCENDC_TPL_OUTPUT(index) (900000000 + (index))

#if !defined(ASCENDC_TPL_KERNEL) && !defined(__aicore__)

#include <algorithm>
#include <array>
#include <vector>

#include "ascendc/host_api/tiling/tiling_key.h"
#include "graph/c_types.h"

namespace ascend_sim {

struct AnyNumber {
  template <typename T>
  AnyNumber(T number) : value(static_cast<uint64_t>(number)) {}
  operator uint64_t() const { return value; }
  uint64_t value;
};

// In braces, a list may end with a comma.
inline std::vector<uint64_t> Widened(std::initializer_list<AnyNumber> numbers) {
  return {numbers.begin(), numbers.end()};
}

}  // namespace ascend_sim

#define ASCENDC_TPL_DTYPE_DECL(name, ...) \
  {                                       \
    #name, 8, false, {}                   \
  }
#define ASCENDC_TPL_DATATYPE_DECL ASCENDC_TPL_DTYPE_DECL
#define ASCENDC_TPL_FORMAT_DECL ASCENDC_TPL_DTYPE_DECL
#define ASCENDC_TPL_KERNEL_TYPE_DECL ASCENDC_TPL_DTYPE_DECL
#define ASCENDC_TPL_BOOL_DECL(name, ...) \
  {                                      \
    #name, 1, false, {}                  \
  }
#define ASCENDC_TPL_UINT_DECL(name, bits, ...) \
  {#name, bits, true, ::ascend_sim::Widened({__VA_ARGS__})}

#define ASCENDC_TPL_ARGS_DECL(op, ...) \
  static const std::vector<::ascend_sim::TemplateParameter> ascend_sim_template { __VA_ARGS__ }
#define ASCENDC_TPL_SEL(...)

#define GET_TPL_TILING_KEY(...) \
  ::ascend_sim::EncodeTilingKey(ascend_sim_template, ::ascend_sim::Widened({__VA_ARGS__}))
#define ASCENDC_TPL_SEL_PARAM(context, ...) (context)->SetTilingKey(GET_TPL_TILING_KEY(__VA_ARGS__))

#elif defined(ASCEND_SIM_SCAN)

#define ASCENDC_TPL_ARGS_DECL(op, ...) __ascend_sim_parameters(__VA_ARGS__)
#define ASCENDC_TPL_SEL(...) __ascend_sim_choices(__VA_ARGS__)

#else

#define ASCENDC_TPL_ARGS_DECL(...)
#define ASCENDC_TPL_SEL(...)

#endif
