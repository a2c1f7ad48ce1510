// The flags of one event, as a count of how far its first pipe has got.
#pragma once

#include <deque>

#include "sim/include/ascendc/queue.h"

namespace ascend_sim::matmul {

class Relay {
 public:
  // It holds at most `most_ids` of the TPipe's ids at once.
  Relay(AscendC::HardEvent event, size_t most_ids) : event_(event), most_ids_(most_ids) {}

  // Returns a ticket for all that the first pipe has been given so far. 0 is never a ticket.
  uint64_t Mark(Site site) {
    if (ids_.size() == most_ids_) Await(awaited_ + 1, site);
    ids_.push_back(TakeEventId(event_, true, site));
    SetEvent(kName, event_, ids_.back(), site);
    return awaited_ + ids_.size();
  }

  // Holds the second pipe back until that work is done.
  void Await(uint64_t ticket, Site site) {
    for (; awaited_ < ticket; ++awaited_, ids_.pop_front()) {
      WaitEvent(kName, event_, ids_.front(), site);
      ReleaseEventId(event_, ids_.front(), site);
    }
  }

  void Pass(Site site) { Await(Mark(site), site); }
  void Drain(Site site) { Await(awaited_ + ids_.size(), site); }

 private:
  static constexpr const char* kName = "Matmul";

  AscendC::HardEvent event_;
  size_t most_ids_;
  std::deque<AscendC::TEventID> ids_;
  uint64_t awaited_ = 0;
};

inline void Fence(AscendC::HardEvent event, Site site) { ascend_sim::Fence("Matmul", event, site); }

}  // namespace ascend_sim::matmul
