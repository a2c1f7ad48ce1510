// The part of Execution that stands for the chip's scheduler of cross-core flags.
#include <algorithm>

#include "sim/core/execution.h"

namespace ascend_sim {
namespace {

constexpr size_t kCounterLimit = 15;

}  // namespace

void Execution::SetCrossCoreFlag(Core& core, int mode) {
  const CoreId& sender = core.id;
  SyncDetail& sync = core.instruction.sync;
  const bool to_cube = mode == 2 ? !sender.is_cube : sender.is_cube;
  const int blocks = mode == 0 ? launch_.block_dim : 1;
  const uint32_t scope = mode == 0 ? 0 : sender.block;
  const uint32_t key = scope << 8 | mode << 5 | sender.is_cube << 4 | sync.id;

  SignalGroup& group = groups_[key];
  group.is_cube = sender.is_cube;
  group.id = sync.id;
  SignalGroup::Sender& own = group.senders[sender.index];
  own.site = core.instruction.site;
  sync.signal = uint64_t{key} << 32 | own.sets++;
  sync.mode = mode;
  sync.receivers = blocks * CoresPerBlock(to_cube);
  Issue(core.instruction);

  const auto has_set = [&](const auto& entry) { return entry.second.sets > group.rounds; };
  const int arrived = std::count_if(group.senders.begin(), group.senders.end(), has_set);
  if (arrived < blocks * CoresPerBlock(sender.is_cube)) return;
  ++group.rounds;
  int delivered = 0;
  for (Core* receiver : cores_) {
    if (receiver->id.is_cube != to_cube || (mode != 0 && receiver->id.block != sender.block))
      continue;
    Deliver(*receiver, sync.id, {sync.signal, own.site}, core);
    ++delivered;
  }
  if (delivered < sync.receivers) {
    findings_.AddOnce(FindingKind::kUnpairedFlag, core.instruction,
                      "some blocks have ended without waiting for cross-core flag ", sync.id);
  }
}

void Execution::Deliver(Core& core, int id, CrossCoreSignal signal, Core& sender) {
  core.signals[id].push_back(signal);
  if (core.signals[id].size() <= kCounterLimit) return;
  Stop(sender, FindingKind::kUnpairedFlag,
       Text(signal.site, ": ", sender.id, " can set cross-core flag ", id, " more than ",
            kCounterLimit, " times before ", core.id,
            " waits for it, which overflows the counter. Add a flag in the other direction"));
}

void Execution::WaitForCrossCoreFlag(Core& core) {
  SyncDetail& sync = core.instruction.sync;
  std::vector<CrossCoreSignal>& signals = core.signals[sync.id];
  core.awaited_id = sync.id;
  if (signals.empty()) core.fiber.Suspend();
  core.awaited_id.reset();
  sync.signal = signals.front().signal;
  signals.erase(signals.begin());
  Issue(core.instruction);
}

void Execution::ReportUnmatchedSets() {
  for (const auto& [key, group] : groups_) {
    for (const auto& [index, sender] : group.senders) {
      if (sender.sets == group.rounds || !findings_.IsNew(Text(sender.site, "unmatched"))) continue;
      findings_.Add(FindingKind::kUnpairedFlag,
                    Text(sender.site, ": ", group.is_cube ? "AIC " : "AIV ", index,
                         " sets cross-core flag ", group.id,
                         " more often than the other cores that must set it with it, so a set "
                         "leaks into the next kernel"));
    }
  }
}

}  // namespace ascend_sim
