// Kernels with every kind of parameter, for test_load_kernel.py.
#include "kernel_operator.h"
using namespace AscendC;

template <typename T>
__aicore__ inline void AddRows(GM_ADDR x, GM_ADDR y, GM_ADDR z, uint32_t n) {
  const uint32_t count = n / GetBlockNum(), first = count * GetBlockIdx();
  GlobalTensor<T> x_gm, y_gm, z_gm;
  x_gm.SetGlobalBuffer((__gm__ T*)x + first);
  y_gm.SetGlobalBuffer((__gm__ T*)y + first);
  z_gm.SetGlobalBuffer((__gm__ T*)z + first);
  InitSocState();
  LocalTensor<T> a(TPosition::VECCALC, 0, 1024), b(TPosition::VECCALC, 4096, 1024);
  DataCopy(a, x_gm, count);
  DataCopy(b, y_gm, count);
  PipeBarrier<PIPE_ALL>();
  Add(a, a, b, count);  // the sum
  PipeBarrier<PIPE_ALL>();
  DataCopy(z_gm, a, count);
  PipeBarrier<PIPE_ALL>();
}

extern "C" __global__ __aicore__ void add(GM_ADDR x, GM_ADDR y, GM_ADDR z, uint32_t n) {
  AddRows<float>(x, y, z, n);
}

enum class Mode : int16_t { kSum, kProduct };

extern "C" {
__global__ __vector__ void scalars(__gm__ float* reals, __gm__ int64_t* integers, half h,
                                   bfloat16_t b, const float f, int8_t i8, uint16_t u16,
                                   int64_t i64, bool flag, Mode mode) {
  reals[0] = h, reals[1] = b, reals[2] = f;
  integers[0] = i8, integers[1] = u16, integers[2] = i64, integers[3] = flag;
  integers[4] = static_cast<int>(mode);
}
}

struct Base {
  uint8_t tag;
};
typedef struct {
  uint16_t rows, columns;
} Tile;
using Tiles = Tile[2];

struct alignas(16) Tiling : Base {
  static constexpr int kMost = 4;
  __aicore__ inline int Area() const { return tiles[1].rows * tiles[1].columns; }
  int64_t total = 7;
  Tiles tiles;
  union {
    float scale;
    uint32_t scale_bits;
  };
  __gm__ float* more;
};

namespace outer::inner {
namespace {
__global__ __vector__ void tiled(__gm__ float* out, Tiling tiling) {
  out[0] = tiling.tag, out[1] = tiling.total, out[2] = tiling.Area(), out[3] = tiling.scale;
  out[4] = tiling.more ? *tiling.more : -1;
}
}  // namespace

template <typename T, int kTimes = 1>
__global__ __vector__ void add_as(__gm__ T* x, __gm__ T* y, uint32_t n) {
  for (int i = 0; i < kTimes; ++i) AddRows<T>((GM_ADDR)x, (GM_ADDR)y, (GM_ADDR)x, n);
}
}  // namespace outer::inner

__global__ __vector__ void greet() {
  AscendC::printf("block %d of %d\n", GetBlockIdx(), GetBlockNum());
}

__global__ __vector__ void leave_junk(GM_ADDR out, GM_ADDR workspace) {
  GlobalTensor<uint8_t> gm;
  gm.SetGlobalBuffer(out ? out : workspace);
  DataCopy(gm, LocalTensor<uint8_t>(TPosition::VECCALC, 0, 32), 32);
}

// Neither the host code nor what it lacks is in the way.
int Absent();
int main() { return Absent(); }
