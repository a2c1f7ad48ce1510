// The functions that ascend_ops/_backends/cpu.py calls. They are private to the package.
#pragma once

#include <cstdint>

#include "core/definition.h"

#define ASCEND_OPS_EXPORT extern "C" __attribute__((visibility("default")))

namespace ascend_ops::cpu {

// What an argument's `tensor` points to here. Addresses come apart, so that a call can be reused.
struct Layout {
  int32_t dtype;
  int32_t address_index;
  uint64_t rank;
  const int64_t* sizes;
  const int64_t* strides;
};

struct Call {
  const char* name;
  const aclnnAscendOpsArgument* arguments;
  uint64_t argument_count;
  const Layout* outputs;
  uint64_t output_count;
};

constexpr int32_t kLeftToAten = -1;

// The name of the index-th best instruction set that this machine runs, or null past the last.
ASCEND_OPS_EXPORT const char* ascend_cpu_instruction_set(int index);
ASCEND_OPS_EXPORT int ascend_cpu_selected();
ASCEND_OPS_EXPORT void ascend_cpu_select(int index);

// Returns kLeftToAten or a Status. Only success writes to the outputs.
ASCEND_OPS_EXPORT int32_t ascend_cpu_run(const Call* call, uint8_t* const* addresses, int threads);

// Steps that all treat `images` alike and apart, so that one image can pass through them before the
// next, while it is in cache.
struct Stretch {
  int64_t first_step, end_step, images;
};

struct ChainShape {
  int64_t slot_count, input_count, output_count, stretch_count, image_bytes;
};

// The plans of one model's chains, its packed weights and its arena. Threads may share it.
class Chains;
ASCEND_OPS_EXPORT Chains* ascend_cpu_new_chains();
ASCEND_OPS_EXPORT void ascend_cpu_delete_chains(Chains* chains);
// Returns a Status. The slots are inputs, outputs that overlap no other, and further inputs. One
// more follows them, which the call supplies: `image_bytes` for each image of a stretch.
ASCEND_OPS_EXPORT int32_t ascend_cpu_run_chain(Chains* chains, const char* text,
                                               const ChainShape* shape, const int64_t* slot_bytes,
                                               const Stretch* stretches, uint8_t* const* slots,
                                               int threads);

ASCEND_OPS_EXPORT const char* ascend_cpu_last_error();

}  // namespace ascend_ops::cpu
