// The host's side of the high-level vector API. The sizes of temporary buffers, in bytes, are those
// that the vendor's functions give for dav-2201.
#pragma once

#include "graph/tensor.h"
#include "kernel_tiling/vector_tiling.h"
#include "register/tilingdata_base.h"
#include "tiling/platform/platform_ascendc.h"

namespace ascend_sim {

// A tiling function fills either the host's class or the kernel's struct.
template <typename Plain, typename Host>
class TilingOutput {
 public:
  TilingOutput(Plain& tiling) : plain_(&tiling) {}
  TilingOutput(Host& tiling) : host_(&tiling) {}
  void Set(const Plain& value) const {
    plain_ ? void(*plain_ = value) : LoadTiling(*host_, &value);
  }
  Plain Get() const {
    Plain value = plain_ ? *plain_ : Plain{};
    if (host_) host_->SaveToBuffer(&value, sizeof value);
    return value;
  }

 private:
  Plain* plain_ = nullptr;
  Host* host_ = nullptr;
};

void MathSizes(const char* name, const ge::Shape& shape, uint32_t elem_bytes, bool reuses_source,
               uint32_t& most, uint32_t& least);
void MathFactor(const char* name, uint32_t elem_bytes, uint32_t& factor, uint32_t& extra_bytes);
void ReduceSizes(const char* name, const ge::Shape& shape, ge::DataType dtype,
                 AscendC::ReducePattern pattern, bool reuses_source, uint32_t& most,
                 uint32_t& least);

}  // namespace ascend_sim

#define ASCEND_SIM_FIELD(name) TILING_DATA_FIELD_DEF(uint32_t, name)
#define ASCEND_SIM_TILING(Name, fields)                                  \
  namespace optiling {                                                   \
  BEGIN_TILING_DATA_DEF(Name) fields END_TILING_DATA_DEF                 \
  }                                                                      \
  namespace ascend_sim {                                                 \
  using Any##Name = TilingOutput<AscendC::tiling::Name, optiling::Name>; \
  }
ASCEND_SIM_VECTOR_TILINGS(ASCEND_SIM_TILING, ASCEND_SIM_FIELD)
#undef ASCEND_SIM_TILING
#undef ASCEND_SIM_FIELD

namespace AscendC {

using TensorShape = ge::Shape;
using TensorDataType = ge::DataType;

#define ASCEND_SIM_SIZES(Function, call)                                                 \
  inline void Function(const ge::Shape& srcShape, uint32_t typeSize, bool isReuseSource, \
                       uint32_t& maxValue, uint32_t& minValue) {                         \
    ascend_sim::MathSizes(call, srcShape, typeSize, isReuseSource, maxValue, minValue);  \
  }
#define ASCEND_SIM_FACTOR(Name)                                                             \
  inline void Get##Name##TmpBufferFactorSize(uint32_t typeSize, uint32_t& maxLiveNodeCount, \
                                             uint32_t& extraBuf) {                          \
    ascend_sim::MathFactor(#Name, typeSize, maxLiveNodeCount, extraBuf);                    \
  }
#define ASCEND_SIM_BOTH(Name) \
  ASCEND_SIM_SIZES(Get##Name##MaxMinTmpSize, #Name) ASCEND_SIM_FACTOR(Name)
// clang-format off
ASCEND_SIM_BOTH(Sin) ASCEND_SIM_BOTH(Cos) ASCEND_SIM_BOTH(Tan) ASCEND_SIM_BOTH(Asin)
ASCEND_SIM_BOTH(Acos) ASCEND_SIM_BOTH(Atan) ASCEND_SIM_BOTH(Sinh) ASCEND_SIM_BOTH(Cosh)
ASCEND_SIM_BOTH(Tanh) ASCEND_SIM_BOTH(Asinh) ASCEND_SIM_BOTH(Acosh) ASCEND_SIM_BOTH(Atanh)
ASCEND_SIM_BOTH(Erf) ASCEND_SIM_BOTH(Erfc) ASCEND_SIM_BOTH(Lgamma) ASCEND_SIM_BOTH(Digamma)
ASCEND_SIM_BOTH(Floor) ASCEND_SIM_BOTH(Ceil) ASCEND_SIM_BOTH(Trunc) ASCEND_SIM_BOTH(Frac)
ASCEND_SIM_BOTH(Fmod) ASCEND_SIM_BOTH(Sign) ASCEND_SIM_BOTH(Log) ASCEND_SIM_BOTH(Log2)
ASCEND_SIM_BOTH(Log10) ASCEND_SIM_BOTH(Clamp) ASCEND_SIM_BOTH(Axpy) ASCEND_SIM_BOTH(Xor)
ASCEND_SIM_BOTH(GeGLU)
ASCEND_SIM_SIZES(GetSigmoidMaxMinTmpSize, "Sigmoid")
ASCEND_SIM_SIZES(GetReGluMaxMinTmpSize, "ReGlu")
ASCEND_SIM_SIZES(GetSiluTmpSize, "Silu")
ASCEND_SIM_SIZES(GetSwishTmpSize, "Swish")
ASCEND_SIM_FACTOR(Exp)
ASCEND_SIM_FACTOR(SwiGLU)
// clang-format on
#undef ASCEND_SIM_BOTH
#undef ASCEND_SIM_FACTOR
#undef ASCEND_SIM_SIZES

#define ASCEND_SIM_REDUCE_SIZES(Name)                                                         \
  inline void Get##Name##MaxMinTmpSize(                                                       \
      const ge::Shape& srcShape, ge::DataType dataType, ReducePattern pattern,                \
      bool /* isSrcInnerPad */, bool isReuseSource, uint32_t& maxValue, uint32_t& minValue) { \
    ascend_sim::ReduceSizes(#Name, srcShape, dataType, pattern, isReuseSource, maxValue,      \
                            minValue);                                                        \
  }
    // clang-format off
ASCEND_SIM_REDUCE_SIZES(ReduceSum) ASCEND_SIM_REDUCE_SIZES(ReduceMean)
ASCEND_SIM_REDUCE_SIZES(ReduceMax) ASCEND_SIM_REDUCE_SIZES(ReduceMin)
ASCEND_SIM_REDUCE_SIZES(ReduceProd) ASCEND_SIM_REDUCE_SIZES(ReduceAny)
ASCEND_SIM_REDUCE_SIZES(ReduceAll)
#undef ASCEND_SIM_REDUCE_SIZES

bool GetExpMaxMinTmpSize(const ge::Shape& srcShape, uint32_t typeSize, bool isReuseSource,
                         uint32_t& maxValue, uint32_t& minValue);
// clang-format on
void GetRoundMaxMinTmpSize(const platform_ascendc::PlatformAscendC&, const ge::Shape& srcShape,
                           uint32_t typeSize, bool isReuseSource, uint32_t& maxValue,
                           uint32_t& minValue);
void GetRoundTmpBufferFactorSize(const platform_ascendc::PlatformAscendC&, uint32_t typeSize,
                                 uint32_t& maxLiveNodeCount, uint32_t& extraBuf);
void GetSwiGLUMaxMinTmpSize(const ge::Shape& srcShape, uint32_t typeSize, uint32_t& maxValue,
                            uint32_t& minValue, bool isReuseSource);
void GetGeluMaxMinTmpSize(const ge::Shape& srcShape, uint32_t typeSize, uint32_t& maxValue,
                          uint32_t& minValue);
uint32_t GetGeluMaxTmpSize(const ge::Shape& srcShape, uint32_t typeSize);
uint32_t GetGeluMinTmpSize(const ge::Shape& srcShape, uint32_t typeSize);
void GetPowerMaxMinTmpSize(const ge::Shape& base, const ge::Shape& exponent, bool typeIsInt,
                           uint32_t typeSize, bool isReuseSource, uint32_t& maxValue,
                           uint32_t& minValue);
void GetPowerTmpBufferFactorSize(bool baseIsTensor, bool expIsTensor, bool typeIsInt,
                                 uint32_t typeSize, uint32_t& maxLiveNodeCount,
                                 uint32_t& extraBuffer);

uint32_t GetSoftMaxMinTmpSize(const ge::Shape& srcShape, uint32_t dataTypeSize, bool isReuseSource);
uint32_t GetSoftMaxMaxTmpSize(const ge::Shape& srcShape, uint32_t dataTypeSize, bool isReuseSource);
void SoftMaxTilingFunc(const ge::Shape& srcShape, uint32_t dataTypeSize,
                       uint32_t localWorkSpaceSize, ascend_sim::AnySoftMaxTiling tiling);
bool IsBasicBlockInSoftMax(ascend_sim::AnySoftMaxTiling tiling, uint32_t dataTypeSize = 2);
uint32_t GetLogSoftMaxMinTmpSize(const ge::Shape& srcShape, uint32_t dataTypeSize,
                                 bool isReuseSource);
uint32_t GetLogSoftMaxMaxTmpSize(const ge::Shape& srcShape, uint32_t dataTypeSize,
                                 bool isReuseSource);
void LogSoftMaxTilingFunc(const ge::Shape& srcShape, uint32_t dataTypeSize,
                          uint32_t localWorkSpaceSize, ascend_sim::AnyLogSoftMaxTiling tiling);
uint32_t GetSoftMaxGradMinTmpSize(const ge::Shape& srcShape, uint32_t dataTypeSize, bool isFront,
                                  bool isReuseSource);
uint32_t GetSoftMaxGradMaxTmpSize(const ge::Shape& srcShape, uint32_t dataTypeSize, bool isFront,
                                  bool isReuseSource);
void SoftMaxGradTilingFunc(const ge::Shape& srcShape, uint32_t dataTypeSize,
                           uint32_t localWorkSpaceSize, ascend_sim::AnySoftMaxTiling tiling,
                           bool isFront = false);
uint32_t GetSoftMaxFlashV2MinTmpSize(const ge::Shape& srcShape, uint32_t dataTypeSize1,
                                     uint32_t dataTypeSize2, bool isUpdate,
                                     bool isBasicBlock = false, bool isFlashOutputBrc = false);
uint32_t GetSoftMaxFlashV2MaxTmpSize(const ge::Shape& srcShape, uint32_t dataTypeSize1,
                                     uint32_t dataTypeSize2, bool isUpdate,
                                     bool isBasicBlock = false, bool isFlashOutputBrc = false);
void SoftMaxFlashV2TilingFunc(const ge::Shape& srcShape, uint32_t dataTypeSize1,
                              uint32_t dataTypeSize2, uint32_t localWorkSpaceSize,
                              ascend_sim::AnySoftMaxTiling tiling, bool isUpdate,
                              bool isBasicBlock = false, bool isFlashOutputBrc = false);

void GetLayerNormMaxMinTmpSize(const ge::Shape& srcShape, uint32_t typeSize, bool isReuseSource,
                               uint32_t& maxValue, uint32_t& minValue);
void GetLayerNormNDTilingInfo(const ge::Shape& srcShape, uint32_t stackBufferSize,
                              uint32_t typeSize, bool isReuseSource,
                              ascend_sim::AnyLayerNormTiling tiling);
void GetLayerNormNDTillingInfo(const ge::Shape& srcShape, uint32_t stackBufferSize,
                               uint32_t typeSize, bool isReuseSource,
                               ascend_sim::AnyLayerNormTiling tiling);
void GetLayerNormMaxMinTmpSize(const ge::Shape& srcShape, uint32_t typeSize, bool isReuseSource,
                               bool isComputeRstd, bool isOnlyOutput, uint32_t& maxValue,
                               uint32_t& minValue);
void GetLayerNormNDTilingInfo(const ge::Shape& srcShape, uint32_t stackBufferSize,
                              uint32_t typeSize, bool isReuseSource, bool isComputeRstd,
                              ascend_sim::AnyLayerNormSeparateTiling tiling);
void GetNormalizeMaxMinTmpSize(const ge::Shape& srcShape, uint32_t typeSizeU, uint32_t typeSizeT,
                               bool isReuseSource, bool isComputeRstd, bool isOnlyOutput,
                               uint32_t& maxValue, uint32_t& minValue);
bool GetRmsNormMaxMinTmpSize(const ge::Shape& srcShape, uint32_t typeSize, uint32_t& maxValue,
                             uint32_t& minValue, bool isBasicBlock = false);
bool GetRmsNormTilingInfo(const ge::Shape& srcShape, const ge::Shape& originSrcShape,
                          uint32_t stackBufferByteSize, uint32_t typeSize,
                          ascend_sim::AnyRmsNormTiling tiling, bool isBasicBlock = false);
bool GetDeepNormMaxMinTmpSize(const ge::Shape& srcShape, uint32_t typeSize, bool isReuseSource,
                              bool isBasicBlock, uint32_t& maxValue, uint32_t& minValue);
bool GetDeepNormTilingInfo(const ge::Shape& srcShape, const ge::Shape& originSrcShape,
                           uint32_t stackBufferSize, uint32_t typeSize, bool isReuseSource,
                           bool isBasicBlock, ascend_sim::AnyDeepNormTiling tiling);
void GetGroupNormMaxMinTmpSize(const ge::Shape& srcShape, uint32_t typeSize, bool isReuseSource,
                               uint32_t groupNum, uint32_t& maxValue, uint32_t& minValue);
void GetGroupNormNDTilingInfo(const ge::Shape& srcShape, uint32_t stackBufferSize,
                              uint32_t typeSize, bool isReuseSource, uint32_t groupNum,
                              ascend_sim::AnyGroupNormTiling tiling);
bool GetBatchNormMaxMinTmpSize(const ge::Shape& srcShape, const ge::Shape& originSrcShape,
                               uint32_t typeSize, bool isReuseSource, uint32_t& maxValue,
                               uint32_t& minValue, bool isBasicBlock = false);
bool GetBatchNormNDTilingInfo(const ge::Shape& srcShape, const ge::Shape& originSrcShape,
                              uint32_t stackBufferByteSize, uint32_t typeSize, bool isReuseSource,
                              ascend_sim::AnyBatchNormTiling tiling, bool isBasicBlock = false);
void GetWelfordUpdateMaxMinTmpSize(const ge::Shape& srcShape, uint32_t typeSizeT,
                                   uint32_t typeSizeU, bool isReuseSource, bool isInplace,
                                   uint32_t& maxValue, uint32_t& minValue);
void GetWelfordFinalizeMaxMinTmpSize(const ge::Shape& srcShape, uint32_t typeSize,
                                     bool isReuseSource, uint32_t& maxValue, uint32_t& minValue);

void GetSumMaxMinTmpSize(uint32_t n, uint32_t typeSize, bool isReuseSource, uint32_t& maxValue,
                         uint32_t& minValue);
void GetMeanMaxMinTmpSize(uint32_t n, uint32_t srcTypeSize, uint32_t accTypeSize,
                          bool isReuseSource, uint32_t& maxValue, uint32_t& minValue);
void GetCumSumMaxMinTmpSize(const ge::Shape& srcShape, uint32_t typeSize, bool isLastAxis,
                            bool isReuseSource, uint32_t& maxValue, uint32_t& minValue);

void GetBroadCastMaxMinTmpSize(const platform_ascendc::PlatformAscendC&, const ge::Shape& srcShape,
                               const ge::Shape& dstShape, uint32_t typeSize, bool isReuseSource,
                               uint32_t& maxValue, uint32_t& minValue);
void GetPadMaxMinTmpSize(const ge::Shape& srcShape, uint32_t typeSize, uint32_t& maxValue,
                         uint32_t& minValue);
void PadTilingFunc(const ge::Shape& srcShape, const ge::Shape& oriSrcShape,
                   uint32_t stackBufferSize, uint32_t typeSize, ascend_sim::AnyPadTiling tiling);
void GetUnPadMaxMinTmpSize(const platform_ascendc::PlatformAscendC&, const ge::Shape& srcShape,
                           uint32_t typeSize, uint32_t& maxValue, uint32_t& minValue);
void UnPadTilingFunc(const ge::Shape& srcShape, uint32_t stackBufferSize, uint32_t typeSize,
                     ascend_sim::AnyUnPadTiling tiling);
void GetArangeMaxMinTmpSize(uint32_t& maxValue, uint32_t& minValue);
void GetArithProgressionMaxMinTmpSize(uint32_t& maxValue, uint32_t& minValue);
void GetSelectMaxMinTmpSize(const ge::Shape& src0Shape, const ge::Shape& src1Shape,
                            uint32_t srcTypeSize, const ge::Shape& maskShape, uint32_t maskTypeSize,
                            bool isReuseMask, uint32_t& maxValue, uint32_t& minValue);
void GetSelectWithBytesMaskMaxMinTmpSize(const ge::Shape& src0Shape, const ge::Shape& src1Shape,
                                         uint32_t srcTypeSize, const ge::Shape& maskShape,
                                         uint32_t maskTypeSize, bool isReuseMask,
                                         uint32_t& maxValue, uint32_t& minValue);
void GetDropOutMaxMinTmpSize(const ge::Shape& srcShape, uint32_t typeSize, bool isReuseSource,
                             uint32_t& maxValue, uint32_t& minValue);

uint32_t GetConcatTmpSize(const platform_ascendc::PlatformAscendC&, uint32_t elemCount,
                          uint32_t dataTypeSize);
uint32_t GetSortTmpSize(const platform_ascendc::PlatformAscendC&, uint32_t elemCount,
                        uint32_t dataTypeSize);
bool GetTopKMaxMinTmpSize(const platform_ascendc::PlatformAscendC&, int32_t inner, int32_t outter,
                          bool isReuseSource, bool isInitIndex, TopKMode mode, bool isLargest,
                          uint32_t dataTypeSize, uint32_t& maxValue, uint32_t& minValue);
bool TopKTilingFunc(const platform_ascendc::PlatformAscendC&, int32_t inner, int32_t outter,
                    int32_t k, uint32_t dataTypeSize, bool isInitIndex, TopKMode mode,
                    bool isLargest, ascend_sim::AnyTopkTiling tiling);

void GetAscendQuantMaxMinTmpSize(const ge::Shape& srcShape, uint32_t typeSize, uint32_t& maxValue,
                                 uint32_t& minValue);
void GetAscendDequantMaxMinTmpSize(const ge::Shape& srcShape, uint32_t typeSize, uint32_t& maxValue,
                                   uint32_t& minValue);
void GetAscendAntiQuantMaxMinTmpSize(const ge::Shape& srcShape, const ge::Shape& scaleShape,
                                     bool isTranspose, ge::DataType inputDataType,
                                     ge::DataType outputDataType, uint32_t& maxValue,
                                     uint32_t& minValue);

}  // namespace AscendC
