// The device's allocations. Callers hold the device's lock.
#pragma once

#include <cstdint>
#include <string>

#include "sim/core/global_history.h"
#include "sim/core/mapping.h"
#include "sim/core/memory.h"

namespace ascend_sim {

struct Allocation {
  explicit Allocation(uint64_t bytes);

  uint64_t Address() const { return reinterpret_cast<uintptr_t>(data.data()); }
  bool Holds(uint64_t address, uint64_t length) const {
    return length <= bytes && address - Address() <= bytes - length;
  }
  Memory At(uint64_t offset) const { return {data.data() + offset, shadow.data() + offset}; }

  const uint64_t bytes;
  const Mapping data;
  const Mapping shadow;
  GlobalHistory history;
};

void Append(std::string& text, const Allocation& allocation);

// Null if there is not enough memory.
Allocation* CreateAllocation(uint64_t bytes);
void DestroyAllocation(Allocation* allocation);
// The allocation that holds `address` or ends there, or null.
Allocation* FindAllocation(uint64_t address);
// Also finds one that `address` misses by less than a page.
Allocation* FindAllocationAround(uint64_t address);

// The shadow that a store of uninitialised data leaves in GM, and back to the store's description.
uint8_t ShadowForStore(const std::string& description);
std::string StoreThatLeft(uint8_t shadow);

}  // namespace ascend_sim
