// Copies between GM and UB that the vendor builds from plain ones: Nz, slices, and filling GM.
#pragma once

#include "ascendc/data_copy.h"

namespace AscendC {

struct Nz2NdParamsFull {
  Nz2NdParamsFull() {}
  Nz2NdParamsFull(uint16_t ndNum, uint16_t nValue, uint16_t dValue, uint16_t srcNdMatrixStride,
                  uint16_t srcNStride, uint16_t dstDStride, uint16_t dstNdMatrixStride)
      : ndNum(ndNum),
        nValue(nValue),
        dValue(dValue),
        srcNdMatrixStride(srcNdMatrixStride),
        srcNStride(srcNStride),
        dstDStride(dstDStride),
        dstNdMatrixStride(dstNdMatrixStride) {}
  uint16_t ndNum = 1;
  uint16_t nValue = 0;
  uint16_t dValue = 0;
  uint16_t srcNdMatrixStride = 1;
  uint16_t srcNStride = 0;
  uint16_t dstDStride = 0;
  uint16_t dstNdMatrixStride = 1;
};

struct SliceInfo {
  SliceInfo() {}
  SliceInfo(uint32_t startIndex, uint32_t endIndex, uint32_t stride, uint32_t burstLen,
            uint32_t shapeValue = 0)
      : startIndex(startIndex),
        endIndex(endIndex),
        stride(stride),
        burstLen(burstLen),
        shapeValue(shapeValue) {}
  uint32_t startIndex = 0;
  uint32_t endIndex = 31;
  uint32_t stride = 0;
  uint32_t burstLen = 32;
  uint32_t shapeValue = 0;
};

enum class BlockMode : uint8_t {
  BLOCK_MODE_NORMAL,
  BLOCK_MODE_MATRIX,
  BLOCK_MODE_VECTOR,
  BLOCK_MODE_SMALL_CHANNEL,
  BLOCK_MODE_DEPTHWISE,
};

enum class DeqScale : uint8_t { DEQ_NONE, DEQ, VDEQ, DEQ8, VDEQ8, DEQ16, VDEQ16 };

// It acts only on a path from L0C to UB that older chips have.
struct DataCopyEnhancedParams {
  BlockMode blockMode = BlockMode::BLOCK_MODE_NORMAL;
  DeqScale deqScale = DeqScale::DEQ_NONE;
  uint64_t deqValue = 0;
  uint8_t sidStoreMode = 0;
  bool isRelu = false;
};

}  // namespace AscendC

namespace ascend_sim {

void CopyFromNz(const TensorRef& dst, const TensorRef& src, const AscendC::Nz2NdParamsFull& params,
                Site site);
void CopySlices(const TensorRef& dst, const TensorRef& src, const AscendC::SliceInfo* dst_slices,
                const AscendC::SliceInfo* src_slices, uint32_t rank, Site site);
void FillGlobal(const TensorRef& dst, uint64_t count, uint64_t bits, bool ends_with_barrier,
                Site site);

}  // namespace ascend_sim

namespace AscendC {

template <typename T>
void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const Nz2NdParamsFull& params,
              ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::CopyFromNz(dst, src, params, site);
}

template <template <typename> class Destination, template <typename> class Source, typename T>
void DataCopy(const Destination<T>& dst, const Source<T>& src, const SliceInfo dstSliceInfo[],
              const SliceInfo srcSliceInfo[], const uint32_t dimValue = 1,
              ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::CopySlices(dst, src, dstSliceInfo, srcSliceInfo, dimValue, site);
}

template <template <typename> class Destination, template <typename> class Source, typename T,
          typename U>
void DataCopy(const Destination<T>& dst, const Source<U>& src, const DataCopyParams& params,
              const DataCopyEnhancedParams&, ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::CopyBlocks(dst, src, params, site);
}

template <typename T>
void InitOutput(GlobalTensor<T> gmWorkspaceAddr, uint32_t size, T value = 0,
                ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::FillGlobal(gmWorkspaceAddr, size, ascend_sim::BitsOf(value), false, site);
}

template <typename T>
void Fill(GlobalTensor<T>& gmWorkspaceAddr, const uint64_t size, const T value,
          ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::FillGlobal(gmWorkspaceAddr, size, ascend_sim::BitsOf(value), true, site);
}

template <typename T>
void InitGlobalMemory(GlobalTensor<T>& gmWorkspaceAddr, const uint64_t size, const T value,
                      ascend_sim::Site site = ascend_sim::Site()) {
  Fill(gmWorkspaceAddr, size, value, site);
}

}  // namespace AscendC
