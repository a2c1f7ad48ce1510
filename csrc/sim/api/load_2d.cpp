// Whole fractals into L1, L0A and L0B.
#include "sim/core/call.h"
#include "sim/include/ascendc/load_data.h"

namespace ascend_sim {
namespace {

constexpr int64_t kMostFillCount = 32767;
constexpr int64_t kMostStep = 255;
constexpr DTypes kCubeOperandTypes = {DType::kInt8,  DType::kUInt8,  DType::kHalf, DType::kBFloat16,
                                      DType::kInt32, DType::kUInt32, DType::kFloat};

// Transposes a square. In and out it is one fractal of 16 × 32 B for 2-byte elements, a row of two
// for 4-byte ones and a column of two for bytes. The pitches are between those two.
template <typename T>
void TransposeFractals(uint8_t* to, uint64_t to_pitch, const uint8_t* from, uint64_t from_pitch) {
  constexpr uint64_t kC0 = kBlockBytes / sizeof(T), kSide = std::max(kC0, kFractalRows);
  const auto offset = [](uint64_t row, uint64_t column, uint64_t pitch) {
    return (row / kFractalRows + column / kC0) * pitch + row % kFractalRows * kBlockBytes +
           column % kC0 * sizeof(T);
  };
  for (uint64_t row = 0; row < kSide; ++row) {
    for (uint64_t column = 0; column < kSide; ++column) {
      std::memcpy(to + offset(column, row, to_pitch), from + offset(row, column, from_pitch),
                  sizeof(T));
    }
  }
}

// The same for int4b_t, whose square is a column of four fractals. The low half of a byte is first.
void TransposeNibbles(uint8_t* to, uint64_t to_pitch, const uint8_t* from, uint64_t from_pitch) {
  const auto offset = [](uint64_t row, uint64_t column, uint64_t pitch) {
    return row / kFractalRows * pitch + row % kFractalRows * kBlockBytes + column / 2;
  };
  for (uint64_t row = 0; row < 2 * kBlockBytes; ++row) {
    for (uint64_t column = 0; column < 2 * kBlockBytes; column += 2) {
      const auto nibble = [&](uint64_t i) {
        return from[offset(i, row, from_pitch)] >> row % 2 * 4 & 15;
      };
      to[offset(row, column, to_pitch)] = nibble(column) | nibble(column + 1) << 4;
    }
  }
}

auto SquareTransposer(uint64_t elem_bytes) {
  return elem_bytes == 1   ? TransposeFractals<uint8_t>
         : elem_bytes == 2 ? TransposeFractals<uint16_t>
                           : TransposeFractals<uint32_t>;
}

// dav-3510's headers turn the older form into the newer, and in these cases not as the page says.
void RequirePortable(Call& call, const TensorRef& dst, const AscendC::LoadData2DParams& params) {
  const bool is_transposed_b = params.ifTranspose && dst.buffer == Buffer::L0B;
  const bool is_gap_in_doubt = call.settings.strict || (params.ifTranspose && !is_transposed_b);
  if ((params.startIndex != 0 && (params.srcStride != 1 || is_transposed_b)) ||
      (params.dstGap != 0 && is_gap_in_doubt) ||
      (dst.buffer == Buffer::L1 && params.srcStride != 1)) {
    call.Fail(FindingKind::kUnsupported, "on ", call.arch.name,
              " this startIndex, srcStride or dstGap does not mean what it does on dav-2201. Use "
              "LoadData2DParamsV2");
  }
}

}  // namespace

void FillBuffer(const char* name, const TensorRef& dst,
                const AscendC::InitConstValueParams<uint64_t>& params, Site site) {
  Call call(name, site);
  const pipe_t pipe = dst.buffer == Buffer::L1 ? PIPE_MTE2 : PIPE_MTE1;
  if (!call.RunsOnCube(pipe)) return;
  call.RequireDType(dst.dtype, k16And32BitTypes);
  call.RequirePlace({"dst", dst}, {Buffer::L1, Buffer::L0A, Buffer::L0B});
  if (call.Is3510()) call.RequireBuffer({"dst", dst}, {Buffer::L1});
  call.RequireRange("repeatTimes", params.repeatTimes, 0, kMostFillCount);
  call.RequireRange("blockNum", params.blockNum, 0, kMostFillCount);
  call.RequireRange("dstGap", params.dstGap, 0, kMostFillCount);
  if (params.repeatTimes == 0 || params.blockNum == 0) return;
  const uint64_t unit = dst.buffer == Buffer::L1 ? kBlockBytes : kFractalBytes;
  const uint64_t bytes = params.blockNum * unit, pitch = bytes + params.dstGap * unit;
  const Memory to = call.Write({"dst", dst}, {0, bytes, {params.repeatTimes, pitch}});
  if (!call.Issue(InstructionKind::kFill, pipe)) return;
  for (uint64_t i = 0; i < params.repeatTimes; ++i) {
    FillElements(to + i * pitch, params.initValue, BytesPerElement(dst.dtype), bytes);
  }
}

void Load2d(const TensorRef& dst, const TensorRef& src, const AscendC::LoadData2DParams& params,
            Site site) {
  Call call("LoadData", site);
  if (!call.RunsOnCube(src.buffer == Buffer::GM ? PIPE_MTE2 : PIPE_MTE1)) return;
  const bool is_from_gm = src.buffer == Buffer::GM;
  call.RequireDType(src.dtype,
                    kTypesTo32Bits | DTypes{DType::kInt4}.If(!is_from_gm && !call.Is3510()));
  call.RequirePlace({"src", src}, {Buffer::GM, Buffer::L1});
  call.RequirePlace({"dst", dst},
                    Buffers{Buffer::L0A, Buffer::L0B} | Buffers{Buffer::L1}.If(is_from_gm));
  if (call.Is3510() && is_from_gm) call.RequireBuffer({"dst", dst}, {Buffer::L1});
  if (call.Is3510()) RequirePortable(call, dst, params);
  call.Require(!params.ifTranspose || (!is_from_gm && BytesPerElement(src.dtype) == 2),
               "ifTranspose works only from L1, and only for 16-bit types");
  call.RequireSupport(params.addrMode == 0, "the simulator lacks addrMode 1");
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
        TransposeFractals<uint16_t>(a + i * dst_pitch, 0, b + i * src_pitch, 0);
      } else {
        std::memcpy(a + i * dst_pitch, b + i * src_pitch, kFractalBytes);
      }
    }
  });
}

// Moves mStep by kStep fractals of an Nz matrix. Transposed or not, the result is Nz too.
void LoadTile(const TensorRef& dst, const TensorRef& src, const AscendC::LoadData2DParamsV2& params,
              Site site) {
  Call call("LoadData", site);
  if (!call.RunsOnCube(src.buffer == Buffer::GM ? PIPE_MTE2 : PIPE_MTE1)) return;
  call.Require3510("LoadData with LoadData2DParamsV2");
  call.RequireDType(src.dtype, kCubeOperandTypes);
  const bool is_from_gm = src.buffer == Buffer::GM, transposes = params.ifTranspose;
  call.RequirePlace({"src", src}, {Buffer::GM, Buffer::L1});
  call.RequirePlace({"dst", dst},
                    is_from_gm ? Buffers{Buffer::L1} : Buffers{Buffer::L0A, Buffer::L0B});
  call.Require(!transposes || !is_from_gm, "ifTranspose works only from L1");
  call.RequireRange("mStep", params.mStep, 0, kMostStep);
  call.RequireRange("kStep", params.kStep, 0, kMostStep);
  call.RequireSupport(params.srcStride >= 0, "the simulator lacks a negative srcStride");
  const uint64_t elem_bytes = BytesPerElement(src.dtype);
  // How many fractals high and wide a square is.
  const uint64_t high = transposes && elem_bytes == 1 ? 2 : 1;
  const uint64_t wide = transposes && elem_bytes == 4 ? 2 : 1;
  call.Require(params.mStep % high == 0, "mStep is ", params.mStep,
               ", and must be even to transpose bytes");
  call.Require(params.kStep % wide == 0, "kStep is ", params.kStep,
               ", and must be even to transpose 4-byte elements");
  if (params.mStep == 0 || params.kStep == 0) return;

  const uint64_t src_pitch = params.srcStride * kFractalBytes;
  const uint64_t dst_pitch = params.dstStride * kFractalBytes;
  const uint64_t start = params.kStartPosition * src_pitch + params.mStartPosition * kFractalBytes;
  const uint64_t column_bytes = params.mStep * kFractalBytes;
  const Region written = transposes ? Region{0,
                                             params.kStep * high / wide * kFractalBytes,
                                             {params.mStep * wide / high, dst_pitch}}
                                    : Region{0, column_bytes, {params.kStep, dst_pitch}};
  const Memory from =
      call.Read({"src", src}, {start, column_bytes, {params.kStep, src_pitch}}) + start;
  const Memory to = call.Write({"dst", dst}, written);
  call.Require(!written.OverlapsItself(), "dstStride is ", params.dstStride,
               ", and each column of the result has ", written.bytes / kFractalBytes, " fractals");
  if (!call.Issue(InstructionKind::kLoad2d, is_from_gm ? PIPE_MTE2 : PIPE_MTE1)) return;
  const auto transpose = SquareTransposer(elem_bytes);
  MoveWithShadow(to, from, [&](uint8_t* a, const uint8_t* b) {
    for (uint64_t k = 0; k < params.kStep; k += wide) {
      if (!transposes) std::memcpy(a + k * dst_pitch, b + k * src_pitch, column_bytes);
      for (uint64_t m = 0; transposes && m < params.mStep; m += high) {
        transpose(a + m * wide / high * dst_pitch + k * high / wide * kFractalBytes,
                  wide == 2 ? dst_pitch : kFractalBytes, b + k * src_pitch + m * kFractalBytes,
                  wide == 2 ? src_pitch : kFractalBytes);
      }
    }
  });
}

void LoadSparse(const TensorRef& dst, const TensorRef& src, const TensorRef& indices,
                const AscendC::LoadData2DParams& params, Site site) {
  Call call("LoadDataWithSparse", site);
  if (!call.RunsOnCube(PIPE_MTE1)) return;
  call.RequireSupport(!call.Is3510(), call.arch.name, " has no sparse products");
  call.RequirePlace({"src", src}, {Buffer::L1});
  call.RequirePlace({"idx", indices}, {Buffer::L1});
  call.RequirePlace({"dst", dst}, {Buffer::L0B});
  if (params.repeatTimes == 0) return;
  const uint64_t start = params.startIndex * kFractalBytes,
                 bytes = params.repeatTimes * kFractalBytes;
  const Memory from = call.Read({"src", src}, {start, bytes}) + start;
  const Memory picks = call.Read({"idx", indices}, {start / 4, bytes / 4}) + start / 4;
  const Memory to = call.Write({"dst", dst}, {0, bytes});
  if (!call.Issue(InstructionKind::kLoad2d, PIPE_MTE1)) return;
  CopyBytes(to, from, bytes);
  for (uint64_t i = 0; to.shadow && i < bytes; ++i) to.shadow[i] &= picks.shadow[i / 4];
  call.core.sparse_indices.resize(call.arch.l0b_bytes / 4);
  std::copy_n(picks.data, bytes / 4, call.core.sparse_indices.begin() + dst.address / 4);
}

void LoadSquares(const TensorRef& dst, const TensorRef& src,
                 const AscendC::LoadData2dTransposeParams& params, Site site) {
  Call call("LoadDataWithTranspose", site);
  if (!call.RunsOnCube(PIPE_MTE1)) return;
  call.RequireDType(
      src.dtype,
      kCubeOperandTypes | DTypes{DType::kInt4}.If(dst.buffer == Buffer::L0B && !call.Is3510()));
  call.RequirePlace({"src", src}, {Buffer::L1});
  call.RequirePlace({"dst", dst}, Buffers{Buffer::L0B} | Buffers{Buffer::L0A}.If(!call.Is3510()));
  call.RequireSupport(params.addrMode == 0, "the simulator lacks addrMode 1");
  if (params.repeatTimes == 0) return;
  const bool is_int4 = src.dtype == DType::kInt4;
  const uint64_t elem_bytes = BytesPerElement(src.dtype), fractals = is_int4           ? 4
                                                                     : elem_bytes == 2 ? 1
                                                                                       : 2;
  const auto transpose = is_int4 ? TransposeNibbles : SquareTransposer(elem_bytes);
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
      transpose(a + i * squares.stride_bytes, halves.stride_bytes, b + i * src_pitch,
                kFractalBytes);
    }
  });
}

}  // namespace ascend_sim
