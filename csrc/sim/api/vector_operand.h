// Turns a vector call's mask, repeats and strides into bytes of UB.
#pragma once

#include <vector>

#include "sim/core/call.h"
#include "sim/include/ascendc/lanes.h"

namespace ascend_sim {

// Repeats that all have the same lanes switched on. Counting makes a second one for the tail.
struct Pass {
  uint64_t first_repeat;
  uint64_t repeats;
  std::vector<Span> lanes;

  uint64_t LanesPerRepeat() const;
};

// For a call with nothing to do, which only dav-2201 promises to skip.
void SkipEmptyCall(Call& call);

// Empty if the call does nothing. Updates the mask register as the vendor's code does.
std::vector<Pass> ResolvePasses(Call& call, const Lanes& lanes, uint64_t widest_elem_bytes);

// One tensor of a vector call during one pass.
class VectorOperand {
 public:
  // Names it to the call. `slot` is 0 for dst, and 1 and 2 for the sources.
  VectorOperand(Call& call, Argument argument, int slot, const Pass& pass, VectorStride stride);

  // The active elements of some repeats, side by side; in `scratch` unless they already are.
  Memory Load(uint64_t first_repeat, uint64_t repeats, Memory scratch) const;
  void Store(uint64_t first_repeat, uint64_t repeats, Memory elements) const;

  // Whether it shares bytes with `source` other than each element with itself.
  bool Crosses(const VectorOperand& source) const;
  // The vendor's rules for a destination that crosses a source.
  void CheckOverlap(Call& call, const VectorOperand& source, bool may_accumulate,
                    bool is_cast) const;

 private:
  template <typename Visitor>
  void ForEachPiece(uint64_t first_repeat, uint64_t repeats, Visitor visit) const;
  Span Bounds() const;
  bool HasPiecesOf(const VectorOperand& other) const;

  const char* name_;
  uint64_t elem_bytes_;
  uint64_t address_;  // of the pass's first repeat
  Memory memory_;     // at that address
  uint64_t repeats_;
  uint64_t repeat_bytes_;
  std::vector<Span> pieces_;  // of one repeat, in lane order
};

}  // namespace ascend_sim
