#ifndef ASCEND_OPS_OPS_TRANSPOSE_CPU_CALL_H_
#define ASCEND_OPS_OPS_TRANSPOSE_CPU_CALL_H_

#include "cpu/strided.h"

namespace ascend_ops::cpu {

// Copies x, which follows this header, to contiguous `out` with two dimensions swapped.
struct TransposeCall {
  int64_t threads;
  int64_t element_bytes;  // 1, 2, 4 or 8
  int64_t dim0, dim1;
  void* out;

  const PackedTensor& x() const { return *reinterpret_cast<const PackedTensor*>(this + 1); }
};

}  // namespace ascend_ops::cpu

#endif  // ASCEND_OPS_OPS_TRANSPOSE_CPU_CALL_H_
