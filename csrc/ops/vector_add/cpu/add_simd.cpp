// Walks the output in memory order, one equal stretch per thread, a row at a time. Along a row each
// operand is contiguous, constant or strided.
#include <algorithm>

#include "cpu/kernels.h"
#include "cpu/memory.h"
#include "cpu/simd.h"
#include "cpu/threads.h"
#include "ops/vector_add/cpu/call.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {
namespace {

constexpr int64_t kGrainBytes = 48 << 10;

int64_t BroadcastStride(const PackedTensor& operand, int64_t dim_from_end) {
  const int64_t dim = operand.rank - dim_from_end;
  return dim < 0 || operand.sizes()[dim] == 1 ? 0 : operand.strides()[dim];
}

// The loops over a and b that visit the output in memory order.
void NestLoops(const AddCall& call, LoopNest& nest) {
  const PackedTensor& out = call.out();
  int64_t inner_elems = 1;
  for (int64_t dim = out.rank - 1; dim >= 0; --dim) {
    if (out.sizes()[dim] == 1 || out.strides()[dim] != inner_elems) continue;
    nest.Wrap(
        {out.sizes()[dim],
         {BroadcastStride(call.a(), out.rank - dim), BroadcastStride(call.b(), out.rank - dim)}});
    inner_elems *= out.sizes()[dim];
    dim = out.rank;  // the next one out may be any dimension
  }
}

// A Python number becomes the result's type before it is used, as in torch's CPU kernel.
template <typename T>
T FromNumber(double number) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(static_cast<int64_t>(number));
  } else {
    T rounded[kLanes];
    Store(rounded, Splat(static_cast<float>(number)));
    return rounded[0];
  }
}

template <typename T>
ASCEND_OPS_INLINE auto LoadRepeated(const T* from) {
  using Bits = typename Format<T>::Bits;
  using Lane = std::decay_t<decltype(Bits{}[0])>;
  return Format<T>::Widen(LoadBits<Lane>(from) - Bits{});
}

// The ways to read an operand along a row. Each takes a position and a number of lanes.
template <typename T>
struct Contiguous {
  const T* data;
  ASCEND_OPS_INLINE auto operator()(int64_t at, int64_t count) const {
    return count == kLanes ? Load(data + at) : LoadFirst(data + at, count);
  }
};
template <typename T>
struct Constant {
  decltype(Load(static_cast<const T*>(nullptr))) value;
  ASCEND_OPS_INLINE auto operator()(int64_t, int64_t) const { return value; }
};

template <typename T, typename A, typename B, typename V>
ASCEND_OPS_INLINE void AddVectors(A a, B b, V alpha, T* out, int64_t size) {
  int64_t at = 0;
  for (; at + kLanes <= size; at += kLanes) {
    Store(out + at, MulAdd(alpha, b(at, kLanes), a(at, kLanes)));
  }
  if (const int64_t rest = size - at) {
    StoreFirst(out + at, MulAdd(alpha, b(at, rest), a(at, rest)), rest);
  }
}

// Strides are 0 or 1. Multiplying by an alpha of 1 is exact, so it needs no path of its own.
template <typename T, typename V>
ASCEND_OPS_INLINE void AddRun(const T* a, int64_t a_stride, const T* b, int64_t b_stride, V alpha,
                              T* out, int64_t size) {
  if (a_stride == 1 && b_stride == 1) {
    AddVectors(Contiguous<T>{a}, Contiguous<T>{b}, alpha, out, size);
  } else if (a_stride == 1) {
    AddVectors(Contiguous<T>{a}, Constant<T>{LoadRepeated(b)}, alpha, out, size);
  } else if (b_stride == 1) {
    AddVectors(Constant<T>{LoadRepeated(a)}, Contiguous<T>{b}, alpha, out, size);
  } else {
    AddVectors(Constant<T>{LoadRepeated(a)}, Constant<T>{LoadRepeated(b)}, alpha, out, size);
  }
}

template <typename T, typename V>
void AddStridedRow(const T* a, int64_t a_stride, const T* b, int64_t b_stride, V alpha, T* out,
                   int64_t size) {
  constexpr int64_t kRunElems = 256;
  T a_run[kRunElems], b_run[kRunElems];
  for (int64_t at = 0; at < size; at += kRunElems) {
    const int64_t count = std::min(kRunElems, size - at);
    const auto gather = [&](const T* from, int64_t stride, T* run) -> const T* {
      if (stride <= 1) return from + at * stride;
      _Pragma("GCC unroll 4") for (int64_t i = 0; i < count; ++i) run[i] = from[(at + i) * stride];
      return run;
    };
    AddRun(gather(a, a_stride, a_run), a_stride != 0, gather(b, b_stride, b_run), b_stride != 0,
           alpha, out + at, count);
  }
}

template <typename T>
void AddAs(const AddCall& call) {
  LoopNest rows;
  NestLoops(call, rows);
  const Loop row = rows.Remove(0);
  const int64_t elems = row.size * rows.Trips(), bytes = elems * sizeof(T);
  const T alpha_value = FromNumber<T>(call.alpha), number = FromNumber<T>(call.number);
  const T* a = static_cast<const T*>(call.a().data);
  const T* b = call.b().data ? static_cast<const T*>(call.b().data) : &number;
  T* out = static_cast<T*>(call.out().data);
  AdviseHugePages(out, bytes);

  const int workers = WorkersFor(call.threads, bytes, kGrainBytes);
  ParallelFor(call.threads, workers, workers, [&](int64_t part, int) {
    const auto alpha = LoadRepeated(&alpha_value);
    const auto [a_stride, b_stride] = row.strides;
    const Range vectors = EvenPart(CeilDiv(elems, kLanes), workers, part);
    const int64_t end = std::min(elems, vectors.end() * kLanes);
    int64_t at = vectors.begin * kLanes, column = at % row.size;
    for (NestCursor cursor(rows, at / row.size); at < end; cursor.Next(), column = 0) {
      const int64_t size = std::min(row.size - column, end - at);
      const T* a_row = a + cursor.offset(0) + column * a_stride;
      const T* b_row = b + cursor.offset(1) + column * b_stride;
      if (a_stride > 1 || b_stride > 1) {
        AddStridedRow(a_row, a_stride, b_row, b_stride, alpha, out + at, size);
      } else {
        AddRun(a_row, a_stride, b_row, b_stride, alpha, out + at, size);
      }
      at += size;
    }
  });
}

}  // namespace

void Add(const AddCall& call) {
  // Unsigned, so that overflow wraps as it does in torch.
  if (call.dtype == DType::kInt32) return AddAs<uint32_t>(call);
  WithFloatType(call.dtype, [&](auto element) { AddAs<decltype(element)>(call); });
}

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
