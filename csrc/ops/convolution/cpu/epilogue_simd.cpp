#include "ops/convolution/cpu/epilogue.h"

#include "ops/convolution/cpu/gates.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {
namespace {

ASCEND_OPS_INLINE Floats Hardsigmoid(Floats z) { return Relu6(z + 3.0f) * (1.0f / 6); }

// Calls `body` with the activation as a function of a vector.
template <typename Body>
void WithActivation(Activation activation, float slope, const Body& body) {
  // As in torch, -inf times a gate of 0 is NaN.
  switch (activation) {
    case Activation::kNone:
      return body([](Floats z) { return z; });
    case Activation::kRelu:
      return body([](Floats z) { return Relu(z); });
    case Activation::kLeakyRelu:
      return body([slope](Floats z) { return z > 0.0f ? z : z * slope; });
    case Activation::kRelu6:
      return body([](Floats z) { return Relu6(z); });
    case Activation::kSilu:
      return body([](Floats z) ASCEND_OPS_INLINE_LAMBDA { return z * Sigmoid(z); });
    case Activation::kGelu:
      return body([](Floats z) { return z * NormalCdf(z); });
    case Activation::kHardswish:
      return body([](Floats z) { return z * Hardsigmoid(z); });
    case Activation::kSigmoid:
      return body([](Floats z) { return Sigmoid(z); });
    case Activation::kHardsigmoid:
      return body([](Floats z) { return Hardsigmoid(z); });
  }
}

template <typename T, typename Activate>
__attribute__((noinline)) void FinishAs(const Destination to, Range pixels, const float* sums,
                                        int64_t pitch, const Activate activate) {
  const Epilogue& epilogue = to.epilogue;
  for (int64_t pixel = pixels.begin; pixel < pixels.end(); ++pixel, sums += pitch) {
    T* const out = reinterpret_cast<T*>(to.out + pixel * to.out_pitch_bytes);
    const T* const residual =
        reinterpret_cast<const T*>(to.residual + pixel * to.residual_pitch_bytes);
    const auto finished = [&](int64_t i, const auto& load) ASCEND_OPS_INLINE_LAMBDA {
      Floats z = load(sums + i) + Load(epilogue.bias + i);
      if (epilogue.scale) z = MulAdd(z, Load(epilogue.scale + i), Load(epilogue.shift + i));
      if (to.residual) z += load(residual + i);
      return activate(z);
    };
    int64_t i = 0;
    for (; i + kLanes <= to.filters; i += kLanes) {
      Store(out + i, finished(i, [](const auto* from) { return Load(from); }));
    }
    if (const int64_t left = to.filters - i) {
      StoreFirst(out + i, finished(i, [&](const auto* from) { return LoadFirst(from, left); }),
                 left);
    }
  }
}

}  // namespace

void ActivateInPlace(Activation activation, float* values, int64_t count) {
  if (!TakesAPass(activation)) return;
  WithActivation(activation, 0, [=](auto activate) {
    for (int64_t i = 0; i < count; i += kLanes) Store(values + i, activate(Load(values + i)));
  });
}

void FinishPixels(const Destination& to, Range pixels, const float* sums, int64_t pitch) {
  WithFloatType(to.dtype, [&](auto element) {
    WithActivation(to.epilogue.activation, to.epilogue.slope, [&](auto activate) {
      FinishAs<decltype(element)>(to, pixels, sums, pitch, activate);
    });
  });
}

Destination DestinationAt(const ConvCall& call, Range filters, int64_t image, int64_t row,
                          int64_t column) {
  const int64_t bytes = call.problem.element_bytes();
  const auto offset_bytes = [&](const Strides& strides) {
    return bytes * (image * strides.image + filters.begin * strides.channel + row * strides.row +
                    column * strides.column);
  };
  Destination to{call.epilogue.From(filters.begin),
                 filters.size,
                 call.problem.dtype,
                 static_cast<char*>(call.out) + offset_bytes(call.problem.out),
                 bytes * call.problem.out.column,
                 nullptr,
                 0};
  if (call.residual && !HasPlanarResidual(call)) {
    to.residual = static_cast<const char*>(call.residual) + offset_bytes(call.residual_strides);
    to.residual_pitch_bytes = bytes * call.residual_strides.column;
  }
  return to;
}

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
