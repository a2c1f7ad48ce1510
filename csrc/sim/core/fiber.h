// A function that runs on its own stack and can be suspended.
#pragma once

#include <ucontext.h>

#include "sim/core/mapping.h"

namespace ascend_sim {

class Fiber {
 public:
  // Whatever was running is dropped without unwinding: device code owns nothing.
  void Start(void (*function)()) {
    getcontext(&context_);
    context_.uc_stack = {stack_.data(), 0, kStackBytes};
    context_.uc_link = &caller_;
    makecontext(&context_, function, 0);
  }

  // Returns when the function suspends itself or ends.
  void Resume() { swapcontext(&caller_, &context_); }
  void Suspend() { swapcontext(&context_, &caller_); }

  // Also leaves a signal handler, restoring the signal mask.
  [[noreturn]] void Abandon() {
    setcontext(&caller_);
    __builtin_unreachable();
  }

  // How much of the stack lies below `address`: kStackBytes or more if it is not in the stack.
  uint64_t BytesBelow(const void* address) const {
    return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(stack_.data());
  }

  static constexpr uint64_t kStackBytes = 1 << 20;

 private:
  Mapping stack_{kStackBytes};
  ucontext_t context_;
  ucontext_t caller_;
};

}  // namespace ascend_sim
