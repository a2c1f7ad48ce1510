// What the host and the kernel share of the high-level vector API. Apart from SoftMax's, a tiling
// here has only the fields that give the shape: our calls work out the rest.
#pragma once

#include <cstdint>

// clang-format off
#define ASCEND_SIM_SOFTMAX_FIELDS(F)                                                          \
  F(srcM) F(srcK) F(srcSize) F(outMaxM) F(outMaxK) F(outMaxSize) F(splitM) F(splitK)          \
  F(splitSize) F(reduceM) F(reduceK) F(reduceSize) F(rangeM) F(tailM) F(tailSplitSize)        \
  F(tailReduceSize)
#define ASCEND_SIM_NORM_FIELDS(F) F(bLength) F(sLength) F(hLength) F(originalHLength)

#define ASCEND_SIM_VECTOR_TILINGS(TILING, F)                       \
  TILING(SoftMaxTiling, ASCEND_SIM_SOFTMAX_FIELDS(F))              \
  TILING(LogSoftMaxTiling, ASCEND_SIM_SOFTMAX_FIELDS(F))           \
  TILING(LayerNormTiling, ASCEND_SIM_NORM_FIELDS(F))               \
  TILING(RmsNormTiling, ASCEND_SIM_NORM_FIELDS(F))                 \
  TILING(DeepNormTiling, ASCEND_SIM_NORM_FIELDS(F))                \
  TILING(LayerNormSeparateTiling, F(aLength) F(rLength))           \
  TILING(GroupNormTiling, F(n) F(c) F(hw) F(g) F(d) F(hwAlignSize)) \
  TILING(BatchNormTiling, F(originalBLength) F(meanVarSize))       \
  TILING(PadTiling, F(srcHeight) F(srcWidth) F(srcOriWidth))       \
  TILING(UnPadTiling, F(srcHeight) F(srcWidth))                    \
  TILING(ConfusionTransposeTiling, F(param0) F(param1) F(param2)   \
         F(param3) F(param4) F(param5) F(param6) F(param7) F(param8) \
         F(param9) F(param10) F(param11) F(param12) F(param13)     \
         F(param14) F(param15) F(param16) F(param17))              \
  TILING(TopkTiling, F(allDataSize))
// clang-format on

#define ASCEND_SIM_FIELD(name) uint32_t name = 0;
#define ASCEND_SIM_TILING(Name, fields) \
  namespace AscendC::tiling {           \
  struct alignas(8) Name {              \
    fields                              \
  };                                    \
  }                                     \
  using AscendC::tiling::Name;
ASCEND_SIM_VECTOR_TILINGS(ASCEND_SIM_TILING, ASCEND_SIM_FIELD)
#undef ASCEND_SIM_TILING
#undef ASCEND_SIM_FIELD

namespace AscendC {

enum class TopKMode { TOPK_NORMAL, TOPK_NSMALL };
enum class ReducePattern : uint32_t { AR, RA, R, ARA, ARAR, RAR = 10, RARA };

}  // namespace AscendC
