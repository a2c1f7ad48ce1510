// What the host needs to know of the element-wise calls.
#pragma once

#include <string_view>

#include "sim/advanced/vector_unit.h"

namespace ascend_sim {

struct WorkRule {
  uint64_t least_bytes, bytes_per_elem, extra_bytes = 0;

  WorkBytes For(uint64_t elems) const {
    return {least_bytes, std::max(least_bytes, elems * bytes_per_elem + extra_bytes)};
  }
};

WorkRule MathWork(std::string_view name, uint64_t elem_bytes, bool reuses_source);
WorkRule PowerWork(bool has_two_tensors, bool is_integer, uint64_t elem_bytes);

}  // namespace ascend_sim
