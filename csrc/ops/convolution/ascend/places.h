// A place is one position in a pool's window. Kernels take one place of many windows at once.
#pragma once

#include "ascend/device/device.h"

namespace ascend_ops::device {

// Of some windows along one direction, those whose pixel at a place is one of `pixels`. That of the
// first window is at `offset`.
struct WindowRange {
  __aicore__ inline WindowRange(int32_t windows, int32_t stride, int32_t offset, int32_t pixels)
      : begin(0), end(windows) {
    while (begin < end && begin * stride + offset < 0) ++begin;
    while (begin < end && (end - 1) * stride + offset >= pixels) --end;
  }

  __aicore__ inline int32_t Count() const { return end - begin; }

  int32_t begin;
  int32_t end;
};

// Within UB. Pixels are whole blocks.
__aicore__ inline void CopyPixels(const Ub& dst, uint32_t dst_pitch_bytes, const Ub& src,
                                  uint32_t src_pitch_bytes, uint32_t pixels, uint32_t pixel_bytes) {
  const uint16_t src_gap_blocks = (src_pitch_bytes - pixel_bytes) / kBlockBytes;
  const uint16_t dst_gap_blocks = (dst_pitch_bytes - pixel_bytes) / kBlockBytes;
  const bool is_one_run = pixels == 1 || (src_gap_blocks == 0 && dst_gap_blocks == 0);
  const uint32_t blocks = pixel_bytes / kBlockBytes;
  AscendC::DataCopy(As<uint32_t>(dst), As<uint32_t>(src),
                    is_one_run
                        ? AscendC::DataCopyParams(1, pixels * blocks, 0, 0)
                        : AscendC::DataCopyParams(pixels, blocks, src_gap_blocks, dst_gap_blocks));
}

}  // namespace ascend_ops::device
