// How a planner divides a cube core's buffers for the pipeline of cube_pipeline.h.
#pragma once

#include "ascend/tiling.h"

namespace ascend_ops {

// The cube works on fractals of 16 rows by one block.
constexpr uint32_t kFractalRows = 16;
constexpr uint32_t kFractalBytes = kFractalRows * kBlockBytes;
// Every Accumulator of cube_pipeline.h has this size, so no planner needs to know its type.
constexpr uint32_t kAccumulatorBytes = 4;
// The hardware orders Mmads into one tile by itself only if it has this many fractals.
constexpr uint32_t kSelfOrderedFractals = 10;
// Nd2Nz's limits on its strides in GM, and on those in L1.
constexpr int64_t kMaxNdPitchElems = 65535;
constexpr uint32_t kMaxNzPitch = 16384;
// In each cube core's ring in GM: hand_over.h.
constexpr uint32_t kRingSlots = 2;

struct CubeBuffers {
  uint32_t l1_slots;  // 2 to kMaxSlots. The operator places them
  uint32_t l0_slots;  // of L0A and of L0B: 2 or 3
  uint32_t l0a_slot_bytes;
  uint32_t l0b_slot_bytes;
  uint32_t l0c_slots;  // 1 or 2
  uint32_t l0c_slot_bytes;
  uint32_t step_elems;  // of the sum, in one Mmad
};

}  // namespace ascend_ops
