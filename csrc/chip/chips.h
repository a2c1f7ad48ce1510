// The chips we know, for the planners and the simulator alike.
// Figures are from the platform_config/*.ini files of Huawei's CANN runtime; the clocks of the
// 910B4 and the 910_9362 are those that msprof reports on boards.
#pragma once

#include <cstdint>
#include <string_view>

namespace ascend_ops {

inline constexpr uint64_t kKiB = 1024;
inline constexpr uint64_t kMiB = 1024 * kKiB;

// What every chip of one instruction set shares. Capacities are per core.
struct Architecture {
  const char* name;  // as bisheng's --npu-arch takes it
  uint32_t ub_bytes;
  uint32_t l1_bytes;
  uint32_t l0a_bytes;
  uint32_t l0b_bytes;
  uint32_t l0c_bytes;
  uint32_t bias_table_bytes;
};

inline constexpr Architecture kDav2201 = {"dav-2201", 192 * kKiB, 512 * kKiB, 64 * kKiB,
                                          64 * kKiB,  128 * kKiB, 1 * kKiB};

struct Chip {
  const char* name;  // as aclrtGetSocName returns it
  Architecture arch;
  uint32_t cube_cores;
  uint32_t vector_cores;
  uint32_t clock_mhz;
  uint64_t l2_bytes;
};

inline constexpr Chip kChips[] = {
    {"Ascend910B1", kDav2201, 24, 48, 1850, 192 * kMiB},
    {"Ascend910B2", kDav2201, 24, 48, 1800, 192 * kMiB},
    {"Ascend910B2C", kDav2201, 24, 48, 1800, 192 * kMiB},
    {"Ascend910B3", kDav2201, 20, 40, 1800, 192 * kMiB},
    {"Ascend910B4-1", kDav2201, 20, 40, 1500, 168 * kMiB},
    {"Ascend910B4", kDav2201, 20, 40, 1650, 96 * kMiB},
    {"Ascend910_9362", kDav2201, 20, 40, 1650, 168 * kMiB},
    {"Ascend910_9363", kDav2201, 20, 40, 1500, 168 * kMiB},
    {"Ascend910_9372", kDav2201, 20, 40, 1800, 192 * kMiB},
    {"Ascend910_9381", kDav2201, 24, 48, 1800, 192 * kMiB},
    {"Ascend910_9382", kDav2201, 24, 48, 1800, 192 * kMiB},
    {"Ascend910_9391", kDav2201, 24, 48, 1850, 192 * kMiB},
    {"Ascend910_9392", kDav2201, 24, 48, 1850, 192 * kMiB},
};

// Null for an unknown name.
inline const Chip* FindChip(std::string_view name) {
  for (const Chip& chip : kChips) {
    if (name == chip.name) return &chip;
  }
  return nullptr;
}

}  // namespace ascend_ops
