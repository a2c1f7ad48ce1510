#include "ops/convolution/cpu/winograd_tiles.h"

#include "ops/convolution/cpu/pack.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {
namespace {

constexpr int64_t kPatchChannels = 64;

PatchAxis PatchOver(const Axis& axis, const WinogradAxis& tiling, Range tiles) {
  const int64_t first = tiling.FirstOutput(tiles.begin), last = tiling.FirstOutput(tiles.end() - 1);
  return PatchAxis::Dense(first * axis.stride - axis.padding_before + tiling.first_input,
                          (last - first) * axis.stride + tiling.input_span);
}

// Some channels of one image, side by side. Outside `rows` and `columns` it is all zeros.
struct Pixels {
  const void* corner;
  int64_t row_bytes, column_bytes;
  Range rows, columns;
  int64_t channels;  // whole vectors can be read
  const void* zeros;
};

// Transforms the chunk's tiles of one image.
template <int kOutputs, typename T>
void TransformPixels(const ConvProblem& problem, const Plan& plan, const Box& chunk,
                     const Pixels& from, float* inputs, int64_t tile_pitch, int64_t slot_pitch,
                     float* peaks) {
  constexpr int kSize = kOutputs + 2;
  const WinogradAxis &down = plan.tile_rows, &across = plan.tile_columns;
  // Offsets of a tile's inputs along one axis; so negative outside the pixels that sums are too.
  const auto place = [](const Axis& axis, const WinogradAxis& tiling, int piece, int64_t output,
                        Range held, int64_t pitch, int64_t (&offsets)[kSize])
                         ASCEND_OPS_INLINE_LAMBDA {
                           int64_t at = output * axis.stride - axis.padding_before +
                                        tiling.pieces[piece].first_tap * axis.dilation - held.begin;
                           ASCEND_OPS_UNROLL
                           for (int i = 0; i < kSize; ++i, at += tiling.in_step) {
                             offsets[i] = at >= 0 && at < held.size ? at * pitch : INT64_MIN / 2;
                           }
                         };
  const int64_t channels = from.channels;
  for (int row_piece = 0; row_piece < down.piece_count; ++row_piece) {
    for (int column_piece = 0; column_piece < across.piece_count; ++column_piece) {
      const SlotOffsets<kSize> slots(plan, row_piece, column_piece, slot_pitch);
      float* to = inputs;
      TileCursor y(down, chunk.rows.begin);
      for (int64_t i = 0; i < chunk.rows.size; ++i, y.Next()) {
        int64_t rows[kSize], columns[kSize];
        place(problem.rows, down, row_piece, y.output(), from.rows, from.row_bytes, rows);
        TileCursor x(across, chunk.columns.begin);
        for (int64_t j = 0; j < chunk.columns.size; ++j, x.Next(), to += tile_pitch) {
          place(problem.columns, across, column_piece, x.output(), from.columns, from.column_bytes,
                columns);
          const void* table[kSize][kSize];
          for (int row = 0; row < kSize; ++row) {
            ASCEND_OPS_UNROLL
            for (int column = 0; column < kSize; ++column) {
              const int64_t offset = rows[row] + columns[column];
              table[row][column] =
                  offset < 0 ? from.zeros : static_cast<const char*>(from.corner) + offset;
            }
          }
          for (int64_t channel = 0; channel < channels; channel += kLanes) {
            const auto pixels = Opaque(table);
            const auto& offsets = *Opaque(&slots);
            Floats peak[] = {Load(peaks + channel), {}};
            Transform2d<kSize, kSize, Transforms<kOutputs>::Input>(
                [&](int row, int column) ASCEND_OPS_INLINE_LAMBDA {
                  return Noted(peak[row % 2],
                               Load(static_cast<const T*>(pixels[row][column]) + channel));
                },
                [&](int row, int column, Floats value) ASCEND_OPS_INLINE_LAMBDA {
                  offsets.Write(to + channel, kCacheLineBytes / sizeof(float), row, column, value);
                });
            Store(peaks + channel, Peak(peak[0], peak[1]));
          }
        }
      }
    }
  }
}

}  // namespace

int64_t TilePatchFloats(const ConvProblem& problem, const Plan& plan) {
  if (ReadsInPlace(problem, plan)) return 0;
  return plan.tile_rows.PatchSizeBound(problem.rows, plan.max_chunk.rows) *
         plan.tile_columns.PatchSizeBound(problem.columns, plan.max_chunk.columns) * kPatchChannels;
}

void TransformImage(const ConvCall& call, const Plan& plan, const Box& chunk, int64_t image,
                    Range channels, float* patch_room, const float* zeros, const TiledInputs& to) {
  const ConvProblem& problem = call.problem;
  const auto transform = [&](auto element, const Pixels& pixels, int64_t first) {
    WithTileSize(plan.tile_rows.outputs, [&](auto outputs) {
      TransformPixels<outputs, decltype(element)>(problem, plan, chunk, pixels, to.data + first,
                                                  to.tile_pitch, to.slot_pitch, to.peaks + first);
    });
  };
  if (ReadsInPlace(problem, plan)) {
    const int64_t bytes = problem.element_bytes();
    const Pixels pixels{
        static_cast<const char*>(call.x) + bytes * (image * problem.x.image + channels.begin),
        bytes * problem.x.row,
        bytes * problem.x.column,
        {0, problem.rows.in_size},
        {0, problem.columns.in_size},
        channels.size,
        zeros};
    return bytes == sizeof(float) ? transform(float{}, pixels, 0)
                                  : transform(BFloat16{}, pixels, 0);
  }
  const Patch patch{image, PatchOver(problem.rows, plan.tile_rows, chunk.rows),
                    PatchOver(problem.columns, plan.tile_columns, chunk.columns)};
  for (int64_t first = 0; first < channels.size; first += kPatchChannels) {
    const int64_t count = std::min(kPatchChannels, channels.size - first);
    const int64_t pitch = RoundUp(count, kLanes), pitch_bytes = pitch * sizeof(float);
    PackPixels(call, patch, {channels.begin + first, count}, patch_room, pitch);
    transform(float{},
              {patch_room,
               patch.columns.length * pitch_bytes,
               pitch_bytes,
               {patch.rows.first, patch.rows.length},
               {patch.columns.first, patch.columns.length},
               count,
               nullptr},
              first);
  }
}

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
