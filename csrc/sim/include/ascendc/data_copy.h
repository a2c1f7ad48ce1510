// DataCopy and DataCopyPad.
#pragma once

#include "ascendc/tensor.h"

namespace AscendC {

struct DataCopyParams {
  DataCopyParams() {}
  DataCopyParams(uint16_t count, uint16_t len, uint16_t srcGap, uint16_t dstGap)
      : blockCount(count), blockLen(len), srcGap(srcGap), dstGap(dstGap) {}
  uint16_t blockCount = 1;
  uint16_t blockLen = 0;
  union {
    uint16_t srcGap = 0;
    uint16_t srcStride;
  };
  union {
    uint16_t dstGap = 0;
    uint16_t dstStride;
  };
};

struct DataCopyExtParams {
  DataCopyExtParams() {}
  DataCopyExtParams(uint16_t count, uint32_t len, uint32_t srcStride, uint32_t dstStride,
                    uint32_t rsv)
      : blockCount(count), blockLen(len), srcStride(srcStride), dstStride(dstStride), rsv(rsv) {}
  uint16_t blockCount = 1;
  uint32_t blockLen = 0;
  uint32_t srcStride = 0;
  uint32_t dstStride = 0;
  uint32_t rsv = 0;
};

template <typename T>
struct DataCopyPadExtParams {
  DataCopyPadExtParams() {}
  DataCopyPadExtParams(bool isPad, uint8_t left, uint8_t right, T value)
      : isPad(isPad), leftPadding(left), rightPadding(right), paddingValue(value) {}
  bool isPad = false;
  uint8_t leftPadding = 0;
  uint8_t rightPadding = 0;
  T paddingValue = 0;
};

// Its paddingValue is a bit pattern.
struct DataCopyPadParams : DataCopyPadExtParams<uint64_t> {
  using DataCopyPadExtParams::DataCopyPadExtParams;
};

struct Nd2NzParams {
  Nd2NzParams() {}
  Nd2NzParams(uint16_t ndNum, uint16_t nValue, uint16_t dValue, uint16_t srcNdMatrixStride,
              uint16_t srcDValue, uint16_t dstNzC0Stride, uint16_t dstNzNStride,
              uint16_t dstNzMatrixStride)
      : ndNum(ndNum),
        nValue(nValue),
        dValue(dValue),
        srcNdMatrixStride(srcNdMatrixStride),
        srcDValue(srcDValue),
        dstNzC0Stride(dstNzC0Stride),
        dstNzNStride(dstNzNStride),
        dstNzMatrixStride(dstNzMatrixStride) {}
  uint16_t ndNum = 0;
  uint16_t nValue = 0;
  uint16_t dValue = 0;
  uint16_t srcNdMatrixStride = 0;
  uint16_t srcDValue = 0;
  uint16_t dstNzC0Stride = 0;
  uint16_t dstNzNStride = 0;
  uint16_t dstNzMatrixStride = 0;
};

}  // namespace AscendC

#pragma GCC visibility push(default)
namespace ascend_sim {

void CopyElements(const TensorRef& dst, const TensorRef& src, uint32_t count, Site site);
void CopyBlocks(const TensorRef& dst, const TensorRef& src, const AscendC::DataCopyParams& params,
                Site site);
void CopyNdToNz(const TensorRef& dst, const TensorRef& src, const AscendC::Nd2NzParams& params,
                Site site);
void CopyInPadded(const TensorRef& dst, const TensorRef& src,
                  const AscendC::DataCopyExtParams& params,
                  const AscendC::DataCopyPadParams& padding, Site site);
void CopyOutUnaligned(const TensorRef& dst, const TensorRef& src,
                      const AscendC::DataCopyExtParams& params, Site site);
void SetCopyPadding(uint64_t bits, Site site);

}  // namespace ascend_sim
#pragma GCC visibility pop

namespace AscendC {

#define ASCEND_SIM_DATA_COPY(Destination, Source)                                              \
  template <typename T>                                                                        \
  void DataCopy(const Destination<T>& dst, const Source<T>& src, const uint32_t count,         \
                ascend_sim::Site site = ascend_sim::Site()) {                                  \
    ascend_sim::CopyElements(ascend_sim::Ref(dst), ascend_sim::Ref(src), count, site);         \
  }                                                                                            \
  template <typename T>                                                                        \
  void DataCopy(const Destination<T>& dst, const Source<T>& src, const DataCopyParams& params, \
                ascend_sim::Site site = ascend_sim::Site()) {                                  \
    ascend_sim::CopyBlocks(ascend_sim::Ref(dst), ascend_sim::Ref(src), params, site);          \
  }
ASCEND_SIM_DATA_COPY(LocalTensor, GlobalTensor)
ASCEND_SIM_DATA_COPY(GlobalTensor, LocalTensor)
ASCEND_SIM_DATA_COPY(LocalTensor, LocalTensor)
#undef ASCEND_SIM_DATA_COPY

template <typename T>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const Nd2NzParams& params,
              ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::CopyNdToNz(ascend_sim::Ref(dst), ascend_sim::Ref(src), params, site);
}

template <typename T>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src,
                 const DataCopyExtParams& params, const DataCopyPadExtParams<T>& pad,
                 ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::CopyInPadded(
      ascend_sim::Ref(dst), ascend_sim::Ref(src), params,
      {pad.isPad, pad.leftPadding, pad.rightPadding, ascend_sim::BitsOf(pad.paddingValue)}, site);
}

template <typename T>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src,
                 const DataCopyParams& params, const DataCopyPadParams& pad,
                 ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::CopyInPadded(ascend_sim::Ref(dst), ascend_sim::Ref(src),
                           {params.blockCount, params.blockLen, params.srcGap, params.dstGap, 0},
                           pad, site);
}

template <typename T>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src,
                 const DataCopyExtParams& params, ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::CopyOutUnaligned(ascend_sim::Ref(dst), ascend_sim::Ref(src), params, site);
}

template <typename T>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src,
                 const DataCopyParams& params, ascend_sim::Site site = ascend_sim::Site()) {
  DataCopyPad(dst, src, {params.blockCount, params.blockLen, params.srcGap, params.dstGap, 0},
              site);
}

template <typename T, TPosition = TPosition::MAX>
void SetPadValue(T paddingValue, ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::SetCopyPadding(ascend_sim::BitsOf(paddingValue), site);
}

}  // namespace AscendC
