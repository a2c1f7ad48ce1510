// The part of Execution that notices a core polling GM, and lets the others run meanwhile.
//
// A core polls if it keeps fetching the same few bytes, and neither writes GM nor loads a tile in
// between. A scalar load fetches anew after the cache is cleaned, and a copy after the scalar unit
// has looked at UB.
#include "sim/core/execution.h"
#include "sim/core/global_memory.h"

namespace ascend_sim {
namespace {

constexpr uint32_t kFetchesOfAPoll = 64, kFetchesOfADeadlock = 20'000;
constexpr size_t kMostPlaces = 1024;

}  // namespace

void Execution::FollowPolling(Core& core) {
  Instruction& now = core.instruction;
  Polling& polling = core.polling;
  polling.cleans += now.kind == InstructionKind::kCleanDataCache || now.sync.bypasses_cache;
  for (const Operand& operand : now.operands) {
    const uint64_t bytes = operand.region.End() - operand.region.offset;
    if (operand.buffer != Buffer::GM) {
      polling.looks += now.pipe == PIPE_S && operand.access == Access::kRead;
      continue;
    }
    progress_ += operand.access != Access::kRead;
    if (operand.access != Access::kRead || bytes > kMostPolledBytes ||
        polling.places.size() > kMostPlaces) {
      polling.places.clear();
      continue;
    }
    const uint64_t round = now.pipe == PIPE_S ? polling.cleans : polling.looks;
    if (round == 0) continue;
    const uint8_t* data = operand.allocation->At(operand.region.offset).data;
    Polling::Place& place = polling.places[data];
    place.fetches += std::exchange(place.round, round) != round;
    now.sync.is_poll = place.fetches >= kFetchesOfAPoll;
    if (place.fetches <= kFetchesOfAPoll) continue;
    if (std::exchange(place.progress, progress_) != progress_) place.fetches = kFetchesOfAPoll + 1;
    if (place.fetches > kFetchesOfADeadlock) {
      Stop(core, FindingKind::kDeadlock,
           Text(now.site, ": ", core.id, " polls bytes ",
                Span{operand.region.offset, operand.region.End()}, " of ", *operand.allocation,
                ", and no core is left to change them. Only ", ResidentBlocks(),
                " blocks run at once: the others start as those end"));
    }
    polling.seen.assign(data, data + bytes);
    polling.has_yielded = true;
    core.fiber.Suspend();
    polling.has_yielded = false;
    has_polled_ |= !std::equal(polling.seen.begin(), polling.seen.end(), data);
  }
}

}  // namespace ascend_sim
