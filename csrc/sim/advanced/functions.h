// The mathematics of the element-wise calls, on float unless a call says otherwise.
#pragma once

#include "sim/advanced/formula.h"

namespace ascend_sim::functions {

Value Floor(Value x);
Value Trunc(Value x);
Value Sign(Value x);
Value Exp(Value x);
Value TaylorExp(Value x, int degree);
Value Ln(Value x);
Value Power(Value x, Value y);
Value IntegerPower(Value x, Value y);
Value Sin(Value x);
Value Cos(Value x);
Value Asin(Value x);
Value Acos(Value x);
Value Atan(Value x);
Value Sinh(Value x);
Value Cosh(Value x);
Value Tanh(Value x);
Value Asinh(Value x);
Value Acosh(Value x);
Value Erf(Value x);
Value Erfc(Value x);
Value Lgamma(Value x);
Value Digamma(Value x);

// These work in half too, and in one slot.
Value Swish(Value x, double beta);
Value Gelu(Value x);
Value FasterGeluV2(Value x);

// A mask of where an int32_t is not 0.
inline Value IsNonZero(Value x) { return (x | -x) >> 31; }

}  // namespace ascend_sim::functions
