// One core's cache for scalar accesses to GM, which nothing keeps coherent. It finds a load that a
// chip could serve with an old value.
#pragma once

#include <array>
#include <cstring>
#include <unordered_map>

#include "sim/core/findings.h"
#include "sim/core/global_memory.h"

namespace ascend_sim {

inline constexpr uint64_t kCacheLineBytes = 64;

class DataCache {
 public:
  void Check(const Instruction& now, const Operand& operand, Findings& findings) {
    const Region& region = operand.region;
    const uint64_t first = region.offset % kCacheLineBytes;
    const uint64_t bytes = std::min(region.bytes, kCacheLineBytes - first);
    const uint8_t* line = operand.allocation->At(region.offset - first).data;
    if (operand.access != Access::kRead) {
      // The race checker follows a line that has been stored to.
      for (uint64_t at = 0; at < first + region.bytes; at += kCacheLineBytes)
        lines_.erase(line + at);
      return;
    }
    const auto [entry, is_new] = lines_.try_emplace(line, Copy{now.site, {}});
    Copy& copy = entry->second;
    if (is_new) std::memcpy(copy.data.data(), line, kCacheLineBytes);
    if (std::memcmp(&copy.data[first], line + first, bytes) == 0) return;
    findings.AddOnce(FindingKind::kRace, now, "pipe S reads bytes ",
                     Span{region.offset, region.End()}, " of ", *operand.allocation,
                     ", which have changed since the load at ", copy.site,
                     " took their 64 B line into the core's cache. Call "
                     "DataCacheCleanAndInvalid first");
  }

 private:
  struct Copy {
    Site site;
    std::array<uint8_t, kCacheLineBytes> data;
  };

  std::unordered_map<const uint8_t*, Copy> lines_;
};

}  // namespace ascend_sim
