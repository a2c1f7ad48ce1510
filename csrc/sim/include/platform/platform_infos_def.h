// What a tiling context knows of the chip. Most code reads it through PlatformAscendC.
#pragma once

#include <cstdint>

namespace fe {

enum class LocalMemType { L0_A, L0_B, L0_C, L1, L2, UB };

class PlatFormInfos {
 public:
  uint32_t GetCoreNum() const;
  void GetLocalMemSize(const LocalMemType& mem_type, uint64_t& size) const;
};

}  // namespace fe
