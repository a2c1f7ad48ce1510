#include "sim/check/polled_flags.h"

#include <utility>

#include "sim/core/core.h"

namespace ascend_sim {
namespace {

constexpr uint64_t kMostFlagBytes = 512;
// Beyond these, old stores are forgotten, and a poll of one is reported as a race.
constexpr size_t kMostAddresses = 16384, kMostStoresAtAnAddress = 256, kMostDoubts = 16384;
// A loop that the execution will never call a poll gets its way in the end.
constexpr int kMostTimesHidden = 1024;

Span AddressesOf(const Allocation& allocation, Span span) {
  return {allocation.Address() + span.begin, allocation.Address() + span.end};
}

Span AddressesOf(const Operand& operand) {
  return AddressesOf(*operand.allocation, {operand.region.offset, operand.region.End()});
}

bool IsSame(const GlobalAccess& a, const GlobalAccess& b) {
  return a.core == b.core && a.timeline == b.timeline && a.time == b.time;
}

}  // namespace

void PolledFlags::NoteStore(const Operand& operand, const GlobalAccess& access,
                            const Clock& known) {
  const Span addresses = AddressesOf(operand);
  if (addresses.end - addresses.begin > kMostFlagBytes) return;
  if (stores_.size() >= kMostAddresses) stores_.clear(), cached_.clear();
  std::deque<Store>& stores = stores_[addresses.begin];
  if (stores.size() >= kMostStoresAtAnAddress) stores.pop_front();
  uint8_t* data = operand.allocation->At(operand.region.offset).data;
  stores.push_back(
      {access, ++store_count_, data, {data, data + (addresses.end - addresses.begin)}, known});
  if (access.timeline != kDataCacheTimeline) return;
  stores.back().known.reset();
  cached_[access.core].insert(addresses.begin);
}

void PolledFlags::NoteClean(const CoreId& core, const Clock& known) {
  for (const uint64_t address : std::exchange(cached_[CoreKey(core)], {})) {
    for (Store& store : stores_[address]) {
      if (!store.known && store.access.core == CoreKey(core)) store.known = known;
    }
  }
}

void PolledFlags::NoteLoad(const Instruction& now, const Operand& operand, CoreClocks& clocks,
                           const IsOrdered& is_ordered) {
  const Span addresses = AddressesOf(operand);
  if (addresses.end - addresses.begin > kMostPolledBytes) return;
  if (now.sync.is_poll) flags_[addresses.begin] = std::max(flags_[addresses.begin], addresses.end);
  const uint32_t reader = CoreKey(now.core);
  const bool is_flag = IsFlag(addresses);
  for (Store* store : StoresIn(addresses)) {
    if (store->access.core == reader || !store->known || is_ordered(store->access)) continue;
    if (is_flag) {
      if (!store->seen_by.insert(reader).second) continue;
      were_used_ = true;
      // The scalar unit too, as it goes on only because of what was loaded.
      for (const pipe_t pipe : {now.pipe, PIPE_S})
        clocks.known[pipe].Learn(store->known->AsSeenFrom(store->access.core), reader);
    } else if (++store->times_hidden <= kMostTimesHidden) {
      uint8_t* data = store->data;
      hidden_.emplace_back(data, std::vector(data, data + store->before.size()));
      std::copy(store->before.begin(), store->before.end(), data);
    }
  }
}

void PolledFlags::Reveal() {
  for (; !hidden_.empty(); hidden_.pop_back()) {
    std::copy(hidden_.back().second.begin(), hidden_.back().second.end(), hidden_.back().first);
  }
}

bool PolledFlags::Excuses(const GlobalAccess& later, const GlobalAccess& earlier,
                          const Allocation& allocation, Span shared,
                          const std::function<void()>& report) {
  const Span addresses = AddressesOf(allocation, shared);
  const auto reads = [](const GlobalAccess& access) {
    return static_cast<Access>(access.access) == Access::kRead;
  };
  const std::vector<Store*> stores = StoresIn(addresses);
  const auto store = std::find_if(stores.begin(), stores.end(), [&](const Store* each) {
    return IsSame(each->access, reads(earlier) ? later : earlier);
  });
  // A scalar store takes its whole line, so it may race with a load of other bytes.
  if (store == stores.end()) return (reads(earlier) || reads(later)) && IsFlag(addresses);
  if (!reads(earlier) && !(*store)->known) return false;
  if (!reads(earlier) && !reads(later))  // A flag that has been seen may be reset.
    return !(*store)->seen_by.empty() && later.timeline != kDataCacheTimeline;
  if (IsFlag(addresses)) return true;
  if (doubts_.size() >= kMostDoubts) return false;
  doubts_.try_emplace({addresses.begin, addresses.end, later.origin, earlier.origin}, report);
  return true;
}

void PolledFlags::Settle() {
  Reveal();
  for (const auto& [key, report] : std::exchange(doubts_, {})) {
    if (!IsFlag({key[0], key[1]})) report();
  }
}

std::vector<PolledFlags::Store*> PolledFlags::StoresIn(Span addresses) {
  std::vector<Store*> found;
  for (auto at = stores_.lower_bound(addresses.begin - kMostFlagBytes);
       at != stores_.end() && at->first < addresses.end; ++at) {
    for (Store& store : at->second) {
      if (at->first + store.before.size() > addresses.begin) found.push_back(&store);
    }
  }
  std::sort(found.begin(), found.end(), [](Store* a, Store* b) { return a->number > b->number; });
  return found;
}

bool PolledFlags::IsFlag(Span addresses) const {
  return std::any_of(flags_.lower_bound(addresses.begin - kMostPolledBytes),
                     flags_.lower_bound(addresses.end),
                     [&](const auto& flag) { return flag.second > addresses.begin; });
}

}  // namespace ascend_sim
