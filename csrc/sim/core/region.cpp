#include "sim/core/region.h"

namespace ascend_sim {

bool Region::OverlapsItself() const {
  Repetition near = inner, far = outer;
  if (near.count == 1 || (far.count > 1 && far.stride_bytes < near.stride_bytes)) {
    std::swap(near, far);
  }
  if (near.count > 1 && near.stride_bytes < bytes) return true;
  if (far.count == 1 || far.stride_bytes >= bytes + (near.count - 1) * near.stride_bytes) {
    return false;
  }
  uint64_t distinct_bytes = 0;
  for (const Span& span : SortedSpans({*this})) distinct_bytes += span.end - span.begin;
  return distinct_bytes < bytes * inner.count * outer.count;
}

std::vector<Span> SortedSpans(const std::vector<Region>& regions) {
  std::vector<Span> spans;
  for (const Region& region : regions)
    region.ForEachSpan([&](Span span) { spans.push_back(span); });
  const auto by_begin = [](Span a, Span b) { return a.begin < b.begin; };
  if (!std::is_sorted(spans.begin(), spans.end(), by_begin)) {
    std::sort(spans.begin(), spans.end(), by_begin);
  }
  size_t kept = 0;
  for (const Span& span : spans) {
    if (kept > 0 && span.begin <= spans[kept - 1].end) {
      spans[kept - 1].end = std::max(spans[kept - 1].end, span.end);
    } else {
      spans[kept++] = span;
    }
  }
  spans.resize(kept);
  return spans;
}

std::optional<Span> FirstOverlap(const std::vector<Span>& a, const std::vector<Span>& b) {
  for (auto i = a.begin(), j = b.begin(); i != a.end() && j != b.end();) {
    const Span shared{std::max(i->begin, j->begin), std::min(i->end, j->end)};
    if (shared.begin < shared.end) return shared;
    ++(i->end < j->end ? i : j);
  }
  return std::nullopt;
}

}  // namespace ascend_sim
