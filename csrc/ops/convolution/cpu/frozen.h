// What is kept of weights that never change, from the first call that needs it.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "cpu/memory.h"

namespace ascend_ops::cpu {

// What a convolution must know of its weights to keep its error bound.
struct FilterSurvey {
  std::vector<float> scales;  // for ConvCall, or empty
  // The rest is filled in only by a thorough survey.
  std::vector<float> peaks;  // each filter's largest magnitude once scaled, and a vector more
  float faintest = 0;        // the least magnitude but 0
  int64_t largest_tile = 0;
};

// Several threads may use it at once. What it returns lives as long as it does.
class FrozenFilters {
 public:
  using Layout = std::array<int64_t, 16>;

  template <typename Make>
  const FilterSurvey& Survey(bool thorough, const Make& make) {
    const std::lock_guard lock(mutex_);
    std::optional<FilterSurvey>& survey = surveys_[thorough];
    return survey ? *survey : survey.emplace(make());
  }

  template <typename Pack>
  float* Packed(const Layout& layout, int64_t floats, const Pack& pack) {
    const std::lock_guard lock(mutex_);
    Memory& memory = packed_[layout];
    if (!memory) {
      Memory made = Allocate(floats * sizeof(float));
      pack(reinterpret_cast<float*>(made.get()));
      memory = std::move(made);
    }
    return reinterpret_cast<float*>(memory.get());
  }

 private:
  std::mutex mutex_;
  std::optional<FilterSurvey> surveys_[2];
  std::map<Layout, Memory> packed_;
};

}  // namespace ascend_ops::cpu
