// `dst = a + b` and its like, on all of dst.
#pragma once

#include "ascendc/select.h"

namespace ascend_sim {

// A bit for each element of `a`.
template <typename T>
struct Comparison {
  void WriteTo(const TensorRef& dst) const {
    CompareLanes(&dst, a, b, mode, Lanes::Count(a.GetSize()), site);
  }
  AscendC::LocalTensor<T> a, b;
  AscendC::CMPMODE mode;
  Site site;
};

}  // namespace ascend_sim

namespace AscendC {

#define ASCEND_SIM_OPERATOR(symbol, Name)                                                       \
  template <typename T>                                                                         \
  ascend_sim::Expression<T> operator symbol(const LocalTensor<T>& a, const LocalTensor<T>& b) { \
    return {Name<T>, a, b};                                                                     \
  }
ASCEND_SIM_OPERATOR(+, Add)
ASCEND_SIM_OPERATOR(-, Sub)
ASCEND_SIM_OPERATOR(*, Mul)
ASCEND_SIM_OPERATOR(/, Div)
ASCEND_SIM_OPERATOR(&, And)
ASCEND_SIM_OPERATOR(|, Or)
#undef ASCEND_SIM_OPERATOR

#define ASCEND_SIM_OPERATOR(symbol, mode)                                                       \
  template <typename T>                                                                         \
  ascend_sim::Comparison<T> operator symbol(const LocalTensor<T>& a, const LocalTensor<T>& b) { \
    return {a, b, CMPMODE::mode, ascend_sim::Site()};                                           \
  }
ASCEND_SIM_OPERATOR(<, LT)
ASCEND_SIM_OPERATOR(>, GT)
ASCEND_SIM_OPERATOR(==, EQ)
ASCEND_SIM_OPERATOR(<=, LE)
ASCEND_SIM_OPERATOR(>=, GE)
ASCEND_SIM_OPERATOR(!=, NE)
#undef ASCEND_SIM_OPERATOR

}  // namespace AscendC
