#include "ops/conv2d_maxpool/cpu/pack.h"

#include "cpu/shuffle.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {
namespace {

// Where each of a vector's lanes comes from, in elements. Unused lanes repeat the last used one.
struct LaneOffsets {
  int64_t offsets[kLanes];
  int64_t count;
  bool adjacent;

  template <typename OffsetOf>
  LaneOffsets(int64_t lanes, const OffsetOf& offset_of) : count(lanes), adjacent(true) {
    for (int64_t lane = 0; lane < kLanes; ++lane) {
      offsets[lane] = offset_of(std::min(lane, lanes - 1));
      adjacent &= lane >= lanes || offsets[lane] == offsets[0] + lane;
    }
  }
};

// Makes `count` vectors, `pitch` floats apart, from elements `stride` apart in each lane.
template <typename T>
void Interleave(const T* from, const LaneOffsets& lanes, int64_t stride, int64_t count, float* to,
                int64_t pitch) {
  if (lanes.adjacent) {
    from += lanes.offsets[0];
    for (int64_t i = 0; i < count; ++i) {
      Store(to + i * pitch, LoadFirst(from + i * stride, lanes.count));
    }
  } else if (stride == 1) {
    for (int64_t i = 0; i < count; i += kLanes, to += kLanes * pitch) {
      const int64_t run = std::min<int64_t>(kLanes, count - i);
      Floats square[kLanes];
      ASCEND_OPS_UNROLL
      for (int lane = 0; lane < kLanes; ++lane) {
        square[lane] = LoadFirst(from + i + lanes.offsets[lane], run);
      }
      TransposeSquare(square);
      ASCEND_OPS_UNROLL
      for (int j = 0; j < kLanes; ++j) {
        if (j < run) Store(to + j * pitch, square[j]);
      }
    }
  } else {
    for (int64_t i = 0; i < count; ++i) {
      T gathered[kLanes];
      ASCEND_OPS_UNROLL
      for (int lane = 0; lane < kLanes; ++lane) {
        gathered[lane] = from[i * stride + lanes.offsets[lane]];
      }
      Store(to + i * pitch, Load(gathered));
    }
  }
}

template <typename T>
ASCEND_OPS_INLINE void CopyRun(const T* from, int64_t stride, int64_t count, float* to) {
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    Store(to + i, LoadStrided(from + i * stride, stride, kLanes));
  }
  if (i < count) StoreFirst(to + i, LoadStrided(from + i * stride, stride, count - i), count - i);
}

ASCEND_OPS_INLINE void ZeroRun(float* to, int64_t count) {
  for (int64_t i = 0; i < count; i += kLanes) {
    StoreFirst(to + i, Floats{}, std::min<int64_t>(kLanes, count - i));
  }
}

// The positions of a segment starting at input `first` that lie in the image.
Range Inside(const PatchAxis& patch, int64_t first, int64_t in_size) {
  const int64_t begin = std::min(patch.length, first < 0 ? CeilDiv(-first, patch.step) : 0);
  const int64_t end =
      std::min(patch.length, first < in_size ? CeilDiv(in_size - first, patch.step) : 0);
  return {begin, end - begin};
}

// Covers a patch with runs along its rows. Calls copy(offset in x, stride in x, pixel, count) for
// those in the image, and zero(pixel, count) for padding.
template <typename Copy, typename Zero>
ASCEND_OPS_INLINE void ForEachRun(const ConvProblem& problem, const Patch& patch, const Copy& copy,
                                  const Zero& zero) {
  const PatchAxis &rows = patch.rows, &columns = patch.columns;
  // Whole rows without padding follow one another, if they do in x.
  const bool one_run = rows.segments == 1 && rows.step == 1 && rows.first >= 0 &&
                       rows.first + rows.length <= problem.rows.in_size && columns.segments == 1 &&
                       columns.step == 1 && columns.first == 0 &&
                       columns.length == problem.columns.in_size &&
                       problem.x.row == columns.length * problem.x.column;
  if (one_run) {
    return copy(patch.image * problem.x.image + rows.first * problem.x.row, problem.x.column, 0,
                patch.pixels());
  }
  for (int64_t column_segment = 0; column_segment < columns.segments; ++column_segment) {
    const int64_t first_column = columns.first + column_segment * columns.segment_step;
    const Range inside = Inside(columns, first_column, problem.columns.in_size);
    int64_t pixel = column_segment * columns.length;
    for (int64_t row_segment = 0; row_segment < rows.segments; ++row_segment) {
      for (int64_t i = 0; i < rows.length; ++i, pixel += columns.size()) {
        const int64_t row = rows.first + row_segment * rows.segment_step + i * rows.step;
        if (row < 0 || row >= problem.rows.in_size || inside.size == 0) {
          zero(pixel, columns.length);
          continue;
        }
        const int64_t column = first_column + inside.begin * columns.step;
        zero(pixel, inside.begin);
        copy(patch.image * problem.x.image + row * problem.x.row + column * problem.x.column,
             columns.step * problem.x.column, pixel + inside.begin, inside.size);
        zero(pixel + inside.end(), columns.length - inside.end());
      }
    }
  }
}

template <typename T>
void PackVectors(const ConvCall& call, const Patch& patch, const LaneOffsets& lanes, float* to,
                 int64_t pitch) {
  ForEachRun(
      call.problem, patch,
      [&](int64_t offset, int64_t stride, int64_t pixel, int64_t count) {
        Interleave(static_cast<const T*>(call.x) + offset, lanes, stride, count, to + pixel * pitch,
                   pitch);
      },
      [&](int64_t pixel, int64_t count) {
        for (int64_t i = 0; i < count; ++i) Store(to + (pixel + i) * pitch, Floats{});
      });
}

template <typename T>
void PackFilterVector(const ConvCall& call, Range filters, Range channels, float* to,
                      int64_t pitch) {
  const ConvProblem& problem = call.problem;
  const Strides& strides = problem.weight;
  const int64_t rows = problem.rows.taps, columns = problem.columns.taps, taps = rows * columns;
  const LaneOffsets lanes(filters.size,
                          [&](int64_t lane) { return (filters.begin + lane) * strides.image; });
  const T* from = static_cast<const T*>(call.weight) + channels.begin * strides.channel;
  if ((columns == 1 || strides.column == 1) && (rows == 1 || strides.row == columns) &&
      (channels.size == 1 || strides.channel == taps)) {
    return Interleave(from, lanes, 1, channels.size * taps, to, pitch);
  }
  for (int64_t tap = 0; tap < taps; ++tap) {
    Interleave(from + tap / columns * strides.row + tap % columns * strides.column, lanes,
               strides.channel, channels.size, to + tap * pitch, taps * pitch);
  }
}

}  // namespace

void PackPlanes(const ConvCall& call, const Patch& patch, Range channels, float* to,
                int64_t plane_pitch) {
  WithFloatType(call.problem.dtype, [&](auto element) {
    const auto* x = static_cast<const decltype(element)*>(call.x);
    for (int64_t i = 0; i < channels.size; ++i) {
      const auto* from = x + (channels.begin + i) * call.problem.x.channel;
      float* plane = to + i * plane_pitch;
      ForEachRun(
          call.problem, patch,
          [&](int64_t offset, int64_t stride, int64_t pixel, int64_t count) {
            CopyRun(from + offset, stride, count, plane + pixel);
          },
          [&](int64_t pixel, int64_t count) { ZeroRun(plane + pixel, count); });
    }
  });
}

void PackPixels(const ConvCall& call, const Patch& patch, Range channels, float* to,
                int64_t pixel_pitch) {
  WithFloatType(call.problem.dtype, [&](auto element) {
    const int64_t channel_stride = call.problem.x.channel;
    const auto* x = static_cast<const decltype(element)*>(call.x) + channels.begin * channel_stride;
    ForEachRun(
        call.problem, patch,
        [&](int64_t offset, int64_t stride, int64_t pixel, int64_t count) {
          for (int64_t i = 0; i < count; ++i) {
            CopyRun(x + offset + i * stride, channel_stride, channels.size,
                    to + (pixel + i) * pixel_pitch);
          }
        },
        [&](int64_t pixel, int64_t count) {
          ZeroRun(to + pixel * pixel_pitch, count * pixel_pitch);
        });
  });
}

void PackLanes(const ConvCall& call, const Patch& patch, const LaneChannels& lanes, float* to) {
  const LaneOffsets offsets(
      lanes.count, [&](int64_t lane) { return lanes.channels[lane] * call.problem.x.channel; });
  WithFloatType(call.problem.dtype, [&](auto element) {
    PackVectors<decltype(element)>(call, patch, offsets, to, kLanes);
  });
}

void PackFilters(const ConvCall& call, Range filters, Range channels, float* to, int64_t pitch) {
  WithFloatType(call.problem.dtype, [&](auto element) {
    for (int64_t i = 0; i < filters.size; i += kLanes) {
      const Range vector = Intersect({filters.begin + i, kLanes}, filters);
      PackFilterVector<decltype(element)>(call, vector, channels, to + i, pitch);
    }
  });
}

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
