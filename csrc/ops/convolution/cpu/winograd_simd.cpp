// For a chunk of tiles:
//
//   x, in place or as a patch of some channels -> inputs[slot][tile][channel]
//   for each block:  inputs * weights[slab][slot][channel][filter] ->
//   products[position][tile][filter]
//                    products -> the tile of the unit's box
//
// Each stage notes its peaks, by which headroom.h then judges the result.
#include "ops/convolution/cpu/methods.h"
#include "ops/convolution/cpu/winograd_tiles.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {
namespace {

// Transforms one vector of filters, packed by (channel, tap), into its columns of a slab.
template <int kOutputs>
void TransformFilters(const ConvProblem& problem, const Plan& plan, const float* filters,
                      int64_t channels, float* slab, int64_t width) {
  constexpr int kSize = kOutputs + 2;
  const WinogradAxis &down = plan.tile_rows, &across = plan.tile_columns;
  const int64_t channel_pitch = problem.taps() * kLanes;
  for (int row_piece = 0; row_piece < down.piece_count; ++row_piece) {
    for (int column_piece = 0; column_piece < across.piece_count; ++column_piece) {
      const SlotOffsets<kSize> slots(plan, row_piece, column_piece, channels * width);
      const PieceTaps taps(problem, plan, row_piece, column_piece, kLanes);
      for (int64_t channel = 0; channel < channels; ++channel) {
        const float* from = filters + channel * channel_pitch;
        float* to = slab + channel * width;
        Transform2d<3, kSize, Transforms<kOutputs>::Filter>(
            [&](int row, int column) ASCEND_OPS_INLINE_LAMBDA {
              const int64_t offset = taps.offsets[row][column];
              return offset < 0 ? Floats{} : Load(from + offset);
            },
            [&](int row, int column, Floats value)
                ASCEND_OPS_INLINE_LAMBDA { slots.Write(to, width, row, column, value); });
      }
    }
  }
}

// Writes a chunk's outputs that lie in `conv`.
template <int kOutputs>
void TransformProducts(const Plan& plan, const Box& chunk, const Box& conv, const float* products,
                       int64_t position_pitch, const FilterBlock& block, float* tile,
                       Peaks& peaks) {
  using Transform = Transforms<kOutputs>;
  const int64_t width = block.width;
  constexpr int kSize = kOutputs + 2;
  const WinogradAxis &down = plan.tile_rows, &across = plan.tile_columns;
  const int64_t row_pitch = conv.columns.size * width;
  const TileCursor top(down, chunk.rows.begin), left(across, chunk.columns.begin);
  // Offsets of a tile's outputs along one axis; so negative outside the box that sums are too.
  const auto place = [](int64_t first, int64_t step, Range box, int64_t pitch,
                        int64_t (&offsets)[kOutputs]) ASCEND_OPS_INLINE_LAMBDA {
    ASCEND_OPS_UNROLL
    for (int i = 0; i < kOutputs; ++i) {
      const int64_t at = first + i * step - box.begin;
      offsets[i] = at >= 0 && at < box.size ? at * pitch : INT64_MIN / 2;
    }
  };
  for (int64_t image = chunk.images.begin; image < chunk.images.end(); ++image) {
    // For each vector of filters: products by the number of axes where they are heavy, and outputs.
    Floats seen[kBlockVectors][4] = {};
    float* image_tile = tile + (image - conv.images.begin) * conv.rows.size * row_pitch;
    TileCursor y = top;
    for (int64_t i = 0; i < chunk.rows.size; ++i, y.Next()) {
      int64_t rows[kOutputs], columns[kOutputs];
      place(y.output(), down.out_step, conv.rows, row_pitch, rows);
      TileCursor x = left;
      for (int64_t j = 0; j < chunk.columns.size; ++j, x.Next()) {
        place(x.output(), across.out_step, conv.columns, width, columns);
        for (int64_t lane = 0; lane < width; lane += kLanes, products += kLanes) {
          Floats* const kept = seen[lane / kLanes];
          const float* const corner = Opaque(products);
          Floats peak[4] = {kept[0], kept[1], kept[2], kept[3]};
          Transform2d<kSize, kOutputs, Transform::Output>(
              [&](int row, int column) ASCEND_OPS_INLINE_LAMBDA {
                const int heavy = Transform::IsHeavy(row) + Transform::IsHeavy(column);
                return Noted(peak[heavy], Load(corner + (row * kSize + column) * position_pitch));
              },
              [&](int row, int column, Floats value) ASCEND_OPS_INLINE_LAMBDA {
                if (rows[row] + columns[column] < 0) return;
                Store(image_tile + rows[row] + columns[column] + lane, Noted(peak[3], value));
              });
          ASCEND_OPS_UNROLL
          for (int k = 0; k < 4; ++k) kept[k] = peak[k];
        }
      }
    }
    for (int64_t lane = 0; lane < width; lane += kLanes) {
      const Range filters{block.filters.begin + lane, block.filters.size - lane};
      const Floats* const kept = seen[lane / kLanes];
      constexpr float kGain = Transform::kGain;
      peaks.Raise(Peaks::kProduct, image, filters,
                  Peak(Peak(kept[0], kept[1] * kGain), kept[2] * (kGain * kGain)));
      peaks.Raise(Peaks::kOutput, image, filters, kept[3]);
    }
  }
}

}  // namespace

Winograd::Winograd(const ConvCall& call, const Plan& plan, const SharedWeights& shared,
                   Lookahead& lookahead, Arena& arena)
    : call_(call), plan_(plan), shared_(shared), lookahead_(lookahead), peaks_(call.problem) {
  const ConvProblem& problem = call.problem;
  const Extent& chunk = plan.max_chunk;
  const int64_t channels = problem.group_channels;
  tile_pitch_ = OddLinesFloats(channels);
  slot_pitch_ = OddLinesFloats(chunk.count() * tile_pitch_);
  position_pitch_ = OddLinesFloats(chunk.count() * plan.max_width);
  patch_ = arena.Take<float>(TilePatchFloats(problem, plan));
  zeros_ = arena.Take<float>(channels);
  inputs_ = arena.Take<float>(plan.slots() * slot_pitch_);
  products_ = arena.Take<float>(plan.positions() * position_pitch_);
  tiles_ = arena.Take<float>(plan.max_conv.count() * plan.max_width *
                             (plan.single_chunk ? 1 : plan.max_run()));
  const int64_t slab_depth = plan.Padded(plan.slab_channels);
  filters_ = arena.Take<float>(slab_depth * problem.taps() * kLanes);
  slab_ = arena.Take<float>(plan.shares_weights ? 0 : plan.slots() * slab_depth * plan.max_width);
  tile_offsets_ = arena.Take<int64_t>(chunk.count());
  for (int64_t*& offsets : grain_offsets_) {
    offsets = arena.Take<int64_t>(plan.pieces() * slab_depth / kGrainChannels);
  }
}

void Winograd::PackSlab(const FilterBlock& block, Range channels, float* to) {
  const int64_t depth = plan_.Padded(channels.size), channel_pitch = call_.problem.taps() * kLanes;
  for (int64_t lane = 0; lane < block.width; lane += kLanes) {
    const Range filters = Intersect({block.filters.begin + lane, kLanes}, block.filters);
    PackFilters(call_, filters, channels, filters_, channel_pitch, kLanes);
    std::fill(filters_ + channels.size * channel_pitch, filters_ + depth * channel_pitch, 0.0f);
    WithTileSize(plan_.tile_rows.outputs, [&](auto outputs) {
      TransformFilters<outputs>(call_.problem, plan_, filters_, depth, to + lane, block.width);
    });
  }
}

void Winograd::Prepare(const Box& conv, Range run) {
  if (conv_.count() == 0) {
    std::fill_n(zeros_, call_.problem.group_channels, 0.0f);
    for (int64_t i = 0; i < plan_.max_chunk.count(); ++i) tile_offsets_[i] = 4 * i * tile_pitch_;
    for (const bool last : {false, true}) {
      int64_t* offset = grain_offsets_[last];
      for (int64_t slot = 0; slot < plan_.pieces(); ++slot) {
        for (int64_t i = 0; i < plan_.SlabChannels(call_.problem, last); i += kGrainChannels) {
          *offset++ = 4 * (slot * slot_pitch_ + i);
        }
      }
    }
  }
  const bool is_held =
      conv == conv_ && plan_.Block(run.begin).group == plan_.Block(run_.begin).group;
  conv_ = conv;
  run_ = run;
  const Box tiles{conv.images, plan_.tile_rows.TilesOver(conv.rows),
                  plan_.tile_columns.TilesOver(conv.columns)};
  if (plan_.single_chunk) return is_held ? void() : TransformInput(tiles);
  const BoxGrid chunks(tiles, plan_.max_chunk);
  for (int64_t chunk = 0; chunk < chunks.count(); ++chunk) {
    TransformInput(chunks[chunk]);
    for (int64_t block = run.begin; block < run.end(); ++block) ConvolveChunk(block, TileOf(block));
  }
}

float* Winograd::Convolve(int64_t block) {
  float* tile = TileOf(block);
  if (plan_.single_chunk) ConvolveChunk(block, tile);
  return tile;
}

float* Winograd::TileOf(int64_t block) const {
  return tiles_ + (plan_.single_chunk ? 0 : (block - run_.begin) * conv_.count() * plan_.max_width);
}

void Winograd::TransformInput(const Box& chunk) {
  const ConvProblem& problem = call_.problem;
  const int64_t group_start = plan_.Block(run_.begin).group * problem.group_channels;
  chunk_ = chunk;
  for (int64_t image = chunk.images.begin; image < chunk.images.end(); ++image) {
    const int64_t first_tile = (image - chunk.images.begin) * chunk.rows.size * chunk.columns.size;
    TransformImage(call_, plan_, chunk, image, {group_start, problem.group_channels}, patch_,
                   zeros_,
                   {inputs_ + first_tile * tile_pitch_, tile_pitch_, slot_pitch_,
                    peaks_.Row(Peaks::kInput, image) + group_start});
  }
}

// A unit that packs its own weights has few tiles, so they matter more than the next input.
void Winograd::FetchSlabAfter(int64_t block, Range channels) {
  const ConvProblem& problem = call_.problem;
  const bool last = channels.end() == problem.group_channels;
  if (last && ++block == plan_.blocks()) return;
  const FilterBlock next = plan_.Block(block);
  lookahead_.Start(
      {call_.weight,
       problem.element_bytes(),
       problem.weight,
       {next.filters, {0, problem.rows.taps}, {0, problem.columns.taps}},
       Intersect({last ? 0 : channels.end(), plan_.slab_channels}, {0, problem.group_channels})},
      1.0 * plan_.slots() * channels.size * chunk_.count() * next.width / kLanes);
}

void Winograd::MultiplySlots(int64_t index) {
  const ConvProblem& problem = call_.problem;
  const WinogradAxis &down = plan_.tile_rows, &across = plan_.tile_columns;
  const FilterBlock block = plan_.Block(index);
  const int64_t tiles = chunk_.count();
  const bool inputs_spill =
      plan_.slots() * (slot_pitch_ + plan_.slab_channels * block.width) * int64_t{sizeof(float)} >
          L2Bytes() &&
      plan_.slab_channels == problem.group_channels;
  const int64_t slot_bytes = inputs_spill ? tiles * tile_pitch_ * sizeof(float) : 0;
  for (int64_t first = 0; first < problem.group_channels; first += plan_.slab_channels) {
    const Range channels = Intersect({first, plan_.slab_channels}, {0, problem.group_channels});
    float* panel = shared_.data ? shared_.Slab(block, first) : slab_;
    if (!shared_.data) {
      PackSlab(block, channels, panel);
      FetchSlabAfter(index, channels);
    }
    const float* inputs = inputs_ + first;
    const int64_t depth = plan_.Padded(channels.size);
    const bool last = channels.end() == problem.group_channels;
    float* products = products_;
    for (int row = 0; row < down.outputs + 2; ++row) {
      for (int column = 0; column < across.outputs + 2; ++column, products += position_pitch_) {
        const int64_t slots = down.position_slots[row].size * across.position_slots[column].size;
        if (slots == 0) {
          std::fill_n(products, tiles * block.width, 0.0f);
          continue;
        }
        Multiply({{reinterpret_cast<const char*>(inputs), tile_offsets_, grain_offsets_[last],
                   tiles, slots * depth / kGrainChannels, Grain::kFloats},
                  panel,
                  block.width,
                  plan_.chain_terms / kGrainChannels,
                  products,
                  first > 0,
                  nullptr,
                  shared_.After(panel, slots * depth * block.width),
                  {inputs + slots * slot_pitch_, slots * slot_bytes}},
                 lookahead_);
        inputs += slots * slot_pitch_;
        panel += slots * depth * block.width;
      }
    }
  }
}

void Winograd::ConvolveChunk(int64_t block, float* tile) {
  MultiplySlots(block);
  WithTileSize(plan_.tile_rows.outputs, [&](auto outputs) {
    TransformProducts<outputs>(plan_, chunk_, conv_, products_, position_pitch_, plan_.Block(block),
                               tile, peaks_);
  });
}

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
