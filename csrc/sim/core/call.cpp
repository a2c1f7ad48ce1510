#include "sim/core/call.h"

#include <cstdlib>

#include "sim/core/global_memory.h"
#include "sim/math/arithmetic.h"

namespace ascend_sim {
namespace {

constexpr int kScratchCount = 8;
constexpr uint64_t kStackBytesOfACall = 128 << 10;

uint64_t UsualAlignment(Buffer buffer) {
  if (buffer == Buffer::GM) return 1;
  if (buffer == Buffer::L0A || buffer == Buffer::L0B) return kFractalBytes;
  return buffer == Buffer::L0C || buffer == Buffer::BIAS ? 64 : kBlockBytes;
}

template <typename Enum>
std::string ListOf(EnumSet<Enum> set, Enum end) {
  std::string list;
  for (int i = 0; i < static_cast<int>(end); ++i) {
    if (set.Has(static_cast<Enum>(i)))
      list += Text(list.empty() ? "" : ", ", Name(static_cast<Enum>(i)));
  }
  return list;
}

const char* Verb(Access access) { return access == Access::kRead ? " reads " : " writes "; }

}  // namespace

Core& RequireCore(const char* name, Site site) {
  if (current_core) return *current_core;
  const std::string message =
      Text(site, ": ", name,
           " is device code, and was called from the host. Start a kernel with <<<>>>");
  RecordFinding(FindingKind::kUnsupported, message);
  std::exit(EXIT_FAILURE);
}

Registers& SetRegisters(const char* name, Site site) {
  Call call(name, site);
  call.Issue(InstructionKind::kSetRegister, PIPE_S);
  return call.core.registers;
}

Call::Call(const char* name, Site site)
    : core(RequireCore(name, site)),
      instruction(core.instruction),
      settings(core.execution->settings()),
      arch(settings.chip->arch),
      was_in_call_(core.is_in_call) {
  core.is_in_call = true;
  instruction.name = name;
  instruction.site = site;
  instruction.dtype = DType::kOther;
  instruction.operands.clear();
  instruction.vector = {};
  instruction.cube = {};
  instruction.sync = {};
  core.execution->CheckTime(core);
  // A crash within a call might leave the heap's lock held.
  if (core.fiber.BytesBelow(this) < kStackBytesOfACall) {
    Fail(FindingKind::kOutOfBounds,
         "the kernel has overflowed its stack, by recursion or by a "
         "large local array");
  }
}

std::string Call::Place() const {
  return Text(instruction.site, ": ", instruction.name, " on ", core.id,
              pipe_ ? Text(", pipe ", Name(*pipe_)) : "");
}

bool Call::RunsOn(bool cube, pipe_t pipe) {
  if (core.id.is_cube == cube) {
    pipe_ = pipe;
    return true;
  }
  const char* kind = cube ? "a cube core (AIC)" : "a vector core (AIV)";
  RequireSupport(core.execution->CoresPerBlock(cube) > 0, "this call needs ", kind,
                 ", and the kernel has none. Declare it ", cube ? "__cube__" : "__vector__",
                 " or __mix__(1, 2)");
  RequireSupport(!settings.strict, "this call does nothing except on ", kind, ". Put it under `if ",
                 cube ? "ASCEND_IS_AIC`" : "ASCEND_IS_AIV`");
  return false;
}

bool Call::HasPipe(pipe_t pipe) const {
  if (pipe == PIPE_MTE3) return !core.id.is_cube || !Is3510();
  return pipe == PIPE_S || pipe == PIPE_MTE2 || (pipe == PIPE_V) != core.id.is_cube;
}

bool Call::RunsOnPipe(pipe_t pipe) {
  if (!Is3510() || HasPipe(pipe)) return true;
  // A queue in L1 of a core that a cube core serves has such flags.
  Require(!settings.strict || (core.matmul && !core.id.is_cube), "this does nothing, as on ",
          arch.name, " this kind of core has no pipe ", Name(pipe));
  return false;
}

void Call::Require3510(const char* feature) {
  RequireSupport(Is3510(), arch.name, " has no ", feature, ". That needs an Ascend 950");
}

void Call::RequireDType(DType dtype, DTypes allowed) {
  instruction.dtype = dtype;
  if (allowed.Has(dtype)) return;
  Fail(FindingKind::kUnsupported, "there is no form for ", Name(dtype), " on the simulated ",
       arch.name, ", only for ", ListOf(allowed, DType::kOther));
}

void Call::RequireBuffer(Argument argument, Buffers allowed) {
  const Buffer buffer = argument.tensor.buffer;
  if (allowed.Has(buffer)) return;
  Require(buffer != Buffer::MAX, argument.name, " is a LocalTensor that was never given a buffer");
  Fail(FindingKind::kUnsupported, argument.name, " is in ", Name(buffer), ", and the simulated ",
       arch.name, " takes it only from: ", ListOf(allowed, Buffer::MAX));
}

void Call::RequireAlignment(Argument argument, uint64_t bytes) {
  const TensorRef& tensor = argument.tensor;
  if (tensor.address % bytes == 0) return;
  const Allocation* allocation =
      tensor.buffer == Buffer::GM ? FindAllocation(tensor.address) : nullptr;
  Fail(FindingKind::kMisaligned, argument.name, " starts at byte ",
       tensor.address - (allocation ? allocation->Address() : 0), " of ", Name(tensor.buffer),
       allocation ? "'s allocation" : "", ", which is not a multiple of ", bytes, " B");
}

void Call::RequirePlace(Argument argument, Buffers allowed) {
  RequireBuffer(argument, allowed);
  RequireAlignment(argument, UsualAlignment(argument.tensor.buffer));
}

void Call::RequireCapacity(Buffer buffer, uint64_t end, bool is_static) {
  // A static tensor may reach into the system's part of UB, as in the vendor's own samples.
  const bool is_narrowed = buffer == Buffer::UB && (settings.strict || (Is3510() && !is_static));
  const uint64_t capacity = CapacityOf(buffer, arch) - (is_narrowed ? kSystemUbBytes : 0);
  // The simulator lacks some buffers; the first call that uses one says so.
  if (end <= capacity || capacity == 0) return;
  Fail(FindingKind::kCapacity, "this needs the first ", end, " B of ", Name(buffer), ", which has ",
       capacity, is_narrowed && settings.strict ? " B under the strict rules" : " B",
       ". Use smaller tiles");
}

Memory Call::Touch(Argument argument, Region region, Access access) {
  const TensorRef& tensor = argument.tensor;
  if (tensor.buffer == Buffer::GM) return TouchGlobal(argument, region, access);
  Core* owner = argument.peer == kOwnCore ? &core : core.execution->Peer(core, argument.peer);
  if (!owner) {
    Fail(FindingKind::kUnsupported, argument.name, " is in the ", Name(tensor.buffer),
         " of a core that this kernel lacks. Declare it __mix__(1, 2)");
  }
  // As on a chip, the owner gets to use what it was last given, though that may be only luck.
  if (owner != &core) core.fiber.Suspend();
  LocalBuffer& local = owner->Local(tensor.buffer, arch);
  region.offset += tensor.address;
  const Span span{region.offset, region.End()};
  if (span.begin > local.bytes() || span.end > local.bytes()) {
    Fail(FindingKind::kOutOfBounds, argument.name, Verb(access), "bytes ", span, " of ",
         Name(tensor.buffer), ", which has ", local.bytes(),
         " B. Check the counts, strides and their units");
  }
  // The vendor's own cube programs declare tensors smaller than the fractals that they fill.
  if (tensor.buffer == Buffer::UB || settings.strict)
    RequireInsideTensor(argument, region, UsualAlignment(tensor.buffer));
  if (tensor.end == kNoEnd) RequireCapacity(tensor.buffer, span.end, true);
  instruction.operands.push_back(
      {tensor.buffer, access, false, nullptr, region, argument.peer, local.At(0).data});
  Memory memory = local.At(tensor.address);
  if (!settings.check || !settings.compute) memory.shadow = nullptr;
  if (memory.shadow && access != Access::kRead) local.NoteWrite(span);
  return memory;
}

Memory Call::TouchGlobal(Argument argument, Region region, Access access) {
  const TensorRef& tensor = argument.tensor;
  // Going by the tensor's origin catches an offset that lands in another allocation.
  Allocation* allocation = FindAllocation(tensor.begin);
  if (!allocation) allocation = FindAllocation(tensor.address);
  if (!allocation) {
    Fail(FindingKind::kOutOfBounds, argument.name,
         tensor.begin == 0 ? " is a null GM pointer, or SetGlobalBuffer was never called"
                           : " points into no GM allocation: it is a host pointer, was freed, or "
                             "lies far outside its tensor");
  }
  region.offset += tensor.address;
  const uint64_t base = allocation->Address();
  if (!allocation->Holds(region.offset, region.End() - region.offset)) {
    Fail(FindingKind::kOutOfBounds, argument.name, Verb(access), "bytes ",
         Span{region.offset - base, region.End() - base}, " of ", *allocation,
         ". Check the offset, and move a ragged tail with DataCopyPad");
  }
  if (settings.strict) RequireInsideTensor(argument, region, 1);
  region.offset -= base;
  instruction.operands.push_back({Buffer::GM, access, tensor.bypasses_l2, allocation, region});
  Memory memory = allocation->At(0) + (tensor.address - base);
  if (settings.compute && !settings.check && access != Access::kRead) {
    // A later run may have the checker on.
    region.ForEachSpan([&](Span span) {
      SetShadow(allocation->At(span.begin), kInitialized, span.end - span.begin);
    });
  }
  if (!settings.check || !settings.compute) memory.shadow = nullptr;
  return memory;
}

void Call::RequireInsideTensor(Argument argument, const Region& region, uint64_t slack_bytes) {
  const TensorRef& tensor = argument.tensor;
  if (tensor.end == kNoEnd) return;
  if (region.offset >= tensor.begin && region.End() <= RoundUp(tensor.end, slack_bytes)) return;
  Fail(FindingKind::kOutOfBounds, argument.name, " reaches bytes ",
       Span{region.offset - tensor.begin, region.End() - tensor.begin}, " of a tensor of ",
       tensor.end - tensor.begin, " B in ", Name(tensor.buffer),
       ". Check the counts, strides and their units");
}

void Call::KeepCells(const CellSet& cells, uint64_t address, uint64_t cell_bytes) {
  Operand operand = instruction.operands.back();
  instruction.operands.pop_back();
  cells.ForEachRegion(address, cell_bytes, [&](const Region& region) {
    operand.region = region;
    instruction.operands.push_back(operand);
  });
}

Memory Call::WriteGlobal(Argument argument, const Region& region) {
  const bool is_atomic = core.registers.atomic_op.has_value();
  if (is_atomic && *core.registers.atomic_type != argument.tensor.dtype) {
    Fail(FindingKind::kUnsupported, "the atomic mode is for ", Name(*core.registers.atomic_type),
         ", but ", argument.name, " holds ", Name(argument.tensor.dtype));
  }
  return Touch(argument, region, is_atomic ? Access::kAtomic : Access::kWrite);
}

void Call::Store(Memory to, Memory from, uint64_t bytes) {
  if (const Registers& modes = core.registers; modes.atomic_op) {
    CombineInPlace(*modes.atomic_op, *modes.atomic_type, to.data, from.data, bytes,
                   modes.saturates);
    for (uint64_t i = 0; to.shadow && i < bytes; ++i) to.shadow[i] &= from.shadow[i];
  } else {
    CopyBytes(to, from, bytes);
  }
  if (!to.shadow || AllInitialized(to.shadow, bytes)) return;
  if (store_shadow_ == kNeverWritten) {
    store_shadow_ =
        ShadowForStore(Text(instruction.site, ": ", instruction.name, " on pipe ",
                            Name(instruction.pipe), core.id.is_cube ? " of an AIC" : " of an AIV",
                            " in kernel ", core.execution->launch().kernel.name));
  }
  const uint8_t mark = store_shadow_;
  for (uint64_t i = 0; i < bytes; ++i)
    to.shadow[i] = to.shadow[i] == kInitialized ? kInitialized : mark;
}

bool Call::Issue(InstructionKind kind, pipe_t pipe) {
  instruction.kind = kind;
  instruction.pipe = pipe;
  core.work += !instruction.operands.empty();
  core.execution->Issue(instruction);
  return settings.compute;
}

Memory Call::Scratch(int index, uint64_t bytes) {
  // Cores share it: none is ever suspended in the middle of its work.
  static auto* spaces = new std::vector<uint64_t>[kScratchCount];
  const uint64_t words = CeilDiv(bytes, sizeof(uint64_t));
  if (spaces[index].size() < 2 * words) spaces[index].resize(2 * words);
  const auto at = [&](uint64_t word) {
    return reinterpret_cast<uint8_t*>(spaces[index].data() + word);
  };
  return {at(0), settings.check ? at(words) : nullptr};
}

}  // namespace ascend_sim
