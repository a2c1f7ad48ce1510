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
  using Stride = std::conditional_t<__NPU_ARCH__ == 3510, int64_t, uint32_t>;
  DataCopyExtParams() {}
  DataCopyExtParams(uint16_t count, uint32_t len, Stride srcStride, Stride dstStride, uint32_t rsv)
      : blockCount(count), blockLen(len), srcStride(srcStride), dstStride(dstStride), rsv(rsv) {}
  uint16_t blockCount = 1;
  uint32_t blockLen = 0;
  Stride srcStride = 0;
  Stride dstStride = 0;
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

enum class PaddingMode : uint8_t { Normal, Compact };
enum class DataCopyMVType : uint8_t { UB_TO_OUT, OUT_TO_UB };

struct LoopModeParams {
  uint32_t loop1Size = 0;
  uint32_t loop2Size = 0;
  uint64_t loop1SrcStride = 0;
  uint64_t loop1DstStride = 0;
  uint64_t loop2SrcStride = 0;
  uint64_t loop2DstStride = 0;
};

#define ASCEND_SIM_NZ_PARAMS(Name, matrices, srcMatrixStride, Extent, Stride)       \
  struct Name {                                                                     \
    Name() {}                                                                       \
    Name(uint16_t matrices, uint16_t nValue, Extent dValue, Stride srcMatrixStride, \
         Stride srcDValue, uint16_t dstNzC0Stride, uint16_t dstNzNStride,           \
         Extent dstNzMatrixStride)                                                  \
        : matrices(matrices),                                                       \
          nValue(nValue),                                                           \
          dValue(dValue),                                                           \
          srcMatrixStride(srcMatrixStride),                                         \
          srcDValue(srcDValue),                                                     \
          dstNzC0Stride(dstNzC0Stride),                                             \
          dstNzNStride(dstNzNStride),                                               \
          dstNzMatrixStride(dstNzMatrixStride) {}                                   \
    uint16_t matrices = 0;                                                          \
    uint16_t nValue = 0;                                                            \
    Extent dValue = 0;                                                              \
    Stride srcMatrixStride = 0;                                                     \
    Stride srcDValue = 0;                                                           \
    uint16_t dstNzC0Stride = 0;                                                     \
    uint16_t dstNzNStride = 0;                                                      \
    Extent dstNzMatrixStride = 0;                                                   \
  };
ASCEND_SIM_NZ_PARAMS(Dn2NzParams, dnNum, srcDnMatrixStride, uint32_t, uint64_t)
#if __NPU_ARCH__ == 3510
ASCEND_SIM_NZ_PARAMS(Nd2NzParams, ndNum, srcNdMatrixStride, uint32_t, uint64_t)
#else
ASCEND_SIM_NZ_PARAMS(Nd2NzParams, ndNum, srcNdMatrixStride, uint16_t, uint16_t)
#endif
#undef ASCEND_SIM_NZ_PARAMS

}  // namespace AscendC

namespace ascend_sim {

// DataCopyPad's shape, whichever struct gave it.
struct UnalignedBursts {
  template <typename Params>
  UnalignedBursts(const Params& params, AscendC::PaddingMode mode)
      : count(params.blockCount),
        bytes(params.blockLen),
        src_gap(params.srcStride),
        dst_gap(params.dstStride),
        is_compact(mode == AscendC::PaddingMode::Compact) {}
  int64_t count, bytes, src_gap, dst_gap;
  bool is_compact;
};

void CopyElements(const TensorRef& dst, const TensorRef& src, uint32_t count, Site site);
void CopyBlocks(const TensorRef& dst, const TensorRef& src, const AscendC::DataCopyParams& params,
                Site site);
// Nd2NzParams has the same fields, and comes in this form too.
void CopyToNz(const TensorRef& dst, const TensorRef& src, const AscendC::Dn2NzParams& params,
              bool is_column_major, bool has_small_c0, Site site);
void CopyInPadded(const TensorRef& dst, const TensorRef& src, const UnalignedBursts& bursts,
                  const AscendC::DataCopyPadParams& padding, Site site);
void CopyOutUnaligned(const TensorRef& dst, const TensorRef& src, const UnalignedBursts& bursts,
                      Site site);
void SetCopyPadding(uint64_t bits, Site site);

}  // namespace ascend_sim

namespace AscendC {

void SetLoopModePara(const LoopModeParams& params, DataCopyMVType type,
                     ascend_sim::Site site = ascend_sim::Site());

inline void ResetLoopModePara(DataCopyMVType type, ascend_sim::Site site = ascend_sim::Site()) {
  SetLoopModePara({1, 1, 0, 0, 0, 0}, type, site);
}

#define ASCEND_SIM_DATA_COPY(Destination, Source)                                              \
  template <typename T>                                                                        \
  void DataCopy(const Destination<T>& dst, const Source<T>& src, const uint32_t count,         \
                ascend_sim::Site site = ascend_sim::Site()) {                                  \
    if constexpr (std::is_same_v<T, int4b_t>) {                                                \
      DataCopy(dst.template ReinterpretCast<int8_t>(), src.template ReinterpretCast<int8_t>(), \
               count / 2, site);                                                               \
    } else {                                                                                   \
      ascend_sim::CopyElements(dst, src, count, site);                                         \
    }                                                                                          \
  }                                                                                            \
  template <typename T>                                                                        \
  void DataCopy(const Destination<T>& dst, const Source<T>& src, const DataCopyParams& params, \
                ascend_sim::Site site = ascend_sim::Site()) {                                  \
    ascend_sim::CopyBlocks(dst, src, params, site);                                            \
  }
ASCEND_SIM_DATA_COPY(LocalTensor, GlobalTensor)
ASCEND_SIM_DATA_COPY(GlobalTensor, LocalTensor)
ASCEND_SIM_DATA_COPY(LocalTensor, LocalTensor)
#undef ASCEND_SIM_DATA_COPY

// Widens a bias on its way to the bias table.
template <typename T, typename U>
void DataCopy(const LocalTensor<T>& dst, const LocalTensor<U>& src, const DataCopyParams& params,
              ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::CopyBlocks(dst, src, params, site);
}

template <typename T, bool enableSmallC0 = false>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const Nd2NzParams& params,
              ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::CopyToNz(
      dst, src,
      {params.ndNum, params.nValue, params.dValue, params.srcNdMatrixStride, params.srcDValue,
       params.dstNzC0Stride, params.dstNzNStride, params.dstNzMatrixStride},
      false, enableSmallC0, site);
}

#if __NPU_ARCH__ == 3510
template <typename T, bool enableSmallC0 = false>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const Dn2NzParams& params,
              ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::CopyToNz(dst, src, params, true, enableSmallC0, site);
}
#endif

template <typename T, PaddingMode mode = PaddingMode::Normal>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src,
                 const DataCopyExtParams& params, const DataCopyPadExtParams<T>& pad,
                 ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::CopyInPadded(
      dst, src, {params, mode},
      {pad.isPad, pad.leftPadding, pad.rightPadding, ascend_sim::BitsOf(pad.paddingValue)}, site);
}

template <typename T, PaddingMode mode = PaddingMode::Normal>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src,
                 const DataCopyParams& params, const DataCopyPadParams& pad,
                 ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::CopyInPadded(dst, src, {params, mode}, pad, site);
}

template <typename T, PaddingMode mode = PaddingMode::Normal>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src,
                 const DataCopyExtParams& params, ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::CopyOutUnaligned(dst, src, {params, mode}, site);
}

template <typename T, PaddingMode mode = PaddingMode::Normal>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src,
                 const DataCopyParams& params, ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::CopyOutUnaligned(dst, src, {params, mode}, site);
}

template <typename T, TPosition = TPosition::MAX>
void SetPadValue(T paddingValue, ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::SetCopyPadding(ascend_sim::BitsOf(paddingValue), site);
}

}  // namespace AscendC
