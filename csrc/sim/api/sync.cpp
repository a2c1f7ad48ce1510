#include "sim/include/ascendc/sync.h"

#include <algorithm>

#include "sim/check/mutation.h"
#include "sim/core/call.h"

namespace ascend_sim {
namespace {

// The ids that the vendor's SyncAll takes.
constexpr int kCubesArrived = 11, kVectorsArrived = 12, kCubeReleases = 13,
              kOnlyVectorsArrived = 14;

std::vector<RaisedFlag>::iterator FindFlag(Call& call, AscendC::HardEvent event, int32_t id) {
  call.Require(event < AscendC::HardEvent::MAX, "the event is not a HardEvent");
  call.RequireRange("eventID", id, 0, kEventIdCount - 1);
  SyncDetail& sync = call.instruction.sync;
  sync = {static_cast<pipe_t>(static_cast<int>(event) / 8),
          static_cast<pipe_t>(static_cast<int>(event) % 8), id};
  return std::find_if(call.core.flags.begin(), call.core.flags.end(), [&](const RaisedFlag& flag) {
    return flag.source == sync.source && flag.destination == sync.destination && flag.id == id;
  });
}

// False only in a mutation test.
bool Keeps(Call& call, InstructionKind kind, pipe_t pipe) {
  call.instruction.kind = kind;
  call.instruction.pipe = pipe;
  return !IsRemoved(call.core.execution->launch().kernel.name, call.instruction);
}

void RequireMixKernel(Call& call) {
  const Kernel& kernel = call.core.execution->launch().kernel;
  // bisheng makes a kernel that declares no kind a mix kernel if it has these calls.
  if (kernel.is_mix || kernel.cube_cores + kernel.vector_cores == 0) return;
  call.Fail(FindingKind::kDeadlock,
            "the chip carries cross-core flags only for a mix kernel. Declare it ",
            call.core.id.is_cube ? "__mix__(1, 0)" : "__mix__(0, 1)", " or __mix__(1, 2)");
}

// Checks the mode and the id, and puts them in the instruction.
void NameCrossCoreFlag(Call& call, int mode, int id) {
  if (mode == kOneToOneMode) {
    call.Require3510("cross-core mode 4");
    const Execution& execution = *call.core.execution;
    if (execution.CoresPerBlock(true) != 1 || execution.CoresPerBlock(false) != 2)
      call.Fail(FindingKind::kDeadlock, "mode 4 needs a kernel that is declared __mix__(1, 2)");
  } else {
    call.RequireRange("modeId", mode, 0, 2);
  }
  const int sets_of_ids = mode == kOneToOneMode && call.core.id.is_cube ? 2 : 1;
  call.RequireRange("flagId", id, 0, sets_of_ids * kCrossCoreIdCount - 1);
  call.instruction.sync.id = id;
  call.instruction.sync.mode = mode;
}

}  // namespace

void SetEvent(const char* name, AscendC::HardEvent event, int32_t id, Site site) {
  Call call(name, site);
  const auto flag = FindFlag(call, event, id);
  const SyncDetail& sync = call.instruction.sync;
  if (!call.RunsOnPipe(sync.source) || !call.RunsOnPipe(sync.destination)) return;
  if (!Keeps(call, InstructionKind::kSetFlag, sync.source)) return;
  if (flag != call.core.flags.end()) {
    call.Fail(FindingKind::kUnpairedFlag, "flag ", EventName(sync.source, sync.destination), " ",
              id, " is set twice: nothing has waited for the set at ", flag->site,
              ". Wait for it first, or use another id");
  }
  call.instruction.sync.waits_first = call.core.held.Awaits(sync);
  if (!sync.waits_first) call.core.flags.push_back({sync.source, sync.destination, id, site});
  call.Issue(InstructionKind::kSetFlag, sync.source);
}

void WaitEvent(const char* name, AscendC::HardEvent event, int32_t id, Site site) {
  Call call(name, site);
  const auto flag = FindFlag(call, event, id);
  const SyncDetail& sync = call.instruction.sync;
  if (!call.RunsOnPipe(sync.source) || !call.RunsOnPipe(sync.destination)) return;
  if (!Keeps(call, InstructionKind::kWaitFlag, sync.destination)) return;
  call.instruction.sync.waits_first = flag == call.core.flags.end();
  if (!sync.waits_first) call.core.flags.erase(flag);
  call.Issue(InstructionKind::kWaitFlag, sync.destination);
}

void Barrier(pipe_t pipe, Site site) {
  Call call("PipeBarrier", site);
  call.Require(pipe != PIPE_S, "PIPE_S takes no barrier");
  call.Issue(InstructionKind::kBarrier, pipe);
}

void CrossCoreSet(const char* name, int mode, pipe_t pipe, int id, Site site) {
  Call call(name, site);
  Execution& execution = *call.core.execution;
  const bool is_cube = call.core.id.is_cube;
  NameCrossCoreFlag(call, mode, id);
  call.Require(pipe != PIPE_ALL && (pipe != PIPE_S || mode == kOneToOneMode) &&
                   (call.Is3510() || call.HasPipe(pipe)),
               "this core cannot set a cross-core flag on PIPE_", Name(pipe));
  if (!call.RunsOnPipe(pipe)) return;
  RequireMixKernel(call);
  if (mode == 0 && execution.launch().block_dim > execution.ResidentBlocks()) {
    call.Fail(FindingKind::kDeadlock, "a barrier across ", execution.launch().block_dim,
              " blocks never opens, because ", call.settings.chip->name, " runs only ",
              execution.ResidentBlocks(), " at once. Launch no more blocks than that");
  }
  if (mode == 2 && execution.CoresPerBlock(!is_cube) == 0) {
    call.Fail(FindingKind::kDeadlock,
              "mode 2 needs both kinds of core. Declare the kernel __mix__(1, 2)");
  }
  call.Require(mode != 1 || !is_cube, "mode 1 is between the two AIVs of a block");
  if (!Keeps(call, InstructionKind::kCrossCoreSet, pipe)) return;
  execution.SetCrossCoreFlag(call.core);
}

void CrossCoreWait(const char* name, int mode, pipe_t pipe, int id, Site site) {
  Call call(name, site);
  if (!call.Is3510()) mode = 0, pipe = PIPE_S;
  NameCrossCoreFlag(call, mode, id);
  call.Require(pipe != PIPE_ALL, "PIPE_ALL cannot wait for a cross-core flag");
  if (!call.RunsOnPipe(pipe)) return;
  RequireMixKernel(call);
  if (!Keeps(call, InstructionKind::kCrossCoreWait, pipe)) return;
  call.core.execution->WaitForCrossCoreFlag(call.core);
}

void SyncAllCores(bool vector_cores_only, Site site) {
  constexpr const char* kName = "SyncAll";
  const bool is_3510 = Call(kName, site).Is3510();
  if (is_3510 && vector_cores_only && current_core->id.is_cube) return;
  Call(kName, site).Issue(InstructionKind::kBarrier, PIPE_ALL);
  if (vector_cores_only) {
    CrossCoreSet(kName, 0, PIPE_MTE3, kOnlyVectorsArrived, site);
    CrossCoreWait(kName, 0, PIPE_S, kOnlyVectorsArrived, site);
  } else if (current_core->id.is_cube) {
    CrossCoreWait(kName, 0, PIPE_S, kVectorsArrived, site);
    CrossCoreSet(kName, 0, PIPE_FIX, kCubesArrived, site);
    CrossCoreWait(kName, 0, PIPE_S, kCubesArrived, site);
    CrossCoreSet(kName, 2, is_3510 ? PIPE_FIX : PIPE_MTE3, kCubeReleases, site);
  } else {
    CrossCoreSet(kName, 2, PIPE_MTE3, kVectorsArrived, site);
    CrossCoreWait(kName, 0, PIPE_S, kCubeReleases, site);
  }
}

}  // namespace ascend_sim
