// A convolution that keeps what its gradients need, and those gradients.
//
// `choices` has a code for each output. Its place is that of the pixel which the pool took, counted
// row by row from the window's corner, padding included. With P places in a window:
//
//   relu, relu6, hardsigmoid    the place, or P where the slope is 0
//   leaky_relu                  the place, plus P unless the sum is positive
//   any other, or none          the place
//
// `sums` has that pixel's value before a curved activation, in float32. Both are (N, H, W, K), or
// empty if there is nothing to keep. A code that names no pixel passes no gradient.
#pragma once

#include "ops/convolution/op.h"

namespace ascend_ops::ops {

struct Training : Convolution {
  int64_t Places() const { return pool[0] * pool[1]; }
  bool IsCurved() const { return activation >= Activation::kSilu && !HasFlats(); }
  bool HasFlats() const {
    return activation == Activation::kRelu || activation == Activation::kRelu6 ||
           activation == Activation::kHardsigmoid;
  }
  int64_t Codes() const {
    return Places() * (activation == Activation::kLeakyRelu ? 2 : 1) + HasFlats();
  }
  bool Pools() const { return pool != Pair{1, 1} || pool_stride != Pair{1, 1}; }

  // The choices and the sums of a result.
  Results Kept(Sizes sizes) const {
    std::rotate(sizes.end() - 3, sizes.end() - 2, sizes.end());
    const DType code = Codes() <= 256         ? DType::kUInt8
                       : Codes() <= INT32_MAX ? DType::kInt32
                                              : DType::kInt64;
    return {
        {Codes() > 1 ? sizes : Sizes{0}, code},
        {IsCurved() ? sizes : Sizes{0}, x.dtype == DType::kFloat64 ? x.dtype : DType::kFloat32}};
  }
};

// Gives the result, the choices and the sums.
struct Conv2dWithChoices : Training {
  static constexpr char kName[] = "conv2d_with_choices";

  explicit Conv2dWithChoices(const Arguments& arguments) : Training{{arguments}} {
    ReadFilters();
    ReadPool();
    residual = OptionalTensor("residual");
  }

  Results Check() {
    if (residual && Pools()) Refuse("residual must be left out with a pool");
    const Result result = Convolution::Check()[0];
    const Results kept = Kept(result.sizes);
    return {result, kept[0], kept[1]};
  }
};

// Gives the gradients of x, the weight, the bias and the residual. One that is not wanted is empty.
struct Conv2dBackward : Training {
  static constexpr char kName[] = "conv2d_backward";

  // Once checked, these have a batch dimension, and the last two are left out if they are empty.
  TensorView grad = Tensor("grad");
  std::optional<TensorView> choices = OptionalTensor("choices");
  std::optional<TensorView> sums = OptionalTensor("sums");
  bool wants_x = Bool("wants_x");
  bool wants_weight = Bool("wants_weight");
  bool wants_bias = Bool("wants_bias");
  bool wants_residual = Bool("wants_residual");

  explicit Conv2dBackward(const Arguments& arguments) : Training{{arguments}} {
    ReadFilters();
    ReadPool();
  }

  Results Check() {
    if (bias) Refuse("bias must be left out");
    if (wants_residual && Pools()) Refuse("wants_residual must be false with a pool");
    const Sizes x_sizes = x.sizes;
    const Result result = Convolution::Check()[0];
    RequireSameDType(grad, x);
    if (grad.sizes != result.sizes) {
      Refuse("grad must have the result's shape ", result.sizes, ", got shape ", grad.sizes);
    }
    grad.Unsqueeze(4);
    const Results kept = Kept(result.sizes);
    CheckKept("choices", choices, kept[0]);
    CheckKept("sums", sums, kept[1]);
    const auto gradient = [&](bool wanted, const Sizes& sizes) {
      return Result{wanted ? sizes : Sizes{0}, x.dtype};
    };
    return {gradient(wants_x, x_sizes), gradient(wants_weight, weight.sizes),
            gradient(wants_bias, {weight.sizes[0]}), gradient(wants_residual, result.sizes)};
  }

 private:
  static void CheckKept(const char* name, std::optional<TensorView>& given, const Result& kept) {
    const bool is_needed = kept.sizes != Sizes{0};
    if (given ? given->sizes != kept.sizes || given->dtype != kept.dtype : is_needed) {
      Refuse(name, " must be as conv2d_with_choices gives it: ", FactsOf(kept.dtype).name,
             " of shape ", kept.sizes, ", got ",
             given ? Text(FactsOf(given->dtype).name, " of shape ", given->sizes) : "none");
    }
    if (is_needed) return given->Unsqueeze(4);
    given.reset();
  }
};

}  // namespace ascend_ops::ops
