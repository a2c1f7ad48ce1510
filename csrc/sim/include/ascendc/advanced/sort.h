// Sorting more than 32 records, and the greatest few of each row.
#pragma once

#include "ascendc/advanced/declare.h"
#include "ascendc/sort.h"
#include "kernel_tiling/kernel_tiling.h"

namespace AscendC {

struct TopKInfo {
  int32_t outter = 1;
  int32_t inner;
  int32_t n;
};

}  // namespace AscendC

namespace ascend_sim {

struct TopKCall {
  const TensorRef &values, &indices, &src;
  const TensorRef *src_indices, *finished;
  int32_t k;
  AscendC::TopKInfo shape;
  bool is_small, takes_largest;
};

void SortAll(const TensorRef& dst, const TensorRef& scores, const TensorRef& indices,
             const TensorRef& work, int32_t repeats, Site site);
void SplitRecords(const TensorRef& scores, const TensorRef& indices, const TensorRef& records,
                  int32_t repeats, Site site);
void TopOfRows(const TopKCall& op, const TensorRef* work, Site site);

}  // namespace ascend_sim

namespace AscendC {

// Only older chips need the scores in another form.
template <typename T>
void Concat(LocalTensor<T>& concat, const LocalTensor<T>& src, const LocalTensor<T>& /* tmp */,
            int32_t /* repeatTime */) {
  concat = src;
}

template <typename T, bool isFullSort>
void Sort(const LocalTensor<T>& dst, const LocalTensor<T>& concat,
          const LocalTensor<uint32_t>& index, LocalTensor<T>& tmp, const int32_t repeatTime,
          ASCEND_SIM_SITE) {
  if (!isFullSort) return Sort32(dst, concat, index, repeatTime, site);
  ascend_sim::SortAll(dst, concat, index, tmp, repeatTime, site);
}

template <typename T>
void Extract(const LocalTensor<T>& dstValue, const LocalTensor<uint32_t>& dstIndex,
             const LocalTensor<T>& sorted, const int32_t repeatTime, ASCEND_SIM_SITE) {
  ascend_sim::SplitRecords(dstValue, dstIndex, sorted, repeatTime, site);
}

ASCEND_SIM_WITH_WORK(
    (typename T, bool isInitIndex = false, bool isHasfinish = false, bool isReuseSrc = false,
     TopKMode mode = TopKMode::TOPK_NORMAL),
    TopK,
    (const LocalTensor<T>& dstValue, const LocalTensor<int32_t>& dstIndex,
     const LocalTensor<T>& src, const LocalTensor<int32_t>& srcIndex,
     const LocalTensor<bool>& finish),
    (const int32_t k, const TopkTiling&, const TopKInfo& info, const bool isLargest = true, ),
    TopOfRows({dstValue, dstIndex, src, isInitIndex ? PointerTo(srcIndex) : nullptr,
               isHasfinish ? PointerTo(finish) : nullptr, k, info, mode == TopKMode::TOPK_NSMALL,
               isLargest},
              work, site))

}  // namespace AscendC
