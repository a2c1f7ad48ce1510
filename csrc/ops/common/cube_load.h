// From L1 to L0A and L0B. The architectures differ here: L0A is Zz on dav-2201 and Nz on dav-3510.
#pragma once

#include "ops/common/cube_tiling.h"
#include "ops/common/device.h"

namespace ascend_ops::device {

// A window of an image's im2col matrix, to L0A.
template <typename T>
__aicore__ inline void LoadWindow(const AscendC::LocalTensor<T>& left,
                                  const AscendC::LocalTensor<T>& image,
                                  const AscendC::LoadData3DParamsV2<T>& window) {
#if defined(__NPU_ARCH__) && __NPU_ARCH__ == 3510
  AscendC::LoadData3DParamsV2<T> whole_fractals = window;
  whole_fractals.mExtension = RoundUp<kFractalRows>(window.mExtension);
  AscendC::LoadData(left, image, whole_fractals);
#else
  AscendC::LoadData(left, image, window);
#endif
}

// Fractals that already lie in L0B's order: for each block of the sum, `across` of them.
template <typename T>
__aicore__ inline void LoadFractals(const AscendC::LocalTensor<T>& right,
                                    const AscendC::LocalTensor<T>& src, uint32_t across,
                                    uint32_t blocks) {
#if defined(__NPU_ARCH__) && __NPU_ARCH__ == 3510
  AscendC::LoadData2DParamsV2 params;
  params.mStep = across;
  params.kStep = blocks;
  params.srcStride = across;
  params.dstStride = across;
#else
  AscendC::LoadData2DParams params;
  params.srcStride = 1;
  params.repeatTimes = across * blocks;
#endif
  AscendC::LoadData(right, src, params);
}

}  // namespace ascend_ops::device
