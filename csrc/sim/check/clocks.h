// Happens-before within a launch, as vector clocks over every core's pipes.
//
// A pipe's instructions start in order but overlap, so a pipe knows that its own earlier
// instructions have finished only after a barrier, or a flag that went round through another pipe.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#include "sim/core/instruction.h"

namespace ascend_sim {

// Scalar stores to GM finish only when the data cache is cleaned, so they count on their own.
inline constexpr int kDataCacheTimeline = kPipeCount;

// For each timeline of one core, how many of its instructions are known to have finished.
struct Times : std::array<uint32_t, kPipeCount + 1> {
  Times() { fill(0); }
  void Join(const Times& other) {
    for (size_t i = 0; i < size(); ++i) (*this)[i] = std::max((*this)[i], other[i]);
  }
};

inline uint32_t CoreKey(const CoreId& core) { return core.index * 2 + core.is_cube; }

using TimesByCore = std::map<uint32_t, Times>;

// What one pipe knows of its own core, and of others.
struct Clock : Times {
  void Join(const Clock& other) {
    Times::Join(other);
    if (other.others != others) JoinOthers(other.others);
  }
  void JoinOthers(const std::shared_ptr<const TimesByCore>& more);
  uint32_t Of(uint32_t core_key, int timeline) const;
  // All that it knows, for other cores to learn.
  TimesByCore AsSeenFrom(uint32_t own_key) const;
  void Learn(TimesByCore known, uint32_t own_key);

  std::shared_ptr<const TimesByCore> others;  // shared, as it changes only at cross-core waits
};

struct CoreClocks {
  // What the next instruction of `pipe` knows, plus that the pipe's earlier ones have finished.
  Clock AfterDraining(pipe_t pipe) const;

  Times issued;
  std::array<Clock, kPipeCount> known;  // by each pipe
  std::map<int, Clock> flags;
  std::map<int, std::pair<pipe_t, Clock>> mutexes;  // as their last Unlock left them
  std::vector<std::shared_ptr<const Clock>> unit_flags;
};

class Clocks {
 public:
  void StartCore(const CoreId& core);
  // Applies the ordering that the instruction establishes, before its accesses are checked.
  CoreClocks& Advance(const Instruction& instruction);

 private:
  struct Signal {
    TimesByCore known;
    int receivers = 0;
  };

  void SetCrossCore(const Instruction& instruction, CoreClocks& core);
  void WaitCrossCore(const Instruction& instruction, CoreClocks& core);

  std::vector<CoreClocks> cores_;  // by slot
  std::unordered_map<uint64_t, Signal> signals_;
};

}  // namespace ascend_sim
