// Lets the checker see what a kernel does through plain `__gm__` pointers.
//
// Stand-alone programs are compiled with -fsanitize=thread, which announces each load and store
// with a call, and are linked with sanitizer_hooks.cpp in place of that sanitizer's library.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "sim/core/instruction.h"

namespace ascend_sim {

// While one of these lives, accesses by cores are checked.
class PointerWatch {
 public:
  PointerWatch();
  PointerWatch(const PointerWatch&) = delete;
  ~PointerWatch() { is_on_ = false; }

  // `code` is the address that the hook returns to. Host code comes here too, so this is quick.
  static void Note(const void* address, uint64_t bytes, Access access, const void* code) {
    if (is_on_.load(std::memory_order_relaxed)) Check(address, bytes, access, code);
  }
  // Where this launch last followed a pointer, if that is known.
  static std::optional<Site> LastSite();

 private:
  static void Check(const void* address, uint64_t bytes, Access access, const void* code);

  static inline std::atomic<bool> is_on_;
};

}  // namespace ascend_sim
