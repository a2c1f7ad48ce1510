// What the planners need to know of the processor, beyond its instruction set.
#pragma once

#include <cstdint>

namespace ascend_ops::cpu {

// One core's L2 cache.
int64_t L2Bytes();

// Whether it has AVX-512's products of bfloat16 pairs, and they are quicker than those of floats.
bool MultipliesPairs();

// The most bits of a vector that it works on at a time.
int64_t DataPathBits();

}  // namespace ascend_ops::cpu
