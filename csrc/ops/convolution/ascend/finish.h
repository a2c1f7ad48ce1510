// From a piece of a tile's sums in UB to the result:
//
//   [pixel][filter] -> scale, shift -> residual -> pool -> activation -> Cast -> TransDataTo5HD
//                   -> out slot -> GM
//
// For training, choose.h pools instead, and its choices and sums take a turn in the out slots too.
// The sums hold the bias already. Only a planar result is transposed. Steps that cannot work in
// place go back and forth between the sums' own buffer and a spare one.
#pragma once

#include "ascend/device/activation.h"
#include "ascend/device/double_buffer.h"
#include "ascend/device/row_copy.h"
#include "ascend/device/ub_transpose.h"
#include "ops/convolution/ascend/choose.h"
#include "ops/convolution/ascend/piece.h"
#include "ops/convolution/ascend/pool.h"
#include "ops/convolution/ascend/scales.h"

namespace ascend_ops::device {

struct EndingInputs {
  GM_ADDR scale;
  GM_ADDR shift;
  GM_ADDR residual;
};

struct EndingOutputs {
  GM_ADDR result;
  GM_ADDR choices;
  GM_ADDR sums;
};

template <typename T, typename Sum>
class ConvFinisher {
 public:
  __aicore__ inline ConvFinisher(const ConvTiling& tiling, const EndingInputs& inputs,
                                 const EndingOutputs& out)
      : tiling_(tiling),
        scales_(tiling, inputs.scale, inputs.shift),
        residual_(inputs.residual),
        out_(out) {}

  // Call it while that slot of the input buffer is being filled.
  __aicore__ inline void LoadEnding(const ConvTile& tile, const Piece& piece, uint32_t slot) {
    if (tiling_.scales_bytes != 0) scales_.Load(tile, piece, slot);
    if (tiling_.has_residual == 0) return;
    const Pitches& pitches = tiling_.residual;
    const uint32_t pixel_bytes = piece.lanes * sizeof(T);
    for (RunCursor run(tiling_, tile, piece, tiling_.image_conv_rows, pitches); run.Next();) {
      LoadRows(Residual(slot)[run.first_pixel * pixel_bytes], residual_ + run.offset_bytes,
               Joined({run.pixels, piece.filters * kElemBytes, pitches.col, pixel_bytes}));
    }
  }

  // Each step opens with the barrier that orders it after the one before, of this piece or the
  // last. Afterwards both buffers hold nothing of use.
  __aicore__ inline void Finish(const ConvTile& tile, Piece piece, Ub values, Ub spare,
                                uint32_t slot) {
    if constexpr (sizeof(Sum) == sizeof(float)) {
      if (tiling_.scales_bytes != 0) scales_.Apply(As<float>(values), piece, slot);
    }
    if (tiling_.has_residual != 0) {
      AddResidual(values, Residual(slot), spare, piece);
    }
    const bool keeps = tiling_.code_bytes != 0 || tiling_.keeps_sums != 0;
    const bool activates_first = tiling_.activates_first != 0 && !keeps;
    if (activates_first) ActivateAll(values, spare, piece);
    const uint32_t image_rows = Pools() ? tile.rows.pooled : tiling_.image_conv_rows;
    if (tiling_.route == ConvRoute::kFilterPieces) {
      piece.pixels = ((tile.images - 1) * image_rows + tile.rows.pooled) * tile.cols.pooled;
    }
    if (!keeps) {
      Pool(tile, piece.lanes, values, spare);
    } else if constexpr (sizeof(Sum) == sizeof(float)) {
      Choose(tile, piece, values, spare, image_rows);
    }
    if (!activates_first) ActivateAll(values, spare, piece);

    if (tiling_.out_is_planar == 0) {
      Round(OutSlot(tiling_.ub, output_.BeginFill()), values, piece);
      output_.EndFill();
      StorePixels(tile, piece, image_rows);
      return;
    }
    if constexpr (sizeof(T) < sizeof(Sum)) {
      Round(spare, values, piece);
      Swap(values, spare);
    }
    StorePlanes(tile, piece, values, image_rows);
  }

 private:
  static constexpr uint32_t kElemBytes = sizeof(T);

  __aicore__ inline Ub Residual(uint32_t slot) const {
    return EndingSlot(tiling_.ub, slot)[2 * tiling_.scales_bytes];
  }

  __aicore__ static inline bool Pools(const ConvAxis& axis) {
    return axis.pool > 1 || axis.pool_stride > 1;
  }

  __aicore__ inline bool Pools() const { return Pools(tiling_.rows) || Pools(tiling_.cols); }

  __aicore__ static inline void Swap(Ub& a, Ub& b) {
    const Ub kept = a;
    a = b;
    b = kept;
  }

  __aicore__ static inline void AddResidual(const Ub& values, Ub residual, const Ub& spare,
                                            const Piece& piece) {
    if constexpr (sizeof(T) < sizeof(Sum)) {
      AscendC::PipeBarrier<PIPE_V>();
      AscendC::Cast(As<Sum>(spare), As<T>(residual), AscendC::RoundMode::CAST_NONE, piece.Elems());
      residual = spare;
    }
    AscendC::PipeBarrier<PIPE_V>();
    AscendC::Add(As<Sum>(values), As<Sum>(values), As<Sum>(residual), piece.Elems());
  }

  __aicore__ inline void ActivateAll(const Ub& values, const Ub& spare, const Piece& piece) const {
    Activator<Sum>(As<Sum>(values), As<Sum>(spare), piece.Elems())
        .Apply(tiling_.activation, tiling_.negative_slope);
  }

  __aicore__ inline void Pool(const ConvTile& tile, uint32_t lanes, Ub& values, Ub& spare) const {
    uint32_t image_rows = tiling_.image_conv_rows;
    if (Pools(tiling_.rows)) {
      PoolDown(As<Sum>(spare), As<Sum>(values), tiling_, tile, lanes);
      Swap(values, spare);
      image_rows = tile.rows.pooled;
    }
    if (Pools(tiling_.cols)) {
      PoolAcross<Sum>(tiling_, tile, image_rows, lanes).Run(As<Sum>(spare), As<Sum>(values));
      Swap(values, spare);
    }
  }

  __aicore__ inline void Choose(const ConvTile& tile, const Piece& piece, Ub& values, Ub& spare,
                                uint32_t image_rows) {
    const Chooser chooser(tiling_, tile, piece.lanes, piece.Elems());
    if (Pools()) {
      chooser.Pool(As<float>(spare), values);
      Swap(values, spare);
    } else if (tiling_.code_bytes != 0) {
      chooser.TakeEveryPixel();
    }
    chooser.MarkBends(As<float>(values), As<half>(spare));

    const uint32_t sums_bytes = tiling_.keeps_sums * piece.Elems() * sizeof(float);
    const Ub dst = OutSlot(tiling_.ub, output_.BeginFill());
    AscendC::PipeBarrier<PIPE_V>();
    if (sums_bytes != 0) AscendC::DataCopy(As<float>(dst), As<float>(values), piece.Elems());
    if (tiling_.code_bytes != 0) chooser.CastCodes(dst[sums_bytes], piece.pixels);
    output_.EndFill();

    const Ub src = OutSlot(tiling_.ub, output_.BeginUse());
    for (RunCursor run(tiling_, tile, piece, image_rows, tiling_.kept); run.Next();) {
      if (sums_bytes != 0) StoreKept(out_.sums, src, sizeof(float), piece, run);
      if (tiling_.code_bytes == 0) continue;
      StoreKept(out_.choices, src[sums_bytes], tiling_.code_bytes, piece, run);
    }
    output_.EndUse();
  }

  __aicore__ inline void StoreKept(GM_ADDR dst, const Ub& src, uint32_t elem_bytes,
                                   const Piece& piece, const RunCursor& run) const {
    const uint32_t pixel_bytes = RoundUp<kBlockBytes>(piece.lanes * elem_bytes);
    StoreRows(dst + run.offset_bytes * elem_bytes, src[run.first_pixel * pixel_bytes],
              Joined({run.pixels, piece.filters * elem_bytes, tiling_.kept.col * elem_bytes,
                      pixel_bytes}));
  }

  __aicore__ static inline void Round(const Ub& dst, const Ub& values, const Piece& piece) {
    AscendC::PipeBarrier<PIPE_V>();
    if constexpr (sizeof(T) < sizeof(Sum)) {
      AscendC::Cast(As<T>(dst), As<Sum>(values), AscendC::RoundMode::CAST_RINT, piece.Elems());
    } else {
      AscendC::DataCopy(As<T>(dst), As<T>(values), piece.Elems());
    }
  }

  __aicore__ inline void StorePixels(const ConvTile& tile, const Piece& piece,
                                     uint32_t image_rows) {
    const uint32_t pixel_bytes = piece.lanes * kElemBytes;
    const Ub src = OutSlot(tiling_.ub, output_.BeginUse());
    for (RunCursor run(tiling_, tile, piece, image_rows, tiling_.out); run.Next();) {
      const Rows rows =
          Joined({run.pixels, piece.filters * kElemBytes, tiling_.out.col, pixel_bytes});
      for (uint32_t down = 0; down < tiling_.copies[0]; ++down) {
        GM_ADDR dst = out_.result + run.offset_bytes + down * tiling_.copy_step_bytes[0];
        for (uint32_t across = 0; across < tiling_.copies[1]; ++across) {
          StoreRows(dst + across * tiling_.copy_step_bytes[1], src[run.first_pixel * pixel_bytes],
                    rows);
        }
      }
    }
    output_.EndUse();
  }

  // [pixel][filter] -> [filter][run][pixel]
  __aicore__ inline void StorePlanes(const ConvTile& tile, const Piece& piece, const Ub& values,
                                     uint32_t image_rows) {
    const RunCursor runs(tiling_, tile, piece, image_rows, tiling_.out);
    const uint32_t pixel_bytes = piece.lanes * kElemBytes;
    const uint32_t run_bytes = RoundUp<kBlockBytes>(runs.whole_pixels * kElemBytes);
    // An odd number of blocks spreads the filters over the bank groups.
    const uint32_t pitch_bytes = (tile.images * runs.image_runs * run_bytes) | kBlockBytes;

    const Ub dst = OutSlot(tiling_.ub, output_.BeginFill());
    AscendC::PipeBarrier<PIPE_V>();
    uint32_t at = 0;
    for (RunCursor run = runs; run.Next(); at += run_bytes) {
      UbTranspose<kElemBytes>::Matrix(UbMatrix(dst[at], pitch_bytes),
                                      UbMatrix(values[run.first_pixel * pixel_bytes], pixel_bytes),
                                      run.pixels, piece.filters);
    }
    output_.EndFill();

    const Ub src = OutSlot(tiling_.ub, output_.BeginUse());
    at = 0;
    for (RunCursor run = runs; run.Next(); at += run_bytes) {
      StoreRows(out_.result + run.offset_bytes, src[at],
                {piece.filters, run.pixels * kElemBytes, tiling_.out.channel, pitch_bytes});
    }
    output_.EndUse();
  }

  const ConvTiling& tiling_;
  FilterScales scales_;
  GM_ADDR residual_;
  const EndingOutputs out_;
  OutputBuffer output_;
};

}  // namespace ascend_ops::device
