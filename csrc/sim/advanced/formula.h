// An element-wise function, written as an expression and run as basic calls on as many elements at
// a time as the temporary buffer holds.
#pragma once

#include "sim/advanced/vector_unit.h"

namespace ascend_sim {

class Formula;

struct Value {
  Formula* formula;
  int step;
  DType dtype;

  Value Apply(VectorOp op, double scalar = 0) const;
  Value Apply(VectorOp op, Value other) const;
  Value Convert(DType to, AscendC::RoundMode mode = AscendC::RoundMode::CAST_NONE) const;
  // The same bits.
  Value As(DType other) const { return {formula, step, other}; }
  Value Constant(double value) const;
};

class Formula {
 public:
  Value Read(const TensorRef& tensor);
  void Run(VectorUnit& unit, const TensorRef& dst, Value result, uint64_t count);

 private:
  friend Value;
  static constexpr int kNone = -1;

  struct Step {
    VectorOp op;
    DType dtype, from;
    int a = kNone, b = kNone;
    double scalar = 0;
    AscendC::RoundMode rounding = AscendC::RoundMode::CAST_NONE;
    std::optional<TensorRef> tensor = {};  // of an input, or of a step that writes dst
    int slot = kNone;                      // in the temporary buffer
    int last_use = kNone;
  };

  Value Add(const Step& step);
  int AssignSlots(const TensorRef& dst, int result);

  std::vector<Step> steps_;
};

inline Value operator+(Value a, Value b) { return a.Apply(VectorOp::kAdd, b); }
inline Value operator-(Value a, Value b) { return a.Apply(VectorOp::kSub, b); }
inline Value operator*(Value a, Value b) { return a.Apply(VectorOp::kMul, b); }
inline Value operator/(Value a, Value b) { return a.Apply(VectorOp::kDiv, b); }
inline Value operator&(Value a, Value b) { return a.Apply(VectorOp::kAnd, b); }
inline Value operator|(Value a, Value b) { return a.Apply(VectorOp::kOr, b); }
inline Value operator~(Value a) { return a.Apply(VectorOp::kNot); }
inline Value operator+(Value a, double b) { return a.Apply(VectorOp::kAdd, b); }
inline Value operator-(Value a, double b) { return a + -b; }
inline Value operator*(Value a, double b) { return a.Apply(VectorOp::kMul, b); }
inline Value operator-(Value a) { return a * -1; }
inline Value operator-(double a, Value b) { return -b + a; }
inline Value operator/(double a, Value b) { return b.Constant(a) / b; }
inline Value operator<<(Value a, int bits) { return a.Apply(VectorOp::kShiftLeft, bits); }
inline Value operator>>(Value a, int bits) { return a.Apply(VectorOp::kShiftRight, bits); }

// `mask` has all of an element's bits set, or none.
inline Value Where(Value mask, Value yes, Value no) {
  const Value kept = yes & mask;
  return kept | (no & ~mask);
}

}  // namespace ascend_sim
