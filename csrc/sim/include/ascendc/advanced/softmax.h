// SoftMax and its relatives, along rows.
#pragma once

#include "ascendc/advanced/declare.h"
#include "kernel_tiling/kernel_tiling.h"

namespace AscendC {

enum class SoftmaxMode { SOFTMAX_NORMAL, SOFTMAX_OUTPUT_WITHOUT_BRC };

struct SoftmaxConfig {
  constexpr SoftmaxConfig(bool isCheckTiling, uint32_t oriSrcM = 0, uint32_t oriSrcK = 0,
                          SoftmaxMode mode = SoftmaxMode::SOFTMAX_NORMAL)
      : isCheckTiling(isCheckTiling), oriSrcM(oriSrcM), oriSrcK(oriSrcK), mode(mode) {}
  bool isCheckTiling;
  uint32_t oriSrcM, oriSrcK;
  SoftmaxMode mode;
};

inline constexpr SoftmaxConfig SOFTMAX_DEFAULT_CFG = {true};

struct SoftMaxShapeInfo {
  uint32_t srcM = 0, srcK = 0, oriSrcM = 0, oriSrcK = 0;
};

}  // namespace AscendC

namespace ascend_sim {

enum class SoftMaxKind { kPlain, kLog, kSimple, kFlash, kFlashUpdate, kGrad, kGradFront };

struct SoftMaxCall {
  SoftMaxKind kind;
  bool is_basic_block, is_nz;
  AscendC::SoftmaxConfig config;
  AscendC::SoftMaxShapeInfo shape;
  const TensorRef &dst, &src;
  // Each may be absent. The gradient of kGrad and kGradFront is `in_sum`.
  const TensorRef *sum = nullptr, *max = nullptr, *in_sum = nullptr, *in_max = nullptr,
                  *exp_max = nullptr, *reduce_max = nullptr;
};

void SoftMaxRows(const SoftMaxCall& op, const TensorRef* work, Site site);
bool ReplaceRows(const TensorRef& rows, const TensorRef& max, uint32_t from_bits, double to,
                 bool is_nz, bool is_packed, AscendC::SoftMaxShapeInfo shape, Site site);

// Of the temporary buffer, for each row. `statistic_bytes` is the size of an element of sumTensor.
constexpr uint32_t SoftMaxRowBytes(SoftMaxKind kind, uint32_t k, uint32_t elem_bytes,
                                   uint32_t statistic_bytes) {
  const uint32_t block = 32 / statistic_bytes;
  const bool is_half = elem_bytes == 2;
  uint32_t floats = block + k;
  if (kind == SoftMaxKind::kFlash || kind == SoftMaxKind::kFlashUpdate)
    floats = is_half ? 2 * block + k : block;
  if (kind >= SoftMaxKind::kGrad && is_half) floats = 2 * block + 3 * k;
  if (kind == SoftMaxKind::kGrad && !is_half) floats = 2 * block + k;
  return (floats + 64) * sizeof(float);
}

// Our calls go by the shape and the buffer that they are given, as the vendor's do by default.
constexpr SoftMaxTiling SoftMaxSplit(uint32_t m, uint32_t k, uint32_t statistic_bytes,
                                     uint32_t row_bytes, uint32_t work_bytes) {
  uint32_t rows = work_bytes / row_bytes;
  rows = rows >= m ? m : rows > 8 ? rows / 8 * 8 : rows;
  if (rows > 8 && m % 8 == 0 && k % 64 == 0) {
    while (m % rows != 0) rows -= 8;
  }
  const uint32_t block = 32 / statistic_bytes, tail = rows ? m % rows : 0;
  return {m,        k,           m * k, m,     block,        m * block,           rows,
          k,        rows * k,    rows,  block, rows * block, rows ? m / rows : 0, tail,
          tail * k, tail * block};
}

}  // namespace ascend_sim

namespace AscendC {

// The statistics are of T or of float.
#define ASCEND_SIM_SOFTMAX(Name, types, kind, parameters, ...)                                \
  ASCEND_SIM_WITH_WORK(                                                                       \
      (ASCEND_SIM_UNPACK types, bool isReuseSource = false, bool isBasicBlock = false,        \
       bool isDataFormatNZ = false, const SoftmaxConfig& config = SOFTMAX_DEFAULT_CFG,        \
       typename U),                                                                           \
      Name, parameters, (const SoftMaxTiling&, const SoftMaxShapeInfo& shape = {}, ),         \
      SoftMaxRows({kind, isBasicBlock, isDataFormatNZ, config, shape, dst, src, __VA_ARGS__}, \
                  work, site))

ASCEND_SIM_SOFTMAX(SoftMax, (typename T), SoftMaxKind::kPlain,
                   (const LocalTensor<T>& dst, const LocalTensor<U>& sum, const LocalTensor<U>& max,
                    const LocalTensor<T>& src),
                   PointerTo(sum), PointerTo(max))
ASCEND_SIM_SOFTMAX(SimpleSoftMax, (typename T), SoftMaxKind::kSimple,
                   (const LocalTensor<T>& dst, const LocalTensor<U>& inSum,
                    const LocalTensor<U>& inMax, const LocalTensor<T>& src),
                   nullptr, nullptr, PointerTo(inSum), PointerTo(inMax))
ASCEND_SIM_SOFTMAX(SoftmaxFlashV2, (typename T, bool isUpdate = false),
                   isUpdate ? SoftMaxKind::kFlashUpdate : SoftMaxKind::kFlash,
                   (const LocalTensor<T>& dst, const LocalTensor<U>& sum, const LocalTensor<U>& max,
                    const LocalTensor<T>& src, const LocalTensor<T>& expMax,
                    const LocalTensor<U>& inSum, const LocalTensor<U>& inMax),
                   PointerTo(sum), PointerTo(max), PointerTo(inSum), PointerTo(inMax),
                   PointerTo(expMax))
ASCEND_SIM_SOFTMAX(SoftmaxFlashV2, (typename T, bool isUpdate = false),
                   isUpdate ? SoftMaxKind::kFlashUpdate : SoftMaxKind::kFlash,
                   (const LocalTensor<T>& dst, const LocalTensor<U>& reduceMax,
                    const LocalTensor<U>& sum, const LocalTensor<U>& max, const LocalTensor<T>& src,
                    const LocalTensor<U>& expMax, const LocalTensor<U>& inSum,
                    const LocalTensor<U>& inMax),
                   PointerTo(sum), PointerTo(max), PointerTo(inSum), PointerTo(inMax),
                   PointerTo(expMax), PointerTo(reduceMax))
#undef ASCEND_SIM_SOFTMAX

ASCEND_SIM_WITH_WORK(
    (typename T, bool isReuseSource = false, bool isBasicBlock = false,
     const SoftmaxConfig& config = SOFTMAX_DEFAULT_CFG),
    SoftMax, (const LocalTensor<T>& dst, const LocalTensor<T>& src),
    (const SoftMaxTiling&, const SoftMaxShapeInfo& shape = {}, ),
    SoftMaxRows({SoftMaxKind::kPlain, isBasicBlock, false, config, shape, dst, src}, work, site))

ASCEND_SIM_WITH_WORK(
    (typename T, bool isReuseSource = false, bool isDataFormatNZ = false), SoftmaxGrad,
    (const LocalTensor<T>& dst, const LocalTensor<T>& grad, const LocalTensor<T>& src),
    (const SoftMaxTiling&, bool isFront = false, const SoftMaxShapeInfo& shape = {}, ),
    SoftMaxRows({isFront ? SoftMaxKind::kGradFront : SoftMaxKind::kGrad, false, isDataFormatNZ,
                 true, shape, dst, src, nullptr, nullptr, PointerTo(grad)},
                work, site))

ASCEND_SIM_WITH_WORK((typename T, bool isBasicBlock = false, bool isDataFormatNZ = false),
                     SoftmaxGradFront,
                     (const LocalTensor<T>& dst, const LocalTensor<T>& grad,
                      const LocalTensor<T>& src),
                     (const SoftMaxTiling&, const SoftMaxShapeInfo& shape = {}, ),
                     SoftMaxRows({SoftMaxKind::kGradFront, isBasicBlock, isDataFormatNZ, true,
                                  shape, dst, src, nullptr, nullptr, PointerTo(grad)},
                                 work, site))

// The logarithm is to the base 10.
template <typename T, bool isReuseSource = false, bool isDataFormatNZ = false>
void LogSoftMax(const LocalTensor<T>& dst, const LocalTensor<T>& sum, const LocalTensor<T>& max,
                const LocalTensor<T>& src, const LocalTensor<uint8_t>& sharedTmpBuffer,
                const LogSoftMaxTiling&, const SoftMaxShapeInfo& shape = {}, ASCEND_SIM_SITE) {
  using namespace ascend_sim;
  SoftMaxRows({SoftMaxKind::kLog, false, isDataFormatNZ, true, shape, dst, src, PointerTo(sum),
               PointerTo(max)},
              PointerTo(sharedTmpBuffer), site);
}

template <typename T1, typename T2, bool isDataFormatNZ = false, uint8_t stepSizeMode = 0>
bool AdjustSoftMaxRes(const LocalTensor<T1>& softMaxRes, const LocalTensor<T2>& maxTensor,
                      const uint32_t from, const T1 to, const SoftMaxShapeInfo& shape,
                      ASCEND_SIM_SITE) {
  return ascend_sim::ReplaceRows(softMaxRes, maxTensor, from, to, isDataFormatNZ, stepSizeMode,
                                 shape, site);
}

constexpr SoftMaxTiling SoftMaxFlashV2TilingFunc(
    const SoftMaxShapeInfo& shape, uint32_t dataTypeSize1, uint32_t dataTypeSize2,
    uint32_t localWorkSpaceSize, bool /* isUpdate */ = false, bool /* isBasicBlock */ = false,
    bool /* isDataFormatNZ */ = false, bool /* isFlashOutputBrc */ = false) {
  using namespace ascend_sim;
  return SoftMaxSplit(
      shape.srcM, shape.srcK, dataTypeSize2,
      SoftMaxRowBytes(SoftMaxKind::kFlash, shape.srcK, dataTypeSize1, dataTypeSize2),
      localWorkSpaceSize);
}

}  // namespace AscendC
