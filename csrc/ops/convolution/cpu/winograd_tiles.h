// Where Winograd's tiles lie, and the transform of x into them, for the convolution and its
// weight's gradient.
#pragma once

#include "ops/convolution/cpu/plan.h"
#include "ops/convolution/cpu/survey.h"
#include "ops/convolution/cpu/winograd_transforms.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {

// Raises `peak`, and passes the value on.
ASCEND_OPS_INLINE Floats Noted(Floats& peak, Floats value) {
  peak = Peak(peak, value);
  return value;
}

// Steps through the first outputs of consecutive tiles without dividing.
class TileCursor {
 public:
  TileCursor(const WinogradAxis& axis, int64_t tile)
      : step_(axis.out_step),
        period_(axis.period()),
        phase_(tile % step_),
        output_(axis.FirstOutput(tile)) {}
  int64_t output() const { return output_; }
  void Next() {
    ++output_;
    if (++phase_ < step_) return;
    phase_ = 0;
    output_ += period_ - step_;
  }

 private:
  int64_t step_, period_, phase_, output_;
};

// Where one pair of pieces keeps each position, in floats; negative for those it leaves out.
template <int kSize>
struct SlotOffsets {
  int64_t offsets[kSize][kSize];

  SlotOffsets(const Plan& plan, int row_piece, int column_piece, int64_t slot_pitch) {
    for (int row = 0; row < kSize; ++row) {
      for (int column = 0; column < kSize; ++column) {
        const int64_t row_slot = plan.tile_rows.pieces[row_piece].slots[row];
        const int64_t column_slot = plan.tile_columns.pieces[column_piece].slots[column];
        // The slots of one position follow each other, as one product takes them all.
        const Range down = plan.tile_rows.position_slots[row];
        const Range across = plan.tile_columns.position_slots[column];
        const int64_t slot = down.begin * plan.tile_columns.slot_count + down.size * across.begin +
                             (row_slot - down.begin) * across.size + column_slot - across.begin;
        offsets[row][column] = row_slot < 0 || column_slot < 0 ? -1 : slot * slot_pitch;
      }
    }
  }

  // Prefetches two steps of `step` floats ahead.
  ASCEND_OPS_INLINE void Write(float* to, int64_t step, int row, int column, Floats value) const {
    // Only outer positions are ever left out.
    const bool inner = row % (kSize - 1) != 0 && column % (kSize - 1) != 0;
    if (!inner && offsets[row][column] < 0) return;
    PrefetchToL1(to + offsets[row][column], 2 * step * sizeof(float));
    Store(to + offsets[row][column], value);
  }
};

// Where the filter has each tap of one pair of pieces; negative for those that only pad them.
struct PieceTaps {
  int64_t offsets[3][3];

  PieceTaps(const ConvProblem& problem, const Plan& plan, int row_piece, int column_piece,
            int64_t tap_pitch) {
    const WinogradAxis &down = plan.tile_rows, &across = plan.tile_columns;
    for (int i = 0; i < 9; ++i) {
      const int64_t row = down.pieces[row_piece].first_tap + i / 3 * down.tap_step;
      const int64_t column = across.pieces[column_piece].first_tap + i % 3 * across.tap_step;
      // A lone tap's left neighbour belongs to the piece before it.
      const bool exists = row < problem.rows.taps && column < problem.columns.taps &&
                          (i / 3 > 0 || down.pieces[row_piece].slots[0] >= 0) &&
                          (i % 3 > 0 || across.pieces[column_piece].slots[0] >= 0);
      offsets[i / 3][i % 3] = exists ? (row * problem.columns.taps + column) * tap_pitch : -1;
    }
  }
};

// [slot][tile][channel], and the largest magnitude in each channel so far.
struct TiledInputs {
  float* data;
  int64_t tile_pitch, slot_pitch;
  float* peaks;
};

// Transforms a chunk's tiles of one image. `zeros` has one for each channel.
void TransformImage(const ConvCall& call, const Plan& plan, const Box& chunk, int64_t image,
                    Range channels, float* patch_room, const float* zeros, const TiledInputs& to);
int64_t TilePatchFloats(const ConvProblem& problem, const Plan& plan);

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
