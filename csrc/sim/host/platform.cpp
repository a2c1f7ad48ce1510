#include <map>
#include <stdexcept>

#include "sim/device/run.h"
#include "sim/include/platform/platform_info.h"
#include "sim/include/tiling/platform/platform_ascendc.h"

using ascend_sim::CurrentSettings;

namespace fe {
namespace {

std::string ShortName() {
  for (const char* name : {"Ascend910B", "Ascend910_93", "Ascend350"}) {
    if (std::string_view(CurrentSettings().chip->name).rfind(name, 0) == 0) return name;
  }
  return "Ascend950";
}

}  // namespace

uint32_t PlatFormInfos::GetCoreNum() const { return CurrentSettings().chip->vector_cores; }

void PlatFormInfos::GetLocalMemSize(const LocalMemType& mem_type, uint64_t& size) const {
  const ascend_ops::Chip& chip = *CurrentSettings().chip;
  const ascend_ops::Architecture& arch = chip.arch;
  const uint64_t by_type[] = {arch.l0a_bytes, arch.l0b_bytes, arch.l0c_bytes,
                              arch.l1_bytes,  chip.l2_bytes,  arch.ub_bytes};
  size = by_type[static_cast<int>(mem_type)];
}

bool PlatFormInfos::GetPlatformRes(const std::string& label, const std::string& key,
                                   std::string& val) const {
  const ascend_ops::Chip& chip = *CurrentSettings().chip;
  const bool is_2201 = chip.arch.number == 2201;
  const std::map<std::string, std::string> entries = {
      {"version SoC_version", chip.name},
      {"version Short_SoC_version", ShortName()},
      {"version AIC_version", is_2201 ? "AIC-C-220" : "AIC-C-310"},
      {"SoCInfo ai_core_cnt", std::to_string(chip.cube_cores)},
      {"SoCInfo cube_core_cnt", std::to_string(chip.cube_cores)},
      {"SoCInfo vector_core_cnt", std::to_string(chip.vector_cores)},
      {"AICoreintrinsicDtypeMap Intrinsic_fix_pipe_l0c2out", "f32,s32,f16"},
      {"AICoreintrinsicDtypeMap Intrinsic_data_move_l12bt",
       is_2201 ? "u8,s8,f16,u16,s16,f32,s32,u32" : "u8,s8,f16,bf16,u16,s16,f32,s32,u32"},
      {"AICoreintrinsicDtypeMap Intrinsic_mmad",
       is_2201 ? "u32u8u8,s32s8s8,s32u8s8,f16f16f16,f32f16f16,f16f16u2,u8,s8,f162f16,f162f32,f16u2,"
                 "u8s8,h322f32,f32f32f32,f322f32"
               : "s8,f162f32,s4,bf162f32,f322f32,h322f32,s32s8s8,f16f16f16,f32f16f16,s32u8u2,"
                 "f16f16u2,s32s4s4,e4m3e4m3,e4m3e5m2,e5m2e4m3,e5m2e5m2"},
  };
  const auto entry = entries.find(label + " " + key);
  if (entry == entries.end())
    throw std::out_of_range("GetPlatformRes: " + key + " of " + label + " is unsupported");
  val = entry->second;
  return true;
}

PlatformInfoManager& PlatformInfoManager::Instance() {
  static PlatformInfoManager manager;
  return manager;
}

uint32_t PlatformInfoManager::GetPlatformInfoWithOutSocVersion(PlatformInfo& platform_info,
                                                               OptionalInfo&) {
  platform_info.str_info.short_soc_version = ShortName();
  platform_info.soc_info.ai_core_cnt = CurrentSettings().chip->cube_cores;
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
