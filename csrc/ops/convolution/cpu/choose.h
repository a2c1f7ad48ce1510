// Pools a tile for training: it also stores the codes and sums that training.h describes.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "cpu/memory.h"
#include "ops/convolution/cpu/epilogue.h"
#include "ops/convolution/cpu/frozen.h"
#include "ops/convolution/cpu/plan.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {

// Winograd's tiles round equal windows differently, and leave noise where a sum is 0. So a choice
// that hangs on less than that noise is made again, from plain sums.
class Doubts {
 public:
  // Larger windows rule out the tiles.
  static constexpr int64_t kMostPlaces = 256;

  Doubts(const ConvCall& call, const Plan& plan, const FilterSurvey& survey);

  Floats Margin(int64_t image, int64_t first_filter) const {
    return Load(&filter_margins_[first_filter]) * image_peaks_[image];
  }
  // Any thread may call this. `output` counts in an image's choices.
  void Add(int64_t image, int64_t output);
  // Settles those of the images that are not refused. Where there are so many that plain sums of
  // the whole image are quicker, it sets tied[image] instead.
  void Settle(const std::atomic<bool>* refused, std::atomic<bool>* tied) const;

 private:
  const ConvCall& call_;
  std::vector<float> filter_margins_, image_peaks_;
  int64_t most_;
  std::unique_ptr<int64_t[]> outputs_;
  std::vector<std::atomic<int64_t>> counts_;
};

// The floats that Choose keeps between the parts of a split window, for each of a tile's lanes.
constexpr int kRunningFloats = 3;

// Turns a tile into a value for each output, in `result`, and returns what is left of the epilogue.
// `keys` is as large as the tile. Without a pool `result` may be the tile, and `keys` null.
Epilogue Choose(const ConvCall& call, const TilePlace& place, const FilterBlock& block,
                const Epilogue& epilogue, const float* tile, float* keys, float* running,
                float* result);

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
