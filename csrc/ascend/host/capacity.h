// What planners need to lay out buffers.
#pragma once

#include <algorithm>

#include "ascend/cube_tiling.h"
#include "core/chips.h"

namespace ascend_ops {

constexpr uint32_t UsableUbBytes(const Architecture& arch) {
  return arch.ub_bytes - kReservedUbBytes;
}

// The platform keeps the last bytes of dav-2201's L1.
constexpr uint32_t kReservedL1Bytes = kFractalBytes;

// Divides L0A, L0B and L0C for tiles of m x n, both multiples of 16. Returns how many blocks of the
// sum one step can take, which is 0 if the tile is too large.
inline int64_t DivideL0(CubeBuffers& buffers, uint32_t m, uint32_t n, const Architecture& arch,
                        uint32_t slots = 2) {
  buffers.l0_slots = slots;
  buffers.l0a_slot_bytes = arch.l0a_bytes / slots / kFractalBytes * kFractalBytes;
  buffers.l0b_slot_bytes = arch.l0b_bytes / slots / kFractalBytes * kFractalBytes;
  buffers.l0c_slot_bytes = m * n * kAccumulatorBytes;
  buffers.l0c_slots = std::min(2u, arch.l0c_bytes / buffers.l0c_slot_bytes);
  if (buffers.l0c_slots == 0) return 0;
  return std::min(buffers.l0a_slot_bytes / m, buffers.l0b_slot_bytes / n) / kBlockBytes;
}

}  // namespace ascend_ops
