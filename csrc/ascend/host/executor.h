// What an operator's first stage hands to its second: a list of launches and a workspace layout.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "acl/acl.h"
#include "core/chain_reader.h"
#include "core/chips.h"
#include "core/status.h"
#include "core/tensor_view.h"

namespace ascend_ops {

// The addresses that only the second stage is given.
struct LaunchMemory {
  uint8_t* workspace;
  const std::vector<uint8_t*>& slots;  // none outside a chain

  uint8_t* Resolve(DeviceAddress address) const {
    if (address.base && !slots.empty()) {
      address.base = slots[reinterpret_cast<intptr_t>(address.base) / kMaxSlotBytes - 1];
    }
    return address.Resolve(workspace);
  }
};

class Executor {
 public:
  struct Launch {
    std::function<std::string()> describe;  // deferred: most calls never ask
    std::function<void(const LaunchMemory&, aclrtStream)> run;
  };

  // Plans for the calling thread's current device.
  Executor();

  const Chip& chip() const { return chip_; }
  uint64_t workspace_bytes() const { return workspace_bytes_; }

  DeviceAddress Reserve(int64_t bytes);
  void Add(Launch launch);

  // Adds `launch(tiling, addresses..., stream)`.
  template <typename Launcher, typename Tiling, typename... Addresses>
  void Add(std::function<std::string()> describe, Launcher launch, const Tiling& tiling,
           const Addresses&... addresses) {
    last_launcher_ = reinterpret_cast<void*>(launch);
    Add({std::move(describe), [=](const LaunchMemory& memory, aclrtStream stream) {
           launch(tiling, memory.Resolve(addresses)..., stream);
         }});
  }

  // Whether that is the latest launch's, whose code the cores then still hold.
  template <typename Launcher>
  bool Follows(Launcher launch) const {
    return last_launcher_ == reinterpret_cast<void*>(launch);
  }

  // Starts a chain's next step. The arena opens the workspace, and each step reuses what follows.
  void BeginStep(int64_t arena_bytes);
  const Sizes& step_launches() const { return step_launches_; }

  std::string Describe() const;
  void Run(const LaunchMemory& memory, uint64_t workspace_bytes, aclrtStream stream) const;

 private:
  Chip chip_;
  void* last_launcher_ = nullptr;
  std::vector<Launch> launches_;
  uint64_t workspace_bytes_ = 0;
  uint64_t reserved_bytes_ = 0;
  Sizes step_launches_;
};

}  // namespace ascend_ops
