// The host's classes that work out a TCubeTiling. The search is our own: its results keep to the
// vendor's rules, and need not be the vendor's.
#pragma once

#include <array>
#include <iostream>  // programs count on it, to say that GetTiling failed

#include "kernel_tiling/cube_tiling.h"
#include "register/tilingdata_base.h"
#include "tiling/platform/platform_ascendc.h"

namespace optiling {

BEGIN_TILING_DATA_DEF(TCubeTiling)
#define ASCEND_SIM_FIELD(name) TILING_DATA_FIELD_DEF(int32_t, name)
ASCEND_SIM_CUBE_TILING_FIELDS(ASCEND_SIM_FIELD)
#undef ASCEND_SIM_FIELD
END_TILING_DATA_DEF

}  // namespace optiling

namespace matmul_tiling {

enum class DataType : int32_t {
  DT_FLOAT,
  DT_FLOAT16,
  DT_INT8,
  DT_INT32,
  DT_UINT8,
  DT_INT16 = 6,
  DT_UINT16,
  DT_UINT32,
  DT_INT64,
  DT_UINT64,
  DT_DOUBLE,
  DT_BOOL,
  DT_BF16 = 27,
  DT_UNDEFINED,
  DT_INT4,
  DT_BFLOAT16 = 33,
  DT_HIFLOAT8,
  DT_FLOAT8_E4M3FN,
  DT_FLOAT8_E5M2,
  DT_MAX = 40,
};
enum class TPosition : int32_t {
  GM,
  A1,
  A2,
  B1,
  B2,
  C1,
  C2,
  CO1,
  CO2,
  VECIN,
  VECOUT,
  VECCALC,
  LCM = VECCALC,
  SPM,
  SHM = SPM,
  TSCM,
  MAX,
};
enum class CubeFormat : int32_t {
  ND,
  NZ,
  ZN,
  ZZ,
  NN,
  ND_ALIGN,
  SCALAR,
  VECTOR,
  COLUMN_MAJOR,
  ROW_MAJOR = ND
};
enum class MatrixTraverse : int32_t { NOSET, FIRSTM, FIRSTN };
enum class MatrixMadType : int32_t { NORMAL, HF32, MXMODE };
enum class DequantType : int32_t { SCALAR, TENSOR };
enum class ScheduleType : int32_t { INNER_PRODUCT, OUTER_PRODUCT, N_BUFFER_33 };

struct SysTilingTempBufSize {
  int32_t ubSize = 0, l1Size = 0, l0cSize = 0;
};

struct PlatformInfo {
  platform_ascendc::SocVersion socVersion;
  uint64_t l1Size = 0, l0CSize = 0, ubSize = 0, l0ASize = 0, l0BSize = 0;
};

struct MatmulConfigParams {
  MatmulConfigParams(int32_t mmConfigType = 1, bool enableL1CacheUB = false,
                     ScheduleType scheduleType = ScheduleType::INNER_PRODUCT,
                     MatrixTraverse traverse = MatrixTraverse::NOSET, bool enVecND2NZ = false)
      : mmConfigType(mmConfigType),
        enableL1CacheUB(enableL1CacheUB),
        scheduleType(scheduleType),
        traverse(traverse),
        enVecND2NZ(enVecND2NZ) {}
  int32_t mmConfigType;
  bool enableL1CacheUB;
  ScheduleType scheduleType;
  MatrixTraverse traverse;
  bool enVecND2NZ;
};

}  // namespace matmul_tiling

namespace ascend_sim {

// What the setters have been told. A size that is not positive is left open.
struct MatmulRequest {
  using Sizes = std::array<int32_t, 3>;  // M, N and K
  struct Matrix {
    matmul_tiling::TPosition position = {};
    matmul_tiling::CubeFormat format = {};
    matmul_tiling::DataType dtype = {};
    bool is_transposed = false;
  };

  Matrix a, b, c, bias;
  Sizes shape = {}, single = {}, most_single = {}, least_single = {}, single_unit = {};
  Sizes base = {}, most_base = {}, least_base = {};
  int32_t cores = 1;
  bool splits_k = false, has_scales = false, is_unsupported = false;
  int64_t l1_bytes, l0a_bytes, l0b_bytes, l0c_bytes, ub_bytes, bias_table_bytes;
  AscendC::tiling::TCubeTiling given;  // the fields that pass through
};

}  // namespace ascend_sim

namespace matmul_tiling {

class MatmulApiTilingBase {
 public:
  MatmulApiTilingBase();
  explicit MatmulApiTilingBase(const platform_ascendc::PlatformAscendC& ascendcPlatform);
  explicit MatmulApiTilingBase(const PlatformInfo& platform);
  virtual ~MatmulApiTilingBase() = default;

  int32_t SetAType(TPosition pos, CubeFormat type, DataType dataType, bool isTrans = false) {
    return Set(request_.a, {pos, type, dataType, isTrans});
  }
  int32_t SetBType(TPosition pos, CubeFormat type, DataType dataType, bool isTrans = false) {
    return Set(request_.b, {pos, type, dataType, isTrans});
  }
  int32_t SetCType(TPosition pos, CubeFormat type, DataType dataType) {
    return Set(request_.c, {pos, type, dataType});
  }
  int32_t SetBiasType(TPosition pos, CubeFormat type, DataType dataType) {
    return Set(request_.bias, {pos, type, dataType});
  }
  int32_t SetDequantType(DequantType dequantType) {
    return Set(request_.has_scales, dequantType == DequantType::TENSOR);
  }
  int32_t SetShape(int32_t m, int32_t n, int32_t k) { return Set(request_.shape, {m, n, k}); }
  int32_t SetOrgShape(int32_t m, int32_t n, int32_t k) { return SetOrgShape(m, n, k, k); }
  int32_t SetOrgShape(int32_t m, int32_t n, int32_t ka, int32_t kb);
  int32_t SetALayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d);
  int32_t SetBLayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d);
  int32_t SetCLayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d);
  int32_t SetBatchInfoForNormal(int32_t batchA, int32_t batchB, int32_t m, int32_t n, int32_t k);
  int32_t SetBatchNum(int32_t batch) { return Set(request_.given.BatchNum, batch); }
  int32_t EnableBias(bool isBiasIn = false) { return Set(request_.given.isBias, {isBiasIn}); }
  int32_t SetBias(bool isBiasIn = false) { return EnableBias(isBiasIn); }
  int32_t SetFixSplit(int32_t baseMIn = -1, int32_t baseNIn = -1, int32_t baseKIn = -1);
  int32_t SetSplitRange(int32_t maxBaseM = -1, int32_t maxBaseN = -1, int32_t maxBaseK = -1,
                        int32_t minBaseM = -1, int32_t minBaseN = -1, int32_t minBaseK = -1) {
    request_.most_base = {maxBaseM, maxBaseN, maxBaseK};
    return Set(request_.least_base, {minBaseM, minBaseN, minBaseK});
  }
  int32_t SetBufferSpace(int32_t l1Size = -1, int32_t l0CSize = -1, int32_t ubSize = -1,
                         int32_t btSize = -1);
  int32_t SetTraverse(MatrixTraverse traverse) {
    return Set(request_.given.iterateOrder, {traverse == MatrixTraverse::FIRSTN});
  }
  int32_t SetMadType(MatrixMadType madType) {
    return Set(request_.is_unsupported, madType == MatrixMadType::MXMODE);
  }
  // The kernel reports a sparse product as unsupported.
  int32_t SetSparse(bool = false) { return 0; }
  // The vendor reserves it, and gives it no effect.
  int32_t SetDoubleBuffer(bool, bool, bool, bool, bool = true, bool = true) { return 0; }
  void SetMatmulConfigParams(int32_t mmConfigTypeIn = 1, bool enableL1CacheUBIn = false,
                             ScheduleType scheduleTypeIn = ScheduleType::INNER_PRODUCT,
                             MatrixTraverse traverseIn = MatrixTraverse::NOSET,
                             bool enVecND2NZIn = false) {
    SetMatmulConfigParams(
        {mmConfigTypeIn, enableL1CacheUBIn, scheduleTypeIn, traverseIn, enVecND2NZIn});
  }
  void SetMatmulConfigParams(const MatmulConfigParams& configParams) {
    if (configParams.traverse != MatrixTraverse::NOSET) SetTraverse(configParams.traverse);
  }

  // -1 if no tiling fits. The reason goes to stderr.
  int64_t GetTiling(AscendC::tiling::TCubeTiling& tiling);
  int64_t GetTiling(optiling::TCubeTiling& tiling);
  int32_t GetBaseM() const { return result_.baseM; }
  int32_t GetBaseN() const { return result_.baseN; }
  int32_t GetBaseK() const { return result_.baseK; }

 protected:
  template <typename T>
  static int32_t Set(T& field, const T& value) {
    field = value;
    return 0;
  }
  int32_t CountCores(int32_t& dim, int32_t& mDim, int32_t& nDim) const;

  ascend_sim::MatmulRequest request_;
  AscendC::tiling::TCubeTiling result_;
};

class MatmulApiTiling : public MatmulApiTilingBase {
 public:
  using MatmulApiTilingBase::MatmulApiTilingBase;
  bool EnableL1BankConflictOptimise() { return false; }
};

class MultiCoreMatmulTiling : public MatmulApiTilingBase {
 public:
  using MatmulApiTilingBase::MatmulApiTilingBase;
  bool EnableL1BankConflictOptimise() { return false; }

  int32_t SetDim(int32_t dim) { return dim > 0 ? Set(request_.cores, dim) : -1; }
  int32_t SetSingleShape(int32_t singleMIn = -1, int32_t singleNIn = -1, int32_t singleKIn = -1) {
    return Set(request_.single, {singleMIn, singleNIn, singleKIn});
  }
  int32_t SetSingleRange(int32_t maxM = -1, int32_t maxN = -1, int32_t maxK = -1, int32_t minM = -1,
                         int32_t minN = -1, int32_t minK = -1) {
    request_.most_single = {maxM, maxN, maxK};
    return Set(request_.least_single, {minM, minN, minK});
  }
  int32_t SetAlignSplit(int32_t alignM, int32_t alignN, int32_t alignK) {
    return Set(request_.single_unit, {alignM, alignN, alignK});
  }
  void EnableMultiCoreSplitK(bool flag) { request_.splits_k = flag; }
  void SetSplitK(bool flag) { EnableMultiCoreSplitK(flag); }

  int32_t GetSingleShape(int32_t& shapeM, int32_t& shapeN, int32_t& shapeK);
  int32_t GetCoreNum(int32_t& dim, int32_t& mDim, int32_t& nDim) {
    return CountCores(dim, mDim, nDim);
  }
};

class BatchMatmulTiling : public MatmulApiTilingBase {
 public:
  using MatmulApiTilingBase::MatmulApiTilingBase;

  int32_t GetCoreNum(int32_t& dim, int32_t& mDim, int32_t& nDim, int32_t& batchCoreM,
                     int32_t& batchCoreN) {
    batchCoreM = batchCoreN = 1;
    return CountCores(dim, mDim, nDim);
  }
};

}  // namespace matmul_tiling

// The bytes of each buffer that the tiling uses.
#define ASCEND_SIM_TMP_BUF_SIZE(Name)                                                          \
  inline int32_t Name##V2(AscendC::tiling::TCubeTiling& tiling,                                \
                          matmul_tiling::SysTilingTempBufSize& bufSize) {                      \
    bufSize = {tiling.shareUbSize, tiling.shareL1Size, tiling.shareL0CSize};                   \
    return 0;                                                                                  \
  }                                                                                            \
  inline int32_t Name(optiling::TCubeTiling& tiling,                                           \
                      matmul_tiling::SysTilingTempBufSize& bufSize) {                          \
    bufSize = {tiling.get_shareUbSize(), tiling.get_shareL1Size(), tiling.get_shareL0CSize()}; \
    return 0;                                                                                  \
  }
ASCEND_SIM_TMP_BUF_SIZE(MatmulGetTmpBufSize)
ASCEND_SIM_TMP_BUF_SIZE(MultiCoreMatmulGetTmpBufSize)
ASCEND_SIM_TMP_BUF_SIZE(BatchMatmulGetTmpBufSize)
#undef ASCEND_SIM_TMP_BUF_SIZE
