// Those of the vendor's constants that programs use.
#pragma once

#include <cstdint>

#ifndef ASCEND_SIM_OP_HOST
#include "ascend_sim/language.h"
#endif

namespace AscendC {

inline constexpr int32_t K_MAX_DIM = 8;
inline constexpr int32_t BLOCK_CUBE = 16;
inline constexpr int32_t CUBE_MAX_SIZE = 256;
inline constexpr int32_t BYTE_PER_FRACTAL = 512;
inline constexpr int32_t DEFAULT_C0_SIZE = 32;
inline constexpr uint16_t ONE_BLK_SIZE = 32;
inline constexpr uint16_t ONE_REPEAT_BYTE_SIZE = 256;
inline constexpr int32_t DEFAULT_BLOCK_SIZE = 256;
inline constexpr int32_t ONE_BYTE_BIT_SIZE = 8;

inline constexpr int32_t DEFAULT_BLK_NUM = 8;
inline constexpr int32_t DEFAULT_BLK_STRIDE = 1;
inline constexpr uint8_t DEFAULT_REPEAT_STRIDE = 8;
inline constexpr uint8_t HALF_DEFAULT_REPEAT_STRIDE = 4;
inline constexpr uint8_t ONE_FOURTH_DEFAULT_REPEAT_STRIDE = 2;
inline constexpr uint8_t MAX_REPEAT_TIMES = 255;
inline constexpr uint64_t FULL_MASK = ~uint64_t{0};
inline constexpr uint32_t BRCB_BROADCAST_NUMBER = 8;
inline constexpr uint8_t MRG_SORT_ELEMENT_LEN = 4;

inline constexpr uint8_t B8_BYTE_SIZE = 1;
inline constexpr uint8_t B16_BYTE_SIZE = 2;
inline constexpr uint8_t B32_BYTE_SIZE = 4;
inline constexpr uint8_t B64_BYTE_SIZE = 8;
inline constexpr uint8_t B16_DATA_NUM_PER_BLOCK = 16;
inline constexpr uint8_t B32_DATA_NUM_PER_BLOCK = 8;
inline constexpr int32_t B16_DATA_NUM_PER_REPEAT = 128;
inline constexpr int32_t B32_DATA_NUM_PER_REPEAT = 64;
inline constexpr uint32_t ONE_BLK_HALF_NUM = 16;
inline constexpr uint32_t ONE_BLK_FLOAT_NUM = 8;
inline constexpr uint32_t ONE_REPEAT_HALF_SIZE = 128;
inline constexpr uint32_t ONE_REPEAT_FLOAT_SIZE = 64;
inline constexpr uint32_t HALF_REPEAT_SIZE = 128;
inline constexpr uint32_t FLOAT_REPEAT_SIZE = 64;

inline constexpr uint32_t F32_INF = 0x7F800000;
inline constexpr uint32_t F32_NEG_INF = 0xFF800000;
inline constexpr uint32_t F32_NAN = 0x7FC00000;

inline constexpr uint32_t TOTAL_L0A_SIZE = 64 * 1024;
inline constexpr uint32_t TOTAL_L0B_SIZE = 64 * 1024;
#if __NPU_ARCH__ == 2201
inline constexpr uint32_t TOTAL_L0C_SIZE = 128 * 1024;
inline constexpr uint32_t TOTAL_L1_SIZE = 512 * 1024 - 128;
inline constexpr uint32_t TOTAL_UB_SIZE = 192 * 1024;
inline constexpr uint32_t TOTAL_VEC_LOCAL_SIZE = 184 * 1024;
inline constexpr uint32_t TMP_UB_OFFSET = 184 * 1024;
inline constexpr uint32_t CACHE_LINE_SIZE = 64;
#endif

}  // namespace AscendC
