#include "sim/device.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>

namespace ascend_sim {
namespace {

std::mutex device_mutex;
std::map<uintptr_t, uint64_t>& allocations = *new std::map<uintptr_t, uint64_t>;
std::atomic<uint32_t> stream_count;

bool Copy(void* destination, const void* source, uint64_t bytes) {
  std::memmove(destination, source, bytes);
  return true;
}

}  // namespace

void Order::Join(const Order& other) {
  for (uint32_t id = 0; id < other.last_task_.size(); ++id) Add(id, other.last_task_[id]);
}

void Order::Add(uint32_t stream_id, uint32_t task) {
  if (stream_id >= last_task_.size()) last_task_.resize(stream_id + 1);
  last_task_[stream_id] = std::max(last_task_[stream_id], task);
}

Stream::Stream() : id(stream_count++) {}

void* Allocate(uint64_t bytes) {
  std::lock_guard lock(device_mutex);
  void* device = nullptr;
  if (posix_memalign(&device, 512, bytes) != 0) return nullptr;
  allocations[reinterpret_cast<uintptr_t>(device)] = bytes;
  return device;
}

bool Free(void* device) {
  std::lock_guard lock(device_mutex);
  if (!allocations.erase(reinterpret_cast<uintptr_t>(device))) return false;
  std::free(device);
  return true;
}

bool IsDeviceMemory(const void* address, uint64_t bytes) {
  std::lock_guard lock(device_mutex);
  const auto begin = reinterpret_cast<uintptr_t>(address);
  auto next = allocations.upper_bound(begin);
  if (next == allocations.begin()) return false;
  --next;
  return bytes <= next->second && begin - next->first <= next->second - bytes;
}

void MarkUninitialized(void*, uint64_t) {}

bool CopyToDevice(void* device, const void* host, uint64_t bytes, Stream&) {
  return IsDeviceMemory(device, bytes) && Copy(device, host, bytes);
}

bool CopyToHost(void* host, const void* device, uint64_t bytes, Stream&) {
  return IsDeviceMemory(device, bytes) && Copy(host, device, bytes);
}

bool CopyOnDevice(void* destination, const void* source, uint64_t bytes, Stream&) {
  return IsDeviceMemory(destination, bytes) && IsDeviceMemory(source, bytes) &&
         Copy(destination, source, bytes);
}

bool Memset(void* device, uint8_t value, uint64_t bytes, Stream&) {
  return IsDeviceMemory(device, bytes) && std::memset(device, value, bytes);
}

bool Run(const Launch&, Stream&) {
  RecordFinding(FindingKind::kUnsupported, "the simulator has no cores to run a kernel on");
  return false;
}

void SetLaunchHandler(LaunchHandler) {}

}  // namespace ascend_sim
