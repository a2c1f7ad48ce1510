// The bit beside each 512 B of L0C that hands it from Mmad to Fixpipe and back.
#pragma once

#include "sim/core/call.h"

namespace ascend_sim {

// Mmad needs its bits clear and Fixpipe needs them set; with `mode` 3 each flips them.
inline void UseUnitFlags(Call& call, bool is_mmad, uint8_t mode, const Region& region) {
  call.Require(mode == 0 || mode == 2 || mode == 3, "unitFlag is ", mode, ", not 0, 2 or 3");
  call.instruction.cube.unit_flag = mode;
  if (mode == 0) return;
  auto& flags = call.core.unit_flags;
  flags.resize(call.settings.chip->arch.l0c_bytes / kUnitFlagBytes);
  for (const Span& span : SortedSpans({region})) {
    for (uint64_t unit = span.begin / kUnitFlagBytes;
         unit * kUnitFlagBytes < span.end && unit < flags.size(); ++unit) {
      if (is_mmad && flags[unit]) {
        call.Fail(FindingKind::kDeadlock, "pipe M waits for the unit flag at byte ",
                  unit * kUnitFlagBytes, " of L0C, which the Mmad at ", *flags[unit],
                  " set and no Fixpipe has cleared. Use unitFlag 2 on every K step but the last, "
                  "and 3 on the last and on a Fixpipe of the whole result");
      }
      if (!is_mmad && !flags[unit]) {
        call.Fail(FindingKind::kDeadlock, "pipe FIX waits for the unit flag at byte ",
                  unit * kUnitFlagBytes,
                  " of L0C, which no Mmad has set. Use unitFlag 3 on the last K step");
      }
      if (mode == 3) flags[unit] = is_mmad ? std::optional(call.instruction.site) : std::nullopt;
    }
  }
}

}  // namespace ascend_sim
