// DataCopy of matrices from GM into L1's fractals: Nd2Nz from rows, and Dn2Nz from columns.
#include "sim/core/call.h"
#include "sim/include/ascendc/data_copy.h"

namespace ascend_sim {
namespace {

constexpr int64_t kMostMatrices = 4095;
constexpr int64_t kMostRows = 16384;

void CheckRanges(Call& call, const AscendC::Dn2NzParams& params, bool is_column_major) {
  // On dav-3510 Nd2Nz has the same wide fields as Dn2Nz, but its page keeps the old limits.
  const bool is_wide = is_column_major || (call.Is3510() && !call.settings.strict);
  const int64_t most_stride = is_wide ? (int64_t{1} << 40) - 1 : UINT16_MAX;
  call.RequireRange("dValue", params.dValue, 0, is_wide ? (1 << 21) - 1 : UINT16_MAX);
  call.RequireRange("srcDValue", params.srcDValue, 1, most_stride);
  call.RequireRange("dstNzC0Stride", params.dstNzC0Stride, 1, kMostRows);
  call.RequireRange("dstNzNStride", params.dstNzNStride, 1, kMostRows);
  if (params.dnNum == 1) return;
  call.RequireRange("the source's matrix stride", params.srcDnMatrixStride, 0, most_stride);
  call.RequireRange("dstNzMatrixStride", params.dstNzMatrixStride, 0, kMostRows);
}

// Fills one row's blocks from elements that lie `pitch` bytes apart. The last block ends in zeros.
void FillRow(Memory block, uint64_t block_pitch, Memory from, uint64_t pitch, uint64_t elem_bytes,
             uint64_t row_bytes) {
  for (uint64_t done = 0; done < row_bytes; done += kBlockBytes, block = block + block_pitch) {
    const uint64_t bytes = std::min(kBlockBytes, row_bytes - done);
    if (bytes == kBlockBytes && pitch == elem_bytes) {
      CopyBytes(block, from + done, kBlockBytes);
      continue;
    }
    FillElements(block, 0, 1, kBlockBytes);
    const uint64_t piece = pitch == elem_bytes ? bytes : elem_bytes;
    for (uint64_t at = 0; at < bytes; at += piece)
      CopyBytes(block + at, from + (done + at) / elem_bytes * pitch, piece);
  }
}

}  // namespace

void CopyToNz(const TensorRef& dst, const TensorRef& src, const AscendC::Dn2NzParams& params,
              bool is_column_major, bool has_small_c0, Site site) {
  const auto copy = [=](const TensorRef& to) {
    CopyToNz(to, src, params, is_column_major, has_small_c0, site);
  };
  if (IsForwarded(dst, src, site, copy)) return;
  Call call("DataCopy", site);
  call.RequirePlace({"dst", dst}, {Buffer::L1});
  if (!call.RunsOnCube(PIPE_MTE2)) return;
  call.RequireSupport(!has_small_c0, "the simulator lacks enableSmallC0");
  // Its parameters count a pair of int4b_t as one element.
  call.RequireDType(src.dtype, kTypesTo32Bits | DTypes{DType::kInt4}.If(!call.Is3510()));
  const uint64_t matrices = params.dnNum, rows = params.nValue;
  call.RequireRange(is_column_major ? "dnNum" : "ndNum", matrices, 0, kMostMatrices);
  call.RequireRange("nValue", rows, 0, kMostRows);
  if (matrices == 0 || rows == 0 || params.dValue == 0) return;
  CheckRanges(call, params, is_column_major);

  const uint64_t elem_bytes = BytesPerElement(src.dtype), row_bytes = params.dValue * elem_bytes;
  const uint64_t line_pitch = params.srcDValue * elem_bytes;
  const Repetition src_matrices{matrices, params.srcDnMatrixStride * elem_bytes};
  const Repetition dst_rows{rows, params.dstNzNStride * kBlockBytes};
  const Repetition dst_columns{CeilDiv(row_bytes, kBlockBytes), params.dstNzC0Stride * kBlockBytes};
  const uint64_t dst_matrix_bytes = params.dstNzMatrixStride * elem_bytes;
  if (matrices > 1 && dst_matrix_bytes % kBlockBytes != 0) {
    call.Fail(FindingKind::kMisaligned, "dstNzMatrixStride is ", dst_matrix_bytes,
              " B, not a multiple of 32 B");
  }
  const Memory from = call.Read(
      {"src", src}, is_column_major
                        ? Region{0, rows * elem_bytes, {params.dValue, line_pitch}, src_matrices}
                        : Region{0, row_bytes, {rows, line_pitch}, src_matrices});
  Memory to;
  for (uint64_t matrix = 0; matrix < matrices; ++matrix) {
    to = call.Write({"dst", dst}, {matrix * dst_matrix_bytes, kBlockBytes, dst_rows, dst_columns});
  }
  call.Require(!call.instruction.operands.back().region.OverlapsItself(),
               "dstNzC0Stride and dstNzNStride make the copy's writes overlap");
  if (!call.Issue(InstructionKind::kCopyNdToNz, PIPE_MTE2)) return;

  const uint64_t row_pitch = is_column_major ? elem_bytes : line_pitch;
  for (uint64_t matrix = 0; matrix < matrices; ++matrix) {
    for (uint64_t row = 0; row < rows; ++row) {
      FillRow(to + (matrix * dst_matrix_bytes + row * dst_rows.stride_bytes),
              dst_columns.stride_bytes,
              from + (matrix * src_matrices.stride_bytes + row * row_pitch),
              is_column_major ? line_pitch : elem_bytes, elem_bytes, row_bytes);
    }
  }
}

}  // namespace ascend_sim
