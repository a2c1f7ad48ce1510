// One API call on its way to becoming an instruction: check the parameters, name the operands,
// Issue, and then do the work. A failed check stops the launch with a finding and does not return.
#pragma once

#include <initializer_list>

#include "sim/base/text.h"
#include "sim/core/execution.h"

namespace ascend_sim {

template <typename Enum>
class EnumSet {
 public:
  constexpr EnumSet(std::initializer_list<Enum> members) {
    for (const Enum member : members) bits_ |= 1u << static_cast<int>(member);
  }
  constexpr bool Has(Enum member) const { return bits_ >> static_cast<int>(member) & 1; }
  constexpr EnumSet operator|(EnumSet other) const {
    other.bits_ |= bits_;
    return other;
  }
  // Empty unless `condition` holds.
  constexpr EnumSet If(bool condition) const { return condition ? *this : EnumSet{}; }

 private:
  uint32_t bits_ = 0;
};

using Buffers = EnumSet<Buffer>;
using DTypes = EnumSet<DType>;

inline constexpr DTypes k16And32BitTypes = {DType::kInt16,    DType::kUInt16, DType::kHalf,
                                            DType::kBFloat16, DType::kInt32,  DType::kUInt32,
                                            DType::kFloat};
inline constexpr DTypes kByteTypes = {DType::kInt8, DType::kUInt8};
inline constexpr DTypes kTypesTo32Bits = kByteTypes | k16And32BitTypes;
inline constexpr DTypes kTypesTo64Bits = kTypesTo32Bits | DTypes{DType::kInt64, DType::kUInt64};

// A tensor argument, under the name that messages give it.
struct Argument {
  const char* name;
  const TensorRef& tensor;
  int8_t peer = kOwnCore;
};

class Call {
 public:
  Call(const char* name, Site site);
  Call(const Call&) = delete;
  ~Call() { core.is_in_call = was_in_call_; }

  // False on the other kind of core in a mix kernel, where the vendor's calls do nothing.
  bool RunsOnCube(pipe_t pipe) { return RunsOn(true, pipe); }
  bool RunsOnVector(pipe_t pipe = PIPE_V) { return RunsOn(false, pipe); }
  bool HasPipe(pipe_t pipe) const;
  // False where dav-3510's headers drop a synchronisation, because the core lacks its pipe.
  bool RunsOnPipe(pipe_t pipe);
  bool Is3510() const { return arch.number == 3510; }

  template <typename... Pieces>
  [[noreturn]] void Fail(FindingKind kind, const Pieces&... pieces) {
    core.execution->Stop(core, kind, Text(Place(), ": ", pieces...));
  }
  // For a likely bug that breaks no rule. The call goes on.
  template <typename... Pieces>
  void Warn(FindingKind kind, const Pieces&... pieces) {
    core.execution->findings().Warn(kind, instruction.site, instruction.name, ": ", pieces...);
  }
  template <typename... Pieces>
  void Require(bool condition, const Pieces&... pieces) {
    if (!condition) Fail(FindingKind::kBadParameter, pieces...);
  }
  // For what the chip or the simulator lacks.
  template <typename... Pieces>
  void RequireSupport(bool condition, const Pieces&... pieces) {
    if (!condition) Fail(FindingKind::kUnsupported, pieces...);
  }
  void RequireRange(const char* name, int64_t value, int64_t least, int64_t most) {
    Require(value >= least && value <= most, name, " is ", value, ", outside [", least, ", ", most,
            "]");
  }
  void Require3510(const char* feature);
  void RequireDType(DType dtype, DTypes allowed);
  void RequireBuffer(Argument argument, Buffers allowed);
  void RequireAlignment(Argument argument, uint64_t bytes);
  // Both of the above, with the alignment that is usual for that buffer.
  void RequirePlace(Argument argument, Buffers allowed);
  // That a reservation ending at `end` fits the buffer.
  void RequireCapacity(Buffer buffer, uint64_t end, bool is_static = false);

  // The region's offset counts from the tensor's address, and so does the result.
  Memory Read(Argument argument, const Region& region) {
    return Touch(argument, region, Access::kRead);
  }
  Memory Write(Argument argument, const Region& region) {
    return Touch(argument, region, Access::kWrite);
  }
  // Narrows the latest operand, which has passed the bounds checks, to the cells that are really
  // touched. Cell 0 is at `address` in its buffer.
  void KeepCells(const CellSet& cells, uint64_t address, uint64_t cell_bytes);
  // A write to GM by DMA, which SetAtomicAdd affects. Its bytes must go through Store.
  Memory WriteGlobal(Argument argument, const Region& region);
  void Store(Memory to, Memory from, uint64_t bytes);

  // Hands the instruction to the observers. False if the run skips the work itself.
  bool Issue(InstructionKind kind, pipe_t pipe);

  // Working space, with a shadow if the checker is on. Lasts until `index` is asked for again.
  Memory Scratch(int index, uint64_t bytes);

  Core& core;
  Instruction& instruction;
  const Settings& settings;
  const ascend_ops::Architecture& arch;

 private:
  bool RunsOn(bool cube, pipe_t pipe);
  std::string Place() const;
  Memory Touch(Argument argument, Region region, Access access);
  Memory TouchGlobal(Argument argument, Region region, Access access);
  void RequireInsideTensor(Argument argument, const Region& region, uint64_t slack_bytes);

  std::optional<pipe_t> pipe_;  // for messages
  bool was_in_call_;
  uint8_t store_shadow_ = kNeverWritten;
};

inline uint64_t BytesOf(DType dtype, uint64_t elems) {
  return dtype == DType::kInt4 ? elems / 2 : elems * BytesPerElement(dtype);
}
// The elements in 32 B.
inline uint64_t BlockElems(DType dtype) { return 2 * kBlockBytes / BytesOf(dtype, 2); }

inline TensorRef Advanced(TensorRef tensor, uint64_t elems) {
  tensor.address += BytesOf(tensor.dtype, elems);
  return tensor;
}

// True if this is a vector core's copy to L1, which its cube core will make by calling `copy`.
template <typename Copy>
bool IsForwarded(const TensorRef& dst, const TensorRef& src, Site site, Copy copy) {
  if (dst.buffer != Buffer::L1 || src.buffer != Buffer::GM) return false;
  if (!current_core || !current_core->forward_to_cube) return false;
  current_core->forward_to_cube(dst, copy, site);
  return true;
}

// The current core. Device code called from the host ends the process with a finding.
Core& RequireCore(const char* name, Site site);

// Issues a call that only sets registers and cannot fail, and returns them.
Registers& SetRegisters(const char* name, Site site);

}  // namespace ascend_sim
