#include "ops/convolution/cpu/pack.h"

#include "cpu/shuffle.h"
#include "ops/convolution/cpu/plan.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {
namespace {

// Where each of a vector's lanes comes from, in elements. Unused lanes repeat the last used one.
struct LaneOffsets {
  int64_t offsets[kLanes];
  int64_t count;
  bool adjacent;
  int64_t ahead_bytes = 0;  // unless 0, to what is read next, and must be fetched meanwhile

  template <typename OffsetOf>
  LaneOffsets(int64_t lanes, const OffsetOf& offset_of) : count(lanes), adjacent(true) {
    for (int64_t lane = 0; lane < kLanes; ++lane) {
      offsets[lane] = offset_of(std::min(lane, lanes - 1));
      adjacent &= lane >= lanes || offsets[lane] == offsets[0] + lane;
    }
  }
};

// Writes vectors `pitch` floats apart, and skips `gap` more floats after every `length` of them.
struct VectorWriter {
  float* to;
  int64_t pitch, length = INT64_MAX, gap = 0;
  int64_t written = 0;

  ASCEND_OPS_INLINE void operator()(Floats value) {
    Store(to, value);
    const bool ends_row = ++written == length;
    to += pitch + (ends_row ? gap : 0);
    written = ends_row ? 0 : written;
  }

  // The quick way, unless a row ends there.
  ASCEND_OPS_INLINE bool WholeSquare(const Floats (&square)[kLanes]) {
    if (written + kLanes >= length) return false;
    ASCEND_OPS_UNROLL
    for (int i = 0; i < kLanes; ++i, to += pitch) Store(to, square[i]);
    written += kLanes;
    return true;
  }
};

// Makes `count` vectors from elements `stride` apart in each lane.
template <typename T>
void Interleave(const T* from, const LaneOffsets& lanes, int64_t stride, int64_t count,
                VectorWriter write) {
  if (lanes.adjacent) {
    from += lanes.offsets[0];
    for (int64_t i = 0; i < count; ++i) {
      write(LoadFirst(from + i * stride, lanes.count));
    }
  } else if (stride == 1) {
    for (int64_t i = 0; i < count; i += kLanes) {
      const int64_t run = std::min<int64_t>(kLanes, count - i);
      Floats square[kLanes];
      ASCEND_OPS_UNROLL
      for (int lane = 0; lane < kLanes; ++lane) {
        if (lanes.ahead_bytes) PrefetchToL2(from + i + lanes.offsets[lane], lanes.ahead_bytes);
        square[lane] = kHasMasks || run < kLanes ? LoadFirst(from + i + lanes.offsets[lane], run)
                                                 : Load(from + i + lanes.offsets[lane]);
      }
      TransposeSquare(square);
      if (run == kLanes && write.WholeSquare(square)) continue;
      ASCEND_OPS_UNROLL
      for (int j = 0; j < kLanes; ++j) {
        if (j < run) write(square[j]);
      }
    }
  } else {
    for (int64_t i = 0; i < count; ++i) {
      T gathered[kLanes];
      ASCEND_OPS_UNROLL
      for (int lane = 0; lane < kLanes; ++lane) {
        gathered[lane] = from[i * stride + lanes.offsets[lane]];
      }
      write(Load(gathered));
    }
  }
}

template <typename T>
ASCEND_OPS_INLINE void CopyRun(const T* from, int64_t stride, int64_t count, float* to) {
  if (count < kLanes) {
    if (count > 0) StoreFirst(to, LoadStrided(from, stride, count), count);
    return;
  }
  const auto copy = [&](int64_t i) ASCEND_OPS_INLINE_LAMBDA {
    Store(to + i, LoadStrided(from + i * stride, stride, kLanes));
  };
  for (int64_t i = 0; i + kLanes < count; i += kLanes) {
    if (stride != 2) {
      copy(i);
    } else {
      Store(to + i, EveryOther<0>(Load(from + 2 * i), Load(from + 2 * i + kLanes)));
    }
  }
  copy(count - kLanes);
}

ASCEND_OPS_INLINE void ZeroRun(float* to, int64_t count) {
  if (count == 1) return void(*to = 0);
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

// Rows of a patch that lie in the image, each with padding on either side. Positions and pitches
// are in the patch's pixels, and offsets and strides in x's elements.
struct Rows {
  int64_t count, pixel, pitch;
  int64_t before, length, after;
  int64_t offset, row_stride, column_stride;
};

// Covers a patch with calls of visit(rows). Rows of padding alone have no length.
template <typename Visit>
void ForEachBand(const ConvProblem& problem, const Patch& patch, const Visit& visit) {
  const PatchAxis &rows = patch.rows, &columns = patch.columns;
  const int64_t pitch = columns.size();
  const int64_t row_stride = rows.step * problem.x.row;
  const int64_t column_stride = columns.step * problem.x.column;
  for (int64_t i = 0; i < rows.segments; ++i) {
    const int64_t top = rows.first + i * rows.segment_step;
    const Range down = Inside(rows, top, problem.rows.in_size);
    for (const Range blank : {Range{0, down.begin}, Range{down.end(), rows.length - down.end()}}) {
      const int64_t pixel = (i * rows.length + blank.begin) * pitch;
      if (blank.size > 0) visit(Rows{1, pixel, pitch, blank.size * pitch, 0, 0, 0, 0, 1});
    }
    for (int64_t j = 0; j < columns.segments && down.size > 0; ++j) {
      const int64_t left = columns.first + j * columns.segment_step;
      const Range across = Inside(columns, left, problem.columns.in_size);
      const int64_t offset = across.size == 0
                                 ? 0
                                 : patch.image * problem.x.image + top * problem.x.row +
                                       down.begin * row_stride + left * problem.x.column +
                                       across.begin * column_stride;
      Rows band{down.size,    (i * rows.length + down.begin) * pitch + j * columns.length,
                pitch,        across.begin,
                across.size,  columns.length - across.end(),
                offset,       row_stride,
                column_stride};
      // Whole rows without padding follow one another, if they do in x.
      if (band.length == pitch && row_stride == pitch * column_stride) {
        band.length *= std::exchange(band.count, 1);
      }
      visit(band);
    }
  }
}

// Calls copy(offset in x, pixel) for each row's part in the image, and zero(pixel, count).
template <typename Copy, typename Zero>
ASCEND_OPS_INLINE void ForEachRow(const Rows& rows, const Copy& copy, const Zero& zero) {
  for (int64_t i = 0; i < rows.count; ++i) {
    const int64_t pixel = rows.pixel + i * rows.pitch;
    zero(pixel, rows.before);
    copy(rows.offset + i * rows.row_stride, pixel + rows.before);
    zero(pixel + rows.before + rows.length, rows.after);
  }
}

template <typename T>
void PackVectors(const ConvCall& call, const Patch& patch, const LaneOffsets& lanes, float* to,
                 int64_t pitch) {
  ForEachBand(call.problem, patch, [&](const Rows rows) {
    // Rows that follow one another in x are transposed as one run, which fills the squares.
    const bool joined = rows.row_stride == rows.length * rows.column_stride;
    const int64_t length = joined ? rows.count * rows.length : rows.length;
    ForEachRow(
        rows,
        [&](int64_t offset, int64_t pixel) {
          if (joined && pixel != rows.pixel + rows.before) return;
          Interleave(static_cast<const T*>(call.x) + offset, lanes, rows.column_stride, length,
                     {to + pixel * pitch, pitch, rows.length, (rows.pitch - rows.length) * pitch});
        },
        [&](int64_t pixel, int64_t count) {
          for (int64_t i = 0; i < count; ++i) Store(to + (pixel + i) * pitch, Floats{});
        });
  });
}

// kStride is that of the rows' columns, or 0 for any.
template <int kStride, typename T>
void CopyPlanes(const T* from, int64_t planes, int64_t plane_stride, const Rows rows, float* to,
                int64_t plane_pitch) {
  for (; planes > 0; --planes, from += plane_stride, to += plane_pitch) {
    ForEachRow(
        rows,
        [&](int64_t offset, int64_t pixel) ASCEND_OPS_INLINE_LAMBDA {
          CopyRun(from + offset, kStride ? kStride : rows.column_stride, rows.length, to + pixel);
        },
        [&](int64_t pixel, int64_t count) ASCEND_OPS_INLINE_LAMBDA { ZeroRun(to + pixel, count); });
  }
}

template <typename T>
void PackFilterVector(const ConvCall& call, Range filters, Range channels, float* to,
                      int64_t channel_pitch, int64_t tap_pitch) {
  const ConvProblem& problem = call.problem;
  const Strides& strides = problem.weight;
  const int64_t rows = problem.rows.taps, columns = problem.columns.taps, taps = rows * columns;
  const LaneOffsets lanes(filters.size,
                          [&](int64_t lane) { return (filters.begin + lane) * strides.image; });
  const T* from = static_cast<const T*>(call.weight) + channels.begin * strides.channel;
  if (problem.filters_are_dense()) {
    const int64_t pitch = taps == 1 ? channel_pitch : tap_pitch, gap = channel_pitch - taps * pitch;
    return Interleave(from, lanes, 1, channels.size * taps,
                      {to, pitch, gap ? taps : INT64_MAX, gap});
  }
  for (int64_t tap = 0; tap < taps; ++tap) {
    Interleave(from + tap / columns * strides.row + tap % columns * strides.column, lanes,
               strides.channel, channels.size, {to + tap * tap_pitch, channel_pitch});
  }
}

}  // namespace

void PackPlanes(const ConvCall& call, const Patch& patch, Range channels, float* to,
                int64_t plane_pitch) {
  const int64_t plane_stride = call.problem.x.channel;
  ForEachBand(call.problem, patch, [&](const Rows& rows) {
    WithFloatType(call.problem.dtype, [&](auto element) {
      using T = decltype(element);
      const auto copy = rows.column_stride == 1   ? CopyPlanes<1, T>
                        : rows.column_stride == 2 ? CopyPlanes<2, T>
                                                  : CopyPlanes<0, T>;
      copy(static_cast<const T*>(call.x) + channels.begin * plane_stride, channels.size,
           plane_stride, rows, to, plane_pitch);
    });
  });
}

void PackPixels(const ConvCall& call, const Patch& patch, Range channels, float* to,
                int64_t pixel_pitch) {
  const int64_t channel_stride = call.problem.x.channel;
  WithFloatType(call.problem.dtype, [&](auto element) {
    using T = decltype(element);
    if (channel_stride != 1 && pixel_pitch % kLanes == 0) {
      for (int64_t i = 0; i < channels.size; i += kLanes) {
        const uint32_t count = std::min<int64_t>(kLanes, channels.size - i);
        LaneOffsets lanes(
            count, [&](int64_t lane) { return (channels.begin + i + lane) * channel_stride; });
        if (call.problem.planes_crowd()) lanes.ahead_bytes = kLanes * channel_stride * sizeof(T);
        PackVectors<T>(call, patch, lanes, to + i, pixel_pitch);
        for (int64_t pixel = 0; count < kLanes && pixel < patch.pixels(); ++pixel) {
          float* const at = to + pixel * pixel_pitch + i;
          Store(at, LaneNumbers() < count ? Load(at) : Floats{});
        }
      }
      return;
    }
    const T* const x = static_cast<const T*>(call.x) + channels.begin * channel_stride;
    const int64_t padded = std::min(pixel_pitch, RoundUp(channels.size, kLanes));
    ForEachBand(call.problem, patch, [&](const Rows rows) {
      const bool is_dense =
          channel_stride == 1 && channels.size == pixel_pitch && rows.column_stride == pixel_pitch;
      ForEachRow(
          rows,
          [&](int64_t offset, int64_t pixel) {
            float* at = to + pixel * pixel_pitch;
            if (is_dense) return CopyRun(x + offset, 1, rows.length * pixel_pitch, at);
            for (int64_t i = 0; i < rows.length; ++i, at += pixel_pitch) {
              CopyRun(x + offset + i * rows.column_stride, channel_stride, channels.size, at);
              ZeroRun(at + channels.size, padded - channels.size);
            }
          },
          [&](int64_t pixel, int64_t count) {
            ZeroRun(to + pixel * pixel_pitch, count * pixel_pitch);
          });
    });
  });
}

void PackPairs(const ConvCall& call, const Patch& patch, Range channels, float* to,
               int64_t pixel_pitch) {
  const int64_t stride = call.problem.x.channel, size = channels.size;
  const int64_t whole = stride == 1 ? size / 2 : 0, pairs = RoundUp(size, kGrainChannels) / 2;
  const uint16_t* const x = static_cast<const uint16_t*>(call.x) + channels.begin * stride;
  ForEachBand(call.problem, patch, [&](const Rows rows) {
    ForEachRow(
        rows,
        [&](int64_t offset, int64_t pixel) {
          float* const row = to + pixel * pixel_pitch;
          for (int64_t i = 0; i < rows.length && whole > 0; ++i) {
            const void* const from = x + offset + i * rows.column_stride;
            CopyRun(static_cast<const float*>(from), 1, whole, row + i * pixel_pitch);
          }
          for (int64_t pair = whole; pair < pairs; ++pair) {
            const auto channel = [&](int64_t i) {
              return x + offset + std::min(i, size - 1) * stride;
            };
            const uint16_t *const even = channel(2 * pair), *const odd = channel(2 * pair + 1);
            const uint32_t mask = 2 * pair + 1 < size ? 0xffffffff : 2 * pair < size ? 0xffff : 0;
            for (int64_t i = 0, at = 0; i < rows.length; ++i, at += rows.column_stride) {
              StoreBits(row + i * pixel_pitch + pair, (even[at] | uint32_t{odd[at]} << 16) & mask);
            }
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

void PackFilters(const ConvCall& call, Range filters, Range channels, float* to,
                 int64_t channel_pitch, int64_t tap_pitch) {
  WithFloatType(call.problem.dtype, [&](auto element) {
    for (int64_t i = 0; i < filters.size; i += kLanes) {
      const Range vector = Intersect({filters.begin + i, kLanes}, filters);
      PackFilterVector<decltype(element)>(call, vector, channels, to + i, channel_pitch, tap_pitch);
    }
  });
  for (int64_t i = 0; call.scales && i < filters.size; i += kLanes) {
    const Floats scale =
        LoadFirst(call.scales + filters.begin + i, std::min<int64_t>(kLanes, filters.size - i));
    for (int64_t row = 0, taps = call.problem.taps(); row < channels.size * taps; ++row) {
      float* const at = to + row / taps * channel_pitch + row % taps * tap_pitch + i;
      Store(at, Load(at) * scale);
    }
  }
}

void PackFilterRows(const ConvCall& call, Range filters, Range channels, float* to, int64_t pitch) {
  const ConvProblem& problem = call.problem;
  const Strides& strides = problem.weight;
  const bool dense = problem.filters_are_dense();
  const int64_t runs = dense ? 1 : channels.size * problem.rows.taps;
  const int64_t length = dense ? channels.size * problem.taps() : problem.columns.taps;
  WithFloatType(problem.dtype, [&](auto element) {
    for (int64_t filter = filters.begin; filter < filters.end(); ++filter, to += pitch) {
      const auto* from = static_cast<const decltype(element)*>(call.weight) +
                         filter * strides.image + channels.begin * strides.channel;
      for (int64_t run = 0; run < runs; ++run) {
        CopyRun(from + run / problem.rows.taps * strides.channel +
                    run % problem.rows.taps * strides.row,
                dense ? 1 : strides.column, length, to + run * length);
      }
      if (!call.scales || call.scales[filter] == 1) continue;
      for (int64_t i = 0; i < runs * length; ++i) to[i] *= call.scales[filter];
    }
  });
}

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
