// One core's cache for scalar accesses to GM, which nothing keeps coherent. It finds a load that a
// chip could serve with an old value, and a store that would write old values back.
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
    const Span span{operand.region.offset, operand.region.End()};
    for (uint64_t at = span.begin - span.begin % kCacheLineBytes; at < span.end;
         at += kCacheLineBytes) {
      const uint8_t* line = operand.allocation->At(at).data;
      const bool reads = operand.access == Access::kRead;
      if (reads) {
        const auto [entry, is_new] = lines_.try_emplace(line, Copy{now.site, {}});
        if (is_new) std::memcpy(entry->second.data.data(), line, kCacheLineBytes);
      }
      const auto entry = lines_.find(line);
      if (entry == lines_.end()) continue;
      // A load gets the old values of its own bytes, and a store writes back those of the others.
      const Copy& copy = entry->second;
      Span stale{kNoEnd, 0};
      const bool is_fresh = std::memcmp(copy.data.data(), line, kCacheLineBytes) == 0;
      for (uint64_t i = 0; !is_fresh && i < kCacheLineBytes; ++i) {
        const Span byte{at + i, at + i + 1};
        if (copy.data[i] != line[i] && span.Overlaps(byte) == reads) stale.Include(byte);
      }
      if (stale.end > 0) {
        findings.AddOnce(
            FindingKind::kRace, now,
            reads ? "pipe S reads bytes " : "this writes back the old values of bytes ",
            reads ? span : stale, " of ", *operand.allocation,
            ", which have changed since the load at ", copy.site,
            " took their 64 B line into the core's cache. Call "
            "DataCacheCleanAndInvalid first");
      }
      if (!reads) lines_.erase(entry);  // The race checker follows a line that has been stored to.
    }
  }

 private:
  struct Copy {
    Site site;
    std::array<uint8_t, kCacheLineBytes> data;
  };

  std::unordered_map<const uint8_t*, Copy> lines_;
};

}  // namespace ascend_sim
