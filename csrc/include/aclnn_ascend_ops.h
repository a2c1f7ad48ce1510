// The operators of ascend_ops as ACLNN two-stage calls, for programs without Python.
//
// Each operator has three functions:
//   ...InferShape         gives the shape that `out` must have.
//   ...GetWorkspaceSize   checks the call, plans it for the current device and makes an executor.
//   the bare name         launches on `stream` and frees the executor, whether it succeeds or not.
//
// Inputs may have any non-negative strides and any offset. `out` must be contiguous and must not
// overlap an input. Tensors must be in a plain format (ND, NCHW and the like), and their
// descriptors may be destroyed as soon as the first stage returns. An executor is ours, not
// CANN's: never pass it to aclSetAclOpExecutorRepeatable or aclDestroyAclOpExecutor.
//
// A function returns 0, or 161001 (a null argument), 161002 (a bad argument) or 361001 (the runtime
// failed), and then aclnnAscendOpsGetLastError says why. Those that are named after an operator
// also tell aclGetRecentErrMsg. A second stage learns of a refused launch from
// aclrtPeekAtLastError, and so first clears the error that the thread may have had.
//
// A ...V2 first stage takes no pointer to the caller's memory, so OpPlugin's EXEC_NPU_CMD can put
// it off until the caller has returned. Its options are those of the plain one, whose
// ...InferShape serves both.
#ifndef ACLNN_ASCEND_OPS_H_
#define ACLNN_ASCEND_OPS_H_

#include <stdbool.h>

#include "ascend_ops_argument.h"

#ifdef __cplusplus
#include "aclnn/acl_meta.h"
#else
// CANN's acl_meta.h compiles only as C++.
#include "acl/acl_base.h"
typedef struct aclOpExecutor aclOpExecutor;
typedef struct aclTensor aclTensor;
typedef struct aclIntArray aclIntArray;
typedef int32_t aclnnStatus;
#endif

#define ASCEND_OPS_API __attribute__((visibility("default")))
#define ASCEND_OPS_MAX_RANK 64
#define ASCEND_OPS_AS_STRIDED_MAX_RANK 8

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
  uint64_t rank;
  int64_t dims[ASCEND_OPS_MAX_RANK];
} aclnnAscendOpsShape;

typedef enum {
  ASCEND_OPS_ACTIVATION_NONE = 0,
  ASCEND_OPS_ACTIVATION_RELU = 1,
  ASCEND_OPS_ACTIVATION_LEAKY_RELU = 2,
  ASCEND_OPS_ACTIVATION_RELU6 = 3,
  ASCEND_OPS_ACTIVATION_SILU = 4,
  ASCEND_OPS_ACTIVATION_GELU = 5,
  ASCEND_OPS_ACTIVATION_HARDSWISH = 6,
  ASCEND_OPS_ACTIVATION_SIGMOID = 7,
  ASCEND_OPS_ACTIVATION_HARDSIGMOID = 8,
} aclnnAscendOpsActivation;

typedef enum {
  ASCEND_OPS_ALGORITHM_AUTO = 0,
  ASCEND_OPS_ALGORITHM_DIRECT = 1,
} aclnnAscendOpsAlgorithm;

// Why the calling thread's last failed call failed. Valid until its next failure.
ASCEND_OPS_API const char* aclnnAscendOpsGetLastError(void);

// The launches that an executor will make, as text. Valid as long as the executor.
ASCEND_OPS_API const char* aclnnAscendOpsDescribePlan(aclOpExecutor* executor);

// Frees an executor whose second stage will not be called.
ASCEND_OPS_API void aclnnAscendOpsDestroyExecutor(aclOpExecutor* executor);

// The name under which profiles should show an executor's launches.
ASCEND_OPS_API const char* aclnnAscendOpsExecutorLabel(aclOpExecutor* executor);

typedef struct {
  aclnnAscendOpsShape shape;
  aclDataType dtype;
} aclnnAscendOpsResult;

// Any operator, by its name and its arguments' names under torch.ops.ascend_ops, with all of its
// options and results. These return 100026 for a dtype that the kernel lacks.
ASCEND_OPS_API aclnnStatus aclnnAscendOpsCallInferShape(const char* name,
                                                        const aclnnAscendOpsArgument* arguments,
                                                        uint64_t argumentCount,
                                                        aclnnAscendOpsResult* results,
                                                        uint64_t resultCount);
ASCEND_OPS_API aclnnStatus aclnnAscendOpsCallGetWorkspaceSize(
    const char* name, const aclnnAscendOpsArgument* arguments, uint64_t argumentCount,
    aclTensor* const* outs, uint64_t outCount, uint64_t* workspaceSize, aclOpExecutor** executor);
ASCEND_OPS_API aclnnStatus aclnnAscendOpsCall(void* workspace, uint64_t workspaceSize,
                                              aclOpExecutor* executor, aclrtStream stream);

// out = a + alpha * b, with broadcasting. Each tensor is float16, bfloat16, float32 or int32. The
// operands are first converted to the type of `out`, which may be int32 only if both are.
ASCEND_OPS_API aclnnStatus aclnnAscendOpsVectorAddInferShape(const aclTensor* a, const aclTensor* b,
                                                             double alpha,
                                                             aclnnAscendOpsShape* shape);
ASCEND_OPS_API aclnnStatus aclnnAscendOpsVectorAddGetWorkspaceSize(const aclTensor* a,
                                                                   const aclTensor* b, double alpha,
                                                                   aclTensor* out,
                                                                   uint64_t* workspaceSize,
                                                                   aclOpExecutor** executor);
ASCEND_OPS_API aclnnStatus aclnnAscendOpsVectorAdd(void* workspace, uint64_t workspaceSize,
                                                   aclOpExecutor* executor, aclrtStream stream);

// The same with a number as one operand: out = tensor + alpha * number, or, if `numberFirst`,
// out = number + alpha * tensor.
ASCEND_OPS_API aclnnStatus aclnnAscendOpsVectorAddScalarInferShape(const aclTensor* tensor,
                                                                   double number, double alpha,
                                                                   bool numberFirst,
                                                                   aclnnAscendOpsShape* shape);
ASCEND_OPS_API aclnnStatus aclnnAscendOpsVectorAddScalarGetWorkspaceSize(
    const aclTensor* tensor, double number, double alpha, bool numberFirst, aclTensor* out,
    uint64_t* workspaceSize, aclOpExecutor** executor);
ASCEND_OPS_API aclnnStatus aclnnAscendOpsVectorAddScalar(void* workspace, uint64_t workspaceSize,
                                                         aclOpExecutor* executor,
                                                         aclrtStream stream);

// out = x with two dimensions swapped; negative ones count from the end. Moves any type of 1, 2, 4
// or 8 bytes, bit for bit.
ASCEND_OPS_API aclnnStatus aclnnAscendOpsTransposeInferShape(const aclTensor* x, int64_t dim0,
                                                             int64_t dim1,
                                                             aclnnAscendOpsShape* shape);
ASCEND_OPS_API aclnnStatus aclnnAscendOpsTransposeGetWorkspaceSize(const aclTensor* x, int64_t dim0,
                                                                   int64_t dim1, aclTensor* out,
                                                                   uint64_t* workspaceSize,
                                                                   aclOpExecutor** executor);
ASCEND_OPS_API aclnnStatus aclnnAscendOpsTranspose(void* workspace, uint64_t workspaceSize,
                                                   aclOpExecutor* executor, aclrtStream stream);

// out[i, j, ...] = element storageOffset + i * stride[0] + j * stride[1] + ... of x, counting x's
// elements in row-major order. `size` and `stride` have `rank` values each. Strides may be zero or
// negative, and an index outside x is refused. Moves any type of 1, 2, 4 or 8 bytes, bit for bit.
ASCEND_OPS_API aclnnStatus aclnnAscendOpsAsStridedInferShape(const aclTensor* x,
                                                             const int64_t* size,
                                                             const int64_t* stride, uint64_t rank,
                                                             int64_t storageOffset,
                                                             aclnnAscendOpsShape* shape);
ASCEND_OPS_API aclnnStatus aclnnAscendOpsAsStridedGetWorkspaceSize(
    const aclTensor* x, const int64_t* size, const int64_t* stride, uint64_t rank,
    int64_t storageOffset, aclTensor* out, uint64_t* workspaceSize, aclOpExecutor** executor);
ASCEND_OPS_API aclnnStatus aclnnAscendOpsAsStrided(void* workspace, uint64_t workspaceSize,
                                                   aclOpExecutor* executor, aclrtStream stream);
ASCEND_OPS_API aclnnStatus aclnnAscendOpsAsStridedV2GetWorkspaceSize(
    const aclTensor* x, const aclIntArray* size, const aclIntArray* stride, int64_t storageOffset,
    aclTensor* out, uint64_t* workspaceSize, aclOpExecutor** executor);
ASCEND_OPS_API aclnnStatus aclnnAscendOpsAsStridedV2(void* workspace, uint64_t workspaceSize,
                                                     aclOpExecutor* executor, aclrtStream stream);

// out = activation(conv2d(x, weight, bias) + residual). x is NCHW or CHW, weight is OIHW, and
// residual has the shape of out. bias and residual may be null. All are float16, all bfloat16 or
// all float32. `stride` and `dilation` are (height, width), and `padding` is (top, bottom, left,
// right). `activation` is an aclnnAscendOpsActivation, and `algorithm` an aclnnAscendOpsAlgorithm.
// It takes no pointer to the caller's memory, and so needs no V2.
ASCEND_OPS_API aclnnStatus aclnnAscendOpsConv2dInferShape(
    const aclTensor* x, const aclTensor* weight, const aclTensor* bias, const aclTensor* residual,
    const aclIntArray* stride, const aclIntArray* padding, const aclIntArray* dilation,
    int64_t groups, int64_t activation, double negativeSlope, bool fastMath, int64_t algorithm,
    aclnnAscendOpsShape* shape);
ASCEND_OPS_API aclnnStatus aclnnAscendOpsConv2dGetWorkspaceSize(
    const aclTensor* x, const aclTensor* weight, const aclTensor* bias, const aclTensor* residual,
    const aclIntArray* stride, const aclIntArray* padding, const aclIntArray* dilation,
    int64_t groups, int64_t activation, double negativeSlope, bool fastMath, int64_t algorithm,
    aclTensor* out, uint64_t* workspaceSize, aclOpExecutor** executor);
ASCEND_OPS_API aclnnStatus aclnnAscendOpsConv2d(void* workspace, uint64_t workspaceSize,
                                                aclOpExecutor* executor, aclrtStream stream);

// Pairs are (height, width). The fields mean what they do in torch's conv2d and max_pool2d.
typedef struct {
  int64_t stride[2];
  int64_t padding[4];  // top, bottom, left, right
  int64_t dilation[2];
  int64_t groups;
  int64_t pool[2];  // {1, 1} with poolStride {1, 1} is a plain convolution
  int64_t poolStride[2];
  int64_t poolPadding[2];
  int32_t ceilMode;
  int32_t activation;  // an aclnnAscendOpsActivation
  double negativeSlope;
  int32_t fastMath;  // lets float32 use HF32 products
} aclnnAscendOpsConv2dMaxPoolOptions;

// out = max_pool2d(activation(conv2d(x, weight, bias))). x is NCHW or CHW, weight is OIHW, and bias
// may be null. All are float16, all bfloat16 or all float32.
ASCEND_OPS_API aclnnStatus aclnnAscendOpsConv2dMaxPoolInferShape(
    const aclTensor* x, const aclTensor* weight, const aclTensor* bias,
    const aclnnAscendOpsConv2dMaxPoolOptions* options, aclnnAscendOpsShape* shape);
ASCEND_OPS_API aclnnStatus aclnnAscendOpsConv2dMaxPoolGetWorkspaceSize(
    const aclTensor* x, const aclTensor* weight, const aclTensor* bias,
    const aclnnAscendOpsConv2dMaxPoolOptions* options, aclTensor* out, uint64_t* workspaceSize,
    aclOpExecutor** executor);
ASCEND_OPS_API aclnnStatus aclnnAscendOpsConv2dMaxPool(void* workspace, uint64_t workspaceSize,
                                                       aclOpExecutor* executor, aclrtStream stream);
// `algorithm` is an aclnnAscendOpsAlgorithm.
ASCEND_OPS_API aclnnStatus aclnnAscendOpsConv2dMaxPoolV2GetWorkspaceSize(
    const aclTensor* x, const aclTensor* weight, const aclTensor* bias, const aclIntArray* stride,
    const aclIntArray* padding, const aclIntArray* dilation, int64_t groups,
    const aclIntArray* pool, const aclIntArray* poolStride, const aclIntArray* poolPadding,
    bool ceilMode, int64_t activation, double negativeSlope, bool fastMath, int64_t algorithm,
    aclTensor* out, uint64_t* workspaceSize, aclOpExecutor** executor);
ASCEND_OPS_API aclnnStatus aclnnAscendOpsConv2dMaxPoolV2(void* workspace, uint64_t workspaceSize,
                                                         aclOpExecutor* executor,
                                                         aclrtStream stream);

// Either convolution, for training: `choices` and `sums` are what Conv2dBackward needs besides x
// and weight. A residual rules out a pool. The three `results` give each output's shape and dtype.
// One of shape (0,) has nothing to keep, and may be null. It needs no V2.
ASCEND_OPS_API aclnnStatus aclnnAscendOpsConv2dWithChoicesInferShape(
    const aclTensor* x, const aclTensor* weight, const aclTensor* bias, const aclTensor* residual,
    const aclIntArray* stride, const aclIntArray* padding, const aclIntArray* dilation,
    int64_t groups, const aclIntArray* pool, const aclIntArray* poolStride,
    const aclIntArray* poolPadding, bool ceilMode, int64_t activation, double negativeSlope,
    bool fastMath, int64_t algorithm, aclnnAscendOpsResult* results);
ASCEND_OPS_API aclnnStatus aclnnAscendOpsConv2dWithChoicesGetWorkspaceSize(
    const aclTensor* x, const aclTensor* weight, const aclTensor* bias, const aclTensor* residual,
    const aclIntArray* stride, const aclIntArray* padding, const aclIntArray* dilation,
    int64_t groups, const aclIntArray* pool, const aclIntArray* poolStride,
    const aclIntArray* poolPadding, bool ceilMode, int64_t activation, double negativeSlope,
    bool fastMath, int64_t algorithm, aclTensor* out, aclTensor* choices, aclTensor* sums,
    uint64_t* workspaceSize, aclOpExecutor** executor);
ASCEND_OPS_API aclnnStatus aclnnAscendOpsConv2dWithChoices(void* workspace, uint64_t workspaceSize,
                                                           aclOpExecutor* executor,
                                                           aclrtStream stream);

// The gradients of Conv2dWithChoices's inputs, from `grad`, which is that of its `out`. The options
// are those that it was given. Of the four `results`, one that is not wanted has shape (0,), is not
// computed, and may be null. It needs no V2.
ASCEND_OPS_API aclnnStatus aclnnAscendOpsConv2dBackwardInferShape(
    const aclTensor* grad, const aclTensor* x, const aclTensor* weight, const aclTensor* choices,
    const aclTensor* sums, const aclIntArray* stride, const aclIntArray* padding,
    const aclIntArray* dilation, int64_t groups, const aclIntArray* pool,
    const aclIntArray* poolStride, const aclIntArray* poolPadding, bool ceilMode,
    int64_t activation, double negativeSlope, bool fastMath, int64_t algorithm, bool wantsX,
    bool wantsWeight, bool wantsBias, bool wantsResidual, aclnnAscendOpsResult* results);
ASCEND_OPS_API aclnnStatus aclnnAscendOpsConv2dBackwardGetWorkspaceSize(
    const aclTensor* grad, const aclTensor* x, const aclTensor* weight, const aclTensor* choices,
    const aclTensor* sums, const aclIntArray* stride, const aclIntArray* padding,
    const aclIntArray* dilation, int64_t groups, const aclIntArray* pool,
    const aclIntArray* poolStride, const aclIntArray* poolPadding, bool ceilMode,
    int64_t activation, double negativeSlope, bool fastMath, int64_t algorithm, bool wantsX,
    bool wantsWeight, bool wantsBias, bool wantsResidual, aclTensor* gradX, aclTensor* gradWeight,
    aclTensor* gradBias, aclTensor* gradResidual, uint64_t* workspaceSize,
    aclOpExecutor** executor);
ASCEND_OPS_API aclnnStatus aclnnAscendOpsConv2dBackward(void* workspace, uint64_t workspaceSize,
                                                        aclOpExecutor* executor,
                                                        aclrtStream stream);

// A transposed operand has its last two dimensions swapped. A vector is its own transpose.
typedef struct {
  int32_t transposeA;
  int32_t transposeB;
  int32_t activation;  // ASCEND_OPS_ACTIVATION_NONE or ASCEND_OPS_ACTIVATION_RELU
} aclnnAscendOpsMatmulOptions;

// out = activation(a b + bias), summed in float32 and rounded once. Batch dimensions and vectors
// are treated as by torch.matmul. a and b are both float16, both bfloat16 or both float32, and
// out is any of the three. bias may be null, or has one value per column, like a's or in float32.
ASCEND_OPS_API aclnnStatus aclnnAscendOpsMatmulInferShape(
    const aclTensor* a, const aclTensor* b, const aclTensor* bias,
    const aclnnAscendOpsMatmulOptions* options, aclnnAscendOpsShape* shape);
ASCEND_OPS_API aclnnStatus
aclnnAscendOpsMatmulGetWorkspaceSize(const aclTensor* a, const aclTensor* b, const aclTensor* bias,
                                     const aclnnAscendOpsMatmulOptions* options, aclTensor* out,
                                     uint64_t* workspaceSize, aclOpExecutor** executor);
ASCEND_OPS_API aclnnStatus aclnnAscendOpsMatmul(void* workspace, uint64_t workspaceSize,
                                                aclOpExecutor* executor, aclrtStream stream);
ASCEND_OPS_API aclnnStatus aclnnAscendOpsMatmulV2GetWorkspaceSize(
    const aclTensor* a, const aclTensor* b, const aclTensor* bias, bool transposeA, bool transposeB,
    int64_t activation, aclTensor* out, uint64_t* workspaceSize, aclOpExecutor** executor);
ASCEND_OPS_API aclnnStatus aclnnAscendOpsMatmulV2(void* workspace, uint64_t workspaceSize,
                                                  aclOpExecutor* executor, aclrtStream stream);

#ifdef __cplusplus
}
#endif

#endif  // ACLNN_ASCEND_OPS_H_
