// What the parts of the ACL runtime share.
#pragma once

#include <memory>
#include <vector>

#include "sim/acl/error.h"
#include "sim/acl/handles.h"
#include "sim/acl/queue.h"
#include "sim/text.h"

// Returns from the enclosing ACL call if `expression` is an error.
#define ASCEND_SIM_TRY(expression)                                               \
  do {                                                                           \
    if (const aclError error = (expression); error != ACL_SUCCESS) return error; \
  } while (false)

namespace ascend_sim::acl {

inline constexpr int32_t kDeviceCount = 8;                          // as in an Atlas 800T A2 server
inline constexpr uint64_t kDeviceMemoryBytes = uint64_t{32} << 30;  // the smallest 910B's

struct Context {
  int32_t device;
  aclrtStream default_stream;
};

// Captured work. A replay runs it in the order of capture, also where it forked to other streams.
struct Graph {
  aclmdlRI handle = nullptr;
  const Queue* origin = nullptr;
  std::mutex mutex;
  std::vector<Task> tasks;
};

aclError CheckDevice(int64_t device);

aclError CurrentContext(Context* context);

// A null stream is the current context's default stream.
aclError FindQueue(aclrtStream stream, std::shared_ptr<Queue>* queue);

// Queues a task on a stream, or adds it to the graph being captured there.
aclError Enqueue(aclrtStream stream, Task task);

// Fails if this thread's capture mode forbids blocking copies and fills just now.
aclError CheckMayBlock(const char* call = __builtin_FUNCTION());

// Records the finding for a task whose memory is gone, and returns its text.
std::string FreedTooEarly();

// Like Handles::Find, for a handle that a caller gave.
template <typename Object>
aclError Find(void* handle, const char* noun, std::shared_ptr<Object>* object) {
  *object = Handles<Object>::Table().Find(handle);
  if (*object) return ACL_SUCCESS;
  return Fail(ACL_ERROR_RT_INVALID_HANDLE, Text("the ", noun, " was destroyed or never created"));
}

}  // namespace ascend_sim::acl
