// The vector unit: a start-up, then one repeat after another, each slowed by conflicts in UB.
#include <algorithm>
#include <array>
#include <string_view>

#include "sim/timing/costs.h"

namespace ascend_sim::timing {
namespace {

// Blocks that are this many apart share a bank group, so conflicts recur with this period.
constexpr uint64_t kPeriod = 16;
constexpr uint64_t kBlocksPerBankLayer = 64 * 1024 / kBlockBytes;

// The vendor's table, where it differs from a repeat per cycle.
double ArithmeticCycles(const Instruction& instruction) {
  const std::string_view name = instruction.name;
  const double lanes = kRepeatBytes / BytesPerElement(instruction.dtype);
  if (name == "Exp" || name == "Ln" || name == "Sqrt" || name == "Div") return lanes / 32;
  if (name == "MulAddDst" || name == "FusedMulAdd" || name == "MulAddRelu" || name == "GatherMask")
    return 2;
  if (name == "Sort32" || name == "MrgSort") return 16;
  if (name == "ReducePairElem") return 1;
  if (name.substr(0, 11) == "BlockReduce" || name == "ReduceDataBlock") return lanes > 64 ? 7 : 1;
  return name.find("Reduce") == name.npos ? 1 : 7;
}

bool OnlyMoves(const Instruction& instruction) {
  const std::string_view name = instruction.name;
  return instruction.kind != InstructionKind::kElementwise || name == "Copy" || name == "Duplicate";
}

// The blocks that one repeat reads, or those that it writes.
class Blocks {
 public:
  void Add(uint32_t block) {
    if (count_ == blocks_.size() || std::count(blocks_.begin(), blocks_.begin() + count_, block))
      return;
    blocks_[count_++] = block;
    ++per_column_[block % kPeriod];
    // With two ports, a column is a bank. With one, it is a group of three.
    banks_ |= uint64_t{1} << (block % kPeriod + block / kBlocksPerBankLayer % 4 * kPeriod);
  }

  int InColumn(uint64_t column) const { return per_column_[column]; }
  int InPair(uint64_t column) const { return InColumn(column) + InColumn(column + kPeriod / 2); }
  int Deepest() const { return *std::max_element(per_column_.begin(), per_column_.end()); }
  uint64_t Banks(bool has_two_ports) const {
    return has_two_ports ? (banks_ | banks_ >> 16 | banks_ >> 32 | banks_ >> 48) & 0xFFFF : banks_;
  }

 private:
  std::array<uint32_t, 32> blocks_;
  std::array<uint8_t, kPeriod> per_column_ = {};
  size_t count_ = 0;
  uint64_t banks_ = 0;
};

// Of the operands, those before a count form's ragged last repeat.
size_t LeadingOperands(const Instruction& instruction) {
  const std::vector<Operand>& operands = instruction.operands;
  if (instruction.kind != InstructionKind::kElementwise) return operands.size();
  size_t count = 1;
  while (count < operands.size() &&
         operands[count].region.inner.count == operands[0].region.inner.count &&
         !(operands[count].access != Access::kRead && operands[count - 1].access == Access::kRead))
    ++count;
  return count;
}

// Per repeat, on average. `least` is what a repeat takes without conflicts.
Cost Conflicts(const Instruction& instruction, const Parameters& parameters, int least) {
  const bool has_two_ports = parameters.vector.has_two_ports;
  const size_t operands = LeadingOperands(instruction);
  const uint64_t repeats = instruction.operands[0].region.inner.count;
  const uint64_t sampled = std::min(repeats, kPeriod), first = (repeats - sampled) / 2;
  Cost cost;
  uint64_t banks_being_written = 0;
  for (uint64_t repeat = first - (first > 0); repeat < first + sampled; ++repeat) {
    Blocks read, written;
    for (size_t i = 0; i < operands; ++i) {
      const Operand& operand = instruction.operands[i];
      const uint64_t begin = operand.region.offset + repeat * operand.region.inner.stride_bytes;
      const uint64_t end = begin + std::min(operand.region.bytes, 2 * kRepeatBytes);
      for (uint64_t block = begin / kBlockBytes; block * kBlockBytes < end; ++block)
        (operand.access == Access::kRead ? read : written).Add(block);
    }
    // A repeat's result is written while the next one reads.
    const bool meets_write = read.Banks(has_two_ports) & banks_being_written;
    banks_being_written = written.Banks(has_two_ports);
    if (repeat < first) continue;
    int read_cycles = read.Deepest(), write_cycles = written.Deepest(), port_cycles = 0;
    for (uint64_t group = 0; has_two_ports && group < kPeriod / 2; ++group) {
      write_cycles = std::max(write_cycles, written.InPair(group));
      port_cycles = std::max(port_cycles, (read.InPair(group) + written.InPair(group) + 1) / 2);
    }
    const int stalls = std::max(
        std::max(read_cycles - least, 0) + std::max(write_cycles - least, 0), port_cycles - least);
    cost.group_conflicts += stalls;
    // Where reads already take turns, the write finds a free one.
    cost.bank_conflicts += meets_write && std::max(read_cycles, port_cycles) <= least;
  }
  cost.group_conflicts /= sampled;
  cost.bank_conflicts /= sampled;
  return cost;
}

// Kernels repeat a few instructions many times.
Cost RememberedConflicts(const Instruction& instruction, const Parameters& parameters, int least) {
  struct Entry {
    uint64_t key = 0;
    Cost cost;
  };
  static std::array<Entry, 4096> entries;  // launches hold the device's lock
  uint64_t key = 0x9E3779B97F4A7C15 * (4 * least + 2 * parameters.vector.has_two_ports + 1);
  const auto mix = [&](uint64_t word) {
    key = (key ^ word) * 0xFF51AFD7ED558CCD;
    key ^= key >> 32;
  };
  mix(static_cast<uint64_t>(instruction.kind));
  for (const Operand& operand : instruction.operands) {
    const Region& region = operand.region;
    mix(region.offset | region.bytes << 20 | static_cast<uint64_t>(operand.access) << 40);
    mix(region.inner.count | region.inner.stride_bytes << 32);
  }
  Entry& entry = entries[key % entries.size()];
  if (entry.key != key) entry = {key, Conflicts(instruction, parameters, least)};
  return entry.cost;
}

}  // namespace

Cost VectorCost(const Instruction& instruction, const Parameters& parameters) {
  const auto& p = parameters.vector;
  const VectorDetail& vector = instruction.vector;
  const double start = vector.preludes * (p.move_start + 1) +
                       (OnlyMoves(instruction) ? p.move_start : p.arithmetic_start);
  const Region& first = instruction.operands[0].region;
  switch (instruction.kind) {
    case InstructionKind::kGather:
      if (std::string_view(instruction.name) == "Gatherb")
        return {p.arithmetic_start + vector.repeats * kRepeatBytes / p.gathered_block_bytes};
      return {p.arithmetic_start + vector.elems / p.gathered_elems};
    case InstructionKind::kCopy:
      return {start + first.inner.count * first.outer.count * CeilDiv(first.bytes, kRepeatBytes)};
    case InstructionKind::kElementwise:
    case InstructionKind::kTranspose:
      break;
    default:
      return {start + vector.repeats * ArithmeticCycles(instruction)};
  }
  const int least = instruction.kind == InstructionKind::kElementwise
                        ? ArithmeticCycles(instruction)
                        : std::min<int>(BytesPerElement(instruction.dtype), 2);
  Cost cost = RememberedConflicts(instruction, parameters, least);
  cost.group_conflicts *= vector.repeats;
  cost.bank_conflicts *= vector.repeats * p.read_write_stall;
  cost.cycles = start + vector.repeats * least + cost.group_conflicts + cost.bank_conflicts;
  return cost;
}

}  // namespace ascend_sim::timing
