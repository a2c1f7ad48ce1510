#pragma once

#include "ops/common/tiling.h"

namespace ascend_ops {

// A plane's columns are neighbours in the source. What happens to a tile in UB:
enum class CopyMode : uint32_t {
  kRows,       // nothing: the columns are neighbours in the destination too
  kTranspose,  // TransDataTo5HD: the rows are neighbours in the destination
};

struct StridedCopyTiling {
  static constexpr uint32_t kSrc = 0;  // the grid's tensors
  static constexpr uint32_t kDst = 1;

  TileGrid grid;
  int64_t src_pitch_bytes;  // between rows; 0 for an expanded tensor
  int64_t dst_pitch_bytes;  // between rows in kRows, otherwise between columns
  CopyMode mode;
  uint32_t elem_bytes;
  uint32_t slot_bytes;
  uint32_t in_pitch_bytes;
  uint32_t out_pitch_bytes;
};

void LaunchStridedCopy(const StridedCopyTiling& tiling, uint8_t* src, uint8_t* dst, void* stream);

}  // namespace ascend_ops
