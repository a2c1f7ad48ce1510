#include "sim/include/ascendc/reduce.h"

#include <cmath>

#include "sim/api/vector_operand.h"
#include "sim/math/convert.h"

namespace ascend_sim {
namespace {

using AscendC::ReduceOrder;
using AscendC::ReduceType;

// How the repeats of one reduction are joined, which decides the rounding of a sum.
enum class Joining { kTree, kInOrder, kLaneByLane };

// One lane, or the result of several.
struct Partial {
  float value = 0;
  uint32_t index = 0;
  bool is_active = false;
  bool is_initialized = true;
};

class Reducer {
 public:
  Reducer(Call& call, const Reduction& op)
      : call_(call), op_(op), elem_bytes_(BytesPerElement(op.src.dtype)) {
    call.RequireDType(op.dst.dtype, {DType::kHalf, DType::kFloat});
    call.RequireDType(op.src.dtype, {op.dst.dtype});
    call.RequirePlace({"src", op.src}, {Buffer::UB});
    call.RequireBuffer({"dst", op.dst}, {Buffer::UB});
  }

  uint64_t lanes() const { return kRepeatBytes / elem_bytes_; }

  uint64_t ResultBytes() const {
    if (op_.type == ReduceType::SUM || op_.order == ReduceOrder::ORDER_ONLY_VALUE)
      return elem_bytes_;
    return op_.order == ReduceOrder::ORDER_ONLY_INDEX ? sizeof(uint32_t) : 2 * elem_bytes_;
  }

  // Names the source, and returns every lane of every repeat.
  std::vector<Partial> Read(const std::vector<Pass>& passes, VectorStride stride) const {
    std::vector<Partial> all;
    Memory space = call_.Scratch(0, kRepeatBytes);
    if (!call_.settings.compute) space.shadow = nullptr;
    for (const Pass& pass : passes) {
      const VectorOperand source(call_, {"src", op_.src}, 1, pass, stride);
      all.resize((pass.first_repeat + pass.repeats) * lanes());
      for (uint64_t repeat = 0; repeat < pass.repeats; ++repeat) {
        Memory next = source.Load(repeat, 1, space);
        const uint64_t first = (pass.first_repeat + repeat) * lanes();
        for (const Span& run : pass.lanes) {
          for (uint64_t at = first + run.begin; at < first + run.end; ++at) {
            all[at] = {0, static_cast<uint32_t>(at), true,
                       !next.shadow || AllInitialized(next.shadow, elem_bytes_)};
            Widen(op_.src.dtype, next.data, &all[at].value, 1);
            next = next + elem_bytes_;
          }
        }
      }
    }
    return all;
  }

  Partial Combine(Partial a, Partial b) const {
    if (!a.is_active || !b.is_active) return a.is_active ? a : b;
    a.is_initialized = b.is_initialized = a.is_initialized && b.is_initialized;
    if (op_.type == ReduceType::SUM) {
      uint32_t rounded;
      a.value += b.value;
      Narrow(op_.dst.dtype, &a.value, &rounded, 1, call_.core.registers.saturates);
      Widen(op_.dst.dtype, &rounded, &a.value, 1);
      return a;
    }
    const float sign = op_.type == ReduceType::MAX ? 1 : -1;
    const bool takes_b = a.value == a.value && !(sign * a.value >= sign * b.value);
    return takes_b ? b : a;
  }

  // Neighbours first, as the vendor draws it.
  Partial Tree(const Partial* first, uint64_t count) const {
    if (count == 1) return *first;
    const uint64_t left = uint64_t{1} << (63 - __builtin_clzll(count - 1));
    return Combine(Tree(first, left), Tree(first + left, count - left));
  }

  uint32_t Bits(Partial result) const {
    uint32_t bits = 0;
    Narrow(op_.dst.dtype, &result.value, &bits, 1, call_.core.registers.saturates);
    return bits;
  }

  void Store(Memory to, Partial result) const {
    const bool has_index =
        op_.type != ReduceType::SUM && op_.order != ReduceOrder::ORDER_ONLY_VALUE;
    const uint64_t value_at = has_index && op_.order == ReduceOrder::ORDER_INDEX_VALUE;
    if (has_index && op_.order == ReduceOrder::ORDER_ONLY_INDEX) {
      std::memcpy(to.data, &result.index, sizeof result.index);
    } else {
      Narrow(op_.dst.dtype, &result.value, to.data + value_at * elem_bytes_, 1,
             call_.core.registers.saturates);
      if (has_index)
        std::memcpy(to.data + (1 - value_at) * elem_bytes_, &result.index, elem_bytes_);
    }
    SetShadow(to, result.is_initialized ? kInitialized : kNeverWritten, ResultBytes());
  }

  void ToOne(const TensorRef& work, const std::vector<Pass>& passes, VectorStride stride,
             Joining joining) const {
    if (passes.empty()) return;
    call_.RequireAlignment({"dst", op_.dst}, ResultBytes());
    call_.RequirePlace({"sharedTmpBuffer", work}, {Buffer::UB});
    std::vector<Partial> all = Read(passes, stride);
    const uint64_t repeats = all.size() / lanes();
    const uint64_t work_bytes = repeats * elem_bytes_ * (op_.type == ReduceType::SUM ? 1 : 2);
    Memory spoiled;
    if (joining == Joining::kTree && (op_.type == ReduceType::SUM || !call_.Is3510()))
      spoiled = call_.Write({"sharedTmpBuffer", work}, {0, work_bytes});
    const Memory dst = call_.Write({"dst", op_.dst}, {0, ResultBytes()});
    if (!call_.Issue(InstructionKind::kElementwise, PIPE_V)) return;
    Partial result;
    if (joining == Joining::kLaneByLane) {
      for (uint64_t at = lanes(); at < all.size(); ++at)
        all[at % lanes()] = Combine(all[at % lanes()], all[at]);
      all.resize(lanes());
    }
    const uint64_t step = joining == Joining::kInOrder ? lanes() : all.size();
    for (uint64_t at = 0; at < all.size(); at += step)
      result = Combine(result, Tree(&all[at], step));
    if (spoiled.data) FillJunk(spoiled, work_bytes);
    Store(dst, result);
    if (joining == Joining::kInOrder) call_.core.registers.reduced_sum = Bits(result);
    // The register's index is then of no use.
    if (op_.type != ReduceType::SUM) call_.core.registers.reduced_extreme = {Bits(result), ~0u};
  }

  // `repeats.count` may pass the usual 255.
  std::vector<Pass> Passes(const ReductionRepeats& repeats, int64_t most) const {
    call_.RequireRange("repeatTime", repeats.count, 0, most);
    call_.RequireRange("dstRepStride", repeats.dst_repeat, 0, UINT16_MAX);
    call_.RequireRange("srcBlkStride", repeats.src_block, 0, UINT16_MAX);
    call_.RequireRange("srcRepStride", repeats.src_repeat, 0, UINT16_MAX);
    const Lanes one = Lanes::Repeats(repeats.sets_mask, repeats.mask, repeats.count > 0, {});
    std::vector<Pass> passes = ResolvePasses(call_, one, elem_bytes_);
    if (passes.empty() || call_.core.registers.mask_counts) return passes;
    passes[0].repeats = call_.instruction.vector.repeats = repeats.count;
    call_.instruction.vector.elems *= repeats.count;
    return passes;
  }

 private:
  Call& call_;
  const Reduction& op_;
  uint64_t elem_bytes_;
};

VectorStride SourceStride(const ReductionRepeats& repeats) {
  return {static_cast<uint16_t>(repeats.src_block), static_cast<uint16_t>(repeats.src_repeat)};
}

}  // namespace

void ReduceParts(const Reduction& op, Part size, const ReductionRepeats& repeats, Site site) {
  Call call(op.name, site);
  if (!call.RunsOnVector()) return;
  const Reducer reducer(call, op);
  const uint64_t parts = size == Part::kPair    ? reducer.lanes() / 2
                         : size == Part::kBlock ? kBlocksPerRepeat
                                                : 1;
  const uint64_t part_lanes = reducer.lanes() / parts;
  const uint64_t bytes = reducer.ResultBytes();
  call.RequireAlignment({"dst", op.dst}, std::min(parts * bytes, kBlockBytes));
  const std::vector<Partial> all =
      reducer.Read(reducer.Passes(repeats, UINT8_MAX), SourceStride(repeats));
  std::vector<std::pair<Memory, Partial>> results;
  for (uint64_t part = 0; part * part_lanes < all.size(); ++part) {
    Partial result = reducer.Tree(&all[part * part_lanes], part_lanes);
    if (!result.is_active) {
      // Only dav-3510 stores something for a block that the mask leaves out.
      if (!call.Is3510() || call.core.registers.mask_counts) continue;
      if (op.type != ReduceType::SUM)
        result.value = op.type == ReduceType::MAX ? -INFINITY : INFINITY;
    }
    result.index %= reducer.lanes();
    const uint64_t offset = (part / parts * repeats.dst_repeat * parts + part % parts) * bytes;
    results.emplace_back(call.Write({"dst", op.dst}, {offset, bytes}) + offset, result);
  }
  if (results.empty() || !call.Issue(InstructionKind::kElementwise, PIPE_V)) return;
  for (const auto& [to, result] : results) reducer.Store(to, result);
  if (size == Part::kRepeat && op.type != ReduceType::SUM) {
    const Partial best = reducer.Tree(all.data(), all.size());
    call.core.registers.reduced_extreme = {reducer.Bits(best), best.index};
  }
}

void ReduceRepeats(const Reduction& op, const TensorRef& work, const ReductionRepeats& repeats,
                   Site site) {
  Call call(op.name, site);
  if (!call.RunsOnVector()) return;
  const Reducer reducer(call, op);
  // More results than this would not fit the working space.
  const int64_t most = call.settings.chip->arch.ub_bytes / BytesPerElement(op.src.dtype);
  reducer.ToOne(work, reducer.Passes(repeats, most), SourceStride(repeats), Joining::kTree);
}

void ReduceCount(const Reduction& op, const TensorRef& work, const Lanes& lanes, Site site) {
  Call call(op.name, site);
  if (!call.RunsOnVector()) return;
  const Reducer reducer(call, op);
  const uint64_t elem_bytes = BytesPerElement(op.src.dtype);
  const bool is_short = lanes.count * elem_bytes <= 4 * kRepeatBytes;
  const Joining joining = op.type != ReduceType::SUM ? Joining::kTree
                          : !call.Is3510()           ? Joining::kInOrder
                          : is_short                 ? Joining::kLaneByLane
                                                     : Joining::kTree;
  reducer.ToOne(work, ResolvePasses(call, lanes, elem_bytes), {}, joining);
}

uint64_t ReducedSum(Site site) {
  Call call("GetAccVal", site);
  if (!call.RunsOnVector(PIPE_S) || !call.Issue(InstructionKind::kSetRegister, PIPE_S)) return 0;
  call.RequireSupport(call.core.registers.reduced_sum.has_value(),
                      "this follows only a ReduceSum by count, on dav-2201");
  return *call.core.registers.reduced_sum;
}

uint32_t ReducedExtreme(bool gives_index, Site site) {
  Call call("GetReduceMaxMinCount", site);
  if (!call.RunsOnVector(PIPE_S) || !call.Issue(InstructionKind::kSetRegister, PIPE_S)) return 0;
  call.RequireSupport(call.core.registers.reduced_extreme && !call.Is3510(),
                      "this follows only a reduction to a maximum or a minimum, on dav-2201");
  return (*call.core.registers.reduced_extreme)[gives_index];
}

}  // namespace ascend_sim
