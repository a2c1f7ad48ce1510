#include "cpu/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

#if defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, bytes)
#define ASAN_UNPOISON_MEMORY_REGION(address, bytes)
#endif

namespace ascend_ops::cpu {
namespace {

constexpr int64_t kHugePageBytes = 2 << 20;
constexpr int64_t kMostKeptBytes = 64 << 20;

// An atomic rather than a lock, which a fork could leave held.
std::atomic<void*> kept_block{nullptr};

}  // namespace

int64_t L2Bytes() {
  static const int64_t bytes = [] {
    int64_t reported = 0;
#if defined(_SC_LEVEL2_CACHE_SIZE)
    reported = sysconf(_SC_LEVEL2_CACHE_SIZE);
#endif
    // Arm systems report nothing; larger caches are shared between cores.
    return reported > 0 ? std::clamp<int64_t>(reported, 256 << 10, 2 << 20) : 512 << 10;
  }();
  return bytes;
}

void AdviseHugePages([[maybe_unused]] void* data, [[maybe_unused]] int64_t bytes) {
#if defined(MADV_HUGEPAGE)
  const auto address = reinterpret_cast<int64_t>(data);
  const int64_t begin = RoundUp(address, kHugePageBytes);
  const int64_t end = (address + bytes) / kHugePageBytes * kHugePageBytes;
  if (end > begin) madvise(reinterpret_cast<void*>(begin), end - begin, MADV_HUGEPAGE);
#endif
}

struct alignas(kCacheLineBytes) Scratch::Block {
  int64_t capacity_bytes;
};

Scratch::Scratch(int64_t bytes) : block_(static_cast<Block*>(kept_block.exchange(nullptr))) {
  if (block_ == nullptr || block_->capacity_bytes < bytes) {
    std::free(block_);
    // Huge pages also spread a tile evenly over the sets of L2.
    const int64_t alignment = bytes >= kHugePageBytes / 4 ? kHugePageBytes : kCacheLineBytes;
    const int64_t total_bytes = RoundUp(bytes + sizeof(Block), alignment);
    void* memory = nullptr;
    if (posix_memalign(&memory, alignment, total_bytes) != 0) throw std::bad_alloc();
    AdviseHugePages(memory, total_bytes);
    block_ = new (memory) Block{total_bytes - int64_t{sizeof(Block)}};
  }
  ASAN_POISON_MEMORY_REGION(data(), block_->capacity_bytes);
}

Scratch::~Scratch() {
  std::free(block_->capacity_bytes <= kMostKeptBytes ? kept_block.exchange(block_) : block_);
}

char* Scratch::data() const { return reinterpret_cast<char*>(block_ + 1); }

void* Arena::TakeBytes(int64_t bytes) {
  char* array = memory_ == nullptr ? nullptr : memory_ + used_bytes_;
  if (array != nullptr) {
    ASAN_UNPOISON_MEMORY_REGION(array, bytes);
  }
  // The spare line stays poisoned, so AddressSanitizer sees an overrun into the next array.
  used_bytes_ += RoundUp(bytes, kCacheLineBytes) + kCacheLineBytes;
  return array;
}

}  // namespace ascend_ops::cpu
