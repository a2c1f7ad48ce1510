// The simulated device as its host sees it: memory, copies, launches and their order.
//
// Everything here does its work before it returns, under one lock, and may be called from any
// thread. A `Stream` only says which earlier work is *guaranteed* to have finished, so that the
// checker can find races between streams whatever order the calls arrive in.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "sim/include/ascend_sim/launch.h"
#include "sim/run.h"

namespace ascend_sim {

// The work that is known to have finished: by a stream, by the host, or at an event.
// Recording an event copies its stream's Order; waiting or synchronising joins one.
class Order {
 public:
  void Join(const Order& other);
  void Add(uint32_t stream_id, uint32_t task);
  bool Knows(uint32_t stream_id, uint32_t task) const {
    return stream_id < last_task_.size() && task <= last_task_[stream_id];
  }

 private:
  std::vector<uint32_t> last_task_;  // by stream id
};

// Work given to one Stream is ordered. The host's blocking copies need a Stream too: join its
// order into a stream when enqueueing, and a stream's order into it when synchronising.
struct Stream {
  Stream();
  const uint32_t id;
  Order order;
};

// Device addresses are host addresses, aligned to 512 B. Null if there is not enough memory.
void* Allocate(uint64_t bytes);
// False unless `device` came from Allocate and is still live.
bool Free(void* device);
bool IsDeviceMemory(const void* address, uint64_t bytes = 1);

// Each returns false, and does nothing, if a device range is not inside one allocation.
bool CopyToDevice(void* device, const void* host, uint64_t bytes, Stream& stream);
bool CopyToHost(void* host, const void* device, uint64_t bytes, Stream& stream);
bool CopyOnDevice(void* destination, const void* source, uint64_t bytes, Stream& stream);
bool Memset(void* device, uint8_t value, uint64_t bytes, Stream& stream);

// One `<<<>>>` with copies of its arguments. It may be kept, copied and run any number of times.
struct Launch {
  Kernel kernel;
  int64_t block_dim;
  Site site;
  std::shared_ptr<const KernelCall> call;
};

// Runs the kernel on every core. False if that led to a finding.
bool Run(const Launch& launch, Stream& stream);

// Receives every `<<<>>>`, with its third argument. Without one, launches run at once.
using LaunchHandler = void (*)(Launch launch, void* acl_stream);
void SetLaunchHandler(LaunchHandler handler);

}  // namespace ascend_sim
