// While it lives, a kernel that crashes or never ends is abandoned and the process goes on.
#pragma once

#include <signal.h>
#include <time.h>

#include <atomic>
#include <cfenv>

namespace ascend_sim {

// While this is set, launches stop as soon as they can, and leave no finding.
extern std::atomic<bool> launches_are_cancelled;

class FaultGuard {
 public:
  static constexpr int kTicksPerSecond = 4;
  static constexpr int kTickSignal = SIGVTALRM;  // debuggers pass it on silently

  // A core that has used `tick_limit` ticks of CPU time is stopped. Zero is no limit.
  explicit FaultGuard(int tick_limit);
  FaultGuard(const FaultGuard&) = delete;
  ~FaultGuard();

  // The signal for which a core was abandoned, or zero.
  static int Caught();

 private:
  stack_t outer_stack_;
  timer_t timer_;
  bool has_timer_ = false;
  std::fenv_t outer_rounding_;
};

}  // namespace ascend_sim
