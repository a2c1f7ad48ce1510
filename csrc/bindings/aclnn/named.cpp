// The entry points that are named after their operators. Their signatures never change: an option
// that is added later takes its default.
#include "bindings/aclnn/named_call.h"

using ascend_ops::NamedCall;

namespace {

NamedCall Add(const aclTensor* a, const aclTensor* b) {
  return NamedCall("vector_add").Tensor("a", a).Tensor("b", b);
}

NamedCall AddNumber(const aclTensor* tensor, double number, bool number_first) {
  return NamedCall("vector_add")
      .Tensor(number_first ? "b" : "a", tensor)
      .Real(number_first ? "a" : "b", number);
}

NamedCall Transpose(const aclTensor* x, int64_t dim0, int64_t dim1) {
  return NamedCall("transpose").Tensor("x", x).Int("dim0", dim0).Int("dim1", dim1);
}

NamedCall AsStrided(const aclTensor* x, const int64_t* size, const int64_t* stride, uint64_t rank,
                    int64_t offset) {
  return NamedCall("as_strided")
      .Tensor("x", x)
      .Ints("size", size, rank)
      .Ints("stride", stride, rank)
      .Int("storage_offset", offset);
}

// What all convolutions take, with the options by value.
NamedCall Convolve(const char* name, const aclTensor* x, const aclTensor* weight,
                   const aclTensor* bias, const aclIntArray* stride, const aclIntArray* padding,
                   const aclIntArray* dilation, int64_t groups, int64_t activation,
                   double negative_slope, bool fast_math, int64_t algorithm) {
  return NamedCall(name)
      .Tensor("x", x)
      .Tensor("weight", weight)
      .Tensor("bias", bias)
      .Ints("stride", stride)
      .Ints("padding", padding)
      .Ints("dilation", dilation)
      .Int("groups", groups)
      .ActivationCode(activation)
      .Real("negative_slope", negative_slope)
      .Bool("fast_math", fast_math)
      .Code("algorithm", algorithm, "aclnnAscendOpsAlgorithm", {"auto", "direct"});
}

NamedCall Convolve(const aclTensor* x, const aclTensor* weight, const aclTensor* bias,
                   const aclnnAscendOpsConv2dMaxPoolOptions* options) {
  NamedCall call("fused_conv2d_maxpool");
  if (options == nullptr) return call.Missing("options");
  return call.Tensor("x", x)
      .Tensor("weight", weight)
      .Tensor("bias", bias)
      .Ints("stride", options->stride, 2)
      .Ints("padding", options->padding, 4)
      .Ints("dilation", options->dilation, 2)
      .Int("groups", options->groups)
      .Ints("pool", options->pool, 2)
      .Ints("pool_stride", options->poolStride, 2)
      .Ints("pool_padding", options->poolPadding, 2)
      .Bool("ceil_mode", options->ceilMode)
      .ActivationCode(options->activation)
      .Real("negative_slope", options->negativeSlope)
      .Bool("fast_math", options->fastMath);
}

NamedCall Backward(NamedCall forward, const aclTensor* grad, const aclTensor* choices,
                   const aclTensor* sums, bool wants_x, bool wants_weight, bool wants_bias,
                   bool wants_residual) {
  return forward.Tensor("grad", grad)
      .Tensor("choices", choices)
      .Tensor("sums", sums)
      .Bool("wants_x", wants_x)
      .Bool("wants_weight", wants_weight)
      .Bool("wants_bias", wants_bias)
      .Bool("wants_residual", wants_residual);
}

NamedCall Multiply(const aclTensor* a, const aclTensor* b, const aclTensor* bias, bool transpose_a,
                   bool transpose_b, int64_t activation) {
  return NamedCall("matmul")
      .Tensor("a", a)
      .Tensor("b", b)
      .Tensor("bias", bias)
      .Bool("transpose_a", transpose_a)
      .Bool("transpose_b", transpose_b)
      .ActivationCode(activation);
}

NamedCall Multiply(const aclTensor* a, const aclTensor* b, const aclTensor* bias,
                   const aclnnAscendOpsMatmulOptions* options) {
  if (options == nullptr) return NamedCall("matmul").Missing("options");
  return Multiply(a, b, bias, options->transposeA, options->transposeB, options->activation);
}

}  // namespace

aclnnStatus aclnnAscendOpsVectorAddInferShape(const aclTensor* a, const aclTensor* b, double,
                                              aclnnAscendOpsShape* shape) {
  return Add(a, b).InferShape(shape);
}
aclnnStatus aclnnAscendOpsVectorAddGetWorkspaceSize(const aclTensor* a, const aclTensor* b,
                                                    double alpha, aclTensor* out,
                                                    uint64_t* workspaceSize,
                                                    aclOpExecutor** executor) {
  return Add(a, b).Real("alpha", alpha).DTypeOf(out).Plan(out, workspaceSize, executor);
}
ASCEND_OPS_SECOND_STAGE(aclnnAscendOpsVectorAdd)

aclnnStatus aclnnAscendOpsVectorAddScalarInferShape(const aclTensor* tensor, double number, double,
                                                    bool numberFirst, aclnnAscendOpsShape* shape) {
  return AddNumber(tensor, number, numberFirst).InferShape(shape);
}
aclnnStatus aclnnAscendOpsVectorAddScalarGetWorkspaceSize(const aclTensor* tensor, double number,
                                                          double alpha, bool numberFirst,
                                                          aclTensor* out, uint64_t* workspaceSize,
                                                          aclOpExecutor** executor) {
  return AddNumber(tensor, number, numberFirst)
      .Real("alpha", alpha)
      .DTypeOf(out)
      .Plan(out, workspaceSize, executor);
}
ASCEND_OPS_SECOND_STAGE(aclnnAscendOpsVectorAddScalar)

aclnnStatus aclnnAscendOpsTransposeInferShape(const aclTensor* x, int64_t dim0, int64_t dim1,
                                              aclnnAscendOpsShape* shape) {
  return Transpose(x, dim0, dim1).InferShape(shape);
}
aclnnStatus aclnnAscendOpsTransposeGetWorkspaceSize(const aclTensor* x, int64_t dim0, int64_t dim1,
                                                    aclTensor* out, uint64_t* workspaceSize,
                                                    aclOpExecutor** executor) {
  return Transpose(x, dim0, dim1).Plan(out, workspaceSize, executor);
}
ASCEND_OPS_SECOND_STAGE(aclnnAscendOpsTranspose)

aclnnStatus aclnnAscendOpsAsStridedInferShape(const aclTensor* x, const int64_t* size,
                                              const int64_t* stride, uint64_t rank,
                                              int64_t storageOffset, aclnnAscendOpsShape* shape) {
  return AsStrided(x, size, stride, rank, storageOffset).InferShape(shape);
}
aclnnStatus aclnnAscendOpsAsStridedGetWorkspaceSize(const aclTensor* x, const int64_t* size,
                                                    const int64_t* stride, uint64_t rank,
                                                    int64_t storageOffset, aclTensor* out,
                                                    uint64_t* workspaceSize,
                                                    aclOpExecutor** executor) {
  return AsStrided(x, size, stride, rank, storageOffset).Plan(out, workspaceSize, executor);
}
ASCEND_OPS_SECOND_STAGE(aclnnAscendOpsAsStrided)

aclnnStatus aclnnAscendOpsAsStridedV2GetWorkspaceSize(const aclTensor* x, const aclIntArray* size,
                                                      const aclIntArray* stride,
                                                      int64_t storageOffset, aclTensor* out,
                                                      uint64_t* workspaceSize,
                                                      aclOpExecutor** executor) {
  return NamedCall("as_strided")
      .Tensor("x", x)
      .Ints("size", size)
      .Ints("stride", stride)
      .Int("storage_offset", storageOffset)
      .Plan(out, workspaceSize, executor);
}
ASCEND_OPS_SECOND_STAGE(aclnnAscendOpsAsStridedV2)

aclnnStatus aclnnAscendOpsConv2dInferShape(const aclTensor* x, const aclTensor* weight,
                                           const aclTensor* bias, const aclTensor* residual,
                                           const aclIntArray* stride, const aclIntArray* padding,
                                           const aclIntArray* dilation, int64_t groups,
                                           int64_t activation, double negativeSlope, bool fastMath,
                                           int64_t algorithm, aclnnAscendOpsShape* shape) {
  return Convolve("conv2d", x, weight, bias, stride, padding, dilation, groups, activation,
                  negativeSlope, fastMath, algorithm)
      .Tensor("residual", residual)
      .InferShape(shape);
}
aclnnStatus aclnnAscendOpsConv2dGetWorkspaceSize(
    const aclTensor* x, const aclTensor* weight, const aclTensor* bias, const aclTensor* residual,
    const aclIntArray* stride, const aclIntArray* padding, const aclIntArray* dilation,
    int64_t groups, int64_t activation, double negativeSlope, bool fastMath, int64_t algorithm,
    aclTensor* out, uint64_t* workspaceSize, aclOpExecutor** executor) {
  return Convolve("conv2d", x, weight, bias, stride, padding, dilation, groups, activation,
                  negativeSlope, fastMath, algorithm)
      .Tensor("residual", residual)
      .Plan(out, workspaceSize, executor);
}
ASCEND_OPS_SECOND_STAGE(aclnnAscendOpsConv2d)

aclnnStatus aclnnAscendOpsConv2dMaxPoolInferShape(const aclTensor* x, const aclTensor* weight,
                                                  const aclTensor* bias,
                                                  const aclnnAscendOpsConv2dMaxPoolOptions* options,
                                                  aclnnAscendOpsShape* shape) {
  return Convolve(x, weight, bias, options).InferShape(shape);
}
aclnnStatus aclnnAscendOpsConv2dMaxPoolGetWorkspaceSize(
    const aclTensor* x, const aclTensor* weight, const aclTensor* bias,
    const aclnnAscendOpsConv2dMaxPoolOptions* options, aclTensor* out, uint64_t* workspaceSize,
    aclOpExecutor** executor) {
  return Convolve(x, weight, bias, options).Plan(out, workspaceSize, executor);
}
ASCEND_OPS_SECOND_STAGE(aclnnAscendOpsConv2dMaxPool)

aclnnStatus aclnnAscendOpsConv2dMaxPoolV2GetWorkspaceSize(
    const aclTensor* x, const aclTensor* weight, const aclTensor* bias, const aclIntArray* stride,
    const aclIntArray* padding, const aclIntArray* dilation, int64_t groups,
    const aclIntArray* pool, const aclIntArray* poolStride, const aclIntArray* poolPadding,
    bool ceilMode, int64_t activation, double negativeSlope, bool fastMath, int64_t algorithm,
    aclTensor* out, uint64_t* workspaceSize, aclOpExecutor** executor) {
  return Convolve("fused_conv2d_maxpool", x, weight, bias, stride, padding, dilation, groups,
                  activation, negativeSlope, fastMath, algorithm)
      .Pool(pool, poolStride, poolPadding, ceilMode)
      .Plan(out, workspaceSize, executor);
}
ASCEND_OPS_SECOND_STAGE(aclnnAscendOpsConv2dMaxPoolV2)

aclnnStatus aclnnAscendOpsConv2dWithChoicesInferShape(
    const aclTensor* x, const aclTensor* weight, const aclTensor* bias, const aclTensor* residual,
    const aclIntArray* stride, const aclIntArray* padding, const aclIntArray* dilation,
    int64_t groups, const aclIntArray* pool, const aclIntArray* poolStride,
    const aclIntArray* poolPadding, bool ceilMode, int64_t activation, double negativeSlope,
    bool fastMath, int64_t algorithm, aclnnAscendOpsResult* results) {
  return Convolve("conv2d_with_choices", x, weight, bias, stride, padding, dilation, groups,
                  activation, negativeSlope, fastMath, algorithm)
      .Pool(pool, poolStride, poolPadding, ceilMode)
      .Tensor("residual", residual)
      .InferResults(results, 3);
}
aclnnStatus aclnnAscendOpsConv2dWithChoicesGetWorkspaceSize(
    const aclTensor* x, const aclTensor* weight, const aclTensor* bias, const aclTensor* residual,
    const aclIntArray* stride, const aclIntArray* padding, const aclIntArray* dilation,
    int64_t groups, const aclIntArray* pool, const aclIntArray* poolStride,
    const aclIntArray* poolPadding, bool ceilMode, int64_t activation, double negativeSlope,
    bool fastMath, int64_t algorithm, aclTensor* out, aclTensor* choices, aclTensor* sums,
    uint64_t* workspaceSize, aclOpExecutor** executor) {
  aclTensor* const outs[] = {out, choices, sums};
  return Convolve("conv2d_with_choices", x, weight, bias, stride, padding, dilation, groups,
                  activation, negativeSlope, fastMath, algorithm)
      .Pool(pool, poolStride, poolPadding, ceilMode)
      .Tensor("residual", residual)
      .Plan(outs, std::size(outs), workspaceSize, executor);
}
ASCEND_OPS_SECOND_STAGE(aclnnAscendOpsConv2dWithChoices)

aclnnStatus aclnnAscendOpsConv2dBackwardInferShape(
    const aclTensor* grad, const aclTensor* x, const aclTensor* weight, const aclTensor* choices,
    const aclTensor* sums, const aclIntArray* stride, const aclIntArray* padding,
    const aclIntArray* dilation, int64_t groups, const aclIntArray* pool,
    const aclIntArray* poolStride, const aclIntArray* poolPadding, bool ceilMode,
    int64_t activation, double negativeSlope, bool fastMath, int64_t algorithm, bool wantsX,
    bool wantsWeight, bool wantsBias, bool wantsResidual, aclnnAscendOpsResult* results) {
  return Backward(Convolve("conv2d_backward", x, weight, nullptr, stride, padding, dilation, groups,
                           activation, negativeSlope, fastMath, algorithm)
                      .Pool(pool, poolStride, poolPadding, ceilMode),
                  grad, choices, sums, wantsX, wantsWeight, wantsBias, wantsResidual)
      .InferResults(results, 4);
}
aclnnStatus aclnnAscendOpsConv2dBackwardGetWorkspaceSize(
    const aclTensor* grad, const aclTensor* x, const aclTensor* weight, const aclTensor* choices,
    const aclTensor* sums, const aclIntArray* stride, const aclIntArray* padding,
    const aclIntArray* dilation, int64_t groups, const aclIntArray* pool,
    const aclIntArray* poolStride, const aclIntArray* poolPadding, bool ceilMode,
    int64_t activation, double negativeSlope, bool fastMath, int64_t algorithm, bool wantsX,
    bool wantsWeight, bool wantsBias, bool wantsResidual, aclTensor* gradX, aclTensor* gradWeight,
    aclTensor* gradBias, aclTensor* gradResidual, uint64_t* workspaceSize,
    aclOpExecutor** executor) {
  aclTensor* const outs[] = {gradX, gradWeight, gradBias, gradResidual};
  return Backward(Convolve("conv2d_backward", x, weight, nullptr, stride, padding, dilation, groups,
                           activation, negativeSlope, fastMath, algorithm)
                      .Pool(pool, poolStride, poolPadding, ceilMode),
                  grad, choices, sums, wantsX, wantsWeight, wantsBias, wantsResidual)
      .Plan(outs, std::size(outs), workspaceSize, executor);
}
ASCEND_OPS_SECOND_STAGE(aclnnAscendOpsConv2dBackward)

aclnnStatus aclnnAscendOpsMatmulInferShape(const aclTensor* a, const aclTensor* b,
                                           const aclTensor* bias,
                                           const aclnnAscendOpsMatmulOptions* options,
                                           aclnnAscendOpsShape* shape) {
  return Multiply(a, b, bias, options).InferShape(shape);
}
aclnnStatus aclnnAscendOpsMatmulGetWorkspaceSize(const aclTensor* a, const aclTensor* b,
                                                 const aclTensor* bias,
                                                 const aclnnAscendOpsMatmulOptions* options,
                                                 aclTensor* out, uint64_t* workspaceSize,
                                                 aclOpExecutor** executor) {
  return Multiply(a, b, bias, options).DTypeOf(out).Plan(out, workspaceSize, executor);
}
ASCEND_OPS_SECOND_STAGE(aclnnAscendOpsMatmul)

aclnnStatus aclnnAscendOpsMatmulV2GetWorkspaceSize(const aclTensor* a, const aclTensor* b,
                                                   const aclTensor* bias, bool transposeA,
                                                   bool transposeB, int64_t activation,
                                                   aclTensor* out, uint64_t* workspaceSize,
                                                   aclOpExecutor** executor) {
  return Multiply(a, b, bias, transposeA, transposeB, activation)
      .DTypeOf(out)
      .Plan(out, workspaceSize, executor);
}
ASCEND_OPS_SECOND_STAGE(aclnnAscendOpsMatmulV2)
