#include "sim/api/vector_operand.h"

#include <algorithm>

#include "sim/api/mask_warnings.h"

namespace ascend_sim {
namespace {

constexpr uint64_t kWordBits = 64;

std::array<uint64_t, 2> LeadingBits(uint64_t count) {
  const auto word = [](uint64_t bits) {
    return bits >= kWordBits ? ~uint64_t{0} : (uint64_t{1} << bits) - 1;
  };
  return {word(count), word(count > kWordBits ? count - kWordBits : 0)};
}

std::vector<Span> ActiveLanes(const std::array<uint64_t, 2>& mask, uint64_t lane_count) {
  std::vector<Span> runs;
  for (uint64_t lane = 0; lane < lane_count; ++lane) {
    if (!(mask[lane / kWordBits] >> lane % kWordBits & 1)) continue;
    if (runs.empty() || runs.back().end != lane) runs.push_back({lane, lane});
    ++runs.back().end;
  }
  return runs;
}

std::vector<Pass> CountedPasses(uint64_t count, uint64_t lane_count) {
  std::vector<Pass> passes;
  const uint64_t full = count / lane_count, tail = count % lane_count;
  if (full > 0) passes.push_back({0, full, {{0, lane_count}}});
  if (tail > 0) passes.push_back({full, 1, {{0, tail}}});
  return passes;
}

std::vector<Pass> Passes(Call& call, const Lanes& lanes, uint64_t lane_count) {
  Registers& registers = call.core.registers;
  const auto before = registers.mask;
  if (lanes.is_count_form && (lanes.sets_mask || call.Is3510())) {
    call.RequireRange("count", lanes.count, 0, INT32_MAX);
    // There the count form leaves the mask register alone.
    if (call.Is3510()) return CountedPasses(lanes.count, lane_count);
    registers.mask = Registers().mask;
    NoteMaskOfCall(call, before, lane_count);
    registers.mask_counts = false;
    return CountedPasses(lanes.count, lane_count);
  }
  const Mask& mask = lanes.mask;
  WarnOfLeftoverMask(call, lanes, lane_count);
  if (lanes.sets_mask && mask.bits) {
    // For wider types the vendor reads one word.
    registers.mask = {mask.bits[0], lane_count > kWordBits ? mask.bits[1] : 0};
    call.Require(
        registers.mask_counts || lane_count >= kWordBits || mask.bits[0] >> lane_count == 0,
        "mask has bits beyond the ", lane_count, " lanes of a repeat");
  } else if (lanes.sets_mask && registers.mask_counts) {
    registers.mask = {mask.leading, 0};
  } else if (lanes.sets_mask) {
    call.RequireRange("mask", mask.leading, 0, lane_count);
    registers.mask = LeadingBits(mask.leading);
  }
  if (lanes.sets_mask) NoteMaskOfCall(call, before, lane_count);
  if (registers.mask_counts) {
    call.RequireRange("the mask's count", registers.mask[0], 0, INT32_MAX);
    return CountedPasses(registers.mask[0], lane_count);
  }
  Pass pass{0, lanes.repeats, ActiveLanes(registers.mask, lane_count)};
  if (pass.repeats == 0 || pass.lanes.empty()) return {};
  return {std::move(pass)};
}

}  // namespace

void SetMaskRegister(Mask mask, bool is_count, Site site) {
  Call call("SetVectorMask", site);
  auto& bits = call.core.registers.mask;
  if (mask.bits) {
    bits = {mask.bits[0], mask.bits[1]};
  } else {
    call.RequireRange("len", mask.leading, 0, is_count ? INT32_MAX : 2 * kWordBits);
    bits = is_count ? std::array<uint64_t, 2>{mask.leading, 0} : LeadingBits(mask.leading);
  }
  call.core.registers.mask_setter = MaskSetter{"SetVectorMask", site, true};
  if (bits == Registers().mask) call.core.registers.mask_setter.reset();
  call.Issue(InstructionKind::kSetRegister, PIPE_S);
}

void SetMaskMode(bool counts, Site site) {
  Registers& registers = SetRegisters(counts ? "SetMaskCount" : "SetMaskNorm", site);
  registers.mask_counts = counts;
  registers.counter_mode_site = site;
}

uint64_t Pass::LanesPerRepeat() const {
  uint64_t count = 0;
  for (const Span& run : lanes) count += run.end - run.begin;
  return count;
}

void SkipEmptyCall(Call& call) {
  call.Require(!call.Is3510() || !call.settings.strict,
               "the count, repeatTime or mask is 0, which on ", call.arch.name,
               " may still write dst. Skip the call");
}

std::vector<Pass> ResolvePasses(Call& call, const Lanes& lanes, uint64_t widest_elem_bytes) {
  std::vector<Pass> passes = Passes(call, lanes, kRepeatBytes / widest_elem_bytes);
  if (passes.empty()) SkipEmptyCall(call);
  for (const Pass& pass : passes) {
    call.instruction.vector.repeats += pass.repeats;
    call.instruction.vector.elems += pass.repeats * pass.LanesPerRepeat();
  }
  return passes;
}

VectorOperand::VectorOperand(Call& call, Argument argument, int slot, const Pass& pass,
                             VectorStride stride)
    : name_(argument.name),
      elem_bytes_(BytesPerElement(argument.tensor.dtype)),
      repeats_(pass.repeats),
      repeat_bytes_(stride.repeat * kBlockBytes) {
  for (const Span& run : pass.lanes) {
    for (uint64_t byte = run.begin * elem_bytes_, end = run.end * elem_bytes_; byte < end;) {
      const uint64_t block = byte / kBlockBytes;
      const uint64_t length = std::min(end, (block + 1) * kBlockBytes) - byte;
      const uint64_t begin = block * stride.block * kBlockBytes + byte % kBlockBytes;
      call.Require(slot != 0 || stride.block != 0 || block == 0, "dst's block stride is 0");
      if (pieces_.empty() || pieces_.back().end != begin) pieces_.push_back({begin, begin});
      pieces_.back().end += length;
      byte += length;
    }
  }
  const uint64_t skipped = pass.first_repeat * repeat_bytes_;
  for (const Span& piece : pieces_) {
    const Region region{skipped + piece.begin, piece.end - piece.begin, {repeats_, repeat_bytes_}};
    memory_ = (slot == 0 ? call.Write(argument, region) : call.Read(argument, region)) + skipped;
  }
  address_ = argument.tensor.address + skipped;
}

template <typename Visitor>
void VectorOperand::ForEachPiece(uint64_t first_repeat, uint64_t repeats, Visitor visit) const {
  for (uint64_t repeat = first_repeat; repeat < first_repeat + repeats; ++repeat) {
    for (const Span& piece : pieces_)
      visit(repeat * repeat_bytes_ + piece.begin, piece.end - piece.begin);
  }
}

Memory VectorOperand::Load(uint64_t first_repeat, uint64_t repeats, Memory scratch) const {
  const Span first = pieces_.front();
  if (pieces_.size() == 1 && (repeats == 1 || first.end - first.begin == repeat_bytes_)) {
    return memory_ + (first_repeat * repeat_bytes_ + first.begin);
  }
  MoveWithShadow(scratch, memory_, [&](uint8_t* to, const uint8_t* from) {
    ForEachPiece(first_repeat, repeats, [&](uint64_t offset, uint64_t bytes) {
      std::memcpy(to, from + offset, bytes);
      to += bytes;
    });
  });
  return scratch;
}

void VectorOperand::Store(uint64_t first_repeat, uint64_t repeats, Memory elements) const {
  MoveWithShadow(memory_, elements, [&](uint8_t* to, const uint8_t* from) {
    ForEachPiece(first_repeat, repeats, [&](uint64_t offset, uint64_t bytes) {
      std::memmove(to + offset, from, bytes);
      from += bytes;
    });
  });
}

Span VectorOperand::Bounds() const {
  Span bounds{kNoEnd, 0};
  for (const Span& piece : pieces_) bounds.Include(piece);
  return {address_ + bounds.begin, address_ + (repeats_ - 1) * repeat_bytes_ + bounds.end};
}

bool VectorOperand::HasPiecesOf(const VectorOperand& other) const {
  return std::equal(pieces_.begin(), pieces_.end(), other.pieces_.begin(), other.pieces_.end(),
                    [](Span a, Span b) { return a.begin == b.begin && a.end == b.end; });
}

bool VectorOperand::Crosses(const VectorOperand& source) const {
  const Span own = Bounds(), other = source.Bounds();
  if (!own.Overlaps(other)) return false;
  const uint64_t one_repeat_bytes = own.end - own.begin - (repeats_ - 1) * repeat_bytes_;
  const bool repeats_match =
      repeats_ == 1 || (repeat_bytes_ == source.repeat_bytes_ && one_repeat_bytes <= repeat_bytes_);
  return !(address_ == source.address_ && repeats_match && HasPiecesOf(source));
}

void VectorOperand::CheckOverlap(Call& call, const VectorOperand& source, bool may_accumulate,
                                 bool is_cast) const {
  // For each byte of dst's bounds, the first and the latest repeat that wrote it, counted from 1.
  struct Writers {
    uint32_t first = 0, latest = 0;
  };
  const Span bounds = Bounds();
  const uint64_t unit = std::min(elem_bytes_, source.elem_bytes_);
  std::vector<Writers> writers((bounds.end - bounds.begin) / unit);
  const bool has_same_pieces = HasPiecesOf(source);
  for (uint32_t repeat = 0; repeat < repeats_; ++repeat) {
    ForEachPiece(repeat, 1, [&](uint64_t offset, uint64_t bytes) {
      Writers* cell = &writers[(address_ + offset - bounds.begin) / unit];
      for (uint64_t i = 0; i < bytes / unit; ++i)
        cell[i] = {cell[i].first ? cell[i].first : repeat + 1, repeat + 1};
    });
    const bool starts_together =
        address_ + repeat * repeat_bytes_ == source.address_ + repeat * source.repeat_bytes_;
    const bool may_share = starts_together && (has_same_pieces || is_cast);
    source.ForEachPiece(repeat, 1, [&](uint64_t offset, uint64_t bytes) {
      const uint64_t end = std::min(source.address_ + offset + bytes, bounds.end);
      for (uint64_t at = std::max(source.address_ + offset, bounds.begin); at < end; at += unit) {
        const Writers cell = writers[(at - bounds.begin) / unit];
        if (cell.first == 0) continue;
        call.Require(cell.first > repeat || may_accumulate, "repeat ", repeat, " of ", source.name_,
                     " reads byte ", at, " of UB, which repeat ", cell.first - 1,
                     " of dst writes. Repeats overlap in time: use a separate dst");
        call.Require(cell.latest <= repeat || may_share, "in repeat ", repeat, " dst and ",
                     source.name_, " overlap in part, at byte ", at,
                     " of UB. They must be the same or apart");
      }
    });
  }
}

}  // namespace ascend_sim
