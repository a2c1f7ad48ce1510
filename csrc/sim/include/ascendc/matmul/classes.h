// MatmulImpl, which runs on a cube core, and MatmulClient, which asks one from a vector core.
#pragma once

#include "ascendc/matmul/types.h"
#include "ascendc/queue.h"
#include "ascendc/unsupported.h"

namespace ascend_sim::matmul {

template <class Type>
constexpr MatrixType TypeOf() {
  return {Type::pos, Type::format, DTypeOf<typename Type::T>(), Type::layout, Type::ibShare};
}

constexpr MatmulApiStaticTiling ConstantsOf(const MatmulApiStaticTiling& tiling) { return tiling; }
constexpr MatmulApiStaticTiling ConstantsOf(const MatmulConfig& config) {
  MatmulApiStaticTiling tiling;
  tiling.cfg = config;
  return tiling;
}

// The calls that both classes have.
template <class A, class B, class C, class Bias, const auto& config, class Callbacks, Policy policy,
          bool is_client>
class Common {
 protected:
  template <typename T>
  using Global = AscendC::GlobalTensor<T>;
  template <typename T>
  using Local = AscendC::LocalTensor<T>;
  using SrcAT = typename A::T;
  using SrcBT = typename B::T;
  using DstT = typename C::T;
  using BiasT = typename Bias::T;

 public:
  using AType = A;
  using BType = B;
  using CType = C;
  using BiasType = Bias;

  void Init(const TCubeTiling* cubeTiling, AscendC::TPipe* = nullptr, Site site = Site()) {
    object_.Init(cubeTiling, site);
  }
  void End(Site site = Site()) { object_.End(site); }

  void SetOrgShape(int orgM, int orgN, int orgK, Site site = Site()) {
    object_.SetOrgShape(orgM, orgN, orgK, orgK, 0, site);
  }
  void SetOrgShape(int orgM, int orgN, int orgKa, int orgKb, int orgKc = 0, Site site = Site()) {
    object_.SetOrgShape(orgM, orgN, orgKa, orgKb, orgKc, site);
  }
  void SetSingleShape(int singleM, int singleN, int singleK, Site site = Site()) {
    object_.SetSingleShape("SetSingleShape", singleM, singleN, singleK, site);
  }
  void SetTail(int tailM = -1, int tailN = -1, int tailK = -1, Site site = Site()) {
    object_.SetSingleShape("SetTail", tailM, tailN, tailK, site);
  }

#define ASCEND_SIM_SETTERS(Tensor)                                                         \
  void SetTensorA(const Tensor<SrcAT>& a, bool isTransposeA = false, Site site = Site()) { \
    object_.Set(Object::kA, {Input::kTensor, isTransposeA, a}, site);                      \
  }                                                                                        \
  void SetTensorB(const Tensor<SrcBT>& b, bool isTransposeB = false, Site site = Site()) { \
    object_.Set(Object::kB, {Input::kTensor, isTransposeB, b}, site);                      \
  }                                                                                        \
  void SetBias(const Tensor<BiasT>& bias, Site site = Site()) {                            \
    object_.Set(Object::kBias, {Input::kTensor, false, bias}, site);                       \
  }                                                                                        \
  void SetQuantVector(const Tensor<uint64_t>& quantTensor, Site site = Site()) {           \
    object_.Set(Object::kQuantisation, {Input::kTensor, false, quantTensor}, site);        \
  }
  ASCEND_SIM_SETTERS(Global)
  ASCEND_SIM_SETTERS(Local)
#undef ASCEND_SIM_SETTERS

  void SetTensorA(SrcAT aScalar, Site site = Site()) {
    object_.Set(Object::kA, {Input::kScalar, false, {}, BitsOf(aScalar)}, site);
  }
  void SetTensorB(SrcBT bScalar, Site site = Site()) {
    object_.Set(Object::kB, {Input::kScalar, false, {}, BitsOf(bScalar)}, site);
  }
  void SetQuantScalar(uint64_t quantScalar, Site site = Site()) {
    object_.Set(Object::kQuantisation, {Input::kScalar, false, {}, quantScalar}, site);
  }
  void DisableBias(Site site = Site()) { object_.Set(Object::kBias, {}, site); }
  void ClearBias(Site site = Site()) { DisableBias(site); }
  void SetHF32(bool enableHF32 = false, int32_t transMode = 0, Site site = Site()) {
    object_.SetHf32(enableHF32, transMode, site);
  }
  void SetUserDefInfo(uint64_t tilingPtr) { object_.SetUserTiling(tilingPtr); }
  void SetSelfDefineData(uint64_t dataPtr) { object_.SetUserData(dataPtr); }
  void SetSparseIndex(const Global<uint8_t>&, Site site = Site()) {
    Unsupported("SetSparseIndex", "sparse products", site);
  }

  template <class T>
  void SetWorkspace(const T* addr, int /*size*/) {
    object_.SetWorkspace(addr);
  }
  template <class T>
  void SetWorkspace(Global<T>& addr) {
    object_.SetWorkspace(addr.GetPhyAddr());
  }
  // Only chips that convert formats in UB use it.
  void SetLocalWorkspace(const Local<uint8_t>&) {}

  template <bool sync = true>
  bool Iterate(bool enPartialSum = false, Site site = Site()) {
    return object_.Iterate(sync, enPartialSum, nullptr, site);
  }
  template <bool sync = true, typename T>
  bool Iterate(bool enPartialSum, const Local<T>& localCmatrix, Site site = Site()) {
    return object_.Iterate(sync, enPartialSum, PointerTo(localCmatrix), site);
  }

  template <bool sync = true>
  void IterateAll(const Global<DstT>& gm, uint8_t enAtomic = 0, bool enSequentialWrite = false,
                  bool waitIterateAll = false, bool fakeMsg = false, Site site = Site()) {
    object_.IterateAll({gm, enAtomic, enSequentialWrite}, WaitingOf(sync, waitIterateAll), fakeMsg,
                       site);
  }
  template <bool sync = true>
  void IterateAll(const Local<DstT>& ubCmatrix, uint8_t enAtomic = 0, Site site = Site()) {
    object_.IterateAll({ubCmatrix, enAtomic}, WaitingOf(sync, false), false, site);
  }

  template <bool sync = true>
  void GetTensorC(const Local<DstT>& co2Local, uint8_t enAtomic = 0, bool enSequentialWrite = false,
                  Site site = Site()) {
    const Destination to{co2Local, enAtomic, enSequentialWrite};
    object_.GetTile(sync, &to, nullptr, site);
  }
  template <bool sync = true>
  void GetTensorC(const Global<DstT>& gm, uint8_t enAtomic = 0, bool enSequentialWrite = false,
                  Site site = Site()) {
    const Destination to{gm, enAtomic, enSequentialWrite};
    object_.GetTile(sync, &to, nullptr, site);
  }
  template <bool sync = true>
  void GetTensorC(const Global<DstT>& gm, const Local<DstT>& co2Local, uint8_t enAtomic = 0,
                  bool enSequentialWrite = false, Site site = Site()) {
    const Destination first{gm, enAtomic, enSequentialWrite};
    const Destination second{co2Local, enAtomic, enSequentialWrite};
    object_.GetTile(sync, &first, &second, site);
  }

 protected:
  static constexpr Description kType = {TypeOf<A>(),
                                        TypeOf<B>(),
                                        TypeOf<C>(),
                                        TypeOf<Bias>(),
                                        ConstantsOf(config),
                                        policy,
                                        Callbacks::DataCopyOutPtr,
                                        Callbacks::CopyA1Ptr,
                                        Callbacks::CopyB1Ptr,
                                        is_client};
  Object object_{kType};
};

}  // namespace ascend_sim::matmul

#define ASCEND_SIM_MATMUL_TEMPLATE                                              \
  template <class A_TYPE, class B_TYPE, class C_TYPE, class BIAS_TYPE = C_TYPE, \
            const auto& MM_CFG = CFG_NORM,                                      \
            class MM_CB = MatmulCallBackFunc<nullptr, nullptr, nullptr>,        \
            MATMUL_POLICY_DEFAULT_OF(MatmulPolicy)>

namespace AscendC {

ASCEND_SIM_MATMUL_TEMPLATE
class MatmulImpl : public ascend_sim::matmul::Common<A_TYPE, B_TYPE, C_TYPE, BIAS_TYPE, MM_CFG,
                                                     MM_CB, MATMUL_POLICY<MM_CFG>::kPolicy, false> {
  using Site = ascend_sim::Site;
  using DstT = typename C_TYPE::T;

 public:
  MatmulImpl() {}

  void SetSubBlockIdx(uint8_t subBlockIdx) { sub_block_ = subBlockIdx; }
  uint8_t GetSubBlockIdx() { return sub_block_; }
  void SetBatchNum(int32_t batchA, int32_t batchB) { batch_a_ = batchA, batch_b_ = batchB; }

  template <template <typename> class Tensor>
  void IterateBatch(const Tensor<DstT>& c, bool enPartialSum, uint8_t enAtomic,
                    bool enSequentialWrite, uint32_t matrixStrideA = 0, uint32_t matrixStrideB = 0,
                    uint32_t /*matrixStrideC*/ = 0, Site site = Site()) {
    this->object_.IterateBatch({c, enAtomic, enSequentialWrite},
                               {batch_a_, batch_b_, matrixStrideA, matrixStrideB}, enPartialSum,
                               ascend_sim::matmul::Waiting::kNow, site);
  }

 private:
  uint8_t sub_block_ = 0;
  uint32_t batch_a_ = 0, batch_b_ = 0;
};

ASCEND_SIM_MATMUL_TEMPLATE
class MatmulClient
    : public ascend_sim::matmul::Common<A_TYPE, B_TYPE, C_TYPE, BIAS_TYPE, MM_CFG, MM_CB,
                                        MATMUL_POLICY<MM_CFG>::kPolicy, true> {
  using Site = ascend_sim::Site;
  using DstT = typename C_TYPE::T;

 public:
  MatmulClient() {}

  using MatmulClient::Common::GetTensorC;
  template <bool sync = true>
  GlobalTensor<DstT> GetTensorC(uint8_t /*enAtomic*/ = 0, bool /*enSequentialWrite*/ = false,
                                Site site = Site()) {
    return NextResult("GetTensorC", site);
  }
  void AsyncGetTensorC(const LocalTensor<DstT>& c, Site site = Site()) {
    this->template GetTensorC<false>(c, 0, true, site);
  }
  void WaitGetTensorC(Site site = Site()) { this->object_.AwaitCopy(site); }
  void WaitIterateAll(Site site = Site()) { this->object_.Await("WaitIterateAll", site); }
  void WaitIterateBatch(Site site = Site()) { this->object_.Await("WaitIterateBatch", site); }
  uint8_t GetSubBlockIdx() { return Query(ascend_sim::CoreProperty::kSubBlock); }

  template <bool sync = true, bool waitIterateBatch = false, template <typename> class Tensor>
  void IterateBatch(const Tensor<DstT>& c, uint32_t batchA, uint32_t batchB, bool enSequentialWrite,
                    uint32_t matrixStrideA = 0, uint32_t matrixStrideB = 0,
                    uint32_t /*matrixStrideC*/ = 0, bool enPartialSum = false, uint8_t enAtomic = 0,
                    Site site = Site()) {
    this->object_.IterateBatch({c, enAtomic, enSequentialWrite},
                               {batchA, batchB, matrixStrideA, matrixStrideB}, enPartialSum,
                               ascend_sim::matmul::WaitingOf(sync, waitIterateBatch), site);
  }
  template <bool sync = true, bool waitIterateBatch = false>
  void IterateNBatch(uint32_t batchLoop, uint32_t batchA, uint32_t batchB, bool enSequentialWrite,
                     uint32_t matrixStrideA = 0, uint32_t matrixStrideB = 0,
                     uint32_t /*matrixStrideC*/ = 0, Site site = Site()) {
    this->object_.IterateBatches({batchA, batchB, matrixStrideA, matrixStrideB, batchLoop},
                                 enSequentialWrite,
                                 ascend_sim::matmul::WaitingOf(sync, waitIterateBatch), site);
  }

#define ASCEND_SIM_GET_BATCH(Name)                                                              \
  template <bool sync = true>                                                                   \
  GlobalTensor<DstT> Name(uint32_t, uint32_t, bool = false, Site site = Site()) {               \
    return NextResult(#Name, site);                                                             \
  }                                                                                             \
  template <bool sync = true>                                                                   \
  void Name(const LocalTensor<DstT>& c, uint32_t, uint32_t, bool = false, Site site = Site()) { \
    this->object_.GetBatch(c, site);                                                            \
  }
  ASCEND_SIM_GET_BATCH(GetBatchTensorC)
  ASCEND_SIM_GET_BATCH(GetBatchC)
#undef ASCEND_SIM_GET_BATCH

 private:
  GlobalTensor<DstT> NextResult(const char* name, Site site) {
    GlobalTensor<DstT> result;
    result.SetGlobalBuffer(static_cast<DstT*>(this->object_.NextResult(name, site)));
    return result;
  }
};

}  // namespace AscendC
