// Where a weight's taps go when it is turned (tiling.h).
#pragma once

#include "ascend/device/device.h"
#include "ops/convolution/ascend/tiling.h"

namespace ascend_ops::device {

// Walks the taps in their own order, from any one on. It divides only at the start.
class TurnedTaps {
 public:
  __aicore__ inline TurnedTaps(const Turning& turning, uint32_t taps, uint32_t first)
      : down_(taps / turning.filter_cols, turning.row_step, first / turning.filter_cols),
        across_(turning.filter_cols, turning.col_step, first % turning.filter_cols) {}

  __aicore__ inline void Advance() {
    if (across_.Advance()) down_.Advance();
  }

  __aicore__ inline uint32_t InEarlierPhases() const {
    return down_.InEarlierPhases() * across_.filter + down_.InPhase() * across_.InEarlierPhases();
  }

  __aicore__ inline uint32_t InPhase() const { return down_.InPhase() * across_.InPhase(); }

  // In its phase.
  __aicore__ inline uint32_t Place() const {
    return InPhase() - 1 - (down_.steps * across_.InPhase() + across_.steps);
  }

 private:
  struct Axis {
    __aicore__ inline Axis(uint32_t filter, uint32_t step, uint32_t tap)
        : filter(filter), step(step), each(filter / step), phase(tap % step), steps(tap / step) {}

    // Returns whether it starts again.
    __aicore__ inline bool Advance() {
      if (++phase == step) phase = 0, ++steps;
      if (steps * step + phase < filter) return false;
      phase = steps = 0;
      return true;
    }

    // The first phases have a tap more.
    __aicore__ inline uint32_t Longer() const { return filter - each * step; }
    __aicore__ inline uint32_t InPhase() const { return each + (phase < Longer() ? 1 : 0); }
    __aicore__ inline uint32_t InEarlierPhases() const {
      return phase * each + Least(phase, Longer());
    }

    uint32_t filter;
    uint32_t step;
    uint32_t each;
    uint32_t phase;
    uint32_t steps;
  };

  Axis down_;
  Axis across_;
};

}  // namespace ascend_ops::device
