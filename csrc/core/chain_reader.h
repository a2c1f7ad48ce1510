// Reads a chain: a run of layers whose tensors lie in its caller's slots and in an arena.
//
// The text is these fields, with white space between them. A string is as std::quoted writes it.
//   chain     arena_bytes, the count of steps, each step
//   step      the operator's name, busy_bytes, out as a view, the count of arguments, each
//             argument. The step's own workspace starts after the arena's first busy_bytes
//   argument  name, kind, and then a view for a tensor, or else the other fields of an
//             aclnnAscendOpsArgument: dtype, integer, the bits of real, integers as a list, text
//   view      slot (-1 is the arena), offset_bytes, dtype, sizes and strides as lists
//   list      the count of values, each value
#pragma once

#include "core/layout_checks.h"

namespace ascend_ops {

// A chain is planned once, for tensors that move from call to call. Its planners see a stand-in for
// each slot's address, which keeps all that they may look at: its place in a 512-byte line.
inline constexpr int64_t kMaxSlotBytes = int64_t{1} << 46;
inline constexpr uint64_t kMaxChainSlots = 1 << 16;

inline int64_t LineOffset(const void* address) {
  return reinterpret_cast<uintptr_t>(address) % 512;
}

inline uint8_t* StandIn(int64_t slot, const void* address) {
  return reinterpret_cast<uint8_t*>((slot + 1) * kMaxSlotBytes + LineOffset(address));
}

// The memory of one of the chain's tensors, from its first element to the end of its last.
struct ChainSlot {
  void* data;
  int64_t bytes;
};

struct ChainSlots {
  std::vector<ChainSlot> all;  // the inputs first
  int64_t input_count;
  uint8_t* arena = nullptr;  // its stand-in, or null for the start of the workspace
};

struct ChainStep {
  const char* name;
  int64_t busy_bytes;
  Arguments arguments;
  // Once the arguments are read: checks the view that takes their result, and returns it.
  std::function<TensorView(const Results&, bool writes_views)> out;
};

// Calls `plan` for each step, whose number a refusal then names. Returns the arena's bytes.
int64_t ReadChain(const char* text, const ChainSlots& slots,
                  const std::function<void(const ChainStep&)>& plan);

}  // namespace ascend_ops
