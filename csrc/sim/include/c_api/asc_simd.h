// Of the C API: copies between GM and UB, flags, and element-wise arithmetic. As on a chip, a
// pointer into UB is an offset.
#pragma once

#include "kernel_operator.h"

// The translation then sees it, and makes a UbArray of each `__ubuf__ T name[count];`.
#undef __ubuf__

#define ASC_IS_AIC ASCEND_IS_AIC
#define ASC_IS_AIV ASCEND_IS_AIV

namespace ascend_sim {

template <typename Array>
class UbArray {
 public:
  explicit UbArray(Site site = Site()) : address_(PushUbArray(sizeof(Array), site)) {}
  UbArray(const UbArray&) = delete;
  ~UbArray() { PopUbArray(address_); }
  Array& operator*() const { return *reinterpret_cast<Array*>(address_); }

 private:
  uint64_t address_;
};

template <typename T = uint8_t>
TensorRef Pointee(const void* pointer, Buffer buffer = Buffer::UB) {
  const auto address = reinterpret_cast<uintptr_t>(pointer);
  return {buffer, DTypeOf<T>(), false, address, address};
}

// A call that `counts` leaves its count in the mask register, under which the others run.
template <typename T>
void OnPointers(const char* name, VectorOp op, T* dst, const T* src0, const T* src1, int sources,
                uint64_t scalar, bool counts, const Lanes& lanes, Site site) {
  const TensorRef to = Pointee<T>(dst), a = Pointee<T>(src0), b = Pointee<T>(src1);
  if (counts) SetMaskMode(true, site);
  Elementwise({name, op, &to, sources > 0 ? &a : nullptr, sources > 1 ? &b : nullptr, scalar},
              lanes, site);
  if (counts) SetMaskMode(false, site);
}

template <typename T>
using Scalar = std::common_type_t<T>;  // which takes no part in deducing T

}  // namespace ascend_sim

inline void asc_init(ASCEND_SIM_SITE) { AscendC::InitSocState(site); }
inline int64_t asc_get_block_idx() { return block_idx; }
inline int64_t asc_get_block_num() { return block_num; }
inline int64_t asc_get_sub_block_id() { return AscendC::GetSubBlockIdx(); }
inline int64_t asc_get_sub_block_num() { return AscendC::GetSubBlockNum(); }
inline uint64_t asc_get_phy_buf_addr(uint64_t offset) { return offset; }

inline void asc_sync(ASCEND_SIM_SITE) { pipe_barrier(PIPE_ALL, site); }
inline void asc_sync_pipe(pipe_t pipe, ASCEND_SIM_SITE) { pipe_barrier(pipe, site); }
inline void asc_sync_notify(pipe_t pipe, pipe_t tpipe, event_t id, ASCEND_SIM_SITE) {
  set_flag(pipe, tpipe, id, site);
}
inline void asc_sync_wait(pipe_t pipe, pipe_t tpipe, event_t id, ASCEND_SIM_SITE) {
  wait_flag(pipe, tpipe, id, site);
}

inline void asc_set_mask_count(ASCEND_SIM_SITE) { AscendC::SetMaskCount(site); }
inline void asc_set_mask_norm(ASCEND_SIM_SITE) { AscendC::SetMaskNorm(site); }
inline void asc_set_vector_mask(uint64_t mask1, uint64_t mask0, ASCEND_SIM_SITE) {
  AscendC::SetVectorMask<uint16_t>(mask1, mask0, site);
}

#define ASCEND_SIM_COPY(name, to, from)                                                          \
  inline void name(void* dst, void* src, uint16_t n_burst, uint16_t len_burst, uint16_t src_gap, \
                   uint16_t dst_gap, ASCEND_SIM_SITE) {                                          \
    using namespace ascend_sim;                                                                  \
    CopyBlocks(Pointee(dst, Buffer::to), Pointee(src, Buffer::from),                             \
               {n_burst, len_burst, src_gap, dst_gap}, site);                                    \
  }                                                                                              \
  inline void name(void* dst, void* src, uint32_t size, ASCEND_SIM_SITE) {                       \
    using namespace ascend_sim;                                                                  \
    Assert(site, #name "'s size is a multiple of 32", size % 32 == 0, "size is %d", size);       \
    CopyElements(Pointee(dst, Buffer::to), Pointee(src, Buffer::from), size, site);              \
  }                                                                                              \
  inline void name##_sync(void* dst, void* src, uint32_t size, ASCEND_SIM_SITE) {                \
    name(dst, src, size, site);                                                                  \
    asc_sync(site);                                                                              \
  }
ASCEND_SIM_COPY(asc_copy_gm2ub, UB, GM)
ASCEND_SIM_COPY(asc_copy_ub2gm, GM, UB)
ASCEND_SIM_COPY(asc_copy_ub2ub, UB, UB)
#undef ASCEND_SIM_COPY

// A call by count, the same with a barrier, and the call by repeats. `operands` are OnPointers'.
#define ASCEND_SIM_FORMS(name, op, parameters, operands, stride_parameters, ...)            \
  template <typename T>                                                                     \
  void name(T* dst, ASCEND_SIM_UNPACK parameters, uint32_t count, ASCEND_SIM_SITE) {        \
    using namespace ascend_sim;                                                             \
    OnPointers<T>(#name, VectorOp::op, dst, ASCEND_SIM_UNPACK operands, true,               \
                  Lanes::Repeats(true, count, 1, {}), site);                                \
  }                                                                                         \
  template <typename T>                                                                     \
  void name##_sync(T* dst, ASCEND_SIM_UNPACK parameters, uint32_t count, ASCEND_SIM_SITE) { \
    using namespace ascend_sim;                                                             \
    OnPointers<T>(#name, VectorOp::op, dst, ASCEND_SIM_UNPACK operands, true,               \
                  Lanes::Repeats(true, count, 1, {}), site);                                \
    asc_sync(site);                                                                         \
  }                                                                                         \
  template <typename T>                                                                     \
  void name(T* dst, ASCEND_SIM_UNPACK parameters, uint8_t repeat,                           \
            ASCEND_SIM_UNPACK stride_parameters, ASCEND_SIM_SITE) {                         \
    using namespace ascend_sim;                                                             \
    OnPointers<T>(#name, VectorOp::op, dst, ASCEND_SIM_UNPACK operands, false,              \
                  Lanes::Repeats(false, 0, repeat, __VA_ARGS__), site);                     \
  }
#define ASCEND_SIM_BINARY(name, op)                                                                \
  ASCEND_SIM_FORMS(name, op, (T * src0, T * src1), (src0, src1, 2, 0),                             \
                   (uint8_t dst_block, uint8_t src0_block, uint8_t src1_block, uint8_t dst_repeat, \
                    uint8_t src0_repeat, uint8_t src1_repeat),                                     \
                   {dst_block, dst_repeat}, {src0_block, src0_repeat}, {src1_block, src1_repeat})
#define ASCEND_SIM_ONE_SOURCE(name, op, parameters, scalar)                               \
  ASCEND_SIM_FORMS(                                                                       \
      name, op, parameters, (src, nullptr, 1, scalar),                                    \
      (uint16_t dst_block, uint16_t src_block, uint16_t dst_repeat, uint16_t src_repeat), \
      {dst_block, dst_repeat}, {src_block, src_repeat})
#define ASCEND_SIM_UNARY(name, op) ASCEND_SIM_ONE_SOURCE(name, op, (T * src), 0)
#define ASCEND_SIM_WITH_SCALAR(name, op, scalar) \
  ASCEND_SIM_ONE_SOURCE(name, op, (T * src, ascend_sim::Scalar<T> value), BitsOf<T>(scalar))

ASCEND_SIM_BINARY(asc_add, kAdd)
ASCEND_SIM_BINARY(asc_sub, kSub)
ASCEND_SIM_BINARY(asc_mul, kMul)
ASCEND_SIM_BINARY(asc_div, kDiv)
ASCEND_SIM_BINARY(asc_max, kMax)
ASCEND_SIM_BINARY(asc_min, kMin)
ASCEND_SIM_BINARY(asc_and, kAnd)
ASCEND_SIM_BINARY(asc_or, kOr)
ASCEND_SIM_UNARY(asc_not, kNot)
ASCEND_SIM_UNARY(asc_abs, kAbs)
ASCEND_SIM_UNARY(asc_relu, kRelu)
ASCEND_SIM_UNARY(asc_exp, kExp)
ASCEND_SIM_UNARY(asc_log, kLn)
ASCEND_SIM_UNARY(asc_sqrt, kSqrt)
ASCEND_SIM_UNARY(asc_rsqrt, kRsqrt)
ASCEND_SIM_UNARY(asc_rcp, kReciprocal)
ASCEND_SIM_WITH_SCALAR(asc_add_scalar, kAdd, value)
ASCEND_SIM_WITH_SCALAR(asc_sub_scalar, kAdd, -value)
ASCEND_SIM_WITH_SCALAR(asc_mul_scalar, kMul, value)
ASCEND_SIM_WITH_SCALAR(asc_max_scalar, kMax, value)
ASCEND_SIM_WITH_SCALAR(asc_min_scalar, kMin, value)
ASCEND_SIM_WITH_SCALAR(asc_leakyrelu, kLeakyRelu, value)
ASCEND_SIM_FORMS(asc_duplicate, kDuplicate, (ascend_sim::Scalar<T> src),
                 (nullptr, nullptr, 0, BitsOf(src)), (uint16_t dst_block, uint16_t dst_repeat),
                 {dst_block, dst_repeat})

#undef ASCEND_SIM_WITH_SCALAR
#undef ASCEND_SIM_UNARY
#undef ASCEND_SIM_ONE_SOURCE
#undef ASCEND_SIM_BINARY
#undef ASCEND_SIM_FORMS
