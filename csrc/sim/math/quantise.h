// What Fixpipe does to a sum under a scale word. From its top, the word holds: whether bytes are
// signed (bit 46), their offset (45 to 37), whether to shift first (36), by how much less 1 (35 to
// 32), and a float of which the top 19 bits count.
#pragma once

#include "sim/include/ascend_sim/tensor_ref.h"

namespace ascend_sim {

struct Quantiser {
  DType to, from;
  bool rectifies;
  bool saturates;
  bool may_shift;  // dav-3510 ignores those bits

  void Apply(uint64_t word, const uint8_t* sum, uint8_t* result) const;
};

}  // namespace ascend_sim
