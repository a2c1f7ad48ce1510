// The temporary buffers that the vendor's calls need on dav-2201. The host's functions give these
// sizes, and the calls hold a kernel to them.
#pragma once

#include <string_view>

#include "sim/advanced/vector_unit.h"
#include "sim/include/ascendc/advanced/norm.h"

namespace ascend_sim {

constexpr uint64_t kLongestDeepNormRow = 2040;

// The shapes for which a norm or a SoftMax takes isBasicBlock.
constexpr bool SuitsBasicBlocks(uint64_t rows, uint64_t columns) {
  return rows % 8 == 0 && columns % 64 == 0 && columns < 2048;
}

WorkBytes ReduceWork(std::string_view name, bool is_along_rows, bool reuses_source, uint64_t rows,
                     uint64_t columns, uint64_t elem_bytes);
WorkBytes SumWork(uint64_t n, uint64_t elem_bytes, bool takes_mean, uint64_t sum_bytes);
WorkBytes CumSumWork(uint64_t rows, uint64_t columns, uint64_t elem_bytes, bool is_along_rows);
// `width` includes a row's padding, and all the channels of a group.
WorkBytes NormWork(NormKind kind, uint64_t rows, uint64_t width, uint64_t elem_bytes,
                   uint64_t gamma_bytes, bool reuses_source);
WorkBytes WelfordUpdateWork(uint64_t elems, uint64_t elem_bytes, bool reuses_source);
WorkBytes WelfordFinalizeWork(uint64_t elems);
WorkBytes BroadcastWork(uint64_t src_elems, uint64_t rows, uint64_t columns, uint64_t elem_bytes);
WorkBytes PadWork(uint64_t elems);
WorkBytes SelectWork(uint64_t elems);
WorkBytes DropOutWork(uint64_t elems);
WorkBytes TopKWork(uint64_t rows, uint64_t columns, bool has_indices, bool is_small,
                   bool takes_largest);
WorkBytes QuantWork(uint64_t elems);
WorkBytes DequantWork(uint64_t rows, uint64_t columns);
WorkBytes AntiQuantWork(uint64_t elems, uint64_t k, uint64_t scales, bool gives_half);

}  // namespace ascend_sim
