// The chip's cores and capacities, for a program's host side.
#pragma once

#include <cstdint>

#include "platform/platform_infos_def.h"
#include "platform/soc_spec.h"

// Host code says `using namespace AscendC` with no header of that namespace.
namespace AscendC {}

namespace platform_ascendc {

enum class CoreMemType { L0_A, L0_B, L0_C, L1, L2, UB, BT = 8 };
enum class ReservedSize { RESERVED_SIZE_8K, RESERVED_SIZE_16K, RESERVED_SIZE_32K };

enum class SocVersion {
  ASCEND910,
  ASCEND910B,  // all of A2 and A3
  ASCEND310P,
  ASCEND310B,
  ASCEND950,
  ASCEND910_95 = ASCEND950,
  ASCEND910_55,
  AS31XM1,
  ASCEND031,
  ASCEND035,
  ASCEND310,
  ASCEND610,
  ASCEND610Lite,
  ASCEND910_93,
  BS9SX1A,
  BS9SX2A,
  HI3796CV300CS,
  HI3796CV300ES,
  MC61AM21A,
  MC62,
  SD3403,
  KIRINX90,
  KIRIN9030,
  MC32DM11A,
  ASCEND350,
  RESERVED_VERSION = 99999,
};

class PlatformAscendC {
 public:
  explicit PlatformAscendC(fe::PlatFormInfos*) {}

  uint32_t GetCoreNumAic() const;
  uint32_t GetCoreNumAiv() const;
  uint32_t GetCoreNum() const { return GetCoreNumAiv(); }
  uint32_t GetCoreNumVector() const { return 0; }  // only the 310P has such cores
  // The blocks that give `sliceNum` vector cores a slice each, or 0 if the chip has too few.
  uint32_t CalcTschNumBlocks(uint32_t sliceNum, uint32_t aicCoreNum, uint32_t aivCoreNum) const;
  uint32_t CalcTschBlockDim(uint32_t sliceNum, uint32_t aicCoreNum, uint32_t aivCoreNum) const {
    return CalcTschNumBlocks(sliceNum, aicCoreNum, aivCoreNum);
  }
  void GetCoreMemSize(const CoreMemType& memType, uint64_t& size) const;
  void ReserveLocalMemory(ReservedSize size) { reserved_ub_bytes_ = 8192 << int(size); }
  uint32_t GetLibApiWorkSpaceSize() const { return 16 << 20; }
  SocVersion GetSocVersion() const;
  NpuArch GetCurNpuArch() const;

 private:
  uint32_t reserved_ub_bytes_ = 0;
};

// Always the chip that is being simulated, whichever a program names.
struct PlatformAscendCManager {
  static PlatformAscendC* GetInstance(const char* /*customSocVersion*/ = nullptr) {
    static PlatformAscendC platform(nullptr);
    return &platform;
  }
};

}  // namespace platform_ascendc
