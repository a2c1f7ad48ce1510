#include "cpu/memory.h"

#include <sys/mman.h>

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

}  // namespace

void AdviseHugePages([[maybe_unused]] void* data, [[maybe_unused]] int64_t bytes) {
#if defined(MADV_HUGEPAGE)
  const auto address = reinterpret_cast<int64_t>(data);
  const int64_t begin = RoundUp(address, kHugePageBytes);
  const int64_t end = (address + bytes) / kHugePageBytes * kHugePageBytes;
  if (end > begin) madvise(reinterpret_cast<void*>(begin), end - begin, MADV_HUGEPAGE);
#endif
}

Memory Allocate(int64_t bytes) {
  const int64_t alignment = bytes >= kHugePageBytes ? kHugePageBytes : kCacheLineBytes;
  void* memory = nullptr;
  if (posix_memalign(&memory, alignment, bytes) != 0) throw std::bad_alloc();
  AdviseHugePages(memory, bytes);
  return Memory(static_cast<char*>(memory));
}

ScratchKeeper& ScratchKeeper::OfThread() {
  thread_local ScratchKeeper keeper(kMostKeptBytes);
  return keeper;
}

struct alignas(kCacheLineBytes) Scratch::Block {
  int64_t capacity_bytes;
};

Scratch::Scratch(int64_t bytes, ScratchKeeper& keeper)
    : keeper_(keeper), block_(static_cast<Block*>(keeper.block_.exchange(nullptr))) {
  if (block_ == nullptr || block_->capacity_bytes < bytes) {
    std::free(block_);
    // Huge pages also spread a tile evenly over the sets of L2.
    const int64_t page = bytes >= kHugePageBytes / 4 ? kHugePageBytes : kCacheLineBytes;
    const int64_t total_bytes = RoundUp(bytes + sizeof(Block), page);
    block_ = new (Allocate(total_bytes).release()) Block{total_bytes - int64_t{sizeof(Block)}};
  }
  ASAN_POISON_MEMORY_REGION(data(), block_->capacity_bytes);
}

Scratch::~Scratch() {
  const bool is_kept = block_->capacity_bytes <= keeper_.most_bytes_;
  std::free(is_kept ? keeper_.block_.exchange(block_) : block_);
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
