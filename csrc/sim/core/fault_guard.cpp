#include "sim/core/fault_guard.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "sim/core/core.h"

namespace ascend_sim {
namespace {

constexpr int kSignals[] = {
    SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, FaultGuard::kTickSignal};

// One launch runs at a time.
struct sigaction outer_actions[NSIG];
volatile sig_atomic_t caught_signal;
int ticks_allowed, ticks_since_cancel;
alignas(16) char handler_stack[1 << 17];

void PassOn(int signal, siginfo_t* info, void* context) {
  const struct sigaction& outer = outer_actions[signal];
  if (outer.sa_flags & SA_SIGINFO) return outer.sa_sigaction(signal, info, context);
  if (outer.sa_handler == SIG_IGN) return;
  if (outer.sa_handler != SIG_DFL) return outer.sa_handler(signal);
  sigaction(signal, &outer, nullptr);
  raise(signal);
}

void OnSignal(int signal, siginfo_t* info, void* context) {
  Core* core = current_core;
  if (signal == FaultGuard::kTickSignal) {
    if (info->si_code != SI_TIMER) return PassOn(signal, info, context);
    if (!core) return;
    core->ticks = core->ticks + 1;
    // A core that makes calls is stopped at its next one, where it holds no lock. The extra tick
    // leaves it the time to get there.
    const bool is_overdue = launches_are_cancelled
                                ? ++ticks_since_cancel > 1
                                : ticks_allowed > 0 && core->ticks > ticks_allowed + 1;
    if (!is_overdue || core->is_in_call) return;
  }
  if (!core) return PassOn(signal, info, context);
  caught_signal = signal;
  core->fiber.Abandon();
}

}  // namespace

std::atomic<bool> launches_are_cancelled;

FaultGuard::FaultGuard(int tick_limit) {
  // The host may have asked for subnormals to be flushed.
  std::fegetenv(&outer_rounding_);
  std::fesetenv(FE_DFL_ENV);

  caught_signal = ticks_since_cancel = 0;
  ticks_allowed = tick_limit;
  const stack_t stack{handler_stack, 0, sizeof handler_stack};
  sigaltstack(&stack, &outer_stack_);
  struct sigaction action = {};
  action.sa_sigaction = OnSignal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
  for (const int signal : kSignals) sigaction(signal, &action, &outer_actions[signal]);

  sigevent event = {};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = kTickSignal;
  event._sigev_un._tid = syscall(SYS_gettid);
  has_timer_ = timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer_) == 0;
  const timespec tick{0, 1'000'000'000 / kTicksPerSecond};
  const itimerspec period{tick, tick};
  if (has_timer_) timer_settime(timer_, 0, &period, nullptr);
}

FaultGuard::~FaultGuard() {
  if (has_timer_) timer_delete(timer_);
  for (const int signal : kSignals) sigaction(signal, &outer_actions[signal], nullptr);
  sigaltstack(&outer_stack_, nullptr);
  std::fesetenv(&outer_rounding_);
}

int FaultGuard::Caught() { return caught_signal; }

}  // namespace ascend_sim
