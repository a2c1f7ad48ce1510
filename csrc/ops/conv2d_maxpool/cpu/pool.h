// Turns convolved tiles into output: pool, bias, activation, rounding and the output's layout.
#ifndef ASCEND_OPS_OPS_CONV2D_MAXPOOL_CPU_POOL_H_
#define ASCEND_OPS_OPS_CONV2D_MAXPOOL_CPU_POOL_H_

#include "cpu/memory.h"
#include "cpu/simd.h"
#include "ops/conv2d_maxpool/cpu/plan.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {

// The box that a tile holds, and the output box that it belongs to. A pool window too large for one
// tile comes in several, and `first` and `last` mark its ends.
struct TilePlace {
  Box out, conv;
  bool first, last;
};

class Pool {
 public:
  Pool(const ConvCall& call, const Plan& plan, Arena& arena);

  // May overwrite the tile.
  void Consume(const TilePlace& place, int64_t block, float* tile);

 private:
  void Reduce(const TilePlace& place, int64_t width, const float* tile, float* pooled);

  const ConvCall& call_;
  const Plan& plan_;
  bool pools_;
  float *row_maxima_, *pooled_, *running_maxima_;
};

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA

#endif  // ASCEND_OPS_OPS_CONV2D_MAXPOOL_CPU_POOL_H_
