#include "ops/convolution/cpu/lookahead.h"

#include <utility>

namespace ascend_ops::cpu {
namespace {

// Any faster, and the fetches would hold up the products.
constexpr double kLeastWorkPerLine = 10;

constexpr uintptr_t LineOf(uintptr_t address) { return address & -kCacheLineBytes; }

}  // namespace

void Lookahead::Start(const Region& region, double work) {
  const Box& box = region.box;
  const Strides& strides = region.strides;
  const auto level = [&](Range range, int64_t stride) {
    if (range.begin != 0) run_ += range.begin * stride * region.element_bytes;
    return Level{range.size, range.size > 1 ? stride * region.element_bytes : 0, 0};
  };
  run_ = reinterpret_cast<uintptr_t>(region.tensor);
  Level levels[] = {level(box.columns, strides.column), level(box.rows, strides.row),
                    level(region.channels, strides.channel), level(box.images, strides.image)};
  if (strides.column != 1) std::rotate(levels, levels + 2, levels + 3);  // channels come first
  runs_left_ = 0;
  if (levels[0].stride_bytes > region.element_bytes) return;

  run_bytes_ = levels[0].size * region.element_bytes;
  std::copy(levels + 1, levels + 4, levels_);
  for (Level& outer : levels_) {
    if (outer.stride_bytes != run_bytes_) break;
    run_bytes_ *= outer.size;
    outer.size = 1;
  }
  if (run_bytes_ == 0) return;
  runs_left_ = levels_[0].size * levels_[1].size * levels_[2].size;
  line_ = LineOf(run_);
  const double lines = 1.0 * runs_left_ * (run_bytes_ / kCacheLineBytes + 1) + 1;
  work_per_line_ = std::clamp(0.9 * work / lines, kLeastWorkPerLine, 1e9);
  work_done_ = 0;
}

Stream Lookahead::Take(int64_t work) {
  if (runs_left_ == 0) return {};
  const int64_t left_bytes = run_ + run_bytes_ - line_;
  const int64_t bytes = CeilDiv(work, work_per_line_) * kCacheLineBytes;
  if (bytes >= left_bytes && runs_left_ > 1) return {};
  if (bytes >= left_bytes) Stop();
  return {reinterpret_cast<const void*>(std::exchange(line_, line_ + bytes)),
          std::min(bytes, left_bytes)};
}

void Lookahead::Fetch() {
  int64_t work = work_done_;
  const int64_t work_per_line = work_per_line_;
  uintptr_t line = line_;
  do {
    const uintptr_t end = run_ + run_bytes_;
    for (; work >= work_per_line && line < end; work -= work_per_line, line += kCacheLineBytes) {
      __builtin_prefetch(reinterpret_cast<const void*>(line), 0, 2);
    }
    if (line < end) break;
    for (Level& level : levels_) {
      run_ += level.stride_bytes;
      if (++level.index < level.size) break;
      run_ -= level.size * level.stride_bytes;
      level.index = 0;
    }
    line = LineOf(run_);
  } while (--runs_left_ > 0);
  work_done_ = work;
  line_ = line;
}

}  // namespace ascend_ops::cpu
