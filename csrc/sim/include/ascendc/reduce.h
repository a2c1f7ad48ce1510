// Sums, maxima and minima: of each block, of each repeat, or of everything.
#pragma once

#include "ascendc/lanes.h"
#include "ascendc/tensor.h"

namespace AscendC {

enum class ReduceType { SUM, MAX, MIN };

enum class ReduceOrder : uint8_t {
  ORDER_VALUE_INDEX,
  ORDER_INDEX_VALUE,
  ORDER_ONLY_VALUE,
  ORDER_ONLY_INDEX,
};

}  // namespace AscendC

namespace ascend_sim {

struct Reduction {
  const char* name;
  AscendC::ReduceType type;
  const TensorRef& dst;
  const TensorRef& src;
  AscendC::ReduceOrder order;
};

// In the vendor's units: `dst_repeat` counts one repeat's results, and the others blocks.
struct ReductionRepeats {
  bool sets_mask;
  Mask mask;
  int32_t count, dst_repeat, src_block, src_repeat;
};

enum class Part { kPair, kBlock, kRepeat };

void ReduceParts(const Reduction& op, Part part, const ReductionRepeats& repeats, Site site);
void ReduceRepeats(const Reduction& op, const TensorRef& work, const ReductionRepeats& repeats,
                   Site site);
void ReduceCount(const Reduction& op, const TensorRef& work, const Lanes& lanes, Site site);
uint64_t ReducedSum(Site site);
uint32_t ReducedExtreme(bool gives_index, Site site);

}  // namespace ascend_sim

namespace AscendC {

template <ReduceType type, typename T, typename U, bool isSetMask = true>
void ReduceRepeat(const LocalTensor<T>& dst, const LocalTensor<U>& src, ascend_sim::Mask mask,
                  int32_t repeatTime, int32_t dstRepStride, int32_t srcBlkStride,
                  int32_t srcRepStride, ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX,
                  ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::ReduceParts({"ReduceRepeat", type, dst, src, order}, ascend_sim::Part::kRepeat,
                          {isSetMask, mask, repeatTime, dstRepStride, srcBlkStride, srcRepStride},
                          site);
}

template <ReduceType type, typename T, typename U, bool isSetMask = true>
void ReduceDataBlock(const LocalTensor<T>& dst, const LocalTensor<U>& src, ascend_sim::Mask mask,
                     int32_t repeatTime, int32_t dstRepStride, int32_t srcBlkStride,
                     int32_t srcRepStride, ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::ReduceParts(
      {"ReduceDataBlock", type, dst, src, ReduceOrder::ORDER_ONLY_VALUE}, ascend_sim::Part::kBlock,
      {isSetMask, mask, repeatTime, dstRepStride, srcBlkStride, srcRepStride}, site);
}

template <ReduceType type, typename T, typename U, bool isSetMask = true>
void ReducePairElem(const LocalTensor<T>& dst, const LocalTensor<U>& src, ascend_sim::Mask mask,
                    int32_t repeatTime, int32_t dstRepStride, int32_t srcBlkStride,
                    int32_t srcRepStride, ascend_sim::Site site = ascend_sim::Site()) {
  static_assert(type == ReduceType::SUM, "pairs can only be summed");
  ascend_sim::ReduceParts(
      {"ReducePairElem", type, dst, src, ReduceOrder::ORDER_ONLY_VALUE}, ascend_sim::Part::kPair,
      {isSetMask, mask, repeatTime, dstRepStride, srcBlkStride, srcRepStride}, site);
}

template <typename T, bool isSetMask = true>
void PairReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t repeatTime,
                   ascend_sim::Mask mask, int32_t dstRepStride, int32_t srcBlkStride,
                   int32_t srcRepStride, ascend_sim::Site site = ascend_sim::Site()) {
  ReducePairElem<ReduceType::SUM, T, T, isSetMask>(dst, src, mask, repeatTime, dstRepStride,
                                                   srcBlkStride, srcRepStride, site);
}

template <typename T, bool isSetMask = true>
void RepeatReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t repeatTime,
                     int32_t mask, int32_t /* dstBlkStride */, int32_t srcBlkStride,
                     int32_t dstRepStride, int32_t srcRepStride,
                     ascend_sim::Site site = ascend_sim::Site()) {
  ReduceRepeat<ReduceType::SUM, T, T, isSetMask>(dst, src, mask, repeatTime, dstRepStride,
                                                 srcBlkStride, srcRepStride, {}, site);
}

template <typename T>
T GetReduceRepeatSumSpr(ascend_sim::Site site = ascend_sim::Site()) {
  return ascend_sim::FromBits<T>(ReducedSum(site));
}
template <typename T>
T GetAccVal(ascend_sim::Site site = ascend_sim::Site()) {
  return GetReduceRepeatSumSpr<T>(site);
}

// The index comes as the bits of a T.
template <typename T>
void GetReduceRepeatMaxMinSpr(T& value, T& index, ascend_sim::Site site = ascend_sim::Site()) {
  value = ascend_sim::FromBits<T>(ReducedExtreme(false, site));
  index = ascend_sim::FromBits<T>(ReducedExtreme(true, site));
}
template <typename T>
void GetReduceMaxMinCount(T& value, T& index, ascend_sim::Site site = ascend_sim::Site()) {
  GetReduceRepeatMaxMinSpr(value, index, site);
}

// The older names of ReduceRepeat and ReduceDataBlock. BlockReduce takes its repeats before its
// mask.
#define ASCEND_SIM_REDUCE_PARTS(Name, type)                                                        \
  template <typename T, bool isSetMask = true>                                                     \
  void WholeReduce##Name(const LocalTensor<T>& dst, const LocalTensor<T>& src,                     \
                         ascend_sim::Mask mask, int32_t repeatTime, int32_t dstRepStride,          \
                         int32_t srcBlkStride, int32_t srcRepStride,                               \
                         ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX,                       \
                         ascend_sim::Site site = ascend_sim::Site()) {                             \
    ReduceRepeat<ReduceType::type, T, T, isSetMask>(dst, src, mask, repeatTime, dstRepStride,      \
                                                    srcBlkStride, srcRepStride, order, site);      \
  }                                                                                                \
  template <typename T, bool isSetMask = true>                                                     \
  void BlockReduce##Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t repeatTime, \
                         ascend_sim::Mask mask, int32_t dstRepStride, int32_t srcBlkStride,        \
                         int32_t srcRepStride, ascend_sim::Site site = ascend_sim::Site()) {       \
    ReduceDataBlock<ReduceType::type, T, T, isSetMask>(dst, src, mask, repeatTime, dstRepStride,   \
                                                       srcBlkStride, srcRepStride, site);          \
  }
ASCEND_SIM_REDUCE_PARTS(Sum, SUM)
ASCEND_SIM_REDUCE_PARTS(Max, MAX)
ASCEND_SIM_REDUCE_PARTS(Min, MIN)
#undef ASCEND_SIM_REDUCE_PARTS

template <typename T, bool isSetMask = true>
void ReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src,
               const LocalTensor<T>& sharedTmpBuffer, int32_t count,
               ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::ReduceCount({"ReduceSum", ReduceType::SUM, dst, src, ReduceOrder::ORDER_ONLY_VALUE},
                          sharedTmpBuffer, ascend_sim::Lanes::Count(count, isSetMask), site);
}

template <typename T>
void ReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src,
               const LocalTensor<T>& sharedTmpBuffer, ascend_sim::Mask mask, int32_t repeatTime,
               int32_t srcRepStride, ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::ReduceRepeats({"ReduceSum", ReduceType::SUM, dst, src, ReduceOrder::ORDER_ONLY_VALUE},
                            sharedTmpBuffer, {true, mask, repeatTime, 0, 1, srcRepStride}, site);
}

#define ASCEND_SIM_REDUCE_TO_BEST(Name, type)                                                     \
  template <typename T>                                                                           \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src,                                 \
            const LocalTensor<T>& sharedTmpBuffer, int32_t count, bool calIndex = false,          \
            ascend_sim::Site site = ascend_sim::Site()) {                                         \
    const auto order = calIndex ? ReduceOrder::ORDER_VALUE_INDEX : ReduceOrder::ORDER_ONLY_VALUE; \
    ascend_sim::ReduceCount({#Name, ReduceType::type, dst, src, order}, sharedTmpBuffer,          \
                            ascend_sim::Lanes::Count(count), site);                               \
  }                                                                                               \
  template <typename T>                                                                           \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src,                                 \
            const LocalTensor<T>& sharedTmpBuffer, ascend_sim::Mask mask, int32_t repeatTime,     \
            int32_t srcRepStride, bool calIndex = false,                                          \
            ascend_sim::Site site = ascend_sim::Site()) {                                         \
    const auto order = calIndex ? ReduceOrder::ORDER_VALUE_INDEX : ReduceOrder::ORDER_ONLY_VALUE; \
    ascend_sim::ReduceRepeats({#Name, ReduceType::type, dst, src, order}, sharedTmpBuffer,        \
                              {true, mask, repeatTime, 0, 1, srcRepStride}, site);                \
  }
ASCEND_SIM_REDUCE_TO_BEST(ReduceMax, MAX)
ASCEND_SIM_REDUCE_TO_BEST(ReduceMin, MIN)
#undef ASCEND_SIM_REDUCE_TO_BEST

}  // namespace AscendC
