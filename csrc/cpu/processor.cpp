#include "cpu/processor.h"

#include <unistd.h>

#include <algorithm>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace ascend_ops::cpu {

int64_t L2Bytes() {
  static const int64_t bytes = [] {
    int64_t reported = 0;
#if defined(_SC_LEVEL2_CACHE_SIZE)
    reported = sysconf(_SC_LEVEL2_CACHE_SIZE);
#endif
    // Arm systems report nothing; larger caches are shared between cores.
    return reported > 0 ? std::clamp<int64_t>(reported, 256 << 10, 2 << 20) : 512 << 10;
  }();
  return bytes;
}

#if defined(__x86_64__)

// Only AMD's cores have been measured to gain.
bool MultipliesPairs() {
  static const bool does = __builtin_cpu_is("amd") && __builtin_cpu_supports("avx512bf16");
  return does;
}

bool HalvesWideVectors() {
  constexpr unsigned kZen4Family = 0x19;
  unsigned version = 0, unused;
  __get_cpuid(1, &version, &unused, &unused, &unused);
  return __builtin_cpu_is("amd") && (version >> 8 & 0xf) + (version >> 20 & 0xff) == kZen4Family;
}

#else

bool MultipliesPairs() { return false; }
bool HalvesWideVectors() { return false; }

#endif

}  // namespace ascend_ops::cpu
