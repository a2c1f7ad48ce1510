// A run: the settings in force, and the record of launches and findings made under them.
//
// A process starts in a run that these environment variables describe:
//   ASCEND_OPS_SIM_SOC      a chip's name (Ascend910B1)
//   ASCEND_OPS_SIM_CHECK    0 or 1 (1)
//   ASCEND_OPS_SIM_STRICT   0 or 1 (0)
//   ASCEND_OPS_SIM_COMPUTE  0 or 1 (1)
//   ASCEND_OPS_SIM_TIMEOUT  the CPU seconds one core may take, in every run; 0 for no limit (20)
//   ASCEND_OPS_SIM_PROFILE  0 or 1 (0)
//   ASCEND_OPS_SIM_SLICES   how many slices of the timeline a profiled run may keep (400000)
//   ASCEND_OPS_SIM_LOAD3D   table or pessimistic (table)
//   ASCEND_OPS_SIM_PARAMETERS  NAME=NUMBER,... in place of the timing model's own
//   ASCEND_OPS_SIM_REPORT   a file that gets the JSON report when the process exits, or a
//                           directory in which each process writes <pid>.json
// That run prints its findings to stderr, and after one the process exits with a non-zero status.
// Runs begun by BeginRun nest inside it and leave their findings to the caller.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "sim/base/options.h"
#include "sim/core/findings.h"

namespace ascend_sim {

namespace timing {
struct Timeline;
}

void BeginRun(const Settings& settings);
// Returns to the enclosing run. The outermost run never ends.
void EndRun();

// These all refer to the innermost run.
Settings CurrentSettings();
// Sets "strict", "profile", "slices", "load3d" or "parameters" as its variable would. False if it
// cannot.
bool SetOption(std::string_view name, const char* value);
std::shared_ptr<timing::Timeline> CurrentTimeline();
void RecordLaunch(LaunchRecord launch);
uint64_t FindingCount();
// "kind: message" of the newest finding, or empty.
std::string LastFinding();
// The launches, findings and warnings since the last such call, which the run then forgets.
std::string TakeReportJson();

// Takes an allocation that is about to be freed out of every run's L2.
void ForgetInL2(const Allocation* allocation);

}  // namespace ascend_sim
