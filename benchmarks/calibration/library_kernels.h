// C = A x B on the high-level Matmul, in half, with B transposed.
#pragma once

#include "common.h"
#define ASCENDC_CUBE_ONLY
#include "lib/matmul_intf.h"

// Each core takes core_rows by core_columns of C, `rounds` times, and the cores go down C first.
// `buffers` says how many times L1 holds a_steps and b_steps base blocks.
template <const auto& config>
__global__ __cube__ void library_matmul(GM_ADDR a, GM_ADDR b, GM_ADDR c, Case k) {
  TCubeTiling tiling;
  tiling.M = k.rows, tiling.N = k.columns, tiling.Ka = tiling.Kb = k.depth;
  tiling.baseM = k.tile_rows, tiling.baseN = k.tile_columns, tiling.baseK = k.step_depth;
  tiling.stepM = tiling.stepN = 1;
  tiling.stepKa = k.a_steps, tiling.depthA1 = k.a_steps * k.buffers;
  tiling.stepKb = k.b_steps, tiling.depthB1 = k.b_steps * k.buffers;
  tiling.dbL0A = tiling.dbL0B = 2, tiling.dbL0C = 1;

  TPipe pipe;
  using Half = MatmulType<TPosition::GM, CubeFormat::ND, half, true>;
  Matmul<Half, Half, Half, Half, config> mm;
  REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm, &tiling);
  const uint32_t down = k.rows / k.rounds / k.core_rows;
  const uint64_t column = GetBlockIdx() / down * k.core_columns;
  mm.SetSingleShape(k.core_rows, Least(k.core_columns, k.columns - column), k.depth);
  for (uint32_t round = 0; round < k.rounds; ++round) {
    const uint64_t row = (round * down + GetBlockIdx() % down) * k.core_rows;
    mm.SetTensorA(InGm<half>(a)[row * k.depth]);
    mm.SetTensorB(InGm<half>(b)[column * k.depth], true);
    mm.IterateAll(InGm<half>(c)[row * k.columns + column]);
  }
  mm.End();
}

inline constexpr MatmulConfig kMdlWithUnitFlag = [] {
  MatmulConfig config = CFG_MDL;
  config.enUnitFlag = true;
  return config;
}();
