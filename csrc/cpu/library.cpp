// The functions that ascend_ops/_cpu calls, and the choice of instruction set behind them.
#include <atomic>
#include <iterator>
#include <new>

#include "cpu/kernels.h"

#define ASCEND_OPS_EXPORT extern "C" __attribute__((visibility("default")))

namespace ascend_ops::cpu {

namespace avx512 {
extern const Kernels kKernels;
}
namespace avx2 {
extern const Kernels kKernels;
}
namespace neon {
extern const Kernels kKernels;
}
namespace portable {
extern const Kernels kKernels;
}

namespace {

struct InstructionSet {
  const char* name;
  const Kernels* kernels;
  bool (*supported)();
};

// Best first; a machine that runs one runs all after it. ascend_ops/toolchain/cpu.py has the flags.
constexpr InstructionSet kInstructionSets[] = {
#if defined(__x86_64__)
    {"avx512", &avx512::kKernels,
     [] {
       return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
              __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
     }},
    // Every processor with these two has F16C, which older compilers cannot ask about.
    {"avx2", &avx2::kKernels,
     [] { return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"); }},
#elif defined(__aarch64__)
    {"neon", &neon::kKernels, [] { return true; }},
#endif
    {"portable", &portable::kKernels, [] { return true; }},
};

const InstructionSet* const best = [] {
#if defined(__x86_64__)
  __builtin_cpu_init();
#endif
  const InstructionSet* set = kInstructionSets;
  while (!set->supported()) ++set;
  return set;
}();

std::atomic<const InstructionSet*> selected{best};

const Kernels& Selected() { return *selected.load(std::memory_order_relaxed)->kernels; }

template <typename Call>
bool RunIfMemory(void (*kernel)(const Call&), const Call& call) {
  try {
    kernel(call);
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

}  // namespace

// The name of the index-th best instruction set that this machine runs, or null past the last.
ASCEND_OPS_EXPORT const char* ascend_cpu_instruction_set(int index) {
  return index < std::end(kInstructionSets) - best ? best[index].name : nullptr;
}

ASCEND_OPS_EXPORT int ascend_cpu_selected() { return static_cast<int>(selected.load() - best); }

ASCEND_OPS_EXPORT void ascend_cpu_select(int index) { selected = best + index; }

ASCEND_OPS_EXPORT void ascend_cpu_add(const AddCall* call) { Selected().add(*call); }

// These two return false, with the output untouched, if there is no memory for scratch.
ASCEND_OPS_EXPORT bool ascend_cpu_transpose(const TransposeCall* call) {
  return RunIfMemory(Selected().transpose, *call);
}

ASCEND_OPS_EXPORT bool ascend_cpu_conv2d_maxpool(const ConvCall* call) {
  return RunIfMemory(Selected().conv2d_maxpool, *call);
}

// The call's plan as JSON, valid until this thread asks again.
ASCEND_OPS_EXPORT const char* ascend_cpu_describe_conv2d_maxpool(const ConvCall* call) {
  thread_local std::string description;
  description = Selected().describe_conv2d_maxpool(*call);
  return description.c_str();
}

}  // namespace ascend_ops::cpu
