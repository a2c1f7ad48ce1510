// Reductions and running sums along one axis of a matrix.
#pragma once

#include "ascendc/advanced/declare.h"

namespace AscendC {

namespace Pattern::Reduce {
struct AR {};
struct RA {};
}  // namespace Pattern::Reduce

struct SumParams {
  uint32_t outter = 1;
  uint32_t inner;
  uint32_t n;
};

struct MeanParams {
  uint32_t outter = 1;
  uint32_t inner;
  uint32_t n;
};

enum class CumSumAlgorithm { CUMSUM_ALGORITHM_LINEBYLINE, CUMSUM_ALGORITHM_SKLANSKY };

struct CumSumConfig {
  bool isLastAxis = true;
  bool isReuseSource = false;
  bool outputLastRow = false;
  CumSumAlgorithm algorithm = CumSumAlgorithm::CUMSUM_ALGORITHM_LINEBYLINE;
};

inline constexpr CumSumConfig defaultCumSumConfig = {true, false, true};

struct CumSumInfo {
  uint32_t outter = 0;
  uint32_t inner = 0;
};

}  // namespace AscendC

namespace ascend_sim {

struct AxisReduction {
  const char* name;
  bool is_along_rows, reuses_source, is_padded;
  const TensorRef &dst, &src;
  const uint32_t* shape;
};

void ReduceAxis(const AxisReduction& op, const TensorRef* work, Site site);
void SumRows(const TensorRef& dst, const TensorRef& src, AscendC::SumParams shape, bool takes_mean,
             DType sum_dtype, const TensorRef* work, Site site);
void RunningSums(const TensorRef& dst, const TensorRef& last_row, const TensorRef& src,
                 const AscendC::CumSumConfig& config, AscendC::CumSumInfo shape,
                 const TensorRef* work, Site site);

}  // namespace ascend_sim

namespace AscendC {

#define ASCEND_SIM_REDUCE_AXIS(Name)                                                     \
  ASCEND_SIM_WITH_WORK((typename T, typename pattern, bool isReuseSource = false), Name, \
                       (const LocalTensor<T>& dst, const LocalTensor<T>& src),           \
                       (const uint32_t srcShape[], bool srcInnerPad, ),                  \
                       ReduceAxis({#Name, std::is_same_v<pattern, Pattern::Reduce::AR>,  \
                                   isReuseSource, srcInnerPad, dst, src, srcShape},      \
                                  work, site))
ASCEND_SIM_REDUCE_AXIS(ReduceSum)
ASCEND_SIM_REDUCE_AXIS(ReduceMean)
ASCEND_SIM_REDUCE_AXIS(ReduceMax)
ASCEND_SIM_REDUCE_AXIS(ReduceMin)
ASCEND_SIM_REDUCE_AXIS(ReduceProd)
ASCEND_SIM_REDUCE_AXIS(ReduceAny)
ASCEND_SIM_REDUCE_AXIS(ReduceAll)
#undef ASCEND_SIM_REDUCE_AXIS

ASCEND_SIM_WITH_WORK((typename T, int32_t reduceDim = -1, bool isReuseSource = false,
                      bool isBasicBlock = false),
                     Sum, (const LocalTensor<T>& dst, const LocalTensor<T>& src),
                     (const SumParams& params, ),
                     SumRows(dst, src, params, false, DTypeOf<T>(), work, site))

ASCEND_SIM_WITH_WORK((typename T, typename accType = T, bool isReuseSource = false,
                      bool isBasicBlock = false, int32_t reduceDim = -1),
                     Mean, (const LocalTensor<T>& dst, const LocalTensor<T>& src),
                     (const MeanParams& params, ),
                     SumRows(dst, src, {params.outter, params.inner, params.n}, true,
                             DTypeOf<accType>(), work, site))

ASCEND_SIM_WITH_WORK((typename T, const CumSumConfig& config = defaultCumSumConfig), CumSum,
                     (LocalTensor<T> & dst, LocalTensor<T>& lastRow, const LocalTensor<T>& src),
                     (const CumSumInfo& info, ),
                     RunningSums(dst, lastRow, src, config, info, work, site))

}  // namespace AscendC
