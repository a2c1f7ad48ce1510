// Masks, repeats and strides: how a vector call says which elements it works on.
#pragma once

#include "ascend_sim/language.h"

namespace ascend_sim {

// In blocks of 32 B.
struct VectorStride {
  uint16_t block = 1;
  uint16_t repeat = 8;
};

// The mask argument in either of its forms.
struct Mask {
  template <typename Integer, typename = std::enable_if_t<std::is_convertible_v<Integer, uint64_t>>>
  Mask(const Integer& leading) : leading(static_cast<uint64_t>(leading)) {}
  Mask(const uint64_t* bits) : bits(bits) {}
  uint64_t leading = 0;
  const uint64_t* bits = nullptr;
};

struct Lanes {
  static Lanes Count(int64_t count, bool sets_mask = true) {
    return {true, sets_mask, count, 0, 1, {}, {}, {}};
  }
  static Lanes Repeats(bool sets_mask, Mask mask, uint8_t repeats, VectorStride dst,
                       VectorStride src0 = {}, VectorStride src1 = {}) {
    return {false, sets_mask, 0, mask, repeats, dst, src0, src1};
  }

  bool is_count_form;
  bool sets_mask;
  int64_t count;
  Mask mask;
  uint8_t repeats;
  VectorStride dst, src0, src1;
};

void SetMaskRegister(Mask mask, bool is_count, Site site);
void SetMaskMode(bool counts, Site site);

}  // namespace ascend_sim

namespace AscendC {

enum class MaskMode : uint8_t { NORMAL, COUNTER };

inline constexpr uint64_t MASK_PLACEHOLDER = 0;

struct UnaryRepeatParams {
  UnaryRepeatParams() {}
  UnaryRepeatParams(uint16_t dstBlk, uint16_t srcBlk, uint8_t dstRep, uint8_t srcRep)
      : dstBlkStride(dstBlk), srcBlkStride(srcBlk), dstRepStride(dstRep), srcRepStride(srcRep) {}
  uint32_t blockNumber = 8;  // reserved
  uint16_t dstBlkStride = 1;
  uint16_t srcBlkStride = 1;
  uint8_t dstRepStride = 8;
  uint8_t srcRepStride = 8;
};

struct BinaryRepeatParams {
  BinaryRepeatParams() {}
  BinaryRepeatParams(uint8_t dstBlk, uint8_t src0Blk, uint8_t src1Blk, uint8_t dstRep,
                     uint8_t src0Rep, uint8_t src1Rep)
      : dstBlkStride(dstBlk),
        src0BlkStride(src0Blk),
        src1BlkStride(src1Blk),
        dstRepStride(dstRep),
        src0RepStride(src0Rep),
        src1RepStride(src1Rep) {}
  uint32_t blockNumber = 8;  // reserved
  uint8_t dstBlkStride = 1;
  uint8_t src0BlkStride = 1;
  uint8_t src1BlkStride = 1;
  uint8_t dstRepStride = 8;
  uint8_t src0RepStride = 8;
  uint8_t src1RepStride = 8;
};

struct CopyRepeatParams {
  CopyRepeatParams() {}
  CopyRepeatParams(uint16_t dstBlk, uint16_t srcBlk, uint16_t dstRep, uint16_t srcRep)
      : dstStride(dstBlk), srcStride(srcBlk), dstRepeatSize(dstRep), srcRepeatSize(srcRep) {}
  uint16_t dstStride = 0;
  uint16_t srcStride = 0;
  uint16_t dstRepeatSize = 8;
  uint16_t srcRepeatSize = 8;
};

inline void SetMaskCount(ascend_sim::Site site = ascend_sim::Site()) { SetMaskMode(true, site); }
inline void SetMaskNorm(ascend_sim::Site site = ascend_sim::Site()) { SetMaskMode(false, site); }

template <typename T, MaskMode mode = MaskMode::NORMAL>
void SetVectorMask(const uint64_t maskHigh, const uint64_t maskLow,
                   ascend_sim::Site site = ascend_sim::Site()) {
  const uint64_t bits[] = {maskLow, maskHigh};
  ascend_sim::SetMaskRegister(bits, false, site);
}

template <typename T, MaskMode mode = MaskMode::NORMAL>
void SetVectorMask(int32_t len, ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::SetMaskRegister(len, mode == MaskMode::COUNTER, site);
}

inline void ResetMask(ascend_sim::Site site = ascend_sim::Site()) {
  SetVectorMask<uint16_t>(~uint64_t{0}, ~uint64_t{0}, site);
}

}  // namespace AscendC
