// The activations, on the vector unit.
#pragma once

#include "ascend/device/device.h"

namespace ascend_ops::device {

// Activates `values` in place. Both buffers have kActivationRoomBytes to spare. Float16 values take
// only ReLU and ReLU6, which commute with rounding. Each step opens with the barrier that orders it
// after the one before. SiLU and GELU leave in `spare` the gates that they multiplied by.
template <typename Sum>
class Activator {
 public:
  using Sums = AscendC::LocalTensor<Sum>;

  __aicore__ inline Activator(const Sums& values, const Sums& spare, uint32_t count)
      : values_(values), spare_(spare), count_(count) {}

  __aicore__ inline void Apply(Activation activation, float negative_slope) const {
    if (activation == Activation::kNone) return;
    AscendC::PipeBarrier<PIPE_V>();
    if (activation == Activation::kRelu) {
      AscendC::Relu(values_, values_, count_);
    } else if (activation == Activation::kRelu6) {
      Relu6(values_);
    } else if constexpr (AscendC::IsSameType<Sum, float>::value) {
      if (activation == Activation::kLeakyRelu) {
        AscendC::LeakyRelu(values_, values_, negative_slope, count_);
      } else if (activation == Activation::kHardswish || activation == Activation::kHardsigmoid) {
        Hard(activation == Activation::kHardswish);
      } else {
        Logistic(activation);
      }
    }
  }

 private:
  __aicore__ inline void Relu6(const Sums& x) const {
    AscendC::Relu(x, x, count_);
    AscendC::PipeBarrier<PIPE_V>();
    AscendC::Mins(x, x, static_cast<Sum>(6.0f), count_);
  }

  __aicore__ inline void Hard(bool is_swish) const {
    const Sums& gate = is_swish ? spare_ : values_;
    AscendC::Adds(gate, values_, 3.0f, count_);
    AscendC::PipeBarrier<PIPE_V>();
    Relu6(gate);
    AscendC::PipeBarrier<PIPE_V>();
    AscendC::Muls(gate, gate, 1.0f / 6, count_);
    if (!is_swish) return;
    AscendC::PipeBarrier<PIPE_V>();
    AscendC::Mul(values_, values_, gate, count_);
  }

  // x / (1 + exp(-g(x))) for SiLU and GELU, and 1 / (1 + exp(-x)) for the sigmoid.
  __aicore__ inline void Logistic(Activation activation) const {
    if (activation == Activation::kGelu) {
      NegatedLogitOfNormal();
    } else {
      AscendC::Muls(spare_, values_, -1.0f, count_);
    }
    AscendC::PipeBarrier<PIPE_V>();
    AscendC::Exp(spare_, spare_, count_);
    const uint32_t repeats = CountOf<kRepeatFloats>(count_);
    // Ones also fill the last repeat, so that Div meets no 0.
    const Sums ones = spare_[repeats * kRepeatFloats];
    AscendC::Duplicate(spare_[count_], 1.0f,
                       repeats * kRepeatFloats - count_ + kBlockBytes / sizeof(float));
    AscendC::PipeBarrier<PIPE_V>();
    AscendC::Adds(spare_, spare_, 1.0f, count_);
    AscendC::PipeBarrier<PIPE_V>();
    // Div flushes subnormal values, so x stays out of it.
    const Sums& gate = activation == Activation::kSigmoid ? values_ : spare_;
    for (uint32_t done = 0; done < repeats; done += kMaxRepeats) {
      AscendC::Div(gate[done * kRepeatFloats], ones, spare_[done * kRepeatFloats],
                   uint64_t{kRepeatFloats}, Least(kMaxRepeats, repeats - done),
                   AscendC::BinaryRepeatParams(1, 0, 1, 8, 0, 8));
    }
    if (activation == Activation::kSigmoid) return;
    AscendC::PipeBarrier<PIPE_V>();
    AscendC::Mul(values_, values_, gate, count_);
  }

  // An odd polynomial, fitted so that its sigmoid is within 3e-8 of the normal distribution. It
  // rises everywhere, so large and infinite values need no clamp.
  __aicore__ inline void NegatedLogitOfNormal() const {
    constexpr uint32_t kTerms = 7;
    const float terms[kTerms] = {-3.5123413e-9f, 2.6452668e-7f,  -7.9294887e-6f, 1.1061239e-4f,
                                 6.5189954e-5f,  -7.2666168e-2f, -1.5957699f};
    AscendC::Muls(spare_, values_, terms[0], count_);
    for (uint32_t i = 1; i < kTerms; ++i) {
      AscendC::PipeBarrier<PIPE_V>();
      AscendC::Mul(spare_, spare_, values_, count_);
      AscendC::PipeBarrier<PIPE_V>();
      AscendC::Adds(spare_, spare_, terms[i], count_);
      AscendC::PipeBarrier<PIPE_V>();
      AscendC::Mul(spare_, spare_, values_, count_);
    }
  }

  const Sums values_;
  const Sums spare_;
  const uint32_t count_;
};

}  // namespace ascend_ops::device
