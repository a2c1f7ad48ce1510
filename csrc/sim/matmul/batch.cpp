// Where the matrices of a batch lie, in each LayoutMode.
#include "sim/matmul/plan.h"

namespace ascend_sim::matmul {
namespace {

bool IsInterleaved(LayoutMode layout) {
  return layout == LayoutMode::BSNGD || layout == LayoutMode::SBNGD;
}

}  // namespace

BatchLayout::Matrices BatchLayout::Arranged(LayoutMode layout, int64_t b, int64_t s, int64_t heads,
                                            int64_t d, Matrices dense) {
  if (layout == LayoutMode::BSNGD) return {heads * d, d, heads, s * heads * d};
  return layout == LayoutMode::SBNGD ? Matrices{b * heads * d, d} : dense;
}

BatchLayout::BatchLayout(Call& call, const Setup& setup, const Batches& batches,
                         const Product& product, const Placement& placement, bool is_packed)
    : batches_(batches), product_(product), placement_(placement) {
  const Description& type = *setup.type;
  const TCubeTiling& t = setup.tiling;
  const LayoutMode layout = type.a.layout;
  call.Require(layout != LayoutMode::NONE && layout == type.b.layout,
               "A and B need the same LayoutMode, and not NONE");
  call.RequireSupport(type.a.dtype != DType::kInt4, "a batch takes no int4b_t");
  call.Require(!product.loads_ahead, "a batch needs CFG_NORM");
  call.Require(setup.quantisation.kind == Input::kUnset, "a batch allows no quantisation");
  call.RequireRange("batchA", batches.a, 1, INT32_MAX);
  call.RequireRange("batchB", batches.b, 1, INT32_MAX);
  call.Require(Count() % batches.a == 0 && Count() % batches.b == 0, "batchA is ", batches.a,
               " and batchB ", batches.b, ". One must be a multiple of the other");

  int64_t l1_bytes = 0;
  const auto arrange = [&](const Factor& factor, uint32_t count, uint32_t stride, int64_t b,
                           int64_t s, int64_t heads, int64_t d) {
    const int64_t elem_bytes = BytesPerElement(factor.tensor.dtype);
    const int64_t rows = factor.has_k_rows ? product.k : factor.outer;
    const int64_t columns = factor.has_k_rows ? factor.outer : product.k;
    const int64_t padded = RoundUp(rows, kFractalRows) * RoundUp(columns, kBlockBytes / elem_bytes);
    l1_bytes += count * padded * elem_bytes;
    const bool is_nd = factor.source == Factor::kRows;
    const Matrices dense = is_nd ? Matrices{columns, rows * columns}
                                 : Matrices{int64_t(RoundUp(rows, kFractalRows)), padded};
    call.RequireSupport(
        is_nd || factor.source == Factor::kFractals || factor.source == Factor::kInL1,
        "the simulator lacks scalars and callbacks in a batch");
    if (IsInterleaved(layout)) {
      call.Require(is_nd, "BSNGD and SBNGD take only CubeFormat::ND");
      call.Require(b > 0 && s > 0 && heads > 0 && d > 0,
                   "the tiling has no layout. Call SetALayout and SetBLayout");
    } else {
      call.RequireSupport(
          factor.pitch == dense.pitch,
          "the vendor does not say how a batch lies when SetSingleShape narrows it");
    }
    Matrices matrices = Arranged(layout, b, s, heads, d, dense);
    if (stride) matrices = {matrices.pitch, stride};
    return matrices;
  };
  a_ = arrange(product.a, batches.a, batches.a_stride_elems, t.ALayoutInfoB, t.ALayoutInfoS,
               int64_t{t.ALayoutInfoN} * t.ALayoutInfoG, t.ALayoutInfoD);
  b_ = arrange(product.b, batches.b, batches.b_stride_elems, t.BLayoutInfoB, t.BLayoutInfoS,
               int64_t{t.BLayoutInfoN} * t.BLayoutInfoG, t.BLayoutInfoD);
  const BatchMode mode = type.constants.cfg.batchMode;
  if (l1_bytes > call.arch.l1_bytes &&
      (layout != LayoutMode::NORMAL || mode == BatchMode::BATCH_LESS_THAN_L1)) {
    call.Fail(FindingKind::kCapacity, "the batch's A and B take ", l1_bytes, " B, and L1 has ",
              call.arch.l1_bytes,
              ". Use fewer matrices, or LayoutMode::NORMAL with another BatchMode");
  }
  call.RequireSupport(layout == LayoutMode::NORMAL || t.CLayoutInfoG != 1 ||
                          std::max(t.ALayoutInfoG, t.BLayoutInfoG) == 1,
                      "the simulator lacks a C that is summed over G");

  const int64_t heads = int64_t{t.CLayoutInfoN} * t.CLayoutInfoG;
  c_ = {placement.output.pitch, placement.Elems(product, {})};
  if (IsInterleaved(type.c.layout) && !is_packed) {
    call.Require(placement.output.layout == AscendC::CO2Layout::ROW_MAJOR,
                 "BSNGD and SBNGD take only CubeFormat::ND");
    call.Require(t.CLayoutInfoB > 0 && heads > 0 && t.CLayoutInfoS2 > 0,
                 "the tiling has no layout of C. Call SetCLayout");
    c_ = Arranged(type.c.layout, t.CLayoutInfoB, t.CLayoutInfoS1, heads, t.CLayoutInfoS2, c_);
  } else {
    call.RequireSupport(is_packed || (t.N == t.singleCoreN && setup.c_columns == 0),
                        "the vendor does not say how a batch lies when SetSingleShape narrows it");
  }
  bias_stride_ = type.constants.cfg.isBiasBatch ? product.b.outer : 0;
}

Product BatchLayout::ProductAt(int64_t index) const {
  Product product = product_;
  product.a.pitch = a_.pitch;
  product.b.pitch = b_.pitch;
  // The side with fewer matrices repeats each.
  product.a.tensor = Advanced(product.a.tensor, a_.OffsetOf(index / (Count() / batches_.a)));
  product.b.tensor = Advanced(product.b.tensor, b_.OffsetOf(index / (Count() / batches_.b)));
  if (product.bias) product.bias = Advanced(*product.bias, index * bias_stride_);
  product.pass += index;
  return product;
}

Placement BatchLayout::PlacementAt(int64_t index) const {
  Placement placement = placement_;
  placement.output.pitch = c_.pitch;
  placement.output.tensor = Advanced(placement.output.tensor, c_.OffsetOf(index));
  return placement;
}

}  // namespace ascend_sim::matmul
