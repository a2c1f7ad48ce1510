// The matrix kernel under the direct and Winograd methods.
#pragma once

#include "ops/convolution/cpu/epilogue.h"
#include "ops/convolution/cpu/lookahead.h"
#include "ops/convolution/cpu/plan.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {

constexpr int kBlockVectors = kRegisters == 32 ? 4 : 3;

// A matrix that is never laid out as one. A row is grains of words, and its grain i starts at
// data + row_offsets[row] + grain_offsets[i]. A word is a float, or a pair of bfloat16.
struct GatheredMatrix {
  const char* data;
  const int64_t *row_offsets, *grain_offsets;  // in bytes
  int64_t rows, grains;
  Grain grain;
};

struct Product {
  GatheredMatrix a;
  const float* panel;    // row-major, with a row for each word of a's rows
  int64_t width;         // of the panel and the sums: at most kBlockVectors vectors
  int64_t chain_grains;  // summed in registers before they join the total
  float* sums;           // row-major
  bool accumulate;       // adds to what `sums` holds
  // Unless null, the rows are finished as its pixels, and `sums` is left undefined.
  const Destination* destination;
  Stream next_panel, next_rows;
};

// An element's value does not depend on the number of rows.
void Multiply(const Product& product, Lookahead& lookahead);

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
