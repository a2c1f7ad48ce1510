// What the planner tells matmul's kernels.
#pragma once

#include "ascend/cube_tiling.h"

namespace ascend_ops {

// How a tile's sums get from L0C to the result.
enum class MatmulRoute : uint32_t {
  kDirect,        // Fixpipe rounds and stores them; the vector cores stay idle
  kThroughGm,     // through a ring in GM to the vector cores of the same launch
  kThroughUb,     // straight into those cores' UB; dav-3510 only
  kSecondLaunch,  // to the workspace as float32, for a launch on the vector cores
};

constexpr uint32_t kMaxBatchRank = 4;
// The longest side of a tile.
constexpr uint32_t kMaxTileSide = 512;
// Transposed, a stage has this many rows, and Nd2Nz takes at most 16384.
constexpr uint32_t kMaxStageK = 4096;
constexpr uint32_t kMaxSlices = 64;

// a as M lines, or b as N lines, of K elements each.
struct MatmulOperand {
  int64_t batch_step_bytes[kMaxBatchRank];
  int64_t pitch_elems;      // from one row in memory to the next
  int64_t col_step_elems;   // per column, from one stage or tile to the next: 1 unless packed
  uint32_t is_packed;       // by a launch of this call
  uint32_t is_in_fractals;  // as in L1, but with all its lines
  uint32_t is_staggered;    // cores that share it start their sums at different stages
  uint32_t rows_are_lines;  // or else a row holds one element of each line
  uint32_t bypasses_l2;
  uint32_t l1_offset_bytes;  // in a slot
};

// A vector core's UB: two out slots, the bias, and then the slots of sums.
constexpr uint32_t kFinishSlotBytes = 32 * 1024;
constexpr uint32_t kFinishBiasBytes = kMaxTileSide * sizeof(float);
constexpr uint32_t kFinishSumsAddress = 2 * kFinishSlotBytes + 3 * kFinishBiasBytes;

// What turns float32 sums into the result.
struct MatmulEnding {
  int64_t out_pitch_bytes;
  DType out_dtype;
  DType bias_dtype;
  uint32_t has_bias;
  Activation activation;
};

// The sum may be cut into slices. Tiles are numbered by slice, by matrix of the batch and by window
// of tile rows, then down each column of the window. Odd windows take their columns backwards.
// Core c takes tiles c, c + cores and so on.
struct MatmulTiling {
  int64_t m;
  int64_t n;
  int64_t k;
  int64_t batch_counts[kMaxBatchRank];
  int64_t batches;
  int64_t slices;
  int64_t slice_k;
  int64_t row_tiles;
  int64_t col_tiles;
  int64_t window_rows;
  int64_t tiles;
  MatmulOperand a;
  MatmulOperand b;
  MatmulEnding ending;
  CubeBuffers buffers;
  uint32_t batch_rank;
  uint32_t tile_m;
  uint32_t tile_n;
  uint32_t stage_k;
  uint32_t stagger_stages;  // how many different ones
  uint32_t l1_slot_bytes;
  uint32_t l1_bias_offset_bytes;
  uint32_t hand_over_slots;
  uint32_t piece_rows;  // that a vector core finishes at once
  uint32_t cores;
  DType dtype;
  MatmulRoute route;
};

// The second launch adds up `slices` matrices of sums, which may be none.
struct MatmulFinishTiling {
  TileGrid grid;  // over the sums, the result and the bias
  MatmulEnding ending;
  int64_t slice_bytes;
  uint32_t slices;
};

// `dst` is the result, or the sums that a second launch will finish.
void LaunchMatmul(const MatmulTiling& tiling, uint8_t* a, uint8_t* b, uint8_t* bias, uint8_t* dst,
                  void* stream);
void LaunchMatmulFused(const MatmulTiling& tiling, uint8_t* a, uint8_t* b, uint8_t* bias,
                       uint8_t* rings, uint8_t* out, void* stream);
void LaunchMatmulFinish(const MatmulFinishTiling& tiling, uint8_t* sums, uint8_t* bias,
                        uint8_t* out, void* stream);

}  // namespace ascend_ops
