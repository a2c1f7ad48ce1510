// The host's functions. Bad shapes give sizes and tilings that the calls then refuse.
#include "sim/advanced/math.h"
#include "sim/advanced/work_sizes.h"
#include "sim/include/ascendc/advanced/softmax.h"
#include "sim/include/ascendc/sort.h"
#include "sim/include/tiling/vector_tiling.h"

namespace ascend_sim {
namespace {

uint64_t Elems(const ge::Shape& shape) { return std::max<int64_t>(shape.GetShapeSize(), 0); }
uint32_t Dim(const ge::Shape& shape, size_t index) { return shape.GetDim(index); }
uint32_t Columns(const ge::Shape& shape) { return Dim(shape, shape.GetDimNum() - 1); }
uint32_t Rows(const ge::Shape& shape) { return Elems(shape) / std::max(Columns(shape), 1u); }
uint32_t Bytes(uint32_t type_size) { return std::clamp(type_size, 1u, 4u); }
bool IsScalar(const ge::Shape& shape) { return shape.GetDimNum() == 1 && shape.GetDim(0) == 1; }
bool HasBasicBlocks(const ge::Shape& shape) {
  return SuitsBasicBlocks(Dim(shape, 0) * Dim(shape, 1), Dim(shape, 2));
}
void Give(WorkBytes bytes, uint32_t& most, uint32_t& least) {
  most = bytes.most, least = bytes.least;
}

uint32_t RowBytes(SoftMaxKind kind, const ge::Shape& shape, uint32_t elem_bytes,
                  uint32_t statistic_bytes) {
  return SoftMaxRowBytes(kind, Columns(shape), elem_bytes, Bytes(statistic_bytes));
}

SoftMaxTiling Split(SoftMaxKind kind, const ge::Shape& shape, uint32_t elem_bytes,
                    uint32_t statistic_bytes, uint32_t work_bytes) {
  return SoftMaxSplit(Rows(shape), Columns(shape), Bytes(statistic_bytes),
                      RowBytes(kind, shape, elem_bytes, statistic_bytes), work_bytes);
}

WorkBytes RowNormWork(NormKind kind, const ge::Shape& shape, uint32_t elem_bytes,
                      bool reuses_source) {
  return NormWork(kind, Dim(shape, 0) * Dim(shape, 1), Dim(shape, 2), Bytes(elem_bytes),
                  Bytes(elem_bytes), reuses_source);
}

WorkBytes PaddedNormWork(NormKind kind, const ge::Shape& shape, uint32_t elem_bytes,
                         uint32_t gamma_bytes) {
  const uint64_t width = RoundUp(Dim(shape, 1), kBlockBytes / Bytes(elem_bytes));
  return NormWork(kind, Dim(shape, 0), width, Bytes(elem_bytes), Bytes(gamma_bytes), false);
}

GroupNormTiling Groups(const ge::Shape& shape, uint32_t elem_bytes, uint32_t groups) {
  const uint32_t pixels = Dim(shape, 2) * Dim(shape, 3),
                 padded = RoundUp(pixels, kBlockBytes / Bytes(elem_bytes));
  return {Dim(shape, 0), Dim(shape, 1), pixels, groups, groups ? Dim(shape, 1) / groups : 0,
          padded};
}

}  // namespace

void MathSizes(const char* name, const ge::Shape& shape, uint32_t elem_bytes, bool reuses_source,
               uint32_t& most, uint32_t& least) {
  Give(MathWork(name, elem_bytes, reuses_source).For(Elems(shape)), most, least);
}

void MathFactor(const char* name, uint32_t elem_bytes, uint32_t& factor, uint32_t& extra_bytes) {
  factor = CeilDiv(MathWork(name, elem_bytes, false).bytes_per_elem, Bytes(elem_bytes));
  extra_bytes = 0;
}

void ReduceSizes(const char* name, const ge::Shape& shape, ge::DataType dtype,
                 AscendC::ReducePattern pattern, bool reuses_source, uint32_t& most,
                 uint32_t& least) {
  Give(ReduceWork(name, pattern == AscendC::ReducePattern::AR, reuses_source, Dim(shape, 0),
                  Dim(shape, 1), ge::GetSizeByDataType(dtype)),
       most, least);
}

}  // namespace ascend_sim

namespace AscendC {

using namespace ascend_sim;

bool GetExpMaxMinTmpSize(const ge::Shape& srcShape, uint32_t typeSize, bool isReuseSource,
                         uint32_t& maxValue, uint32_t& minValue) {
  MathSizes("Exp", srcShape, typeSize, isReuseSource, maxValue, minValue);
  return true;
}

void GetRoundMaxMinTmpSize(const platform_ascendc::PlatformAscendC&, const ge::Shape& srcShape,
                           uint32_t typeSize, bool isReuseSource, uint32_t& maxValue,
                           uint32_t& minValue) {
  MathSizes("Round", srcShape, typeSize, isReuseSource, maxValue, minValue);
}

void GetRoundTmpBufferFactorSize(const platform_ascendc::PlatformAscendC&, uint32_t typeSize,
                                 uint32_t& maxLiveNodeCount, uint32_t& extraBuf) {
  MathFactor("Round", typeSize, maxLiveNodeCount, extraBuf);
}

void GetSwiGLUMaxMinTmpSize(const ge::Shape& srcShape, uint32_t typeSize, uint32_t& maxValue,
                            uint32_t& minValue, bool isReuseSource) {
  MathSizes("SwiGLU", srcShape, typeSize, isReuseSource, maxValue, minValue);
}

void GetGeluMaxMinTmpSize(const ge::Shape& srcShape, uint32_t typeSize, uint32_t& maxValue,
                          uint32_t& minValue) {
  MathSizes("Gelu", srcShape, typeSize, false, maxValue, minValue);
}

uint32_t GetGeluMaxTmpSize(const ge::Shape& srcShape, uint32_t typeSize) {
  return MathWork("Gelu", typeSize, false).For(Elems(srcShape)).most;
}

uint32_t GetGeluMinTmpSize(const ge::Shape& srcShape, uint32_t typeSize) {
  return MathWork("Gelu", typeSize, false).For(Elems(srcShape)).least;
}

void GetPowerMaxMinTmpSize(const ge::Shape& base, const ge::Shape& exponent, bool typeIsInt,
                           uint32_t typeSize, bool, uint32_t& maxValue, uint32_t& minValue) {
  const WorkRule rule = PowerWork(!IsScalar(base) && !IsScalar(exponent), typeIsInt, typeSize);
  Give(rule.For(Elems(IsScalar(base) ? exponent : base)), maxValue, minValue);
}

void GetPowerTmpBufferFactorSize(bool baseIsTensor, bool expIsTensor, bool typeIsInt,
                                 uint32_t typeSize, uint32_t& maxLiveNodeCount,
                                 uint32_t& extraBuffer) {
  const WorkRule rule = PowerWork(baseIsTensor && expIsTensor, typeIsInt, typeSize);
  maxLiveNodeCount = rule.bytes_per_elem / Bytes(typeSize);
  extraBuffer = rule.extra_bytes;
}

uint32_t GetSoftMaxMinTmpSize(const ge::Shape& srcShape, uint32_t dataTypeSize, bool) {
  return RowBytes(SoftMaxKind::kPlain, srcShape, dataTypeSize, dataTypeSize);
}

uint32_t GetSoftMaxMaxTmpSize(const ge::Shape& srcShape, uint32_t dataTypeSize,
                              bool isReuseSource) {
  return Rows(srcShape) * GetSoftMaxMinTmpSize(srcShape, dataTypeSize, isReuseSource);
}

void SoftMaxTilingFunc(const ge::Shape& srcShape, uint32_t dataTypeSize,
                       uint32_t localWorkSpaceSize, AnySoftMaxTiling tiling) {
  tiling.Set(Split(SoftMaxKind::kPlain, srcShape, dataTypeSize, dataTypeSize, localWorkSpaceSize));
}

bool IsBasicBlockInSoftMax(AnySoftMaxTiling tiling, uint32_t dataTypeSize) {
  const SoftMaxTiling split = tiling.Get();
  return split.tailM == 0 && split.srcK * dataTypeSize >= kRepeatBytes && split.srcK < 2048 &&
         split.srcK % 64 == 0;
}

uint32_t GetLogSoftMaxMinTmpSize(const ge::Shape& srcShape, uint32_t dataTypeSize,
                                 bool isReuseSource) {
  return GetSoftMaxMinTmpSize(srcShape, dataTypeSize, isReuseSource);
}

uint32_t GetLogSoftMaxMaxTmpSize(const ge::Shape& srcShape, uint32_t dataTypeSize,
                                 bool isReuseSource) {
  return GetSoftMaxMaxTmpSize(srcShape, dataTypeSize, isReuseSource);
}

void LogSoftMaxTilingFunc(const ge::Shape& srcShape, uint32_t dataTypeSize,
                          uint32_t localWorkSpaceSize, AnyLogSoftMaxTiling tiling) {
  tiling.Set(BitCast<LogSoftMaxTiling>(
      Split(SoftMaxKind::kLog, srcShape, dataTypeSize, dataTypeSize, localWorkSpaceSize)));
}

uint32_t GetSoftMaxGradMinTmpSize(const ge::Shape& srcShape, uint32_t dataTypeSize, bool isFront,
                                  bool) {
  return RowBytes(isFront ? SoftMaxKind::kGradFront : SoftMaxKind::kGrad, srcShape, dataTypeSize,
                  dataTypeSize);
}

uint32_t GetSoftMaxGradMaxTmpSize(const ge::Shape& srcShape, uint32_t dataTypeSize, bool isFront,
                                  bool isReuseSource) {
  return Rows(srcShape) * GetSoftMaxGradMinTmpSize(srcShape, dataTypeSize, isFront, isReuseSource);
}

void SoftMaxGradTilingFunc(const ge::Shape& srcShape, uint32_t dataTypeSize,
                           uint32_t localWorkSpaceSize, AnySoftMaxTiling tiling, bool isFront) {
  tiling.Set(Split(isFront ? SoftMaxKind::kGradFront : SoftMaxKind::kGrad, srcShape, dataTypeSize,
                   dataTypeSize, localWorkSpaceSize));
}

uint32_t GetSoftMaxFlashV2MinTmpSize(const ge::Shape& srcShape, uint32_t dataTypeSize1,
                                     uint32_t dataTypeSize2, bool, bool isBasicBlock,
                                     bool isFlashOutputBrc) {
  const uint32_t rows = isFlashOutputBrc
                            ? std::min<uint32_t>(Rows(srcShape), kBlockBytes / Bytes(dataTypeSize1))
                        : isBasicBlock ? 8
                                       : 1;
  return rows * RowBytes(SoftMaxKind::kFlash, srcShape, dataTypeSize1, dataTypeSize2);
}

uint32_t GetSoftMaxFlashV2MaxTmpSize(const ge::Shape& srcShape, uint32_t dataTypeSize1,
                                     uint32_t dataTypeSize2, bool, bool, bool) {
  return Rows(srcShape) * RowBytes(SoftMaxKind::kFlash, srcShape, dataTypeSize1, dataTypeSize2);
}

void SoftMaxFlashV2TilingFunc(const ge::Shape& srcShape, uint32_t dataTypeSize1,
                              uint32_t dataTypeSize2, uint32_t localWorkSpaceSize,
                              AnySoftMaxTiling tiling, bool, bool, bool) {
  tiling.Set(
      Split(SoftMaxKind::kFlash, srcShape, dataTypeSize1, dataTypeSize2, localWorkSpaceSize));
}

void GetLayerNormMaxMinTmpSize(const ge::Shape& srcShape, uint32_t typeSize, bool isReuseSource,
                               uint32_t& maxValue, uint32_t& minValue) {
  Give(RowNormWork(NormKind::kLayer, srcShape, typeSize, isReuseSource), maxValue, minValue);
}

void GetLayerNormNDTilingInfo(const ge::Shape& srcShape, uint32_t, uint32_t, bool,
                              AnyLayerNormTiling tiling) {
  tiling.Set({Dim(srcShape, 0), Dim(srcShape, 1), Dim(srcShape, 2),
              Dim(srcShape, srcShape.GetDimNum() > 3 ? 3 : 2)});
}

void GetLayerNormNDTillingInfo(const ge::Shape& srcShape, uint32_t stackBufferSize,
                               uint32_t typeSize, bool isReuseSource, AnyLayerNormTiling tiling) {
  GetLayerNormNDTilingInfo(srcShape, stackBufferSize, typeSize, isReuseSource, tiling);
}

void GetLayerNormMaxMinTmpSize(const ge::Shape& srcShape, uint32_t typeSize, bool, bool, bool,
                               uint32_t& maxValue, uint32_t& minValue) {
  Give(PaddedNormWork(NormKind::kLayerWithRstd, srcShape, typeSize, typeSize), maxValue, minValue);
}

void GetLayerNormNDTilingInfo(const ge::Shape& srcShape, uint32_t, uint32_t, bool, bool,
                              AnyLayerNormSeparateTiling tiling) {
  tiling.Set({Dim(srcShape, 0), Dim(srcShape, 1)});
}

void GetNormalizeMaxMinTmpSize(const ge::Shape& srcShape, uint32_t typeSizeU, uint32_t typeSizeT,
                               bool, bool, bool, uint32_t& maxValue, uint32_t& minValue) {
  Give(PaddedNormWork(NormKind::kGiven, srcShape, typeSizeT, typeSizeU), maxValue, minValue);
}

bool GetRmsNormMaxMinTmpSize(const ge::Shape& srcShape, uint32_t typeSize, uint32_t& maxValue,
                             uint32_t& minValue, bool isBasicBlock) {
  Give(RowNormWork(NormKind::kRms, srcShape, typeSize, false), maxValue, minValue);
  return !isBasicBlock || HasBasicBlocks(srcShape);
}

bool GetRmsNormTilingInfo(const ge::Shape& srcShape, const ge::Shape& originSrcShape,
                          uint32_t stackBufferByteSize, uint32_t typeSize, AnyRmsNormTiling tiling,
                          bool isBasicBlock) {
  tiling.Set({Dim(srcShape, 0), Dim(srcShape, 1), Dim(srcShape, 2), Dim(originSrcShape, 2)});
  uint32_t most, least;
  return GetRmsNormMaxMinTmpSize(srcShape, typeSize, most, least, isBasicBlock) &&
         stackBufferByteSize >= least;
}

bool GetDeepNormMaxMinTmpSize(const ge::Shape& srcShape, uint32_t typeSize, bool isReuseSource,
                              bool isBasicBlock, uint32_t& maxValue, uint32_t& minValue) {
  Give(RowNormWork(NormKind::kDeep, srcShape, typeSize, isReuseSource), maxValue, minValue);
  return !isBasicBlock || HasBasicBlocks(srcShape);
}

bool GetDeepNormTilingInfo(const ge::Shape& srcShape, const ge::Shape& originSrcShape,
                           uint32_t stackBufferSize, uint32_t typeSize, bool isReuseSource,
                           bool isBasicBlock, AnyDeepNormTiling tiling) {
  tiling.Set({Dim(srcShape, 0), Dim(srcShape, 1), Dim(srcShape, 2), Dim(originSrcShape, 2)});
  uint32_t most, least;
  return GetDeepNormMaxMinTmpSize(srcShape, typeSize, isReuseSource, isBasicBlock, most, least) &&
         stackBufferSize >= least && Dim(srcShape, 2) <= kLongestDeepNormRow;
}

void GetGroupNormMaxMinTmpSize(const ge::Shape& srcShape, uint32_t typeSize, bool isReuseSource,
                               uint32_t groupNum, uint32_t& maxValue, uint32_t& minValue) {
  const GroupNormTiling shape = Groups(srcShape, typeSize, groupNum);
  Give(NormWork(NormKind::kGroup, shape.n * shape.g, shape.d * shape.hwAlignSize, Bytes(typeSize),
                Bytes(typeSize), isReuseSource),
       maxValue, minValue);
}

void GetGroupNormNDTilingInfo(const ge::Shape& srcShape, uint32_t, uint32_t typeSize, bool,
                              uint32_t groupNum, AnyGroupNormTiling tiling) {
  tiling.Set(Groups(srcShape, typeSize, groupNum));
}

bool GetBatchNormMaxMinTmpSize(const ge::Shape& srcShape, const ge::Shape& originSrcShape,
                               uint32_t typeSize, bool, uint32_t& maxValue, uint32_t& minValue,
                               bool isBasicBlock) {
  const uint32_t rows = Dim(originSrcShape, 0), columns = Dim(srcShape, 1) * Dim(srcShape, 2);
  Give(NormWork(NormKind::kBatch, rows, columns, Bytes(typeSize), Bytes(typeSize), false), maxValue,
       minValue);
  return !isBasicBlock || SuitsBasicBlocks(rows, columns);
}

bool GetBatchNormNDTilingInfo(const ge::Shape& srcShape, const ge::Shape& originSrcShape,
                              uint32_t stackBufferByteSize, uint32_t typeSize, bool isReuseSource,
                              AnyBatchNormTiling tiling, bool isBasicBlock) {
  tiling.Set({Dim(originSrcShape, 0), Dim(srcShape, 1) * Dim(srcShape, 2)});
  uint32_t most, least;
  return GetBatchNormMaxMinTmpSize(srcShape, originSrcShape, typeSize, isReuseSource, most, least,
                                   isBasicBlock) &&
         stackBufferByteSize >= least;
}

void GetWelfordUpdateMaxMinTmpSize(const ge::Shape& srcShape, uint32_t typeSizeT, uint32_t,
                                   bool isReuseSource, bool, uint32_t& maxValue,
                                   uint32_t& minValue) {
  Give(WelfordUpdateWork(Elems(srcShape), typeSizeT, isReuseSource), maxValue, minValue);
}

void GetWelfordFinalizeMaxMinTmpSize(const ge::Shape& srcShape, uint32_t, bool, uint32_t& maxValue,
                                     uint32_t& minValue) {
  Give(WelfordFinalizeWork(Dim(srcShape, 0)), maxValue, minValue);
}

void GetSumMaxMinTmpSize(uint32_t n, uint32_t typeSize, bool, uint32_t& maxValue,
                         uint32_t& minValue) {
  Give(SumWork(n, Bytes(typeSize), false, typeSize), maxValue, minValue);
}

void GetMeanMaxMinTmpSize(uint32_t n, uint32_t srcTypeSize, uint32_t accTypeSize, bool,
                          uint32_t& maxValue, uint32_t& minValue) {
  Give(SumWork(n, Bytes(srcTypeSize), true, accTypeSize), maxValue, minValue);
}

void GetCumSumMaxMinTmpSize(const ge::Shape& srcShape, uint32_t typeSize, bool isLastAxis, bool,
                            uint32_t& maxValue, uint32_t& minValue) {
  Give(CumSumWork(Dim(srcShape, 0), Dim(srcShape, 1), typeSize, isLastAxis), maxValue, minValue);
}

void GetBroadCastMaxMinTmpSize(const platform_ascendc::PlatformAscendC&, const ge::Shape& srcShape,
                               const ge::Shape& dstShape, uint32_t typeSize, bool,
                               uint32_t& maxValue, uint32_t& minValue) {
  Give(BroadcastWork(Elems(srcShape), Rows(dstShape), Columns(dstShape), typeSize), maxValue,
       minValue);
}

void GetPadMaxMinTmpSize(const ge::Shape& srcShape, uint32_t, uint32_t& maxValue,
                         uint32_t& minValue) {
  Give(PadWork(Elems(srcShape)), maxValue, minValue);
}

void PadTilingFunc(const ge::Shape& srcShape, const ge::Shape& oriSrcShape, uint32_t, uint32_t,
                   AnyPadTiling tiling) {
  tiling.Set({Dim(srcShape, 0), Dim(srcShape, 1), Dim(oriSrcShape, 1)});
}

void GetUnPadMaxMinTmpSize(const platform_ascendc::PlatformAscendC&, const ge::Shape& srcShape,
                           uint32_t typeSize, uint32_t& maxValue, uint32_t& minValue) {
  GetPadMaxMinTmpSize(srcShape, typeSize, maxValue, minValue);
}

void UnPadTilingFunc(const ge::Shape& srcShape, uint32_t, uint32_t, AnyUnPadTiling tiling) {
  tiling.Set({Dim(srcShape, 0), Dim(srcShape, 1)});
}

void GetArangeMaxMinTmpSize(uint32_t& maxValue, uint32_t& minValue) { maxValue = minValue = 0; }

void GetArithProgressionMaxMinTmpSize(uint32_t& maxValue, uint32_t& minValue) {
  maxValue = minValue = 0;
}

void GetSelectMaxMinTmpSize(const ge::Shape& src0Shape, const ge::Shape& src1Shape, uint32_t,
                            const ge::Shape& maskShape, uint32_t maskTypeSize, bool isReuseMask,
                            uint32_t& maxValue, uint32_t& minValue) {
  const ge::Shape& shape = IsScalar(src0Shape) ? src1Shape : src0Shape;
  const WorkBytes bytes = SelectWork(Elems(shape));
  const bool copies_mask = !isReuseMask && Columns(maskShape) != Columns(shape);
  const uint64_t copy = copies_mask ? RoundUp(Elems(shape) * maskTypeSize, kBlockBytes) : 0;
  Give({bytes.least + copy, bytes.most + copy}, maxValue, minValue);
}

void GetSelectWithBytesMaskMaxMinTmpSize(const ge::Shape& src0Shape, const ge::Shape& src1Shape,
                                         uint32_t srcTypeSize, const ge::Shape& maskShape,
                                         uint32_t maskTypeSize, bool isReuseMask,
                                         uint32_t& maxValue, uint32_t& minValue) {
  GetSelectMaxMinTmpSize(src0Shape, src1Shape, srcTypeSize, maskShape, maskTypeSize, isReuseMask,
                         maxValue, minValue);
}

void GetDropOutMaxMinTmpSize(const ge::Shape& srcShape, uint32_t, bool, uint32_t& maxValue,
                             uint32_t& minValue) {
  Give(DropOutWork(Elems(srcShape)), maxValue, minValue);
}

uint32_t GetConcatTmpSize(const platform_ascendc::PlatformAscendC&, uint32_t, uint32_t) {
  return 0;
}

uint32_t GetSortTmpSize(const platform_ascendc::PlatformAscendC&, uint32_t elemCount, uint32_t) {
  return elemCount * kRecordBytes;
}

bool GetTopKMaxMinTmpSize(const platform_ascendc::PlatformAscendC&, int32_t inner, int32_t outter,
                          bool, bool isInitIndex, TopKMode mode, bool isLargest, uint32_t,
                          uint32_t& maxValue, uint32_t& minValue) {
  Give(TopKWork(outter, inner, isInitIndex, mode == TopKMode::TOPK_NSMALL, isLargest), maxValue,
       minValue);
  return true;
}

bool TopKTilingFunc(const platform_ascendc::PlatformAscendC&, int32_t inner, int32_t outter,
                    int32_t k, uint32_t, bool, TopKMode, bool, AnyTopkTiling tiling) {
  tiling.Set({static_cast<uint32_t>(inner * outter)});
  return k > 0 && k <= inner;
}

void GetAscendQuantMaxMinTmpSize(const ge::Shape& srcShape, uint32_t, uint32_t& maxValue,
                                 uint32_t& minValue) {
  Give(QuantWork(Elems(srcShape)), maxValue, minValue);
}

void GetAscendDequantMaxMinTmpSize(const ge::Shape& srcShape, uint32_t, uint32_t& maxValue,
                                   uint32_t& minValue) {
  Give(DequantWork(Rows(srcShape), Columns(srcShape)), maxValue, minValue);
}

void GetAscendAntiQuantMaxMinTmpSize(const ge::Shape& srcShape, const ge::Shape& scaleShape, bool,
                                     ge::DataType, ge::DataType outputDataType, uint32_t& maxValue,
                                     uint32_t& minValue) {
  Give(AntiQuantWork(Elems(srcShape), Dim(srcShape, 0), Elems(scaleShape),
                     outputDataType == ge::DT_FLOAT16),
       maxValue, minValue);
}

}  // namespace AscendC
