// The observers that look for faults in a launch.
#pragma once

#include <memory>

#include "sim/core/findings.h"
#include "sim/core/instruction.h"
#include "sim/core/task.h"

namespace ascend_sim {

// Finds conflicting accesses that nothing orders: within a pipe, and between pipes, cores and
// streams.
std::unique_ptr<Observer> MakeRaceChecker(const Kernel& kernel, StreamTask task,
                                          const Settings& settings, Findings& findings);
// The same for an access by the host. `call` is the runtime call that messages name.
void CheckHostAccess(const char* call, StreamTask task, Allocation& allocation, Span span,
                     Access access, Findings& findings);

// Finds two kernels on two streams that can each take some of the cores and then wait, at a
// barrier across all their blocks, for the rest.
std::unique_ptr<Observer> MakeBarrierChecker(const Launch& launch, StreamTask task,
                                             const ascend_ops::Chip& chip, Findings& findings);

// The rules that strict adds to the vendor's about a kernel as a whole.
std::unique_ptr<Observer> MakeHouseRules(Findings& findings);

}  // namespace ascend_sim
