#include "sim/include/ascendc/data_copy.h"

#include "sim/core/call.h"

namespace ascend_sim {
namespace {

constexpr int64_t kMostBursts = 4095;
constexpr int64_t kMostBurstBytes = 2097151;
constexpr int64_t kMostNzRows = 16384;
constexpr uint64_t kBiasBlockBytes = 64;

struct Route {
  Buffer from;
  Buffer to;
  pipe_t pipe;
  bool is_on_cube;
};

constexpr Route kRoutes[] = {
    {Buffer::GM, Buffer::UB, PIPE_MTE2, false}, {Buffer::UB, Buffer::GM, PIPE_MTE3, false},
    {Buffer::UB, Buffer::UB, PIPE_V, false},    {Buffer::GM, Buffer::L1, PIPE_MTE2, true},
    {Buffer::L1, Buffer::GM, PIPE_MTE3, true},  {Buffer::L1, Buffer::BIAS, PIPE_MTE1, true},
};

void RequireKnownType(Call& call, DType dtype) {
  call.instruction.dtype = dtype;
  if (dtype == DType::kOther)
    call.Fail(FindingKind::kUnsupported, "the simulator lacks this element type");
}

// Null if this core skips the copy.
const Route* FindRoute(Call& call, const TensorRef& dst, const TensorRef& src) {
  RequireKnownType(call, src.dtype);
  call.Require(dst.buffer != Buffer::MAX && src.buffer != Buffer::MAX,
               "a LocalTensor was never given a buffer");
  for (const Route& route : kRoutes) {
    if (route.from != src.buffer || route.to != dst.buffer) continue;
    if (!(route.is_on_cube ? call.RunsOnCube() : call.RunsOnVector())) return nullptr;
    for (const Argument argument : {Argument{"dst", dst}, Argument{"src", src}}) {
      call.RequirePlace(argument, {argument.tensor.buffer});
      if (!route.is_on_cube) call.RequireAlignment(argument, BytesPerElement(src.dtype));
    }
    if (route.to == Buffer::BIAS) call.RequireDType(src.dtype, {DType::kFloat, DType::kInt32});
    return &route;
  }
  call.Fail(FindingKind::kUnsupported, "the simulated ", call.settings.chip->arch.name,
            " has no path from ", Name(src.buffer), " to ", Name(dst.buffer));
}

void CopyBursts(Call& call, pipe_t pipe, const TensorRef& dst, const TensorRef& src, uint64_t count,
                uint64_t bytes, uint64_t dst_pitch, uint64_t src_pitch) {
  if (count == 0 || bytes == 0) return;
  const Region read{0, bytes, {count, src_pitch}}, written{0, bytes, {count, dst_pitch}};
  const bool is_store = dst.buffer == Buffer::GM;
  const Memory from = call.Read({"src", src}, read);
  const Memory to =
      is_store ? call.WriteGlobal({"dst", dst}, written) : call.Write({"dst", dst}, written);
  if (dst.buffer == src.buffer &&
      (dst.address != src.address || (count > 1 && dst_pitch != src_pitch))) {
    const auto& operands = call.instruction.operands;
    if (const auto shared =
            FirstOverlap(SortedSpans({operands[0].region}), SortedSpans({operands[1].region}))) {
      call.Fail(FindingKind::kBadParameter, "dst and src overlap in part, at bytes ", *shared,
                " of UB");
    }
  }
  if (!call.Issue(InstructionKind::kCopy, pipe)) return;
  for (uint64_t i = 0; i < count; ++i) {
    if (is_store) {
      call.Store(to + i * dst_pitch, from + i * src_pitch, bytes);
    } else {
      CopyBytes(to + i * dst_pitch, from + i * src_pitch, bytes);
    }
  }
}

// False if this core skips the copy.
bool CheckPaddedCopy(Call& call, Argument local, const AscendC::DataCopyExtParams& params) {
  call.RequirePlace(local, {Buffer::UB});
  if (!call.RunsOnVector()) return false;
  const DType dtype = local.tensor.dtype;
  RequireKnownType(call, dtype);
  call.RequireRange("blockCount", params.blockCount, 0, kMostBursts);
  call.RequireRange("blockLen", params.blockLen, 0, kMostBurstBytes);
  call.Require(params.blockLen % BytesPerElement(dtype) == 0, "blockLen is ", params.blockLen,
               " B, which is not a whole number of ", Name(dtype));
  return params.blockCount > 0 && params.blockLen > 0;
}

}  // namespace

void CopyElements(const TensorRef& dst, const TensorRef& src, uint32_t count, Site site) {
  Call call("DataCopy", site);
  const Route* route = FindRoute(call, dst, src);
  if (!route) return;
  const uint64_t unit = route->to == Buffer::BIAS ? kBiasBlockBytes : kBlockBytes;
  const uint64_t bytes = count * BytesPerElement(src.dtype);
  if (call.settings.strict && bytes % unit != 0) {
    call.Fail(FindingKind::kMisaligned, "count is ", count, ", or ", bytes,
              " B, and the chip rounds that down to a multiple of ", unit, " B. Use DataCopyPad");
  }
  CopyBursts(call, route->pipe, dst, src, 1, bytes / unit * unit, 0, 0);
}

void CopyBlocks(const TensorRef& dst, const TensorRef& src, const AscendC::DataCopyParams& params,
                Site site) {
  Call call("DataCopy", site);
  const Route* route = FindRoute(call, dst, src);
  if (!route) return;
  call.RequireRange("blockCount", params.blockCount, 0, kMostBursts);
  const uint64_t unit = route->to == Buffer::BIAS ? kBiasBlockBytes : kBlockBytes;
  if (route->to == Buffer::BIAS && params.blockCount > 1) {
    call.Fail(FindingKind::kUnsupported,
              "the simulator copies one burst at a time to the bias table");
  }
  const uint64_t bytes = params.blockLen * unit;
  CopyBursts(call, route->pipe, dst, src, params.blockCount, bytes, bytes + params.dstGap * unit,
             bytes + params.srcGap * kBlockBytes);
}

void CopyNdToNz(const TensorRef& dst, const TensorRef& src, const AscendC::Nd2NzParams& params,
                Site site) {
  Call call("DataCopy", site);
  call.RequirePlace({"dst", dst}, {Buffer::L1});
  if (!call.RunsOnCube()) return;
  call.RequireDType(src.dtype, kTypesTo32Bits);
  call.RequireRange("ndNum", params.ndNum, 0, kMostBursts);
  call.RequireRange("nValue", params.nValue, 0, kMostNzRows);
  if (params.ndNum == 0 || params.nValue == 0 || params.dValue == 0) return;
  call.RequireRange("srcDValue", params.srcDValue, 1, UINT16_MAX);
  call.RequireRange("dstNzC0Stride", params.dstNzC0Stride, 1, kMostNzRows);
  call.RequireRange("dstNzNStride", params.dstNzNStride, 1, kMostNzRows);
  if (params.ndNum > 1)
    call.RequireRange("dstNzMatrixStride", params.dstNzMatrixStride, 0, kMostNzRows);

  const uint64_t elem_bytes = BytesPerElement(src.dtype);
  const uint64_t row_bytes = params.dValue * elem_bytes;
  const Repetition src_rows{params.nValue, params.srcDValue * elem_bytes};
  const Repetition src_matrices{params.ndNum, params.srcNdMatrixStride * elem_bytes};
  const Repetition dst_rows{params.nValue, params.dstNzNStride * kBlockBytes};
  const Repetition dst_columns{CeilDiv(row_bytes, kBlockBytes), params.dstNzC0Stride * kBlockBytes};
  const uint64_t dst_matrix_bytes = params.dstNzMatrixStride * elem_bytes;
  const Memory from = call.Read({"src", src}, {0, row_bytes, src_rows, src_matrices});
  Memory to;
  for (uint64_t matrix = 0; matrix < params.ndNum; ++matrix) {
    to = call.Write({"dst", dst}, {matrix * dst_matrix_bytes, kBlockBytes, dst_rows, dst_columns});
  }
  call.Require(!call.instruction.operands.back().region.OverlapsItself(),
               "dstNzC0Stride and dstNzNStride make the copy's writes overlap");
  if (!call.Issue(InstructionKind::kCopyNdToNz, PIPE_MTE2)) return;

  for (uint64_t matrix = 0; matrix < params.ndNum; ++matrix) {
    for (uint64_t row = 0; row < params.nValue; ++row) {
      const Memory row_from =
          from + matrix * src_matrices.stride_bytes + row * src_rows.stride_bytes;
      Memory block = to + matrix * dst_matrix_bytes + row * dst_rows.stride_bytes;
      uint64_t done = 0;
      for (; done + kBlockBytes <= row_bytes; done += kBlockBytes) {
        CopyBytes(block, row_from + done, kBlockBytes);
        block = block + dst_columns.stride_bytes;
      }
      if (done == row_bytes) continue;
      FillElements(block, 0, 1, kBlockBytes);
      CopyBytes(block, row_from + done, row_bytes - done);
    }
  }
}

void CopyInPadded(const TensorRef& dst, const TensorRef& src,
                  const AscendC::DataCopyExtParams& params,
                  const AscendC::DataCopyPadParams& padding, Site site) {
  Call call("DataCopyPad", site);
  if (!CheckPaddedCopy(call, {"dst", dst}, params)) return;
  const uint64_t elem_bytes = BytesPerElement(dst.dtype);
  call.RequireRange("leftPadding", padding.leftPadding, 0, kBlockBytes / elem_bytes);
  call.RequireRange("rightPadding", padding.rightPadding, 0, kBlockBytes / elem_bytes);
  call.Require(elem_bytes < 8 || padding.paddingValue == 0,
               "paddingValue must be 0 for 8-byte types");
  std::optional<uint64_t>& value = call.core.registers.copy_padding;
  if (padding.isPad) value = padding.paddingValue;

  const uint64_t bytes = params.blockLen, left = padding.leftPadding * elem_bytes;
  const uint64_t padded = RoundUp(left + bytes + padding.rightPadding * elem_bytes, kBlockBytes);
  const uint64_t src_pitch = bytes + params.srcStride,
                 dst_pitch = padded + params.dstStride * kBlockBytes;
  const Memory from = call.Read({"src", src}, {0, bytes, {params.blockCount, src_pitch}});
  const Memory to = call.Write({"dst", dst}, {0, padded, {params.blockCount, dst_pitch}});
  if (!call.Issue(InstructionKind::kCopy, PIPE_MTE2)) return;

  const bool asks_for_padding = padding.leftPadding > 0 || padding.rightPadding > 0;
  for (uint64_t i = 0; i < params.blockCount; ++i) {
    const Memory burst = to + i * dst_pitch;
    CopyBytes(burst + left, from + i * src_pitch, bytes);
    for (const Span gap : {Span{0, left}, Span{left + bytes, padded}}) {
      if (gap.begin == gap.end) continue;
      if (asks_for_padding && value) {
        FillElements(burst + gap.begin, *value, elem_bytes, gap.end - gap.begin);
      } else if (asks_for_padding || call.settings.strict) {
        FillJunk(burst + gap.begin, gap.end - gap.begin);
      } else {
        // With no padding asked for, the chip repeats the burst's first element.
        for (uint64_t at = gap.begin; at < gap.end; at += elem_bytes)
          CopyBytes(burst + at, burst, elem_bytes);
      }
    }
  }
}

void CopyOutUnaligned(const TensorRef& dst, const TensorRef& src,
                      const AscendC::DataCopyExtParams& params, Site site) {
  Call call("DataCopyPad", site);
  if (!CheckPaddedCopy(call, {"src", src}, params)) return;
  const uint64_t bytes = params.blockLen;
  CopyBursts(call, PIPE_MTE3, dst, src, params.blockCount, bytes, bytes + params.dstStride,
             RoundUp(bytes, kBlockBytes) + params.srcStride * kBlockBytes);
}

void SetCopyPadding(uint64_t bits, Site site) {
  Call call("SetPadValue", site);
  call.core.registers.copy_padding = bits;
  call.Issue(InstructionKind::kSetRegister, PIPE_S);
}

}  // namespace ascend_sim
