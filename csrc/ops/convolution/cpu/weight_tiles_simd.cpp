#include "ops/convolution/cpu/multiply.h"
#include "ops/convolution/cpu/weight_gradient.h"
#include "ops/convolution/cpu/winograd_tiles.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {
namespace {

using WeightTransforms = Transforms<TiledWeightSums::kOutputs>;

// Calls visit(position, slots) for each position that has any.
template <typename Visit>
void ForEachPosition(const Plan& plan, const Visit& visit) {
  Range slots{};
  for (int position = 0; position < plan.positions(); ++position) {
    slots = {slots.end(),
             plan.tile_rows.position_slots[position / WeightTransforms::kSize].size *
                 plan.tile_columns.position_slots[position % WeightTransforms::kSize].size};
    visit(position, slots);
  }
}

}  // namespace

TiledWeightSums::TiledWeightSums(const ConvProblem& problem, const Plan& plan, int64_t channels,
                                 int64_t filters, Arena& arena)
    : plan_(plan) {
  const int64_t tiles = plan.max_chunk.count(), width = RoundUp(filters, kLanes);
  tile_pitch_ = OddLinesFloats(channels);
  products_offset_ = tiles * tile_pitch_;
  sums_offset_ = products_offset_ + channels * width;
  slot_pitch_ = OddLinesFloats(sums_offset_ + tiles * width);
  slots_ = arena.Take<float>((plan.slots() + 1) * slot_pitch_);  // the last takes what has no slot
  patch_ = arena.Take<float>(TilePatchFloats(problem, plan));
  zeros_ = arena.Take<float>(std::max(tile_pitch_, width));
  peaks_ = arena.Take<float>(tile_pitch_);
  channel_offsets_ = arena.Take<int64_t>(channels);
  tile_offsets_ = arena.Take<int64_t>(tiles);
}

void TiledWeightSums::TransformSums(const BlockSums& to, const Box& tiles) const {
  constexpr int kSize = WeightTransforms::kSize;
  const ConvProblem& problem = to.call.problem;
  const Strides& strides = to.of_sums.strides;
  const int64_t filters = to.block.filters.size, count = tiles.count();
  int64_t offsets[kSize * kSize];
  ForEachPosition(plan_, [&](int position, Range slots) {
    offsets[position] = (slots.size > 0 ? slots.begin : plan_.slots()) * slot_pitch_ + sums_offset_;
  });
  const Panels panels(filters);
  int64_t tile = 0;
  for (int64_t image = tiles.images.begin; image < tiles.images.end(); ++image) {
    for (int64_t top = tiles.rows.begin * kOutputs; top < tiles.rows.end() * kOutputs;
         top += kOutputs) {
      for (int64_t j = tiles.columns.begin; j < tiles.columns.end(); ++j, ++tile) {
        const float* table[kOutputs * kOutputs];
        for (int i = 0; i < kOutputs * kOutputs; ++i) {
          const int64_t row = top + i / kOutputs, column = j * kOutputs + i % kOutputs;
          table[i] = row < problem.rows.conv_size && column < problem.columns.conv_size
                         ? to.of_sums.data + image * strides.image + row * strides.row +
                               column * strides.column + to.block.filters.begin
                         : zeros_;
        }
        for (int64_t index = 0; index < panels.count(); ++index) {
          const Range panel = panels[index];
          for (int64_t lane = panel.begin; lane < panel.end(); lane += kLanes) {
            float* const corner =
                slots_ + panel.begin * count + tile * panel.size + lane - panel.begin;
            const auto pixels = Opaque(table);
            const auto positions = Opaque(offsets);
            const auto transform = [&](const auto& load) ASCEND_OPS_INLINE_LAMBDA {
              Transform2d<kOutputs, kSize, WeightTransforms::OutputTransposed>(
                  [&](int row, int column) ASCEND_OPS_INLINE_LAMBDA {
                    return load(pixels[row * kOutputs + column] + lane);
                  },
                  [&](int row, int column, Floats value) ASCEND_OPS_INLINE_LAMBDA {
                    float* const at = corner + positions[row * kSize + column];
                    PrefetchToL1(at, panel.size * sizeof(float));
                    Store(at, value);
                  });
            };
            if (lane + kLanes > filters) {
              transform([&](const float* from) { return LoadFirst(from, filters - lane); });
              continue;
            }
            transform([&](const float* from) ASCEND_OPS_INLINE_LAMBDA {
              PrefetchToL2(from, kOutputs * strides.column * sizeof(float));
              return Load(from);
            });
          }
        }
      }
    }
  }
}

void TiledWeightSums::Accumulate(const BlockSums& to, const Box& tiles, bool is_first) {
  const int64_t channels = to.block.channels.size, count = tiles.count();
  const int64_t width = RoundUp(to.block.filters.size, kLanes);
  if (is_first) {
    std::fill_n(zeros_, std::max(tile_pitch_, width), 0.0f);
    std::fill_n(peaks_, tile_pitch_, 0.0f);
    for (int64_t i = 0; i < channels; ++i) channel_offsets_[i] = i * sizeof(float);
    for (int64_t i = 0; i < plan_.max_chunk.count(); ++i)
      tile_offsets_[i] = i * tile_pitch_ * sizeof(float);
  }
  const Range in_x{to.block.group * to.call.problem.group_channels + to.block.channels.begin,
                   channels};
  for (int64_t image = 0; image < tiles.images.size; ++image) {
    float* const inputs = slots_ + image * tiles.rows.size * tiles.columns.size * tile_pitch_;
    TransformImage(to.call, plan_, tiles, tiles.images.begin + image, in_x, patch_, zeros_,
                   {inputs, tile_pitch_, slot_pitch_, peaks_});
  }
  TransformSums(to, tiles);

  const Panels panels(to.block.filters.size);
  Lookahead lookahead;
  ForEachPosition(plan_, [&](int, Range slots) {
    const float* const sums = slots_ + slots.begin * slot_pitch_ + sums_offset_;
    for (int64_t index = slots.begin; index < slots.end(); ++index) {
      float* const slot = slots_ + index * slot_pitch_;
      const Range next{0, index + 1 == plan_.slots() ? 0
                          : index + 1 == slots.end() ? slot_pitch_
                                                     : sums_offset_};
      lookahead.Start(
          {slot + slot_pitch_, sizeof(float), {0, 0, 0, 1}, {{0, 1}, {0, 1}, next}, {0, 1}},
          1.0 * channels * count * width / kLanes);
      for (int64_t i = 0; i < panels.count(); ++i) {
        const Range panel = panels[i];
        Multiply({{reinterpret_cast<const char*>(slot), channel_offsets_, tile_offsets_, channels,
                   count, Grain::kFloat},
                  sums + panel.begin * count,
                  panel.size,
                  to.chain_terms,
                  slot + products_offset_ + panel.begin * channels,
                  !is_first,
                  nullptr,
                  {},
                  {}},
                 lookahead);
      }
    }
  });
}

bool TiledWeightSums::Finish(const BlockSums& to) const {
  constexpr int kSize = WeightTransforms::kSize;
  // The last transform cannot make more of a product than this.
  constexpr float kMostGain = 64;
  const int64_t channels = to.block.channels.size;
  const int64_t floats = channels * RoundUp(to.block.filters.size, kLanes);
  const float* const products = slots_ + products_offset_;
  Floats peak{};
  for (int64_t slot = 0; slot < plan_.slots(); ++slot) {
    for (int64_t i = 0; i < floats; i += kLanes)
      peak = Peak(peak, Load(products + slot * slot_pitch_ + i));
  }
  if (AnyNan(peak * kMostGain * 0.0f)) return false;

  const Panels panels(to.block.filters.size);
  for (int row_piece = 0; row_piece < plan_.tile_rows.piece_count; ++row_piece) {
    for (int column_piece = 0; column_piece < plan_.tile_columns.piece_count; ++column_piece) {
      const SlotOffsets<kSize> slots(plan_, row_piece, column_piece, slot_pitch_);
      const PieceTaps taps(to.call.problem, plan_, row_piece, column_piece, 1);
      const float* from = products;
      for (int64_t index = 0; index < panels.count(); ++index) {
        const Range panel = panels[index];
        for (int64_t channel = 0; channel < channels; ++channel) {
          for (int64_t lane = panel.begin; lane < panel.end(); lane += kLanes, from += kLanes) {
            Transform2d<kSize, 3, WeightTransforms::FilterTransposed>(
                [&](int row, int column) ASCEND_OPS_INLINE_LAMBDA {
                  const int64_t offset = slots.offsets[row][column];
                  PrefetchToL1(from, offset * sizeof(float) + 2 * kCacheLineBytes);
                  return offset < 0 ? Floats{} : Load(from + offset);
                },
                [&](int row, int column, Floats value) ASCEND_OPS_INLINE_LAMBDA {
                  if (taps.offsets[row][column] >= 0)
                    to.Add(channel, taps.offsets[row][column], lane, value);
                });
          }
        }
      }
    }
  }
  return true;
}

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
