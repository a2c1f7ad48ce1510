// How work reaches a cube core: at once if the caller is one, and else as a message from a vector
// core. A message leaves on MTE3, so the cube core sees what that pipe has stored before it.
#pragma once

#include "sim/matmul/cube.h"

namespace ascend_sim::matmul {

// The cube core's side of one request.
struct Service {
  Cube& cube;
  std::optional<int> client;  // its sub-block
  Site site;
  bool answers_both = false;

  // Tells the client that all which `pipe` has been given is done.
  void Reply(pipe_t pipe = PIPE_FIX) const;
};

// While a client's tile waits in L0C, the other client is not served.
enum class Claim { kUnchanged, kHoldsL0c, kFreesL0c, kForBoth, kQuits };

using Work = std::function<void(const Service&)>;

// `work` calls Reply `replies` times. Returns the number of the first.
uint64_t Send(const char* name, Claim claim, int64_t replies, Work work, Site site);
void AwaitReply(const char* name, uint64_t number, Site site);

// Runs `work` on this cube core. A vector core of a mixed kernel skips it.
void RunHere(const char* name, const Work& work, Site site);

// The bytes of the system's workspace that stand for these of the calling vector core's UB. All
// that passes between UB and the cube goes through them.
TensorRef Mirror(const char* name, const TensorRef& in_ub, Site site);
// Copies a tensor to its mirror, once the cube core has done with what was there.
TensorRef CopyToMirror(const char* name, const TensorRef& in_ub, Site site);

}  // namespace ascend_sim::matmul
