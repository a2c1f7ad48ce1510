// Each block moves one tensor of 16 floats to the workspace, and the first then adds them up.
#include "kernel_operator.h"

using namespace AscendC;

extern "C" __global__ __aicore__ void sum_list(GM_ADDR bias, GM_ADDR terms, GM_ADDR sum,
                                               GM_ADDR workspace, GM_ADDR tiling) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
  assert(workspace == GetUserWorkspace(workspace));
  const __gm__ uint64_t* table = (__gm__ uint64_t*)terms;
  assert(table[1] == (1 | GetBlockNum() << 32) && table[2] == 16);
  GlobalTensor<float> term, rows;
  term.SetGlobalBuffer((__gm__ float*)table[table[0] / 8 + GetBlockIdx()]);
  rows.SetGlobalBuffer((__gm__ float*)workspace);
  const LocalTensor<float> row(TPosition::VECCALC, 0, 16);
  DataCopy(row, term, 16);
  PipeBarrier<PIPE_ALL>();
  DataCopy(rows[16 * GetBlockIdx()], row, 16);
  SyncAll();
  for (int i = 0; i < 16 && GetBlockIdx() == 0; ++i) {
    float total = bias ? *(__gm__ float*)bias : 0;
    for (int block = 0; block < GetBlockNum(); ++block) total += rows.GetValue(16 * block + i);
    ((__gm__ float*)sum)[i] = total;
  }
}
