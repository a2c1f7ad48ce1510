#include "sim/core/global_history.h"

#include <algorithm>
#include <deque>
#include <tuple>
#include <unordered_map>

namespace ascend_sim {
namespace {

constexpr uint64_t kPageBytes = 4096;
constexpr size_t kLeastToCompact = 32;

auto& origins = *new std::deque<Origin>;
auto& origin_indices = *new std::unordered_map<std::string, uint32_t>;

}  // namespace

void GlobalHistory::Add(const GlobalAccess& access, Span span, const ConflictHandler& on_conflict) {
  pages_.resize(CeilDiv(bytes_, kPageBytes));
  for (uint64_t index = span.begin / kPageBytes; index * kPageBytes < span.end; ++index) {
    const uint64_t offset = index * kPageBytes;
    const Entry entry{static_cast<uint16_t>(std::max(span.begin, offset) - offset),
                      static_cast<uint16_t>(std::min(span.end - offset, kPageBytes)), access};
    if (!pages_[index]) pages_[index] = std::make_unique<Page>();
    AddToPage(*pages_[index], offset, entry, on_conflict);
  }
}

void GlobalHistory::AddToPage(Page& page, uint64_t page_offset, const Entry& entry,
                              const ConflictHandler& on_conflict) {
  const auto access = static_cast<Access>(entry.by.access);
  const auto check = [&](const Entry& earlier) {
    const uint64_t begin = std::max(earlier.begin, entry.begin);
    const uint64_t end = std::min(earlier.end, entry.end);
    if (begin < end) on_conflict(earlier.by, {page_offset + begin, page_offset + end});
  };

  const auto first = std::partition_point(page.writes.begin(), page.writes.end(),
                                          [&](const Entry& e) { return e.end <= entry.begin; });
  auto last = first;
  for (; last != page.writes.end() && last->begin < entry.end; ++last) check(*last);
  if (access != Access::kRead || page.has_atomics) {
    for (const Entry& earlier : page.shared) {
      if (earlier.by.access != entry.by.access) check(earlier);
    }
  }

  if (access != Access::kWrite) {
    page.has_atomics |= access == Access::kAtomic;
    page.shared.push_back(entry);
    if (page.shared.size() >= std::max(kLeastToCompact, 2 * page.compacted_size)) Compact(page);
    return;
  }

  // What this write covers is now ordered before it, or has been reported.
  const auto is_covered = [&](const Entry& e) {
    return e.begin >= entry.begin && e.end <= entry.end;
  };
  page.shared.erase(std::remove_if(page.shared.begin(), page.shared.end(), is_covered),
                    page.shared.end());
  Entry pieces[3];
  size_t count = 0;
  if (first != last && first->begin < entry.begin)
    pieces[count++] = {first->begin, entry.begin, first->by};
  pieces[count++] = entry;
  if (first != last && last[-1].end > entry.end)
    pieces[count++] = {entry.end, last[-1].end, last[-1].by};
  const size_t reused = std::min<size_t>(count, last - first);
  std::copy_n(pieces, reused, first);
  page.writes.insert(page.writes.erase(first + reused, last), pieces + reused, pieces + count);
}

// Of two accesses to the same bytes on one timeline, or in two tasks of one stream, whatever is
// ordered after the later is ordered after the earlier too.
void GlobalHistory::Compact(Page& page) {
  const auto what = [](const Entry& e) {
    return std::make_tuple(e.begin, e.end, e.by.stream, uint32_t{e.by.access});
  };
  const auto when = [](const Entry& e) {
    return std::make_tuple(e.by.task, uint32_t{e.by.core}, uint32_t{e.by.timeline}, e.by.time);
  };
  std::sort(page.shared.begin(), page.shared.end(), [&](const Entry& a, const Entry& b) {
    return what(a) != what(b) ? what(a) < what(b) : when(a) > when(b);
  });
  const auto supersedes = [&](const Entry& later, const Entry& earlier) {
    return what(later) == what(earlier) &&
           (later.by.task != earlier.by.task ||
            (later.by.core == earlier.by.core && later.by.timeline == earlier.by.timeline));
  };
  page.shared.erase(std::unique(page.shared.begin(), page.shared.end(), supersedes),
                    page.shared.end());
  page.compacted_size = page.shared.size();
}

uint32_t InternOrigin(const Origin& origin) {
  const std::string key = origin.place + '\n' + origin.call + '\n' + origin.kernel;
  const auto [entry, is_new] = origin_indices.try_emplace(key, origins.size());
  if (is_new) origins.push_back(origin);
  return entry->second;
}

const Origin& OriginAt(uint32_t index) { return origins[index]; }

}  // namespace ascend_sim
