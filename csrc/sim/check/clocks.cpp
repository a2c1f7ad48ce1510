#include "sim/check/clocks.h"

#include "sim/core/core.h"
#include "sim/include/ascendc/sync.h"

namespace ascend_sim {
namespace {

int FlagKey(const SyncDetail& sync) {
  return EventOf(sync.source, sync.destination) * kEventIdCount + sync.id;
}

template <typename Visitor>
void ForEachUnitFlag(const Instruction& instruction, CoreClocks& core, Visitor visit) {
  for (const Operand& operand : instruction.operands) {
    if (operand.buffer != Buffer::L0C) continue;
    const size_t units = CeilDiv(operand.region.End(), kUnitFlagBytes);
    core.unit_flags.resize(std::max(core.unit_flags.size(), units));
    operand.region.ForEachSpan([&](Span span) {
      for (uint64_t unit = span.begin / kUnitFlagBytes; unit * kUnitFlagBytes < span.end; ++unit) {
        visit(core.unit_flags[unit]);
      }
    });
  }
}

void ApplyUnitFlags(const Instruction& instruction, CoreClocks& core) {
  if (instruction.kind == InstructionKind::kFixpipe) {
    ForEachUnitFlag(instruction, core, [&](const auto& released) {
      if (released) core.known[PIPE_FIX].Join(*released);
    });
  } else if (instruction.cube.unit_flag == 3) {
    const auto released = std::make_shared<const Clock>(core.AfterDraining(PIPE_M));
    ForEachUnitFlag(instruction, core, [&](auto& unit) { unit = released; });
  }
}

void ReleaseHeldPipes(const SyncDetail& sync, CoreClocks& core) {
  const Clock released = core.flags[FlagKey(sync)];
  for (int pipe = 0; pipe < kPipeCount; ++pipe) {
    if (sync.released_pipes >> pipe & 1) core.known[pipe].Join(released);
  }
  for (auto& [key, clock] : core.flags) {
    if (sync.released_pipes >> key / kEventIdCount / 8 & 1) clock.Join(released);
  }
}

bool Covers(const TimesByCore& known, const TimesByCore& more) {
  return std::all_of(more.begin(), more.end(), [&](const auto& entry) {
    const auto own = known.find(entry.first);
    return own != known.end() && std::equal(entry.second.begin(), entry.second.end(),
                                            own->second.begin(), std::less_equal());
  });
}

}  // namespace

void Clock::JoinOthers(const std::shared_ptr<const TimesByCore>& more) {
  if (!more) return;
  if (!others || Covers(*more, *others)) {
    others = more;
  } else if (!Covers(*others, *more)) {
    auto joined = std::make_shared<TimesByCore>(*others);
    for (const auto& [key, times] : *more) (*joined)[key].Join(times);
    others = std::move(joined);
  }
}

uint32_t Clock::Of(uint32_t core_key, int timeline) const {
  if (!others) return 0;
  const auto times = others->find(core_key);
  return times == others->end() ? 0 : times->second[timeline];
}

TimesByCore Clock::AsSeenFrom(uint32_t own_key) const {
  TimesByCore known = others ? *others : TimesByCore();
  known[own_key].Join(*this);
  return known;
}

void Clock::Learn(TimesByCore known, uint32_t own_key) {
  if (const auto own = known.extract(own_key)) Times::Join(own.mapped());
  JoinOthers(std::make_shared<TimesByCore>(std::move(known)));
}

Clock CoreClocks::AfterDraining(pipe_t pipe) const {
  Clock clock = known[pipe];
  clock.Join(known[PIPE_S]);
  clock[pipe] = issued[pipe];
  return clock;
}

void Clocks::StartCore(const CoreId& core) {
  cores_.resize(std::max<size_t>(cores_.size(), core.slot + 1));
  cores_[core.slot] = {};
}

CoreClocks& Clocks::Advance(const Instruction& instruction) {
  CoreClocks& core = cores_[instruction.core.slot];
  const pipe_t pipe = instruction.pipe;
  switch (instruction.kind) {
    case InstructionKind::kSetFlag:
      core.flags[FlagKey(instruction.sync)] = core.AfterDraining(pipe);
      if (instruction.sync.waits_first) ReleaseHeldPipes(instruction.sync, core);
      break;
    case InstructionKind::kWaitFlag:
      // The set will come after all that its pipe has been given so far.
      if (instruction.sync.waits_first)
        core.flags[FlagKey(instruction.sync)] = core.AfterDraining(instruction.sync.source);
      core.known[pipe].Join(core.flags[FlagKey(instruction.sync)]);
      break;
    case InstructionKind::kBarrier:
      if (pipe != PIPE_ALL) {
        core.known[pipe] = core.AfterDraining(pipe);
      } else {
        std::copy_n(core.issued.begin(), kPipeCount, core.known[PIPE_S].begin());
        for (const Clock& known : core.known) core.known[PIPE_S].JoinOthers(known.others);
      }
      break;
    case InstructionKind::kCrossCoreSet:
      SetCrossCore(instruction, core);
      break;
    case InstructionKind::kCrossCoreWait:
      WaitCrossCore(instruction, core);
      break;
    case InstructionKind::kLock:
      if (const auto& [holder, released] = core.mutexes[instruction.sync.id]; holder != pipe)
        core.known[pipe].Join(released);
      break;
    case InstructionKind::kUnlock:
      core.mutexes[instruction.sync.id] = {pipe, core.AfterDraining(pipe)};
      break;
    case InstructionKind::kCleanDataCache:
      core.known[PIPE_S][kDataCacheTimeline] = core.issued[kDataCacheTimeline];
      break;
    default:
      if (instruction.operands.empty()) break;
      // The scalar unit issues every instruction, so each knows what the scalar unit has waited
      // for.
      core.known[pipe].Join(core.known[PIPE_S]);
      if (instruction.kind == InstructionKind::kFixpipe) core.known[pipe][pipe] = core.issued[pipe];
      ++core.issued[pipe];
      if (instruction.cube.unit_flag) ApplyUnitFlags(instruction, core);
  }
  return core;
}

void Clocks::SetCrossCore(const Instruction& instruction, CoreClocks& core) {
  Signal& signal = signals_[instruction.sync.signal];
  signal.receivers = instruction.sync.receivers;
  const Clock clock = core.AfterDraining(instruction.pipe);
  signal.known[CoreKey(instruction.core)].Join(clock);
  if (!clock.others) return;
  for (const auto& [key, times] : *clock.others) signal.known[key].Join(times);
}

void Clocks::WaitCrossCore(const Instruction& instruction, CoreClocks& core) {
  const auto signal = signals_.find(instruction.sync.signal);
  if (signal == signals_.end()) return;
  core.known[instruction.pipe].Learn(signal->second.known, CoreKey(instruction.core));
  if (--signal->second.receivers == 0) signals_.erase(signal);
}

}  // namespace ascend_sim
