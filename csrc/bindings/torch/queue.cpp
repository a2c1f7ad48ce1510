// Puts the launch of a user's kernel into torch_npu's task queue, for ascend_ops/_kernels.
#include <string>

#include "bindings/torch/op_plugin.h"

// Returns null, or an error that lasts until the thread's next call.
extern "C" __attribute__((visibility("default"))) const char* ascend_ops_enqueue(
    const char* name, void (*launch)(uint32_t, void*, const char*), uint32_t blocks,
    const char* values, size_t bytes) try {
  const aclrtStream stream = ascend_ops::npu::op_plugin::CurrentStream();
  ascend_ops::npu::op_plugin::Enqueue(name, stream, [=, copy = std::string(values, bytes)] {
    launch(blocks, stream, copy.data());
    return 0;
  });
  return nullptr;
} catch (const std::exception& error) {
  thread_local std::string message;
  message = error.what();
  return message.c_str();
}
