// tile -> maxima down each window's rows -> maxima across its columns -> bias, residual and
// activation -> transposed if the output is NCHW -> rounded once and stored.
#include "ops/convolution/cpu/pool.h"

#include <utility>

#include "cpu/shuffle.h"
#include "ops/convolution/cpu/choose.h"
#include "ops/convolution/cpu/multiply.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {
namespace {

static_assert(kNoBias.size() >= kBlockVectors * kLanes);

LaneEpilogue EpilogueOfLanes(const Epilogue& epilogue, int64_t first) {
  return LaneEpilogue::Of(epilogue, [&](const float* values) { return Load(values + first); });
}

// `count` windows of `size` items. Items are `item_pitch` floats apart and `floats` long, windows
// are `window_pitch` apart, and their maxima are written side by side.
struct Spans {
  int64_t count, size, item_pitch, window_pitch, floats;
};

// kSize is the windows' size, or 0 for any.
template <int kSize>
void MaximaOfSize(const float* from, Spans windows, float* to) {
  const int64_t size = kSize ? kSize : windows.size;
  for (int64_t window = 0; window < windows.count; ++window) {
    for (int64_t i = 0; i < windows.floats; i += kLanes, to += kLanes) {
      const float* first = from + window * windows.window_pitch + i;
      Floats largest = Load(first);
      _Pragma("GCC unroll 2") for (int64_t item = 1; item < size; ++item) {
        largest = Max(largest, Load(first + item * windows.item_pitch));
      }
      Store(to, largest);
    }
  }
}

void Maxima(const float* from, const Spans& windows, float* to) {
  if (windows.size == 2) return MaximaOfSize<2>(from, windows, to);
  if (windows.size == 3) return MaximaOfSize<3>(from, windows, to);
  MaximaOfSize<0>(from, windows, to);
}

// The commonest pool in one pass: `rows` by `columns` windows of 2x2 that cover the tile.
void SquareMaxima(const float* from, int64_t rows, int64_t columns, int64_t width, float* to) {
  const int64_t row_pitch = 2 * columns * width;
  for (int64_t row = 0; row < rows; ++row, from += row_pitch) {
    for (int64_t column = 0; column < columns; ++column, from += width) {
      for (const float* end = from + width; from < end; from += kLanes, to += kLanes) {
        Store(to, Max(Max(Load(from), Load(from + row_pitch)),
                      Max(Load(from + width), Load(from + row_pitch + width))));
      }
    }
  }
}

// Applies all of the epilogue, and leaves one that does nothing.
void FinishNow(Epilogue& epilogue, float* tile, int64_t pixels, int64_t width) {
  FinishInPlace(std::exchange(epilogue, {kNoBias.data()}), tile, pixels, width);
}

// Adds the bias and a run of the residual's pixels to one vector of filters.
template <typename T>
void AddResidualRun(const T* from, const Strides& strides, int64_t pixels, int64_t filters,
                    const LaneEpilogue epilogue, float* to, int64_t width) {
  const auto add = [&](int64_t pixel, Floats residual) ASCEND_OPS_INLINE_LAMBDA {
    Store(to + pixel * width, epilogue.Biased(Load(to + pixel * width)) + residual);
  };
  if (strides.column != 1 || strides.channel == 1) {
    for (int64_t pixel = 0; pixel < pixels; ++pixel) {
      add(pixel, LoadStrided(from + pixel * strides.column, strides.channel, filters));
    }
    return;
  }
  for (int64_t pixel = 0; pixel < pixels; pixel += kLanes) {
    const int64_t run = std::min<int64_t>(kLanes, pixels - pixel);
    Floats square[kLanes];
    ASCEND_OPS_UNROLL
    for (int i = 0; i < kLanes; ++i) {
      square[i] = i < filters ? LoadFirst(from + i * strides.channel + pixel, run) : Floats{};
    }
    TransposeSquare(square);
    ASCEND_OPS_UNROLL
    for (int i = 0; i < kLanes; ++i) {
      if (i < run) add(pixel + i, square[i]);
    }
  }
}

template <typename T>
void AddResidual(const ConvCall& call, const Box& box, const FilterBlock& block,
                 const Epilogue& epilogue, float* tile) {
  const Strides& strides = call.residual_strides;
  const int64_t run_rows = strides.row == box.columns.size * strides.column ? box.rows.size : 1;
  const int64_t pixels = run_rows * box.columns.size;
  for (int64_t image = box.images.begin; image < box.images.end(); ++image) {
    for (int64_t row = box.rows.begin; row < box.rows.end(); row += run_rows) {
      const T* from = static_cast<const T*>(call.residual) + image * strides.image +
                      row * strides.row + box.columns.begin * strides.column;
      for (int64_t lane = 0; lane < block.filters.size; lane += kLanes) {
        const Range filters = Intersect({block.filters.begin + lane, kLanes}, block.filters);
        AddResidualRun(from + filters.begin * strides.channel, strides, pixels, filters.size,
                       EpilogueOfLanes(epilogue, lane), tile + lane, block.width);
      }
      tile += pixels * block.width;
    }
  }
}

template <typename T>
void StorePlanes(const float* from, int64_t pixels, int64_t width, int64_t planes,
                 const Epilogue& epilogue, T* to, int64_t plane_stride) {
  for (int64_t lane = 0; lane < planes; lane += kLanes) {
    const int64_t filters = planes - lane;
    const LaneEpilogue lanes = EpilogueOfLanes(epilogue, lane);
    for (int64_t pixel = 0; pixel < pixels; pixel += kLanes) {
      const int64_t run = std::min<int64_t>(kLanes, pixels - pixel);
      const float* source = from + pixel * width + lane;
      Floats square[kLanes];
      ASCEND_OPS_UNROLL
      for (int i = 0; i < kLanes; ++i) square[i] = i < run ? Load(source + i * width) : Floats{};
      lanes.Apply(square);
      TransposeSquare(square);
      ASCEND_OPS_UNROLL
      for (int i = 0; i < kLanes; ++i) {
        if (i >= filters) break;
        T* start = to + (lane + i) * plane_stride + pixel;
        PrefetchToL1(start, 2 * kCacheLineBytes);
        StoreFirst(start, square[i], run);
      }
    }
  }
}

template <typename T>
void StorePlanarBox(const ConvCall& call, const Box& box, const FilterBlock& block,
                    const Epilogue& epilogue, const float* from) {
  const Strides& strides = call.problem.out;
  // Whole rows follow one another in the output too.
  const int64_t run_rows = box.columns.size == strides.row ? box.rows.size : 1;
  const int64_t pixels = run_rows * box.columns.size;
  for (int64_t image = box.images.begin; image < box.images.end(); ++image) {
    for (int64_t row = box.rows.begin; row < box.rows.end(); row += run_rows) {
      T* to = static_cast<T*>(call.out) + image * strides.image +
              block.filters.begin * strides.channel + row * strides.row +
              box.columns.begin * strides.column;
      StorePlanes(from, pixels, block.width, block.filters.size, epilogue, to, strides.channel);
      from += pixels * block.width;
    }
  }
}

}  // namespace

void StoreRounded(const float* from, int64_t pixels, int64_t pitch, int64_t channels, void* to,
                  DType dtype, int64_t pixel_stride, int64_t channel_stride) {
  WithFloatType(dtype, [&](auto element) {
    auto* const out = static_cast<decltype(element)*>(to);
    for (int64_t i = 0; channel_stride != 1 && i < channels; i += kLanes) {
      StorePlanes(from + i, pixels, pitch, std::min<int64_t>(kLanes, channels - i),
                  {kNoBias.data()}, out + i * channel_stride, channel_stride);
    }
    for (int64_t pixel = 0; channel_stride == 1 && pixel < pixels; ++pixel) {
      for (int64_t i = 0; i < channels; i += kLanes) {
        const int64_t count = std::min<int64_t>(kLanes, channels - i);
        StoreFirst(out + pixel * pixel_stride + i, LoadFirst(from + pixel * pitch + i, count),
                   count);
      }
    }
  });
}

Pool::Pool(const ConvCall& call, const Plan& plan, Arena& arena)
    : call_(call), plan_(plan), pools_(call.problem.pools()) {
  row_maxima_ = arena.Take<float>(pools_ ? plan.max_conv.columns * plan.max_width : 0);
  pooled_ = arena.Take<float>(pools_ ? plan.max_out.count() * plan.max_width : 0);
  const int64_t running_floats = plan.splits_windows ? kRunningFloats * plan.max_width : 0;
  running_maxima_ = arena.Take<float>(plan.blocks() * running_floats);
  keys_ = arena.Take<float>(pools_ && call.problem.chooses ? plan.max_conv.count() * plan.max_width
                                                           : 0);
}

void Pool::Reduce(const TilePlace& place, int64_t width, const float* tile, float* pooled) {
  const Axis &down = call_.problem.rows, &across = call_.problem.columns;
  const Box &out = place.out, &conv = place.conv;
  const int64_t row_pitch = conv.columns.size * width;
  if (IsWholeSquares(call_.problem, place)) {
    return SquareMaxima(tile, out.images.size * out.rows.size, out.columns.size, width, pooled);
  }
  // Spans that the edge cuts short are taken one by one, and those between them together.
  const auto columns_of = [&](int64_t column) {
    return Intersect(ConvRange(across, {column, 1}), conv.columns);
  };
  int64_t whole_end = out.columns.end();
  while (whole_end > out.columns.begin && columns_of(whole_end - 1).size < across.pool) --whole_end;

  for (int64_t image = 0; image < out.images.size; ++image) {
    for (int64_t row = out.rows.begin; row < out.rows.end(); ++row) {
      const Range rows = Intersect(ConvRange(down, {row, 1}), conv.rows);
      const float* top = tile + (image * conv.rows.size + rows.begin - conv.rows.begin) * row_pitch;
      Maxima(top, {1, rows.size, row_pitch, 0, row_pitch}, row_maxima_);
      for (int64_t column = out.columns.begin; column < out.columns.end();) {
        const Range columns = columns_of(column);
        const int64_t count = columns.size == across.pool ? whole_end - column : 1;
        Maxima(row_maxima_ + (columns.begin - conv.columns.begin) * width,
               {count, columns.size, width, across.pool_stride * width, width}, pooled);
        column += count;
        pooled += count * width;
      }
    }
  }
}

void Pool::Consume(const TilePlace& place, int64_t index, float* tile) {
  if (tile == nullptr) return;
  const FilterBlock block = plan_.Block(index);
  const int64_t width = block.width;
  const bool channels_last = call_.problem.out_is_channels_last();
  for (int64_t lane = 0; call_.scales && lane < width; lane += kLanes) {
    const Floats unscale = 1.0f / Load(call_.scales + block.filters.begin + lane);
    for (int64_t i = lane; i < place.conv.count() * width; i += width) {
      Store(tile + i, Load(tile + i) * unscale);
    }
  }
  Epilogue epilogue = call_.epilogue.From(block.filters.begin);
  const bool chooses = call_.problem.chooses;
  const bool adds_here = call_.residual && (HasPlanarResidual(call_) || !channels_last || chooses);
  if (adds_here) {
    WithFloatType(call_.problem.dtype, [&](auto element) {
      AddResidual<decltype(element)>(call_, place.conv, block, epilogue, tile);
    });
    epilogue = {kNoBias.data(), nullptr, nullptr, epilogue.activation, epilogue.slope};
  }
  float* result = pools_ ? pooled_ : tile;
  float* const running =
      running_maxima_ + plan_.splits_windows * index * kRunningFloats * plan_.max_width;
  if (chooses) {
    epilogue = Choose(call_, place, block, epilogue, tile, keys_, running, result);
    if (!place.last) return;
  } else if (pools_) {
    bool commutes = true;
    for (int64_t lane = 0; lane < width; lane += kLanes) {
      commutes &= EpilogueOfLanes(epilogue, lane).CommutesWithMax();
    }
    if (!commutes) FinishNow(epilogue, tile, place.conv.count(), width);
    Reduce(place, width, tile, pooled_);
  }
  if (plan_.splits_windows && !chooses) {
    for (int64_t i = 0; i < width; i += kLanes) {
      Store(running + i, place.first ? Load(result + i) : Max(Load(running + i), Load(result + i)));
    }
    if (!place.last) return;
    result = running;
  }
  if (channels_last) {
    return ForEachRun(call_, place.out, [&](int64_t image, int64_t row, Range pixels) {
      Destination to = DestinationAt(call_, block.filters, image, row, place.out.columns.begin);
      to.epilogue = epilogue;
      if (adds_here) to.residual = nullptr;
      FinishPixels(to, {0, pixels.size}, result + pixels.begin * width, width);
    });
  }
  if (TakesAPass(epilogue.activation)) FinishNow(epilogue, result, place.out.count(), width);
  WithFloatType(call_.problem.dtype, [&](auto element) {
    StorePlanarBox<decltype(element)>(call_, place.out, block, epilogue, result);
  });
}

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
