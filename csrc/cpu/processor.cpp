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

int64_t DataPathBits() {
  constexpr unsigned kZen1Family = 0x17, kFirstZen2Model = 0x30, kZen4Family = 0x19;
  unsigned version = 0, unused;
  __get_cpuid(1, &version, &unused, &unused, &unused);
  const unsigned family = (version >> 8 & 0xf) + (version >> 20 & 0xff);
  const unsigned model = (version >> 4 & 0xf) + (version >> 12 & 0xf0);
  if (!__builtin_cpu_is("amd") || family > kZen4Family) return 512;
  return family == kZen1Family && model < kFirstZen2Model ? 128 : 256;
}

#else

bool MultipliesPairs() { return false; }
int64_t DataPathBits() { return 128; }

#endif

}  // namespace ascend_ops::cpu
