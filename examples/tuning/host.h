// The host side that the tuning examples share: arguments, a device, and arrays on it.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "acl/acl.h"

inline void Require(bool condition, const char* otherwise) {
  if (condition) return;
  std::fprintf(stderr, "%s\n", otherwise);
  std::exit(1);
}

inline uint32_t PositiveArgument(const char* text) {
  char* end = nullptr;
  const long value = std::strtol(text, &end, 10);
  Require(*end == '\0' && value > 0 && value <= (1 << 28), "each number must be from 1 to 2^28");
  return static_cast<uint32_t>(value);
}

class Device {
 public:
  Device() {
    Check(aclInit(nullptr));
    Check(aclrtSetDevice(0));
    Check(aclrtCreateStream(&stream_));
  }

  ~Device() {
    for (void* array : arrays_) aclrtFree(array);
    aclrtDestroyStream(stream_);
    aclrtResetDevice(0);
    aclFinalize();
  }

  aclrtStream stream() const { return stream_; }

  uint8_t* Allocate(size_t bytes) {
    void* array = nullptr;
    Check(aclrtMalloc(&array, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
    arrays_.push_back(array);
    return static_cast<uint8_t*>(array);
  }

  template <typename T>
  uint8_t* Upload(const std::vector<T>& values) {
    const size_t bytes = values.size() * sizeof(T);
    uint8_t* array = Allocate(bytes);
    Check(aclrtMemcpy(array, bytes, values.data(), bytes, ACL_MEMCPY_HOST_TO_DEVICE));
    return array;
  }

  // Waits for the stream first.
  template <typename T>
  std::vector<T> Download(const uint8_t* array, size_t elems) {
    std::vector<T> values(elems);
    const size_t bytes = elems * sizeof(T);
    Check(aclrtSynchronizeStream(stream_));
    Check(aclrtMemcpy(values.data(), bytes, array, bytes, ACL_MEMCPY_DEVICE_TO_HOST));
    return values;
  }

 private:
  static void Check(aclError status) { Require(status == ACL_SUCCESS, "an ACL call failed"); }

  aclrtStream stream_ = nullptr;
  std::vector<void*> arrays_;
};
