// Fixpipe from L0C, where each row of 16 columns is 64 B, to GM.
#include <algorithm>

#include "sim/api/unit_flags.h"
#include "sim/include/ascendc/cube.h"
#include "sim/math/arithmetic.h"
#include "sim/math/convert.h"

namespace ascend_sim {
namespace {

using AscendC::CO2Layout;
using AscendC::FixpipeParamsV220;

constexpr uint64_t kColumns = 16;
constexpr uint64_t kSrcElemBytes = 4;
constexpr uint64_t kSrcRowBytes = kColumns * kSrcElemBytes;

void CheckArguments(Call& call, const TensorRef& dst, const TensorRef& src, CO2Layout layout,
                    const FixpipeParamsV220& params) {
  call.RequirePlace({"src", src}, {Buffer::L0C});
  call.RequireDType(src.dtype, {DType::kInt32, DType::kFloat});
  if (layout == CO2Layout::COLUMN_MAJOR)
    call.Fail(FindingKind::kUnsupported, call.settings.chip->arch.name, " has no NZ2DN");
  if (params.quantPre > F322BF16)
    call.Fail(FindingKind::kUnsupported, "the simulator lacks quantisation");
  const DType result = params.quantPre == NoQuant   ? src.dtype
                       : params.quantPre == F322F16 ? DType::kHalf
                                                    : DType::kBFloat16;
  call.Require(dst.dtype == result && (params.quantPre == NoQuant || src.dtype == DType::kFloat),
               "quantPre does not turn ", Name(src.dtype), " into ", Name(dst.dtype),
               ". Half needs F322F16, and bfloat16_t F322BF16");
  const bool is_nz = layout == CO2Layout::NZ;
  call.RequireRange("nSize", params.nSize, 0, 4095);
  call.RequireRange("dstStride", params.dstStride, 1, UINT32_MAX);
  call.Require(
      !params.isChannelSplit || (is_nz && dst.dtype == DType::kFloat && params.unitFlag == 0),
      "isChannelSplit needs float Nz output and no unitFlag");
  // Nz2Nd takes any width, by the pages of CANN 8.5 and 9.0 and the vendor's own samples.
  const uint64_t multiple = params.isChannelSplit ? kColumns / 2 : kColumns;
  call.Require(params.nSize % multiple == 0 || !is_nz, "nSize is ", params.nSize,
               ", not a multiple of ", multiple);
  if (is_nz) return call.RequireAlignment({"dst", dst}, kBlockBytes);
  call.RequireRange("mSize", params.mSize, 0, 8192);
  if (params.ndNum > 1) call.RequireRange("srcNdStride", params.srcNdStride, 0, 512);
}

// Applies the ReLU and the cast to `count` elements.
void Finish(Call& call, DType to_dtype, DType from_dtype, bool rectifies, Memory to, Memory from,
            uint64_t count) {
  const bool saturates = call.core.registers.saturates;
  const uint8_t* values = from.data;
  if (rectifies) {
    uint8_t* rectified = call.Scratch(1, count * kSrcElemBytes).data;
    if (from_dtype == DType::kFloat) {
      const auto* floats = reinterpret_cast<const float*>(values);
      ApplyToFloats(VectorOp::kRelu, floats, floats, reinterpret_cast<float*>(rectified), count);
    } else {
      ApplyToIntegers(VectorOp::kRelu, from_dtype, values, values, rectified, count, false);
    }
    values = rectified;
  }
  if (from_dtype == DType::kFloat) {
    Narrow(to_dtype, reinterpret_cast<const float*>(values), to.data, count, saturates);
  } else {
    std::memcpy(to.data, values, count * kSrcElemBytes);
  }
  if (!to.shadow) return;
  // Mmad initialises an element wholly or not at all.
  if (BytesPerElement(to_dtype) == kSrcElemBytes) {
    std::memcpy(to.shadow, from.shadow, count * kSrcElemBytes);
  } else {
    std::copy_n(reinterpret_cast<const uint32_t*>(from.shadow), count,
                reinterpret_cast<uint16_t*>(to.shadow));
  }
}

}  // namespace

void ClearUnitFlags(Site site) {
  Call call("SetFixPipeConfig", site);
  call.core.unit_flags.clear();
  call.Issue(InstructionKind::kSetRegister, PIPE_S);
}

void CopyOutProduct(const TensorRef& dst, const TensorRef& src, CO2Layout layout,
                    const FixpipeParamsV220& params, Site site) {
  Call call("Fixpipe", site);
  if (!call.RunsOnCube()) return;
  CheckArguments(call, dst, src, layout, params);
  const bool is_nz = layout == CO2Layout::NZ;
  const uint64_t m = params.mSize, n = params.nSize, matrices = is_nz ? 1 : params.ndNum;
  if (m == 0 || n == 0 || params.ndNum == 0) return;
  call.instruction.cube.m = m * matrices;
  call.instruction.cube.n = n;

  // The result goes out in strips of 16 columns, or of 8 when channels are split.
  const uint64_t elem_bytes = BytesPerElement(dst.dtype),
                 strip = params.isChannelSplit ? kColumns / 2 : kColumns;
  const uint64_t row_pitch = (is_nz ? strip : params.dstStride) * elem_bytes;
  const uint64_t strip_pitch = is_nz ? params.dstStride * kBlockBytes : strip * elem_bytes;
  const Repetition dst_matrices{matrices, params.dstNdStride * elem_bytes};
  const Region written = is_nz ? Region{0, m * row_pitch, {n / strip, strip_pitch}}
                               : Region{0, n * elem_bytes, {m, row_pitch}, dst_matrices};
  const Repetition src_strips{CeilDiv(n, kColumns), params.srcStride * kSrcRowBytes};
  const Repetition src_matrices{matrices, params.srcNdStride * kFractalRows * kSrcRowBytes};
  const Memory from = call.Read({"src", src}, {0, m * kSrcRowBytes, src_strips, src_matrices});
  const Memory to = call.WriteGlobal({"dst", dst}, written);
  call.Require(!written.OverlapsItself(), "dstStride makes the writes overlap. It counts ",
               is_nz ? "blocks of 32 B" : "elements");
  UseUnitFlags(call, false, params.unitFlag,
               {src.address, RoundUp(m, kFractalRows) * kSrcRowBytes, src_strips, src_matrices});
  if (!call.Issue(InstructionKind::kFixpipe, PIPE_FIX)) return;

  const Memory finished = call.Scratch(0, m * kColumns * elem_bytes);
  for (uint64_t matrix = 0; matrix < matrices; ++matrix) {
    for (uint64_t column = 0; column < n; column += strip) {
      const Memory source =
          from + (matrix * src_matrices.stride_bytes + column / kColumns * src_strips.stride_bytes);
      Finish(call, dst.dtype, src.dtype, params.reluEn, finished, source, m * kColumns);
      const Memory out = to + (matrix * dst_matrices.stride_bytes + column / strip * strip_pitch);
      if (is_nz && strip == kColumns) {
        call.Store(out, finished, m * row_pitch);
        continue;
      }
      for (uint64_t row = 0; row < m; ++row) {
        call.Store(out + row * row_pitch,
                   finished + (row * kColumns + column % kColumns) * elem_bytes,
                   std::min(strip, n - column) * elem_bytes);
      }
    }
  }
}

}  // namespace ascend_sim
