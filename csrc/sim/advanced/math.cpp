// The element-wise calls of the high-level API: their types, buffers and overlap.
#include "sim/advanced/math.h"

#include <cmath>

#include "sim/advanced/functions.h"
#include "sim/include/ascendc/advanced/math.h"
#include "sim/math/convert.h"

namespace ascend_sim {
namespace {

using namespace functions;
using AscendC::RoundMode;

struct Inputs {
  Value x, y;
  double scalar;
};

// As multiples of the source's size, and at least of a repeat's.
struct Factors {
  uint8_t for_half, for_float, for_reused_float = for_float;
};

struct Function {
  std::string_view name;
  Value (*formula)(Inputs);
  Factors factors;
  Sharing sharing = Sharing::kForbidden;
  bool widens = true;  // computes in float
  DTypes dtypes = {DType::kHalf, DType::kFloat};
};

template <Value (*function)(Value)>
Value Of(Inputs in) {
  return function(in.x);
}

template <RoundMode mode>
Value Rounded(Inputs in) {
  return in.x.Convert(DType::kFloat, mode);
}

constexpr Sharing kApart = Sharing::kForbidden, kTolerated = Sharing::kTolerated,
                  kShares = Sharing::kAllowed;

const Function kFunctions[] = {
    {"Sin", Of<Sin>, {8, 3, 2}},
    {"Cos", Of<Cos>, {8, 3, 2}},
    {"Tan", [](Inputs in) { return Sin(in.x) / Cos(in.x); }, {10, 4}},
    {"Asin", Of<Asin>, {6, 2}},
    {"Acos", Of<Acos>, {6, 2}},
    {"Atan", Of<Atan>, {12, 5}},
    {"Sinh", Of<Sinh>, {4, 1}},
    {"Cosh", Of<Cosh>, {6, 2}},
    {"Tanh", Of<Tanh>, {4, 1}, kTolerated},
    {"Asinh", Of<Asinh>, {3, 3}},
    {"Acosh", Of<Acosh>, {2, 1}},
    {"Atanh", [](Inputs in) { return Ln((in.x + 1) / (1 - in.x)) * 0.5; }, {4, 1}},
    {"Erf", Of<Erf>, {8, 3}},
    {"Erfc", Of<Erfc>, {16, 7}},
    {"Lgamma", Of<Lgamma>, {26, 8, 7}},
    {"Digamma", Of<Digamma>, {16, 7, 6}},
    {"Floor", Of<Floor>, {2, 0}, kTolerated},
    {"Ceil", Rounded<RoundMode::CAST_CEIL>, {2, 1}, kTolerated},
    {"Round", Rounded<RoundMode::CAST_RINT>, {1, 0}, kShares},
    {"Trunc", Of<Trunc>, {2, 1}, kShares},
    {"Frac", [](Inputs in) { return in.x - Trunc(in.x); }, {4, 0}},
    {"Fmod", [](Inputs in) { return in.x - Trunc(in.x / in.y) * in.y; }, {8, 1}},
    {"Sign", Of<Sign>, {3, 3}},
    {"Exp",
     [](Inputs in) { return in.scalar ? TaylorExp(in.x, in.scalar) : Exp(in.x); },
     {8, 3, 2}},
    {"Log", Of<Ln>, {0, 0}, kTolerated, false},
    {"Log2", [](Inputs in) { return Ln(in.x) * M_LOG2E; }, {2, 0}, kTolerated},
    {"Log10", [](Inputs in) { return Ln(in.x) * M_LOG10E; }, {0, 0}, kTolerated, false},
    {"Power",
     [](Inputs in) { return IsFloat(in.x.dtype) ? Power(in.x, in.y) : IntegerPower(in.x, in.y); },
     {},
     kApart,
     true,
     {DType::kHalf, DType::kInt32, DType::kFloat}},
    {"ClampMax",
     [](Inputs in) { return in.x.Apply(VectorOp::kMin, in.scalar); },
     {},
     kTolerated,
     false},
    {"ClampMin",
     [](Inputs in) { return in.x.Apply(VectorOp::kMax, in.scalar); },
     {},
     kTolerated,
     false},
    {"Axpy", [](Inputs in) { return in.x * in.scalar + in.y; }, {4, 0}},
    {"Xor",
     [](Inputs in) { return (in.x | in.y) & ~(in.x & in.y); },
     {1, 1},
     kApart,
     false,
     {DType::kInt16, DType::kUInt16}},
    {"Sigmoid", [](Inputs in) { return 1 / (Exp(-in.x) + 1); }, {1, 1}, kTolerated, false},
    {"Silu", [](Inputs in) { return Swish(in.x, 1); }, {0, 0}, kApart, false},
    {"Swish", [](Inputs in) { return Swish(in.x, in.scalar); }, {0, 0}, kApart, false},
    {"Gelu", Of<Gelu>, {3, 3}, kShares, false},
    {"FasterGelu", [](Inputs in) { return Swish(in.x, 1.702); }, {3, 3}, kShares, false},
    {"FasterGeluV2", Of<FasterGeluV2>, {3, 3}, kShares, false},
    {"GeGLU", [](Inputs in) { return Gelu(in.y) * in.x; }, {4, 0}},
    {"SwiGLU", [](Inputs in) { return Swish(in.y, in.scalar) * in.x; }, {6, 0}},
    {"ReGlu",
     [](Inputs in) { return in.y.Apply(VectorOp::kRelu) * in.x; },
     {6, 1},
     kApart,
     true,
     {DType::kHalf, DType::kBFloat16, DType::kFloat}},
};

const Function& Find(std::string_view name) {
  return *std::find_if(std::begin(kFunctions), std::end(kFunctions),
                       [&](const Function& each) { return each.name == name; });
}

}  // namespace

WorkRule MathWork(std::string_view name, uint64_t elem_bytes, bool reuses_source) {
  const bool is_float = elem_bytes == sizeof(float);
  if (name.substr(0, 5) == "Clamp") return {is_float ? 64u : 128u, 1};
  const Factors factors = Find(name).factors;
  const uint64_t factor = !is_float       ? factors.for_half
                          : reuses_source ? factors.for_reused_float
                                          : factors.for_float;
  WorkRule rule{factor * kRepeatBytes, factor * elem_bytes};
  if (!is_float && (name == "Exp" || name == "Log2")) rule.least_bytes /= 2;
  if (name.find("Gelu") != name.npos) rule.bytes_per_elem = factor * sizeof(float);
  if (is_float && name == "ReGlu") rule.bytes_per_elem = 0;
  return rule;
}

WorkRule PowerWork(bool has_two_tensors, bool is_integer, uint64_t elem_bytes) {
  const uint64_t floats = is_integer                    ? 7 - has_two_tensors
                          : elem_bytes == sizeof(float) ? 5 - has_two_tensors
                                                        : 7;
  const uint64_t extra_bytes = is_integer ? 0 : kRepeatBytes;
  return {floats * kRepeatBytes + extra_bytes, floats * sizeof(float), extra_bytes};
}

void Math(const MathCall& op, const TensorRef* work, uint32_t count, Site site) {
  const Function& function = Find(op.name);
  const std::string_view name = op.name;
  VectorUnit unit(op.name, site);
  const bool differs_on_3510 =
      name == "Round" || name == "Power" || name == "Lgamma" || name == "Digamma";
  if (!(differs_on_3510 ? unit.RunsOn2201() : unit.Runs())) return;
  const DType dtype = op.dst.dtype;
  unit.call().RequireDType(dtype, function.dtypes);
  const TensorRef* sources[] = {op.src0, op.src1};
  const char* const names[] = {op.src1 ? "src0" : "src", "src1"};
  unit.Declare("dst", op.dst, count);
  for (int i = 0; i < 2; ++i) {
    if (!sources[i]) continue;
    unit.call().RequireDType(sources[i]->dtype,
                             DTypes{dtype} | DTypes{DType::kHalf}.If(name == "Axpy"));
    unit.Declare(names[i], *sources[i], count);
    unit.Share("dst", names[i], function.sharing);
  }
  const uint64_t elem_bytes = BytesPerElement((op.src0 ? op.src0 : op.src1)->dtype);
  const WorkRule rule = name == "Power" ? PowerWork(op.src0 && op.src1, !IsFloat(dtype), elem_bytes)
                                        : MathWork(name, elem_bytes, op.reuses_source);
  unit.OpenWork(work, rule.For(count));
  if (name == "Axpy") {
    const uint64_t bits = ScalarBits(DType::kFloat, op.scalar);
    if (elem_bytes == sizeof(float))
      return Elementwise({"Axpy", VectorOp::kMultiplyAdd, &op.dst, op.src0, nullptr, bits},
                         Lanes::Count(count), site),
             unit.Barrier();
    sources[1] = &op.dst;
  }

  Formula formula;
  const DType wide = IsFloat(dtype) && (function.widens || op.is_precise) ? DType::kFloat : dtype;
  const auto read = [&](const TensorRef* source) { return formula.Read(*source).Convert(wide); };
  Inputs in{read(sources[0] ? sources[0] : sources[1]), {}, op.scalar};
  if (sources[0] && sources[1]) in.y = read(sources[1]);
  if (name == "Power" && !(sources[0] && sources[1])) {
    in.y = in.x.Constant(op.scalar);
    if (sources[1]) std::swap(in.x, in.y);
  }
  const Value result = function.formula(in);
  formula.Run(unit, op.dst, wide == dtype ? result : result.Convert(dtype, RoundMode::CAST_RINT),
              count);
  // The vendor's code then uses the source as its own.
  if (op.reuses_source && dtype == DType::kFloat &&
      function.factors.for_reused_float != function.factors.for_float)
    unit.Spoil(*op.src0, count);
}

}  // namespace ascend_sim
