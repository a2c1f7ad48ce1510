// The activations that take a pass of their own over a tile. Inlined, they would crowd the
// registers of every loop that stores one.
#include "ops/convolution/cpu/epilogue.h"
#include "ops/convolution/cpu/gates.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {
namespace {

// It keeps NaN.
ASCEND_OPS_INLINE Floats Relu6(Floats z) {
  z = 0.0f > z ? Floats{} : z;
  return 6.0f < z ? Splat(6) : z;
}

ASCEND_OPS_INLINE Floats Hardsigmoid(Floats z) { return Relu6(z + 3.0f) * (1.0f / 6); }

}  // namespace

void ActivateInPlace(Activation activation, float* values, int64_t count) {
  const auto each = [=](auto function) {
    for (int64_t i = 0; i < count; i += kLanes) Store(values + i, function(Load(values + i)));
  };
  // As in torch, -inf times a gate of 0 is NaN.
  switch (activation) {
    case Activation::kRelu6:
      return each([](Floats z) { return Relu6(z); });
    case Activation::kSilu:
      return each([](Floats z) { return z * Sigmoid(z); });
    case Activation::kGelu:
      return each([](Floats z) { return z * NormalCdf(z); });
    case Activation::kHardswish:
      return each([](Floats z) { return z * Hardsigmoid(z); });
    case Activation::kSigmoid:
      return each([](Floats z) { return Sigmoid(z); });
    case Activation::kHardsigmoid:
      return each([](Floats z) { return Hardsigmoid(z); });
    case Activation::kNone:
    case Activation::kRelu:
    case Activation::kLeakyRelu:
      return;
  }
}

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
