// Comparing lanes to bits, and choosing lanes by bits.
#pragma once

#include "ascendc/elementwise.h"

namespace AscendC {

enum class CMPMODE : uint8_t { LT, GT, EQ, LE, GE, NE };

enum class SELMODE : uint8_t {
  VSEL_CMPMASK_SPR,
  VSEL_TENSOR_SCALAR_MODE,
  VSEL_TENSOR_TENSOR_MODE,
};

}  // namespace AscendC

namespace ascend_sim {

// A source that is a tensor, or else a scalar.
struct SecondSource {
  template <typename T>
  SecondSource(const AscendC::LocalTensor<T>& source) : tensor(PointerTo(source)) {}
  template <typename T>
  SecondSource(const T& source) : scalar(BitsOf(source)) {}
  const TensorRef* tensor = nullptr;
  uint64_t scalar = 0;
};

// A null `dst` or `bits` stands for the register.
void CompareLanes(const TensorRef* dst, const TensorRef& src0, SecondSource src1,
                  AscendC::CMPMODE mode, const Lanes& lanes, Site site);
void SelectLanes(const TensorRef& dst, const TensorRef* bits, const TensorRef& src0,
                 SecondSource src1, AscendC::SELMODE mode, const Lanes& lanes, Site site);
void MoveCompareMask(const TensorRef& tensor, bool sets, Site site);
// The register's first bits, which stand for Select's scalar or the address of its bits.
uint32_t CompareMaskWord(Site site);

}  // namespace ascend_sim

namespace AscendC {

#define ASCEND_SIM_COMPARE(Name, Source, Params)                                              \
  template <typename T, typename U>                                                           \
  void Name(const LocalTensor<U>& dst, const LocalTensor<T>& src0, const Source& src1,        \
            CMPMODE cmpMode, uint32_t count, ascend_sim::Site site = ascend_sim::Site()) {    \
    ascend_sim::CompareLanes(ascend_sim::PointerTo(dst), src0, src1, cmpMode,                 \
                             ascend_sim::Lanes::Count(count), site);                          \
  }                                                                                           \
  template <typename T, typename U, bool isSetMask = true>                                    \
  void Name(const LocalTensor<U>& dst, const LocalTensor<T>& src0, const Source& src1,        \
            CMPMODE cmpMode, ascend_sim::Mask mask, uint8_t repeatTime, const Params& params, \
            ascend_sim::Site site = ascend_sim::Site()) {                                     \
    ascend_sim::CompareLanes(ascend_sim::PointerTo(dst), src0, src1, cmpMode,                 \
                             ascend_sim::LanesOf(isSetMask, mask, repeatTime, params), site); \
  }
ASCEND_SIM_COMPARE(Compare, LocalTensor<T>, BinaryRepeatParams)
ASCEND_SIM_COMPARE(Compares, T, UnaryRepeatParams)
ASCEND_SIM_COMPARE(CompareScalar, T, UnaryRepeatParams)
#undef ASCEND_SIM_COMPARE

#define ASCEND_SIM_SELECT(Source)                                                              \
  template <typename T, typename U>                                                            \
  void Select(const LocalTensor<T>& dst, const LocalTensor<U>& selMask,                        \
              const LocalTensor<T>& src0, const Source& src1, SELMODE selMode, uint32_t count, \
              ascend_sim::Site site = ascend_sim::Site()) {                                    \
    ascend_sim::SelectLanes(dst, ascend_sim::PointerTo(selMask), src0, src1, selMode,          \
                            ascend_sim::Lanes::Count(count), site);                            \
  }                                                                                            \
  template <typename T, typename U, bool isSetMask = true>                                     \
  void Select(const LocalTensor<T>& dst, const LocalTensor<U>& selMask,                        \
              const LocalTensor<T>& src0, const Source& src1, SELMODE selMode,                 \
              ascend_sim::Mask mask, uint8_t repeatTime, const BinaryRepeatParams& params,     \
              ascend_sim::Site site = ascend_sim::Site()) {                                    \
    ascend_sim::SelectLanes(dst, ascend_sim::PointerTo(selMask), src0, src1, selMode,          \
                            ascend_sim::LanesOf(true, mask, repeatTime, params), site);        \
  }
ASCEND_SIM_SELECT(LocalTensor<T>)
ASCEND_SIM_SELECT(T)
#undef ASCEND_SIM_SELECT

template <typename T, bool isSetMask = true>
void Compare(const LocalTensor<T>& src0, const LocalTensor<T>& src1, CMPMODE cmpMode,
             ascend_sim::Mask mask, const BinaryRepeatParams& params,
             ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::CompareLanes(nullptr, src0, src1, cmpMode,
                           ascend_sim::LanesOf(isSetMask, mask, 1, params), site);
}

template <typename T>
void GetCmpMask(const LocalTensor<T>& dst, ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::MoveCompareMask(dst, false, site);
}

template <typename T>
void SetCmpMask(const LocalTensor<T>& src, ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::MoveCompareMask(src, true, site);
}

template <typename T, SELMODE selMode>
void Select(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1,
            uint8_t repeatTime, const BinaryRepeatParams& params,
            ascend_sim::Site site = ascend_sim::Site()) {
  using namespace ascend_sim;
  const TensorRef bits{Buffer::UB, DType::kUInt8, false, CompareMaskWord(site)};
  SelectLanes(dst, selMode == SELMODE::VSEL_CMPMASK_SPR ? nullptr : &bits, src0, src1, selMode,
              LanesOf(false, 0, repeatTime, params), site);
}

template <typename T, typename U>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& selMask, const LocalTensor<T>& src0,
            uint8_t repeatTime, const BinaryRepeatParams& params,
            ascend_sim::Site site = ascend_sim::Site()) {
  using namespace ascend_sim;
  SelectLanes(dst, PointerTo(selMask), src0, CompareMaskWord(site),
              SELMODE::VSEL_TENSOR_SCALAR_MODE, LanesOf(false, 0, repeatTime, params), site);
}

}  // namespace AscendC
