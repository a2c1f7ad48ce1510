// For testing kernels and the checker together: drops one synchronisation of an unchanged kernel.
//
// A mutant is named by its kernel, call, pipes and source line, and by one of two ways:
//   remove    the set or the wait is left out, so its partner has nothing to match
//   unorder   it orders nothing, as if a barrier, a unit flag or both ends of a flag were left out
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "sim/core/instruction.h"

namespace ascend_sim {

// With "", launches only list their mutants. With nothing, they do not even that.
// Call it while no kernel runs.
void ChooseMutant(std::optional<std::string> name);
// Those that the launches since ChooseMutant have, one to a line.
std::string ListedMutants();

bool IsRemoved(const char* kernel, const Instruction& instruction);
std::unique_ptr<Observer> Mutate(const char* kernel, std::unique_ptr<Observer> checker);

}  // namespace ascend_sim
