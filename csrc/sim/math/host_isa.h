// Which of the host's vector instructions the simulator's arithmetic may use.
#pragma once

#include <cstdlib>
#include <string_view>

namespace ascend_sim {

enum class HostIsa { kPortable, kAvx2, kAvx512 };

// ASCEND_OPS_SIM_ISA=portable or avx2 lowers it, so that tests can compare the results.
inline HostIsa BestHostIsa() {
#ifdef __x86_64__
  static const HostIsa best = [] {
    const char* variable = std::getenv("ASCEND_OPS_SIM_ISA");
    const std::string_view limit = variable ? variable : "";
    // Every processor with AVX2 and FMA has F16C, which not every compiler can ask about.
    if (limit == "portable" || !__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) {
      return HostIsa::kPortable;
    }
    return limit != "avx2" && __builtin_cpu_supports("avx512f") ? HostIsa::kAvx512 : HostIsa::kAvx2;
  }();
  return best;
#else
  return HostIsa::kPortable;
#endif
}

}  // namespace ascend_sim
