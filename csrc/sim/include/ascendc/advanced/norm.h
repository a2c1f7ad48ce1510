// Normalisations.
#pragma once

#include "ascendc/advanced/declare.h"
#include "kernel_tiling/kernel_tiling.h"

namespace AscendC {

struct LayerNormConfig {
  bool isNoBeta = false, isNoGamma = false, isOnlyOutput = false, isOutputRstd = true;
};
inline constexpr LayerNormConfig LNCFG_NORM = {};

struct NormalizeConfig {
  ReducePattern reducePattern = ReducePattern::AR;
  int32_t aLength = -1;
  bool isNoBeta = false, isNoGamma = false, isOnlyOutput = false;
};
inline constexpr NormalizeConfig NLCFG_NORM = {}, NLCFG_NOBETA = {{}, -1, true},
                                 NLCFG_NOGAMMA = {{}, -1, false, true},
                                 NLCFG_NOOPT = {{}, -1, true, true};

struct LayerNormPara {
  uint32_t aLength, rLength, rLengthWithPadding;
};
struct NormalizePara {
  uint32_t aLength, rLength, rLengthWithPadding;
};

struct WelfordUpdateConfig {
  constexpr WelfordUpdateConfig(bool isInplace) : isInplace(isInplace) {}
  bool isInplace;
};
inline constexpr WelfordUpdateConfig WFUPDATE_DEFAULT_CFG = {false};

struct WelfordUpdateParam {
  uint32_t rnLength, abLength, abComputeLength;
  float nRec;
};

struct WelfordFinalizePara {
  uint32_t rnLength, abLength, headCount, headCountLength, tailCount, tailCountLength;
  float abRec, rRec;
};

}  // namespace AscendC

namespace ascend_sim {

enum class NormKind { kLayer, kLayerWithRstd, kGiven, kRms, kDeep, kGroup, kBatch };

struct NormCall {
  NormKind kind;
  const TensorRef &dst, &src;
  // Each may be absent. kGiven reads the mean and the variance.
  const TensorRef *gamma, *beta, *mean, *variance, *rstd;
  double epsilon;
  uint64_t rows, columns, pitch;
  bool reuses_source = false;
  uint64_t channels = 1, groups = 1;  // kGroup: a row is a group's channels, `pitch` apart
  const TensorRef* residual = nullptr;
  double alpha = 1;
};

// What the template arguments say of the shape.
struct NormPromises {
  bool is_basic_block = false;
  int32_t rows = -1;
};

// Statistics of each element's stream, or of all the streams.
struct Moments {
  const TensorRef &mean, &variance;
};

void Norm(const NormCall& op, NormPromises promises, const TensorRef* work, Site site);
void UpdateMoments(Moments out, Moments in, const TensorRef& x, bool reuses_source,
                   bool copies_rest, const AscendC::WelfordUpdateParam& para, const TensorRef* work,
                   Site site);
void JoinMoments(Moments out, Moments in, const TensorRef* counts,
                 const AscendC::WelfordFinalizePara& para, const TensorRef* work, Site site);

}  // namespace ascend_sim

namespace AscendC {

#define ASCEND_SIM_NORM(Name, kind, types, is_basic_block, ...)                               \
  ASCEND_SIM_WITH_WORK(                                                                       \
      types, Name,                                                                            \
      (const LocalTensor<T>& output, const LocalTensor<T>& outputMean,                        \
       const LocalTensor<T>& outputVariance, const LocalTensor<T>& inputX,                    \
       const LocalTensor<T>& gamma, const LocalTensor<T>& beta),                              \
      (const T epsilon, const Name##Tiling& tiling, ),                                        \
      Norm({NormKind::kind, output, inputX, PointerTo(gamma), PointerTo(beta),                \
            PointerTo(outputMean), PointerTo(outputVariance), nullptr, epsilon, __VA_ARGS__}, \
           {is_basic_block}, work, site))
ASCEND_SIM_NORM(LayerNorm, kLayer, (typename T, bool isReuseSource = false), false,
                tiling.bLength* tiling.sLength, tiling.originalHLength, tiling.hLength,
                isReuseSource)
ASCEND_SIM_NORM(GroupNorm, kGroup, (typename T, bool isReuseSource = false), false,
                tiling.n* tiling.g, tiling.hw, tiling.hwAlignSize, isReuseSource, tiling.d,
                tiling.g)
ASCEND_SIM_NORM(BatchNorm, kBatch,
                (typename T, bool isReuseSource = false, bool isBasicBlock = false), isBasicBlock,
                tiling.originalBLength, tiling.meanVarSize, tiling.meanVarSize)
#undef ASCEND_SIM_NORM

ASCEND_SIM_WITH_WORK(
    (typename U, typename T, bool isReuseSource = false,
     const LayerNormConfig& config = LNCFG_NORM),
    LayerNorm,
    (const LocalTensor<T>& output, const LocalTensor<float>& outputMean,
     const LocalTensor<float>& outputRstd, const LocalTensor<T>& inputX,
     const LocalTensor<U>& gamma, const LocalTensor<U>& beta, const float epsilon),
    (const LayerNormPara& para, const LayerNormSeparateTiling&, ),
    static_assert(config.isOutputRstd && !config.isOnlyOutput,
                  "dav-2201 always gives the mean and rstd");
    Norm({NormKind::kLayerWithRstd, output, inputX, config.isNoGamma ? nullptr : PointerTo(gamma),
          config.isNoBeta ? nullptr : PointerTo(beta), PointerTo(outputMean), nullptr,
          PointerTo(outputRstd), epsilon, para.aLength, para.rLength, para.rLengthWithPadding},
         {}, work, site))

ASCEND_SIM_WITH_WORK(
    (typename U, typename T, bool isReuseSource = false,
     const NormalizeConfig& config = NLCFG_NORM),
    Normalize,
    (const LocalTensor<T>& output, const LocalTensor<float>& outputRstd,
     const LocalTensor<float>& inputMean, const LocalTensor<float>& inputVariance,
     const LocalTensor<T>& inputX, const LocalTensor<U>& gamma, const LocalTensor<U>& beta),
    (const float epsilon, const NormalizePara& para, ),
    static_assert(config.reducePattern == ReducePattern::AR && !config.isOnlyOutput,
                  "dav-2201 normalises rows, and always gives rstd");
    static_assert(config.aLength != 1, "dav-2201 refuses an aLength of 1 in config. Pass -1");
    Norm({NormKind::kGiven, output, inputX, config.isNoGamma ? nullptr : PointerTo(gamma),
          config.isNoBeta ? nullptr : PointerTo(beta), PointerTo(inputMean),
          PointerTo(inputVariance), PointerTo(outputRstd), epsilon, para.aLength, para.rLength,
          para.rLengthWithPadding},
         {false, config.aLength}, work, site))

ASCEND_SIM_WITH_WORK(
    (typename T, bool isBasicBlock = false), RmsNorm,
    (const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& gamma),
    (const T epsilon, const RmsNormTiling& tiling, ),
    Norm({NormKind::kRms, dst, src, PointerTo(gamma), nullptr, nullptr, nullptr, nullptr, epsilon,
          tiling.bLength * tiling.sLength, tiling.originalHLength, tiling.hLength},
         {isBasicBlock}, work, site))

// Despite its name, `rstd` gets the variance, as in the vendor's sample.
ASCEND_SIM_WITH_WORK((typename T, bool isReuseSrc = false, bool isBasicBlock = false), DeepNorm,
                     (const LocalTensor<T>& dst, const LocalTensor<T>& mean,
                      const LocalTensor<T>& rstd, const LocalTensor<T>& src,
                      const LocalTensor<T>& gx, const LocalTensor<T>& beta,
                      const LocalTensor<T>& gamma),
                     (const T alpha, const T epsilon, const DeepNormTiling& tiling, ),
                     Norm({NormKind::kDeep, dst, src, PointerTo(gamma), PointerTo(beta),
                           PointerTo(mean), PointerTo(rstd), nullptr, epsilon,
                           tiling.bLength * tiling.sLength, tiling.originalHLength, tiling.hLength,
                           isReuseSrc, 1, 1, PointerTo(gx), alpha},
                          {isBasicBlock}, work, site))

ASCEND_SIM_WITH_WORK((typename T, typename U, bool isReuseSource = false,
                      const WelfordUpdateConfig& config = WFUPDATE_DEFAULT_CFG),
                     WelfordUpdate,
                     (const LocalTensor<U>& outputMean, const LocalTensor<U>& outputVariance,
                      const LocalTensor<U>& inputMean, const LocalTensor<U>& inputVariance,
                      const LocalTensor<T>& inputX),
                     (const WelfordUpdateParam& para, ),
                     UpdateMoments({outputMean, outputVariance}, {inputMean, inputVariance}, inputX,
                                   isReuseSource, config.isInplace, para, work, site))

ASCEND_SIM_WITH_WORK((bool isReuseSource = false), WelfordFinalize,
                     (const LocalTensor<float>& outputMean,
                      const LocalTensor<float>& outputVariance, const LocalTensor<float>& inputMean,
                      const LocalTensor<float>& inputVariance),
                     (WelfordFinalizePara & para, ),
                     JoinMoments({outputMean, outputVariance}, {inputMean, inputVariance}, nullptr,
                                 para, work, site))

ASCEND_SIM_WITH_WORK((bool isReuseSource = false), WelfordFinalize,
                     (const LocalTensor<float>& outputMean,
                      const LocalTensor<float>& outputVariance, const LocalTensor<float>& inputMean,
                      const LocalTensor<float>& inputVariance, const LocalTensor<int32_t>& counts),
                     (WelfordFinalizePara & para, ),
                     JoinMoments({outputMean, outputVariance}, {inputMean, inputVariance},
                                 PointerTo(counts), para, work, site))

}  // namespace AscendC
