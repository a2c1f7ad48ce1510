// The cube's rows: c = a * b, with the structure of the vendor's samples and of CATLASS's. L1 and
// L0 hold two buffers each, and the unit flag hands L0C to Fixpipe.
#pragma once

#include "common.h"

constexpr uint32_t kFractalSide = 16;
// The samples do without the second flag. It keeps the first's counter from overflowing whatever
// the timing, and the cube never has to wait for it.
constexpr uint16_t kTileReady = 8, kTileSeen = 9;
constexpr uint32_t kMostUnseenTiles = 8;
enum Layout { kAlongDepth, kAcrossDepth, kFractals };  // of a factor in GM

// Visits the top left corner of each tile of one block.
template <typename Visitor>
__aicore__ inline void ForEachResultTile(const Case& k, uint32_t block, Visitor visit) {
  if (k.window) {  // Tiles go to the blocks in turn, to and fro along the result's shorter side.
    const uint32_t down = Ceil(k.rows, k.tile_rows), across = Ceil(k.columns, k.tile_columns);
    const uint32_t length = k.upright ? down : across, breadth = k.upright ? across : down;
    for (uint32_t tile = block; tile < down * across; tile += GetBlockNum()) {
      const uint32_t first = tile / (k.window * length) * k.window, at = tile - first * length;
      const uint32_t width = Least(k.window, breadth - first), i = first + at % width;
      const uint32_t j = first / k.window % 2 ? length - 1 - at / width : at / width;
      visit((k.upright ? j : i) * k.tile_rows, (k.upright ? i : j) * k.tile_columns);
    }
    return;
  }
  // Parts of `core_rows` x `core_columns` go to them in turn, in each of `rounds` bands of rows.
  const uint32_t band_rows = k.rows / k.rounds, down = band_rows / k.core_rows;
  for (uint32_t band = 0; band < k.rows; band += band_rows) {
    for (uint32_t part = block; part < down * Ceil(k.columns, k.core_columns);
         part += GetBlockNum()) {
      const uint32_t top = band + part % down * k.core_rows, left = part / down * k.core_columns;
      for (uint32_t x = left; x < Least(left + k.core_columns, k.columns); x += k.tile_columns) {
        for (uint32_t y = top; y < top + k.core_rows; y += k.tile_rows) visit(y, x);
      }
    }
  }
}

// One tile's part of A or B on its way from GM to L0. A chunk is the steps along K that one L1
// buffer holds. With `staggered`, each block starts at another chunk.
template <TPosition in_l1, TPosition in_l0>
class Factor {
 public:
  __aicore__ inline Factor(GM_ADDR address, const Case& k, uint32_t first_line)
      : gm_(InGm<half>(address)),
        k_(k),
        first_(first_line),
        all_lines_(kIsA ? k.rows : k.columns),
        lines_(Least(kIsA ? k.tile_rows : k.tile_columns, all_lines_ - first_line)),
        steps_(kIsA ? k.a_steps : k.b_steps) {}

  __aicore__ inline uint32_t Lines() const { return Ceil(lines_, kFractalSide) * kFractalSide; }

  __aicore__ inline void Fetch(uint32_t chunk) const {
    const uint32_t most = steps_ * k_.step_depth, chunks = Ceil(k_.depth, most);
    if (chunk >= chunks) return;
    const uint32_t at = (chunk + k_.staggered * GetBlockIdx()) % chunks * most;
    const uint32_t depth = Least(most, k_.depth - at);
    WaitFlag<HardEvent::MTE1_MTE2>(Flag(chunk));
    if (kIsA || k_.b_layout == kAlongDepth) {
      DataCopy(Chunk(chunk), gm_[first_ * k_.depth + at],
               Nd2NzParams(1, lines_, depth, 0, k_.depth, Lines(), 1, 0));
    } else if (k_.b_layout == kAcrossDepth) {
      DataCopy(Chunk(chunk), gm_[at * all_lines_ + first_],
               Nd2NzParams(1, depth, lines_, 0, all_lines_, most, 1, 0));
    } else {
      DataCopy(Chunk(chunk), gm_[first_ * k_.depth + at * kFractalSide],
               DataCopyParams(Lines() / kFractalSide, depth, k_.depth - depth, 0));
    }
    SetFlag<HardEvent::MTE2_MTE1>(Flag(chunk));
  }

  // After the first step, and after each that empties a buffer.
  __aicore__ inline void FetchAhead(uint32_t step) const {
    if (step == 0) Fetch(1);
    if ((step + 1) % steps_ == 0) Fetch(step / steps_ + 2);
  }

  __aicore__ inline void Await(uint32_t step) const {
    if (step % steps_ == 0) WaitFlag<HardEvent::MTE2_MTE1>(Flag(step / steps_));
  }

  __aicore__ inline void Release(uint32_t step, bool is_last) const {
    if ((step + 1) % steps_ == 0 || is_last) SetFlag<HardEvent::MTE1_MTE2>(Flag(step / steps_));
  }

  __aicore__ inline LocalTensor<half> Load(uint32_t step) const {
    const uint32_t elems = Lines() * k_.step_depth;
    const LocalTensor<half> to(in_l0, step % 2 * 32 * kKiB, elems);
    const LocalTensor<half> from = Chunk(step / steps_)[step % steps_ * elems];
    const uint16_t bands = Lines() / kFractalSide;
#if __NPU_ARCH__ == 3510
    LoadData(to, from,
             LoadData2DParamsV2(0, 0, bands, k_.step_depth / kFractalSide, bands, bands, false, 0));
#else
    if (kIsA) {
      LoadData3DParamsV2<half> window;
      window.l1H = 1;
      window.l1W = window.mExtension = Lines();
      window.channelSize = window.kExtension = k_.step_depth;
      LoadData(to, from, window);
    }
    for (uint32_t at = 0; !kIsA && at < elems; at += Lines() * kFractalSide)
      LoadData(to[at], from[at], LoadData2DParams(0, bands, 1, 0, 0, false, 0));
#endif
    return to;
  }

 private:
  static constexpr bool kIsA = in_l1 == TPosition::A1;

  __aicore__ inline int32_t Flag(uint32_t chunk) const { return (kIsA ? 0 : 2) + chunk % 2; }
  __aicore__ inline LocalTensor<half> Chunk(uint32_t chunk) const {
    return LocalTensor<half>(in_l1, Flag(chunk) * 128 * kKiB, Lines() * steps_ * k_.step_depth);
  }

  GlobalTensor<half> gm_;
  const Case& k_;
  uint32_t first_, all_lines_, lines_, steps_;
};

__aicore__ inline void StoreProduct(GM_ADDR c, const Case& k, const LocalTensor<float>& product,
                                    uint32_t y, uint32_t x) {
#if __NPU_ARCH__ == 3510
  if (k.through_ub) {
    static constexpr FixpipeConfig kToUb = {CO2Layout::ROW_MAJOR, true};
    FixpipeParamsC310<CO2Layout::ROW_MAJOR> halves(k.tile_columns, k.tile_rows, k.tile_rows,
                                                   k.tile_columns);
    halves.dualDstCtl = 1;
    halves.unitFlag = 3;
    Fixpipe<float, float, kToUb>(InUb<float>(0, k.tile_rows / 2 * k.tile_columns), product, halves);
    return;
  }
#endif
  const uint32_t at = y * k.columns + x, height = Least(k.tile_rows, k.rows - y);
  FixpipeParamsV220 rows(Least(k.tile_columns, k.columns - x), height,
                         Ceil(height, kFractalSide) * kFractalSide, k.columns, false);
  rows.unitFlag = 3;
  if (k.wide) return Fixpipe(InGm<float>(c)[at], product, rows);
  rows.quantPre = QuantMode_t::F322F16;
  Fixpipe(InGm<half>(c)[at], product, rows);
}

__aicore__ inline void Multiply(GM_ADDR a_gm, GM_ADDR b_gm, GM_ADDR c, const Case& k) {
  const LocalTensor<float> product(TPosition::CO1, 0, k.tile_rows * k.tile_columns);
  const FreeFlags<HardEvent::MTE1_MTE2> l1(4);
  const FreeFlags<HardEvent::M_MTE1> l0(2);
  const uint32_t steps = Ceil(k.depth, k.step_depth);
  uint32_t unseen_tiles = 0;
  ForEachResultTile(k, GetBlockIdx(), [&](uint32_t y, uint32_t x) {
    const Factor<TPosition::A1, TPosition::A2> a(a_gm, k, y);
    const Factor<TPosition::B1, TPosition::B2> b(b_gm, k, x);
    a.Fetch(0);
    b.Fetch(0);
    for (uint32_t step = 0; step < steps; ++step) {
      l0.Take(step % 2);
      a.Await(step);
      b.Await(step);
      const LocalTensor<half> left = a.Load(step), right = b.Load(step);
      a.Release(step, step + 1 == steps);
      b.Release(step, step + 1 == steps);
      Fence<HardEvent::MTE1_M>(step % 2);
      Mmad(product, left, right,
           MmadParams(a.Lines(), b.Lines(), k.step_depth, step + 1 < steps ? 2 : 3, false,
                      step == 0));
      l0.Release(step % 2);
      b.FetchAhead(step);
      a.FetchAhead(step);
    }
    StoreProduct(c, k, product, y, x);
    if (!k.relu && !k.gelu) return;
    CrossCoreSetFlag<2, PIPE_FIX>(kTileReady);
    for (++unseen_tiles; unseen_tiles > kMostUnseenTiles; --unseen_tiles)
      CrossCoreWaitFlag(kTileSeen);
  });
  for (; unseen_tiles > 0; --unseen_tiles) CrossCoreWaitFlag(kTileSeen);
}

// x / (1 + exp(-1.5958 (x + 0.044715 x^3))). Where UB has no room for a result beside x, the
// values go wrong and the time does not.
__aicore__ inline void Gelu(const LocalTensor<float>& y, const LocalTensor<float>& x, uint32_t n) {
  Mul(y, x, x, n);
  Mul(y, y, x, n);
  Muls(y, y, 0.044715f, n);
  Add(y, x, y, n);
  Muls(y, y, -1.5958f, n);
  Exp(y, y, n);
  Adds(y, y, 1.0f, n);
  Div(y, x, y, n);
}

// Work on `pipe`, after the work before it on the same buffer. The 950's samples use a mutex.
template <pipe_t pipe, HardEvent to_next, typename Work>
__aicore__ inline void InTurn(Work work) {
#if __NPU_ARCH__ == 3510
  Mutex::Lock<pipe>(0);
  work();
  Mutex::Unlock<pipe>(0);
#else
  work();
  Fence<to_next>();
#endif
}

// Each vector core takes half of each tile's rows, in one buffer.
__aicore__ inline void Activate(GM_ADDR c, const Case& k, bool awaits_cube) {
  const uint32_t rows = k.tile_rows / 2, elems = rows * k.tile_columns;
  const uint32_t row_bytes = k.tile_columns * sizeof(float);
  const uint32_t gap_bytes = k.columns * sizeof(float) - row_bytes;
  const LocalTensor<float> x = InUb<float>(0, elems);
  const LocalTensor<float> y = rows * row_bytes > 64 * kKiB ? x : InUb<float>(64 * kKiB, elems);
  ForEachResultTile(k, GetBlockIdx() / 2, [&](uint32_t top, uint32_t left) {
    const GlobalTensor<float> part =
        InGm<float>(c)[(top + GetSubBlockIdx() * rows) * k.columns + left];
    if (awaits_cube) {
      CrossCoreWaitFlag(kTileReady);
      CrossCoreSetFlag<2, PIPE_MTE2>(kTileSeen);
    }
    InTurn<PIPE_MTE2, HardEvent::MTE2_V>([&] {
      if (k.through_ub) return;
      DataCopyPad(x, part, DataCopyExtParams(rows, row_bytes, gap_bytes, 0, 0),
                  DataCopyPadExtParams<float>());
    });
    InTurn<PIPE_V, HardEvent::V_MTE3>([&] { k.gelu ? Gelu(y, x, elems) : Relu(y, x, elems); });
    InTurn<PIPE_MTE3, HardEvent::MTE3_MTE2>(
        [&] { DataCopyPad(part, y, DataCopyExtParams(rows, row_bytes, 0, gap_bytes, 0)); });
  });
}

__global__ __cube__ void basic_matmul(GM_ADDR a, GM_ADDR b, GM_ADDR c, Case k) {
  InitSocState();
  Multiply(a, b, c, k);
  PipeBarrier<PIPE_ALL>();
}

__global__ __mix__(1, 2) void fused(GM_ADDR a, GM_ADDR b, GM_ADDR c, Case k) {
  InitSocState();
  if ASCEND_IS_AIC {
    Multiply(a, b, c, k);
  } else {
    Activate(c, k, true);
  }
  PipeBarrier<PIPE_ALL>();
}

__global__ __mix__(1, 2) void activation(GM_ADDR, GM_ADDR, GM_ADDR c, Case k) {
  InitSocState();
  if ASCEND_IS_AIV {
    Activate(c, k, false);
  }
  PipeBarrier<PIPE_ALL>();
}
