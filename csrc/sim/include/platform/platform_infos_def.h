// What a tiling context knows of the chip. Most code reads it through PlatformAscendC.
#pragma once

#include <cstdint>
#include <string>

namespace fe {

enum class LocalMemType { L0_A, L0_B, L0_C, L1, L2, UB };

class PlatFormInfos {
 public:
  uint32_t GetCoreNum() const;
  void GetLocalMemSize(const LocalMemType& mem_type, uint64_t& size) const;
  // An entry of the chip's .ini file. One that the simulator lacks throws std::out_of_range.
  bool GetPlatformRes(const std::string& label, const std::string& key, std::string& val) const;
  bool GetPlatformResWithLock(const std::string& label, const std::string& key,
                              std::string& val) const {
    return GetPlatformRes(label, key, val);
  }
};

}  // namespace fe
