// Brings x into the cube's layout (tiling.h), and writes its zero padding.
//
//   GM -> in slot [channel][pixel] -> out slot [pixel][channel] -> GM
#pragma once

#include "ops/convolution/ascend/pack_slots.h"

namespace ascend_ops::device {

template <uint32_t kElemBytes>
class PixelPacker {
 public:
  __aicore__ inline PixelPacker(const PackTiling& tiling, PackSlots& ub)
      : tiling_(tiling), ub_(ub) {}

  __aicore__ inline void Process(GM_ADDR x, GM_ADDR packed) {
    const Share share(tiling_.x_items, tiling_.cores, AscendC::GetBlockIdx());
    Odometer<5> item(tiling_.x_counts, 5, share.first);
    for (int64_t i = 0; i < share.count; ++i, item.Advance()) {
      GM_ADDR group = x + item[0] * tiling_.image_pitch_bytes + item[1] * tiling_.group_pitch_bytes;
      const int64_t index =
          (item[1] * tiling_.x_counts[2] + item[2]) * tiling_.x_counts[0] + item[0];
      GM_ADDR plane = packed + index * tiling_.rows.padded * tiling_.cols.padded * kBlockBytes;
      const Channels channels = {item[2] * kBlockChannels,
                                 PartSize(tiling_.channels, kBlockChannels, item[2])};
      if (tiling_.fold.filter_rows == 1) {
        PackRun(channels, item[4], group, plane);
      } else {
        const Rectangle part = {item[3] * tiling_.part_rows, item[4] * tiling_.part_pixels,
                                PartSize(tiling_.rows.size, tiling_.part_rows, item[3]),
                                PartSize(tiling_.cols.size, tiling_.part_pixels, item[4])};
        PackFolded(channels, part, group, plane);
      }
    }
  }

 private:
  using Transpose = UbTranspose<kElemBytes>;
  static constexpr uint32_t kBlockChannels = kBlockBytes / kElemBytes;

  struct Channels {
    int64_t first;
    uint32_t count;
  };

  // Whole rows, or a part of one row.
  struct Rectangle {
    int64_t row;
    int64_t col;
    uint32_t rows;
    uint32_t cols;
  };

  // Where in UB each folded channel of a block has its first row.
  struct FoldedRows {
    __aicore__ inline uint64_t Row(uint32_t channel) const { return address + offsets[channel]; }

    uint64_t address;
    uint32_t offsets[kBlockChannels];
  };

  // A run of pixels ignores the ends of rows, so that it can start on a line of L2.
  __aicore__ inline void PackRun(const Channels& channels, int64_t run, GM_ADDR group,
                                 GM_ADDR plane) {
    const int64_t width = tiling_.cols.size;
    const int64_t first = run * tiling_.part_pixels;
    const uint32_t pixels = PartSize(tiling_.rows.size * width, tiling_.part_pixels, run);
    const uint32_t pitch_bytes = OddPitchBytes<kElemBytes>(pixels);
    LoadRows(ub_.In(ub_.input.BeginFill()),
             group + channels.first * tiling_.channel_pitch_bytes + first * kElemBytes,
             {channels.count, pixels * kElemBytes, tiling_.channel_pitch_bytes, pitch_bytes});
    ub_.input.EndFill();

    const Ub in = ub_.In(ub_.input.BeginUse());
    Transpose::Strip(UbMatrix(ub_.Out(ub_.output.BeginFill()), kBlockBytes),
                     UbMatrix(in, pitch_bytes), channels.count, pixels, ub_.Zeros());
    ub_.input.EndUse();
    ub_.output.EndFill();

    const Ub out = ub_.Out(ub_.output.BeginUse());
    Rectangle part;
    part.row = first / width;
    part.col = first - part.row * width;
    for (uint32_t done = 0; done < pixels; part.row += part.rows, part.col = 0) {
      part.cols = Least<int64_t>(width - part.col, pixels - done);
      part.rows = part.cols == width ? (pixels - done) / part.cols : 1;
      Write(part, out[done * kBlockBytes], part.cols, plane);
      done += part.rows * part.cols;
    }
    ub_.output.EndUse();
  }

  // Loads each row of x once, and lets the transpose's address list repeat it.
  __aicore__ inline void PackFolded(const Channels& channels, const Rectangle& part, GM_ADDR group,
                                    GM_ADDR plane) {
    const RowFold& fold = tiling_.fold;
    const uint32_t row_pixels = RoundUp<Transpose::kPatchCols>(part.cols);
    const uint32_t row_bytes = row_pixels * kElemBytes;
    const int64_t top = part.row * fold.stride - fold.pad_before;
    const int64_t height =
        (part.rows - 1) * fold.stride + (fold.filter_rows - 1) * fold.dilation + 1;
    const uint32_t begin = Least(Greatest<int64_t>(-top, 0), height);
    const uint32_t end = Greatest<int64_t>(Least(fold.x_rows - top, height), begin);
    const uint32_t interleaved = tiling_.interleaved_channels;
    const uint32_t window_pixels = height * row_pixels;
    const uint32_t window_bytes =
        (interleaved > 1 ? RoundUp<kPackSquarePixels>(window_pixels) : window_pixels) * kElemBytes;

    const int64_t first_source = channels.first / fold.filter_rows;
    uint32_t filter_row = channels.first - first_source * fold.filter_rows;
    uint32_t sources = 1;
    FoldedRows folded;
    for (uint32_t channel = 0; channel < channels.count; ++channel, ++filter_row) {
      if (filter_row == fold.filter_rows) filter_row = 0, ++sources;
      folded.offsets[channel] =
          (sources - 1) * window_bytes + filter_row * fold.dilation * row_bytes;
    }

    Ub in = ub_.In(ub_.input.BeginFill());
    const uint32_t pixel_bytes = interleaved * kElemBytes;
    const int64_t x_row_bytes = tiling_.cols.size * pixel_bytes;
    if (interleaved == 1) group += first_source * tiling_.channel_pitch_bytes;
    for (uint32_t source = 0; source < (interleaved > 1 ? 1 : sources) && begin < end; ++source) {
      LoadRows(
          in[source * window_bytes + begin * row_bytes * interleaved],
          group + source * tiling_.channel_pitch_bytes + (top + begin) * x_row_bytes +
              part.col * pixel_bytes,
          Joined({end - begin, part.cols * pixel_bytes, x_row_bytes, row_bytes * interleaved}));
    }
    ub_.input.EndFill();

    ub_.input.BeginUse();
    const Ub out_slot = ub_.Out(ub_.output.BeginFill());
    if (interleaved > 1) {
      Separate(ub_.Scratch(), in, out_slot, window_bytes, first_source, sources);
      in = ub_.Scratch();
    }
    if (end - begin < height) {
      for (uint32_t source = 0; source < sources; ++source) {
        Clear(in[source * window_bytes], begin * row_bytes);
        Clear(in[source * window_bytes + end * row_bytes], window_bytes - end * row_bytes);
      }
      AscendC::PipeBarrier<PIPE_V>();
    }
    UbMatrix out(out_slot, kBlockBytes);
    folded.address = UbMatrix(in, 0).address;
    const uint32_t rows_at_once = fold.stride == 1 ? part.rows : 1;
    for (uint32_t row = 0; row < part.rows; row += rows_at_once) {
      Transpose::Strip(out, folded, channels.count, rows_at_once * row_pixels, ub_.Zeros());
      folded.address += fold.stride * row_bytes;
      out.address += row_pixels * kBlockBytes;
    }
    ub_.input.EndUse();
    ub_.output.EndFill();

    Write(part, ub_.Out(ub_.output.BeginUse()), row_pixels, plane);
    ub_.output.EndUse();
  }

  // From channels-last pixels to planes of some of their channels. Runs of 16 pixels are turned on
  // their side, where each element of a run is a row, and one channel's rows are turned back.
  __aicore__ inline void Separate(const Ub& planes, const Ub& pixels, const Ub& spare,
                                  uint32_t plane_bytes, uint32_t first, uint32_t count) const {
    constexpr uint32_t kRun = Transpose::kPatchCols;
    const uint32_t channels = tiling_.interleaved_channels;
    const uint32_t runs = plane_bytes / (kRun * kElemBytes);
    const uint32_t pitch_bytes = OddPitchBytes<kElemBytes>(runs);
    Transpose::Matrix(UbMatrix(spare, pitch_bytes), UbMatrix(pixels, kRun * channels * kElemBytes),
                      runs, kRun * channels);
    AscendC::PipeBarrier<PIPE_V>();
    for (uint32_t i = 0; i < count; ++i) {
      Transpose::Matrix(UbMatrix(planes[i * plane_bytes], kRun * kElemBytes),
                        UbMatrix(spare[(first + i) * pitch_bytes], channels * pitch_bytes), kRun,
                        runs);
    }
    AscendC::PipeBarrier<PIPE_V>();
  }

  __aicore__ static inline void Clear(const Ub& dst, uint32_t bytes) {
    if (bytes > 0) AscendC::Duplicate(As<uint32_t>(dst), 0u, bytes / sizeof(uint32_t));
  }

  __aicore__ inline void Write(const Rectangle& part, const Ub& src, uint32_t row_pixels,
                               GM_ADDR plane) const {
    const PackAxis& down = tiling_.rows;
    const PackAxis& across = tiling_.cols;
    const int64_t pitch_bytes = across.padded * kBlockBytes;
    GM_ADDR left = plane + (down.pad_before + part.row) * pitch_bytes;
    StoreRows(left + (across.pad_before + part.col) * kBlockBytes, src,
              Joined({part.rows, part.cols * kBlockBytes, pitch_bytes, row_pixels * kBlockBytes}));

    if (part.col != 0) return;
    const int64_t right = across.pad_before + across.size;
    const int64_t bottom = down.pad_before + down.size;
    WriteZeros(left, part.rows, across.pad_before, pitch_bytes);
    WriteZeros(left + right * kBlockBytes, part.rows, across.padded - right, pitch_bytes);
    if (part.row == 0) WriteZeros(plane, 1, down.pad_before * across.padded, 0);
    if (part.row + part.rows == down.size) {
      WriteZeros(plane + bottom * pitch_bytes, 1, (down.padded - bottom) * across.padded, 0);
    }
  }

  __aicore__ inline void WriteZeros(GM_ADDR dst, uint32_t rows, int64_t pixels,
                                    int64_t pitch_bytes) const {
    constexpr uint32_t kZeroPixels = kZerosBytes / kBlockBytes;
    for (int64_t part = 0; part * kZeroPixels < pixels; ++part) {
      const uint32_t bytes = PartSize(pixels, kZeroPixels, part) * kBlockBytes;
      const uint32_t rows_at_once = rows * bytes <= kZerosBytes ? rows : kZerosBytes / bytes;
      for (uint32_t row = 0; row < rows; row += rows_at_once) {
        StoreRows(dst + row * pitch_bytes + part * kZerosBytes, ub_.Zeros(),
                  {Least(rows_at_once, rows - row), bytes, pitch_bytes, bytes});
      }
    }
  }

  const PackTiling& tiling_;
  PackSlots& ub_;
};

}  // namespace ascend_ops::device
