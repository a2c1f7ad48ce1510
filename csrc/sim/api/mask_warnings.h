// Warns of a vector call that runs under a mask which was meant for an earlier one.
#pragma once

#include "sim/core/call.h"
#include "sim/include/ascendc/lanes.h"

namespace ascend_sim {

inline uint64_t LanesIn(const std::array<uint64_t, 2>& mask, uint64_t lane_count) {
  const uint64_t low = lane_count < 64 ? mask[0] & ((uint64_t{1} << lane_count) - 1) : mask[0];
  return __builtin_popcountll(low) + (lane_count > 64 ? __builtin_popcountll(mask[1]) : 0);
}

// For a call that has overwritten the mask register. Narrowing it is of note, and so is widening
// what SetVectorMask had narrowed.
inline void NoteMaskOfCall(Call& call, const std::array<uint64_t, 2>& before, uint64_t lane_count) {
  Registers& registers = call.core.registers;
  const bool was_explicit = registers.mask_setter && registers.mask_setter->is_explicit;
  registers.mask_setter.reset();
  if (LanesIn(registers.mask, lane_count) < lane_count ||
      (was_explicit && LanesIn(before, lane_count) < lane_count)) {
    registers.mask_setter = MaskSetter{call.instruction.name, call.instruction.site, false};
  }
}

// For a call with a mask argument, before that takes effect.
inline void WarnOfLeftoverMask(Call& call, const Lanes& lanes, uint64_t lane_count) {
  const Registers& registers = call.core.registers;
  const uint64_t asked = lanes.mask.bits ? 0 : lanes.mask.leading;
  if (registers.mask_counts) {
    if (!lanes.sets_mask || lanes.repeats <= 1 || asked == 0 || asked > lane_count) return;
    return call.Warn(FindingKind::kBadParameter, "SetMaskCount at ", registers.counter_mode_site,
                     " is still in force, so this works on ", asked,
                     " elements in all, not in "
                     "each of ",
                     int{lanes.repeats}, " repeats. Call SetMaskNorm first");
  }
  if (lanes.sets_mask || !registers.mask_setter) return;
  const MaskSetter& setter = *registers.mask_setter;
  const uint64_t left = LanesIn(registers.mask, lane_count);
  if (setter.is_explicit ? std::min(asked, lane_count) <= left : asked == left) return;
  call.Warn(FindingKind::kBadParameter, "isSetMask is false, so this runs under the mask of ", left,
            " lanes that ", setter.name, " left at ", setter.site,
            ". Call SetVectorMask or ResetMask first");
}

}  // namespace ascend_sim
