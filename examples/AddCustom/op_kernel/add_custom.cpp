// The cores take tiles in turn. Tiling key 1 adds, and key 2 scales y first.
#include "kernel_operator.h"

using namespace AscendC;

template <typename T, bool kScales>
__aicore__ inline void AddTiles(GM_ADDR x, GM_ADDR y, GM_ADDR z,
                                const AddCustomTilingData& tiling) {
  const uint32_t tile = tiling.tileElems;
  GlobalTensor<T> xGm, yGm, zGm;
  xGm.SetGlobalBuffer((__gm__ T*)x);
  yGm.SetGlobalBuffer((__gm__ T*)y);
  zGm.SetGlobalBuffer((__gm__ T*)z);
  TPipe pipe;
  TQue<TPosition::VECIN, 1> inputs;
  TQue<TPosition::VECOUT, 1> outputs;
  pipe.InitBuffer(inputs, 2, 2 * tile * sizeof(T));
  pipe.InitBuffer(outputs, 2, tile * sizeof(T));

  for (uint64_t at = GetBlockIdx() * tile; at < tiling.totalElems; at += GetBlockNum() * tile) {
    const uint32_t count = tiling.totalElems - at < tile ? tiling.totalElems - at : tile;
    const DataCopyExtParams copy{1, static_cast<uint32_t>(count * sizeof(T)), 0, 0, 0};
    LocalTensor<T> in = inputs.AllocTensor<T>();
    DataCopyPad(in, xGm[at], copy, DataCopyPadExtParams<T>{});
    DataCopyPad(in[tile], yGm[at], copy, DataCopyPadExtParams<T>{});
    inputs.EnQue(in);

    in = inputs.DeQue<T>();
    LocalTensor<T> out = outputs.AllocTensor<T>();
    if constexpr (kScales) {
      Muls(in[tile], in[tile], static_cast<T>(tiling.alpha), count);
      PipeBarrier<PIPE_V>();
    }
    Add(out, in, in[tile], count);
    inputs.FreeTensor(in);
    outputs.EnQue(out);

    out = outputs.DeQue<T>();
    DataCopyPad(zGm[at], out, copy);
    outputs.FreeTensor(out);
  }
}

extern "C" __global__ __aicore__ void add_custom(GM_ADDR x, GM_ADDR y, GM_ADDR z, GM_ADDR workspace,
                                                 GM_ADDR tiling) {
  AscendC::InitSocState();
  GET_TILING_DATA(tilingData, tiling);
  if (TILING_KEY_IS(1)) {
    AddTiles<DTYPE_X, false>(x, y, z, tilingData);
  } else if (TILING_KEY_IS(2)) {
    AddTiles<DTYPE_X, true>(x, y, z, tilingData);
  }
}
