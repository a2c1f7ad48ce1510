// Memory, and beside each byte a shadow byte that says whether it was ever initialised.
#pragma once

#include <cstdint>
#include <cstring>

namespace ascend_sim {

// Any other shadow is uninitialised too, and in GM says which store left it (see global_memory.h).
inline constexpr uint8_t kNeverWritten = 0;
inline constexpr uint8_t kInitialized = 0xFF;

struct Memory {
  uint8_t* data = nullptr;
  uint8_t* shadow = nullptr;  // null while the checker is off

  Memory operator+(int64_t bytes) const {
    return {data + bytes, shadow ? shadow + bytes : nullptr};
  }
};

// A move is the same for the data and for its shadow, so `move(to, from)` is written once.
template <typename Move>
void MoveWithShadow(Memory to, Memory from, Move move) {
  move(to.data, static_cast<const uint8_t*>(from.data));
  if (to.shadow) move(to.shadow, static_cast<const uint8_t*>(from.shadow));
}

inline void CopyBytes(Memory to, Memory from, uint64_t bytes) {
  MoveWithShadow(to, from, [bytes](uint8_t* a, const uint8_t* b) { std::memmove(a, b, bytes); });
}

inline void SetShadow(Memory memory, uint8_t value, uint64_t bytes) {
  if (memory.shadow) std::memset(memory.shadow, value, bytes);
}

// Repeats the low `elem_bytes` of `bits`.
inline void FillElements(Memory to, uint64_t bits, uint64_t elem_bytes, uint64_t bytes) {
  for (uint64_t width = elem_bytes * 8; width < 64; width *= 2) {
    bits = (bits & ((uint64_t{1} << width) - 1)) * ((uint64_t{1} << width) + 1);
  }
  uint64_t done = 0;
  for (; done + sizeof bits <= bytes; done += sizeof bits) {
    std::memcpy(to.data + done, &bits, sizeof bits);
  }
  std::memcpy(to.data + done, &bits, bytes - done);
  SetShadow(to, kInitialized, bytes);
}

// For bytes whose value the vendor leaves open. As floats of any width they are NaN.
inline void FillJunk(Memory to, uint64_t bytes) {
  std::memset(to.data, 0xFF, bytes);
  SetShadow(to, kNeverWritten, bytes);
}

inline bool AllInitialized(const uint8_t* shadow, uint64_t bytes) {
  uint8_t all = kInitialized;
  for (uint64_t i = 0; i < bytes; ++i) all &= shadow[i];
  return all == kInitialized;
}

}  // namespace ascend_sim
