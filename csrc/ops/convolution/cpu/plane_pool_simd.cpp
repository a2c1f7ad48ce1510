// A filter's plane -> a vector of windows at a time: their maxima -> bias, residual and
// activation -> rounded once and stored.
#include "ops/convolution/cpu/epilogue.h"
#include "ops/convolution/cpu/pool.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {
namespace {

// The ways to reduce a row of windows. Each takes the windows' top row in the tile and their
// height, and returns the maxima of those from `window` on.
struct NoWindows {
  ASCEND_OPS_INLINE Floats operator()(const float* top, int64_t, int64_t window) const {
    return Load(top + window);
  }
};

struct WholeSquares {  // 2x2, side by side
  int64_t row_pitch;

  ASCEND_OPS_INLINE Floats operator()(const float* top, int64_t, int64_t window) const {
    const float* from = top + 2 * window;
    const Floats left = Max(Load(from), Load(from + row_pitch));
    const Floats right = Max(Load(from + kLanes), Load(from + row_pitch + kLanes));
    return Max(EveryOther<0>(left, right), EveryOther<1>(left, right));
  }
};

struct AnyWindows {
  int64_t row_pitch, width, stride;
  int64_t first, columns;  // the first window's first column, which may be padding, and the tile's

  ASCEND_OPS_INLINE Floats operator()(const float* top, int64_t height, int64_t window) const {
    const auto down = [&](int64_t column) {
      Floats largest = Load(top + column);
      for (int64_t row = 1; row < height; ++row) {
        largest = Max(largest, Load(top + row * row_pitch + column));
      }
      return largest;
    };
    Floats largest = Splat(-kInfinity);
    const auto take = [&](Floats values, int64_t column) {
      // Columns left of the tile wrap round to large numbers.
      const Words at =
          LaneNumbers() * static_cast<uint32_t>(stride) + static_cast<uint32_t>(column);
      largest = at < static_cast<uint32_t>(columns) ? Max(largest, values) : largest;
    };
    const int64_t begin = first + window * stride, end = begin + width;
    for (int64_t column = begin; column < end; column += stride) {
      if (stride == 1) {
        take(down(column), column);
      } else {
        const Floats left = down(column), right = down(column + kLanes);
        take(EveryOther<0>(left, right), column);
        if (column + 1 < end) take(EveryOther<1>(left, right), column + 1);
      }
    }
    return largest;
  }
};

template <typename T, typename Windows>
void StorePlane(const ConvProblem& problem, const TilePlace& place, const float* plane,
                int64_t row_pitch, const Windows windows, const LaneEpilogue epilogue, T* to) {
  const Axis down = problem.rows;
  const Range out_rows = place.out.rows;
  const int64_t count = place.out.columns.size, top_row = place.conv.rows.begin;
  const int64_t out_pitch = problem.out.row;
  for (int64_t row = out_rows.begin; row < out_rows.end(); ++row, to += out_pitch) {
    const Range rows = ConvRange(down, {row, 1});
    const float* top = plane + (rows.begin - top_row) * row_pitch;
    int64_t i = 0;
    for (; i + kLanes <= count; i += kLanes) Store(to + i, epilogue(windows(top, rows.size, i)));
    if (i < count) StoreFirst(to + i, epilogue(windows(top, rows.size, i)), count - i);
  }
}

// Adds the bias and one plane of the residual.
template <typename T>
void AddResidualPlane(const T* from, const Strides& strides, const Box& box,
                      const LaneEpilogue epilogue, float* to, int64_t row_pitch) {
  for (int64_t row = box.rows.begin; row < box.rows.end(); ++row, to += row_pitch) {
    for (int64_t i = 0; i < box.columns.size; i += kLanes) {
      const int64_t count = std::min<int64_t>(kLanes, box.columns.size - i);
      const T* first = from + row * strides.row + (box.columns.begin + i) * strides.column;
      const Floats residual = LoadStrided(first, strides.column, count);
      StoreFirst(to + i, epilogue.Biased(Load(to + i)) + residual, count);
    }
  }
}

template <typename T>
void PoolPlane(const ConvProblem& problem, const TilePlace& place, float* plane, int64_t row_pitch,
               LaneEpilogue epilogue, T* to) {
  const Box &out = place.out, &conv = place.conv;
  if (TakesAPass(epilogue.activation) || (problem.pools() && !epilogue.CommutesWithMax())) {
    const int64_t floats = conv.rows.size * row_pitch;
    for (int64_t i = 0; i < floats; i += kLanes) Store(plane + i, epilogue(Load(plane + i)));
    ActivateInPlace(epilogue.activation, plane, floats);
    epilogue = {};
  }
  if (!problem.pools()) {
    return StorePlane(problem, place, plane, row_pitch, NoWindows{}, epilogue, to);
  }
  if (IsWholeSquares(problem, place)) {
    return StorePlane(problem, place, plane, row_pitch, WholeSquares{row_pitch}, epilogue, to);
  }
  const Axis& across = problem.columns;
  const int64_t first =
      out.columns.begin * across.pool_stride - across.pool_padding - conv.columns.begin;
  const AnyWindows windows{row_pitch, across.pool, across.pool_stride, first, conv.columns.size};
  StorePlane(problem, place, plane, row_pitch, windows, epilogue, to);
}

}  // namespace

void PlanePool::Consume(const TilePlace& place, int64_t block, const PlaneTile& tile) {
  if (tile.data == nullptr) return;
  const ConvProblem& problem = call_.problem;
  const Range filters = plan_.Block(block).filters, images = place.out.images;
  WithFloatType(problem.dtype, [&](auto element) {
    using T = decltype(element);
    const T* const residual = static_cast<const T*>(call_.residual);
    T* const corner = static_cast<T*>(call_.out) + place.out.rows.begin * problem.out.row +
                      place.out.columns.begin;
    float* plane = tile.data;
    for (int64_t image = images.begin; image < images.end(); ++image) {
      for (int64_t filter = filters.begin; filter < filters.end(); ++filter) {
        const auto epilogue = LaneEpilogue::Of(
            call_.epilogue, [&](const float* values) { return Splat(values[filter]); });
        for (int64_t i = 0; call_.scales && i < place.conv.rows.size * tile.row_pitch;
             i += kLanes) {
          Store(plane + i, Load(plane + i) * (1 / call_.scales[filter]));
        }
        if (residual) {
          const Strides& strides = call_.residual_strides;
          AddResidualPlane(residual + image * strides.image + filter * strides.channel, strides,
                           place.conv, epilogue, plane, tile.row_pitch);
        }
        PoolPlane(problem, place, plane, tile.row_pitch,
                  residual ? epilogue.WithoutBias() : epilogue,
                  corner + image * problem.out.image + filter * problem.out.channel);
        plane += tile.plane_pitch;
      }
    }
  });
}

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
