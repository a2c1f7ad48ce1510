// MatmulConfig and the calls that make one. Programs fill these structs by position, so the order
// of their fields is the vendor's.
#pragma once

#include "kernel_tiling/cube_tiling.h"

enum class CubeFormat {
  ND,
  NZ,
  ZN,
  ZZ,
  NN,
  ND_ALIGN,
  SCALAR,
  VECTOR,
  COLUMN_MAJOR,
  ROW_MAJOR = ND,
};
enum class LayoutMode { NONE, BSNGD, SBNGD, BNGS1S2, NORMAL };
enum class BatchMode { NONE, BATCH_LESS_THAN_L1, BATCH_LARGE_THAN_L1, SINGLE_LARGE_THAN_L1 };
enum BatchOutMode { SINGLE_BATCH, MULTI_BATCH, DYNAMIC };
enum class IterateOrder { ORDER_M, ORDER_N, UNDEF };
enum class ScheduleType { INNER_PRODUCT, OUTER_PRODUCT };
enum class MatmulConfigMode { CONFIG_NORM, CONFIG_MDL, CONFIG_SPECIALMDL, CONFIG_IBSHARE };
enum IterateMode : uint8_t {
  ITERATE_MODE_NORMAL = 1,
  ITERATE_MODE_ALL = 2,
  ITERATE_MODE_BATCH = 4,
  ITERATE_MODE_N_BATCH = 8,
  ITERATE_MODE_DEFAULT = 0xFF,
};

struct MatmulConfig {
  bool doNorm = false, doBasicBlock = false, doMultiDataLoad = false;
  uint32_t basicM = 0, basicN = 0, basicK = 0;
  bool intrinsicsCheck = false, isNBatch = false, enVecND2NZ = false, doSpecialBasicBlock = false;
  uint32_t doMTE2Preload = 0;
  uint32_t singleCoreM = 0, singleCoreN = 0, singleCoreK = 0;
  uint32_t stepM = 0, stepN = 0, baseMN = 0, singleCoreMN = 0;
  bool enUnitFlag = true, isPerTensor = false, hasAntiQuantOffset = false;
  bool doIBShareNorm = false, doSpecialMDL = false, enableInit = true;
  BatchMode batchMode = BatchMode::NONE;
  bool enableEnd = true, enableGetTensorC = true, enableSetOrgShape = true, enableSetBias = true;
  bool enableSetTail = true, enableQuantVector = true, enableSetDefineData = true;
  uint8_t iterateMode = ITERATE_MODE_DEFAULT;
  bool enableReuse = true, enableUBReuse = false, enableL1CacheUB = false;
  bool intraBlockPartSum = false;
  IterateOrder iterateOrder = IterateOrder::UNDEF;
  ScheduleType scheduleType = ScheduleType::INNER_PRODUCT;
  bool enableDoubleCache = false, isBiasBatch = true, enableStaticPadZeros = false;
  bool isPartialOutput = false, enableMixDualMaster = false, isA2B2Shared = false;
  bool isEnableChannelSplit = false, enableKdimReorderLoad = false, isCO1Shared = false;
  uint32_t sharedCO1BufferSize = 64 * 1024;
  BatchOutMode bmmOutMode = SINGLE_BATCH;
  bool enableL1BankConflictOptimise = false, enableRelu = false;
};

struct MatmulShapeParams {
  uint32_t singleCoreM, singleCoreN, singleCoreK, basicM, basicN, basicK;
};
struct MatmulQuantParams {
  bool isPerTensor, hasAntiQuantOffset;
};
struct MatmulBatchParams {
  bool isNBatch;
  BatchMode batchMode;
  bool isBiasBatch = true;
  BatchOutMode bmmOutMode = SINGLE_BATCH;
};
struct MatmulFuncParams {
  bool intrinsicsCheck, enVecND2NZ, enableDoubleCache, enableL1CacheUB;
  uint32_t doMTE2Preload;
  IterateOrder iterateOrder;
  ScheduleType scheduleType;
  bool enableReuse = true, enableUBReuse, isPartialOutput = false, isA2B2Shared = false;
  bool isEnableChannelSplit = false, enableKdimReorderLoad = false;
  bool enableL1BankConflictOptimise = false, enableRelu = false;
};
struct MatmulBiasParams {
  bool enableSetBias = true;
};

namespace ascend_sim::matmul {

// What the makers below have in common. `kind` is the field that names their template.
constexpr MatmulConfig ConfigOf(bool MatmulConfig::* kind, bool has_long_rows, bool loops_batches,
                                bool converts_on_vector, bool uses_unit_flag) {
  MatmulConfig config;
  config.*kind = config.enableUBReuse = true;
  config.intrinsicsCheck = has_long_rows;
  config.isNBatch = loops_batches;
  config.enVecND2NZ = converts_on_vector;
  config.enUnitFlag = uses_unit_flag;
  return config;
}

#define ASCEND_SIM_TAKE(field) config.field = part.field
constexpr void Apply(MatmulConfig& config, const MatmulShapeParams& part) {
  ASCEND_SIM_TAKE(singleCoreM), ASCEND_SIM_TAKE(singleCoreN), ASCEND_SIM_TAKE(singleCoreK);
  ASCEND_SIM_TAKE(basicM), ASCEND_SIM_TAKE(basicN), ASCEND_SIM_TAKE(basicK);
}
constexpr void Apply(MatmulConfig& config, const MatmulQuantParams& part) {
  ASCEND_SIM_TAKE(isPerTensor), ASCEND_SIM_TAKE(hasAntiQuantOffset);
}
constexpr void Apply(MatmulConfig& config, const MatmulBatchParams& part) {
  ASCEND_SIM_TAKE(isNBatch), ASCEND_SIM_TAKE(batchMode);
  ASCEND_SIM_TAKE(isBiasBatch), ASCEND_SIM_TAKE(bmmOutMode);
}
constexpr void Apply(MatmulConfig& config, const MatmulFuncParams& part) {
  ASCEND_SIM_TAKE(intrinsicsCheck), ASCEND_SIM_TAKE(enVecND2NZ), ASCEND_SIM_TAKE(enableDoubleCache);
  ASCEND_SIM_TAKE(enableL1CacheUB), ASCEND_SIM_TAKE(doMTE2Preload), ASCEND_SIM_TAKE(iterateOrder);
  ASCEND_SIM_TAKE(scheduleType), ASCEND_SIM_TAKE(enableReuse), ASCEND_SIM_TAKE(enableUBReuse);
  ASCEND_SIM_TAKE(isPartialOutput), ASCEND_SIM_TAKE(isA2B2Shared), ASCEND_SIM_TAKE(enableRelu);
  ASCEND_SIM_TAKE(isEnableChannelSplit), ASCEND_SIM_TAKE(enableKdimReorderLoad);
  ASCEND_SIM_TAKE(enableL1BankConflictOptimise);
}
constexpr void Apply(MatmulConfig& config, const MatmulBiasParams& part) {
  ASCEND_SIM_TAKE(enableSetBias);
}
#undef ASCEND_SIM_TAKE

}  // namespace ascend_sim::matmul

constexpr MatmulConfig GetNormalConfig(bool intrinsicsLimit = false, bool batchLoop = false,
                                       bool isVecND2NZ = false,
                                       BatchMode bmmMode = BatchMode::BATCH_LESS_THAN_L1,
                                       bool isMsgReuse = true,
                                       IterateOrder iterateOrder = IterateOrder::UNDEF,
                                       ScheduleType scheduleType = ScheduleType::INNER_PRODUCT,
                                       bool enUnitFlag = true, bool enableMixDualMaster = false,
                                       BatchOutMode bmmOutMode = SINGLE_BATCH) {
  MatmulConfig config = ascend_sim::matmul::ConfigOf(&MatmulConfig::doNorm, intrinsicsLimit,
                                                     batchLoop, isVecND2NZ, enUnitFlag);
  config.batchMode = bmmMode;
  config.enableReuse = isMsgReuse;
  config.iterateOrder = iterateOrder;
  config.scheduleType = scheduleType;
  config.enableMixDualMaster = enableMixDualMaster;
  config.bmmOutMode = bmmOutMode;
  return config;
}

constexpr MatmulConfig GetMDLConfig(bool intrinsicsLimit = false, bool batchLoop = false,
                                    uint32_t doMTE2Preload = 0, bool isVecND2NZ = false,
                                    bool isPerTensor = false, bool hasAntiQuantOffset = false,
                                    bool enUnitFlag = false, bool isMsgReuse = true,
                                    bool enableUBReuse = true, bool enableL1CacheUB = false,
                                    bool enableMixDualMaster = false,
                                    bool enableKdimReorderLoad = false,
                                    bool enableL1BankConflictOptimise = false) {
  MatmulConfig config = ascend_sim::matmul::ConfigOf(
      &MatmulConfig::doMultiDataLoad, intrinsicsLimit, batchLoop, isVecND2NZ, enUnitFlag);
  ascend_sim::matmul::Apply(config, MatmulQuantParams{isPerTensor, hasAntiQuantOffset});
  config.doMTE2Preload = doMTE2Preload;
  config.enableReuse = isMsgReuse;
  config.enableUBReuse = enableUBReuse;
  config.enableL1CacheUB = enableL1CacheUB;
  config.enableMixDualMaster = enableMixDualMaster;
  config.enableKdimReorderLoad = enableKdimReorderLoad;
  config.enableL1BankConflictOptimise = enableL1BankConflictOptimise;
  return config;
}

constexpr MatmulConfig GetSpecialMDLConfig(bool intrinsicsLimit = false, bool batchLoop = false,
                                           uint32_t doMTE2Preload = 0, bool isVecND2NZ = false,
                                           bool isPerTensor = false,
                                           bool hasAntiQuantOffset = false) {
  MatmulConfig config = GetMDLConfig(intrinsicsLimit, batchLoop, doMTE2Preload, isVecND2NZ,
                                     isPerTensor, hasAntiQuantOffset);
  config.doMultiDataLoad = false;
  config.doSpecialMDL = true;
  return config;
}

constexpr MatmulConfig GetBasicConfig(uint32_t basicM, uint32_t basicN, uint32_t basicK,
                                      bool intrinsicsLimit = false, bool batchLoop = false,
                                      BatchMode bmmMode = BatchMode::BATCH_LESS_THAN_L1) {
  MatmulConfig config = ascend_sim::matmul::ConfigOf(&MatmulConfig::doBasicBlock, intrinsicsLimit,
                                                     batchLoop, false, false);
  ascend_sim::matmul::Apply(config, MatmulShapeParams{0, 0, 0, basicM, basicN, basicK});
  config.batchMode = bmmMode;
  return config;
}

constexpr MatmulConfig GetIBShareNormConfig(bool intrinsicsLimit = false, bool batchLoop = false,
                                            bool isVecND2NZ = false,
                                            BatchMode bmmMode = BatchMode::BATCH_LESS_THAN_L1,
                                            bool isDoubleCache = false, bool enUnitFlag = true) {
  MatmulConfig config = ascend_sim::matmul::ConfigOf(&MatmulConfig::doIBShareNorm, intrinsicsLimit,
                                                     batchLoop, isVecND2NZ, enUnitFlag);
  config.batchMode = bmmMode;
  config.enableDoubleCache = isDoubleCache;
  return config;
}

inline constexpr MatmulConfig CFG_NORM = GetNormalConfig();
inline constexpr MatmulConfig CFG_MDL = GetMDLConfig();
inline constexpr MatmulConfig MM_CFG_BB = GetBasicConfig(128, 128, 128);
inline constexpr MatmulConfig CFG_IBSHARE_NORM = GetIBShareNormConfig();

template <MatmulConfigMode configMode, typename... ArgTypes>
constexpr MatmulConfig GetMMConfig(ArgTypes&&... args) {
  constexpr MatmulConfig kByMode[] = {CFG_NORM, CFG_MDL, GetSpecialMDLConfig(), CFG_IBSHARE_NORM};
  MatmulConfig config = kByMode[static_cast<int>(configMode)];
  (ascend_sim::matmul::Apply(config, args), ...);
  return config;
}

// A field of -1 is left to the tiling that the kernel is given.
struct MatmulApiStaticTiling {
#define ASCEND_SIM_FIELD(name) int32_t name = -1;
  ASCEND_SIM_CUBE_TILING_FIELDS(ASCEND_SIM_FIELD)
#undef ASCEND_SIM_FIELD
  MatmulConfig cfg = CFG_NORM;
};
