// The chip, for host functions that have no tiling context.
#pragma once

#include <string>

#include "platform/platform_infos_def.h"

namespace fe {

struct PlatformInfo {
  struct {
    std::string short_soc_version;
  } str_info;
  struct {
    uint32_t ai_core_cnt = 0;
  } soc_info;
};

struct OptionalInfo {};

class PlatformInfoManager {
 public:
  static PlatformInfoManager& Instance();
  uint32_t GetPlatformInfoWithOutSocVersion(PlatformInfo& platform_info, OptionalInfo&);
};

}  // namespace fe
