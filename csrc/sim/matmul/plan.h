// Checks an object's settings against the vendor's rules, and turns them into products and outputs.
#pragma once

#include "sim/matmul/product.h"

namespace ascend_sim::matmul {

void CheckTypes(Call& call, const Description& type);
void CheckTiling(Call& call, const Description& type, const TCubeTiling& tiling);

// The tiles of one pass, in their order.
class Walk {
 public:
  explicit Walk(const Setup& setup);

  int64_t Size() const { return rows_ * columns_ * parts_; }
  Tile At(int64_t index) const;
  // The first index from this one on whose tile the policy keeps, or Size().
  int64_t Next(int64_t index) const;
  // Whether the order is the plain one that the vendor documents.
  bool IsDocumented() const;

 private:
  int64_t rows_, columns_, steps_, parts_;
  bool is_by_rows_;
  int64_t group_;  // how many tiles of the slow axis are done together, as L1 holds them together
  Policy policy_;
};

Product ProductOf(Call& call, const Setup& setup, const void* owner, uint64_t pass);

// Where each tile of C goes.
class Placement {
 public:
  // In UB, C is the core's own part. In GM it lies within the whole.
  Placement(Call& call, const Setup& setup, const Destination& to, bool is_local);

  Output Of(const Product& product, const Tile& tile) const;
  // The elements that all of C spans, or one tile if tiles are stored on their own.
  int64_t Elems(const Product& product, const Tile& tile) const;
  bool is_sequential() const { return is_sequential_; }

  Output output = {};

 private:
  int64_t PitchFor(int64_t m, int64_t n) const;

  bool is_sequential_, aligns_rows_;
};

// The matrices of IterateBatch, counted from those that were set.
class BatchLayout {
 public:
  BatchLayout(Call& call, const Setup& setup, const Batches& batches, const Product& product,
              const Placement& placement, bool is_packed);

  int64_t Count() const { return std::max(batches_.a, batches_.b); }
  Product ProductAt(int64_t index) const;
  Placement PlacementAt(int64_t index) const;
  int64_t OffsetOfC(int64_t index) const { return c_.OffsetOf(index); }
  bool IsDense() const { return c_.stride >= product_.a.outer * c_.pitch; }

 private:
  struct Matrices {
    int64_t pitch, stride;
    int64_t per_group = INT64_MAX, group_stride = 0;  // BSNGD's B

    int64_t OffsetOf(int64_t index) const {
      return index / per_group * group_stride + index % per_group * stride;
    }
  };
  static Matrices Arranged(LayoutMode layout, int64_t b, int64_t s, int64_t heads, int64_t d,
                           Matrices dense);

  Batches batches_;
  Product product_;
  Placement placement_;
  Matrices a_, b_, c_;
  int64_t bias_stride_;
};

}  // namespace ascend_sim::matmul
