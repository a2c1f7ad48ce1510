// How an operator offers a native kernel. The CPU's binding finds it by name and instruction set.
#pragma once

#include "core/definition.h"

namespace ascend_ops::cpu {

// A checked and planned call. It takes the addresses of the tensors among the arguments, in their
// order, and then those of the outputs. It does not throw.
using Replay = std::function<void(uint8_t* const* addresses, int threads)>;

struct alignas(32) Kernel {
  const char* name;
  const char* instruction_set;
  // Fills outputs that are dense and not all empty, or returns false to leave the call to ATen.
  bool (*run)(const Arguments& arguments, const Outputs& outputs, int threads);
  // Null unless a small call would spend much of its time on checks. Takes one that `run` computed.
  Replay (*prepare)(const Arguments& arguments, const Outputs& outputs);
};

template <typename Definition, bool (*kRun)(const Definition&, const Outputs&, int threads)>
bool RunChecked(const Arguments& arguments, const Outputs& outputs, int threads) {
  const CheckedCall<Definition> checked(arguments);
  const auto fits = [](const Result& result, const TensorView& out) {
    return result.sizes == out.sizes;
  };
  if (!std::equal(checked.results.begin(), checked.results.end(), outputs.begin(), outputs.end(),
                  fits)) {
    Refuse("the outputs must have the shapes that the operator's op.h gives");
  }
  return kRun(checked.call, outputs, threads);
}

template <typename Definition, Replay (*kPrepare)(const Definition&, const Outputs&)>
Replay PrepareChecked(const Arguments& arguments, const Outputs& outputs) {
  return kPrepare(CheckedCall<Definition>(arguments).call, outputs);
}

}  // namespace ascend_ops::cpu

#define ASCEND_OPS_QUOTE(word) #word
#define ASCEND_OPS_QUOTE_VALUE(macro) ASCEND_OPS_QUOTE(macro)

// The linker gathers these into one table. Code that registered them at load time would be compiled
// for an instruction set that the machine may lack.
#define ASCEND_OPS_CPU_ENTRY(name, Definition, function, prepare)                   \
  __attribute__((used, section("ascend_cpu_kernels"))) const Kernel k##function = { \
      name, ASCEND_OPS_QUOTE_VALUE(ASCEND_OPS_ISA), RunChecked<Definition, function>, prepare}

#define ASCEND_OPS_CPU_KERNEL(name, Definition, function) \
  ASCEND_OPS_CPU_ENTRY(name, Definition, function, nullptr)
#define ASCEND_OPS_CPU_PREPARED_KERNEL(name, Definition, function, prepare) \
  ASCEND_OPS_CPU_ENTRY(name, Definition, function, (PrepareChecked<Definition, prepare>))
