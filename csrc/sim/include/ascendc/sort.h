// Sorting, from the greatest score down. A record takes 8 B: the score, and in the upper 4 B its
// index.
#pragma once

#include "ascendc/constants.h"
#include "ascendc/tensor.h"

namespace AscendC {

struct MrgSort4Info {
  MrgSort4Info() {}
  MrgSort4Info(const uint16_t lengths[MRG_SORT_ELEMENT_LEN], bool ifExhaustedSuspension,
               uint16_t validBit, uint16_t repeatTimes)
      : elementLengths{lengths[0], lengths[1], lengths[2], lengths[3]},
        ifExhaustedSuspension(ifExhaustedSuspension),
        validBit(validBit),
        repeatTimes(repeatTimes) {}
  uint16_t elementLengths[MRG_SORT_ELEMENT_LEN] = {};
  bool ifExhaustedSuspension = false;
  uint16_t validBit = 0;
  uint8_t repeatTimes = 1;
};

template <typename T>
struct MrgSortSrcList {
  MrgSortSrcList() {}
  MrgSortSrcList(const LocalTensor<T>& src1, const LocalTensor<T>& src2, const LocalTensor<T>& src3,
                 const LocalTensor<T>& src4)
      : src1(src1), src2(src2), src3(src3), src4(src4) {}
  LocalTensor<T> src1, src2, src3, src4;
};

}  // namespace AscendC

namespace ascend_sim {

inline constexpr uint32_t kRecordBytes = 8;
inline constexpr uint32_t kRecordsPerSort = 32;

void SortGroups(const TensorRef& dst, const TensorRef& scores, const TensorRef& indices,
                int32_t repeats, Site site);
void MergeSorted(const TensorRef& dst, const TensorRef (&lists)[4],
                 const AscendC::MrgSort4Info& params, Site site);
uint16_t MergedCount(int list, Site site);

}  // namespace ascend_sim

namespace AscendC {

template <typename T>
void Sort32(const LocalTensor<T>& dst, const LocalTensor<T>& src0,
            const LocalTensor<uint32_t>& src1, const int32_t repeatTime,
            ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::SortGroups(dst, src0, src1, repeatTime, site);
}

template <typename T>
void MrgSort(const LocalTensor<T>& dst, const MrgSortSrcList<T>& src, const MrgSort4Info& params,
             ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::MergeSorted(dst, {src.src1, src.src2, src.src3, src.src4}, params, site);
}

template <typename T, bool isExhaustedSuspension = false>
void MrgSort(const LocalTensor<T>& dst, const MrgSortSrcList<T>& sortList,
             const uint16_t elementCountList[4], uint32_t sortedNum[4], uint16_t validBit,
             const int32_t repeatTime, ascend_sim::Site site = ascend_sim::Site()) {
  MrgSort(dst, sortList,
          MrgSort4Info(elementCountList, isExhaustedSuspension, validBit, repeatTime), site);
  for (int i = 0; isExhaustedSuspension && i < 4; ++i) sortedNum[i] = MergedCount(i, site);
}

inline void GetMrgSortResult(uint16_t& list1, uint16_t& list2, uint16_t& list3, uint16_t& list4,
                             ascend_sim::Site site = ascend_sim::Site()) {
  list1 = MergedCount(0, site), list2 = MergedCount(1, site);
  list3 = MergedCount(2, site), list4 = MergedCount(3, site);
}

template <typename T>
uint32_t GetSortLen(const uint32_t elemCount) {
  return elemCount * ascend_sim::kRecordBytes / sizeof(T);
}
template <typename T>
uint32_t GetSortOffset(const uint32_t elemOffset) {
  return GetSortLen<T>(elemOffset);
}

}  // namespace AscendC
