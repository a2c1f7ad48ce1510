// A strided copy, seen as a stack of matrices. A matrix's columns are the output's innermost
// dimension, and its rows the dimension along which the input is densest. Matrices are cut into
// tiles that fit the cache, and tiles into squares that are transposed in registers.
#include <algorithm>

#include "cpu/kernels.h"
#include "cpu/memory.h"
#include "cpu/shuffle.h"
#include "cpu/threads.h"
#include "ops/transpose/cpu/call.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {
namespace {

constexpr int64_t kGrainBytes = 32 << 10;
constexpr int64_t kTileBytes = 64 << 10;
constexpr int64_t kTileRowBytes = 512;
constexpr int kIn = 0, kOut = 1;  // indices of Loop::strides

template <typename T, int kSize>
ASCEND_OPS_INLINE void MoveSquare(const T* in, int64_t in_pitch, T* out, int64_t out_pitch) {
  Vector<T, kSize> square[kSize];
  ASCEND_OPS_UNROLL
  for (int i = 0; i < kSize; ++i) square[i] = LoadBits<Vector<T, kSize>>(in + i * in_pitch);
  TransposeSquare(square);
  ASCEND_OPS_UNROLL
  for (int i = 0; i < kSize; ++i) StoreBits(out + i * out_pitch, square[i]);
}

template <typename T>
void MoveElements(const T* in, T* out, Loop rows, Loop columns) {
  if (columns.size < 8 && columns.size < rows.size) std::swap(rows, columns);
  for (int64_t row = 0; row < rows.size; ++row) {
    const T* from = in + row * rows.strides[kIn];
    T* to = out + row * rows.strides[kOut];
    _Pragma("GCC unroll 4") for (int64_t column = 0; column < columns.size; ++column) {
      StoreBits(to + column * columns.strides[kOut],
                LoadBits<T>(from + column * columns.strides[kIn]));
    }
  }
}

// Uses the largest square that fits. At a ragged edge the last square overlaps its neighbour.
template <typename T, int kSize>
void MoveSquares(const T* in, T* out, const Loop& rows, const Loop& columns) {
  if constexpr (kSize < 2 || kSize * sizeof(T) < 8) {
    MoveElements(in, out, rows, columns);
  } else if (rows.size < kSize || columns.size < kSize) {
    MoveSquares<T, kSize / 2>(in, out, rows, columns);
  } else {
    const int64_t in_pitch = columns.strides[kIn], out_pitch = rows.strides[kOut];
    const int64_t last_row = rows.size - kSize, last_column = columns.size - kSize;
    for (int64_t next_row = 0; next_row < last_row + kSize; next_row += kSize) {
      const int64_t row = std::min(next_row, last_row);
      for (int64_t next_column = 0; next_column < last_column + kSize; next_column += kSize) {
        const int64_t column = std::min(next_column, last_column);
        MoveSquare<T, kSize>(in + column * in_pitch + row, in_pitch, out + row * out_pitch + column,
                             out_pitch);
      }
    }
  }
}

template <typename T>
void MoveTile(const T* in, T* out, const Loop& rows, const Loop& columns) {
  constexpr int kLargestSquare = std::min<int>(16, sizeof(Floats) / sizeof(T));
  if (columns.strides[kIn] == 1 && columns.size * sizeof(T) >= 16) {
    for (int64_t row = 0; row < rows.size; ++row) {
      std::memcpy(out + row * rows.strides[kOut], in + row * rows.strides[kIn],
                  columns.size * sizeof(T));
    }
  } else if (rows.strides[kIn] == 1) {
    MoveSquares<T, kLargestSquare>(in, out, rows, columns);
  } else {
    MoveElements(in, out, rows, columns);
  }
}

void NestLoops(const TransposeCall& call, LoopNest& nest) {
  const PackedTensor& x = call.x();
  int64_t out_stride = 1;
  for (int64_t dim = x.rank - 1; dim >= 0; --dim) {
    const int64_t source = dim == call.dim0 ? call.dim1 : dim == call.dim1 ? call.dim0 : dim;
    nest.Wrap({x.sizes()[source], {x.strides()[source], out_stride}});
    out_stride *= x.sizes()[source];
  }
}

int DensestLevel(const LoopNest& nest) {
  // A stride of 0 becomes the largest value: repeating an element is no way to read a line.
  const auto spacing = [&](int level) { return uint64_t(nest.loops[level].strides[kIn]) - 1; };
  int densest = 0;
  for (int level = 1; level < nest.depth; ++level) {
    if (spacing(level) < spacing(densest)) densest = level;
  }
  return densest;
}

template <typename T>
void TransposeAs(const TransposeCall& call) {
  LoopNest stack;
  NestLoops(call, stack);
  const int64_t bytes = stack.Trips() * sizeof(T);
  const Loop columns = stack.Remove(0), rows = stack.Remove(DensestLevel(stack));
  AdviseHugePages(call.out, bytes);

  // A tile that is short one way grows the other way.
  constexpr int64_t kTileElems = kTileBytes / sizeof(T), kTileRowElems = kTileRowBytes / sizeof(T);
  const int64_t widest =
      columns.strides[kIn] == 1 ? kTileElems : std::max(kTileRowElems, kTileElems / rows.size);
  const int64_t tile_columns = std::min(columns.size, RoundUp(widest, 64));
  const int64_t tile_rows = RoundUp(CeilDiv(kTileElems, tile_columns), 16);
  const int64_t across = CeilDiv(columns.size, tile_columns), down = CeilDiv(rows.size, tile_rows);

  const int workers = WorkersFor(call.threads, bytes, kGrainBytes);
  ParallelFor(call.threads, workers, workers, [&](int64_t part, int) {
    const Range tiles = EvenPart(stack.Trips() * down * across, workers, part);
    NestCursor matrix(stack, tiles.begin / (down * across));
    int64_t row = tiles.begin / across % down * tile_rows;
    int64_t column = tiles.begin % across * tile_columns;
    for (int64_t tile = 0; tile < tiles.size; ++tile) {
      const auto offset = [&](int side) {
        return matrix.offset(side) + row * rows.strides[side] + column * columns.strides[side];
      };
      Loop tile_down = rows, tile_across = columns;
      tile_down.size = std::min(tile_rows, rows.size - row);
      tile_across.size = std::min(tile_columns, columns.size - column);
      MoveTile(static_cast<const T*>(call.x().data) + offset(kIn),
               static_cast<T*>(call.out) + offset(kOut), tile_down, tile_across);
      if ((column += tile_columns) < columns.size) continue;
      column = 0;
      if ((row += tile_rows) < rows.size) continue;
      row = 0;
      matrix.Next();
    }
  });
}

}  // namespace

void Transpose(const TransposeCall& call) {
  switch (call.element_bytes) {
    case 1:
      return TransposeAs<uint8_t>(call);
    case 2:
      return TransposeAs<uint16_t>(call);
    case 4:
      return TransposeAs<uint32_t>(call);
    default:
      return TransposeAs<uint64_t>(call);
  }
}

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
