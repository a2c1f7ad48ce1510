// Chooses the instruction set, and passes each call to its build of the kernels.
#include "bindings/cpu/library.h"

#include <atomic>
#include <cstring>
#include <iterator>

#include "bindings/cpu/prepared.h"

namespace ascend_ops::cpu {

// The linker defines the ends of the table.
extern "C" __attribute__((visibility("hidden"))) const Kernel __start_ascend_cpu_kernels[],
    __stop_ascend_cpu_kernels[];

namespace {

struct InstructionSet {
  const char* name;
  bool (*supported)();
};

// Best first; a machine that runs one runs all after it. ascend_ops/_build/cpu.py has the flags.
constexpr InstructionSet kInstructionSets[] = {
#if defined(__x86_64__)
    {"avx512",
     [] {
       return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
              __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
     }},
    // Every processor with these two has F16C, which older compilers cannot ask about.
    {"avx2", [] { return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"); }},
#elif defined(__aarch64__)
    {"neon", [] { return true; }},
#endif
    {"portable", [] { return true; }},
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

const Kernel* FindKernel(const char* name) {
  const char* set = selected.load(std::memory_order_relaxed)->name;
  for (const Kernel* each = __start_ascend_cpu_kernels; each != __stop_ascend_cpu_kernels; ++each) {
    if (!std::strcmp(each->name, name) && !std::strcmp(each->instruction_set, set)) return each;
  }
  return nullptr;
}

// Calls body(arguments, outputs). Without `addresses` the tensors have none.
template <typename Body>
Status WithTensors(const Call& call, uint8_t* const* addresses, const Body& body) {
  const Arguments::TensorReader read = [addresses](const void* tensor, const char* name) {
    const Layout& x = *static_cast<const Layout*>(tensor);
    const DTypeFacts& facts = FactsOf(static_cast<DType>(x.dtype), name);
    return TensorView{name,
                      facts.dtype,
                      facts.bytes,
                      Sizes(x.sizes, x.sizes + x.rank),
                      Sizes(x.strides, x.strides + x.rank),
                      {addresses ? addresses[x.address_index] : nullptr, 0}};
  };
  return Guarded(call.name, [&] {
    Outputs outputs;
    for (uint64_t i = 0; i < call.output_count; ++i)
      outputs.push_back(read(&call.outputs[i], "out"));
    body(Arguments{call.arguments, call.argument_count, read}, outputs);
  });
}

}  // namespace

PreparedCall::PreparedCall(const Call* call) : call_(call), selected_(ascend_cpu_selected()) {
  const Kernel* kernel = FindKernel(call->name);
  if (kernel == nullptr || kernel->prepare == nullptr) return;
  // If this fails, every run makes the checks, and reports it.
  WithTensors(*call, nullptr, [&](const Arguments& arguments, const Outputs& outputs) {
    replay_ = kernel->prepare(arguments, outputs);
  });
}

int32_t PreparedCall::Run(uint8_t* const* addresses, int threads) const {
  if (!replay_ || selected != best + selected_) return ascend_cpu_run(call_, addresses, threads);
  replay_(addresses, threads);
  return kSuccess;
}

const char* ascend_cpu_instruction_set(int index) {
  return index < std::end(kInstructionSets) - best ? best[index].name : nullptr;
}

int ascend_cpu_selected() { return static_cast<int>(selected.load() - best); }

void ascend_cpu_select(int index) { selected = best + index; }

int32_t ascend_cpu_run(const Call* call, uint8_t* const* addresses, int threads) {
  const Kernel* kernel = FindKernel(call->name);
  if (kernel == nullptr) return kLeftToAten;
  bool ran = true;
  const Status status =
      WithTensors(*call, addresses, [&](const Arguments& arguments, const Outputs& outputs) {
        ran = kernel->run(arguments, outputs, threads);
      });
  return ran ? status : kLeftToAten;
}

const char* ascend_cpu_last_error() { return LastError().c_str(); }

}  // namespace ascend_ops::cpu
