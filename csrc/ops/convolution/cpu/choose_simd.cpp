#include "ops/convolution/cpu/choose.h"

#include "ops/convolution/cpu/gates.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {
namespace {

// Of a sum itself: terms of one sign leave more noise than the margins allow for.
constexpr float kRelativeMargin = 1e-6f;

// The best of a window's pixels so far. They are ranked by a key, which is the sum or, if that has
// another order, its activation.
struct Leader {
  Floats key, sum;
  Words place;
  Floats runner_up = Splat(-kInfinity);  // the largest key below

  // As in torch, the first of equals stays, and the last NaN wins.
  ASCEND_OPS_INLINE void Meet(Floats next_key, Floats next_sum, uint32_t next_place) {
    const auto keeps = (next_key <= key) | ((key != key) & (next_key == next_key));
    const Floats lower = keeps ? next_key : key;
    runner_up = next_key == key ? runner_up : AtLeast(runner_up, lower);
    key = keeps ? key : next_key;
    sum = keeps ? sum : next_sum;
    place = keeps ? place : Words{} + next_place;
  }

  // The parts of a split window do not come in the order of their places.
  void Join(const float* other) {
    const Floats its_key = Load(other);
    const auto its_place = LoadBits<Words>(other + 2 * kLanes);
    const auto yields = its_key != its_key
                            ? (key == key) | (its_place > place)
                            : (its_key > key) | ((its_key == key) & (its_place < place));
    key = yields ? its_key : key;
    sum = yields ? Load(other + kLanes) : sum;
    place = yields ? its_place : place;
  }

  void Keep(float* to) const {
    Store(to, key);
    Store(to + kLanes, sum);
    StoreBits(to + 2 * kLanes, place);
  }
};

// Where an activation of straight pieces leaves the piece that has no mark in its code.
struct Bends {
  float low, high;
  bool exist;
};

Bends BendsOf(Activation activation) {
  if (activation == Activation::kRelu6) return {0, 6, true};
  if (activation == Activation::kHardsigmoid) return {-3, 3, true};
  return {0, kInfinity, activation == Activation::kRelu || activation == Activation::kLeakyRelu};
}

ASCEND_OPS_INLINE void StoreCodes(const Kept& kept, int64_t at, Words codes, int64_t count) {
  if (kept.code_bytes > 1)
    return StoreFirstBits(static_cast<uint32_t*>(kept.choices) + at, codes, count);
  const Bytes bytes = NarrowToBytes(codes);
  uint8_t* const to = static_cast<uint8_t*>(kept.choices) + at;
  count == kLanes ? StoreBits(to, bytes) : void(std::memcpy(to, &bytes, count));
}

}  // namespace

Epilogue Choose(const ConvCall& call, const TilePlace& place, const FilterBlock& block,
                const Epilogue& epilogue, const float* tile, float* keys, float* running,
                float* result) {
  const ConvProblem& problem = call.problem;
  const Axis down = problem.rows, across = problem.columns;
  const Box out = place.out, conv = place.conv;
  const Kept kept = call.kept;
  const int64_t width = block.width, row_pitch = conv.columns.size * width;
  const int64_t filters = problem.filters(), image_outputs = problem.image_outputs();
  const Activation activation = epilogue.activation;
  const Bends bends = BendsOf(activation);
  const uint32_t places = down.pool * across.pool;

  LaneEpilogue unbiased;
  unbiased.activation = activation;
  unbiased.slope = epilogue.slope;
  const bool keeps_order = !problem.pools() || unbiased.CommutesWithMax();
  if (!keeps_order) {
    std::copy_n(tile, conv.count() * width, keys);
    FinishInPlace(epilogue, keys, conv.count(), width);
  }
  const float* const ranked = keeps_order ? tile : keys;
  const float* const key_bias = keeps_order ? epilogue.bias : kNoBias.data();

  for (int64_t image = out.images.begin; image < out.images.end(); ++image) {
    for (int64_t row = out.rows.begin; row < out.rows.end(); ++row) {
      const Range rows = Intersect(ConvRange(down, {row, 1}), conv.rows);
      const int64_t top =
          (image - conv.images.begin) * conv.rows.size + rows.begin - conv.rows.begin;
      const int64_t row_place =
          (rows.begin - row * down.pool_stride + down.pool_padding) * across.pool;
      for (int64_t column = out.columns.begin; column < out.columns.end(); ++column) {
        const Range columns = Intersect(ConvRange(across, {column, 1}), conv.columns);
        const int64_t corner = top * row_pitch + (columns.begin - conv.columns.begin) * width;
        const uint32_t first_place =
            row_place + columns.begin - column * across.pool_stride + across.pool_padding;
        const int64_t output = (row * across.out_size + column) * filters + block.filters.begin;
        for (int64_t lane = 0; lane < width; lane += kLanes, result += kLanes) {
          const Floats bias = Load(key_bias + lane);
          Leader best{Load(ranked + corner + lane) + bias, Load(tile + corner + lane),
                      Words{} + first_place};
          for (int64_t i = 0; i < rows.size; ++i) {
            for (int64_t j = i == 0; j < columns.size; ++j) {
              const int64_t at = corner + i * row_pitch + j * width + lane;
              best.Meet(Load(ranked + at) + bias, Load(tile + at),
                        first_place + i * across.pool + j);
            }
          }
          if (!place.first) best.Join(running + kRunningFloats * lane);
          if (!place.last) {
            best.Keep(running + kRunningFloats * lane);
            continue;
          }
          Store(result, best.key);

          const int64_t count = std::min<int64_t>(kLanes, block.filters.size - lane);
          const int64_t at = image * image_outputs + output + lane;
          const Floats z = best.sum + Load(epilogue.bias + lane);
          if (kept.sums) StoreFirst(kept.sums + at, z, count);
          if (!kept.choices) continue;
          Words codes = best.place;
          if (activation == Activation::kRelu) {
            codes = z <= 0.0f ? Words{} + places : codes;
          } else if (activation == Activation::kLeakyRelu) {
            codes = z > 0.0f ? codes : codes + places;
          } else if (bends.exist) {
            codes = (z > bends.low) & (z < bends.high) ? codes : Words{} + places;
          }
          StoreCodes(kept, at, codes, count);

          if (!call.doubts) continue;
          auto* const doubts = static_cast<Doubts*>(call.doubts);
          const Floats margin = MulAdd(Magnitude(best.sum), Splat(kRelativeMargin),
                                       doubts->Margin(image, block.filters.begin + lane));
          auto doubted = best.key - best.runner_up <= margin;
          if (bends.exist) {
            const Floats gap = AtMost(Magnitude(z - bends.low), Magnitude(z - bends.high));
            if (activation != Activation::kLeakyRelu) doubted &= codes < places;
            doubted |= (gap > 0.0f) & (gap <= margin);
          }
          if (!Any(doubted)) continue;
          for (int64_t i = 0; i < count; ++i) {
            if (doubted[i]) doubts->Add(image, output + lane + i);
          }
        }
      }
    }
  }
  return {kNoBias.data(), nullptr, nullptr, keeps_order ? activation : Activation::kNone,
          epilogue.slope};
}

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
