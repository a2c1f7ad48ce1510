// Brings the weight and the bias into the cube's layouts (tiling.h).
//
//   weight  GM -> in slot [filter][channel, tap] -> scratch [channel][tap, filter]
//              -> out slot [tap, filter][channel] -> GM
//
// A channels-last weight reaches the scratch slot by way of [tap][channel, filter]. One that is
// turned leaves it as [tap, block of filters][channel][filter in block].
#pragma once

#include "ascend/device/elementwise.h"
#include "ops/convolution/ascend/pack_slots.h"
#include "ops/convolution/ascend/turned_taps.h"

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

  static constexpr uint32_t kRowBytes = kFractalRows * kElemBytes;  // of 16 filters

  // 16 filters, over all the taps of some blocks or over some taps of one block.
  struct Part {
    GM_ADDR first_filter;
    int64_t first_channel;
    int64_t first_tap;
    uint32_t filters;
    uint32_t channels;
    uint32_t taps;
  };

  __aicore__ inline int64_t FilterBytes() const {
    return tiling_.channels * tiling_.taps * kElemBytes;
  }

  // Loads `segments` runs of each filter, to lie `in_step` elements apart. Returns a filter's
  // pitch.
  __aicore__ inline uint32_t Load(GM_ADDR src, uint32_t filters, uint32_t segments, uint32_t elems,
                                  int64_t gm_step, uint32_t in_step) {
    const uint32_t pitch_bytes = OddPitchBytes<kElemBytes>(segments * in_step);
    const bool is_one_run = elems == gm_step && elems == in_step;
    const uint32_t at_once = is_one_run ? segments : 1;
    const Ub in = ub_.In(ub_.input.BeginFill());
    for (uint32_t i = 0; i < segments; i += at_once) {
      LoadRows(in[i * in_step * kElemBytes], src + i * gm_step * kElemBytes,
               {filters, at_once * elems * kElemBytes, FilterBytes(), pitch_bytes});
    }
    ub_.input.EndFill();
    return pitch_bytes;
  }

  // [filter][tap, block] -> [tap, block][filter], half of the filters at a time.
  __aicore__ inline void MoveBlocks(GM_ADDR dst, int64_t tap_bytes, const Part& part) {
    constexpr uint32_t kHalf = kRepeatBytes / kBlockBytes;
    const uint32_t blocks = part.channels / kBlockChannels;
    const int64_t first = part.first_tap * tiling_.channels + part.first_channel;
    const uint32_t pitch_bytes = Load(part.first_filter + first * kElemBytes, part.filters,
                                      part.taps, part.channels, tiling_.channels, part.channels);
    const Ub in = ub_.In(ub_.input.BeginUse());
    const Ub out = ub_.Out(ub_.output.BeginFill());
    if (part.filters < kFractalRows) {
      AscendC::Duplicate(As<uint32_t>(out), 0u,
                         part.taps * blocks * kFractalBytes / sizeof(uint32_t));
      AscendC::PipeBarrier<PIPE_V>();
    }
    for (uint32_t filter = 0; filter < part.filters; filter += kHalf) {
      const uint64_t mask = Least(kHalf, part.filters - filter) * kBlockBytes / sizeof(uint16_t);
      AscendC::Copy(As<uint16_t>(out[filter * kBlockBytes]), As<uint16_t>(in[filter * pitch_bytes]),
                    mask, part.taps * blocks,
                    AscendC::CopyRepeatParams(1, pitch_bytes / kBlockBytes, kFractalRows, 1));
    }
    ub_.input.EndUse();
    ub_.output.EndFill();

    ub_.output.BeginUse();
    for (uint32_t tap = 0; tap < part.taps; ++tap) {
      StoreRows(dst + tap * tap_bytes, out[tap * blocks * kFractalBytes],
                {blocks, kFractalBytes, tiling_.taps * tap_bytes, kFractalBytes});
    }
    ub_.output.EndUse();
  }

  // As Load, and on to [element][filter].
  __aicore__ inline void LoadTransposed(const Ub& dst, GM_ADDR src, uint32_t filters,
                                        uint32_t segments, uint32_t elems, int64_t gm_step,
                                        uint32_t in_step) {
    const uint32_t pitch_bytes = Load(src, filters, segments, elems, gm_step, in_step);
    const Ub in = ub_.In(ub_.input.BeginUse());
    for (uint32_t first = 0; first < kFractalRows; first += Transpose::kPatchRows) {
      Transpose::Strip(UbMatrix(dst[first * kElemBytes], kRowBytes),
                       UbMatrix(in[first * pitch_bytes], pitch_bytes),
                       filters - Least(first, filters), segments * in_step, ub_.Zeros());
    }
    ub_.input.EndUse();
  }

  __aicore__ inline void GatherPlanar(const Ub& dst, const Part& part) {
    const int64_t first = part.first_channel * tiling_.taps + part.first_tap;
    LoadTransposed(dst, part.first_filter + first * kElemBytes, part.filters, part.channels,
                   part.taps, tiling_.taps, tiling_.part_taps);
  }

  // If rows are folded, the part is whole filters, and is taken as it was before the fold.
  __aicore__ inline void GatherChannelsLast(const Ub& dst, const Ub& spare, const Part& part) {
    const uint32_t rows = tiling_.fold.filter_rows;
    const uint32_t taps = part.taps * rows;
    const uint32_t channels = part.channels / rows;
    const int64_t all_channels = tiling_.channels / rows;
    const uint32_t step = channels == all_channels ? channels : RoundUp<kBlockChannels>(channels);
    const int64_t first = part.first_tap * all_channels + part.first_channel;
    LoadTransposed(spare, part.first_filter + first * kElemBytes, part.filters, taps, channels,
                   all_channels, step);
    const uint32_t dst_step = tiling_.part_taps * rows;
    AscendC::PipeBarrier<PIPE_V>();
    if (taps <= channels) {
      for (uint32_t i = 0; i < taps; ++i) MoveRows(dst, i, dst_step, spare, i * step, 1, channels);
    } else {
      for (uint32_t i = 0; i < channels; ++i) MoveRows(dst, i * dst_step, 1, spare, i, step, taps);
    }
  }

  // Rows of 16 filters, each side from a row on and in steps of rows.
  __aicore__ static inline void MoveRows(const Ub& dst, uint32_t dst_row, uint32_t dst_step,
                                         const Ub& src, uint32_t src_row, uint32_t src_step,
                                         uint32_t count) {
    constexpr uint32_t kRowBlocks = kRowBytes / kBlockBytes;
    AscendC::DataCopy(As<uint16_t>(dst[dst_row * kRowBytes]),
                      As<uint16_t>(src[src_row * kRowBytes]),
                      AscendC::DataCopyParams(count, kRowBlocks, (src_step - 1) * kRowBlocks,
                                              (dst_step - 1) * kRowBlocks));
  }

  __aicore__ inline void Turn(const Ub& out, const Ub& scratch, const Part& part) const {
    constexpr uint32_t kRowBlocks = kRowBytes / kBlockBytes;
    const AscendC::DataCopyParams gather(part.channels, 1, tiling_.part_taps * kRowBlocks - 1, 0);
    for (uint32_t run = 0; run < part.taps * kRowBlocks; ++run) {
      AscendC::DataCopy(As<uint16_t>(out[run * part.channels * kBlockBytes]),
                        As<uint16_t>(scratch[run * kBlockBytes]), gather);
    }
  }

  __aicore__ inline void StoreTurned(GM_ADDR packed, const Ub& out, const Part& part, int64_t group,
                                     int64_t filter) const {
    const int64_t lanes = (tiling_.channels + kFractalRows - 1) / kFractalRows * kFractalRows;
    const int64_t group_blocks = (tiling_.filters + kBlockChannels - 1) / kBlockChannels;
    const int64_t block = group * group_blocks + filter / kBlockChannels;
    const uint32_t blocks = CountOf<kBlockChannels>(part.filters);
    const uint32_t run_bytes = part.channels * kBlockBytes;
    const int64_t end = part.first_channel + part.channels;
    const uint32_t padding_bytes = end == tiling_.channels ? (lanes - end) * kBlockBytes : 0;
    TurnedTaps taps(tiling_.turning, tiling_.taps, part.first_tap);
    for (uint32_t tap = 0; tap < part.taps; ++tap, taps.Advance()) {
      const int64_t run = taps.InEarlierPhases() * tiling_.weight_counts[0] * group_blocks +
                          block * taps.InPhase() + taps.Place();
      GM_ADDR dst = packed + (run * lanes + part.first_channel) * kBlockBytes;
      const int64_t pitch_bytes = taps.InPhase() * lanes * kBlockBytes;
      StoreRows(dst, out[tap * part.channels * kRowBytes],
                {blocks, run_bytes, pitch_bytes, run_bytes});
      if (padding_bytes == 0) continue;
      StoreRows(dst + run_bytes, ub_.Zeros(), {blocks, padding_bytes, pitch_bytes, padding_bytes});
    }
  }

  // The single filter is the first row of each fractal.
  __aicore__ inline void StoreDepthwise(GM_ADDR packed, const Ub& fractals,
                                        const Part& part) const {
    const int64_t tap_bytes = tiling_.x_counts[2] * kBlockBytes;
    const uint32_t blocks = CountOf<kBlockChannels>(part.channels);
    GM_ADDR dst = packed + part.first_channel * kElemBytes;
    if (tiling_.turning.row_step == 0) {
      for (uint32_t i = 0; i < blocks; ++i) {
        StoreRows(dst + part.first_tap * tap_bytes + i * kBlockBytes,
                  fractals[i * part.taps * kFractalBytes],
                  {part.taps, kBlockBytes, tap_bytes, kFractalBytes});
      }
      return;
    }
    TurnedTaps taps(tiling_.turning, tiling_.taps, part.first_tap);
    for (uint32_t tap = 0; tap < part.taps; ++tap, taps.Advance()) {
      StoreRows(dst + (taps.InEarlierPhases() + taps.Place()) * tap_bytes,
                fractals[tap * kFractalBytes],
                {blocks, kBlockBytes, kBlockBytes, part.taps * kFractalBytes});
    }
  }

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
    const Part part = {weight + (group * tiling_.filters + filter) * FilterBytes(),
                       block * kBlockChannels,
                       tap,
                       filters,
                       channels,
                       taps};
    const int64_t all_blocks = tiling_.x_counts[2];
    const int64_t tap_bytes = tiling_.weight_counts[1] * kFractalBytes;
    GM_ADDR dst = packed + ((group * all_blocks + block) * tiling_.taps + tap) * tap_bytes +
                  filter * kBlockBytes;
    if (tiling_.weight_has_blocks != 0) return MoveBlocks(dst, tap_bytes, part);

    const Ub scratch = ub_.Scratch();
    const Ub out = ub_.Out(ub_.output.BeginFill());
    if (tiling_.weight_is_channels_last != 0) {
      GatherChannelsLast(scratch, out, part);
    } else {
      GatherPlanar(scratch, part);
    }
    AscendC::PipeBarrier<PIPE_V>();

    const uint32_t channel_bytes = tiling_.part_taps * kRowBytes;
    const bool turns = tiling_.turning.row_step != 0 && tiling_.depthwise == 0;
    if (turns) Turn(out, scratch, part);
    for (uint32_t i = 0; i < blocks && !turns; ++i) {
      Transpose::Strip(UbMatrix(out[i * taps * kFractalBytes], kBlockBytes),
                       UbMatrix(scratch[i * kBlockChannels * channel_bytes], channel_bytes),
                       PartSize(channels, kBlockChannels, i), taps * kFractalRows, ub_.Zeros());
    }
    ub_.output.EndFill();
    // The next item writes the scratch slot again.
    AscendC::PipeBarrier<PIPE_V>();

    const Ub fractals = ub_.Out(ub_.output.BeginUse());
    if (tiling_.depthwise != 0) {
      StoreDepthwise(packed, fractals, part);
    } else if (turns) {
      StoreTurned(packed, fractals, part, group, filter);
    } else {
      StoreRows(dst, fractals, {blocks * taps, kFractalBytes, tap_bytes, kFractalBytes});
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
