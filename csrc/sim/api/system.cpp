// Which core this is, its control registers and its clock.
#include "sim/include/ascendc/system.h"

#include "sim/core/call.h"
#include "sim/include/ascendc/unsupported.h"
#include "sim/timing/model.h"

namespace ascend_sim {

int64_t Query(CoreProperty property) {
  const Core& core = RequireCore("GetBlockIdx or its like", Site("host code", 0));
  switch (property) {
    case CoreProperty::kBlock:
      return core.id.block;
    case CoreProperty::kBlockCount:
      return core.execution->launch().block_dim;
    case CoreProperty::kIndex:
      return core.id.index;
    case CoreProperty::kSubBlock:
      return core.id.sub_block;
    case CoreProperty::kSubBlockCount:
      return core.execution->CoresPerBlock(core.id.is_cube);
    default:
      return core.id.is_cube;
  }
}

void SetSaturation(bool saturates, Site site) {
  SetRegisters("SetOverflow", site).saturates = saturates;
}

void SetAtomic(const char* name, const VectorOp* op, DType dtype, Site site) {
  Call call(name, site);
  call.RequireDType(dtype, {DType::kInt8, DType::kInt16, DType::kHalf, DType::kBFloat16,
                            DType::kInt32, DType::kFloat});
  call.core.registers.atomic_type = dtype;
  if (op) call.core.registers.atomic_op = *op;
  call.Issue(InstructionKind::kSetRegister, PIPE_S);
}

void Unsupported(const char* name, const char* what, Site site) {
  Call(name, site).Fail(FindingKind::kUnsupported, "the simulator lacks ", what);
}

}  // namespace ascend_sim

namespace AscendC {

using namespace ascend_sim;

void InitSocState(Site site) {
  Call call("InitSocState", site);
  Registers& registers = call.core.registers;
  registers.mask = Registers().mask;
  registers.mask_counts = false;
  registers.mask_setter.reset();
  registers.atomic_op.reset();
  registers.load_padding = 0;
  registers.copy_loops = {};
  if (call.Is3510()) registers.uses_hf32 = registers.hf32_ties_to_zero = false;
  call.Issue(InstructionKind::kInitialize, PIPE_S);
}

int64_t GetSystemCycle(Site site) {
  Call call("GetSystemCycle", site);
  const Execution& execution = *call.core.execution;
  const int64_t cores = execution.launch().block_dim *
                        (execution.CoresPerBlock(true) + execution.CoresPerBlock(false));
  call.RequireSupport(cores <= 1, "the launch has ", cores,
                      " cores, and the simulator knows the time inside a launch of one only. "
                      "Use simulate --profile");
  call.Issue(InstructionKind::kSetRegister, PIPE_S);
  const int ticks_per_us = call.Is3510() ? 1000 : 50;
  return timing::ElapsedUs(call.core.id) * ticks_per_us;
}

void DisableDmaAtomic(Site site) { SetRegisters("DisableDmaAtomic", site).atomic_op.reset(); }

}  // namespace AscendC
