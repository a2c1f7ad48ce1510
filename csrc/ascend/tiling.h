// Plain types and hardware units that planners and kernels share.
#pragma once

#include <cstdint>

#include "core/activation.h"
#include "core/dtype.h"

namespace ascend_ops {

// The unit of on-chip addresses and of most copy lengths.
constexpr uint32_t kBlockBytes = 32;
// One repeat of a vector instruction.
constexpr uint32_t kRepeatBytes = 256;
constexpr uint32_t kRepeatFloats = kRepeatBytes / sizeof(float);
// What an activation or a scale may use beyond its values.
constexpr uint32_t kActivationRoomBytes = kRepeatBytes;
// Repeat counts and repeat strides are 8-bit fields.
constexpr uint32_t kMaxRepeats = 255;
// The most rows in one strided copy.
constexpr uint32_t kMaxCopyRows = 4095;
// Each slot of a buffer takes an event id, and a kernel may use this many.
constexpr uint32_t kMaxSlots = 6;
// The top of UB belongs to Ascend C.
constexpr uint32_t kReservedUbBytes = 8 * 1024;

// L2 serves GM in lines of this size.
constexpr uint32_t kL2LineBytes = 512;

constexpr uint32_t kMaxGridRank = 12;
constexpr uint32_t kMaxGridTensors = 3;

// Tiles that cover planes of rows x cols, as a loop nest: the planes' own loops, then tile rows,
// then tile columns. Each core takes a consecutive share.
struct TileGrid {
  int64_t counts[kMaxGridRank];
  int64_t step_bytes[kMaxGridTensors][kMaxGridRank];
  int64_t tiles;
  int64_t rows;
  int64_t cols;
  uint32_t tile_rows;
  uint32_t tile_cols;
  uint32_t rank;
  uint32_t down_first;  // 1 if the last two loops have changed places
  uint32_t cores;
};

}  // namespace ascend_ops
