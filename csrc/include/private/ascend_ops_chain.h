// The first stage of a chain: many operators' launches in one executor, for aclnnAscendOpsCall.
// It serves our own bindings, and is not installed.
// core/chain_reader.h describes the text.
#pragma once

#include "aclnn_ascend_ops.h"

extern "C" {

// The memory of one of the chain's tensors, from its first element to the end of its last.
struct aclnnAscendOpsSlot {
  void* data;
  int64_t bytes;
};

// The inputs come first among the slots. Outputs must overlap no other slot.
ASCEND_OPS_API aclnnStatus aclnnAscendOpsChainGetWorkspaceSize(
    const char* text, const aclnnAscendOpsSlot* slots, uint64_t slotCount, uint64_t inputCount,
    uint64_t* workspaceSize, aclOpExecutor** executor);

// How many of the executor's launches are this step's. A single call is step 0.
ASCEND_OPS_API uint64_t aclnnAscendOpsChainLaunchCount(aclOpExecutor* executor, uint64_t step);
}
