// Flags in GM, through which a core that polls learns of another's work.
//
// A load that races with a small store may be a bug, or a poll that happened to come late. To tell
// which, the load is given the bytes from before the store, as it could be on a chip. A poll then
// fetches again, until the execution calls it one. From there on its bytes are a flag: accesses to
// them do not race, and a load of them comes after all that their stores came after.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <set>

#include "sim/check/clocks.h"
#include "sim/core/global_memory.h"

namespace ascend_sim {

class PolledFlags {
 public:
  using IsOrdered = std::function<bool(const GlobalAccess&)>;

  // Each is called before the access takes effect.
  void NoteStore(const Operand& operand, const GlobalAccess& access, const Clock& known);
  void NoteLoad(const Instruction& now, const Operand& operand, CoreClocks& clocks,
                const IsOrdered& is_ordered);
  // The core's scalar stores reach GM.
  void NoteClean(const CoreId& core, const Clock& known);
  // Puts back the bytes that NoteLoad hid. Call it before anything else touches GM.
  void Reveal();

  // Takes a race between two cores if it may be on a flag. `report` is called by Settle if not.
  bool Excuses(const GlobalAccess& later, const GlobalAccess& earlier, const Allocation& allocation,
               Span shared, const std::function<void()>& report);
  void Settle();

  // Whether a core has waited for another in this way.
  bool were_used() const { return were_used_; }

 private:
  struct Store {
    GlobalAccess access;
    uint64_t number;
    uint8_t* data;
    std::vector<uint8_t> before;
    std::optional<Clock> known;  // by its core; none while it is in the cache
    std::set<uint32_t> seen_by = {};
    int times_hidden = 0;
  };

  // Those that overlap a range of addresses, the latest first.
  std::vector<Store*> StoresIn(Span addresses);
  bool IsFlag(Span addresses) const;

  std::map<uint64_t, std::deque<Store>> stores_;   // by address
  std::map<uint32_t, std::set<uint64_t>> cached_;  // the addresses of each core's scalar stores
  std::map<uint64_t, uint64_t> flags_;             // from first address to end
  std::vector<std::pair<uint8_t*, std::vector<uint8_t>>> hidden_;
  std::map<std::array<uint64_t, 4>, std::function<void()>> doubts_;  // by addresses and origins
  uint64_t store_count_ = 0;
  bool were_used_ = false;
};

}  // namespace ascend_sim
