// Fetches the inputs or weights that a worker needs next while it multiplies. A box of a tensor is
// many short runs, which the processor's own prefetchers do not follow, and the products leave the
// path to memory idle.
#pragma once

#include "ops/convolution/cpu/geometry.h"

namespace ascend_ops::cpu {

// Some channels of a box of pixels.
struct Region {
  const void* tensor;
  int64_t element_bytes;
  Strides strides;
  Box box;
  Range channels;
};

// Memory to bring into L2 while a product runs.
struct Stream {
  const void* start = nullptr;
  int64_t bytes = 0;
};

// Brings a region into L2 at an even pace. Work is counted in multiply-adds of vectors.
class Lookahead {
 public:
  void Start(const Region& region, double work);
  void Stop() { runs_left_ = 0; }

  void Advance(int64_t work) {
    if (runs_left_ > 0 && (work_done_ += work) >= work_per_line_) Fetch();
  }

  // Leaves the lines for this much work to the caller, who can spread them more evenly. Gives
  // nothing, and stays where it is, unless they are all in one run.
  Stream Take(int64_t work);

 private:
  struct Level {
    int64_t size, stride_bytes, index;
  };

  void Fetch();

  Level levels_[3];  // the loops around a run, innermost first
  uintptr_t run_, line_;
  int64_t run_bytes_, runs_left_ = 0;
  int64_t work_per_line_, work_done_;
};

}  // namespace ascend_ops::cpu
