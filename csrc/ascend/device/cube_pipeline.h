// The cube core's pipeline, which the convolution and matmul share.
//
//   GM -> L1 slot -+-> L0A slot -+-> Mmad -> L0C slot -> Fixpipe -> GM, or UB on dav-3510
//                  +-> L0B slot -+
//                  +-> bias table
//
// A *tile* of the result stays in L0C for its whole sum. A *stage* is the part of that sum whose
// operands fill an L1 slot, and a *step* the part of a stage that one Mmad takes. The flags, slots
// and Mmads are here; the operands' copies and the epilogue are parameters. The unit flag lets
// Fixpipe follow a tile's last Mmad, and the next tile follow Fixpipe, fractal by fractal.
#pragma once

#include "ascend/cube_tiling.h"
#include "ascend/device/double_buffer.h"

namespace ascend_ops::device {

// What the cube sums products of T in. A bias has this type too.
template <typename T>
struct AccumulatorOf {
  using Type = float;
};
template <>
struct AccumulatorOf<int8_t> {
  using Type = int32_t;
};
template <typename T>
using Accumulator = typename AccumulatorOf<T>::Type;

struct CubeStage {
  uint32_t m;
  uint32_t n;
  uint32_t k;
  bool first;  // of its tile
  bool last;
  // Only the first stage uses a bias: n values in its L1 slot, with room for a whole 16.
  bool has_bias = false;
  uint32_t bias_address = 0;
  // The rows of a float32 L0A are padded to 16 along the sum, as transposing leaves them.
  bool left_is_padded = false;
};

// Unit flag: leave L0C's fractals as they are, or hand them to the other side.
constexpr uint8_t kKeepFractals = 2;
constexpr uint8_t kHandOverFractals = 3;

#if ASCEND_OPS_DAV3510
// Its other name, FixpipeParamsArch3510, is missing from early releases of CANN 9.
using FixpipeParams = AscendC::FixpipeParamsC310<AscendC::CO2Layout::ROW_MAJOR>;
constexpr AscendC::FixpipeConfig kRowsToUb = {AscendC::CO2Layout::ROW_MAJOR, true};
#else
using FixpipeParams = AscendC::FixpipeParamsV220;
#endif

// A finished tile in L0C. An epilogue must move each of its sums once. They leave as rows, rounded
// to Out, which may be a 16-bit float if Sum is float.
template <typename Sum>
struct TileSums {
  template <typename Out>
  __aicore__ inline void ToGm(GM_ADDR dst, uint32_t pitch_elems) const {
    AscendC::Fixpipe<Out, Sum, AscendC::CFG_ROW_MAJOR>(InGm<Out>(dst), values,
                                                       Params<Out>(n, pitch_elems));
  }

#if ASCEND_OPS_DAV3510
  // To both vector cores: the first half of the rows, rounded up, to the first. Rows are padded to
  // 16 sums.
  __aicore__ inline void SplitIntoUb(const AscendC::LocalTensor<Sum>& dst) const {
    FixpipeParams params = Params<Sum>(RoundUp<kFractalRows>(n), RoundUp<kFractalRows>(n));
    params.mSize = RoundUp<2>(m);
    params.dualDstCtl = 1;
    AscendC::Fixpipe<Sum, Sum, kRowsToUb>(dst, values, params);
  }

  // A rectangle that starts on a fractal, to one vector core.
  template <typename Out>
  __aicore__ inline void PartToUb(const AscendC::LocalTensor<Out>& dst, uint32_t first_row,
                                  uint32_t rows, uint32_t first_col, uint32_t cols,
                                  uint32_t vector_core) const {
    FixpipeParams params = Params<Out>(cols, cols);
    params.mSize = rows;
    params.subBlockId = vector_core;
    const uint32_t corner = first_col * params.srcStride + first_row * kFractalRows;
    AscendC::Fixpipe<Out, Sum, kRowsToUb>(dst, values[corner], params);
  }
#endif

  template <typename Out>
  __aicore__ inline FixpipeParams Params(uint32_t cols, uint32_t pitch_elems) const {
    FixpipeParams params;
    params.mSize = m;
    params.nSize = cols;
    params.srcStride = RoundUp<kFractalRows>(m);
    params.dstStride = pitch_elems;
    params.unitFlag = kHandOverFractals;
    if (AscendC::IsSameType<Out, half>::value) params.quantPre = QuantMode_t::F322F16;
    if (AscendC::IsSameType<Out, bfloat16_t>::value) params.quantPre = QuantMode_t::F322BF16;
    return params;
  }

  AscendC::LocalTensor<Sum> values;
  uint32_t m;
  uint32_t n;
};

template <typename T>
class CubePipeline {
 public:
  __aicore__ inline explicit CubePipeline(const CubeBuffers& buffers, bool hf32 = false)
      : buffers_(buffers), l1_(buffers.l1_slots), l0_(buffers.l0_slots) {
    // InitSocState resets none of these.
    AscendC::SetLoadDataRepeat({0, 1, 0});
    AscendC::SetHF32Mode(hf32);
    AscendC::SetHF32TransMode(false);     // to nearest even
    AscendC::SetMMLayoutTransform(true);  // row by row, the order in which Fixpipe reads
  }

  // Other kernels count on the defaults.
  __aicore__ inline ~CubePipeline() {
    AscendC::SetHF32Mode(false);
    AscendC::SetMMLayoutTransform(false);
  }

  // Sums the stages that `stages` walks with its Done and Advance. For each it calls:
  //   operands.CopyIn(stages, l1_slot)        fills the slot
  //   operands.Select(stages, l1_slot)        returns the CubeStage, whose steps come next
  //   operands.Load(left, right, first_k, k)  fills L0A and L0B for one step
  //   epilogue.Take(sums, stages)             after a tile's last stage, with its TileSums
  template <typename Cursor, typename Operands, typename Epilogue>
  __aicore__ inline void Run(Cursor stages, Operands& operands, Epilogue& epilogue) {
    // Copies run ahead: behind a stage's Mmads they would wait for those to leave their queues.
    Cursor ahead = stages;
    for (uint32_t slot = 1; slot < buffers_.l1_slots; ++slot) Fill(ahead, operands);
    for (uint32_t l0c_slot = 0; !stages.Done(); stages.Advance()) {
      Fill(ahead, operands);
      const CubeStage stage = operands.Select(stages, l1_.BeginUse());
      const Sums sums = OnChip<Sum>(AscendC::TPosition::CO1, l0c_slot * buffers_.l0c_slot_bytes,
                                    buffers_.l0c_slot_bytes);
      Multiply(sums, stage, operands);
      l1_.EndUse();
      if (!stage.last) continue;
      epilogue.Take(TileSums<Sum>{sums, stage.m, stage.n}, stages);
      l0c_slot = buffers_.l0c_slots - 1 - l0c_slot;
    }
  }

 private:
  using Sum = Accumulator<T>;
  using Sums = AscendC::LocalTensor<Sum>;
  static_assert(sizeof(Sum) == kAccumulatorBytes);

  template <typename Cursor, typename Operands>
  __aicore__ inline void Fill(Cursor& stages, Operands& operands) {
    if (stages.Done()) return;
    operands.CopyIn(stages, l1_.BeginFill());
    l1_.EndFill();
    stages.Advance();
  }

  template <typename Operands>
  __aicore__ inline void Multiply(const Sums& sums, const CubeStage& stage, Operands& operands) {
    AscendC::MmadParams mmad;
    // With one row, Mmad would take its left operand for a plain vector.
    mmad.m = stage.m == 1 ? kFractalRows : stage.m;
    mmad.n = stage.n;
    mmad.kDirectionAlign = stage.left_is_padded;
    const uint32_t fractals = (mmad.m / kFractalRows) * (mmad.n / kFractalRows);

    for (uint32_t done = 0; done < stage.k;) {
      const bool opens = stage.first && done == 0;
      const bool adds_bias = opens && stage.has_bias;
      mmad.k = Least(buffers_.step_elems, stage.k - done);
      const uint32_t slot = l0_.BeginFill();
      const AscendC::LocalTensor<T> left = OnChip<T>(
          AscendC::TPosition::A2, slot * buffers_.l0a_slot_bytes, buffers_.l0a_slot_bytes);
      const AscendC::LocalTensor<T> right = OnChip<T>(
          AscendC::TPosition::B2, slot * buffers_.l0b_slot_bytes, buffers_.l0b_slot_bytes);
      operands.Load(left, right, done, mmad.k);
      if (adds_bias) LoadBias(stage);
      l0_.EndFill();

      done += mmad.k;
      mmad.cmatrixInitVal = opens && !adds_bias;
      mmad.unitFlag = stage.last && done == stage.k ? kHandOverFractals : kKeepFractals;
      l0_.BeginUse();
      if (adds_bias) {
        AscendC::Mmad(sums, left, right, Bias(AscendC::TPosition::C2, 0, stage), mmad);
      } else {
        AscendC::Mmad(sums, left, right, mmad);
      }
      if (fractals < kSelfOrderedFractals) AscendC::PipeBarrier<PIPE_M>();
      l0_.EndUse();
      steps_since_bias_ = adds_bias ? 1 : Least(steps_since_bias_ + 1, kMaxSlots);
    }
  }

  __aicore__ static inline Sums Bias(AscendC::TPosition position, uint32_t address,
                                     const CubeStage& stage) {
    return Sums(position, address, RoundUp<kFractalRows>(stage.n));
  }

  __aicore__ inline void LoadBias(const CubeStage& stage) const {
    constexpr uint32_t kUnitElems = (ASCEND_OPS_DAV3510 ? 32 : 64) / sizeof(Sum);
    // The table has one slot, and L0's flags cover only the Mmads that have left their slots.
    if (steps_since_bias_ < buffers_.l0_slots) Fence<AscendC::HardEvent::M_MTE1>();
    // Not the form with a count, which under CANN 9.0 moves only half of it on dav-3510.
    AscendC::DataCopy(
        Bias(AscendC::TPosition::C2, 0, stage),
        Bias(AscendC::TPosition::C1, stage.bias_address, stage),
        AscendC::DataCopyParams(1, RoundUp<kFractalRows>(stage.n) / kUnitElems, 0, 0));
  }

  const CubeBuffers buffers_;
  SlotRing<AscendC::HardEvent::MTE2_MTE1, AscendC::HardEvent::MTE1_MTE2> l1_;
  SlotRing<AscendC::HardEvent::MTE1_M, AscendC::HardEvent::M_MTE1> l0_;
  uint32_t steps_since_bias_ = kMaxSlots;  // the one that read it included
};

}  // namespace ascend_ops::device
