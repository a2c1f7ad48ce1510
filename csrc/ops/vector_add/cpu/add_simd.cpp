// Walks the output in memory order, one equal stretch per thread. Along a row each operand is
// contiguous or constant; rows that are short or strided are first gathered into runs that are.
#include <algorithm>

#include "cpu/kernel.h"
#include "cpu/memory.h"
#include "cpu/simd.h"
#include "cpu/strided.h"
#include "cpu/threads.h"
#include "ops/vector_add/op.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {
namespace {

constexpr int64_t kGrainBytes = 64 << 10;
// From this size malloc always maps new pages, and operands come from memory. Below it, huge pages
// and prefetching cost more than they save.
constexpr int64_t kLargeBytes = 32 << 20, kAheadBytes = 1024;
constexpr int64_t kShortRowElems = 32, kGatherElems = 512;

// The loops over a and b that visit the output in memory order.
void NestLoops(const ops::VectorAdd& call, const TensorView& out, LoopNest& nest) {
  int64_t inner_elems = 1;
  for (int64_t dim = out.rank() - 1; dim >= 0; --dim) {
    if (out.sizes[dim] == 1 || out.strides[dim] != inner_elems) continue;
    const auto stride = [&](const Operand& x) { return x.tensor ? x.tensor->strides[dim] : 0; };
    nest.Wrap({out.sizes[dim], {stride(call.a), stride(call.b)}});
    inner_elems *= out.sizes[dim];
    dim = out.rank();  // the next one out may be any dimension
  }
}

// A Python number becomes the result's type before it is used, as in torch's CPU kernel.
template <typename T>
T FromNumber(const Operand& number) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(number.integer);
  } else {
    T rounded[kLanes];
    // An integer is rounded once, not by way of a double.
    const float value = number.dtype == DType::kInt64    ? number.integer
                        : number.dtype == DType::kUInt64 ? 1.0f * uint64_t(number.integer)
                                                         : static_cast<float>(number.real);
    Store(rounded, Splat(value));
    return rounded[0];
  }
}

template <typename T>
ASCEND_OPS_INLINE auto LoadRepeated(const T* from) {
  using Bits = typename Format<T>::Bits;
  using Lane = std::decay_t<decltype(Bits{}[0])>;
  return Format<T>::Widen(LoadBits<Lane>(from) - Bits{});
}

// The ways to read an operand along a run. Each takes a position and a number of lanes.
template <typename T>
struct Contiguous {
  const T* data;
  ASCEND_OPS_INLINE auto operator()(int64_t at, int64_t count) const {
    return count == kLanes ? Load(data + at) : LoadFirst(data + at, count);
  }
  ASCEND_OPS_INLINE void Prefetch(int64_t at) const { PrefetchToL1(data + at, kAheadBytes); }
};
template <typename T>
struct Constant {
  decltype(Load(static_cast<const T*>(nullptr))) value;
  ASCEND_OPS_INLINE auto operator()(int64_t, int64_t) const { return value; }
  ASCEND_OPS_INLINE void Prefetch(int64_t) const {}
};

// Multiplying by an alpha of 1 is exact, so it needs no path of its own.
template <typename T, typename A, typename B, typename V>
ASCEND_OPS_INLINE void AddVectors(A a, B b, V alpha, T* out, int64_t size, bool prefetch) {
  constexpr int64_t kLineElems = kCacheLineBytes / sizeof(T);
  const auto add = [&](int64_t at, int64_t count) ASCEND_OPS_INLINE_LAMBDA {
    const V first = a(at, count), second = b(at, count);
    V sum = MulAdd(alpha, second, first);
#if defined(ASCEND_OPS_ISA_PORTABLE)
    // Unfused, the product can overflow where the sum does not. Half of it cannot.
    if constexpr (!std::is_integral_v<T>) {
      sum = sum - sum == 0 ? sum : 2 * MulAdd(alpha / 2, second, first / 2);
    }
#endif
    StoreFirst(out + at, sum, count);
  };
  int64_t at = 0;
  if (size >= 8 * kLineElems) {
    // Stores that straddle two cache lines cost double.
    at = -reinterpret_cast<uintptr_t>(out) / sizeof(T) % kLanes;
    add(0, at);
    for (; at + kLineElems <= size; at += kLineElems) {
      if (prefetch) {
        a.Prefetch(at);
        b.Prefetch(at);
        PrefetchToL1(out + at, kAheadBytes);
      }
      ASCEND_OPS_UNROLL
      for (int i = 0; i < kLineElems; i += kLanes) add(at + i, kLanes);
    }
  }
  for (; at < size; at += kLanes) add(at, std::min<int64_t>(kLanes, size - at));
}

template <typename T>
struct Run {
  const T* data;
  bool constant;
};

template <typename T>
void AddRuns(Run<T> a, Run<T> b, const T* alpha_value, T* out, int64_t size, bool prefetch) {
  const auto alpha = LoadRepeated(alpha_value);
  if (!a.constant && !b.constant) {
    AddVectors(Contiguous<T>{a.data}, Contiguous<T>{b.data}, alpha, out, size, prefetch);
  } else if (!a.constant) {
    AddVectors(Contiguous<T>{a.data}, Constant<T>{LoadRepeated(b.data)}, alpha, out, size,
               prefetch);
  } else if (!b.constant) {
    AddVectors(Constant<T>{LoadRepeated(a.data)}, Contiguous<T>{b.data}, alpha, out, size,
               prefetch);
  } else {
    AddVectors(Constant<T>{LoadRepeated(a.data)}, Constant<T>{LoadRepeated(b.data)}, alpha, out,
               size, prefetch);
  }
}

// Presents a block of one operand, a few rows or part of one, as a run.
template <typename T>
class Flattener {
 public:
  Flattener(int64_t row_stride, int64_t column_stride)
      : row_stride_(row_stride), column_stride_(column_stride) {}

  ASCEND_OPS_INLINE Run<T> operator()(const T* from, int64_t rows, int64_t columns) {
    if (column_stride_ <= 1 && (rows == 1 || row_stride_ == column_stride_ * columns)) {
      return {from, column_stride_ == 0};
    }
    // A row that is broadcast gives the same block time after time.
    if (from != gathered_from_ || rows * columns > gathered_elems_) Gather(from, rows, columns);
    return {gathered_, false};
  }

 private:
  void Gather(const T* from, int64_t rows, int64_t columns) {
    const int64_t row_stride = row_stride_, column_stride = column_stride_;
    T* to = gathered_;
    for (int64_t row = 0; row < rows; ++row) {
      _Pragma("GCC unroll 4") for (int64_t column = 0; column < columns; ++column) {
        *to++ = from[row * row_stride + column * column_stride];
      }
    }
    gathered_from_ = from;
    gathered_elems_ = rows * columns;
  }

  int64_t row_stride_, column_stride_;
  const T* gathered_from_ = nullptr;
  int64_t gathered_elems_ = 0;
  T gathered_[kGatherElems];
};

// All that a call needs but its addresses.
template <typename T>
struct AddPlan {
  T alpha, number;
  bool adds_number;
  Loop columns, rows;
  LoopNest stack;
};

template <typename T>
void AddAs(const AddPlan<T>& plan, uint8_t* const* addresses, int threads) {
  const LoopNest& stack = plan.stack;
  const Loop columns = plan.columns, rows = plan.rows;
  const int64_t matrix_elems = rows.size * columns.size, elems = matrix_elems * stack.Trips();
  const T alpha = plan.alpha;
  const T* a = reinterpret_cast<const T*>(*addresses++);
  const T* b = plan.adds_number ? &plan.number : reinterpret_cast<const T*>(*addresses++);
  T* out = reinterpret_cast<T*>(*addresses);
  const bool is_large = elems * int64_t{sizeof(T)} >= kLargeBytes;
  if (is_large) AdviseHugePages(out, elems * sizeof(T));

  const bool strided = columns.strides[0] > 1 || columns.strides[1] > 1;
  const bool short_rows = columns.size < kShortRowElems;
  const int64_t block_rows = short_rows ? kGatherElems / columns.size : 1;
  const int64_t block_columns = strided ? kGatherElems : columns.size;
  const int64_t grain_elems = short_rows ? columns.size : kCacheLineBytes / sizeof(T);
  const int workers = WorkersFor(threads, elems * sizeof(T), kGrainBytes);
  ParallelFor(threads, workers, workers, [&](int64_t part, int) {
    const Range grains = EvenPart(CeilDiv(elems, grain_elems), workers, part);
    const int64_t end = std::min(elems, grains.end() * grain_elems);
    int64_t at = grains.begin * grain_elems;
    int64_t row = at % matrix_elems / columns.size, column = at % columns.size;
    NestCursor matrix(stack, at / matrix_elems);
    Flattener<T> a_run(rows.strides[0], columns.strides[0]),
        b_run(rows.strides[1], columns.strides[1]);
    while (at < end) {
      const auto offset = [&](int side) {
        return matrix.offset(side) + row * rows.strides[side] + column * columns.strides[side];
      };
      const int64_t across = std::min({block_columns, columns.size - column, end - at});
      const int64_t down =
          short_rows ? std::min({block_rows, rows.size - row, (end - at) / across}) : 1;
      AddRuns(a_run(a + offset(0), down, across), b_run(b + offset(1), down, across), &alpha,
              out + at, down * across, is_large);
      at += down * across;
      if ((column += across) < columns.size) continue;
      column = 0;
      if ((row += down) < rows.size) continue;
      row = 0;
      matrix.Next();
    }
  });
}

// Empty for the dtypes that are left to ATen.
Replay Prepare(const ops::VectorAdd& call, const Outputs& outputs) {
  const TensorView& out = outputs[0];
  Replay replay;
  if (call.a.dtype != out.dtype || (call.b.tensor && call.b.dtype != out.dtype)) return replay;
  const auto prepare = [&](auto element) {
    using T = decltype(element);
    AddPlan<T> plan{FromNumber<T>(call.alpha), FromNumber<T>(call.b), !call.b.tensor, {}, {}, {}};
    NestLoops(call, out, plan.stack);
    plan.columns = plan.stack.Remove(0);
    plan.rows = plan.stack.Remove(0);
    replay = [plan](uint8_t* const* addresses, int threads) { AddAs(plan, addresses, threads); };
  };
  if (out.dtype == DType::kInt32) {
    prepare(uint32_t{});  // unsigned, so that overflow wraps as it does in torch
  } else if (IsFloatType(out.dtype)) {
    WithFloatType(out.dtype, prepare);
  }
  return replay;
}

bool Add(const ops::VectorAdd& call, const Outputs& outputs, int threads) {
  const Replay replay = Prepare(call, outputs);
  if (!replay) return false;
  uint8_t* const out = outputs[0].address.Resolve();
  uint8_t* const addresses[] = {call.a.tensor->address.Resolve(),
                                call.b.tensor ? call.b.tensor->address.Resolve() : out, out};
  replay(addresses, threads);
  return true;
}

ASCEND_OPS_CPU_PREPARED_KERNEL(ops::VectorAdd::kName, ops::VectorAdd, Add, Prepare);

}  // namespace
}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
