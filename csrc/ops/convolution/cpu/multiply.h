// The matrix kernel under the direct and Winograd methods.
#pragma once

#include "cpu/simd.h"
#include "ops/convolution/cpu/lookahead.h"
#include "ops/convolution/cpu/plan.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {

constexpr int kBlockVectors = kRegisters == 32 ? 4 : 2;

// A matrix that is never laid out as one: element (i, k) is data[row_offsets[i] +
// depth_offsets[k]].
struct GatheredMatrix {
  const float* data;
  const int64_t* row_offsets;
  const int64_t* depth_offsets;
  int64_t rows, depth;
};

// A matrix stored as [depth / kLanes][rows][kLanes]. Its depth is a multiple of kDepthGrain.
struct BlockedMatrix {
  const float* data;
  int64_t rows, depth;
  int64_t next_bytes;  // from this matrix to one to prefetch into L2, or 0
};

// Sets `product` to a * panel, or adds that to it. `panel` and `product` are row-major and `width`
// wide, at most kBlockVectors vectors. With `prefetch`, as many bytes again after the panel are
// brought into L2 meanwhile. An element's value does not depend on the number of rows.
void Multiply(const GatheredMatrix& a, const float* panel, int64_t width, float* product,
              bool accumulate, bool prefetch, Lookahead& lookahead);
void Multiply(const BlockedMatrix& a, const float* panel, int64_t width, float* product,
              bool accumulate, bool prefetch, Lookahead& lookahead);

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
