// The workspace of a launch. Its first bytes belong to the high-level API, and the rest to the
// user.
#pragma once

#include <cstddef>
#include <cstdint>

uint8_t* GetSysWorkSpacePtr();

namespace AscendC {

inline constexpr size_t RESERVED_WORKSPACE = 16 << 20;

void SetSysWorkspaceForce(uint8_t* workspace);

inline void SetSysWorkspace(uint8_t* workspace) {
  if (!GetSysWorkSpacePtr()) SetSysWorkspaceForce(workspace);
}

// As on a chip, the argument plays no part.
inline uint8_t* GetUserWorkspace(uint8_t* /*workspace*/) {
  return reinterpret_cast<uint8_t*>(reinterpret_cast<uintptr_t>(GetSysWorkSpacePtr()) +
                                    RESERVED_WORKSPACE);
}

}  // namespace AscendC
