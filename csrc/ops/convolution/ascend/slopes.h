// Multiplies a gradient by an activation's slope, in float32. Flat pieces are left to the codes,
// which name no pixel there. Each step opens with the barrier that orders it after the one before.
#pragma once

#include "ascend/device/activation.h"
#include "ascend/device/lane_bits.h"

namespace ascend_ops::device {

class Slopes {
 public:
  // All buffers have kActivationRoomBytes to spare.
  __aicore__ inline Slopes(const Floats& grad, const Floats& slopes, const Floats& spare,
                           const Ub& bits, uint32_t count)
      : grad_(grad), slopes_(slopes), spare_(spare), bits_(bits, count), count_(count) {}

  __aicore__ inline void OfHardsigmoid() const {
    AscendC::PipeBarrier<PIPE_V>();
    AscendC::Muls(grad_, grad_, 1.0f / 6, count_);
  }

  // Also brings the codes down to their places.
  __aicore__ inline void OfLeakyRelu(const Halves& codes, int32_t places, float slope) const {
    const Halves lowered = spare_.ReinterpretCast<half>();
    AscendC::PipeBarrier<PIPE_V>();
    bits_.Compare(codes, CMPMODE::LT, HalfOf(places));
    AscendC::Muls(slopes_, grad_, slope, count_);
    AscendC::Adds(lowered, codes, HalfOf(-places), count_);
    AscendC::PipeBarrier<PIPE_V>();
    bits_.Select(grad_, grad_, slopes_);
    bits_.Select(codes, codes, lowered);
  }

  // It spoils the sums. Only `grad` may still be in use, as no barrier comes before the slopes.
  __aicore__ inline void OfCurve(Activation activation, const Floats& sums) const {
    if (activation == Activation::kHardswish) return OfHardswish(sums);
    if (activation == Activation::kGelu) {
      FindGelu(sums);
    } else {
      FindLogistic(activation, sums);
    }
    AscendC::PipeBarrier<PIPE_V>();
    AscendC::Mul(grad_, grad_, slopes_, count_);
  }

 private:
  // s(z) s(-z) for the sigmoid s, and s(z) + z s(z) s(-z) for SiLU. 1 - s(z) would lose digits.
  __aicore__ inline void FindLogistic(Activation activation, const Floats& sums) const {
    AscendC::Muls(slopes_, sums, -1.0f, count_);
    Activator<float>(slopes_, spare_, count_).Apply(Activation::kSigmoid, 0);
    Activator<float>(sums, spare_, count_).Apply(activation, 0);
    AscendC::PipeBarrier<PIPE_V>();
    AscendC::Mul(slopes_, slopes_, sums, count_);
    if (activation == Activation::kSilu) AddGates();
  }

  // The normal distribution, plus z times its density.
  __aicore__ inline void FindGelu(const Floats& sums) const {
    constexpr float kPeakDensity = 0.39894228f;
    AscendC::Muls(slopes_, sums, -0.5f, count_);
    AscendC::Muls(spare_, sums, kPeakDensity, count_);
    AscendC::PipeBarrier<PIPE_V>();
    AscendC::Mul(slopes_, slopes_, sums, count_);
    AscendC::PipeBarrier<PIPE_V>();
    AscendC::Exp(slopes_, slopes_, count_);
    AscendC::PipeBarrier<PIPE_V>();
    AscendC::Mul(slopes_, slopes_, spare_, count_);
    Activator<float>(sums, spare_, count_).Apply(Activation::kGelu, 0);
    AddGates();
  }

  __aicore__ inline void AddGates() const {
    AscendC::PipeBarrier<PIPE_V>();
    AscendC::Add(slopes_, slopes_, spare_, count_);
  }

  __aicore__ inline void OfHardswish(const Floats& sums) const {
    AscendC::Muls(slopes_, sums, 1.0f / 3, count_);
    AscendC::Duplicate(spare_, 0.0f, count_);
    bits_.Compare(sums, CMPMODE::GE, 3.0f);
    AscendC::PipeBarrier<PIPE_V>();
    AscendC::Adds(slopes_, slopes_, 0.5f, count_);
    AscendC::PipeBarrier<PIPE_V>();
    AscendC::Mul(slopes_, slopes_, grad_, count_);
    AscendC::PipeBarrier<PIPE_V>();
    bits_.Select(grad_, grad_, slopes_);
    AscendC::PipeBarrier<PIPE_V>();
    bits_.Compare(sums, CMPMODE::LE, -3.0f);
    AscendC::PipeBarrier<PIPE_V>();
    bits_.Select(grad_, spare_, grad_);
  }

  const Floats grad_;
  const Floats slopes_;
  const Floats spare_;
  const LaneBits bits_;
  const uint32_t count_;
};

}  // namespace ascend_ops::device
