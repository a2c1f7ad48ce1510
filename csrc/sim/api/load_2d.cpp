// Whole fractals into L1, L0A and L0B.
#include "sim/core/call.h"
#include "sim/include/ascendc/load_data.h"

namespace ascend_sim {
namespace {

constexpr int64_t kMostFillCount = 32767;

// Transposes a square of `side` elements. In and out it is a row of fractals of 16 × 32 B for
// 4-byte elements and a column of them for bytes; those of `to` lie `to_pitch` bytes apart.
void TransposeFractals(uint8_t* to, uint64_t to_pitch, const uint8_t* from, uint64_t elem_bytes) {
  const uint64_t c0 = kBlockBytes / elem_bytes, side = std::max(c0, kFractalRows);
  const auto offset = [&](uint64_t row, uint64_t column, uint64_t pitch) {
    return (row / kFractalRows + column / c0) * pitch + row % kFractalRows * kBlockBytes +
           column % c0 * elem_bytes;
  };
  for (uint64_t row = 0; row < side; ++row) {
    for (uint64_t column = 0; column < side; ++column) {
      std::memcpy(to + offset(column, row, to_pitch), from + offset(row, column, kFractalBytes),
                  elem_bytes);
    }
  }
}

void RequireAscending(Call& call, uint8_t address_mode) {
  if (address_mode != 0) call.Fail(FindingKind::kUnsupported, "the simulator lacks addrMode 1");
}

}  // namespace

void FillBuffer(const char* name, const TensorRef& dst,
                const AscendC::InitConstValueParams<uint64_t>& params, Site site) {
  Call call(name, site);
  if (!call.RunsOnCube()) return;
  call.RequireDType(dst.dtype, k16And32BitTypes);
  call.RequirePlace({"dst", dst}, {Buffer::L1, Buffer::L0A, Buffer::L0B});
  call.RequireRange("repeatTimes", params.repeatTimes, 0, kMostFillCount);
  call.RequireRange("blockNum", params.blockNum, 0, kMostFillCount);
  call.RequireRange("dstGap", params.dstGap, 0, kMostFillCount);
  if (params.repeatTimes == 0 || params.blockNum == 0) return;
  const uint64_t unit = dst.buffer == Buffer::L1 ? kBlockBytes : kFractalBytes;
  const uint64_t bytes = params.blockNum * unit, pitch = bytes + params.dstGap * unit;
  const Memory to = call.Write({"dst", dst}, {0, bytes, {params.repeatTimes, pitch}});
  if (!call.Issue(InstructionKind::kFill, dst.buffer == Buffer::L1 ? PIPE_MTE2 : PIPE_MTE1)) return;
  for (uint64_t i = 0; i < params.repeatTimes; ++i) {
    FillElements(to + i * pitch, params.initValue, BytesPerElement(dst.dtype), bytes);
  }
}

void Load2d(const TensorRef& dst, const TensorRef& src, const AscendC::LoadData2DParams& params,
            Site site) {
  Call call("LoadData", site);
  if (!call.RunsOnCube()) return;
  const bool is_from_gm = src.buffer == Buffer::GM;
  call.RequireDType(src.dtype, kTypesTo32Bits);
  call.RequirePlace({"src", src}, {Buffer::GM, Buffer::L1});
  call.RequirePlace({"dst", dst},
                    {is_from_gm ? Buffer::L1 : Buffer::L0A, Buffer::L0A, Buffer::L0B});
  call.Require(!params.ifTranspose || (!is_from_gm && BytesPerElement(src.dtype) == 2),
               "ifTranspose works only from L1, and only for 16-bit types");
  RequireAscending(call, params.addrMode);
  if (params.repeatTimes == 0) return;
  const uint64_t start = params.startIndex * kFractalBytes,
                 src_pitch = params.srcStride * kFractalBytes;
  const uint64_t dst_pitch = (params.dstGap + 1) * kFractalBytes;
  const Memory from =
      call.Read({"src", src}, {start, kFractalBytes, {params.repeatTimes, src_pitch}}) + start;
  const Memory to = call.Write({"dst", dst}, {0, kFractalBytes, {params.repeatTimes, dst_pitch}});
  if (!call.Issue(InstructionKind::kLoad2d, is_from_gm ? PIPE_MTE2 : PIPE_MTE1)) return;
  MoveWithShadow(to, from, [&](uint8_t* a, const uint8_t* b) {
    for (uint64_t i = 0; i < params.repeatTimes; ++i) {
      if (params.ifTranspose) {
        TransposeFractals(a + i * dst_pitch, 0, b + i * src_pitch, 2);
      } else {
        std::memcpy(a + i * dst_pitch, b + i * src_pitch, kFractalBytes);
      }
    }
  });
}

void LoadSquares(const TensorRef& dst, const TensorRef& src,
                 const AscendC::LoadData2dTransposeParams& params, Site site) {
  Call call("LoadDataWithTranspose", site);
  if (!call.RunsOnCube()) return;
  call.RequireDType(src.dtype, {DType::kInt8, DType::kUInt8, DType::kHalf, DType::kBFloat16,
                                DType::kInt32, DType::kUInt32, DType::kFloat});
  call.RequirePlace({"src", src}, {Buffer::L1});
  call.RequirePlace({"dst", dst}, {Buffer::L0A, Buffer::L0B});
  RequireAscending(call, params.addrMode);
  if (params.repeatTimes == 0) return;
  const uint64_t elem_bytes = BytesPerElement(src.dtype), fractals = elem_bytes == 2 ? 1 : 2;
  const uint64_t square_bytes = fractals * kFractalBytes;
  const uint64_t start = params.startIndex * square_bytes,
                 src_pitch = params.srcStride * square_bytes;
  const Repetition halves{fractals, (params.dstFracGap + 1) * kFractalBytes};
  const Repetition squares{params.repeatTimes, (params.dstGap + 1) * kFractalBytes};
  const Region written{0, kFractalBytes, halves, squares};
  const Memory from =
      call.Read({"src", src}, {start, square_bytes, {params.repeatTimes, src_pitch}}) + start;
  const Memory to = call.Write({"dst", dst}, written);
  call.Require(!written.OverlapsItself(), "dstGap and dstFracGap make the fractals overlap");
  if (!call.Issue(InstructionKind::kLoad2d, PIPE_MTE1)) return;
  MoveWithShadow(to, from, [&](uint8_t* a, const uint8_t* b) {
    for (uint64_t i = 0; i < params.repeatTimes; ++i) {
      TransposeFractals(a + i * squares.stride_bytes, halves.stride_bytes, b + i * src_pitch,
                        elem_bytes);
    }
  });
}

}  // namespace ascend_sim
