// The template arguments of a Matmul.
#pragma once

#include "ascendc/matmul/object.h"

namespace AscendC {

template <TPosition POSITION, CubeFormat FORMAT, typename TYPE, bool ISTRANS = false,
          LayoutMode LAYOUT = LayoutMode::NONE, bool IBSHARE = false,
          TPosition SRCPOS = TPosition::GM>
struct MatmulType {
  using T = TYPE;
  static constexpr TPosition pos = POSITION, srcPos = SRCPOS;
  static constexpr CubeFormat format = FORMAT;
  static constexpr bool isTrans = ISTRANS, ibShare = IBSHARE;
  static constexpr LayoutMode layout = LAYOUT;
};

// Named so that programs compile. SetSparseIndex is an `unsupported` finding.
template <TPosition POSITION, TPosition INDEX_POSITION, CubeFormat FORMAT, typename TYPE,
          bool ISTRANS = false, LayoutMode LAYOUT = LayoutMode::NONE, bool IBSHARE = false>
struct SparseMatmulType : MatmulType<POSITION, FORMAT, TYPE, ISTRANS, LAYOUT, IBSHARE> {};

template <typename T>
struct GetMmDstType {
  using Type =
      std::conditional_t<std::is_same_v<T, int8_t> || std::is_same_v<T, int4b_t>, int32_t, float>;
};

template <ascend_sim::matmul::CopyOut DataCopyOut = nullptr,
          ascend_sim::matmul::CopyIn CopyA1 = nullptr, ascend_sim::matmul::CopyIn CopyB1 = nullptr>
struct MatmulCallBackFunc {
  static constexpr auto DataCopyOutPtr = DataCopyOut;
  static constexpr auto CopyA1Ptr = CopyA1, CopyB1Ptr = CopyB1;
};

namespace Impl {

inline constexpr int32_t QUEUE_DEPTH = 1;
inline constexpr int32_t L1_SIZE = 512 * 1024;

// They are final, as the modules that a program's own policy would replace do not exist here.
namespace Detail {
#define ASCEND_SIM_POLICY(Name, policy)                                 \
  template <const auto&, typename...>                                   \
  struct Name final {                                                   \
    static constexpr auto kPolicy = ascend_sim::matmul::Policy::policy; \
  }
ASCEND_SIM_POLICY(MatmulPolicy, kPlain);
ASCEND_SIM_POLICY(TrianUpperMatmulPolicy, kUpperTriangle);
ASCEND_SIM_POLICY(TrianLowerMatmulPolicy, kLowerTriangle);
ASCEND_SIM_POLICY(NBuffer33MatmulPolicy, kNBuffer33);
#undef ASCEND_SIM_POLICY
}  // namespace Detail

}  // namespace Impl

constexpr MatmulConfig ToMatmulConfig(const MatmulConfig& config) { return config; }
constexpr MatmulConfig ToMatmulConfig(const MatmulApiStaticTiling& tiling) { return tiling.cfg; }

template <class A_TYPE, class B_TYPE, class C_TYPE, class BIAS_TYPE>
constexpr MatmulApiStaticTiling GetMatmulApiTiling(const MatmulConfig& mmCFG,
                                                   int32_t l1Size = Impl::L1_SIZE) {
  constexpr int64_t kL0Bytes = 64 * 1024, kL0cBytes = (__NPU_ARCH__ == 3510 ? 256 : 128) * 1024;
  MatmulApiStaticTiling tiling;
  tiling.cfg = mmCFG;
  if (!mmCFG.basicM || !mmCFG.basicN || !mmCFG.basicK) return tiling;
  const int64_t m = tiling.baseM = mmCFG.basicM, n = tiling.baseN = mmCFG.basicN;
  const int64_t k = tiling.baseK = mmCFG.basicK;
  if (mmCFG.singleCoreM && mmCFG.singleCoreN && mmCFG.singleCoreK) {
    tiling.singleCoreM = mmCFG.singleCoreM;
    tiling.singleCoreN = mmCFG.singleCoreN;
    tiling.singleCoreK = mmCFG.singleCoreK;
  }
  const int64_t a_bytes = ascend_sim::BytesOf<typename A_TYPE::T>(m * k);
  const int64_t b_bytes = ascend_sim::BytesOf<typename B_TYPE::T>(n * k);
  const int64_t bias_bytes = mmCFG.enableSetBias ? n * sizeof(typename BIAS_TYPE::T) : 0;
  ascend_sim::ChooseL1Steps(tiling, a_bytes, b_bytes, l1Size - bias_bytes);
  tiling.isBias = mmCFG.enableSetBias;
  tiling.iterateOrder = mmCFG.iterateOrder == IterateOrder::ORDER_N;
  tiling.dbL0A = 2 * a_bytes <= kL0Bytes ? 2 : 1;
  tiling.dbL0B = 2 * b_bytes <= kL0Bytes ? 2 : 1;
  tiling.dbL0C = 2 * m * n * 4 <= kL0cBytes ? 2 : 1;
  return tiling;
}

}  // namespace AscendC

namespace matmul = AscendC;

#define MATMUL_POLICY_DEFAULT_OF(DEFAULT)      \
  template <const auto& = MM_CFG, typename...> \
  class MATMUL_POLICY = AscendC::Impl::Detail::DEFAULT
