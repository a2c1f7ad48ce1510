// Broadcasting, padding, counting, and choosing elements by a mask of bytes.
#pragma once

#include "ascendc/advanced/declare.h"
#include "kernel_tiling/kernel_tiling.h"

namespace AscendC {

struct PadParams {
  PadParams(uint16_t leftPad = 0, uint16_t rightPad = 0, int32_t padValue = 0)
      : leftPad(leftPad), rightPad(rightPad), padValue(padValue) {}
  uint16_t leftPad, rightPad;
  int32_t padValue;
};

struct UnPadParams {
  UnPadParams(uint16_t leftPad = 0, uint16_t rightPad = 0) : leftPad(leftPad), rightPad(rightPad) {}
  uint16_t leftPad, rightPad;
};

struct SelectWithBytesMaskShapeInfo {
  uint32_t firstAxis = 0, srcLastAxis = 0, maskLastAxis = 0;
};

struct DropOutShapeInfo : SelectWithBytesMaskShapeInfo {};

inline constexpr uint32_t DROPOUT_MODE_BYTE_MISALIGN = 1, DROPOUT_MODE_BYTE_ALIGN = 2,
                          DROPOUT_MODE_BIT_ALIGN = 3, DROPOUT_MODE_BIT_MISALIGN = 4;

}  // namespace AscendC

namespace ascend_sim {

struct MaskedRows {
  const TensorRef &dst, &src, &mask;
  AscendC::SelectWithBytesMaskShapeInfo shape;
};

void BroadcastAxis(const TensorRef& dst, const TensorRef& src, const uint32_t* dst_shape,
                   const uint32_t* src_shape, int rank, int axis, const TensorRef* work, Site site);
void PadRows(const TensorRef& dst, const TensorRef& src, AscendC::PadParams params,
             const PadTiling& tiling, const TensorRef* work, Site site);
void TrimRows(const TensorRef& dst, const TensorRef& src, AscendC::UnPadParams params,
              const UnPadTiling& tiling, const TensorRef* work, Site site);
void CountFrom(const TensorRef& dst, double first, double step, int32_t count, Site site);
void SelectByBytes(const MaskedRows& op, double scalar, bool set_takes_scalar, bool reuses_mask,
                   const TensorRef* work, Site site);
void DropElements(MaskedRows op, float kept_share, uint32_t mode, const TensorRef* work, Site site);

}  // namespace ascend_sim

namespace AscendC {

// Of two names for one call, the second is the older.
#define ASCEND_SIM_BROADCAST(Name)                                                              \
  template <typename T, int32_t dim, int32_t axis, bool isReuseSource = false>                  \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t dstShape[dim], \
            const uint32_t srcShape[dim], const LocalTensor<uint8_t>& sharedTmpBuffer,          \
            ASCEND_SIM_SITE) {                                                                  \
    ascend_sim::BroadcastAxis(dst, src, dstShape, srcShape, dim, axis,                          \
                              ascend_sim::PointerTo(sharedTmpBuffer), site);                    \
  }                                                                                             \
  template <typename T, int32_t dim, int32_t axis, bool isReuseSource = false>                  \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t dstShape[dim], \
            const uint32_t srcShape[dim], ASCEND_SIM_SITE) {                                    \
    ascend_sim::BroadcastAxis(dst, src, dstShape, srcShape, dim, axis, nullptr, site);          \
  }
ASCEND_SIM_BROADCAST(Broadcast)
ASCEND_SIM_BROADCAST(BroadCast)
#undef ASCEND_SIM_BROADCAST

#define ASCEND_SIM_ARANGE(Name)                                                                    \
  template <typename T>                                                                            \
  void Name(const LocalTensor<T>& dst, const T firstValue, const T diffValue, const int32_t count, \
            ASCEND_SIM_SITE) {                                                                     \
    ascend_sim::CountFrom(dst, firstValue, diffValue, count, site);                                \
  }
ASCEND_SIM_ARANGE(Arange)
ASCEND_SIM_ARANGE(ArithProgression)
#undef ASCEND_SIM_ARANGE

// A byte of 0 chooses src0.
#define ASCEND_SIM_SELECT(Name, parameters, set_takes_scalar)                                      \
  template <typename T, typename U, bool isReuseMask = true>                                       \
  void Name(const LocalTensor<T>& dst, ASCEND_SIM_UNPACK parameters, const LocalTensor<U>& mask,   \
            const LocalTensor<uint8_t>& sharedTmpBuffer, const SelectWithBytesMaskShapeInfo& info, \
            ASCEND_SIM_SITE) {                                                                     \
    ascend_sim::SelectByBytes({dst, src, mask, info}, scalar, set_takes_scalar, isReuseMask,       \
                              ascend_sim::PointerTo(sharedTmpBuffer), site);                       \
  }
ASCEND_SIM_SELECT(Select, (const LocalTensor<T>& src, T scalar), true)
ASCEND_SIM_SELECT(Select, (T scalar, const LocalTensor<T>& src), false)
ASCEND_SIM_SELECT(SelectWithBytesMask, (const LocalTensor<T>& src, T scalar), true)
ASCEND_SIM_SELECT(SelectWithBytesMask, (T scalar, const LocalTensor<T>& src), false)
#undef ASCEND_SIM_SELECT

ASCEND_SIM_WITH_WORK((typename T, bool isInitBitMode = false, uint32_t dropOutMode = 0), DropOut,
                     (const LocalTensor<T>& dst, const LocalTensor<T>& src,
                      const LocalTensor<uint8_t>& mask),
                     (const float keepProb, const DropOutShapeInfo& info, ),
                     DropElements({dst, src, mask, info}, keepProb, dropOutMode, work, site))

ASCEND_SIM_WITH_WORK((typename T), Pad,
                     (const LocalTensor<T>& dst, const LocalTensor<T>& src, PadParams& params),
                     (const PadTiling& tiling, ), PadRows(dst, src, params, tiling, work, site))

ASCEND_SIM_WITH_WORK((typename T), UnPad,
                     (const LocalTensor<T>& dst, const LocalTensor<T>& src, UnPadParams& params),
                     (const UnPadTiling& tiling, ), TrimRows(dst, src, params, tiling, work, site))

}  // namespace AscendC
