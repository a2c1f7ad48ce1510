// To and from small integers, with one scale or one for each column.
#pragma once

#include "ascendc/advanced/declare.h"

namespace AscendC {

// Constants that only save scalar time.
struct AscendQuantConfig {
  uint32_t calcCount, offsetCount, scaleCount, workLocalSize;
};
inline constexpr AscendQuantConfig ASCEND_QUANT_DEFAULT_CFG = {};

enum class DeQuantMode : uint8_t { DEQUANT_WITH_SINGLE_ROW, DEQUANT_WITH_MULTI_ROW };

struct DequantParams {
  uint32_t m, n, calCount;
};

struct AntiQuantShapeInfo {
  uint32_t offsetHeight = 0, offsetWidth = 0, scaleHeight = 0, scaleWidth = 0;
};

}  // namespace AscendC

namespace ascend_sim {

// One number, or a tensor of them.
struct Factor {
  Factor(double value) : value(value) {}
  Factor(const TensorRef& tensor, uint32_t count) : tensor(&tensor), count(count) {}
  const TensorRef* tensor = nullptr;
  uint32_t count = 0;
  double value = 0;
};

void Quantize(const TensorRef& dst, const TensorRef& src, Factor scale, Factor offset,
              uint32_t count, const TensorRef* work, Site site);
void Dequantize(const TensorRef& dst, const TensorRef& src, Factor scale,
                AscendC::DequantParams shape, AscendC::DeQuantMode mode, const TensorRef* work,
                Site site);
void ExpandWeights(const TensorRef& dst, const TensorRef& src, Factor scale, Factor offset,
                   uint32_t count, uint32_t k, bool is_transposed, const TensorRef* work,
                   Site site);

}  // namespace ascend_sim

namespace AscendC {

#define ASCEND_SIM_QUANT(parameters, ...)                                                        \
  ASCEND_SIM_WITH_WORK((typename T, bool isReuseSource = false,                                  \
                        const AscendQuantConfig& config = ASCEND_QUANT_DEFAULT_CFG),             \
                       AscendQuant, (const LocalTensor<int8_t>& dst, const LocalTensor<T>& src), \
                       parameters, ascend_sim::Quantize(dst, src, __VA_ARGS__, work, site))
ASCEND_SIM_QUANT((float scale, float offset, ), scale, offset, src.GetSize())
ASCEND_SIM_QUANT((float scale, float offset, uint32_t calCount, ), scale, offset, calCount)
ASCEND_SIM_QUANT((const LocalTensor<T>& scale, const T offset, ), {scale, scale.GetSize()},
                 double(offset), src.GetSize())
ASCEND_SIM_QUANT((const LocalTensor<T>& scale, const T offset, uint32_t scaleCount,
                  uint32_t calCount, ),
                 {scale, scaleCount}, double(offset), calCount)
ASCEND_SIM_QUANT((const LocalTensor<T>& scale, const LocalTensor<T>& offset, ),
                 {scale, scale.GetSize()}, {offset, offset.GetSize()}, src.GetSize())
ASCEND_SIM_QUANT((const LocalTensor<T>& scale, const LocalTensor<T>& offset, uint32_t scaleCount,
                  uint32_t offsetCount, uint32_t calCount, ),
                 {scale, scaleCount}, {offset, offsetCount}, calCount)
#undef ASCEND_SIM_QUANT

#define ASCEND_SIM_DEQUANT(Scale, parameters, ...)                                                 \
  ASCEND_SIM_WITH_WORK(                                                                            \
      (typename T, typename U, DeQuantMode mode = DeQuantMode::DEQUANT_WITH_SINGLE_ROW),           \
      AscendDequant,                                                                               \
      (const LocalTensor<T>& dst, const LocalTensor<int32_t>& src, const Scale scale), parameters, \
      static_assert(!std::is_same_v<U, half> && !std::is_same_v<U, double>,                        \
                    "deqScale is of float or bfloat16_t, or a tensor of uint64_t");                \
      ascend_sim::Dequantize(dst, src, __VA_ARGS__, mode, work, site))
ASCEND_SIM_DEQUANT(LocalTensor<U>&, (DequantParams params, ), {scale, scale.GetSize()}, params)
ASCEND_SIM_DEQUANT(U, (DequantParams params, ), double(scale), params)
#undef ASCEND_SIM_DEQUANT

#define ASCEND_SIM_ANTIQUANT(Number, ...)                                         \
  ASCEND_SIM_WITH_WORK(                                                           \
      (typename T, typename U, bool isTranspose), AscendAntiQuant,                \
      (const LocalTensor<U>& dst, const LocalTensor<T>& src, const Number offset, \
       const Number scale),                                                       \
      (const uint32_t k, const AntiQuantShapeInfo& shape = {}, ),                 \
      ExpandWeights(dst, src, __VA_ARGS__, src.GetSize(), k, isTranspose, work, site))
ASCEND_SIM_ANTIQUANT(LocalTensor<U>&,
                     {scale,
                      shape.scaleHeight ? shape.scaleHeight * shape.scaleWidth : scale.GetSize()},
                     {offset, shape.offsetHeight ? shape.offsetHeight * shape.offsetWidth
                                                 : offset.GetSize()})
ASCEND_SIM_ANTIQUANT(U, double(scale), double(offset))
#undef ASCEND_SIM_ANTIQUANT

}  // namespace AscendC
