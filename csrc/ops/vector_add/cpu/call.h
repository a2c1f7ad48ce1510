#ifndef ASCEND_OPS_OPS_VECTOR_ADD_CPU_CALL_H_
#define ASCEND_OPS_OPS_VECTOR_ADD_CPU_CALL_H_

#include "cpu/strided.h"
#include "cpu/types.h"

namespace ascend_ops::cpu {

// out = a + alpha * b. The three tensors follow this header and all have type `dtype`. `out` is
// dense in some order of its dimensions, and a and b broadcast to it.
struct AddCall {
  int64_t threads;
  DType dtype;
  double alpha;
  double number;  // stands for b if b's data is null

  const PackedTensor& a() const { return *reinterpret_cast<const PackedTensor*>(this + 1); }
  const PackedTensor& b() const { return a().next(); }
  const PackedTensor& out() const { return b().next(); }
};

}  // namespace ascend_ops::cpu

#endif  // ASCEND_OPS_OPS_VECTOR_ADD_CPU_CALL_H_
