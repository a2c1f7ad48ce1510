// dav-3510's Mutex, which the pipes of one core take in program order.
#include <utility>

#include "sim/core/call.h"
#include "sim/include/ascendc/sync.h"

namespace ascend_sim {
namespace {

MutexState& MutexOf(Call& call, int id) {
  call.Require3510("Mutex");
  call.RequireRange("the mutex's id", id, 0, kMutexCount - 1);
  call.instruction.sync.id = id;
  return call.core.mutexes[id];
}

}  // namespace

void LockMutex(pipe_t pipe, int id, Site site) {
  Call call("Mutex::Lock", site);
  MutexState& mutex = MutexOf(call, id);
  call.Require(pipe != PIPE_ALL, "PIPE_ALL cannot take a mutex");
  if (!call.RunsOnPipe(pipe)) return;
  if (mutex.locked_at) {
    call.Fail(FindingKind::kDeadlock, "pipe ", Name(pipe), " waits for mutex ", id, ", which pipe ",
              Name(mutex.pipe), " locked at ", *mutex.locked_at, ". Unlock it first");
  }
  mutex.locked_at = site;
  mutex.pipe = pipe;
  call.Issue(InstructionKind::kLock, pipe);
}

void UnlockMutex(pipe_t pipe, int id, Site site) {
  Call call("Mutex::Unlock", site);
  MutexState& mutex = MutexOf(call, id);
  if (!call.RunsOnPipe(pipe)) return;
  if (!mutex.locked_at || mutex.pipe != pipe) {
    call.Fail(FindingKind::kUnpairedFlag, "pipe ", Name(pipe), " does not hold mutex ", id,
              ". Put a Lock with the same pipe and id before it");
  }
  mutex.locked_at.reset();
  call.Issue(InstructionKind::kUnlock, pipe);
}

}  // namespace ascend_sim

AscendC::MutexID AscendC::AllocMutexID(ascend_sim::Site site) {
  ascend_sim::Call call("AllocMutexID", site);
  for (int id = 0; id < ascend_sim::kMutexCount; ++id) {
    if (!std::exchange(ascend_sim::MutexOf(call, id).is_allocated, true)) return id;
  }
  call.Fail(ascend_sim::FindingKind::kCapacity, "all ", ascend_sim::kMutexCount,
            " mutexes are taken. Give some back with ReleaseMutexID");
}

void AscendC::ReleaseMutexID(MutexID id, ascend_sim::Site site) {
  ascend_sim::Call call("ReleaseMutexID", site);
  ascend_sim::MutexOf(call, id).is_allocated = false;
}
