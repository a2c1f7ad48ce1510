// Scratch memory and huge pages.
#pragma once

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <memory>

#include "cpu/types.h"

namespace ascend_ops::cpu {

// Asks for huge pages under a large buffer that is about to be written for the first time: page
// faults can otherwise cost more than the kernel that fills it.
void AdviseHugePages(void* data, int64_t bytes);

struct FreeMemory {
  void operator()(char* data) const { std::free(data); }
};
using Memory = std::unique_ptr<char[], FreeMemory>;

// Uninitialised, and aligned to a cache line at least. Throws std::bad_alloc.
Memory Allocate(int64_t bytes);

// Holds one block between calls, to spare the next its page faults.
class ScratchKeeper {
 public:
  explicit constexpr ScratchKeeper(int64_t most_bytes) : most_bytes_(most_bytes) {}
  ~ScratchKeeper() { std::free(block_.exchange(nullptr)); }

  // The calling thread's own, for blocks of moderate size.
  static ScratchKeeper& OfThread();

 private:
  friend class Scratch;

  int64_t most_bytes_;
  std::atomic<void*> block_{nullptr};  // rather than a lock, which a fork could leave held
};

// Uninitialised memory for one call. Throws std::bad_alloc.
class Scratch {
 public:
  explicit Scratch(int64_t bytes, ScratchKeeper& keeper = ScratchKeeper::OfThread());
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  char* data() const;

 private:
  struct Block;
  ScratchKeeper& keeper_;
  Block* block_;
};

// Cuts memory into aligned arrays. With no memory it only adds up their sizes, so the code that
// lays scratch out also measures it.
class Arena {
 public:
  explicit Arena(char* memory = nullptr) : memory_(memory) {}

  template <typename T>
  T* Take(int64_t count) {
    return static_cast<T*>(TakeBytes(count * int64_t{sizeof(T)}));
  }
  int64_t used_bytes() const { return used_bytes_; }

 private:
  void* TakeBytes(int64_t bytes);

  char* memory_;
  int64_t used_bytes_ = 0;
};

}  // namespace ascend_ops::cpu
