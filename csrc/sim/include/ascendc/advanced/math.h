// The high-level API's element-wise calls: mathematics and activations.
#pragma once

#include "ascendc/advanced/declare.h"

namespace ascend_sim {

struct MathCall {
  const char* name;
  bool reuses_source;
  const TensorRef& dst;
  const TensorRef* src0;
  const TensorRef* src1 = nullptr;
  double scalar = 0;
  bool is_precise = false;  // computes in float
};

void Math(const MathCall& op, const TensorRef* work, uint32_t count, Site site);

}  // namespace ascend_sim

namespace AscendC {

#define ASCEND_SIM_COUNTED(Name, parameters, ...)                                 \
  ASCEND_SIM_WITH_WORK((typename T, bool isReuseSource = false), Name,            \
                       (const LocalTensor<T>& dst, ASCEND_SIM_UNPACK parameters), \
                       (const uint32_t calCount, ),                               \
                       Math({#Name, isReuseSource, dst, __VA_ARGS__}, work, calCount, site))
// Without a count, a call takes all of `src`.
#define ASCEND_SIM_COUNTED_OR_WHOLE(Name, parameters, ...)                            \
  ASCEND_SIM_COUNTED(Name, parameters, __VA_ARGS__)                                   \
  ASCEND_SIM_WITH_WORK((typename T, bool isReuseSource = false), Name,                \
                       (const LocalTensor<T>& dst, ASCEND_SIM_UNPACK parameters), (), \
                       Math({#Name, isReuseSource, dst, __VA_ARGS__}, work, src.GetSize(), site))
#define ASCEND_SIM_UNARY(Name) \
  ASCEND_SIM_COUNTED_OR_WHOLE(Name, (const LocalTensor<T>& src), PointerTo(src))

ASCEND_SIM_UNARY(Sin)
ASCEND_SIM_UNARY(Cos)
ASCEND_SIM_UNARY(Tan)
ASCEND_SIM_UNARY(Asin)
ASCEND_SIM_UNARY(Acos)
ASCEND_SIM_UNARY(Atan)
ASCEND_SIM_UNARY(Sinh)
ASCEND_SIM_UNARY(Cosh)
ASCEND_SIM_UNARY(Tanh)
ASCEND_SIM_UNARY(Asinh)
ASCEND_SIM_UNARY(Acosh)
ASCEND_SIM_UNARY(Atanh)
ASCEND_SIM_UNARY(Erf)
ASCEND_SIM_UNARY(Erfc)
ASCEND_SIM_UNARY(Trunc)
ASCEND_SIM_UNARY(Frac)
ASCEND_SIM_UNARY(Sign)
ASCEND_SIM_UNARY(Log2)
ASCEND_SIM_UNARY(Sigmoid)
ASCEND_SIM_COUNTED(Floor, (const LocalTensor<T>& src), PointerTo(src))
ASCEND_SIM_COUNTED(Ceil, (const LocalTensor<T>& src), PointerTo(src))
ASCEND_SIM_COUNTED(Round, (const LocalTensor<T>& src), PointerTo(src))
ASCEND_SIM_COUNTED(Lgamma, (const LocalTensor<T>& src), PointerTo(src))
ASCEND_SIM_COUNTED(Digamma, (const LocalTensor<T>& src), PointerTo(src))
ASCEND_SIM_COUNTED(ReGlu, (const LocalTensor<T>& src, const LocalTensor<T>& src1), PointerTo(src),
                   PointerTo(src1))
ASCEND_SIM_COUNTED_OR_WHOLE(Fmod, (const LocalTensor<T>& src, const LocalTensor<T>& src1),
                            PointerTo(src), PointerTo(src1))
ASCEND_SIM_COUNTED_OR_WHOLE(Xor, (const LocalTensor<T>& src, const LocalTensor<T>& src1),
                            PointerTo(src), PointerTo(src1))
ASCEND_SIM_COUNTED_OR_WHOLE(GeGLU, (const LocalTensor<T>& src, const LocalTensor<T>& src1),
                            PointerTo(src), PointerTo(src1))
ASCEND_SIM_COUNTED_OR_WHOLE(SwiGLU,
                            (const LocalTensor<T>& src, const LocalTensor<T>& src1,
                             const float& beta),
                            PointerTo(src), PointerTo(src1), beta)
ASCEND_SIM_COUNTED_OR_WHOLE(Power, (const LocalTensor<T>& src, const LocalTensor<T>& src1),
                            PointerTo(src), PointerTo(src1))
ASCEND_SIM_COUNTED_OR_WHOLE(Power, (const LocalTensor<T>& src, const T& exponent), PointerTo(src),
                            nullptr, double(exponent))
ASCEND_SIM_COUNTED_OR_WHOLE(Power, (const T& base, const LocalTensor<T>& src), nullptr,
                            PointerTo(src), double(base))

#define ASCEND_SIM_CLAMP(Name)                                \
  ASCEND_SIM_WITH_WORK(                                       \
      (typename T, bool isReuseSource = false), Name,         \
      (const LocalTensor<T>& dst, const LocalTensor<T>& src), \
      (const T scalar, const uint32_t calCount, ),            \
      Math({#Name, false, dst, PointerTo(src), nullptr, double(scalar)}, work, calCount, site))
ASCEND_SIM_CLAMP(ClampMax)
ASCEND_SIM_CLAMP(ClampMin)

#define ASCEND_SIM_GELU(Name)                                                              \
  ASCEND_SIM_WITH_WORK(                                                                    \
      (typename T, bool highPrecision = false, bool highPerformance = false), Name,        \
      (const LocalTensor<T>& dst, const LocalTensor<T>& src), (const uint32_t dataSize, ), \
      Math({#Name, false, dst, PointerTo(src), nullptr, 0, highPrecision}, work, dataSize, site))
ASCEND_SIM_GELU(Gelu)
ASCEND_SIM_GELU(FasterGelu)
ASCEND_SIM_GELU(FasterGeluV2)

ASCEND_SIM_WITH_WORK((typename T, uint8_t taylorExpandLevel, bool isReuseSource = false), Exp,
                     (const LocalTensor<T>& dst, const LocalTensor<T>& src),
                     (const uint32_t calCount, ),
                     Math({"Exp", isReuseSource, dst, PointerTo(src), nullptr, taylorExpandLevel},
                          work, calCount, site))

// These have no temporary buffer.
#define ASCEND_SIM_PLAIN(Name, parameters, scalar, count)                                      \
  template <typename T, bool isReuseSource = false>                                            \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src,                              \
            ASCEND_SIM_UNPACK parameters ASCEND_SIM_SITE) {                                    \
    ascend_sim::Math({#Name, false, dst, ascend_sim::PointerTo(src), nullptr, double(scalar)}, \
                     nullptr, count, site);                                                    \
  }
ASCEND_SIM_PLAIN(Log, (uint32_t calCount, ), 0, calCount)
ASCEND_SIM_PLAIN(Log, (), 0, src.GetSize())
ASCEND_SIM_PLAIN(Log10, (uint32_t calCount, ), 0, calCount)
ASCEND_SIM_PLAIN(Log10, (), 0, src.GetSize())
ASCEND_SIM_PLAIN(Silu, (uint32_t dataSize, ), 0, dataSize)
ASCEND_SIM_PLAIN(Swish, (uint32_t dataSize, const T scalarValue, ), scalarValue, dataSize)

template <typename T, typename U, bool isReuseSource = false>
void Axpy(const LocalTensor<T>& dst, const LocalTensor<U>& src, const U scalarValue,
          const LocalTensor<uint8_t>& sharedTmpBuffer, const uint32_t calCount, ASCEND_SIM_SITE) {
  using namespace ascend_sim;
  Math({"Axpy", false, dst, PointerTo(src), nullptr, double(scalarValue)},
       PointerTo(sharedTmpBuffer), calCount, site);
}

#undef ASCEND_SIM_PLAIN
#undef ASCEND_SIM_GELU
#undef ASCEND_SIM_CLAMP
#undef ASCEND_SIM_UNARY
#undef ASCEND_SIM_COUNTED_OR_WHOLE
#undef ASCEND_SIM_COUNTED

}  // namespace AscendC
