// Vector calls that move elements between lanes.
#pragma once

#include "ascendc/lanes.h"
#include "ascendc/tensor.h"

namespace AscendC {

inline constexpr int32_t NCHW_CONV_ADDR_LIST_SIZE = 16;

struct TransDataTo5HDParams {
  constexpr TransDataTo5HDParams() = default;
  constexpr TransDataTo5HDParams(bool dstHighHalf, bool srcHighHalf, uint8_t repeatTimes,
                                 uint16_t dstRepStride, uint16_t srcRepStride)
      : dstHighHalf(dstHighHalf),
        srcHighHalf(srcHighHalf),
        repeatTimes(repeatTimes),
        dstRepStride(dstRepStride),
        srcRepStride(srcRepStride) {}
  bool dstHighHalf = false;
  bool srcHighHalf = false;
  uint8_t repeatTimes = 1;
  uint16_t dstRepStride = 0;
  uint16_t srcRepStride = 0;
};

struct GatherRepeatParams {
  GatherRepeatParams() {}
  GatherRepeatParams(uint8_t dstBlk, uint8_t dstRep) : dstRepStride(dstRep), dstBlkStride(dstBlk) {}
  uint16_t dstRepStride = 8;
  uint8_t dstBlkStride = 1;
};

enum class TransposeType : uint8_t {
  TRANSPOSE_TYPE_NONE,
  TRANSPOSE_ND2ND_B16,
  TRANSPOSE_NCHW2NHWC,
  TRANSPOSE_NHWC2NCHW
};

struct TransposeParamsExt {
  uint16_t nSize = 0;
  uint16_t cSize = 0;
  uint16_t hSize = 0;
  uint16_t wSize = 0;
  TransposeType transposeType = TransposeType::TRANSPOSE_ND2ND_B16;
};

struct GatherMaskParams {
  GatherMaskParams() {}
  GatherMaskParams(uint8_t src0Blk, uint16_t repeatTimes, uint16_t src0Rep, uint8_t src1Rep)
      : src0BlockStride(src0Blk),
        repeatTimes(repeatTimes),
        src0RepeatStride(src0Rep),
        src1RepeatStride(src1Rep) {}
  uint8_t src0BlockStride = 1;
  uint16_t repeatTimes = 0;
  uint16_t src0RepeatStride = 8;
  uint8_t src1RepeatStride = 8;
};

struct BrcbRepeatParams {
  BrcbRepeatParams() {}
  BrcbRepeatParams(uint16_t dstBlk, uint16_t dstRep) : dstBlkStride(dstBlk), dstRepStride(dstRep) {}
  uint16_t dstBlkStride = 1;
  uint16_t dstRepStride = 8;
};

}  // namespace AscendC

namespace ascend_sim {

struct BlockList {
  TensorRef blocks[AscendC::NCHW_CONV_ADDR_LIST_SIZE];
};

void TransposeBlocks(const BlockList& dst, const BlockList& src,
                     const AscendC::TransDataTo5HDParams& params, Site site);
void TransposeSquare(const TensorRef& dst, const TensorRef& src, Site site);
void TransposeImages(const TensorRef& dst, const TensorRef& src, const TensorRef& work,
                     const AscendC::TransposeParamsExt& params, Site site);
void GatherElements(const TensorRef& dst, const TensorRef& src, const TensorRef& offsets,
                    uint32_t base_bytes, const Lanes& lanes, Site site);
void GatherBlocks(const TensorRef& dst, const TensorRef& src, const TensorRef& offsets,
                  uint8_t repeats, VectorStride stride, Site site);
// Without `bits`, `pattern` chooses the lanes. Returns how many it kept.
uint64_t GatherByBits(const TensorRef& dst, const TensorRef& src, const TensorRef* bits,
                      uint8_t pattern, bool counts, uint32_t count,
                      const AscendC::GatherMaskParams& params, Site site);
void BroadcastToBlocks(const TensorRef& dst, const TensorRef& src, uint8_t repeats,
                       VectorStride stride, Site site);

}  // namespace ascend_sim

namespace AscendC {

template <typename T>
void TransDataTo5HD(const LocalTensor<T> (&dstList)[NCHW_CONV_ADDR_LIST_SIZE],
                    const LocalTensor<T> (&srcList)[NCHW_CONV_ADDR_LIST_SIZE],
                    const TransDataTo5HDParams& params,
                    ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::BlockList dst, src;
  for (int i = 0; i < NCHW_CONV_ADDR_LIST_SIZE; ++i) {
    dst.blocks[i] = dstList[i];
    src.blocks[i] = srcList[i];
  }
  ascend_sim::TransposeBlocks(dst, src, params, site);
}

template <typename T>
void TransDataTo5HD(uint64_t dstList[NCHW_CONV_ADDR_LIST_SIZE],
                    uint64_t srcList[NCHW_CONV_ADDR_LIST_SIZE], const TransDataTo5HDParams& params,
                    ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::BlockList dst, src;
  for (int i = 0; i < NCHW_CONV_ADDR_LIST_SIZE; ++i) {
    dst.blocks[i] = {Hardware::UB, ascend_sim::DTypeOf<T>(), false, dstList[i]};
    src.blocks[i] = {Hardware::UB, ascend_sim::DTypeOf<T>(), false, srcList[i]};
  }
  ascend_sim::TransposeBlocks(dst, src, params, site);
}

// The lists of addresses lie in UB.
template <typename T>
void TransDataTo5HD(const LocalTensor<uint64_t>& dst, const LocalTensor<uint64_t>& src,
                    const TransDataTo5HDParams& params,
                    ascend_sim::Site site = ascend_sim::Site()) {
  uint64_t to[NCHW_CONV_ADDR_LIST_SIZE], from[NCHW_CONV_ADDR_LIST_SIZE];
  for (int i = 0; i < NCHW_CONV_ADDR_LIST_SIZE; ++i)
    to[i] = dst.GetValue(i, site), from[i] = src.GetValue(i, site);
  TransDataTo5HD<T>(to, from, params, site);
}

template <typename T>
void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src,
               ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::TransposeSquare(dst, src, site);
}

template <typename T>
void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src,
               const LocalTensor<uint8_t>& sharedTmpBuffer, const TransposeParamsExt& params,
               ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::TransposeImages(dst, src, sharedTmpBuffer, params, site);
}

template <typename T>
void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src,
            const LocalTensor<uint32_t>& srcOffset, const uint32_t srcBaseAddr,
            const uint32_t count, ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::GatherElements(dst, src, srcOffset, srcBaseAddr, ascend_sim::Lanes::Count(count),
                             site);
}

template <typename T>
void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src,
            const LocalTensor<uint32_t>& srcOffset, const uint32_t srcBaseAddr,
            ascend_sim::Mask mask, const uint8_t repeatTime, const uint16_t dstRepStride,
            ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::GatherElements(dst, src, srcOffset, srcBaseAddr,
                             ascend_sim::Lanes::Repeats(true, mask, repeatTime, {1, dstRepStride}),
                             site);
}

template <typename T>
void Gatherb(const LocalTensor<T>& dst, const LocalTensor<T>& src,
             const LocalTensor<uint32_t>& offset, const uint8_t repeatTime,
             const GatherRepeatParams& params, ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::GatherBlocks(dst, src, offset, repeatTime, {params.dstBlkStride, params.dstRepStride},
                           site);
}

template <typename T, typename U>
void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src0,
                const LocalTensor<U>& src1Pattern, const bool reduceMode, const uint32_t mask,
                const GatherMaskParams& params, uint64_t& rsvdCnt,
                ascend_sim::Site site = ascend_sim::Site()) {
  rsvdCnt = ascend_sim::GatherByBits(dst, src0, ascend_sim::PointerTo(src1Pattern), 0, reduceMode,
                                     mask, params, site);
}

template <typename T>
void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const uint8_t src1Pattern,
                const bool reduceMode, const uint32_t mask, const GatherMaskParams& params,
                uint64_t& rsvdCnt, ascend_sim::Site site = ascend_sim::Site()) {
  rsvdCnt =
      ascend_sim::GatherByBits(dst, src0, nullptr, src1Pattern, reduceMode, mask, params, site);
}

template <typename T>
void Brcb(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint8_t repeatTime,
          const BrcbRepeatParams& params, ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::BroadcastToBlocks(dst, src, repeatTime, {params.dstBlkStride, params.dstRepStride},
                                site);
}

}  // namespace AscendC
