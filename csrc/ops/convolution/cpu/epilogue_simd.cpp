#include "ops/convolution/cpu/epilogue.h"

#include "ops/convolution/cpu/gates.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {
namespace {

ASCEND_OPS_INLINE Floats Hardsigmoid(Floats z) { return Relu6(z + 3.0f) * (1.0f / 6); }

// Calls `body` with the activation, as a function of an array of vectors, and that array's size.
template <typename Body>
void WithActivation(Activation activation, float slope, const Body& body) {
  const auto singly = [&](auto activate) {
    body([activate](Floats(&z)[1]) ASCEND_OPS_INLINE_LAMBDA { z[0] = activate(z[0]); },
         kConstant<1>);
  };
  switch (activation) {
    case Activation::kNone:
      return singly([](Floats z) { return z; });
    case Activation::kRelu:
      return singly([](Floats z) { return Relu(z); });
    case Activation::kLeakyRelu:
      return singly([slope](Floats z) { return z > 0.0f ? z : z * slope; });
    case Activation::kRelu6:
      return singly([](Floats z) { return Relu6(z); });
    case Activation::kHardswish:
      return singly([](Floats z) { return z * Hardsigmoid(z); });
    case Activation::kHardsigmoid:
      return singly([](Floats z) { return Hardsigmoid(z); });
    case Activation::kGelu:  // As in torch, -inf times a gate of 0 is NaN.
      return singly([](Floats z) { return z * NormalCdf(z); });
    case Activation::kSilu:
    case Activation::kSigmoid:
      const auto weigh = [is_silu = activation == Activation::kSilu](Floats(&z)[kGateVectors])
                             ASCEND_OPS_INLINE_LAMBDA {
                               Floats divisors[kGateVectors];
                               LogisticDivisors(z, divisors);
                               ASCEND_OPS_UNROLL
                               for (int i = 0; i < kGateVectors; ++i)
                                 z[i] = (is_silu ? z[i] : Splat(1)) / divisors[i];
                             };
      return body(weigh, kConstant<kGateVectors>);
  }
}

// Takes kAbreast pixels at a time. The last may repeat, as all are read before any is written.
template <typename T, int kAbreast, typename Activate>
__attribute__((noinline)) void FinishAs(const Destination to, Range pixels, const float* sums,
                                        int64_t pitch, const Activate activate) {
  const Epilogue& epilogue = to.epilogue;
  for (int64_t first = 0; first < pixels.size; first += kAbreast) {
    const auto pixel = [&](int k) { return k == 0 ? first : std::min(first + k, pixels.size - 1); };
    const auto finish = [&](int64_t i, const auto& load,
                            const auto& store) ASCEND_OPS_INLINE_LAMBDA {
      Floats z[kAbreast];
      ASCEND_OPS_UNROLL
      for (int k = 0; k < kAbreast; ++k) {
        z[k] = load(sums + pixel(k) * pitch + i) + Load(epilogue.bias + i);
        if (epilogue.scale) z[k] = MulAdd(z[k], Load(epilogue.scale + i), Load(epilogue.shift + i));
        if (to.residual) {
          z[k] += load(reinterpret_cast<const T*>(to.residual + (pixels.begin + pixel(k)) *
                                                                    to.residual_pitch_bytes) +
                       i);
        }
      }
      activate(z);
      ASCEND_OPS_UNROLL
      for (int k = 0; k < kAbreast; ++k) {
        store(reinterpret_cast<T*>(to.out + (pixels.begin + pixel(k)) * to.out_pitch_bytes) + i,
              z[k]);
      }
    };
    int64_t i = 0;
    for (; i + kLanes <= to.filters; i += kLanes) {
      finish(
          i, [](const auto* from) { return Load(from); }, [](T* out, Floats z) { Store(out, z); });
    }
    if (const int64_t left = to.filters - i) {
      finish(
          i, [&](const auto* from) { return LoadFirst(from, left); },
          [&](T* out, Floats z) { StoreFirst(out, z, left); });
    }
  }
}

}  // namespace

void ActivateInPlace(Activation activation, float* values, int64_t count) {
  if (!TakesAPass(activation)) return;
  FinishInPlace({kNoBias.data(), nullptr, nullptr, activation}, values, CeilDiv(count, kLanes),
                kLanes);
}

void FinishInPlace(const Epilogue& epilogue, float* sums, int64_t pixels, int64_t width) {
  const int64_t pitch_bytes = width * sizeof(float);
  FinishPixels(
      {epilogue, width, DType::kFloat32, reinterpret_cast<char*>(sums), pitch_bytes, nullptr, 0},
      {0, pixels}, sums, width);
}

void FinishPixels(const Destination& to, Range pixels, const float* sums, int64_t pitch) {
  WithFloatType(to.dtype, [&](auto element) {
    WithActivation(to.epilogue.activation, to.epilogue.slope, [&](auto activate, auto abreast) {
      FinishAs<decltype(element), abreast>(to, pixels, sums, pitch, activate);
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
