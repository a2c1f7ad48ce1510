#include "ascend/host/executor.h"

#include <algorithm>

#include "acl/acl.h"
#include "ascend/host/current_chip.h"
#include "core/arithmetic.h"

namespace ascend_ops {
namespace {

// Copies run fastest from addresses aligned like this, and aclrtMalloc's are.
constexpr int64_t kWorkspaceAlignBytes = 512;

}  // namespace

Executor::Executor() : chip_(CurrentChip()) {}

DeviceAddress Executor::Reserve(int64_t bytes) {
  const DeviceAddress address{nullptr, static_cast<int64_t>(reserved_bytes_)};
  reserved_bytes_ += AlignUp(bytes, kWorkspaceAlignBytes);
  workspace_bytes_ = std::max(workspace_bytes_, reserved_bytes_);
  return address;
}

void Executor::Add(Launch launch) {
  launches_.push_back(std::move(launch));
  if (!step_launches_.empty()) ++step_launches_.back();
}

void Executor::BeginStep(int64_t arena_bytes) {
  reserved_bytes_ = 0;
  Reserve(arena_bytes);
  step_launches_.push_back(0);
}

std::string Executor::Describe() const {
  std::string description;
  for (const Launch& launch : launches_) description += launch.describe() + '\n';
  return description + Text("workspace: ", workspace_bytes_, " bytes\n");
}

void Executor::Run(const LaunchMemory& memory, uint64_t workspace_bytes, aclrtStream stream) const {
  if (workspace_bytes < workspace_bytes_) {
    Refuse("workspaceSize must be at least ", workspace_bytes_, ", got ", workspace_bytes);
  }
  if (workspace_bytes_ > 0) NotNull(memory.workspace, "workspace");
  // `<<<>>>` reports only through the thread's last error, which any earlier call may have left.
  aclrtGetLastError(ACL_RT_THREAD_LEVEL);
  for (const Launch& launch : launches_) launch.run(memory, stream);
  // One look serves all, as a success leaves the error in place, and the runtime logs each look.
  // Peeking keeps it for the caller: torch_npu tells device faults apart by it.
  CheckRuntime(aclrtPeekAtLastError(ACL_RT_THREAD_LEVEL), "a kernel launch");
}

}  // namespace ascend_ops
