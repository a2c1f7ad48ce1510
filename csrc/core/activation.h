// What may follow a sum. Kernels include this too.
#pragma once

#include <cstdint>

namespace ascend_ops {

enum class Activation : uint32_t {
  kNone,
  kRelu,
  kLeakyRelu,
  kRelu6,
  kSilu,
  kGelu,
  kHardswish,
  kSigmoid,
  kHardsigmoid
};

// In the same order. Calls give an activation by its name.
constexpr const char* kActivationNames[] = {
    nullptr, "relu", "leaky_relu", "relu6", "silu", "gelu", "hardswish", "sigmoid", "hardsigmoid"};

}  // namespace ascend_ops
