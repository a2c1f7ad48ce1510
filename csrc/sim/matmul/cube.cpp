#include "sim/matmul/cube.h"

#include "sim/include/ascendc/cube.h"

namespace ascend_sim::matmul {
namespace {

using AscendC::TPosition;

enum Part { kSideA, kSideB, kBiasPart, kScalesPart, kEnd };  // in their order in L1

constexpr uint64_t kSumBytes = 4;
// The cube orders an Mmad after an earlier one only if that had so many fractals.
constexpr uint64_t kOrderedFractals = 10;
constexpr uint8_t kUnitFlagKeeps = 2, kUnitFlagFlips = 3;

const Factor& FactorOf(const Product& product, int side) {
  return side == kSideA ? product.a : product.b;
}
int64_t IndexOf(const Tile& tile, int side) { return side == kSideA ? tile.row : tile.column; }

TensorRef At(Buffer buffer, DType dtype, uint64_t address) {
  return {buffer, dtype, false, address, address};
}

DType SumType(const Product& product) {
  return IsFloat(product.a.tensor.dtype) ? DType::kFloat : DType::kInt32;
}

int64_t PaddedExtent(const Factor& factor, int64_t tile) {
  return RoundUp(factor.ExtentOf(tile), OuterUnit(factor));
}

void Grow(QueueBuffer& region, TPosition position, uint64_t bytes, Site site) {
  if (bytes <= region.bytes) return;
  const QueueBuffer more = ReserveBuffer(nullptr, position, bytes - region.bytes, site);
  if (region.bytes == 0) region.address = more.address;
  if (more.address != region.address + region.bytes)
    region.address = ReserveBuffer(nullptr, position, bytes, site).address;
  region.bytes = bytes;
}

}  // namespace

Cube::Layout Cube::LayoutFor(const Product& product, bool needs_l0c) {
  const ascend_ops::Architecture& arch = current_core->execution->settings().chip->arch;
  Layout layout;
  uint64_t l0_slots = product.l0_slots;
  for (const int side : {kSideA, kSideB}) {
    const Factor& factor = FactorOf(product, side);
    layout.l0[side].bytes = PaddedBytes(factor, factor.base, product.base_k);
    if (2 * layout.l0[side].bytes > arch.l0a_bytes) l0_slots = 1;
    if (factor.source == Factor::kInL1) continue;
    const uint64_t slots = factor.depth / (factor.outer_step * factor.k_step);
    layout.l1[side] = {
        PaddedBytes(factor, factor.outer_step * factor.base, factor.k_step * product.base_k),
        product.loads_ahead ? std::min<uint64_t>(slots, 2) : slots};
  }
  layout.l0[kSideA].count = layout.l0[kSideB].count = l0_slots;
  if (product.bias) {
    layout.bias_bytes =
        RoundUp(product.b.base * BytesPerElement(product.bias->dtype), 2 * kBlockBytes);
  }
  if (product.has_scales) layout.scales_bytes = product.b.base * sizeof(uint64_t);
  // The tiling has been checked. What our own padding adds to it costs slots, and is no fault.
  auto& [a, b] = layout.l1;
  while (a.Total() + b.Total() + layout.bias_bytes + layout.scales_bytes > arch.l1_bytes &&
         std::max(a.count, b.count) > 1) {
    --(a.count > b.count ? a : b).count;
  }
  if (!needs_l0c) return layout;
  const uint64_t bytes = RoundUp(product.a.base, OuterUnit(product.a)) *
                         RoundUp(product.b.base, OuterUnit(product.b)) * kSumBytes;
  layout.l0c = {bytes, std::clamp<uint64_t>(arch.l0c_bytes / bytes, 1, product.l0c_slots)};
  return layout;
}

void Cube::Arrange(const Product& product, bool needs_l0c) {
  Layout layout = LayoutFor(product, needs_l0c);
  if (!needs_l0c) layout.l0c = layout_.l0c;
  if (layout.Fields() == layout_.Fields()) return;
  Drain(product.site);
  if (!(layout.l0c == layout_.l0c)) l0c_slots_ = {};
  layout_ = layout;
  for (const int side : {kSideA, kSideB}) l1_slots_[side].assign(layout.l1[side].count, {});
  Grow(l1_, TPosition::A1, L1Address(kEnd) - l1_.address, product.site);
  Grow(l0c_, TPosition::CO1, layout.l0c.Total(), product.site);
}

uint64_t Cube::L1Address(int part) const {
  const uint64_t bytes[] = {layout_.l1[kSideA].Total(), layout_.l1[kSideB].Total(),
                            layout_.bias_bytes, layout_.scales_bytes};
  uint64_t address = l1_.address;
  for (int i = 0; i < part; ++i) address += bytes[i];
  return address;
}

Cube::L1Slot& Cube::Fetch(const Product& product, int side, const Tile& tile, int64_t step) {
  const Factor& factor = FactorOf(product, side);
  const int64_t outer = factor.outer_step * factor.base, k = factor.k_step * product.base_k;
  const int64_t first_outer = IndexOf(tile, side) / factor.outer_step * outer;
  const int64_t first_k = step / factor.k_step * k;
  const std::array<uint64_t, 3> content = {product.pass, uint64_t(first_outer), uint64_t(first_k)};
  std::vector<L1Slot>& slots = l1_slots_[side];
  auto slot = std::find_if(slots.begin(), slots.end(),
                           [&](const L1Slot& each) { return each.content == content; });
  if (slot == slots.end()) {
    slot = std::min_element(slots.begin(), slots.end(), [](const L1Slot& x, const L1Slot& y) {
      return x.last_use < y.last_use;
    });
    emptied_.Await(slot->emptied, product.site);
    const uint64_t address = L1Address(side) + (slot - slots.begin()) * layout_.l1[side].bytes;
    slot->content = content;
    slot->panel = CopyToL1(At(Buffer::L1, factor.tensor.dtype, address), product, factor,
                           {first_outer, std::min(outer, factor.outer - first_outer), first_k,
                            std::min(k, product.k - first_k)});
    slot->filled = filled_.Mark(product.site);
  }
  slot->last_use = ++uses_;
  return *slot;
}

// As one slot comes into use, the copy into the other starts.
void Cube::FetchAhead(const Product& product, int side, const Tile& tile, int64_t step,
                      const Tile* next) {
  const int64_t k_step = FactorOf(product, side).k_step;
  if (!product.loads_ahead || l1_slots_[side].size() < 2 || step % k_step != 0) return;
  if (step + k_step < tile.end_step) {
    Fetch(product, side, tile, step + k_step);
  } else if (next) {
    Fetch(product, side, *next, next->first_step);
  }
}

TensorRef Cube::LastSums(const Product& product) const {
  if (l0c_slots_[l0c_slot_].owner != product.owner) {
    Call("Matmul", product.site)
        .Fail(FindingKind::kBadParameter,
              "L0C does not hold this object's sums: it has made none, or another object or vector "
              "core has used L0C since. Finish with one tile before the next Iterate");
  }
  return At(Buffer::L0C, SumType(product), l0c_.address + l0c_slot_ * layout_.l0c.bytes);
}

TensorRef Cube::TakeL0c(const Product& product, const Tile& tile, bool accumulates,
                        bool uses_flags) {
  if (!accumulates) l0c_slot_ = (l0c_slot_ + 1) % layout_.l0c.count;
  L0cSlot& slot = l0c_slots_[l0c_slot_];
  if (!uses_flags || !slot.has_unit_flags) stored_.Await(slot.stored, product.site);
  const int64_t rows = PaddedExtent(product.a, tile.row);
  const int64_t columns = PaddedExtent(product.b, tile.column);
  if (!accumulates) slot = {product.owner, rows, columns, slot.stored};
  slot.has_unit_flags = uses_flags;
  const TensorRef sums = LastSums(product);
  Call("Matmul", product.site)
      .Require(slot.strip_rows == rows && columns <= slot.columns,
               "enPartialSum adds to a tile of another shape");
  return sums;
}

void Cube::Sum(const Product& product, const Tile& tile, const Tile* next, const TensorRef& sums,
               bool accumulates, bool uses_flags) {
  const Site site = product.site;
  const int64_t n = product.b.ExtentOf(tile.column);
  const TensorRef table = At(Buffer::BIAS, sums.dtype, 0);
  const bool has_bias = product.bias && !accumulates;
  if (has_bias) {
    const TensorRef row = At(Buffer::L1, product.bias->dtype, L1Address(kBiasPart));
    emptied_.Await(bias_emptied_, site);
    CopyRowToL1(row, Advanced(*product.bias, tile.column * product.b.base), n, site);
    filled_.Pass(site);
    multiplied_.Await(bias_multiplied_, site);
    LoadBias(table, row, n, site);
    bias_emptied_ = emptied_.Mark(site);
  }

  MmadFields mmad;
  // Whole fractals: the rest is never stored, and m = 1 would mean another layout.
  mmad.m = PaddedExtent(product.a, tile.row);
  mmad.n = PaddedExtent(product.b, tile.column);
  mmad.kDirectionAlign = product.a.has_k_rows;
  for (int64_t step = tile.first_step; step < tile.end_step; ++step) {
    const int64_t first_k = step * product.base_k;
    mmad.k = std::min(product.base_k, product.k - first_k);
    const bool is_first = step == tile.first_step, is_last = step + 1 == tile.end_step;
    L1Slot* slots[2] = {};
    for (const int side : {kSideA, kSideB}) {
      if (!l1_slots_[side].empty()) slots[side] = &Fetch(product, side, tile, step);
    }
    for (const int side : {kSideA, kSideB}) FetchAhead(product, side, tile, step, next);

    const uint64_t l0_slot = steps_++ % layout_.l0[kSideA].count;
    multiplied_.Await(l0_multiplied_[l0_slot], site);
    TensorRef l0[2];
    bool leaves_a_slot = is_last;
    for (const int side : {kSideA, kSideB}) {
      const Factor& factor = FactorOf(product, side);
      const int64_t index = IndexOf(tile, side);
      if (slots[side]) filled_.Await(slots[side]->filled, site);
      l0[side] = At(side == kSideA ? Buffer::L0A : Buffer::L0B, factor.tensor.dtype,
                    l0_slot * layout_.l0[side].bytes);
      LoadToL0(l0[side], factor,
               slots[side] ? slots[side]->panel : Panel{factor.tensor, factor.pitch, 0, 0},
               {index * factor.base, factor.ExtentOf(index), first_k, mmad.k}, site);
      leaves_a_slot |= slots[side] && (step + 1) % factor.k_step == 0;
    }
    if (leaves_a_slot) {
      const uint64_t ticket = emptied_.Mark(site);
      for (L1Slot* slot : slots) {
        if (slot) slot->emptied = ticket;
      }
    }

    Fence(Event::MTE1_M, site);
    const bool starts_at_bias = has_bias && is_first;
    mmad.cmatrixInitVal = is_first && !accumulates && !has_bias;
    mmad.unitFlag = !uses_flags ? 0 : is_last ? kUnitFlagFlips : kUnitFlagKeeps;
    MultiplyMatrices(sums, l0[kSideA], l0[kSideB], starts_at_bias ? &table : nullptr, mmad,
                     MmadForm::kWithoutGemv, site);
    if (mmad.m / kFractalRows * (mmad.n / kFractalRows) < kOrderedFractals) Barrier(PIPE_M, site);
    l0_multiplied_[l0_slot] = multiplied_.Mark(site);
    if (starts_at_bias) bias_multiplied_ = l0_multiplied_[l0_slot];
  }
}

void Cube::Multiply(const Product& product, const Tile& tile, bool accumulates,
                    const TensorRef* own_l0c) {
  Arrange(product, !own_l0c);
  Sum(product, tile, nullptr, own_l0c ? *own_l0c : TakeL0c(product, tile, accumulates, false),
      accumulates, false);
}

void Cube::Store(const Product& product, const Tile& tile, const Output& output) {
  const Site site = product.site;
  Arrange(product, true);
  const TensorRef sums = LastSums(product);
  L0cSlot& slot = l0c_slots_[l0c_slot_];
  const int64_t n = product.b.ExtentOf(tile.column);
  std::optional<TensorRef> scales;
  if (output.scales) scales = Advanced(*output.scales, tile.column * product.b.base);
  const bool copies_scales = scales && scales->buffer == Buffer::GM;
  if (copies_scales) {
    const TensorRef row = At(Buffer::L1, scales->dtype, L1Address(kScalesPart));
    scaled_.Await(scales_stored_, site);
    Barrier(PIPE_MTE2, site);
    CopyRowToL1(row, *scales, n, site);
    scales = row;
  }
  if (scales) Fence(Event::MTE2_FIX, site);
  if (!slot.has_unit_flags) Fence(Event::M_FIX, site);
  StoreTile(output, sums, product.a.ExtentOf(tile.row), n, slot.strip_rows,
            scales ? &*scales : nullptr, slot.has_unit_flags ? kUnitFlagFlips : 0, site);
  slot.stored = stored_.Mark(site);
  if (copies_scales) scales_stored_ = scaled_.Mark(site);
}

void Cube::Produce(const Product& product, const Tile& tile, const Tile* next,
                   const Output& output) {
  Arrange(product, true);
  // Fixpipe must clear every flag that Mmad sets, and so take every fractal.
  const auto is_whole = [](const Factor& factor, int64_t index) {
    return PaddedExtent(factor, index) - factor.ExtentOf(index) < int64_t{kFractalRows};
  };
  const bool uses_flags = product.uses_unit_flag && !output.splits_channels &&
                          is_whole(product.a, tile.row) && is_whole(product.b, tile.column);
  Sum(product, tile, next, TakeL0c(product, tile, false, uses_flags), false, uses_flags);
  Store(product, tile, output);
}

TensorRef Cube::PlaceInL1(int sub_block, TensorRef tensor, bool is_written, Site site) {
  QueueBuffer& place = places_[{sub_block, tensor.begin}];
  Call("Matmul", site)
      .RequireSupport(tensor.end != kNoEnd && (is_written || place.bytes > 0),
                      "a vector core's tensor in L1 must be filled by DataCopy from GM, after "
                      "REGIST_MATMUL_OBJ");
  if (is_written) Grow(place, TPosition::A1, tensor.end - tensor.begin, site);
  return {Buffer::L1,    tensor.dtype,
          false,         place.address + tensor.address - tensor.begin,
          place.address, uint64_t{place.address} + place.bytes};
}

void Cube::CopyBetweenProducts(const std::function<void()>& copy, Site site) {
  emptied_.Drain(site);
  Barrier(PIPE_MTE2, site);
  copy();
  filled_.Pass(site);
}

void Cube::Drain(Site site) {
  for (Relay* relay : {&filled_, &emptied_, &multiplied_, &stored_, &scaled_}) relay->Drain(site);
}

}  // namespace ascend_sim::matmul
