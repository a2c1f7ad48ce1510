#include "sim/advanced/work_sizes.h"

namespace ascend_sim {
namespace {

constexpr uint64_t kFloat = sizeof(float);

WorkBytes Exactly(uint64_t bytes) { return {bytes, bytes}; }
WorkBytes Between(uint64_t least, uint64_t most) { return {least, std::max(least, most)}; }
uint64_t Padded(uint64_t bytes) { return RoundUp(bytes, kBlockBytes); }

// The greatest power of two below `count`, or 1.
uint64_t FirstFold(uint64_t count) {
  return count < 2 ? 1 : uint64_t{1} << (63 - __builtin_clzll(count - 1));
}

}  // namespace

WorkBytes ReduceWork(std::string_view name, bool is_along_rows, bool reuses_source, uint64_t rows,
                     uint64_t columns, uint64_t elem_bytes) {
  const uint64_t row_bytes = columns * elem_bytes;
  if (!is_along_rows) return Exactly(reuses_source ? 0 : FirstFold(rows) * Padded(row_bytes));
  if (elem_bytes == 1) return Exactly(2 * Padded(columns) + rows * kBlockBytes);
  const uint64_t fold_bytes = FirstFold(columns + (rows == 1)) * kFloat;
  if (name == "ReduceProd")
    return Exactly(kRepeatBytes +
                   (reuses_source ? 0 : std::max(fold_bytes, kBlockBytes) + rows * kBlockBytes));
  if (reuses_source) return Exactly(0);
  if (name == "ReduceSum" || name == "ReduceMean")
    return Exactly(row_bytes <= kRepeatBytes ? 0 : rows * fold_bytes);
  return Exactly(rows * (row_bytes <= kBlockBytes   ? 0
                         : row_bytes < kRepeatBytes ? kBlockBytes
                                                    : kRepeatBytes));
}

WorkBytes SumWork(uint64_t n, uint64_t elem_bytes, bool takes_mean, uint64_t sum_bytes) {
  const uint64_t repeats = CeilDiv(n * sum_bytes, kRepeatBytes);
  const uint64_t widened =
      sum_bytes > elem_bytes ? Padded(n * elem_bytes) / elem_bytes * sum_bytes : 0;
  return Exactly(Padded(takes_mean ? repeats : repeats * elem_bytes) + widened);
}

WorkBytes CumSumWork(uint64_t rows, uint64_t columns, uint64_t elem_bytes, bool is_along_rows) {
  if (!is_along_rows) return Exactly(elem_bytes == kFloat ? 0 : rows * columns * kFloat);
  const uint64_t row_bytes = columns * (elem_bytes == kFloat ? 8 : 6);
  return Between(kFractalRows * row_bytes, RoundUp(rows, kFractalRows) * row_bytes);
}

WorkBytes NormWork(NormKind kind, uint64_t rows, uint64_t width, uint64_t elem_bytes,
                   uint64_t gamma_bytes, bool reuses_source) {
  const uint64_t row = Padded(width * kFloat), statistics = Padded(rows * kFloat);
  switch (kind) {
    case NormKind::kRms: {
      const uint64_t copies = kFloat / elem_bytes;
      return Between(copies * row + kBlockBytes,
                     copies * rows * row + Padded(rows * elem_bytes) * copies);
    }
    case NormKind::kBatch:
      return Between(3 * rows * kBlockBytes * kFloat / elem_bytes + 2 * row, (3 * rows + 2) * row);
    case NormKind::kGiven:
    case NormKind::kLayerWithRstd: {
      const uint64_t means = kind == NormKind::kGiven ? 0 : statistics;
      return Between(std::max(statistics, 2 * row * kFloat / gamma_bytes) + means,
                     2 * (1 + RoundUp(rows, 8)) * row + means);
    }
    default: {
      const uint64_t copies = reuses_source && elem_bytes == kFloat ? 2 : 3;
      return Between(copies * row + 2 * statistics, copies * rows * row + 2 * statistics);
    }
  }
}

WorkBytes WelfordUpdateWork(uint64_t elems, uint64_t elem_bytes, bool reuses_source) {
  const uint64_t least = (elem_bytes < kFloat ? 3 : 2 - reuses_source) * kRepeatBytes;
  return Between(least, CeilDiv(elems * kFloat, kRepeatBytes) * least);
}

WorkBytes WelfordFinalizeWork(uint64_t elems) {
  return Between(4 * kRepeatBytes, 2 * (kRepeatBytes + elems * kFloat));
}

WorkBytes BroadcastWork(uint64_t src_elems, uint64_t rows, uint64_t columns, uint64_t elem_bytes) {
  const uint64_t as_halves =
      elem_bytes == 1 ? Padded(2 * src_elems) + Padded(2 * rows * columns) : 0;
  if (src_elems == 1 || src_elems == rows * columns)
    return Exactly(as_halves ? as_halves + kBlockBytes : 0);
  elem_bytes = std::max<uint64_t>(elem_bytes, 2);
  const uint64_t row = columns * elem_bytes,
                 each = kBlockBytes + (row % kBlockBytes ? Padded(row) : 0);
  return Between(kBlockBytes / elem_bytes * each + as_halves, RoundUp(rows, 8) * each + as_halves);
}

WorkBytes PadWork(uint64_t elems) { return Between(1024, CeilDiv(elems, 16) * 1024); }

WorkBytes SelectWork(uint64_t elems) {
  const auto bytes = [](uint64_t count) {
    return std::max<uint64_t>(1024, 2 * Padded(count) + 512);
  };
  return {bytes(std::min<uint64_t>(elems, 4096)), bytes(elems)};
}

WorkBytes DropOutWork(uint64_t elems) { return Between(2 * kRepeatBytes, 2 * elems * kFloat); }

WorkBytes TopKWork(uint64_t rows, uint64_t columns, bool has_indices, bool is_small,
                   bool takes_largest) {
  const uint64_t index_bytes = has_indices ? 0 : 4;
  return Exactly(is_small ? rows * columns * (8 + index_bytes + (takes_largest ? 0 : 4)) + 64
                          : columns * (16 + index_bytes));
}

WorkBytes QuantWork(uint64_t elems) { return Between(2 * kRepeatBytes, Padded(2 * elems)); }

WorkBytes DequantWork(uint64_t rows, uint64_t columns) {
  return Between((72 + 2 * columns) * kFloat, (72 + (rows + 1) * columns) * kFloat);
}

WorkBytes AntiQuantWork(uint64_t elems, uint64_t k, uint64_t scales, bool gives_half) {
  if (gives_half) return Exactly(0);
  return scales <= 1 ? Between(1024, elems * kFloat) : Exactly((2 * scales + 64 * k) * kFloat);
}

}  // namespace ascend_sim
