// Where the vendor's page gives a formula, that is the one here, with its loss of accuracy. The
// rest are series, and two fits of our own.
#include "sim/advanced/functions.h"

#include <cmath>

namespace ascend_sim::functions {
namespace {

using AscendC::RoundMode;

Value Abs(Value x) { return x.Apply(VectorOp::kAbs); }
Value Sqrt(Value x) { return x.Apply(VectorOp::kSqrt); }
Value AtMost(Value x, double most) { return x.Apply(VectorOp::kMin, most); }
Value Clip(Value x, double most) { return AtMost(x, most).Apply(VectorOp::kMax, -most); }
Value Rint(Value x) { return x.Convert(DType::kFloat, RoundMode::CAST_RINT); }

// Masks come from the bits: Compare reads whole repeats, for which small buffers have no room.
Value HasSign(Value x) { return x.As(DType::kInt32) >> 31; }
Value SignBit(Value x) { return x.As(DType::kUInt32) >> 31 << 31; }
Value IsBelow(Value magnitude, float limit) {
  return HasSign(magnitude.As(DType::kInt32) - BitCast<int32_t>(limit));
}
Value IsZero(Value magnitude) { return IsBelow(magnitude, 0x1p-149f); }

// The coefficients rise in degree.
Value Polynomial(Value x, const std::vector<double>& coefficients) {
  Value sum = x * coefficients.back();
  for (size_t i = coefficients.size() - 2; i > 0; --i) sum = (sum + coefficients[i]) * x;
  return sum + coefficients[0];
}

template <typename Term>
std::vector<double> Series(int terms, Term term) {
  std::vector<double> coefficients;
  for (int i = 0; i < terms; ++i) coefficients.push_back(term(i));
  return coefficients;
}

// sin(n π + rest), for a whole n and a rest within π / 2.
Value SinOfParts(Value n, Value rest) {
  const Value half_n = n * 0.5, sign = (half_n - Floor(half_n)) * -4 + 1, x = rest * sign;
  return Polynomial(x * x,
                    Series(7, [](int i) { return (i % 2 ? -1 : 1) / std::tgamma(2 * i + 2); })) *
         x;
}

// π is taken in pieces of 8 bits, whose products with `turns` are exact.
Value LessTurns(Value x, Value turns) {
  double left = M_PI;
  for (int piece = 0; piece < 3; ++piece) {
    const double unit = std::ldexp(1, std::ilogb(left) - 7), part = std::rint(left / unit) * unit;
    x = x - turns * part;
    left -= part;
  }
  return x - turns * left;
}

Value SinPi(Value x) {
  const Value n = Rint(x);
  return SinOfParts(n, (x - n) * M_PI);
}

}  // namespace

Value Floor(Value x) { return x.Convert(DType::kFloat, RoundMode::CAST_FLOOR); }
Value Trunc(Value x) { return x.Convert(DType::kFloat, RoundMode::CAST_TRUNC); }
Value Sign(Value x) { return Clip(x * 0x1p100 * 0x1p100, 1); }
Value Exp(Value x) { return x.Apply(VectorOp::kExp); }
Value Ln(Value x) { return x.Apply(VectorOp::kLn); }

Value TaylorExp(Value x, int degree) {
  const Value finite = Clip(x, 200), whole = Floor(finite);
  const auto terms = Series(degree + 1, [](int i) { return 1 / std::tgamma(i + 1); });
  const Value fraction = Polynomial(finite - whole, terms);
  return Exp(whole) * fraction;
}

Value Power(Value x, Value y) {
  const Value log = Ln(Abs(x));
  const Value gives_one = IsZero(Abs(y)) | IsZero(Abs(log));
  const Value magnitude = Exp((y * log) & ~gives_one);
  // Every float beyond 2^24 is even.
  const Value half_y = AtMost(Abs(y), 0x1p24) * 0.5, rest = half_y - Floor(half_y);
  const Value is_odd = IsZero(Abs(rest - 0.5));
  const Value result = magnitude | (SignBit(x) & is_odd);
  const Value has_fraction = ~(is_odd | IsZero(rest));
  // A mask is a NaN.
  return result | (has_fraction & HasSign(x) & IsBelow(Abs(log), INFINITY));
}

Value IntegerPower(Value x, Value y) {
  Value result = x.Constant(1), square = x;
  for (int bit = 0; bit < 31; ++bit) {
    // A signed shift to the left would keep the sign.
    result = result * (((square - 1) & HasSign(y.As(DType::kUInt32) << (31 - bit))) + 1);
    if (bit < 30) square = square * square;
  }
  // With a negative exponent, only 1 and -1 do not vanish.
  return result & ~(HasSign(y) & IsNonZero(x - 1) & IsNonZero(x + 1));
}

Value Sin(Value x) {
  const Value n = Rint(x * M_1_PI);
  return SinOfParts(n, LessTurns(x, n));
}

Value Cos(Value x) {
  const Value n = Rint(x * M_1_PI + 0.5);
  return SinOfParts(n, LessTurns(x, n - 0.5));
}

Value Atan(Value x) {
  const Value size = Abs(x);
  Value t = size.Apply(VectorOp::kMin, 1 / size);
  for (int halving = 0; halving < 2; ++halving) t = t / (Sqrt(t * t + 1) + 1);
  const Value angle =
      Polynomial(t * t, Series(5, [](int i) { return (i % 2 ? -4. : 4.) / (2 * i + 1); })) * t;
  return Where(IsBelow(size, 1), angle, M_PI_2 - angle) | SignBit(x);
}

Value Asin(Value x) { return Atan(x / Sqrt((1 - x) * (x + 1))); }
Value Acos(Value x) { return Atan(Sqrt((1 - x) / (x + 1))) * 2; }
Value Sinh(Value x) { return Exp(x - M_LN2) - Exp(-M_LN2 - x); }
Value Cosh(Value x) { return Exp(x - M_LN2) + Exp(-M_LN2 - x); }

Value Tanh(Value x) {
  const Value power = Exp(Clip(x, 10) * 2), above = power - 1;
  return above / (power + 1);
}

Value Asinh(Value x) { return Ln(Sqrt(x * x + 1) + Abs(x)) | SignBit(x); }
Value Acosh(Value x) { return Ln(Sqrt((x - 1) * (x + 1)) + x); }

// A rational fit of erf(x) / x up to 4, with a relative error of 3e-8.
Value Erf(Value x) {
  const Value near = Clip(x, 4), square = near * near;
  const Value above = Polynomial(square, {1.12837916, 0.191673184, 0.0528525913, 0.00380341868,
                                          0.000282831462, 2.00145303e-06}) *
                      near;
  return above / Polynomial(square, {1, 0.503198832, 0.114574992, 0.0150461472, 0.00116637079,
                                     3.74827024e-05});
}

// A fit of ln(erfc(x) / t) + x² in t = 2 / (2 + x), with an error of 1.4e-7.
Value Erfc(Value x) {
  const Value t = 2 / (Abs(x) + 2);
  const Value fit =
      Polynomial(t, {-1.26544051, 0.998503784, 0.387516556, 0.0316641279, 0.00589062426,
                     -0.0808980118, -0.705770227, 1.17187617, -0.6907443, 0.147401924});
  const Value tail = Exp(fit - x * x) * t;
  return Where(HasSign(x), 2 - tail, tail);
}

// Stirling's series, after four steps of the recurrence for small arguments.
Value Lgamma(Value x) {
  const Value y = Abs(x), is_small = IsBelow(y, 4);
  const Value z = y + (x.Constant(4) & is_small), inverse = 1 / z;
  const Value series =
      Polynomial(inverse * inverse, {1. / 12, -1. / 360, 1. / 1260, -1. / 1680}) * inverse;
  const Value stirling = (z - 0.5) * (Ln(z) - 1) + (std::log(2 * M_PI) - 1) / 2 + series;
  const Value positive = stirling - (Ln(y * (y + 1) * (y + 2) * (y + 3)) & is_small);
  // A pole stays one where `positive` overflows.
  const Value mirrored = std::log(M_PI) - (Ln(Abs(SinPi(y))) + Ln(y) + AtMost(positive, 1e38));
  return Where(HasSign(x) & ~IsZero(y) & IsBelow(y, INFINITY), mirrored, positive);
}

Value Digamma(Value x) {
  const Value is_negative = HasSign(x) & ~IsZero(Abs(x)), y = Where(is_negative, 1 - x, x);
  const Value inverse = 1 / (y + 6), square = inverse * inverse;
  Value sum = Polynomial(square, {1. / 12, -1. / 120, 1. / 252}) * square + inverse * 0.5;
  for (int i = 5; i > 0; --i) sum = sum + 1 / (y + i);
  const Value positive = Ln(y + 6) - (sum + 1 / y), rest = x - Rint(x);
  // All bits set are NaN, which the vendor gives at the negative integers.
  const Value cotangent = (SinPi(0.5 - Abs(rest)) / SinPi(rest)) | IsZero(Abs(rest));
  return positive - ((cotangent * M_PI) & is_negative);
}

Value Swish(Value x, double beta) { return x / (Exp(x * -beta) + 1); }

Value Gelu(Value x) {
  const double scale = -2 * std::sqrt(2 / M_PI);
  return x / (Exp((x * x * (0.044715 * scale) + scale) * x) + 1);
}

// The page's x (sgn(x) p + 0.5), with x sgn(x) written |x|.
Value FasterGeluV2(Value x) {
  const Value distance = AtMost(Abs(x) * 0.7071, 1.769) - 1.769;
  return (distance * distance * -0.1444 + 0.5) * Abs(x) + x * 0.5;
}

}  // namespace ascend_sim::functions
