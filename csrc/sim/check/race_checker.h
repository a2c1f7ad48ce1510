// Finds conflicting accesses that nothing orders: within a pipe, and between pipes, cores and
// streams.
#pragma once

#include <memory>

#include "sim/core/findings.h"
#include "sim/core/instruction.h"
#include "sim/device.h"

namespace ascend_sim {

// A launch or a host's copy, and the stream that it runs on.
struct Task {
  const Stream& stream;
  uint32_t number;
};

std::unique_ptr<Observer> MakeRaceChecker(const char* kernel, Task task, const Settings& settings,
                                          Findings& findings);

// `call` is the runtime call that messages name.
void CheckHostAccess(const char* call, Task task, Allocation& allocation, Span span, Access access,
                     Findings& findings);

}  // namespace ascend_sim
