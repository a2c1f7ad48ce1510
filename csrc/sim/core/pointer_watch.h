// Where a launch last followed a plain pointer. sanitizer_hooks.cpp keeps it up to date.
#pragma once

#include <atomic>
#include <optional>

#include "sim/core/instruction.h"

namespace ascend_sim {

// While one of these lives, accesses by cores are checked.
struct PointerWatch {
  PointerWatch() {
    last_code = nullptr;
    is_on = true;
  }
  PointerWatch(const PointerWatch&) = delete;
  ~PointerWatch() { is_on = false; }

  // The source line of `last_code`, if that is known.
  static std::optional<Site> LastSite();
  // Whether the bytes are among the static variables of the binary that has `last_code`.
  static bool IsOwnVariable(const void* address, uint64_t bytes);

  static inline std::atomic<bool> is_on;
  static inline const void* last_code;
};

}  // namespace ascend_sim
