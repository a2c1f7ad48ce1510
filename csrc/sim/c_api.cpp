// The simulator's interface for Python's ctypes. Returned strings last until the same thread
// calls the same function again.
#include <iterator>

#include "sim/acl/memory.h"
#include "sim/check/mutation.h"
#include "sim/core/fault_guard.h"
#include "sim/device/device.h"
#include "sim/device/run.h"
#include "sim/timing/parameters.h"

extern "C" {

// Returns 0, or -1 for an unknown chip.
int ascend_sim_begin_run(const char* soc, int check, int strict, int compute) {
  const ascend_ops::Chip* chip = ascend_ops::FindChip(soc);
  if (!chip) return -1;
  ascend_sim::Settings settings = ascend_sim::CurrentSettings();
  settings.chip = chip;
  settings.check = check;
  settings.strict = strict;
  settings.compute = compute;
  ascend_sim::BeginRun(settings);
  return 0;
}

// For the run just begun, which otherwise has the enclosing run's options. Returns 0, or -1.
int ascend_sim_set_option(const char* name, const char* value) {
  return ascend_sim::SetOption(name, value) ? 0 : -1;
}

int ascend_sim_takes_parameters(const char* changes) {
  return ascend_sim::timing::ParametersOf(ascend_ops::kChips[0], changes).has_value();
}

void ascend_sim_end_run() { ascend_sim::EndRun(); }

void ascend_sim_cancel_launches(int cancels) { ascend_sim::launches_are_cancelled = cancels; }

int ascend_sim_allocate(void** address, size_t bytes, int is_sparse) {
  return ascend_sim::acl::Malloc(address, bytes, is_sparse);
}

size_t ascend_sim_count_unwritten(const void* device, size_t bytes, uint64_t* first) {
  return ascend_sim::CountUnwritten(device, bytes, *first);
}

const char* ascend_sim_take_report() {
  thread_local std::string json;
  json = ascend_sim::TakeReportJson();
  return json.c_str();
}

// For tests: see check/mutation.h.
void ascend_sim_choose_mutant(const char* name) {
  ascend_sim::ChooseMutant(name ? std::optional<std::string>(name) : std::nullopt);
}

const char* ascend_sim_listed_mutants() {
  thread_local std::string lines;
  lines = ascend_sim::ListedMutants();
  return lines.c_str();
}
}
