// The host side of the test programs:  program KERNEL BLOCKS OUTPUT_BYTES [INTEGER ...]
// The kernel's input comes from stdin, and its output goes to stdout.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <iterator>
#include <map>
#include <string>
#include <vector>

#include "acl/acl.h"
#include "kernel_operator.h"

using namespace AscendC;

struct Args {
  __aicore__ inline int64_t operator[](int index) const { return values[index]; }
  int64_t values[256];
};

using TestKernel = void (*)(GM_ADDR, GM_ADDR, Args);
inline std::map<std::string, TestKernel> kernels;

#define KERNEL(name, kind)                               \
  __global__ kind void name(GM_ADDR, GM_ADDR, Args);     \
  const bool name##_is_listed = (kernels[#name] = name); \
  __global__ kind void name(GM_ADDR in, GM_ADDR out, Args args)

// The opening and closing that the strict rules ask for.
struct Frame {
  __aicore__ inline Frame() {
    InitSocState();
    AscendCUtils::SetOverflow(1);
  }
  __aicore__ inline ~Frame() { PipeBarrier<PIPE_ALL>(); }
};

template <typename T = uint8_t>
__aicore__ inline GlobalTensor<T> Gm(GM_ADDR address) {
  GlobalTensor<T> tensor;
  tensor.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address));
  return tensor;
}

template <typename T = uint8_t>
__aicore__ inline LocalTensor<T> At(TPosition position, uint32_t address) {
  return LocalTensor<T>(position, address, 32 * 1024 / sizeof(T));
}

template <typename T = uint8_t>
__aicore__ inline LocalTensor<T> Ub(uint32_t address = 0) {
  return At<T>(TPosition::VECCALC, address);
}

template <HardEvent event>
__aicore__ inline void Fence() {
  SetFlag<event>(0);
  WaitFlag<event>(0);
}

// Calls `function` with a value of the type that has this place in harness.py's DTYPES.
template <typename Function>
__aicore__ inline void WithType(int64_t index, Function function) {
  if (index == 0) function(int8_t{});
  if (index == 1) function(uint8_t{});
  if (index == 2) function(int16_t{});
  if (index == 3) function(half{});
  if (index == 4) function(bfloat16_t{});
  if (index == 5) function(int32_t{});
  if (index == 6) function(float{});
  if (index == 7) function(int64_t{});
}

int main(int argc, char** argv) {
  const std::string input(std::istreambuf_iterator<char>(std::cin), {});
  std::vector<char> output(std::atoll(argv[3]));
  Args args = {};
  for (int i = 4; i < argc; ++i) args.values[i - 4] = std::strtoull(argv[i], nullptr, 10);

  aclrtStream stream;
  void *in, *out;
  aclrtSetDevice(0);
  aclrtCreateStream(&stream);
  aclrtMalloc(&in, input.size(), ACL_MEM_MALLOC_HUGE_FIRST);
  aclrtMalloc(&out, output.size(), ACL_MEM_MALLOC_HUGE_FIRST);
  aclrtMemcpy(in, input.size(), input.data(), input.size(), ACL_MEMCPY_HOST_TO_DEVICE);
  aclrtMemset(out, output.size(), 0, output.size());
  const TestKernel kernel = kernels.at(argv[1]);
  kernel<<<std::atoi(argv[2]), nullptr, stream>>>(static_cast<GM_ADDR>(in),
                                                  static_cast<GM_ADDR>(out), args);
  aclrtSynchronizeStream(stream);
  aclrtMemcpy(output.data(), output.size(), out, output.size(), ACL_MEMCPY_DEVICE_TO_HOST);
  std::fwrite(output.data(), 1, output.size(), stdout);
}
