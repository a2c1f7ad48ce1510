// The simulated device as its host sees it: memory, copies, launches and their order.
//
// Everything here does its work before it returns, under one lock, and may be called from any
// thread. A `Stream` only says which earlier work is *guaranteed* to have finished, so that the
// checker can find races between streams whatever order the calls arrive in.
#pragma once

#include <cstdint>

#include "sim/core/task.h"
#include "sim/device/run.h"

namespace ascend_sim {

// Device addresses are host addresses, aligned to 512 B. Null if there is not enough memory.
// A sparse allocation gets neither junk nor huge pages, so its untouched parts cost nothing.
void* Allocate(uint64_t bytes, bool is_sparse);
// False unless `device` came from Allocate and is still live.
bool Free(void* device);
bool IsDeviceMemory(const void* address, uint64_t bytes = 1);
// How many of these bytes nothing has written, and the first of them. 0 while the checker is off.
uint64_t CountUnwritten(const void* device, uint64_t bytes, uint64_t& first);

// Each returns false, and does nothing, if a device range is not inside one allocation.
bool CopyToDevice(void* device, const void* host, uint64_t bytes, Stream& stream);
bool CopyToHost(void* host, const void* device, uint64_t bytes, Stream& stream);
bool CopyOnDevice(void* destination, const void* source, uint64_t bytes, Stream& stream);
bool Memset(void* device, uint8_t value, uint64_t bytes, Stream& stream);

// Runs the kernel on every core. False if that led to a finding.
bool Run(const Launch& launch, Stream& stream);

// Receives every `<<<>>>`, with its third argument. The runtime sets it as the library loads.
using LaunchHandler = void (*)(Launch launch, void* acl_stream);
void SetLaunchHandler(LaunchHandler handler);

}  // namespace ascend_sim
