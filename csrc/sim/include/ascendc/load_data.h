// Filling L1, L0A and L0B for the cube.
#pragma once

#include "ascendc/tensor.h"

namespace AscendC {

template <typename T>
struct InitConstValueParams {
  InitConstValueParams() {}
  InitConstValueParams(uint16_t repeatTimes, uint16_t blockNum, uint16_t dstGap, T initValue)
      : repeatTimes(repeatTimes), blockNum(blockNum), dstGap(dstGap), initValue(initValue) {}
  uint16_t repeatTimes = 0;
  uint16_t blockNum = 0;
  uint16_t dstGap = 0;
  T initValue = 0;
};

struct LoadData2DParams {
  LoadData2DParams() {}
  LoadData2DParams(uint16_t startIndex, uint8_t repeatTimes, uint16_t srcStride, uint8_t sid,
                   uint16_t dstGap, bool ifTranspose, uint8_t addrMode)
      : startIndex(startIndex),
        repeatTimes(repeatTimes),
        srcStride(srcStride),
        sid(sid),
        dstGap(dstGap),
        ifTranspose(ifTranspose),
        addrMode(addrMode) {}
  uint16_t startIndex = 0;
  uint8_t repeatTimes = 0;
  uint16_t srcStride = 0;
  uint8_t sid = 0;
  uint16_t dstGap = 0;
  bool ifTranspose = false;
  uint8_t addrMode = 0;
};
using LoadData2dParams = LoadData2DParams;

struct LoadData2DParamsV2 {
  LoadData2DParamsV2() {}
  LoadData2DParamsV2(uint32_t mStartPosition, uint32_t kStartPosition, uint16_t mStep,
                     uint16_t kStep, int32_t srcStride, uint16_t dstStride, bool ifTranspose,
                     uint8_t sid)
      : mStartPosition(mStartPosition),
        kStartPosition(kStartPosition),
        mStep(mStep),
        kStep(kStep),
        srcStride(srcStride),
        dstStride(dstStride),
        ifTranspose(ifTranspose),
        sid(sid) {}
  uint32_t mStartPosition = 0;
  uint32_t kStartPosition = 0;
  uint16_t mStep = 0;
  uint16_t kStep = 0;
  int32_t srcStride = 0;
  uint16_t dstStride = 0;
  bool ifTranspose = false;
  uint8_t sid = 0;
};

struct LoadData2dTransposeParams {
  LoadData2dTransposeParams() {}
  LoadData2dTransposeParams(uint16_t startIndex, uint8_t repeatTimes, uint16_t srcStride,
                            uint16_t dstGap, uint16_t dstFracGap, uint8_t addrMode = 0)
      : startIndex(startIndex),
        repeatTimes(repeatTimes),
        srcStride(srcStride),
        dstGap(dstGap),
        dstFracGap(dstFracGap),
        addrMode(addrMode) {}
  uint16_t startIndex = 0;
  uint8_t repeatTimes = 0;
  uint16_t srcStride = 0;
  uint16_t dstGap = 0;
  uint16_t dstFracGap = 0;
  uint8_t addrMode = 0;
};

struct IsResetLoad3dConfig {
  constexpr IsResetLoad3dConfig(bool isSetFMatrix, bool isSetPadding)
      : isSetFMatrix(isSetFMatrix), isSetPadding(isSetPadding) {}
  bool isSetFMatrix;
  bool isSetPadding;
};
inline constexpr IsResetLoad3dConfig IS_RESER_LOAD3D_DEFAULT_CONFIG = {true, true};

struct LoadDataRepeatParam {
  LoadDataRepeatParam() {}
  LoadDataRepeatParam(uint16_t repeatStride, uint8_t repeatTime, uint8_t repeatMode)
      : repeatStride(repeatStride), repeatTime(repeatTime), repeatMode(repeatMode) {}
  uint16_t repeatStride = 0;
  uint8_t repeatTime = 1;
  uint8_t repeatMode = 0;
};

struct LoadDataRepeatParamWithStride : LoadDataRepeatParam {
  LoadDataRepeatParamWithStride() {}
  LoadDataRepeatParamWithStride(uint16_t repeatStride, uint8_t repeatTime, uint8_t repeatMode,
                                uint16_t dstStride)
      : LoadDataRepeatParam(repeatStride, repeatTime, repeatMode), dstStride(dstStride) {}
  uint16_t dstStride = 0;
};

// LoadData3DParamsV2's window and filter in two words. SetFmatrix gives the rest.
struct LoadData3DParamsV2Pro {
  LoadData3DParamsV2Pro() {}
  LoadData3DParamsV2Pro(uint16_t channelSize, bool enTranspose, bool enSmallK, bool filterSizeW,
                        bool filterSizeH, bool fMatrixCtrl, uint64_t extConfig,
                        uint64_t filterConfig)
      : channelSize(channelSize),
        enTranspose(enTranspose),
        enSmallK(enSmallK),
        filterSizeW(filterSizeW),
        filterSizeH(filterSizeH),
        fMatrixCtrl(fMatrixCtrl),
        extConfig(extConfig),
        filterConfig(filterConfig) {}
  uint16_t channelSize = 0;
  bool enTranspose = false;
  bool enSmallK = false;
  bool filterSizeW = false;
  bool filterSizeH = false;
  bool fMatrixCtrl = false;
  uint64_t extConfig = 0;
  uint64_t filterConfig = 0x010101010101;
};

inline constexpr uint8_t PAD_SIZE = 4;

enum class FmatrixMode : uint8_t { FMATRIX_LEFT, FMATRIX_RIGHT };

}  // namespace AscendC

namespace ascend_sim {

// LoadData3DParamsV2 without its one typed field.
struct Load3dParams {
  uint8_t padList[4] = {};  // left, right, top, bottom
  uint16_t l1H = 0;
  uint16_t l1W = 0;
  uint16_t channelSize = 0;
  uint16_t kExtension = 0;
  uint16_t mExtension = 0;
  uint16_t kStartPt = 0;
  uint16_t mStartPt = 0;
  uint8_t strideW = 1;
  uint8_t strideH = 1;
  uint8_t filterW = 1;
  uint8_t filterH = 1;
  uint8_t dilationFilterW = 1;
  uint8_t dilationFilterH = 1;
  bool enTranspose = false;
  bool enSmallK = false;
  bool filterSizeW = false;
  bool filterSizeH = false;
  bool fMatrixCtrl = false;
};

void FillBuffer(const char* name, const TensorRef& dst,
                const AscendC::InitConstValueParams<uint64_t>& params, Site site);
void Load2d(const TensorRef& dst, const TensorRef& src, const AscendC::LoadData2DParams& params,
            Site site);
void LoadTile(const TensorRef& dst, const TensorRef& src, const AscendC::LoadData2DParamsV2& params,
              Site site);
void LoadSparse(const TensorRef& dst, const TensorRef& src, const TensorRef& indices,
                const AscendC::LoadData2DParams& params, Site site);
void LoadSquares(const TensorRef& dst, const TensorRef& src,
                 const AscendC::LoadData2dTransposeParams& params, Site site);
void Load3d(const TensorRef& dst, const TensorRef& src, Load3dParams params, bool sets_feature_map,
            bool is_strided, Site site);
void Load3d(const TensorRef& dst, const TensorRef& src,
            const AscendC::LoadData3DParamsV2Pro& params, Site site);
void SetLoadPadding(uint64_t bits, Site site);

}  // namespace ascend_sim

namespace AscendC {

void SetLoadDataRepeat(const LoadDataRepeatParam& params,
                       ascend_sim::Site site = ascend_sim::Site());
void SetLoadDataRepeatWithStride(const LoadDataRepeatParamWithStride& params,
                                 ascend_sim::Site site = ascend_sim::Site());
void SetLoadDataBoundary(uint32_t boundaryValue, ascend_sim::Site site = ascend_sim::Site());
void SetFmatrix(uint16_t l1H, uint16_t l1W, const uint8_t padList[4],
                const FmatrixMode& fmatrixMode, ascend_sim::Site site = ascend_sim::Site());

template <typename T>
struct LoadData3DParamsV2 : ascend_sim::Load3dParams {
  LoadData3DParamsV2() {}
  LoadData3DParamsV2(const uint8_t pads[4], uint16_t l1H, uint16_t l1W, uint16_t channelSize,
                     uint16_t kExtension, uint16_t mExtension, uint16_t kStartPt, uint16_t mStartPt,
                     uint8_t strideW, uint8_t strideH, uint8_t filterW, uint8_t filterH,
                     uint8_t dilationFilterW, uint8_t dilationFilterH, bool enTranspose,
                     bool enSmallK, T padValue, bool filterSizeW = false, bool filterSizeH = false,
                     bool fMatrixCtrl = false)
      // clang-format off
      : Load3dParams{{pads[0], pads[1], pads[2], pads[3]}, l1H, l1W, channelSize, kExtension,
                     mExtension, kStartPt, mStartPt, strideW, strideH, filterW, filterH,
                     dilationFilterW, dilationFilterH, enTranspose, enSmallK, filterSizeW,
                     filterSizeH, fMatrixCtrl},
        // clang-format on
        padValue(padValue) {}
  T padValue = 0;
};

template <typename T>
void Fill(const LocalTensor<T>& dst, const InitConstValueParams<PrimT<T>>& params,
          ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::FillBuffer(
      "Fill", dst,
      {params.repeatTimes, params.blockNum, params.dstGap, ascend_sim::BitsOf(params.initValue)},
      site);
}

template <typename T>
void InitConstValue(const LocalTensor<T>& dst, const InitConstValueParams<PrimT<T>>& params,
                    ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::FillBuffer(
      "InitConstValue", dst,
      {params.repeatTimes, params.blockNum, params.dstGap, ascend_sim::BitsOf(params.initValue)},
      site);
}

template <typename T>
void SetLoadDataPaddingValue(const T padValue, ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::SetLoadPadding(ascend_sim::BitsOf(padValue), site);
}

#define ASCEND_SIM_LOAD_2D(Source, Params, Load)                                       \
  template <typename T>                                                                \
  void LoadData(const LocalTensor<T>& dst, const Source<T>& src, const Params& params, \
                ascend_sim::Site site = ascend_sim::Site()) {                          \
    ascend_sim::Load(dst, src, params, site);                                          \
  }
ASCEND_SIM_LOAD_2D(LocalTensor, LoadData2DParams, Load2d)
ASCEND_SIM_LOAD_2D(GlobalTensor, LoadData2DParams, Load2d)
ASCEND_SIM_LOAD_2D(LocalTensor, LoadData2DParamsV2, LoadTile)
ASCEND_SIM_LOAD_2D(GlobalTensor, LoadData2DParamsV2, LoadTile)
ASCEND_SIM_LOAD_2D(LocalTensor, LoadData3DParamsV2Pro, Load3d)
#undef ASCEND_SIM_LOAD_2D

#define ASCEND_SIM_LOAD_3D(Name, is_strided)                                                   \
  template <typename T, const IsResetLoad3dConfig& config = IS_RESER_LOAD3D_DEFAULT_CONFIG>    \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src,                              \
            const LoadData3DParamsV2<T>& params, ascend_sim::Site site = ascend_sim::Site()) { \
    if (config.isSetPadding) SetLoadDataPaddingValue(params.padValue, site);                   \
    ascend_sim::Load3d(dst, src, params, config.isSetFMatrix, is_strided, site);               \
  }
ASCEND_SIM_LOAD_3D(LoadData, false)
ASCEND_SIM_LOAD_3D(LoadDataWithStride, true)
#undef ASCEND_SIM_LOAD_3D

template <typename T = int8_t, typename U = uint8_t>
void LoadDataWithSparse(const LocalTensor<int8_t>& dst, const LocalTensor<int8_t>& src,
                        const LocalTensor<uint8_t>& idx, const LoadData2DParams& params,
                        ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::LoadSparse(dst, src, idx, params, site);
}

template <typename T>
void LoadDataWithTranspose(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                           const LoadData2dTransposeParams& params,
                           ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::LoadSquares(dst, src, params, site);
}

}  // namespace AscendC
