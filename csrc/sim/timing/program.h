// A launch as the timing model keeps it: for each physical core, a list of steps and its counters.
#pragma once

#include <array>
#include <deque>
#include <limits>
#include <vector>

#include "sim/timing/memory_system.h"

namespace ascend_sim::timing {

inline constexpr int kDTypeCount = static_cast<int>(DType::kOther) + 1;

enum class Action : uint8_t {
  kWork,
  kTransfer,  // of the core's transfer `index`
  kBarrier,   // on the scalar unit, `index` has a bit for each pipe to wait for
  // For the rest, `index` is a token.
  kSet,
  kWait,
  // Unit flags let two instructions overlap: one is published, and the other follows it.
  kPublish,  // the pipe's last instruction
  kFollow,   // with the pipe's next instruction
};

struct Step {
  Action action;
  uint8_t pipe;
  uint16_t latency = 0;
  uint32_t source = 0;  // in a profile
  uint32_t index = 0;
  float issue_cycles = 0;
  float cycles = 0;
};

// Something that steps wait for.
struct Token {
  double start = 0, end = 0;
  uint32_t missing_sets = 0;
  bool crosses_cores = false;
};

// Times are in cycles.
struct Counters {
  int first_block = 0, sub_block = 0, blocks = 0;
  double start = 0, end = 0;
  std::array<double, kPipeCount> busy = {}, wait = {};
  std::array<double, kPipeCount> stall = {};  // the part of `busy` that is spent on unit flags
  std::array<uint64_t, kPipeCount> instructions = {};
  uint64_t moved_bytes[kBufferCount][kBufferCount] = {};  // from, to
  // What Mmad and the vector unit read and write.
  std::array<uint64_t, kBufferCount> read_bytes = {}, written_bytes = {};
  std::array<double, kDTypeCount> arithmetic = {};
  uint64_t flops = 0;
  double group_conflicts = 0, bank_conflicts = 0;
  Traffic traffic;
};

struct CoreProgram {
  bool is_cube;
  int physical;
  std::deque<Step> steps = {};
  std::deque<Transfer> transfers = {};
  Counters counters = {};
};

// One call in the kernel's source, on one pipe. It is followed by its issue on the scalar unit.
struct Source {
  Site site;
  const char* name;
  const char* kind;
  pipe_t pipe;
  bool is_cube;
  uint64_t count = 0, bytes = 0;
  double busy = 0, wait = 0;
};

struct Slice {
  uint32_t core, source;
  double start, cycles;
};

struct Profile {
  std::vector<Source> sources;
  std::vector<Slice> slices;
  uint64_t most_slices = 0;
  double slices_until = std::numeric_limits<double>::infinity();

  void Add(const Slice& slice) {
    if (slice.start >= slices_until) return;
    slices.push_back(slice);
    if (slices.size() > 2 * most_slices) Trim();
  }

  // Keeps the earliest.
  void Trim() {
    if (slices.size() <= most_slices) return;
    const auto cut = slices.begin() + most_slices;
    std::nth_element(slices.begin(), cut, slices.end(),
                     [](const Slice& a, const Slice& b) { return a.start < b.start; });
    slices_until = cut->start;
    slices.erase(cut, slices.end());
  }
};

struct Program {
  std::deque<CoreProgram> cores;
  std::deque<Token> tokens;
  std::optional<Profile> profile;
};

}  // namespace ascend_sim::timing
