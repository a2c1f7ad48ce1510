#include "sim/device/run.h"
#include "sim/include/platform/platform_info.h"
#include "sim/include/tiling/platform/platform_ascendc.h"

using ascend_sim::CurrentSettings;

namespace fe {

uint32_t PlatFormInfos::GetCoreNum() const { return CurrentSettings().chip->vector_cores; }

void PlatFormInfos::GetLocalMemSize(const LocalMemType& mem_type, uint64_t& size) const {
  const ascend_ops::Chip& chip = *CurrentSettings().chip;
  const ascend_ops::Architecture& arch = chip.arch;
  const uint64_t by_type[] = {arch.l0a_bytes, arch.l0b_bytes, arch.l0c_bytes,
                              arch.l1_bytes,  chip.l2_bytes,  arch.ub_bytes};
  size = by_type[static_cast<int>(mem_type)];
}

PlatformInfoManager& PlatformInfoManager::Instance() {
  static PlatformInfoManager manager;
  return manager;
}

uint32_t PlatformInfoManager::GetPlatformInfoWithOutSocVersion(PlatformInfo& platform_info,
                                                               OptionalInfo&) {
  const ascend_ops::Chip& chip = *CurrentSettings().chip;
  for (const char* name : {"Ascend910B", "Ascend910_93", "Ascend950", "Ascend350"}) {
    if (std::string_view(chip.name).rfind(name, 0) == 0)
      platform_info.str_info.short_soc_version = name;
  }
  platform_info.soc_info.ai_core_cnt = chip.cube_cores;
  return 0;
}

}  // namespace fe

namespace platform_ascendc {

uint32_t PlatformAscendC::GetCoreNumAic() const { return CurrentSettings().chip->cube_cores; }
uint32_t PlatformAscendC::GetCoreNumAiv() const { return CurrentSettings().chip->vector_cores; }

uint32_t PlatformAscendC::CalcTschNumBlocks(uint32_t sliceNum, uint32_t aicCoreNum,
                                            uint32_t aivCoreNum) const {
  if (aicCoreNum == 0 || aivCoreNum < aicCoreNum) return sliceNum;
  const uint32_t per_block = aivCoreNum / aicCoreNum;
  const uint32_t blocks = (sliceNum + per_block - 1) / per_block;
  return per_block == 2 && blocks > aicCoreNum ? 0 : blocks;
}

void PlatformAscendC::GetCoreMemSize(const CoreMemType& memType, uint64_t& size) const {
  if (memType == CoreMemType::BT) {
    size = CurrentSettings().chip->arch.bias_table_bytes;
    return;
  }
  fe::PlatFormInfos().GetLocalMemSize(static_cast<fe::LocalMemType>(memType), size);
  const uint64_t for_matmul = GetCurNpuArch() == NpuArch::DAV_2201 ? 256 : 0;
  if (memType == CoreMemType::L1) size -= for_matmul;
  if (memType == CoreMemType::UB) size -= for_matmul + reserved_ub_bytes_;
}

SocVersion PlatformAscendC::GetSocVersion() const {
  if (GetCurNpuArch() == NpuArch::DAV_2201) return SocVersion::ASCEND910B;
  const bool is_350 = CurrentSettings().chip->family == "Ascend350_";
  return is_350 ? SocVersion::ASCEND350 : SocVersion::ASCEND950;
}

NpuArch PlatformAscendC::GetCurNpuArch() const {
  return static_cast<NpuArch>(CurrentSettings().chip->arch.number);
}

}  // namespace platform_ascendc
