// Lets host code stand in for a kernel that the simulator does not have.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

namespace ascend_sim::acl {

struct DeviceRange {
  void* begin;
  uint64_t bytes;
  bool written;
  bool has_gaps;  // some of the bytes are not touched
};

// Queues `work`, which reads and writes device memory directly, on an ACL stream. The checker is
// told of `ranges`. What `work` throws becomes the stream's error. Returns an aclError.
__attribute__((visibility("default"))) int EnqueueHostTask(void* stream,
                                                           std::vector<DeviceRange> ranges,
                                                           std::function<void()> work);

}  // namespace ascend_sim::acl
