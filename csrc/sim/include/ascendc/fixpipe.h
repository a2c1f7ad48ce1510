// Fixpipe, which takes Mmad's results out of L0C.
#pragma once

#include "ascendc/tensor.h"

namespace AscendC {

enum class CO2Layout : uint8_t { NZ, ROW_MAJOR, COLUMN_MAJOR };

struct FixpipeConfig {
  constexpr FixpipeConfig(CO2Layout format, bool isToUB = false) : format(format), isToUB(isToUB) {}
  CO2Layout format;
  bool isToUB;
};
inline constexpr FixpipeConfig CFG_NZ = {CO2Layout::NZ};
inline constexpr FixpipeConfig CFG_ROW_MAJOR = {CO2Layout::ROW_MAJOR};
inline constexpr FixpipeConfig CFG_COLUMN_MAJOR = {CO2Layout::COLUMN_MAJOR};

struct Nz2NdParams {
  Nz2NdParams() {}
  Nz2NdParams(uint16_t ndNum, uint16_t srcNdStride, uint32_t dstNdStride)
      : ndNum(ndNum), srcNdStride(srcNdStride), dstNdStride(dstNdStride) {}
  uint16_t ndNum = 1;
  uint16_t srcNdStride = 0;
  uint32_t dstNdStride = 0;
};

struct Nz2DnParams {
  Nz2DnParams() {}
  Nz2DnParams(uint16_t dnNum, uint16_t srcNzMatrixStride, uint32_t dstDnMatrixStride,
              uint16_t srcNzC0Stride)
      : dnNum(dnNum),
        srcNzMatrixStride(srcNzMatrixStride),
        dstDnMatrixStride(dstDnMatrixStride),
        srcNzC0Stride(srcNzC0Stride) {}
  uint16_t dnNum = 1;
  uint16_t srcNzMatrixStride = 0;
  uint32_t dstDnMatrixStride = 0;
  uint16_t srcNzC0Stride = 0;
};

struct DataCopyCO12DstParams {
  DataCopyCO12DstParams() {}
  DataCopyCO12DstParams(uint16_t nSize, uint16_t mSize, uint32_t dstStride, uint16_t srcStride,
                        QuantMode_t quantPre, uint8_t reluPre, bool channelSplit, bool nz2ndEn)
      : nSize(nSize),
        mSize(mSize),
        dstStride(dstStride),
        srcStride(srcStride),
        quantPre(quantPre),
        reluPre(reluPre),
        channelSplit(channelSplit),
        nz2ndEn(nz2ndEn) {}
  uint8_t sid = 0;
  uint16_t nSize = 0;
  uint16_t mSize = 0;
  uint32_t dstStride = 0;
  uint16_t srcStride = 0;
  uint8_t unitFlag = 0;
  QuantMode_t quantPre = NoQuant;
  uint8_t reluPre = 0;
  bool channelSplit = false;
  bool nz2ndEn = false;
};

void SetFixpipeNz2ndFlag(uint16_t ndNum, uint16_t srcNdStride, uint32_t dstNdStride,
                         ascend_sim::Site site = ascend_sim::Site());
void SetFixpipePreQuantFlag(uint64_t config, ascend_sim::Site site = ascend_sim::Site());

}  // namespace AscendC

namespace ascend_sim {

// The fields that both of the vendor's parameter structs have.
struct FixpipeParams {
  uint16_t nSize = 0;
  uint16_t mSize = 0;
  uint16_t srcStride = 0;
  uint32_t dstStride = 0;
  bool reluEn = false;
  QuantMode_t quantPre = NoQuant;
  uint64_t deqScalar = 0;
  uint8_t unitFlag = 0;
  bool isChannelSplit = false;
};

struct FixpipeCall : FixpipeParams {
  AscendC::FixpipeConfig config;
  AscendC::Nz2DnParams matrices = {};  // Nz2Nd's three fields mean the same
  bool is_3510_form = false;
  uint8_t dual_destination = 0;
  bool sub_block = false;
  const TensorRef* scales = nullptr;  // one for each column, in L1 or the Fixpipe buffer
  const char* name = "Fixpipe";
};

void CopyOutProduct(const TensorRef& dst, const TensorRef& src, const FixpipeCall& params,
                    Site site);
// The older form, which finds the rest of its parameters in registers.
void CopyOutProduct(const TensorRef& dst, const TensorRef& src,
                    const AscendC::DataCopyCO12DstParams& params, Site site);
void ConfigureFixpipe(const TensorRef& scales, bool clears_unit_flags, Site site);

}  // namespace ascend_sim

namespace AscendC {

struct FixpipeParamsV220 : ascend_sim::FixpipeParams {
  FixpipeParamsV220() {}
  FixpipeParamsV220(uint16_t nSize, uint16_t mSize, uint16_t srcStride, uint32_t dstStride,
                    bool reluEn)
      : FixpipeParams{nSize, mSize, srcStride, dstStride, reluEn} {}
  FixpipeParamsV220(uint16_t nSize, uint16_t mSize, uint16_t srcStride, uint32_t dstStride,
                    bool reluEn, QuantMode_t quantPre, int64_t deqScalar, uint16_t ndNum,
                    uint16_t srcNdStride, uint16_t dstNdStride, uint8_t unitFlag,
                    bool isChannelSplit = false)
      // clang-format off
      : FixpipeParams{nSize, mSize, srcStride, dstStride, reluEn, quantPre,
                      static_cast<uint64_t>(deqScalar), unitFlag, isChannelSplit},
        // clang-format on
        ndNum(ndNum),
        srcNdStride(srcNdStride),
        dstNdStride(dstNdStride) {}
  uint16_t ndNum = 1;
  uint16_t srcNdStride = 0;
  uint16_t dstNdStride = 0;
};

template <CO2Layout format = CO2Layout::ROW_MAJOR>
struct FixpipeParamsArch3510 : ascend_sim::FixpipeParams {
  FixpipeParamsArch3510() {}
  FixpipeParamsArch3510(uint16_t nSize, uint16_t mSize, uint16_t srcStride, uint32_t dstStride)
      : FixpipeParams{nSize, mSize, srcStride, dstStride} {}
  uint8_t dualDstCtl = 0;
  bool subBlockId = false;
  std::conditional_t<format == CO2Layout::NZ, uint8_t,
                     std::conditional_t<format == CO2Layout::ROW_MAJOR, Nz2NdParams, Nz2DnParams>>
      params = {};
};
template <CO2Layout format = CO2Layout::ROW_MAJOR>
using FixpipeParamsC310 = FixpipeParamsArch3510<format>;

}  // namespace AscendC

namespace ascend_sim {

inline FixpipeCall FixpipeCallOf(const AscendC::FixpipeParamsV220& params,
                                 AscendC::FixpipeConfig config) {
  return {params, config, {params.ndNum, params.srcNdStride, params.dstNdStride, 0}};
}

template <AscendC::CO2Layout format>
FixpipeCall FixpipeCallOf(const AscendC::FixpipeParamsArch3510<format>& params,
                          AscendC::FixpipeConfig config) {
  FixpipeCall call{params, config, {}, true, params.dualDstCtl, params.subBlockId};
  if constexpr (format == AscendC::CO2Layout::ROW_MAJOR) {
    call.matrices = {params.params.ndNum, params.params.srcNdStride, params.params.dstNdStride, 0};
  } else if constexpr (format == AscendC::CO2Layout::COLUMN_MAJOR) {
    call.matrices = params.params;
  }
  return call;
}

}  // namespace ascend_sim

namespace AscendC {

#define ASCEND_SIM_FIXPIPE(Destination, Params)                                            \
  template <typename T, typename U, const FixpipeConfig& config = CFG_ROW_MAJOR>           \
  void Fixpipe(const Destination<T>& dst, const LocalTensor<U>& src, const Params& params, \
               ascend_sim::Site site = ascend_sim::Site()) {                               \
    ascend_sim::CopyOutProduct(dst, src, ascend_sim::FixpipeCallOf(params, config), site); \
  }                                                                                        \
  template <typename T, typename U, const FixpipeConfig& config = CFG_ROW_MAJOR>           \
  void Fixpipe(const Destination<T>& dst, const LocalTensor<U>& src,                       \
               const LocalTensor<uint64_t>& cbufWorkspace, const Params& params,           \
               ascend_sim::Site site = ascend_sim::Site()) {                               \
    ascend_sim::FixpipeCall call = ascend_sim::FixpipeCallOf(params, config);              \
    call.scales = ascend_sim::PointerTo(cbufWorkspace);                                    \
    ascend_sim::CopyOutProduct(dst, src, call, site);                                      \
  }
ASCEND_SIM_FIXPIPE(GlobalTensor, FixpipeParamsV220)
ASCEND_SIM_FIXPIPE(LocalTensor, FixpipeParamsV220)
ASCEND_SIM_FIXPIPE(GlobalTensor, FixpipeParamsArch3510<config.format>)
ASCEND_SIM_FIXPIPE(LocalTensor, FixpipeParamsArch3510<config.format>)
#undef ASCEND_SIM_FIXPIPE

template <template <typename> class Destination, typename T, typename U>
void DataCopy(const Destination<T>& dst, const LocalTensor<U>& src,
              const DataCopyCO12DstParams& params, ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::CopyOutProduct(dst, src, params, site);
}

template <typename T, bool setRelu = false>
void SetFixPipeConfig(const LocalTensor<T>& preData, bool isUnitFlag = false,
                      ascend_sim::Site site = ascend_sim::Site()) {
  static_assert(!setRelu, "the vendor takes only the quantisation's tensor");
  ascend_sim::ConfigureFixpipe(preData, isUnitFlag, site);
}

template <typename T>
void SetFixPipeConfig(const LocalTensor<T>& /*reluPre*/, const LocalTensor<T>& quantPre,
                      bool isUnitFlag = false, ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::ConfigureFixpipe(quantPre, isUnitFlag, site);
}

}  // namespace AscendC
