// Mmad, and Fixpipe to take its results out.
#pragma once

#include "ascendc/tensor.h"
#include "ascendc/unsupported.h"

namespace AscendC {

struct MmadParams {
  MmadParams() {}
  MmadParams(uint16_t m, uint16_t n, uint16_t k, uint8_t unitFlag, bool cmatrixSource,
             bool cmatrixInitVal)
      : m(m),
        n(n),
        k(k),
        unitFlag(unitFlag),
        cmatrixSource(cmatrixSource),
        cmatrixInitVal(cmatrixInitVal) {}
  MmadParams(uint16_t m, uint16_t n, uint16_t k, bool isBias, int32_t, bool, bool, bool)
      : m(m), n(n), k(k), isBias(isBias) {}
  uint16_t m = 0;
  uint16_t n = 0;
  uint16_t k = 0;
  bool isBias = false;
  uint8_t unitFlag = 0;
  bool kDirectionAlign = false;
  bool cmatrixSource = false;
  bool cmatrixInitVal = true;
};

struct FixpipeParamsV220 {
  FixpipeParamsV220() {}
  FixpipeParamsV220(uint16_t nSize, uint16_t mSize, uint16_t srcStride, uint32_t dstStride,
                    bool reluEn)
      : nSize(nSize), mSize(mSize), srcStride(srcStride), dstStride(dstStride), reluEn(reluEn) {}
  FixpipeParamsV220(uint16_t nSize, uint16_t mSize, uint16_t srcStride, uint32_t dstStride,
                    bool reluEn, QuantMode_t quantPre, int64_t deqScalar, uint16_t ndNum,
                    uint16_t srcNdStride, uint16_t dstNdStride, uint8_t unitFlag,
                    bool isChannelSplit = false)
      : nSize(nSize),
        mSize(mSize),
        srcStride(srcStride),
        dstStride(dstStride),
        reluEn(reluEn),
        quantPre(quantPre),
        deqScalar(deqScalar),
        ndNum(ndNum),
        srcNdStride(srcNdStride),
        dstNdStride(dstNdStride),
        unitFlag(unitFlag),
        isChannelSplit(isChannelSplit) {}
  uint16_t nSize = 0;
  uint16_t mSize = 0;
  uint16_t srcStride = 0;
  uint32_t dstStride = 0;
  bool reluEn = false;
  QuantMode_t quantPre = NoQuant;
  uint64_t deqScalar = 0;
  uint16_t ndNum = 1;
  uint16_t srcNdStride = 0;
  uint16_t dstNdStride = 0;
  uint8_t unitFlag = 0;
  bool isChannelSplit = false;
};

enum class CO2Layout : uint8_t { NZ, ROW_MAJOR, COLUMN_MAJOR };

struct FixpipeConfig {
  CO2Layout format;
};
inline constexpr FixpipeConfig CFG_NZ = {CO2Layout::NZ};
inline constexpr FixpipeConfig CFG_ROW_MAJOR = {CO2Layout::ROW_MAJOR};
inline constexpr FixpipeConfig CFG_COLUMN_MAJOR = {CO2Layout::COLUMN_MAJOR};

enum class HF32Mode { ENABLE, DISABLE };
enum class HF32TransMode { NEAREST_ZERO, NEAREST_EVEN };

}  // namespace AscendC

#pragma GCC visibility push(default)
namespace ascend_sim {

void MultiplyMatrices(const TensorRef& c, const TensorRef& a, const TensorRef& b,
                      const TensorRef* bias, const AscendC::MmadParams& params, Site site);
void CopyOutProduct(const TensorRef& dst, const TensorRef& src, AscendC::CO2Layout layout,
                    const AscendC::FixpipeParamsV220& params, Site site);
void ClearUnitFlags(Site site);

}  // namespace ascend_sim

namespace AscendC {

void SetHF32Mode(bool hf32Mode, ascend_sim::Site site = ascend_sim::Site());
void SetHF32TransMode(bool hf32TransMode, ascend_sim::Site site = ascend_sim::Site());

}  // namespace AscendC
#pragma GCC visibility pop

namespace AscendC {

inline void SetHF32Mode(HF32Mode mode, ascend_sim::Site site = ascend_sim::Site()) {
  SetHF32Mode(mode == HF32Mode::ENABLE, site);
}

inline void SetHF32TransMode(HF32TransMode mode, ascend_sim::Site site = ascend_sim::Site()) {
  SetHF32TransMode(mode == HF32TransMode::NEAREST_ZERO, site);
}

// The order in which Mmad visits fractals changes no result.
inline void SetMMLayoutTransform(bool) {}
inline void SetMMRowMajor() {}
inline void SetMMColumnMajor() {}

template <typename T, typename U, typename S>
void Mmad(const LocalTensor<T>& dst, const LocalTensor<U>& fm, const LocalTensor<S>& filter,
          const MmadParams& params, ascend_sim::Site site = ascend_sim::Site()) {
  using namespace ascend_sim;
  MultiplyMatrices(Ref(dst), Ref(fm), Ref(filter), nullptr, params, site);
}

template <typename T, typename U, typename S, typename V>
void Mmad(const LocalTensor<T>& dst, const LocalTensor<U>& fm, const LocalTensor<S>& filter,
          const LocalTensor<V>& bias, const MmadParams& params,
          ascend_sim::Site site = ascend_sim::Site()) {
  using namespace ascend_sim;
  MultiplyMatrices(Ref(dst), Ref(fm), Ref(filter), &Ref(bias), params, site);
}

template <typename T, typename U, const FixpipeConfig& config = CFG_ROW_MAJOR>
void Fixpipe(const GlobalTensor<T>& dst, const LocalTensor<U>& src, const FixpipeParamsV220& params,
             ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::CopyOutProduct(ascend_sim::Ref(dst), ascend_sim::Ref(src), config.format, params,
                             site);
}

template <typename T, typename U, const FixpipeConfig& config = CFG_ROW_MAJOR>
void Fixpipe(const GlobalTensor<T>&, const LocalTensor<U>&, const LocalTensor<uint64_t>&,
             const FixpipeParamsV220&, ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::Unsupported("Fixpipe", "quantisation", site);
}

// The tensor matters only to quantisation.
template <typename T, bool setRelu = false>
void SetFixPipeConfig(const LocalTensor<T>&, bool isUnitFlag = false,
                      ascend_sim::Site site = ascend_sim::Site()) {
  if (isUnitFlag) ascend_sim::ClearUnitFlags(site);
}

}  // namespace AscendC
