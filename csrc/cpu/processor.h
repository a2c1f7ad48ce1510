// What the planners need to know of the processor, beyond its instruction set.
#pragma once

#include <cstdint>

namespace ascend_ops::cpu {

// One core's L2 cache.
int64_t L2Bytes();

// Whether it has AVX-512's products of bfloat16 pairs, and they are quicker than those of floats.
bool MultipliesPairs();

// Whether it works on a 512-bit vector in two halves.
bool HalvesWideVectors();

}  // namespace ascend_ops::cpu
