// One AIC or AIV: its buffers, registers and flags.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "sim/core/fiber.h"
#include "sim/core/held_pipes.h"
#include "sim/core/instruction.h"
#include "sim/core/mapping.h"
#include "sim/core/memory.h"
#include "sim/include/ascendc/elementwise.h"

namespace ascend_sim {

class Execution;
struct PipeState;
namespace matmul {
struct CoreState;
}

inline constexpr int kEventIdCount = 8;
inline constexpr int kCrossCoreIdCount = 16;
// This mode has counters of its own, and an AIC has a set of them for each AIV.
inline constexpr int kOneToOneMode = 4;
inline constexpr int kCrossCoreCounterCount = 3 * kCrossCoreIdCount;
// One more wakes a core that waits for a Matmul's message or reply.
inline constexpr int kMessageCounter = kCrossCoreCounterCount;
inline constexpr int kMutexCount = 28;
// The top of UB, which the compiler and the vendor's libraries may use.
inline constexpr uint64_t kSystemUbBytes = 8 * 1024;
inline constexpr uint64_t kUnitFlagBytes = 512;
inline constexpr uint64_t kMostPolledBytes = 4096;

// Zero for a buffer that the simulator lacks.
uint64_t CapacityOf(Buffer buffer, const ascend_ops::Architecture& arch);

class LocalBuffer {
 public:
  explicit LocalBuffer(uint64_t bytes) : bytes_(bytes), data_(bytes), shadow_(bytes) {}

  uint64_t bytes() const { return bytes_; }
  Memory At(uint64_t offset) const { return {data_.data() + offset, shadow_.data() + offset}; }
  void NoteWrite(Span span) { written_.Include(span); }
  // As on a chip the data stays, but it no longer counts as initialised.
  void Forget();

 private:
  uint64_t bytes_;
  Mapping data_;
  Mapping shadow_;
  Span written_{kNoEnd, 0};
};

struct FeatureMap {
  uint32_t height = 0, width = 0;
  uint32_t pad_left = 0, pad_right = 0, pad_top = 0, pad_bottom = 0;
};

struct CopyLoop {
  uint64_t count = 1;
  uint64_t src_stride_bytes = 0;
  uint64_t dst_stride_bytes = 0;
};

struct CopyLoops {
  CopyLoop inner, outer;
};

// The call that left a mask which a later one may not expect.
struct MaskSetter {
  const char* name;
  Site site;
  bool is_explicit;  // SetVectorMask
};

struct Registers {
  std::array<uint64_t, 2> mask = {~uint64_t{0}, ~uint64_t{0}};
  bool mask_counts = false;
  std::optional<MaskSetter> mask_setter;
  Site counter_mode_site = Site("", 0);
  bool saturates = false;
  bool uses_hf32 = false;
  bool hf32_ties_to_zero = false;
  std::optional<DType> atomic_type;
  std::optional<VectorOp> atomic_op;
  std::optional<float> dequant_scale;
  std::optional<std::array<uint8_t, 16>> compare_mask;
  std::optional<uint64_t> reduced_sum;                     // as bits
  std::optional<std::array<uint32_t, 2>> reduced_extreme;  // its bits, and its index
  std::array<uint16_t, 4> merged_counts = {};
  std::optional<uint64_t> copy_padding;
  std::array<CopyLoops, 2> copy_loops;  // into UB, and out of it
  uint64_t load_padding = 0;
  uint32_t load_boundary = 0;
  bool has_load_repeat = false;
  std::optional<uint32_t> load_stride;
  std::optional<std::array<uint32_t, 3>> fixpipe_matrices;  // their count, and both strides
  std::optional<uint64_t> fixpipe_scale;
  std::optional<TensorRef> fixpipe_scales;
  std::optional<FeatureMap> feature_map;
};

// A flag that has been set and not yet waited for.
struct RaisedFlag {
  pipe_t source;
  pipe_t destination;
  int id;
  Site site;
};

struct CrossCoreSignal {
  uint64_t signal;
  Site site;
  uint64_t sender_work = 0;
};

struct MutexState {
  std::optional<Site> locked_at;
  pipe_t pipe = PIPE_S;
  bool is_allocated = false;
};

// See polling.cpp.
struct Polling {
  struct Place {
    uint64_t round = 0, progress = 0;  // at its last fetch
    uint32_t fetches = 0;
  };
  std::map<const uint8_t*, Place> places;
  uint64_t cleans = 0, looks = 0;
  std::vector<uint8_t> seen;
  bool has_yielded = false;
};

// What starts afresh with each block.
struct CoreState {
  CoreId id = {};
  Execution* execution = nullptr;
  Registers registers;
  std::vector<RaisedFlag> flags;
  std::array<std::vector<CrossCoreSignal>, kMessageCounter + 1> signals;
  HeldPipes held;
  Polling polling;
  std::array<MutexState, kMutexCount> mutexes;
  std::vector<std::optional<Site>> unit_flags;  // where each was set
  std::vector<uint8_t> sparse_indices;          // two bits for each byte of L0B
  std::shared_ptr<PipeState> pipe;
  uint8_t* system_workspace = nullptr;
  std::shared_ptr<matmul::CoreState> matmul;
  std::function<void(Site)> before_pipe_ends;  // gives back what Matmul has taken from the TPipe
  // While a cube core serves this one, it runs its copies to L1, at an address of its choosing.
  void (*forward_to_cube)(const TensorRef& dst, std::function<void(const TensorRef&)> copy,
                          Site site) = nullptr;
  uint64_t work = 0;  // how many of its instructions had operands
  bool has_static_tensors = false;
  uint64_t ub_array_bytes = 0;    // of the C API's `__ubuf__` arrays
  std::optional<int> awaited_id;  // the counter in `signals` that it is blocked on
  bool owes_a_turn = false;
  bool has_waited_across_cores = false;
  bool has_ended = false;
  volatile bool is_in_call = false;
  volatile int ticks = 0;  // of CPU time
};

class Core : public CoreState {
 public:
  void Reset(const CoreId& core_id, Execution* launch);
  LocalBuffer& Local(Buffer buffer, const ascend_ops::Architecture& arch);

  Instruction instruction;  // the current or latest
  Fiber fiber;

 private:
  std::array<std::unique_ptr<LocalBuffer>, kBufferCount> buffers_;
};

// The core whose code this thread is running, or null in host code.
extern thread_local Core* current_core;

}  // namespace ascend_sim
