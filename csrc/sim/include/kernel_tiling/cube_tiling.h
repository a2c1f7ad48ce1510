// TCubeTiling as a kernel sees it, and the choice of its L1 fields.
#pragma once

#include <cstdint>

// The fields, in their order in memory.
// clang-format off
#define ASCEND_SIM_CUBE_TILING_FIELDS(F)                                                     \
  F(usedCoreNum) F(M) F(N) F(Ka) F(Kb) F(singleCoreM) F(singleCoreN) F(singleCoreK)          \
  F(baseM) F(baseN) F(baseK) F(depthA1) F(depthB1) F(stepM) F(stepN) F(isBias)               \
  F(transLength) F(iterateOrder) F(shareMode) F(shareL1Size) F(shareL0CSize) F(shareUbSize)  \
  F(batchM) F(batchN) F(singleBatchM) F(singleBatchN) F(stepKa) F(stepKb)                    \
  F(depthAL1CacheUB) F(depthBL1CacheUB) F(dbL0A) F(dbL0B) F(dbL0C)                           \
  F(ALayoutInfoB) F(ALayoutInfoS) F(ALayoutInfoN) F(ALayoutInfoG) F(ALayoutInfoD)            \
  F(BLayoutInfoB) F(BLayoutInfoS) F(BLayoutInfoN) F(BLayoutInfoG) F(BLayoutInfoD)            \
  F(CLayoutInfoB) F(CLayoutInfoS1) F(CLayoutInfoN) F(CLayoutInfoG) F(CLayoutInfoS2)          \
  F(BatchNum) F(mxTypePara)
// clang-format on

namespace AscendC::tiling {

struct alignas(8) TCubeTiling {
#define ASCEND_SIM_FIELD(name) int32_t name = 0;
  ASCEND_SIM_CUBE_TILING_FIELDS(ASCEND_SIM_FIELD)
#undef ASCEND_SIM_FIELD
};

}  // namespace AscendC::tiling

using AscendC::tiling::TCubeTiling;

namespace ascend_sim {

// Gives A and B the longest steps along K that `l1_bytes` holds, each in two buffers unless one
// holds all of it. A block is a base block's room in L1. False if not even one of each fits.
template <typename Tiling>
constexpr bool ChooseL1Steps(Tiling& tiling, int64_t a_block_bytes, int64_t b_block_bytes,
                             int64_t l1_bytes) {
  const bool knows_shape = tiling.singleCoreK > 0;
  const int64_t all_steps = knows_shape ? (tiling.singleCoreK - 1) / tiling.baseK + 1 : 1 << 10;
  tiling.stepM = tiling.stepN = 1;
  for (int64_t steps = all_steps; steps > 0;) {
    const bool is_whole = knows_shape && steps == all_steps;
    const int64_t a_depth = is_whole && tiling.singleCoreM <= tiling.baseM ? steps : 2 * steps;
    const int64_t b_depth = is_whole && tiling.singleCoreN <= tiling.baseN ? steps : 2 * steps;
    if (a_depth * a_block_bytes + b_depth * b_block_bytes <= l1_bytes) {
      tiling.stepKa = tiling.stepKb = steps;
      tiling.depthA1 = a_depth;
      tiling.depthB1 = b_depth;
      return true;
    }
    steps = steps == 1 ? 0 : int64_t{1} << (63 - __builtin_clzll(steps - 1));
  }
  tiling.stepKa = tiling.stepKb = tiling.depthA1 = tiling.depthB1 = 1;
  return a_block_bytes + b_block_bytes <= l1_bytes;
}

}  // namespace ascend_sim
