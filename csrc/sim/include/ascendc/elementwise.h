// Vector calls whose result in each lane depends on that lane alone.
#pragma once

#include "ascendc/lanes.h"
#include "ascendc/tensor.h"

namespace AscendC {

enum class RoundMode : uint8_t {
  CAST_NONE,
  CAST_RINT,
  CAST_FLOOR,
  CAST_CEIL,
  CAST_ROUND,
  CAST_TRUNC,
  CAST_ODD,
};

}  // namespace AscendC

namespace ascend_sim {

enum class VectorOp : uint8_t {
  kAdd,
  kSub,
  kMul,
  kDiv,
  kMax,
  kMin,
  kAnd,
  kOr,
  kNot,
  kAbs,
  kRelu,
  kLeakyRelu,
  kAddRelu,
  kSubRelu,
  kExp,
  kLn,
  kSqrt,
  kRsqrt,
  kReciprocal,
  kShiftLeft,
  kShiftRight,
  kMultiplyAdd,  // adds to dst
  kScaleAdd,     // multiplies dst by src0, and adds src1
  kScaleAddRelu,
  kCast,
  kCopy,
  kDuplicate,
  kIndex,
};

struct ElementwiseCall {
  const char* name;
  VectorOp op;
  const TensorRef* dst;
  const TensorRef* src0 = nullptr;
  const TensorRef* src1 = nullptr;  // when null, `scalar` takes its place
  uint64_t scalar = 0;
  AscendC::RoundMode rounding = AscendC::RoundMode::CAST_NONE;
  bool converts = false;  // a sum or a product whose result has a narrower type
};

void Elementwise(const ElementwiseCall& call, const Lanes& lanes, Site site);
void CastInt4(const ElementwiseCall& call, Lanes lanes, Site site);

inline Lanes LanesOf(bool sets_mask, Mask mask, uint8_t repeats,
                     const AscendC::UnaryRepeatParams& params) {
  return Lanes::Repeats(sets_mask, mask, repeats, {params.dstBlkStride, params.dstRepStride},
                        {params.srcBlkStride, params.srcRepStride});
}

inline Lanes LanesOf(bool sets_mask, Mask mask, uint8_t repeats,
                     const AscendC::BinaryRepeatParams& params) {
  return Lanes::Repeats(sets_mask, mask, repeats, {params.dstBlkStride, params.dstRepStride},
                        {params.src0BlkStride, params.src0RepStride},
                        {params.src1BlkStride, params.src1RepStride});
}

}  // namespace ascend_sim

namespace AscendC {

#define ASCEND_SIM_LIST(...) __VA_ARGS__

// Declares a call's count form and its mask form. `parameters` come before the count or the mask,
// and `operands` are the fields of ElementwiseCall that follow dst. Exp<T, 0> is the high-level
// call.
#define ASCEND_SIM_ELEMENTWISE(Name, op, types, parameters, Params, operands)                    \
  template <ASCEND_SIM_LIST types, bool isSetMask = true,                                        \
            typename = std::enable_if_t<isSetMask ||                                             \
                                        ascend_sim::VectorOp::op != ascend_sim::VectorOp::kExp>> \
  void Name(const LocalTensor<T>& dst, ASCEND_SIM_LIST parameters, const int32_t& count,         \
            ascend_sim::Site site = ascend_sim::Site()) {                                        \
    using namespace ascend_sim;                                                                  \
    Elementwise({#Name, VectorOp::op, PointerTo(dst), ASCEND_SIM_LIST operands},                 \
                Lanes::Count(count, isSetMask), site);                                           \
  }                                                                                              \
  template <ASCEND_SIM_LIST types, bool isSetMask = true>                                        \
  void Name(const LocalTensor<T>& dst, ASCEND_SIM_LIST parameters, ascend_sim::Mask mask,        \
            const uint8_t repeatTime, const Params& params,                                      \
            ascend_sim::Site site = ascend_sim::Site()) {                                        \
    using namespace ascend_sim;                                                                  \
    Elementwise({#Name, VectorOp::op, PointerTo(dst), ASCEND_SIM_LIST operands},                 \
                LanesOf(isSetMask, mask, repeatTime, params), site);                             \
  }

// The count form once more, without the place of the call, so that a pointer to a function can
// hold it. A call prefers the other, which is more specialised.
#define ASCEND_SIM_POINTER_TARGET(Name, parameters, arguments)                     \
  template <typename T = void, bool = true, typename Tensor = LocalTensor<T>>      \
  void Name(const Tensor& dst, ASCEND_SIM_LIST parameters, const int32_t& count) { \
    Name(dst, ASCEND_SIM_LIST arguments, count, ascend_sim::Site());               \
  }

#define ASCEND_SIM_UNARY(Name, op)                                                               \
  ASCEND_SIM_ELEMENTWISE(Name, op, (typename T), (const LocalTensor<T>& src), UnaryRepeatParams, \
                         (PointerTo(src)))                                                       \
  ASCEND_SIM_POINTER_TARGET(Name, (const Tensor& src), (src))
#define ASCEND_SIM_BINARY(Name, op)                                                \
  ASCEND_SIM_ELEMENTWISE(Name, op, (typename T),                                   \
                         (const LocalTensor<T>& src0, const LocalTensor<T>& src1), \
                         BinaryRepeatParams, (PointerTo(src0), PointerTo(src1)))   \
  ASCEND_SIM_POINTER_TARGET(Name, (const Tensor& src0, const Tensor& src1), (src0, src1))
#define ASCEND_SIM_CONVERTING(Name, op)                                            \
  ASCEND_SIM_ELEMENTWISE(Name, op, (typename T, typename U),                       \
                         (const LocalTensor<U>& src0, const LocalTensor<U>& src1), \
                         BinaryRepeatParams,                                       \
                         (PointerTo(src0), PointerTo(src1), 0, RoundMode::CAST_RINT, true))
#define ASCEND_SIM_WITH_SCALAR(Name, op)                                                       \
  ASCEND_SIM_ELEMENTWISE(Name, op, (typename T), (const LocalTensor<T>& src, const T& scalar), \
                         UnaryRepeatParams, (PointerTo(src), nullptr, BitsOf(scalar)))         \
  template <typename T, bool = true, typename Tensor = LocalTensor<T>,                         \
            typename = std::enable_if_t<std::is_same_v<Tensor, LocalTensor<T>>>>               \
  void Name(const Tensor& dst, const Tensor& src, const T& scalar, const int32_t& count) {     \
    Name(dst, src, scalar, count, ascend_sim::Site());                                         \
  }

ASCEND_SIM_UNARY(Abs, kAbs)
ASCEND_SIM_UNARY(Not, kNot)
ASCEND_SIM_UNARY(Relu, kRelu)
ASCEND_SIM_UNARY(Exp, kExp)
ASCEND_SIM_UNARY(Ln, kLn)
ASCEND_SIM_UNARY(Sqrt, kSqrt)
ASCEND_SIM_UNARY(Rsqrt, kRsqrt)
ASCEND_SIM_UNARY(Reciprocal, kReciprocal)
ASCEND_SIM_BINARY(Add, kAdd)
ASCEND_SIM_BINARY(AddRelu, kAddRelu)
ASCEND_SIM_BINARY(SubRelu, kSubRelu)
ASCEND_SIM_BINARY(Sub, kSub)
ASCEND_SIM_BINARY(Mul, kMul)
ASCEND_SIM_BINARY(Div, kDiv)
ASCEND_SIM_BINARY(Max, kMax)
ASCEND_SIM_BINARY(Min, kMin)
ASCEND_SIM_BINARY(And, kAnd)
ASCEND_SIM_BINARY(Or, kOr)
ASCEND_SIM_BINARY(FusedMulAdd, kScaleAdd)
ASCEND_SIM_BINARY(MulAddRelu, kScaleAddRelu)
ASCEND_SIM_BINARY(FusedMulAddRelu, kScaleAddRelu)
ASCEND_SIM_CONVERTING(MulCast, kMul)
ASCEND_SIM_CONVERTING(AddReluCast, kAddRelu)
ASCEND_SIM_CONVERTING(SubReluCast, kSubRelu)
ASCEND_SIM_CONVERTING(AddDeqRelu, kAddRelu)
ASCEND_SIM_WITH_SCALAR(Adds, kAdd)
ASCEND_SIM_WITH_SCALAR(Muls, kMul)
ASCEND_SIM_WITH_SCALAR(Maxs, kMax)
ASCEND_SIM_WITH_SCALAR(Mins, kMin)
ASCEND_SIM_WITH_SCALAR(LeakyRelu, kLeakyRelu)
ASCEND_SIM_WITH_SCALAR(ShiftLeft, kShiftLeft)
ASCEND_SIM_WITH_SCALAR(ShiftRight, kShiftRight)
ASCEND_SIM_ELEMENTWISE(Axpy, kMultiplyAdd, (typename T, typename U),
                       (const LocalTensor<U>& src, const U& scalar), UnaryRepeatParams,
                       (PointerTo(src), nullptr, BitsOf(scalar)))
ASCEND_SIM_ELEMENTWISE(MulAddDst, kMultiplyAdd, (typename T, typename U),
                       (const LocalTensor<U>& src0, const LocalTensor<U>& src1), BinaryRepeatParams,
                       (PointerTo(src0), PointerTo(src1)))
ASCEND_SIM_ELEMENTWISE(Cast, kCast, (typename T, typename U),
                       (const LocalTensor<U>& src, const RoundMode& roundMode), UnaryRepeatParams,
                       (PointerTo(src), nullptr, 0, roundMode))

#undef ASCEND_SIM_WITH_SCALAR
#undef ASCEND_SIM_CONVERTING
#undef ASCEND_SIM_POINTER_TARGET
#undef ASCEND_SIM_BINARY
#undef ASCEND_SIM_UNARY
#undef ASCEND_SIM_ELEMENTWISE
#undef ASCEND_SIM_LIST

// The factor in a conversion from int32_t to half.
void SetDeqScale(half scale, ascend_sim::Site site = ascend_sim::Site());

#if __NPU_ARCH__ == 3510
template <typename T, bool isSetMask = true>
void Copy(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t count,
          ascend_sim::Site site = ascend_sim::Site()) {
  using namespace ascend_sim;
  Elementwise({"Copy", VectorOp::kCopy, PointerTo(dst), PointerTo(src)}, Lanes::Count(count), site);
}
#endif

template <typename T, bool isSetMask = true>
void Copy(const LocalTensor<T>& dst, const LocalTensor<T>& src, ascend_sim::Mask mask,
          const uint8_t repeatTime, const CopyRepeatParams& params,
          ascend_sim::Site site = ascend_sim::Site()) {
  using namespace ascend_sim;
  Elementwise({"Copy", VectorOp::kCopy, PointerTo(dst), PointerTo(src)},
              Lanes::Repeats(isSetMask, mask, repeatTime, {params.dstStride, params.dstRepeatSize},
                             {params.srcStride, params.srcRepeatSize}),
              site);
}

template <typename T>
void Duplicate(const LocalTensor<T>& dst, const T& scalar, const int32_t& count,
               ascend_sim::Site site = ascend_sim::Site()) {
  using namespace ascend_sim;
  Elementwise({"Duplicate", VectorOp::kDuplicate, PointerTo(dst), nullptr, nullptr, BitsOf(scalar)},
              Lanes::Count(count), site);
}

template <typename T, bool isSetMask = true>
void Duplicate(const LocalTensor<T>& dst, const T& scalar, ascend_sim::Mask mask,
               const uint8_t repeatTime, const uint16_t dstBlockStride,
               const uint8_t dstRepeatStride, ascend_sim::Site site = ascend_sim::Site()) {
  using namespace ascend_sim;
  Elementwise({"Duplicate", VectorOp::kDuplicate, PointerTo(dst), nullptr, nullptr, BitsOf(scalar)},
              Lanes::Repeats(isSetMask, mask, repeatTime, {dstBlockStride, dstRepeatStride}), site);
}

template <typename T>
void CreateVecIndex(LocalTensor<T> dst, const T& firstValue, uint32_t count,
                    ascend_sim::Site site = ascend_sim::Site()) {
  using namespace ascend_sim;
  Elementwise(
      {"CreateVecIndex", VectorOp::kIndex, PointerTo(dst), nullptr, nullptr, BitsOf(firstValue)},
      Lanes::Count(count), site);
}

template <typename T>
void CreateVecIndex(LocalTensor<T>& dst, const T& firstValue, ascend_sim::Mask mask,
                    uint8_t repeatTime, uint16_t dstBlkStride, uint8_t dstRepStride,
                    ascend_sim::Site site = ascend_sim::Site()) {
  using namespace ascend_sim;
  Elementwise(
      {"CreateVecIndex", VectorOp::kIndex, PointerTo(dst), nullptr, nullptr, BitsOf(firstValue)},
      Lanes::Repeats(true, mask, repeatTime, {dstBlkStride, dstRepStride}), site);
}

}  // namespace AscendC
