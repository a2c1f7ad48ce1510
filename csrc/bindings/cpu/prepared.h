// A call that a kernel has computed, and will compute again at other addresses.
#pragma once

#include "cpu/kernel.h"

namespace ascend_ops::cpu {

struct Call;

class PreparedCall {
 public:
  // `call` must outlive it.
  explicit PreparedCall(const Call* call);

  // As ascend_cpu_run, but without the checks if the kernel has a `prepare`.
  int32_t Run(uint8_t* const* addresses, int threads) const;

 private:
  const Call* call_;
  int selected_;  // the instruction set of `replay_`
  Replay replay_;
};

}  // namespace ascend_ops::cpu
