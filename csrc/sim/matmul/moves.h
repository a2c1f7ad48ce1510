// The copies that take a Matmul's operands to the cube and its tiles away. None synchronises.
#pragma once

#include "sim/matmul/product.h"

namespace ascend_sim::matmul {

// A rectangle of a factor, in elements.
struct Window {
  int64_t first_outer, outer, first_k, k;
};

// A window in L1, as strips one block wide.
struct Panel {
  TensorRef tensor;
  int64_t strip_rows;
  int64_t first_outer, first_k;
};

// What a factor's outer and K extents are rounded up to on the chip. Types of up to 8 bits are
// transposed in squares one block wide.
int64_t OuterUnit(const Factor& factor);
int64_t KUnit(const Factor& factor);
uint64_t PaddedBytes(const Factor& factor, int64_t outer, int64_t k);

Panel CopyToL1(const TensorRef& to, const Product& product, const Factor& factor, Window window);
// `count` elements in a row, which may be of 8 bytes. Nothing beyond them is read.
void CopyRowToL1(TensorRef to, TensorRef from, int64_t count, Site site);
void LoadToL0(const TensorRef& to, const Factor& factor, const Panel& panel, Window window,
              Site site);
void LoadBias(const TensorRef& to, const TensorRef& from, int64_t count, Site site);
// `scales` are in L1.
void StoreTile(const Output& output, const TensorRef& sums, int64_t m, int64_t n,
               int64_t strip_rows, const TensorRef* scales, uint8_t unit_flag, Site site);

}  // namespace ascend_sim::matmul
