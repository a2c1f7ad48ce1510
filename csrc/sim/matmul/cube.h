// The buffers and flags of one cube core, which all its Matmul objects share.
//
//   GM ─ MTE2 ─ slots of L1 ─ MTE1 ─ slots of L0A, L0B ─ M ─ slots of L0C ─ FIX ─ GM
//
// L1 and L0C come from the core's TPipe, and L0A, L0B and the bias table are used from their start.
#pragma once

#include <array>
#include <map>
#include <tuple>
#include <vector>

#include "sim/matmul/moves.h"
#include "sim/matmul/relay.h"

namespace ascend_sim::matmul {

class Cube {
 public:
  // Sums a tile in L0C, or in the program's `own_l0c`.
  void Multiply(const Product& product, const Tile& tile, bool accumulates,
                const TensorRef* own_l0c);
  // Stores the tile that was summed last. `output` starts at that tile.
  void Store(const Product& product, const Tile& tile, const Output& output);
  // Both at once. `next` is the tile that is sure to follow, if any.
  void Produce(const Product& product, const Tile& tile, const Tile* next, const Output& output);

  // Both vector cores number their L1 from 0, so each tensor of theirs gets a place of its own.
  TensorRef PlaceInL1(int sub_block, TensorRef tensor, bool is_written, Site site);
  // Runs a copy to such a place, in order with all else.
  void CopyBetweenProducts(const std::function<void()>& copy, Site site);

  // Waits for every flag that is still set.
  void Drain(Site site);

 private:
  struct Slots {
    uint64_t bytes = 0, count = 0;
    uint64_t Total() const { return bytes * count; }
    bool operator==(const Slots& other) const {
      return bytes == other.bytes && count == other.count;
    }
  };
  struct Layout {
    std::array<Slots, 2> l1, l0;  // of A and of B
    Slots l0c;
    uint64_t bias_bytes = 0, scales_bytes = 0;
    auto Fields() const { return std::tie(l1, l0, l0c, bias_bytes, scales_bytes); }
  };
  struct L1Slot {
    std::array<uint64_t, 3> content = {};  // the pass, and the window's place
    Panel panel = {};
    uint64_t filled = 0, emptied = 0;  // tickets
    uint64_t last_use = 0;
  };
  struct L0cSlot {
    const void* owner = nullptr;
    int64_t strip_rows = 0, columns = 0;
    uint64_t stored = 0;
    bool has_unit_flags = false;
  };

  static Layout LayoutFor(const Product& product, bool needs_l0c);
  void Arrange(const Product& product, bool needs_l0c);
  uint64_t L1Address(int part) const;
  L1Slot& Fetch(const Product& product, int side, const Tile& tile, int64_t step);
  void FetchAhead(const Product& product, int side, const Tile& tile, int64_t step,
                  const Tile* next);
  TensorRef TakeL0c(const Product& product, const Tile& tile, bool accumulates, bool uses_flags);
  TensorRef LastSums(const Product& product) const;
  void Sum(const Product& product, const Tile& tile, const Tile* next, const TensorRef& sums,
           bool accumulates, bool uses_flags);

  Layout layout_;
  QueueBuffer l1_ = {}, l0c_ = {};
  std::array<std::vector<L1Slot>, 2> l1_slots_;
  std::array<uint64_t, 2> l0_multiplied_ = {};
  std::array<L0cSlot, 2> l0c_slots_;
  uint64_t uses_ = 0, steps_ = 0, l0c_slot_ = 0;
  uint64_t bias_emptied_ = 0, bias_multiplied_ = 0, scales_stored_ = 0;
  std::map<std::pair<int, uint64_t>, QueueBuffer> places_;

  using Event = AscendC::HardEvent;
  Relay filled_{Event::MTE2_MTE1, 5}, emptied_{Event::MTE1_MTE2, 5};
  Relay multiplied_{Event::M_MTE1, 2}, stored_{Event::FIX_M, 2}, scaled_{Event::FIX_MTE2, 1};
};

}  // namespace ascend_sim::matmul
