#include "sim/include/ascendc/workspace.h"

#include "sim/core/call.h"

using namespace ascend_sim;

uint8_t* GetSysWorkSpacePtr() {
  return RequireCore("GetSysWorkSpacePtr", Site("host code", 0)).system_workspace;
}

void AscendC::SetSysWorkspaceForce(uint8_t* workspace) {
  RequireCore("SetSysWorkspace", Site("host code", 0)).system_workspace = workspace;
}
