// Calls the vendor package as OpPlugin calls any custom operator: it neither includes our header
// nor links our library. EXEC names the macro to use.
#include <torch/library.h>

namespace {

using Tensor = const at::Tensor&;
using Optional = const std::optional<at::Tensor>&;
using Ints = at::IntArrayRef;

void VectorAdd(Tensor a, Tensor b, double alpha, Tensor out) {
  EXEC(aclnnAscendOpsVectorAdd, a, b, alpha, out);
}

void VectorAddScalar(Tensor tensor, double number, double alpha, bool number_first, Tensor out) {
  EXEC(aclnnAscendOpsVectorAddScalar, tensor, number, alpha, number_first, out);
}

void Transpose(Tensor x, int64_t dim0, int64_t dim1, Tensor out) {
  EXEC(aclnnAscendOpsTranspose, x, dim0, dim1, out);
}

void AsStridedV2(Tensor x, Ints size, Ints stride, int64_t offset, Tensor out) {
  EXEC(aclnnAscendOpsAsStridedV2, x, size, stride, offset, out);
}

void Conv2d(Tensor x, Tensor weight, Optional bias, Optional residual, Ints stride, Ints padding,
            Ints dilation, int64_t groups, int64_t activation, double negative_slope,
            bool fast_math, int64_t algorithm, Tensor out) {
  EXEC(aclnnAscendOpsConv2d, x, weight, bias, residual, stride, padding, dilation, groups,
       activation, negative_slope, fast_math, algorithm, out);
}

void Conv2dMaxPoolV2(Tensor x, Tensor weight, Optional bias, Ints stride, Ints padding,
                     Ints dilation, int64_t groups, Ints pool, Ints pool_stride, Ints pool_padding,
                     bool ceil_mode, int64_t activation, double negative_slope, bool fast_math,
                     int64_t algorithm, Tensor out) {
  EXEC(aclnnAscendOpsConv2dMaxPoolV2, x, weight, bias, stride, padding, dilation, groups, pool,
       pool_stride, pool_padding, ceil_mode, activation, negative_slope, fast_math, algorithm, out);
}

void Conv2dWithChoices(Tensor x, Tensor weight, Optional bias, Optional residual, Ints stride,
                       Ints padding, Ints dilation, int64_t groups, Ints pool, Ints pool_stride,
                       Ints pool_padding, bool ceil_mode, int64_t activation, double negative_slope,
                       bool fast_math, int64_t algorithm, Tensor out, Optional choices,
                       Optional sums) {
  EXEC(aclnnAscendOpsConv2dWithChoices, x, weight, bias, residual, stride, padding, dilation,
       groups, pool, pool_stride, pool_padding, ceil_mode, activation, negative_slope, fast_math,
       algorithm, out, choices, sums);
}

void Conv2dBackward(Tensor grad, Tensor x, Tensor weight, Optional choices, Optional sums,
                    Ints stride, Ints padding, Ints dilation, int64_t groups, Ints pool,
                    Ints pool_stride, Ints pool_padding, bool ceil_mode, int64_t activation,
                    double negative_slope, bool fast_math, int64_t algorithm, Optional of_x,
                    Optional of_weight, Optional of_bias, Optional of_residual) {
  bool wants_x = of_x.has_value(), wants_weight = of_weight.has_value();
  bool wants_bias = of_bias.has_value(), wants_residual = of_residual.has_value();
  EXEC(aclnnAscendOpsConv2dBackward, grad, x, weight, choices, sums, stride, padding, dilation,
       groups, pool, pool_stride, pool_padding, ceil_mode, activation, negative_slope, fast_math,
       algorithm, wants_x, wants_weight, wants_bias, wants_residual, of_x, of_weight, of_bias,
       of_residual);
}

void MatmulV2(Tensor a, Tensor b, Optional bias, bool transpose_a, bool transpose_b,
              int64_t activation, Tensor out) {
  EXEC(aclnnAscendOpsMatmulV2, a, b, bias, transpose_a, transpose_b, activation, out);
}

}  // namespace

TORCH_LIBRARY(op_plugin_client, library) {
  library.def("VectorAdd", VectorAdd);
  library.def("VectorAddScalar", VectorAddScalar);
  library.def("Transpose", Transpose);
  library.def("AsStridedV2", AsStridedV2);
  library.def("Conv2d", Conv2d);
  library.def("Conv2dMaxPoolV2", Conv2dMaxPoolV2);
  library.def("Conv2dWithChoices", Conv2dWithChoices);
  library.def("Conv2dBackward", Conv2dBackward);
  library.def("MatmulV2", MatmulV2);
}
