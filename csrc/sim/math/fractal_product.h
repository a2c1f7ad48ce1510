// The cube's step: one fractal of A times one of B, added to one of C.
#pragma once

namespace ascend_sim {

// c[row][col] += sum over k of a[row][k] * b[k][col], with 16 rows and columns, and `depth` 8
// or 16. The sum is a chain of fused multiply-adds in order of k, on every host.
void AddFractalProduct(const float* a, const float* b, float* c, int depth);

}  // namespace ascend_sim
