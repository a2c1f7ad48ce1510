// The port_ rows: kernels on TQue, written from the descriptions in their report.
#pragma once

#include "common.h"

// c = a + b over `columns` halves on one core, `tile_columns` at a time.
__global__ __vector__ void queued_add(GM_ADDR a, GM_ADDR b, GM_ADDR c, Case k) {
  TPipe pipe;
  TQue<TPosition::VECIN, 1> xs, ys;
  TQue<TPosition::VECOUT, 1> sums;
  const uint32_t tile = k.tile_columns;
  pipe.InitBuffer(xs, k.buffers, tile * sizeof(half));
  pipe.InitBuffer(ys, k.buffers, tile * sizeof(half));
  pipe.InitBuffer(sums, k.buffers, tile * sizeof(half));
  for (uint32_t at = 0; at < k.columns; at += tile) {
    LocalTensor<half> x = xs.AllocTensor<half>(), y = ys.AllocTensor<half>();
    DataCopy(x, InGm<half>(a)[at], tile);
    DataCopy(y, InGm<half>(b)[at], tile);
    xs.EnQue(x);
    ys.EnQue(y);
    x = xs.DeQue<half>();
    y = ys.DeQue<half>();
    LocalTensor<half> sum = sums.AllocTensor<half>();
    Add(sum, x, y, tile);
    sums.EnQue(sum);
    xs.FreeTensor(x);
    ys.FreeTensor(y);
    sum = sums.DeQue<half>();
    DataCopy(InGm<half>(c)[at], sum, tile);
    sums.FreeTensor(sum);
  }
}

// A tile of 16 x 16 moves row by row; a larger one in one strided copy.
template <typename To, typename From>
__aicore__ inline void CopyRows(const To& to, uint32_t to_pitch, const From& from,
                                uint32_t from_pitch, uint32_t rows, uint32_t columns) {
  if (rows == 16 && columns == 16) {
    for (uint32_t row = 0; row < rows; ++row)
      DataCopy(to[row * to_pitch], from[row * from_pitch], columns);
    return;
  }
  DataCopy(to, from,
           DataCopyParams(rows, columns / kHalvesPerBlock, (from_pitch - columns) / kHalvesPerBlock,
                          (to_pitch - columns) / kHalvesPerBlock));
}

__aicore__ inline void TransposeTile(const LocalTensor<half>& to, const LocalTensor<half>& from,
                                     uint32_t rows, uint32_t columns) {
  if (rows == 16 && columns == 16) return Transpose(to, from);
  // A tile of one band takes a call for each square, a taller one a call for each band.
  const uint32_t repeats = rows == 16 ? 1 : columns / 16;
  for (uint32_t row = 0; row < rows; row += 16) {
    for (uint32_t column = 0; column < columns; column += 16 * repeats) {
      LocalTensor<half> sources[16], targets[16];
      for (uint32_t i = 0; i < 16; ++i) {
        sources[i] = from[(row + i) * columns + column];
        targets[i] = to[(column + i) * rows + row];
      }
      TransDataTo5HD<half>(
          targets, sources,
          TransDataTo5HDParams(false, false, repeats, repeats > 1 ? rows : 0, repeats > 1));
    }
  }
}

// c = a transposed. Columns of tiles go to the cores in turn.
__global__ __vector__ void queued_transpose(GM_ADDR a, GM_ADDR, GM_ADDR c, Case k) {
  TPipe pipe;
  TQue<TPosition::VECIN, 1> inputs;
  TQue<TPosition::VECOUT, 1> outputs;
  const uint32_t height = k.tile_rows, width = k.tile_columns;
  pipe.InitBuffer(inputs, k.buffers, height * width * sizeof(half));
  pipe.InitBuffer(outputs, k.buffers, height * width * sizeof(half));
  for (uint32_t x = GetBlockIdx() * width; x < k.columns; x += GetBlockNum() * width) {
    for (uint32_t y = 0; y < k.rows; y += height) {
      LocalTensor<half> in = inputs.AllocTensor<half>();
      CopyRows(in, width, InGm<half>(a)[y * k.columns + x], k.columns, height, width);
      inputs.EnQue(in);
      in = inputs.DeQue<half>();
      LocalTensor<half> out = outputs.AllocTensor<half>();
      TransposeTile(out, in, height, width);
      outputs.EnQue(out);
      inputs.FreeTensor(in);
      out = outputs.DeQue<half>();
      CopyRows(InGm<half>(c)[x * k.rows + y], k.rows, out, height, width, height);
      outputs.FreeTensor(out);
    }
  }
}
