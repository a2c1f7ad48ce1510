// Brings the weight and the bias into the cube's layouts (tiling.h).
//
//   weight  GM -> in slot [filter][channel, tap] -> scratch [channel][tap, filter]
//              -> out slot [tap, filter][channel] -> GM
#pragma once

#include "ascend/device/elementwise.h"
#include "ops/convolution/ascend/pack_slots.h"

namespace ascend_ops::device {

template <typename T>
class WeightPacker {
 public:
  __aicore__ inline WeightPacker(const PackTiling& tiling, PackSlots& ub)
      : tiling_(tiling), ub_(ub) {}

  // Counting the cores backwards gives spare items to those that had the least of x.
  __aicore__ inline void Process(GM_ADDR weight, GM_ADDR bias, GM_ADDR packed_weight,
                                 GM_ADDR packed_bias) {
    const int64_t core = tiling_.cores - 1 - AscendC::GetBlockIdx();
    const Share filters(tiling_.weight_items, tiling_.cores, core);
    Odometer<4> item(tiling_.weight_counts, 4, filters.first);
    for (int64_t i = 0; i < filters.count; ++i, item.Advance()) {
      PackFilters(item, weight, packed_weight);
    }

    const Share biases(tiling_.bias_items, tiling_.cores, core);
    if (biases.count == 0) return;
    Odometer<2> part(tiling_.bias_counts, 2, biases.first);
    for (int64_t i = 0; i < biases.count; ++i, part.Advance()) PackBiases(part, bias, packed_bias);
  }

 private:
  static constexpr uint32_t kElemBytes = sizeof(T);
  static constexpr uint32_t kBlockChannels = kBlockBytes / kElemBytes;
  using Transpose = UbTranspose<kElemBytes>;

  // 16 filters, over all the taps of some blocks or over some taps of one block.
  __aicore__ inline void PackFilters(const Odometer<4>& item, GM_ADDR weight, GM_ADDR packed) {
    const int64_t group = item[0];
    const int64_t filter = item[1] * kFractalRows;
    const int64_t block = item[2] * tiling_.part_blocks;
    const int64_t tap = item[3] * tiling_.part_taps;
    const uint32_t filters = PartSize(tiling_.filters, kFractalRows, item[1]);
    const uint32_t channels =
        PartSize(tiling_.channels, tiling_.part_blocks * kBlockChannels, item[2]);
    const uint32_t blocks = CountOf<kBlockChannels>(channels);
    const uint32_t taps = PartSize(tiling_.taps, tiling_.part_taps, item[3]);
    const uint32_t row_elems = channels * tiling_.part_taps;
    const uint32_t in_pitch_bytes = OddPitchBytes<kElemBytes>(row_elems);

    const int64_t filter_bytes = tiling_.channels * tiling_.taps * kElemBytes;
    GM_ADDR src = weight + (group * tiling_.filters + filter) * filter_bytes +
                  (block * kBlockChannels * tiling_.taps + tap) * kElemBytes;
    const Ub in = ub_.In(ub_.input.BeginFill());
    if (tiling_.part_taps == tiling_.taps) {
      LoadRows(in, src, {filters, row_elems * kElemBytes, filter_bytes, in_pitch_bytes});
    } else {
      for (uint32_t channel = 0; channel < channels; ++channel) {
        LoadRows(in[channel * tiling_.part_taps * kElemBytes],
                 src + channel * tiling_.taps * kElemBytes,
                 {filters, taps * kElemBytes, filter_bytes, in_pitch_bytes});
      }
    }
    ub_.input.EndFill();

    ub_.input.BeginUse();
    const Ub scratch = ub_.Scratch();
    for (uint32_t first = 0; first < kFractalRows; first += Transpose::kPatchRows) {
      Transpose::Strip(UbMatrix(scratch[first * kElemBytes], kFractalRows * kElemBytes),
                       UbMatrix(in[first * in_pitch_bytes], in_pitch_bytes),
                       filters - Least(first, filters), row_elems, ub_.Zeros());
    }
    ub_.input.EndUse();
    AscendC::PipeBarrier<PIPE_V>();

    const Ub out = ub_.Out(ub_.output.BeginFill());
    const uint32_t channel_bytes = tiling_.part_taps * kFractalRows * kElemBytes;
    for (uint32_t i = 0; i < blocks; ++i) {
      Transpose::Strip(UbMatrix(out[i * taps * kFractalBytes], kBlockBytes),
                       UbMatrix(scratch[i * kBlockChannels * channel_bytes], channel_bytes),
                       PartSize(channels, kBlockChannels, i), taps * kFractalRows, ub_.Zeros());
    }
    ub_.output.EndFill();
    // The next item writes the scratch slot again.
    AscendC::PipeBarrier<PIPE_V>();

    const int64_t all_blocks = tiling_.x_counts[2];
    const Ub fractals = ub_.Out(ub_.output.BeginUse());
    if (tiling_.depthwise != 0) {
      // The single filter is the first row of each fractal.
      for (uint32_t i = 0; i < blocks; ++i) {
        StoreRows(packed + (tap * all_blocks + block + i) * kBlockBytes,
                  fractals[i * taps * kFractalBytes],
                  {taps, kBlockBytes, all_blocks * kBlockBytes, kFractalBytes});
      }
    } else {
      const int64_t tap_bytes = tiling_.weight_counts[1] * kFractalBytes;
      StoreRows(packed + ((group * all_blocks + block) * tiling_.taps + tap) * tap_bytes +
                    filter * kBlockBytes,
                fractals, {blocks * taps, kFractalBytes, tap_bytes, kFractalBytes});
    }
    ub_.output.EndUse();
  }

  __aicore__ inline void PackBiases(const Odometer<2>& part, GM_ADDR bias, GM_ADDR packed) {
    const int64_t first = part[1] * kPackBiases;
    const uint32_t count = PartSize(tiling_.biases, kPackBiases, part[1]);
    const uint32_t padded = RoundUp<kFractalRows>(count);
    const bool is_wide = tiling_.bias_dtype == DType::kFloat32;
    const uint32_t elem_bytes = is_wide ? sizeof(float) : kElemBytes;
    LoadRows(ub_.In(ub_.input.BeginFill()), bias + (part[0] * tiling_.biases + first) * elem_bytes,
             {1, count * elem_bytes, 0, 0});
    ub_.input.EndFill();

    const Ub given = ub_.In(ub_.input.BeginUse());
    const Floats wide = As<float>(ub_.Out(ub_.output.BeginFill()));
    AscendC::Duplicate(wide, 0.0f, padded);
    AscendC::PipeBarrier<PIPE_V>();
    if (is_wide) {
      AscendC::Muls(wide, As<float>(given), 1.0f, count);
    } else {
      Widen(wide, given, tiling_.bias_dtype, count);
    }
    ub_.input.EndUse();
    ub_.output.EndFill();

    const int64_t group_biases = (tiling_.biases + kFractalRows - 1) / kFractalRows * kFractalRows;
    StoreRows(packed + (part[0] * group_biases + first) * sizeof(float),
              ub_.Out(ub_.output.BeginUse()), {1, padded * uint32_t{sizeof(float)}, 0, 0});
    ub_.output.EndUse();
  }

  const PackTiling& tiling_;
  PackSlots& ub_;
};

}  // namespace ascend_ops::device
