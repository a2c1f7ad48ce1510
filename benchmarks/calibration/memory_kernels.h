// The add_, copy_, bank_ and nd2nz_ rows: kernels with the structure of the vendor's samples.
#pragma once

#include "common.h"

// c = a + b. The cores share the rows. With `apart`, the operands lie in different UB banks.
__global__ __vector__ void add(GM_ADDR a, GM_ADDR b, GM_ADDR c, Case k) {
  InitSocState();
  const Share rows(k.rows, GetBlockNum(), GetBlockIdx());
  const uint32_t first = rows.first * k.columns, count = rows.size * k.columns;
  const uint32_t tile = k.tile_columns;
  const auto elems = [&](uint32_t i) { return Least(tile, count - i * tile); };
  const auto buffer = [&](uint32_t slot, uint32_t operand) {
    const uint32_t bytes = tile * sizeof(half);
    const uint32_t address = !k.apart      ? (3 * slot + operand) * k.pitch
                             : operand < 2 ? slot * 64 * kKiB + operand * bytes
                                           : 128 * kKiB + slot * bytes;
    return InUb<half>(address, tile);
  };
  Stream((count + tile - 1) / tile, k.buffers,
         [&](uint32_t i, uint32_t slot) {
           DataCopy(buffer(slot, 0), InGm<half>(a, k.bypass)[first + i * tile], elems(i));
           DataCopy(buffer(slot, 1), InGm<half>(b, k.bypass)[first + i * tile], elems(i));
         },
         [&](uint32_t i, uint32_t slot) {
           const LocalTensor<half> x = buffer(slot, 0), y = buffer(slot, 1), sum = buffer(slot, 2);
           if (!k.scalar) return Add(sum, x, y, elems(i));
           for (uint32_t at = 0; at < elems(i); ++at)
             sum.SetValue(at, static_cast<half>(float(x.GetValue(at)) + float(y.GetValue(at))));
         },
         [&](uint32_t i, uint32_t slot) {
           DataCopy(InGm<half>(c)[first + i * tile], buffer(slot, 2), elems(i));
         });
  PipeBarrier<PIPE_ALL>();
}

// Visits the tiles that a core reads: its own band of rows, `passes` times for each of `slices`
// slices of columns; or with `shared` every band, `staggered` from its own on.
template <typename Visitor>
__aicore__ inline void ForEachTile(const Case& k, Visitor visit) {
  const uint32_t cores = GetBlockNum(), band_rows = k.rows / cores, width = k.columns / k.slices;
  const uint32_t first_band = k.shared && !k.staggered ? 0 : GetBlockIdx();
  for (uint32_t left = 0; left < k.columns; left += width) {
    for (uint32_t pass = 0; pass < (k.shared ? cores : k.passes); ++pass) {
      const uint32_t top = (first_band + pass * k.shared) % cores * band_rows;
      for (uint32_t y = top; y < top + band_rows; y += k.tile_rows) {
        for (uint32_t x = left; x < left + width; x += k.tile_columns)
          visit(y * k.columns + x, Least(k.tile_columns, k.columns - x));
      }
    }
  }
}

__global__ __vector__ void copy_ub(GM_ADDR a, GM_ADDR, GM_ADDR, Case k) {
  InitSocState();
  const LocalTensor<half> tile = InUb<half>(0, k.tile_rows * k.tile_columns);
  ForEachTile(k, [&](uint32_t at, uint32_t width) {
    DataCopyPad(tile, InGm<half>(a, k.bypass)[at],
                DataCopyParams(k.tile_rows, width * 2, (k.columns - width) * 2, 0),
                DataCopyPadParams());
  });
  PipeBarrier<PIPE_ALL>();
}

__global__ __cube__ void copy_l1(GM_ADDR a, GM_ADDR, GM_ADDR, Case k) {
  InitSocState();
  const LocalTensor<half> tile(TPosition::A1, 0, k.tile_rows * k.tile_columns);
  ForEachTile(k, [&](uint32_t at, uint32_t width) {
    DataCopy(tile, InGm<half>(a, k.bypass)[at],
             Nd2NzParams(1, k.tile_rows, width, 0, k.columns, k.tile_rows, 1, 0));
  });
  PipeBarrier<PIPE_ALL>();
}

// `passes` Adds of 4096 floats, with src0 at 0 and the others at the addresses `src1` and `dst`.
// Prints the ticks of the system counter that they took.
__global__ __vector__ void bank(GM_ADDR, GM_ADDR, GM_ADDR, Case k) {
  InitSocState();
  constexpr uint32_t kElems = 4096, kLanes = 64;
  const BinaryRepeatParams strides(1, k.src0_block_stride, 1, 8, k.src0_repeat_stride, 8);
  const int64_t before = GetSystemCycle();
  for (uint32_t pass = 0; pass < k.passes; ++pass) {
    Add(InUb<float>(k.dst, kElems), InUb<float>(0, kElems), InUb<float>(k.src1, kElems), kLanes,
        kElems / kLanes, strides);
  }
  PipeBarrier<PIPE_ALL>();
  AscendC::printf("%ld\n", GetSystemCycle() - before);
}

// c = a in Nz order, for tiles one repeat wide. A tile's columns lie `pitch` blocks apart in UB.
// The cores form a grid `slices` wide.
__global__ __vector__ void nd2nz(GM_ADDR a, GM_ADDR, GM_ADDR c, Case k) {
  InitSocState();
  constexpr uint32_t kBlocks = 8, kWidth = kBlocks * kHalvesPerBlock;
  const Share bands((k.rows + k.tile_rows - 1) / k.tile_rows, GetBlockNum() / k.slices,
                    GetBlockIdx() / k.slices);
  const Share strips(k.columns / kWidth, k.slices, GetBlockIdx() % k.slices);
  const auto top = [&](uint32_t i) { return (bands.first + i / strips.size) * k.tile_rows; };
  const auto left = [&](uint32_t i) { return (strips.first + i % strips.size) * kWidth; };
  const auto height = [&](uint32_t i) { return Least(k.tile_rows, k.rows - top(i)); };
  const uint32_t nd_elems = k.tile_rows * kWidth, nz_elems = k.pitch * kWidth;
  const auto nd = [&](uint32_t slot) { return InUb<half>(slot * nd_elems * 2, nd_elems); };
  const auto nz = [&](uint32_t slot) {
    return InUb<half>((2 * nd_elems + slot * nz_elems) * 2, nz_elems);
  };
  Stream(
      bands.size * strips.size, 2,
      [&](uint32_t i, uint32_t slot) {
        DataCopy(nd(slot), InGm<half>(a)[top(i) * k.columns + left(i)],
                 DataCopyParams(height(i), kBlocks, (k.columns - kWidth) / kHalvesPerBlock, 0));
      },
      [&](uint32_t i, uint32_t slot) {
        Copy(nz(slot), nd(slot), uint64_t{kWidth}, height(i),
             CopyRepeatParams(k.pitch, 1, 1, kBlocks));
      },
      [&](uint32_t i, uint32_t slot) {
        DataCopy(InGm<half>(c)[left(i) * k.rows + top(i) * kHalvesPerBlock], nz(slot),
                 DataCopyParams(kBlocks, height(i), k.pitch - height(i), k.rows - height(i)));
      });
  PipeBarrier<PIPE_ALL>();
}
