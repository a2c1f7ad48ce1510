// Who last wrote each byte of one GM allocation, and who has read it since.
//
// It keeps one entry per burst and page, so it is exact to the byte and grows with the tensor.
// It lasts as long as its allocation. Whether two accesses are ordered is the checker's to say.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "sim/core/instruction.h"

namespace ascend_sim {

// One access, by a kernel's instruction or a host's copy.
struct GlobalAccess {
  uint32_t stream;
  uint32_t task;    // the launch or copy, numbered across all streams
  uint32_t time;    // on its timeline
  uint32_t origin;  // from InternOrigin
  uint32_t core : 24;
  uint32_t timeline : 4;
  uint32_t access : 4;
};

class GlobalHistory {
 public:
  // Is given each earlier access that the new one conflicts with, ordered or not.
  using ConflictHandler = std::function<void(const GlobalAccess& earlier, Span shared)>;

  explicit GlobalHistory(uint64_t bytes) : bytes_(bytes) {}

  void Add(const GlobalAccess& access, Span span, const ConflictHandler& on_conflict);

 private:
  struct Entry {
    uint16_t begin, end;  // within the page
    GlobalAccess by;
  };
  struct Page {
    std::vector<Entry> writes;  // sorted, and disjoint
    std::vector<Entry> shared;  // reads and atomics
    size_t compacted_size = 0;
    bool has_atomics = false;
  };

  static void AddToPage(Page& page, uint64_t page_offset, const Entry& entry,
                        const ConflictHandler& on_conflict);
  static void Compact(Page& page);

  uint64_t bytes_;
  std::vector<std::unique_ptr<Page>> pages_;
};

// Where an access was written. It outlives the library that holds the kernel.
struct Origin {
  std::string place;
  std::string call;
  std::string kernel;  // empty for the host
};

uint32_t InternOrigin(const Origin& origin);
const Origin& OriginAt(uint32_t index);

}  // namespace ascend_sim
