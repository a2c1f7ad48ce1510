#pragma once

// Declares an ACL call. Its symbol is ascend_sim_<name>, so that in a process that also holds the
// real CANN neither runtime can take the other's calls.
#define ASCEND_SIM_ACL(result, name, ...)                                             \
  extern "C" __attribute__((visibility("default"))) result name(__VA_ARGS__) __asm__( \
      "ascend_sim_" #name)
