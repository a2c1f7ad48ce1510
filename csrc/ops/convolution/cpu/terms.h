// Puts a checked call in the terms of the CPU's kernels.
#pragma once

#include <vector>

#include "cpu/layer.h"
#include "ops/convolution/cpu/call.h"
#include "ops/convolution/op.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {

// The c of the error bound, without fast_math.
double AllowedError(DType dtype, double terms);

// Of an image. Those that are never followed are set as if it were dense there.
Strides StridesOf(const TensorView& x);

// Its epilogue lacks the arrays.
ConvCall CallOf(const ops::Convolution& call, const TensorView& out, int threads);

// A value for each filter, wherever a caller keeps them.
struct FilterValues {
  const void* data = nullptr;
  DType dtype = DType::kFloat32;
  int64_t stride = 0;

  static FilterValues Of(const std::optional<TensorView>& x) {
    return x ? FilterValues{x->address.Resolve(), x->dtype, x->strides[0]} : FilterValues{};
  }
};

// Gives the call's epilogue its arrays, which live in the result.
std::vector<float> FillEpilogue(ConvCall& call, FilterValues bias, FilterValues scale = {},
                                FilterValues shift = {});

// A layer's call while its addresses are stand-ins.
class PlannedCall {
 public:
  PlannedCall(const ops::Convolution& layer, const TensorView& out);

  // Calls body(call) with the real addresses.
  template <typename Body>
  void With(const ChainRun& run, const Body& body) const {
    ConvCall real = call;
    std::array<FilterValues, 3> values = {bias, scale, shift};
    for (const void** each : {&real.x, &real.weight, &real.residual}) run.Resolve(*each);
    for (FilterValues& each : values) run.Resolve(each.data);
    run.Resolve(real.out);
    real.problem.threads = run.threads;
    if (run.images.size > 0) {
      real = Slice(real, run.images);
      real.problem.method_images = 1;
    }
    const std::vector<float> arrays = FillEpilogue(real, values[0], values[1], values[2]);
    body(real);
  }

  ConvCall call;
  FilterValues bias, scale, shift;
};

// Narrows out to one pixel of each block of `factors`.
void SpreadOut(ConvCall& call, const std::array<int64_t, 2>& factors, int64_t index);

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
