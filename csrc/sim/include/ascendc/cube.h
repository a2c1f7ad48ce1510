// Mmad and its modes.
#pragma once

#include "ascendc/tensor.h"

namespace ascend_sim {

// The fields of MmadParams that every architecture has.
struct MmadFields {
  uint16_t m = 0;
  uint16_t n = 0;
  uint16_t k = 0;
  bool isBias = false;
  uint8_t unitFlag = 0;
  bool cmatrixSource = false;
  bool cmatrixInitVal = true;
  bool kDirectionAlign = false;
};

}  // namespace ascend_sim

namespace AscendC {

struct MmadParams : ascend_sim::MmadFields {
  MmadParams() {}
  MmadParams(uint16_t m, uint16_t n, uint16_t k, uint8_t unitFlag, bool cmatrixSource,
             bool cmatrixInitVal)
      : MmadFields{m, n, k, false, unitFlag, cmatrixSource, cmatrixInitVal} {}
  MmadParams(uint16_t m, uint16_t n, uint16_t k, bool isBias, int32_t, bool, bool, bool)
      : MmadFields{m, n, k, isBias} {}
#if __NPU_ARCH__ == 3510
  bool disableGemv = false;
#endif
};

enum class HF32Mode { ENABLE, DISABLE };
enum class HF32TransMode { NEAREST_ZERO, NEAREST_EVEN };

}  // namespace AscendC

namespace ascend_sim {

enum class MmadForm { kPlain, kWithoutGemv, kSparse };

void MultiplyMatrices(const TensorRef& c, const TensorRef& a, const TensorRef& b,
                      const TensorRef* bias, const MmadFields& params, MmadForm form, Site site);

inline MmadForm FormOf([[maybe_unused]] const AscendC::MmadParams& params) {
#if __NPU_ARCH__ == 3510
  return params.disableGemv ? MmadForm::kWithoutGemv : MmadForm::kPlain;
#else
  return MmadForm::kPlain;
#endif
}

}  // namespace ascend_sim

namespace AscendC {

void SetHF32Mode(bool hf32Mode, ascend_sim::Site site = ascend_sim::Site());
void SetHF32TransMode(bool hf32TransMode, ascend_sim::Site site = ascend_sim::Site());

inline void SetHF32Mode(HF32Mode mode, ascend_sim::Site site = ascend_sim::Site()) {
  SetHF32Mode(mode == HF32Mode::ENABLE, site);
}

inline void SetHF32TransMode(HF32TransMode mode, ascend_sim::Site site = ascend_sim::Site()) {
  SetHF32TransMode(mode == HF32TransMode::NEAREST_ZERO, site);
}

// The order in which Mmad visits fractals changes no result.
inline void SetMMLayoutTransform(bool) {}
inline void SetMMRowMajor() {}
inline void SetMMColumnMajor() {}

template <typename T, typename U, typename S>
void Mmad(const LocalTensor<T>& dst, const LocalTensor<U>& fm, const LocalTensor<S>& filter,
          const MmadParams& params, ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::MultiplyMatrices(dst, fm, filter, nullptr, params, ascend_sim::FormOf(params), site);
}

template <typename T, typename U, typename S, typename V>
void Mmad(const LocalTensor<T>& dst, const LocalTensor<U>& fm, const LocalTensor<S>& filter,
          const LocalTensor<V>& bias, const MmadParams& params,
          ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::MultiplyMatrices(dst, fm, filter, ascend_sim::PointerTo(bias), params,
                               ascend_sim::FormOf(params), site);
}

template <typename T = int32_t, typename U = int8_t>
void MmadWithSparse(const LocalTensor<int32_t>& dst, const LocalTensor<int8_t>& fm,
                    const LocalTensor<int8_t>& filter, const MmadParams& params,
                    ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::MultiplyMatrices(dst, fm, filter, nullptr, params, ascend_sim::MmadForm::kSparse,
                               site);
}

}  // namespace AscendC
