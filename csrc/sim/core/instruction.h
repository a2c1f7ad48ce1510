// The record that every API call becomes, and the observers that receive it.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "sim/base/options.h"
#include "sim/core/region.h"
#include "sim/include/ascend_sim/tensor_ref.h"

namespace ascend_sim {

struct Allocation;

inline constexpr int kPipeCount = PIPE_ALL;
inline constexpr int kBufferCount = static_cast<int>(Buffer::MAX);

struct CoreId {
  bool is_cube;
  int block;      // which of the launch's blocks
  int sub_block;  // which of that block's cores of this kind
  int index;      // as GetBlockIdx returns it
  int physical;   // the chip's core of this kind; blocks beyond the chip's take turns
  int slot;       // small, and unique among the cores that have started and not ended
};

enum class Access : uint8_t { kRead, kWrite, kAtomic };

// In place of a peer: the sub-block of a core of the other kind in the same block.
inline constexpr int8_t kOwnCore = -1;

// One operand may take several of these. An operand that is read and written counts as written.
struct Operand {
  Buffer buffer;
  Access access;
  bool bypasses_l2;
  Allocation* allocation;  // in GM, what the region's offset counts from
  Region region;           // one burst of the instruction is one burst here
  int8_t peer = kOwnCore;  // whose on-chip buffer it is
  const uint8_t* buffer_data = nullptr;
};

enum class InstructionKind : uint8_t {
  kCopy,        // DataCopy, DataCopyPad
  kCopyNdToNz,  // and Dn2Nz
  kFill,
  kLoad2d,
  kLoad3d,
  kMmad,
  kFixpipe,  // the vendor's code puts a barrier on FIX before each
  kElementwise,
  kTranspose,
  kGather,
  kRearrange,  // Brcb, GatherMask and sorting
  kScalarAccess,
  // None of the rest has operands.
  kSetFlag,
  kWaitFlag,
  kBarrier,
  kCrossCoreSet,
  kCrossCoreWait,  // on dav-2201 always on PIPE_S, which stops the whole core
  kLock,  // waits for the last kUnlock of mutex `sync.id`, unless that was on the same pipe
  kUnlock,
  kCleanDataCache,
  kSetRegister,
  kInitialize,
};

struct VectorDetail {
  uint64_t repeats = 0;
  uint64_t elems = 0;
  uint32_t preludes = 0;  // moves of one repeat that the vendor's call makes first, and waits for
};

// For Mmad; Fixpipe (m, n); and Load3D (m, k, and the feature map's geometry).
struct CubeDetail {
  uint32_t m = 0, k = 0, n = 0;
  uint8_t unit_flag = 0;
  bool is_hf32 = false;
  uint32_t output_width = 0;
  uint32_t stride_w = 0;
};

struct SyncDetail {
  pipe_t source = PIPE_S;
  pipe_t destination = PIPE_S;
  int id = 0;
  int mode = 0;  // of a cross-core flag
  // A cross-core wait needs every set with the same signal, and `receivers` cores wait for it.
  uint64_t signal = 0;
  int receivers = 0;
  bool waits_first = false;     // in a wait that comes before its set, and in that set
  uint8_t released_pipes = 0;   // by such a set, a bit for each
  bool bypasses_cache = false;  // in a scalar access to GM
  bool is_poll = false;         // in a load of GM that the core keeps repeating
};

struct Instruction {
  const char* name = "";  // of the API call
  Site site;
  CoreId core = {};
  InstructionKind kind = InstructionKind::kSetRegister;
  pipe_t pipe = PIPE_S;         // PIPE_ALL only for a barrier
  DType dtype = DType::kOther;  // of the source, if there is one
  std::vector<Operand> operands;
  VectorDetail vector;
  CubeDetail cube;
  SyncDetail sync;
};

struct LaunchRecord {
  std::string kernel;
  int64_t block_dim = 0;
  uint64_t instructions = 0;
  std::string timing_json = {};               // the model's members of its object, or empty
  std::function<double()> sustained_us = {};  // which later launches may change
  bool has_polled = false;                    // a core has waited for another through GM
};

// Each core's instructions arrive in program order, and a cross-core wait arrives after its sets.
// Otherwise the interleaving of cores means nothing. An instruction arrives before it takes effect.
class Observer {
 public:
  virtual ~Observer() = default;
  virtual void OnCoreStart(const CoreId&) {}
  virtual void OnInstruction(const Instruction& instruction) = 0;
  virtual void OnCoreEnd(const CoreId&) {}
  // Called before the finding that stops a launch.
  virtual void OnStop() {}
  // Not called when a finding stopped the launch.
  virtual void OnLaunchEnd(LaunchRecord&) {}
};

const char* Name(pipe_t pipe);
const char* Name(Buffer buffer);
const char* Name(DType dtype);
std::string EventName(pipe_t source, pipe_t destination);
uint64_t BytesPerElement(DType dtype);
// Whether the vendor lists this pair of pipes for flags on this kind of core.
bool HasEvent(bool is_cube, pipe_t source, pipe_t destination);

// For Text.
void Append(std::string& text, const Site& site);
void Append(std::string& text, const CoreId& core);
void Append(std::string& text, const Span& span);

}  // namespace ascend_sim
