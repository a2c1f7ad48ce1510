#include "sim/core/held_pipes.h"

namespace ascend_sim {
namespace {

constexpr int kQueueDepth = 32;  // the vendor's figure for MTE1 and M
// Past this many held operands a chip's scalar unit has long stalled.
constexpr size_t kMostHeldOperands = 4096;

std::string FlagOf(const Instruction& wait) {
  return Text("flag ", EventName(wait.sync.source, wait.sync.destination), " ", wait.sync.id);
}

bool Conflict(const Operand& a, const Operand& b) {
  return a.buffer == b.buffer && a.allocation == b.allocation && a.peer == b.peer &&
         (a.access != Access::kRead || b.access != Access::kRead) &&
         FirstOverlap(SortedSpans({a.region}), SortedSpans({b.region}));
}

}  // namespace

std::optional<HeldPipes::Fault> HeldPipes::Follow(Instruction& now, Findings& findings) {
  if (now.pipe == PIPE_ALL || operands_.size() > kMostHeldOperands) return Deadlock();
  Keys& behind = pipes_[now.pipe];
  const int key = KeyOf(now.sync);
  if (now.kind == InstructionKind::kSetFlag && now.sync.waits_first) return Release(now, findings);
  const bool signals = now.kind == InstructionKind::kCrossCoreSet ||
                       now.kind == InstructionKind::kUnlock || now.cube.unit_flag;
  for (auto& [other, wait] : waits_) {
    wait.queued += wait.instruction.pipe == now.pipe;
    if (signals && behind[other]) wait.signalled_at = now.site;
  }
  if (now.kind == InstructionKind::kSetFlag) {
    raised_flags_[key] = behind;
  } else if (now.kind == InstructionKind::kWaitFlag && now.sync.waits_first) {
    if (!waits_.try_emplace(key, Wait{now, wait_count_++}).second)
      return DeadlockAt(waits_.at(key));
    behind.set(key);
  } else if (now.kind == InstructionKind::kWaitFlag) {
    behind |= raised_flags_[key];
  }
  if (pipes_[PIPE_S].any()) return DeadlockAt(FirstOf(pipes_[PIPE_S]));
  if (const auto fault = CheckOvertaking(now)) return fault;
  for (const Operand& operand : now.operands) {
    if (behind.any()) operands_.push_back({behind, now.site, operand});
  }
  return std::nullopt;
}

std::optional<HeldPipes::Fault> HeldPipes::Release(Instruction& set, Findings& findings) {
  const int key = KeyOf(set.sync);
  const Wait wait = waits_.at(key);
  const Keys instead = pipes_[set.pipe];
  if (instead[key]) return DeadlockAt(wait);
  if (wait.signalled_at) {
    return Fault{FindingKind::kUnsupported,
                 Text(wait.instruction.site, ": this wait for ", FlagOf(set), " holds back ",
                      *wait.signalled_at, " until ", set.site,
                      ", and the simulator cannot delay its signal. Put the SetFlag first")};
  }
  if (wait.queued >= kQueueDepth) {
    findings.Warn(FindingKind::kDeadlock, wait.instruction.site, wait.queued,
                  " calls queue behind this wait before ", set.site, " sets ", FlagOf(set),
                  ". If they fill the pipe's queue, the core hangs. Put the SetFlag first");
  }
  const auto release = [&](Keys& keys) {
    if (keys[key]) keys.reset(key) |= instead;
  };
  for (int pipe = 0; pipe < kPipeCount; ++pipe) {
    set.sync.released_pipes |= pipes_[pipe][key] << pipe;
    release(pipes_[pipe]);
  }
  for (auto& [flag, keys] : raised_flags_) release(keys);
  for (HeldOperand& held : operands_) release(held.behind);
  const auto is_free = [](const HeldOperand& held) { return held.behind.none(); };
  operands_.erase(std::remove_if(operands_.begin(), operands_.end(), is_free), operands_.end());
  waits_.erase(key);
  return std::nullopt;
}

std::optional<HeldPipes::Fault> HeldPipes::CheckOvertaking(const Instruction& now) const {
  for (const HeldOperand& held : operands_) {
    const Keys overtaken = held.behind & ~pipes_[now.pipe];
    const auto conflicts = [&](const Operand& own) { return Conflict(own, held.operand); };
    if (overtaken.none() || std::none_of(now.operands.begin(), now.operands.end(), conflicts))
      continue;
    const Wait& wait = FirstOf(overtaken);
    if (now.pipe == PIPE_S) return DeadlockAt(wait);  // bisheng makes it wait for that call
    return Fault{
        FindingKind::kUnsupported,
        Text(wait.instruction.site, ": ", FlagOf(wait.instruction),
             " has not been set, so on a chip ", now.site, ": ", now.name, " overtakes ", held.site,
             ", whose bytes it shares. The simulator runs calls in their "
             "order: put a SetFlag before the wait")};
  }
  return std::nullopt;
}

const HeldPipes::Wait& HeldPipes::FirstOf(const Keys& keys) const {
  const Wait* first = nullptr;
  for (const auto& [key, wait] : waits_) {
    if (keys[key] && (!first || wait.number < first->number)) first = &wait;
  }
  return *first;
}

HeldPipes::Fault HeldPipes::DeadlockAt(const Wait& wait) {
  const Instruction& at = wait.instruction;
  return {FindingKind::kDeadlock,
          Text(at.site, ": ", at.name, " on ", at.core, ": pipe ", Name(at.pipe), " waits for ",
               FlagOf(at), ", which pipe ", Name(at.sync.source),
               " has not been told to set. Put a SetFlag with the same event and id before it; a "
               "loop's first wait needs one before the loop")};
}

}  // namespace ascend_sim
