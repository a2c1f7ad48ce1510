// A strip of up to ten rows keeps its sums in registers while a panel of weights passes by. Both
// come from L2, so the loop also fetches what later products need from further out.
#include "ops/convolution/cpu/multiply.h"

#include <algorithm>
#include <array>
#include <utility>

#include "ops/convolution/cpu/sums.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {
namespace {

// A stream that is fetched in equal steps, as the grains go by.
struct Fetcher {
  uintptr_t next;
  int64_t lines, step_bytes;  // for each grain; and for each line, which may repeat

  Fetcher(Stream stream, int64_t grains)
      : next(reinterpret_cast<uintptr_t>(stream.start)),
        lines(CeilDiv(stream.bytes, kCacheLineBytes * grains)),
        step_bytes(lines == 0 ? 0 : CeilDiv(stream.bytes, lines * grains)) {}

  // `at` stands for `next`, in a register.
  ASCEND_OPS_INLINE void Step(uintptr_t& at) const {
    _Pragma("GCC unroll 1") for (int64_t left = lines; left > 0; --left, at += step_bytes) {
      PrefetchToL2(reinterpret_cast<const void*>(at), 0);
    }
  }
};

// A product in progress.
struct Pass {
  Lookahead* lookahead;  // null if `rows` fetches for it
  Fetcher panel, rows;
  bool finishes_in_registers;
  int64_t row = 0;
};

template <typename T>
bool FinishesInRegisters(const Destination& to) {
  constexpr bool kIsPairs = std::is_same_v<T, BFloat16>;
  return to.dtype == (kIsPairs ? DType::kBFloat16 : DType::kFloat32) && to.epilogue.Clamps() &&
         (kIsPairs || !to.epilogue.scale) && (kHasMasks || to.filters % kLanes == 0);
}

template <typename T, int kVectors, int kRows>
ASCEND_OPS_INLINE void FinishInRegisters(Sums<kVectors, kRows>& strip, const Destination& to,
                                         int64_t first_row) {
  const Epilogue& epilogue = to.epilogue;
  const int64_t last_lanes = to.filters - (kVectors - 1) * kLanes;
  const auto is_cut = [](int v) { return kHasMasks && v == kVectors - 1; };
  strip.Each([&](Floats& z, int, int v)
                 ASCEND_OPS_INLINE_LAMBDA { z += Load(epilogue.bias + v * kLanes); });
  if (std::is_same_v<T, BFloat16> && epilogue.scale) {
    strip.Each([&](Floats& z, int, int v) ASCEND_OPS_INLINE_LAMBDA {
      z = MulAdd(z, Load(epilogue.scale + v * kLanes), Load(epilogue.shift + v * kLanes));
    });
  }
  if (to.residual) {
    const int64_t pitch = to.residual_pitch_bytes;
    const char* const residual = to.residual + first_row * pitch;
    strip.Each([&](Floats& z, int row, int v) ASCEND_OPS_INLINE_LAMBDA {
      const T* from = reinterpret_cast<const T*>(residual + row * pitch) + v * kLanes;
      z += is_cut(v) ? LoadFirst(from, last_lanes) : Load(from);
    });
  }
  Clamp(strip, epilogue.activation);
  const int64_t pitch = to.out_pitch_bytes;
  char* const out = to.out + first_row * pitch;
  strip.Each([&](Floats& z, int row, int v) ASCEND_OPS_INLINE_LAMBDA {
    T* at = reinterpret_cast<T*>(out + row * pitch) + v * kLanes;
    const auto bits = [&]() ASCEND_OPS_INLINE_LAMBDA {
      if constexpr (std::is_same_v<T, BFloat16>) {
        return NarrowNormals(z);
      } else {
        return z;
      }
    }();
    is_cut(v) ? StoreFirstBits(at, bits, last_lanes) : StoreBits(at, bits);
  });
}

template <int kBytes, int kRows>
ASCEND_OPS_INLINE void FetchRows(const char* first, int64_t pitch_bytes) {
  ASCEND_OPS_UNROLL
  for (int row = 0; row < kRows; ++row, first += pitch_bytes) {
    ASCEND_OPS_UNROLL
    for (int bytes = 0; bytes < kBytes; bytes += kCacheLineBytes) PrefetchToL1(first, bytes);
  }
}

// Multiplies `count` strips of kRows rows, and leaves `pass` at the next.
template <Grain kGrain, int kVectors, int kRows>
void MultiplyStrips(const Product& product, Pass& pass, int64_t count) {
  using T = std::conditional_t<kGrain == Grain::kPairs, BFloat16, float>;
  constexpr int kWidth = kVectors * kLanes, kWords = WordsOf(kGrain);
  const GatheredMatrix& a = product.a;
  const Destination* const to = product.destination;
  uintptr_t next_panel = pass.panel.next, next_rows = pass.rows.next;
  for (; count > 0; --count, pass.row += kRows) {
    if (pass.lookahead) pass.lookahead->Advance(a.grains * kWords * kRows * kVectors);
    // Sums that are finished at once all pass through the same lines.
    float* const totals = product.sums + (to && !product.accumulate ? 0 : pass.row * kWidth);
    if (to) {
      constexpr int kBytes = kWidth * sizeof(T);
      FetchRows<kBytes, kRows>(to->out + pass.row * to->out_pitch_bytes, to->out_pitch_bytes);
      if (to->residual && to->residual != to->out) {
        const int64_t pitch = to->residual_pitch_bytes;
        FetchRows<kBytes, kRows>(to->residual + pass.row * pitch, pitch);
      }
    }
    const char* rows[kRows];
    ASCEND_OPS_UNROLL
    for (int row = 0; row < kRows; ++row) {
      rows[row] = Opaque(a.data + a.row_offsets[pass.row + row]);
    }
    const float* weights = product.panel;
    const int64_t *grain = a.grain_offsets, *const last = grain + a.grains;
    for (bool accumulate = product.accumulate;; accumulate = true) {
      const int64_t* const end = grain + std::min(product.chain_grains, last - grain);
      Sums<kVectors, kRows> strip;
      do {
        if constexpr (kWords > 1) pass.panel.Step(next_panel);
        if constexpr (kGrain == Grain::kFloats) pass.rows.Step(next_rows);
        const int64_t offset = *grain;
        ASCEND_OPS_UNROLL
        for (int word = 0; word < kWords; ++word, weights += kWidth) {
          strip.template Step<kGrain == Grain::kPairs>(
              [&](int v) { return weights + v * kLanes; },
              [&](int row) { return LoadBits<float>(rows[row] + offset + word * sizeof(float)); });
        }
      } while (++grain != end);
      if (accumulate) strip.Add(totals, kWidth);
      if (grain == last && pass.finishes_in_registers) {
        FinishInRegisters<T>(strip, *to, pass.row);
        break;
      }
      strip.Write(totals, kWidth);
      if (grain != last) continue;
      if (to) FinishPixels(*to, {pass.row, kRows}, totals, kWidth);
      break;
    }
  }
  pass.panel.next = next_panel;
  pass.rows.next = next_rows;
}

template <Grain kGrain, int kVectors, int... kRow>
constexpr auto StripKernels(std::integer_sequence<int, kRow...>) {
  return std::array{&MultiplyStrips<kGrain, kVectors, kRow + 1>...};
}

template <Grain kGrain, int kVectors = kBlockVectors>
void MultiplyAtWidth(const Product& product, Lookahead& lookahead) {
  if constexpr (kVectors > 1) {
    if (product.width < kVectors * kLanes) {
      return MultiplyAtWidth<kGrain, kVectors - 1>(product, lookahead);
    }
  }
  static constexpr auto kKernels =
      StripKernels<kGrain, kVectors>(std::make_integer_sequence<int, MaxRows(kVectors)>());
  using T = std::conditional_t<kGrain == Grain::kPairs, BFloat16, float>;
  // Nearly equal strips, because a short last one would run at a fraction of the speed.
  const int64_t strips = CeilDiv(product.a.rows, MaxRows(kVectors));
  const int64_t short_rows = product.a.rows / strips, long_strips = product.a.rows % strips;
  const int64_t grains = strips * product.a.grains;
  const Stream taken =
      kGrain == Grain::kFloats && product.next_rows.bytes == 0
          ? lookahead.Take(product.a.rows * product.a.grains * kGrainChannels * kVectors)
          : Stream{};
  Pass pass{taken.bytes > 0 ? nullptr : &lookahead,
            {product.next_panel, grains},
            {taken.bytes > 0 ? taken : product.next_rows, grains},
            product.destination && FinishesInRegisters<T>(*product.destination)};
  if (long_strips > 0) kKernels[short_rows](product, pass, long_strips);
  kKernels[short_rows - 1](product, pass, strips - long_strips);
}

}  // namespace

void Multiply(const Product& product, Lookahead& lookahead) {
  if constexpr (kMayHavePairs) {
    if (product.a.grain == Grain::kPairs) return MultiplyAtWidth<Grain::kPairs>(product, lookahead);
  }
  if (product.a.grain == Grain::kFloat) return MultiplyAtWidth<Grain::kFloat>(product, lookahead);
  MultiplyAtWidth<Grain::kFloats>(product, lookahead);
}

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
