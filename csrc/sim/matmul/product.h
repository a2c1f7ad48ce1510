// What a cube core is asked to do, with every layout already turned into pitches.
#pragma once

#include <algorithm>
#include <optional>

#include "sim/core/call.h"
#include "sim/include/ascendc/fixpipe.h"
#include "sim/include/ascendc/matmul/object.h"
#include "sim/math/convert.h"

namespace ascend_sim::matmul {

// A or B. Its outer axis is M or N.
struct Factor {
  enum Source { kRows, kFractals, kInL1, kConstant, kCallback };
  Source source;
  TensorRef tensor;
  bool has_k_rows;  // it is stored as [K, outer], and is transposed on its way to L0
  int64_t pitch;    // the elements of a row, or the rows of a strip of fractals
  int64_t outer, base;
  int64_t outer_step, k_step;  // the base blocks that one copy takes to L1
  int64_t depth;               // the base blocks that L1 has room for
  uint64_t constant_bits = 0;
  CopyIn callback = nullptr;

  int64_t Tiles() const { return CeilDiv(outer, base); }
  int64_t ExtentOf(int64_t tile) const { return std::min(base, outer - tile * base); }
};

// A base block of C, and the steps along K that are summed into it.
struct Tile {
  int64_t row, column;
  int64_t first_step, end_step;
};

struct Product {
  Factor a, b;
  int64_t k, base_k;
  std::optional<TensorRef> bias;
  int l0_slots, l0c_slots;
  bool has_scales;      // a vector of them, which needs room in L1
  bool loads_ahead;     // MDL
  bool uses_unit_flag;  // where a tile is stored as soon as it is summed
  uint64_t user_tiling, user_data;
  const void* owner;  // the object
  uint64_t pass;      // L1 holds nothing of another pass that this one may use
  Site site = Site();

  int64_t Steps() const { return CeilDiv(k, base_k); }
};

// Where C goes, and how.
struct Output {
  TensorRef tensor;
  AscendC::CO2Layout layout;
  int64_t pitch;  // the elements of a row or a column, or the rows of a strip
  uint8_t atomic;
  QuantMode_t quantisation;
  uint64_t scale;
  std::optional<TensorRef> scales;
  bool rectifies, splits_channels;

  int64_t StripColumns() const {
    return splits_channels ? 8 : BytesPerElement(tensor.dtype) == 1 ? 32 : 16;
  }
  // The same, from this element of C on.
  Output From(int64_t row, int64_t column) const {
    using AscendC::CO2Layout;
    Output rest = *this;
    rest.tensor = Advanced(tensor, layout == CO2Layout::ROW_MAJOR ? row * pitch + column
                                   : layout == CO2Layout::NZ ? column * pitch + row * StripColumns()
                                                             : column * pitch + row);
    return rest;
  }
};

}  // namespace ascend_sim::matmul
