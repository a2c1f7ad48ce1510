// Kernels that would take their process down. Each finding must cite its kernel's line.
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "kernel_operator.h"

#define KERNEL(name) __global__ __vector__ void name(__gm__ int32_t* out, uint64_t n)

// clang-format off
KERNEL(fine) { *out = n; }
KERNEL(null_store) { *reinterpret_cast<int*>(n & 0) = 1; }
KERNEL(wild_load) { *out = *reinterpret_cast<int*>(n << 20); }
KERNEL(host_store) { *reinterpret_cast<int*>(n) = 1; }
KERNEL(host_memset) { memset(reinterpret_cast<void*>(n), 1, 64); }
KERNEL(host_memcpy) { memcpy(reinterpret_cast<void*>(n), out, 64); }
KERNEL(past_the_tensor) { out[16] = 1; }
KERNEL(past_an_array) { int row[4] = {}; row[n] = 1; *out = row[*out]; }
KERNEL(huge_array) { volatile char row[3 << 19]; row[*out] = 1; *out = row[0]; }
int Deep(int n) { AscendC::PipeBarrier<PIPE_ALL>(); volatile int row[999] = {}; return n ? Deep(n + 1) + row[1] : 0; } KERNEL(recursion) { *out = Deep(1); }
KERNEL(aborts) { abort(); }
KERNEL(exits) { exit(0); }
KERNEL(throws) { throw 1; }
KERNEL(traps) { __builtin_trap(); }
KERNEL(endless) { for (volatile int i = 0; i >= 0;) {} }
KERNEL(endless_printing) { for (;;) std::printf("%s", ""); }
int counter;
KERNEL(before_a_global) { int* volatile at = &counter; for (;;) *(at = at - 1) = -1; }
KERNEL(past_halves) { reinterpret_cast<__gm__ half*>(out)[32] = float(reinterpret_cast<__gm__ half*>(out)[33]); }
KERNEL(own_global) { *out = ++counter; }
// clang-format on
