#include "ops/convolution/cpu/geometry.h"

#include <numeric>

namespace ascend_ops::cpu {

bool MakeWinogradAxis(const Axis& axis, int outputs, WinogradAxis& result) {
  // Beyond these a tile's inputs are too far apart to copy as one patch.
  constexpr int64_t kMaxStride = 4, kMaxDilation = 16;
  if (axis.stride > kMaxStride || axis.dilation > kMaxDilation) return false;

  result = {};
  result.outputs = outputs;
  result.in_step = std::lcm(axis.stride, axis.dilation);
  result.out_step = result.in_step / axis.stride;
  result.tap_step = result.in_step / axis.dilation;

  int64_t piece_taps[WinogradAxis::kMaxPieces];
  int64_t lowest_tap = 0, highest_tap = 0;
  for (int64_t phase = 0; phase < result.tap_step; ++phase) {
    for (int64_t tap = phase; tap < axis.taps; tap += 3 * result.tap_step) {
      if (result.piece_count == WinogradAxis::kMaxPieces) return false;
      const int64_t taps = std::min<int64_t>(3, CeilDiv(axis.taps - tap, result.tap_step));
      const int64_t first_tap = taps == 1 ? tap - result.tap_step : tap;
      piece_taps[result.piece_count] = taps;
      result.pieces[result.piece_count++].first_tap = first_tap;
      lowest_tap = std::min(lowest_tap, first_tap);
      highest_tap = std::max(highest_tap, first_tap);
    }
  }
  result.first_input = lowest_tap * axis.dilation;
  result.input_span =
      (highest_tap - lowest_tap) * axis.dilation + (outputs + 1) * result.in_step + 1;

  // The first position multiplies a piece's first tap alone, and the last its last.
  for (int position = 0; position < outputs + 2; ++position) {
    const int64_t least_taps = position == 0 ? 2 : position == outputs + 1 ? 3 : 1;
    Range& slots = result.position_slots[position];
    slots.begin = result.slot_count;
    for (int piece = 0; piece < result.piece_count; ++piece) {
      const bool needed = piece_taps[piece] >= least_taps;
      result.pieces[piece].slots[position] = needed ? result.slot_count++ : -1;
    }
    slots.size = result.slot_count - slots.begin;
  }
  return true;
}

}  // namespace ascend_ops::cpu
