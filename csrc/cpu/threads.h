// Runs work on torch's own OpenMP threads, so that the two never compete for cores.
#pragma once

#include <algorithm>
#include <atomic>
#include <vector>

#include "cpu/types.h"

namespace ascend_ops::cpu {

// Calls work(context, worker) once for each worker in [0, workers), in any order and possibly one
// after the other. `threads` is torch's thread count, and at least `workers`.
void RunWorkers(int threads, int workers, void (*work)(const void*, int), const void* context);

constexpr int kStepsPerStretch = 64, kMostHelped = 8;

// Calls body(item, worker) for each item in [0, items); `body` must not throw. Each worker has an
// equal stretch, so that it finds in its cache what it wrote in the call before, and then helps the
// others with theirs, so that all end together.
template <typename Body>
void ParallelFor(int threads, int workers, int64_t items, const Body& body) {
  if (items < workers) workers = static_cast<int>(items);
  if (workers <= 1) {
    for (int64_t item = 0; item < items; ++item) body(item, 0);
    return;
  }
  struct alignas(2 * kCacheLineBytes) Stretch {
    std::atomic<int64_t> next;
    int64_t end;
  };
  std::vector<Stretch> stretches(workers);
  for (int worker = 0; worker < workers; ++worker) {
    const Range own = EvenPart(items, workers, worker);
    stretches[worker].next.store(own.begin, std::memory_order_relaxed);
    stretches[worker].end = own.end();
  }
  const int64_t step = items / (kStepsPerStretch * workers) + 1;
  const auto work = [&](int worker) {
    for (int other = 0; other < std::min(workers, kMostHelped); ++other) {
      Stretch& stretch = stretches[(worker + other) % workers];
      for (int64_t item;
           (item = stretch.next.fetch_add(step, std::memory_order_relaxed)) < stretch.end;) {
        for (const int64_t end = std::min(item + step, stretch.end); item < end; ++item)
          body(item, worker);
      }
    }
  };
  RunWorkers(
      threads, workers,
      [](const void* context, int worker) { (*static_cast<decltype(&work)>(context))(worker); },
      &work);
}

// How many of `threads` to use if each must get at least `grain` of `work`.
constexpr int WorkersFor(int threads, double work, double grain) {
  return work >= grain * threads ? threads : work < grain ? 1 : static_cast<int>(work / grain);
}

}  // namespace ascend_ops::cpu
