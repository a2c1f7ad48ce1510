// To L1, and on to L0A and L0B. The architectures differ here: L0A is Zz on dav-2201 and Nz on
// dav-3510.
#pragma once

#include "ascend/cube_tiling.h"
#include "ascend/device/device.h"

namespace ascend_ops::device {

// Rows of GM, to lie without gaps in L1. All sizes are in blocks.
template <typename T>
__aicore__ inline void CopyBlocksToL1(const AscendC::LocalTensor<T>& dst,
                                      const AscendC::GlobalTensor<T>& src, uint32_t rows,
                                      uint32_t length, int64_t pitch) {
  constexpr uint32_t kBlockElems = kBlockBytes / sizeof(T);
  const int64_t gap = pitch - length;
  if (gap == 0) {
    AscendC::DataCopy(dst, src, AscendC::DataCopyParams(1, rows * length, 0, 0));
    return;
  }
  const uint32_t at_once = gap <= 0xffff ? kMaxCopyRows : 1;
  for (uint32_t row = 0; row < rows; row += at_once) {
    AscendC::DataCopy(
        dst[row * length * kBlockElems], src[row * pitch * kBlockElems],
        AscendC::DataCopyParams(Least(at_once, rows - row), length, at_once > 1 ? gap : 0, 0));
  }
}

// A window of an image's im2col matrix, to L0A.
template <typename T>
__aicore__ inline void LoadWindow(const AscendC::LocalTensor<T>& left,
                                  const AscendC::LocalTensor<T>& image,
                                  const AscendC::LoadData3DParamsV2<T>& window) {
#if ASCEND_OPS_DAV3510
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
#if ASCEND_OPS_DAV3510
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

// A matrix as Nd2Nz leaves it in L1: strips one block wide, with the rows padded to 16. The loads
// below take k of its rows or columns, from a multiple of 16 on, as one step of the sum.
template <typename T>
struct NzMatrix {
  static constexpr uint32_t kBlockElems = kBlockBytes / sizeof(T);

  __aicore__ inline AscendC::LocalTensor<T> FromColumn(uint32_t col) const {
    return data[col * RoundUp<kFractalRows>(rows)];
  }

  // To Load3D it is an image of one row, with a channel for each column, under a 1 x 1 filter.
  __aicore__ inline AscendC::LoadData3DParamsV2<T> AsImage(uint32_t channels) const {
    AscendC::LoadData3DParamsV2<T> window;
    window.l1H = 1;
    window.l1W = RoundUp<kFractalRows>(rows);
    window.mExtension = window.l1W;
    window.channelSize = RoundUp<kBlockElems>(channels);
    window.kExtension = window.channelSize;
    return window;
  }

  AscendC::LocalTensor<T> data;
  uint32_t rows;
  uint32_t cols;
};

// Fills some of its rows from GM.
template <typename T>
__aicore__ inline void CopyRowsToL1(const NzMatrix<T>& dst, uint32_t first_row, uint32_t rows,
                                    const AscendC::GlobalTensor<T>& src, int64_t pitch_elems) {
  const bool pitch_fits = pitch_elems > 0 && pitch_elems <= kMaxNdPitchElems;
  AscendC::Nd2NzParams params;
  params.ndNum = 1;
  params.nValue = pitch_fits ? rows : 1;
  params.dValue = dst.cols;
  params.srcDValue = pitch_fits ? pitch_elems : dst.cols;
  params.dstNzC0Stride = RoundUp<kFractalRows>(dst.rows);
  params.dstNzNStride = 1;
  for (uint32_t row = 0; row < rows; row += params.nValue) {
    AscendC::DataCopy(dst.data[(first_row + row) * NzMatrix<T>::kBlockElems],
                      src[row * pitch_elems], params);
  }
}

template <typename T>
__aicore__ inline void LoadColumnsRight(const AscendC::LocalTensor<T>& right,
                                        const NzMatrix<T>& src, uint32_t first_k, uint32_t k) {
  LoadFractals(right, src.FromColumn(first_k), CountOf<kFractalRows>(src.rows),
               CountOf<NzMatrix<T>::kBlockElems>(k));
}

template <typename T>
__aicore__ inline void LoadColumnsLeft(const AscendC::LocalTensor<T>& left, const NzMatrix<T>& src,
                                       uint32_t first_k, uint32_t k) {
#if ASCEND_OPS_DAV3510
  LoadColumnsRight(left, src, first_k, k);
#else
  AscendC::LoadData(left, src.FromColumn(first_k), src.AsImage(k));
#endif
}

// To L0A or L0B. In L1 the matrix must have room for a whole 16 columns.
template <typename T>
__aicore__ inline void LoadRowsTransposed(const AscendC::LocalTensor<T>& dst,
                                          const NzMatrix<T>& src, uint32_t first_k, uint32_t k) {
  static_assert(sizeof(T) > 1, "bytes transpose in squares of 32, which these strides ignore");
#if ASCEND_OPS_DAV3510
  AscendC::LoadData2DParamsV2 params;
  params.mStartPosition = first_k / kFractalRows;
  params.mStep = CountOf<kFractalRows>(k);
  params.kStep = RoundUp<kFractalRows>(src.cols) / NzMatrix<T>::kBlockElems;
  params.srcStride = CountOf<kFractalRows>(src.rows);
  params.dstStride = CountOf<kFractalRows>(src.cols);
  params.ifTranspose = true;
#else
  AscendC::LoadData3DParamsV2<T> params = src.AsImage(src.cols);
  params.mStartPt = first_k;
  params.mExtension = RoundUp<kFractalRows>(k);
  params.enTranspose = true;
#endif
  AscendC::LoadData(dst, src.data, params);
}

// Whether LoadRowsTransposed leaves L0A as CubeStage::left_is_padded describes.
template <typename T>
__aicore__ inline bool TransposingPadsLeft() {
#if ASCEND_OPS_DAV3510
  return false;
#else
  return sizeof(T) == sizeof(float);
#endif
}

}  // namespace ascend_ops::device
