// A linear layer of an optimised model: a step of a chain, and no operator of torch's.
#pragma once

#include "core/arithmetic.h"
#include "ops/matmul/op.h"

namespace ascend_ops::ops {

// matmul, with b packed once into the cube's fractals: (blocks of K, N padded to 16, block).
struct LinearLayer : Matmul {
  static constexpr char kName[] = "linear_layer";

  int64_t filters = Int("filters");  // N

  Results Check() {
    const int64_t k = a.rank() > 0 ? a.sizes.back() : 0, block = 32 / a.elem_bytes;
    if (filters < 1 || filters > INT32_MAX || k < 1 || transpose_a || !b.IsContiguous() ||
        b.sizes != Sizes{CeilDiv(k, block), AlignUp(filters, 16), block}) {
      Refuse("b must be packed for ", filters, " filters and a of shape ", a.sizes, ", got shape ",
             b.sizes);
    }
    b.sizes = {filters, k};
    b.strides = {k, 1};
    transpose_b = true;
    return Matmul::Check();
  }
};

}  // namespace ascend_ops::ops
