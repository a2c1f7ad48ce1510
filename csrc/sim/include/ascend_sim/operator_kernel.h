// What CANN's build of an operator project adds to its kernel. load_project reads the kernel once
// with ASCEND_SIM_SCAN, when declarations leave marks, and then compiles it with an entry point
// that honours them. It defines TILING_KEY_VAR, and ASCEND_SIM_OWN_TILING as the struct.
#pragma once

#include <type_traits>

#include "ascend_sim/language.h"
#include "ascendc/workspace.h"

#ifdef ASCEND_SIM_SCAN
#define ASCEND_SIM_MARK(kind, ...) __ascend_sim_##kind(__VA_ARGS__)
#else
#define ASCEND_SIM_MARK(kind, ...)
#endif

#define ASCENDC_TPL_KERNEL

// The project's kernel becomes a plain function, which the entry point calls.
#define __global__ ASCEND_SIM_MARK(kernel) inline
#define __vector__ ASCEND_SIM_MARK(type, KERNEL_TYPE_AIV_ONLY)
#define __cube__ ASCEND_SIM_MARK(type, KERNEL_TYPE_AIC_ONLY)
#define __mix__(cube, vector) ASCEND_SIM_MARK(mix, cube, vector)
#define __schedmode__(mode) ASCEND_SIM_MARK(schedule, mode)
#define KERNEL_TASK_TYPE_DEFAULT(value) ASCEND_SIM_MARK(type, value)
#define KERNEL_TASK_TYPE(key, value) ASCEND_SIM_MARK(type_of_key, key, value)

#define REGISTER_TILING_DEFAULT(tiling_struct) ASCEND_SIM_MARK(tiling, tiling_struct)
#define REGISTER_TILING_FOR_TILINGKEY(expression, tiling_struct)
#define REGISTER_NONE_TILING ASCEND_SIM_MARK(tiling)

#define TILING_KEY_IS(key) (TILING_KEY_VAR == (key)ASCEND_SIM_MARK(keys, key))
#define TILING_KEY_LIST(key1, key2) (TILING_KEY_IS(key1) || TILING_KEY_IS(key2))

namespace ascend_sim {

void FailForLackOfTiling(Site site);

// A copy on the stack, for which no constructor runs.
template <typename T>
struct alignas(T) TilingCopy {
  explicit TilingCopy(const void* source, Site site = {}) {
    if constexpr (!std::is_empty_v<T>) {
      if (!source) FailForLackOfTiling(site);
      *this = *static_cast<const TilingCopy*>(source);
    }
  }
  T& operator*() { return reinterpret_cast<T&>(bytes); }

  unsigned char bytes[sizeof(T)];
};

}  // namespace ascend_sim

#define __tiling_data_ptr__ const

#define GET_TILING_DATA_WITH_STRUCT(tiling_struct, tiling_data, tiling_arg)     \
  ::ascend_sim::TilingCopy<tiling_struct> ascend_sim_##tiling_data(tiling_arg); \
  auto& tiling_data = *ascend_sim_##tiling_data;

#define GET_TILING_DATA(tiling_data, tiling_arg) \
  ASCEND_SIM_MARK(default_tiling)                \
  GET_TILING_DATA_WITH_STRUCT(ASCEND_SIM_OWN_TILING, tiling_data, tiling_arg)

#define GET_TILING_DATA_MEMBER(tiling_struct, member, tiling_data, tiling_arg)          \
  GET_TILING_DATA_WITH_STRUCT(decltype(((tiling_struct*)nullptr)->member), tiling_data, \
                              &((tiling_struct*)(tiling_arg))->member)

#define GET_TILING_DATA_PTR_WITH_STRUCT(tiling_struct, dst_ptr, tiling_ptr) \
  const tiling_struct* dst_ptr = (const tiling_struct*)(tiling_ptr);

#define COPY_TILING_WITH_STRUCT(tiling_struct, src_ptr, dst_ptr)                      \
  ::ascend_sim::TilingCopy<tiling_struct> ascend_sim_##dst_ptr((const void*)src_ptr); \
  const auto* dst_ptr = &*ascend_sim_##dst_ptr;

#define COPY_TILING_WITH_ARRAY(arr_type, arr_count, src_ptr, dst_ptr) \
  COPY_TILING_WITH_STRUCT(arr_type[arr_count], src_ptr, dst_ptr)
