#include "sim/core/execution.h"

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "sim/core/fault_guard.h"
#include "sim/core/pointer_watch.h"

namespace ascend_sim {
namespace {

// Cores outlive launches, so that a small launch maps no memory. A core's place here is its slot.
struct PooledCore {
  std::unique_ptr<Core> core = std::make_unique<Core>();
  bool is_cube;
  bool is_taken;
};
auto& pool = *new std::vector<PooledCore>;

Core& TakeCore(CoreId id, Execution* execution) {
  auto entry = std::find_if(pool.begin(), pool.end(), [&](const PooledCore& pooled) {
    return !pooled.is_taken && pooled.is_cube == id.is_cube;
  });
  if (entry == pool.end()) entry = pool.emplace(entry);
  entry->is_cube = id.is_cube;
  entry->is_taken = true;
  id.slot = entry - pool.begin();
  entry->core->Reset(id, execution);
  return *entry->core;
}

void RunKernel() {
  Core& core = *current_core;
  try {
    core.execution->launch().call->Invoke();
  } catch (...) {
    core.is_in_call = true;
    core.execution->findings().Add(
        FindingKind::kUnsupported,
        Text(core.instruction.site, ": ", core.id, " threw an exception after this line"));
  }
  core.has_ended = true;
}

std::string LastPlace(const Core& core) {
  const Instruction& last = core.instruction;
  if (!last.name) return Text(last.site, ": ", core.id, ", before its first API call,");
  if (std::strncmp(last.name, "a ", 2) == 0)  // through a pointer
    return Text(last.site, ": ", core.id, ", whose last access was ", last.name, " here,");
  return Text(last.site, ": ", core.id, ", whose last API call was this ", last.name, ",");
}

}  // namespace

Execution::Execution(const Launch& launch, const Settings& settings, Findings& findings,
                     std::vector<std::unique_ptr<Observer>> observers)
    : launch_(launch), settings_(settings), findings_(findings), observers_(std::move(observers)) {}

int Execution::CoresPerBlock(bool is_cube) const {
  const Kernel& kernel = launch_.kernel;
  if (is_cube) return kernel.cube_cores;
  // A kernel that declares no kind runs on vector cores.
  return kernel.cube_cores == 0 ? 1 : kernel.vector_cores;
}

Core* Execution::Peer(const Core& core, int sub_block) const {
  for (Core* other : cores_) {
    const CoreId& id = other->id;
    if (id.block == core.id.block && id.is_cube != core.id.is_cube && id.sub_block == sub_block)
      return other;
  }
  return nullptr;
}

int Execution::ResidentBlocks() const {
  return CoresPerBlock(true) > 0 ? settings_.chip->cube_cores : settings_.chip->vector_cores;
}

LaunchRecord Execution::Run() {
  for (PooledCore& pooled : pool) pooled.is_taken = false;
  LaunchRecord record{launch_.kernel.name, launch_.block_dim};
  if (!AcceptsLaunch()) return record;
  const FaultGuard guard(settings_.core_timeout_s * FaultGuard::kTicksPerSecond);
  const PointerWatch watch;
  const size_t resident_cores = ResidentBlocks() * (CoresPerBlock(true) + CoresPerBlock(false));
  for (int next_block = 0; !is_stopped_;) {
    if (RunReadyCores()) continue;
    RetireEndedBlocks();
    if (next_block < launch_.block_dim && cores_.size() < resident_cores) {
      StartBlock(next_block++);
    } else if (!cores_.empty()) {
      const auto polls = [](const Core* core) { return core->polling.has_yielded; };
      if (std::none_of(cores_.begin(), cores_.end(), polls)) ReportDeadlock();
    } else {
      record.has_polled = has_polled_;
      ReportUnmatchedSets();
      for (const auto& observer : observers_) observer->OnLaunchEnd(record);
      break;
    }
  }
  if (is_out_of_memory_) throw std::bad_alloc();
  std::fflush(stdout);  // for the C library's printf
  record.instructions = instructions_;
  return record;
}

bool Execution::AcceptsLaunch() {
  const Kernel& kernel = launch_.kernel;
  const int cubes = kernel.cube_cores, vectors = kernel.vector_cores;
  if (kernel.architecture != settings_.chip->arch.number) {
    findings_.Add(FindingKind::kUnsupported,
                  Text(launch_.site, ": the kernel was compiled for dav-", kernel.architecture,
                       ", and ", settings_.chip->name, " is ", settings_.chip->arch.name));
  } else if (kernel.is_mix && !(cubes == 1 && vectors >= 0 && vectors <= 2) &&
             !(cubes == 0 && vectors == 1)) {
    findings_.Add(FindingKind::kBadParameter,
                  Text(launch_.site, ": __mix__(", cubes, ", ", vectors,
                       ") is none of (0, 1), (1, 0), (1, 1) and (1, 2)"));
  }
  return !findings_.any();
}

void Execution::StartBlock(int block) {
  for (const bool is_cube : {true, false}) {
    const int count = CoresPerBlock(is_cube);
    for (int sub_block = 0; sub_block < count; ++sub_block) {
      const int physical = block % ResidentBlocks() * count + sub_block;
      Core& core =
          TakeCore({is_cube, block, sub_block, block * count + sub_block, physical, 0}, this);
      // No call resets this mode, so a kernel that cares must set it: strict starts in the worse.
      core.registers.saturates = settings_.strict;
      core.instruction.site = launch_.site;
      core.fiber.Start(RunKernel);
      cores_.push_back(&core);
      for (const auto& observer : observers_) observer->OnCoreStart(core.id);
    }
  }
}

bool Execution::RunReadyCores() {
  bool any_ran = false;
  for (Core* core : cores_) {
    if (core->has_ended || (core->awaited_id && core->signals[*core->awaited_id].empty())) continue;
    current_core = core;
    core->fiber.Resume();
    current_core = nullptr;
    if (FaultGuard::Caught()) ReportSignal(*core, FaultGuard::Caught());
    if (core->has_ended && !core->held.IsEmpty())
      StopWith(FindingKind::kDeadlock, core->held.Deadlock().message);
    if (is_stopped_) return true;
    if (core->polling.has_yielded) continue;
    any_ran = true;
    ++progress_;
    if (!core->has_ended) continue;
    WarnOfMaskLeftSet(*core);
    for (const auto& observer : observers_) observer->OnCoreEnd(core->id);
  }
  return any_ran;
}

void Execution::RetireEndedBlocks() {
  const int per_block = CoresPerBlock(true) + CoresPerBlock(false);
  for (auto first = cores_.begin(); first != cores_.end();) {
    const auto last = first + per_block;
    if (!std::all_of(first, last, [](const Core* core) { return core->has_ended; })) {
      first = last;
      continue;
    }
    std::for_each(first, last, [&](const Core* core) {
      ReportRaisedFlags(*core);
      pool[core->id.slot].is_taken = false;
    });
    first = cores_.erase(first, last);
  }
}

void Execution::Issue(const Instruction& instruction) {
  ++instructions_;
  Core& core = *current_core;
  if (instruction.sync.waits_first || !core.held.IsEmpty()) {
    if (auto fault = core.held.Follow(core.instruction, findings_))
      Stop(core, fault->kind, std::move(fault->message));
    // The package's own kernels must not count on the depth of a pipe's queue.
    if (launch_.kernel.is_strict) Stop(core, FindingKind::kDeadlock, core.held.Deadlock().message);
  }
  if (!launch_.kernel.is_strict) FollowPolling(core);
  try {
    for (const auto& observer : observers_) observer->OnInstruction(instruction);
    return;
  } catch (const std::bad_alloc&) {
    // Unwinding the kernel would make its destructors wait for flags, which looks like a deadlock.
    is_stopped_ = is_out_of_memory_ = true;
  }
  core.fiber.Abandon();
}

void Execution::CheckTime(Core& core) {
  if (launches_are_cancelled) {
    is_stopped_ = true;
    core.fiber.Abandon();
  }
  if (settings_.core_timeout_s == 0 ||
      core.ticks < settings_.core_timeout_s * FaultGuard::kTicksPerSecond)
    return;
  Stop(core, FindingKind::kDeadlock, TimeoutMessage(core));
}

void Execution::Stop(Core& core, FindingKind kind, std::string message) {
  StopWith(kind, message);
  std::string().swap(message);  // no destructor will run
  core.fiber.Abandon();
}

void Execution::StopWith(FindingKind kind, const std::string& message) {
  for (const auto& observer : observers_) observer->OnStop();
  findings_.Add(kind, message);
  is_stopped_ = true;
}

void Execution::WarnOfMaskLeftSet(const Core& core) {
  const Registers& registers = core.registers;
  const auto warn = [&](Site site, const char* what, const char* cure) {
    findings_.Warn(FindingKind::kBadParameter, site, what,
                   " is still in force when the kernel ends, and the core's next kernel inherits "
                   "it. End with ",
                   cure);
  };
  if (core.id.is_cube) return;
  if (registers.mask_counts) {
    warn(registers.counter_mode_site, "SetMaskCount", "SetMaskNorm and ResetMask");
  } else if (registers.mask_setter && registers.mask_setter->is_explicit) {
    warn(registers.mask_setter->site, "this mask", "ResetMask");
  }
}

void Execution::ReportRaisedFlags(const Core& core) {
  const auto report = [&](Site site, const std::string& flag) {
    if (!findings_.IsNew(Text(site, "left set"))) return;
    findings_.Add(FindingKind::kUnpairedFlag,
                  Text(site, ": ", flag, " is still set on ", core.id,
                       " when the kernel ends, and leaks into the next kernel. Give every set "
                       "its wait, also in loops of zero or one trip"));
  };
  for (const RaisedFlag& flag : core.flags) {
    report(flag.site, Text("flag ", EventName(flag.source, flag.destination), " ", flag.id));
  }
  // The vendor's dav-3510 samples let a second AIV that has no work end without its wait.
  const bool is_excused = !settings_.strict && settings_.chip->arch.number == 3510 &&
                          core.id.sub_block == 1 && !core.has_waited_across_cores;
  for (int counter = 0; !is_excused && counter < kCrossCoreCounterCount; ++counter) {
    if (core.signals[counter].empty()) continue;
    const int id = counter < kCrossCoreIdCount ? counter : counter - kCrossCoreIdCount;
    report(core.signals[counter].back().site, Text("cross-core flag ", id));
  }
  for (const MutexState& mutex : core.mutexes) {
    if (mutex.locked_at) report(*mutex.locked_at, "this mutex, which Unlock clears,");
  }
  for (const auto& site : core.unit_flags) {
    if (site) report(*site, "this Mmad's unit flag, which a Fixpipe with unitFlag 3 clears,");
  }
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

void Execution::ReportDeadlock() {
  constexpr int kMostListed = 6;
  std::string waits;
  int waiting = 0;
  for (const Core* core : cores_) {
    if (core->has_ended || ++waiting > kMostListed) continue;
    waits += Text(waiting == 1 ? "" : "; ", core->instruction.site, ": ", core->id,
                  core->awaited_id == kMessageCounter
                      ? std::string(" waits for the other side of a Matmul")
                      : Text(" waits for cross-core flag ", core->instruction.sync.id));
  }
  if (waiting > kMostListed) waits += Text("; ", waiting - kMostListed, " more cores wait");
  const auto ended =
      std::find_if(cores_.begin(), cores_.end(), [](const Core* core) { return core->has_ended; });
  if (ended != cores_.end()) waits += Text("; ", (*ended)->id, " has ended");
  StopWith(FindingKind::kDeadlock,
           waits +
               ". No core is left to set it. In mode 2 an AIC needs a set from both its "
               "AIVs, and in mode 0 every core of the kind must set the flag, even an idle one");
}

void Execution::ReportSignal(const Core& core, int signal) {
  is_stopped_ = true;
  if (signal == FaultGuard::kTickSignal) {
    if (!launches_are_cancelled) StopWith(FindingKind::kDeadlock, TimeoutMessage(core));
  } else if (signal == SIGSEGV || signal == SIGBUS) {
    const std::optional<Site> site = PointerWatch::LastSite();
    StopWith(FindingKind::kOutOfBounds,
             Text(LastPlace(core), " followed a bad or freed pointer, or overflowed its stack",
                  site ? Text(", at or after ", *site) : "",
                  ". Run it under gdb with --debug to see where"));
  } else {
    const char* what = signal == SIGFPE ? "divided by zero" : "aborted or trapped";
    StopWith(FindingKind::kBadParameter, Text(LastPlace(core), " ", what));
  }
}

std::string Execution::TimeoutMessage(const Core& core) const {
  return Text(
      LastPlace(core), " has not ended after ", settings_.core_timeout_s,
      " s of CPU time. It is in an endless loop, or polls GM without DataCacheCleanAndInvalid. "
      "If it is only slow, raise ASCEND_OPS_SIM_TIMEOUT");
}

}  // namespace ascend_sim
